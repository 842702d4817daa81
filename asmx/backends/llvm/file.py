"""The globals of the LLVM module."""

from typing import Any

from llvmlite import ir

from asmx.backends.hosts import X86_FEATURES, exports_library_names, is_too_deep_to_optimize
from asmx.backends.llvm.arithmetic import has_intrinsic
from asmx.backends.llvm.extensions import GlobalAlias
from asmx.backends.llvm.functions import Body
from asmx.backends.llvm.unit import BYTE, BYTE_POINTER, INT, TYPES, Unit
from asmx.backends.sections import function_arrays
from asmx.ir.portable import wide_division
from asmx.ir.portable.compounds import expand_compounds
from asmx.ir.portable.model import (
    Alias,
    C,
    Data,
    Function,
    Module,
    Relocation,
    Signature,
    Symbol,
    runs_between,
)


def render(module: Module, machine: str = "x86_64") -> str:
    unit = _build(module, machine)
    _add_hooks(unit, "ctors", module.constructors)
    _add_hooks(unit, "dtors", module.destructors)
    return str(unit.llvm) + "\n"


def render_for_object(module: Module, machine: str) -> str:
    """llvmlite would put `llvm.global_ctors` in the obsolete `.ctors`, so this fills the arrays itself."""
    unit = _build(module, machine)
    arrays = []
    for kind, functions in function_arrays(module):
        targets = [unit.globals[function] for function in functions]
        arrays.append(_pointer_table(unit, unit.private_name(kind.name), kind.name, targets, "internal"))
    if arrays:
        _pointer_table(unit, "llvm.compiler.used", "llvm.metadata", arrays, "appending")
    return str(unit.llvm)


def _pointer_table(unit: Unit, name: str, section: str, targets: list[Any], linkage: str) -> Any:
    entries = ir.Constant.literal_array([target.bitcast(BYTE_POINTER) for target in targets])
    table = ir.GlobalVariable(unit.llvm, entries.type, name)
    table.linkage, table.initializer, table.section, table.align = linkage, entries, section, 8
    return table


def _build(module: Module, machine: str) -> Unit:
    wide_division.expand(module)
    unit = Unit(module, machine)
    _declare_imports(unit)
    _declare_functions(unit)
    layouts = [_layout(data) for data in module.data]
    for data, layout in zip(module.data, layouts, strict=True):
        _declare_data(unit, data, layout)
    for data, layout in zip(module.data, layouts, strict=True):
        variable = unit.globals[data]
        variable.initializer = variable.value_type([_field(unit, part) for part in layout])
    for alias in module.aliases:
        if alias.exported:
            _export(unit, alias)
    for function in unit.module.functions:
        expand_compounds(function, lambda value: has_intrinsic(unit, value))
        Body(unit, function).build()
    return unit


def _traits(symbol: Symbol, linkage: str) -> str:
    return f"{linkage} thread_local".lstrip() if symbol.thread_local else linkage


def _linkage(symbol: Symbol) -> str:
    return "internal" if not symbol.exported else "weak" if symbol.weak else ""


def _declare_imports(unit: Unit) -> None:
    """A function is declared as it is first called."""
    signatures: dict[Symbol | None, Signature] = {}
    for function in unit.module.functions:
        for value in function.instructions():
            if value.signature is not None:
                signatures.setdefault(value.args[0].symbol, value.signature)
    for symbol in unit.module.imports.values():
        if symbol in signatures:
            made = unit.declare(unit.name(symbol), signatures[symbol], [])
        else:
            made = ir.GlobalVariable(unit.llvm, BYTE, unit.name(symbol))
        made.linkage = _traits(symbol, "extern_weak" if symbol.weak else "external")
        unit.globals[symbol] = made


def _declare_functions(unit: Unit) -> None:
    module = unit.module
    attributes = ["null_pointer_is_valid"]
    if unit.machine == "x86_64":
        features = ",".join([f"+{name}" for name in X86_FEATURES[module.x86_level] or ["cx16"]])
        attributes += [f'"target-features"="{features}"', '"tune-cpu"="generic"']
    if exports_library_names(module):
        attributes.append('"no-builtins"')
    for function in module.functions:
        extra = ["cold"] * function.cold + ["noreturn"] * (function is unit.hosted.trap)
        extra += ["noinline", "optnone"] * is_too_deep_to_optimize(function)
        made = unit.globals[function] = unit.declare(
            unit.name(function), function.signature, attributes + extra
        )
        made.linkage = _linkage(function)


def _layout(data: Data) -> list[bytes | int | Relocation]:
    """Its bytes, counts of zeros and relocations, in order."""
    parts: list[bytes | int | Relocation] = []
    for at, end, relocation in runs_between(data.relocations, 0, data.size):
        contents = data.contents[at:end].rstrip(b"\0")
        parts += [part for part in (contents, end - at - len(contents), relocation) if part]
    return parts or [1]


def _field_type(part: bytes | int | Relocation) -> Any:
    if isinstance(part, Relocation):
        return ir.IntType(part.size * 8)
    return ir.ArrayType(BYTE, part if isinstance(part, int) else len(part))


def _field(unit: Unit, part: bytes | int | Relocation) -> Any:
    if not isinstance(part, Relocation):
        return _field_type(part)(None if isinstance(part, int) else bytearray(part))
    address = unit.address(part.target, part.addend)
    return address if part.base is None else address.sub(unit.address(part.base, 0)).trunc(_field_type(part))


def _declare_data(unit: Unit, data: Data, layout: list[bytes | int | Relocation]) -> None:
    # Every use of the data repeats its type, so that needs a name.
    type = unit.llvm.context.get_identified_type(f"layout{len(unit.globals)}", packed=True)
    type.set_body(*[_field_type(part) for part in layout])
    made = unit.globals[data] = ir.GlobalVariable(unit.llvm, type, unit.name(data))
    made.linkage = _traits(data, _linkage(data))
    made.global_constant = not data.writable
    made.align = data.alignment


def _export(unit: Unit, alias: Alias) -> None:
    if isinstance(alias.target, Function):
        target = unit.globals[alias.target]
    else:
        target = unit.pointer(alias, 0).bitcast(ir.ArrayType(BYTE, alias.size).as_pointer())
    GlobalAlias(unit.llvm, unit.name(alias), target, _traits(alias, _linkage(alias)))


def _add_hooks(unit: Unit, kind: str, functions: list[Function]) -> None:
    """One function calls them all, which settles their order. LLVM gives it no arguments to pass on."""
    if not functions:
        return
    hook = unit.declare(unit.private_name(f"run_{kind}"), Signature([], [], C), [])
    hook.linkage = "internal"
    builder = ir.IRBuilder(hook.append_basic_block())
    for function in functions:
        builder.call(unit.globals[function], [TYPES[type](None) for type in function.signature.parameters])
    builder.ret_void()
    entries = ir.Constant.literal_array([ir.Constant.literal_struct([INT(65535), hook, BYTE_POINTER(None)])])
    table = ir.GlobalVariable(unit.llvm, entries.type, f"llvm.global_{kind}")
    table.linkage, table.initializer = "appending", entries
