"""`asmx.jit`: a program loaded into this process, with a Python callable for each exported function."""

from asmx import driver
from asmx.calling import NativeFunction
from asmx.diagnostics import AsmxError, Diagnostic, suggest
from asmx.elf.loader import load
from asmx.ir.program import Function, Program
from asmx.ir.symbols import LOCAL, VARIABLE
from asmx.ir.types import SCALARS, Type
from asmx.isa.conventions import WIN64
from asmx.options import Options

_ADAPTER = ".from_python"


class Library:
    """Its attributes are the exported functions. Their memory is freed with the last of them."""

    def __init__(self, functions: dict[str, NativeFunction]) -> None:
        vars(self).update(functions)

    def __getattr__(self, name: str) -> NativeFunction:
        hint = suggest(name, vars(self)) or "only a `pub` function can be called from Python"
        raise AttributeError(f"the program exports no function `{name}`; {hint}")

    def __dir__(self) -> list[str]:
        return list(vars(self))

    def __repr__(self) -> str:
        return f"<asmx library: {', '.join(vars(self))}>"


def load_library(file: driver.File, options: Options) -> Library:
    if driver.kind_of(file.name) != driver.ASSEMBLY:
        raise AsmxError(Diagnostic(f"`jit` takes assembly, and `{file.name}` is not that"))
    if options.backend != "native" or options.machine != "x86_64":
        hint = 'for another, make a library with `compile(source, "shared")` and open it with ctypes'
        raise AsmxError(Diagnostic("`jit` needs the native backend and x86_64", hint=hint))
    inputs, libraries, units = driver.generate([file], options)
    program = units[0][0]
    symbols = program.symbols
    declared = {symbols.name(function.symbol): function for function in program.functions}
    exported = [symbol for symbol in range(1, len(symbols)) if symbols.binding[symbol] != LOCAL]
    names = [symbols.name(symbol) for symbol in exported if symbols.kind[symbol] != VARIABLE]
    adapted = [name for name in names if name in declared and _needs_adapter(program, name, declared[name])]
    if adapted:
        text = "".join([_adapter(name, declared[name]) for name in adapted])
        inputs += driver.generate([driver.File("<adapters>.asmx", text.encode())], Options())[0]
    if not declared:  # a file for GNU as names no libraries
        libraries.append("c")
    loaded = load(inputs, driver.link_options(libraries, options))
    functions = {}
    for name in filter(loaded.addresses.__contains__, names):
        function = declared.get(name) or Function(0, False)
        entry = loaded.addresses.get(name + _ADAPTER) or loaded.address(name)
        functions[name] = NativeFunction(name, function.parameters, _result(name, function), entry, loaded)
    return Library(functions)


def _result(name: str, function: Function) -> Type | None:
    if function.result is None and name == "main":
        return SCALARS["i32"]
    return function.result or (SCALARS["i64"] if function.parameters is None else None)


def _needs_adapter(program: Program, name: str, function: Function) -> bool:
    """`main` may change any register, and a warning may say that another function does."""
    return function.convention is WIN64 or name == "main" or bool(program.warnings)


def _adapter(name: str, function: Function) -> str:
    """A function that keeps to the System V convention, as ctypes does, and calls the real one."""
    is_win64 = function.convention is WIN64
    if function.parameters is None:
        parameters = ""
        arguments = "%rdi, %rsi, %rdx, %rcx, %r8, %r9"
    else:
        types = [parameter.type.name for parameter in function.parameters]
        parameters = "(" + ", ".join([f"argument.{at}: {type}" for at, type in enumerate(types)]) + ")"
        arguments = ", ".join([f"argument.{at}" for at in range(len(types))])
    return (
        f"@extern {'win64 ' * is_win64}{name}{parameters}\n"
        f"@fn pub {name}{_ADAPTER}{parameters} uses(%rbx, %r12, %r13, %r14, %r15) {{\n"
        f"  @call {name}({arguments})\n"
        "}\n"
    )
