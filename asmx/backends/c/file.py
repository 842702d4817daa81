"""The parts of the C file, in order."""

from typing import Final

from asmx.backends.c import prelude
from asmx.backends.c.data import DataPrinter, export
from asmx.backends.c.helpers import has_helper
from asmx.backends.c.spelling import comment, link_name
from asmx.backends.c.statements import Statements
from asmx.backends.c.structure import Structure
from asmx.backends.c.unit import Unit
from asmx.backends.hosts import exports_library_names, is_too_deep_to_optimize
from asmx.diagnostics import printable
from asmx.ir.portable.compounds import expand_compounds
from asmx.ir.portable.halves import halve_vectors
from asmx.ir.portable.model import Alias, Function, Import, Module
from asmx.ir.portable.passes import remove_dead_code
from asmx.ir.portable.types import I8

_START_PARAMETERS: Final = ["int argc", "char **argv", "char **envp"]


def render(module: Module) -> str:
    for function in module.functions:
        if module.x86_level < 3:
            # Without AVX, gcc makes poor code of 256 bits, and remarks on each function that takes one.
            halve_vectors(function)
        expand_compounds(function, has_helper)
    unit = Unit(module)
    hide_library = exports_library_names(module)
    data = DataPrinter(unit)
    functions = [_definition(unit, function, hide_library) for function in unit.module.functions]
    unit.current = None
    entries = _entries(unit, data.fixes)
    aliases = [_alias(unit, alias) for alias in module.aliases if alias in unit.used]
    imports = [_import(unit, symbol) for symbol in unit.module.imports.values() if symbol in unit.used]
    prototypes = [_prototype(unit, function) for function in unit.module.functions]
    libraries = "".join([f" -l{name}" for name in dict.fromkeys([*module.libraries, "m"]) if name != "c"])
    parts = [
        [comment(printable(f"Made by asmx from {module.name}. Build it with: cc -O2 FILE.c{libraries}"))],
        prelude.opening(module.x86_level, hide_library),
        unit.prelude.lines(),
        imports,
        prototypes,
        data.declarations + data.definitions,
        aliases,
        *functions,
        entries,
        prelude.closing(module.x86_level),
    ]
    return "\n\n".join(["\n".join(part) for part in parts if part]) + "\n"


def _is_static(unit: Unit, function: Function) -> bool:
    return not function.exported or function in unit.names.public


def _prototype(unit: Unit, function: Function) -> str:
    words = ["static"] if _is_static(unit, function) else ["__attribute__((__weak__))"] * function.weak
    if not function.exported and function not in unit.used:
        words.append(unit.prelude.fixed("UNUSED"))
    if function.cold:
        words.append(unit.prelude.fixed("COLD"))
    if function is unit.hosted.trap:
        words.append("__attribute__((__noreturn__))")
    return " ".join([*words, unit.prelude.declaration(function.signature, unit.names.own[function])]) + ";"


def _definition(unit: Unit, function: Function, hide_library: bool) -> list[str]:
    remove_dead_code(function)
    unit.current = function
    statements = Statements(unit, function)
    heading = unit.prelude.declaration(function.signature, unit.names.own[function], statements.parameters())
    heading = "NO_LIBRARY " * hide_library + "static " * _is_static(unit, function) + heading
    if is_too_deep_to_optimize(function):
        heading = f"{unit.prelude.fixed('UNOPTIMIZED')} {heading}"
    return [heading + " {", *_indent(statements.declarations()), *Structure(statements).body(), "}"]


def _import(unit: Unit, symbol: Import) -> str:
    name, signature = unit.names.own[symbol], unit.signatures.get(symbol)
    attributes = ["__weak__"] * symbol.weak
    if signature is None:
        declaration = f"{'_Thread_local ' * symbol.thread_local}{unit.prelude.type(I8)} {name}[]"
    else:
        declaration = unit.prelude.declaration(signature, name)
        attributes += ["__returns_twice__"] * signature.returns_twice
    suffix = f" __attribute__(({', '.join(attributes)}))" if attributes else ""
    return f"extern {declaration}{link_name(symbol, name)}{suffix};"


def _alias(unit: Unit, alias: Alias) -> str:
    offset = f" + {alias.offset}" if alias.offset else ""
    return f"#define {unit.names.own[alias]} ({unit.address(alias.target)}{offset})"


def _entries(unit: Unit, fixes: list[str]) -> list[str]:
    """The ways in that C must spell in its own way: other names of functions, `main` and constructors."""
    module = unit.module
    lines: list[str] = []
    for symbol in unit.names.public:
        function = symbol.origin()[0]
        if isinstance(function, Function):
            lines += (
                _main(unit, function)
                if symbol.name == "main"
                else [export(unit, symbol, unit.name(function))]
            )
    if fixes:
        lines += _hook("__constructor__(101)", "asmx_relocate(void)", fixes)
    if module.constructors:
        parameters = ", ".join([f"{unit.prelude.fixed('UNUSED')} {text}" for text in _START_PARAMETERS])
        calls = [_start(unit, function, 3) + ";" for function in module.constructors]
        lines += _hook("__constructor__", f"asmx_construct({parameters})", calls)
    if module.destructors:
        calls = [_start(unit, function, 0) + ";" for function in module.destructors]
        lines += _hook("__destructor__", "asmx_destruct(void)", calls)
    return lines


def _hook(attribute: str, declarator: str, body: list[str]) -> list[str]:
    return [f"__attribute__(({attribute})) static void {declarator} {{", *_indent(body), "}"]


def _main(unit: Unit, function: Function) -> list[str]:
    count = len(function.signature.parameters)
    parameters = _START_PARAMETERS[: max(count, 2) if count else 0]
    call = _start(unit, function, 3) + ("._0" if len(function.signature.results) > 1 else "")
    body = ["(void)argv;"] * (count == 1) + [f"return {call};" if function.signature.results else f"{call};"]
    return [f"int main({', '.join(parameters) or 'void'}) {{", *_indent(body), "}"]


def _start(unit: Unit, function: Function, given: int) -> str:
    count = len(function.signature.parameters)
    args = ["argc", "(u64)argv", "(u64)envp"][:given] + ["0"] * count
    return f"{unit.name(function)}({', '.join(args[:count])})"


def _indent(lines: list[str]) -> list[str]:
    return ["  " + line for line in lines]
