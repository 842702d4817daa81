"""Makes one program of several sources, as a linker would of their objects."""

from mypy_extensions import i32

from asmx.diagnostics import AsmxError, Diagnostic
from asmx.ir.program import LABEL, Program
from asmx.ir.symbols import GLOBAL, LOCAL, Term


def join_globals(program: Program) -> None:
    """Points each use of a global name at its one definition."""
    symbols = program.symbols
    defined = {program.symbol(row) for row in range(len(program)) if program.template(row).kind == LABEL}
    defined |= {*symbols.terms, *symbols.commons}
    replaced = _replacements(program, defined)
    for row in range(len(program)):
        template = program.template(row)
        start = int(program.first_field(row))
        for at in range(start, start + template.field_count):
            if template.kind != LABEL and program.field_symbol[at] in replaced:
                program.field_symbol[at] = i32(replaced[program.field_symbol[at]])
    for symbol, replacement in replaced.items():
        symbols.binding[symbol] = LOCAL
        symbols.commons.pop(symbol, None)
        if symbol not in defined:
            symbols.terms[symbol] = Term(replacement)


def _replacements(program: Program, defined: set[int]) -> dict[int, int]:
    """For each symbol that gives way to another of its name, that one."""
    symbols = program.symbols
    shared = [
        each for each in range(1, len(symbols)) if symbols.binding[each] != LOCAL or each not in defined
    ]
    shared.sort(key=lambda each: (each not in defined, each in symbols.commons, symbols.binding[each]))
    chosen: dict[int, int] = {}
    strong: dict[int, int] = {}
    replaced: dict[int, int] = {}
    for symbol in shared:
        name = symbols.name_of[symbol]
        is_strong = symbol in defined and symbols.binding[symbol] == GLOBAL and symbol not in symbols.commons
        if is_strong and strong.setdefault(name, symbol) != symbol:
            raise AsmxError(_defined_twice(program, strong[name], symbol))
        if chosen.setdefault(name, symbol) != symbol:
            replaced[symbol] = chosen[name]
    return replaced


def _defined_twice(program: Program, *symbols: int) -> Diagnostic:
    name = program.symbols.name(symbols[0])
    first, second = [program.sources.locate(program.symbols.position[each], name) for each in symbols]
    return Diagnostic(f"`{name}` is defined twice", second, "", (("the other definition is here", first),))
