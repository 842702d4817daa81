"""Source files to a Program. The extension of a file picks its language."""

from collections.abc import Sequence

from mypy_extensions import i32

from asmx.diagnostics import AsmxError, Diagnostic, problems_as_errors
from asmx.frontend.files import LargeFile, read_file, source_text
from asmx.frontend.options import SourceOptions
from asmx.ir.names import Names
from asmx.ir.program import LABEL, Program
from asmx.ir.sources import Sources
from asmx.ir.symbols import GLOBAL, LOCAL, Term


def load_file(path: str, options: SourceOptions | None = None) -> Program:
    with problems_as_errors():
        return load([(path, read_file(path))], options)


def load_text(text: str, name: str = "<source>.asmx", options: SourceOptions | None = None) -> Program:
    return load([(name, text.encode(errors="surrogateescape"))], options)


def load(files: Sequence[tuple[str, bytes | LargeFile]], options: SourceOptions | None = None) -> Program:
    """One program from the names and contents of files. Each keeps its own local names."""
    program = Program(files[0][0], Sources(), Names())
    for name, data in files:
        with problems_as_errors():
            if isinstance(data, LargeFile):
                source = program.sources.add(name, data.text())
                source.read_again = data.text
            else:
                source = program.sources.add(name, source_text(name, data))
        program.dependencies.append(name)
        if name.lower().endswith(".s"):
            from asmx.frontend.gas.reader import read_gas

            read_gas(program, source, options or SourceOptions())
        else:
            from asmx.frontend.language.reader import read_asmx

            read_asmx(program, source, options or SourceOptions())
    if len(files) > 1:
        _join_globals(program)
    return program


def _join_globals(program: Program) -> None:
    """Points each use of a global name at its one definition, as a linker would."""
    symbols = program.symbols
    defined = {program.symbol(row) for row in range(len(program)) if program.template(row).kind == LABEL}
    defined |= {*symbols.terms, *symbols.commons}
    shared = [
        each for each in range(1, len(symbols)) if symbols.binding[each] != LOCAL or each not in defined
    ]
    chosen: dict[int, int] = {}
    strong: dict[int, int] = {}
    for symbol in sorted(
        shared, key=lambda each: (each not in defined, each in symbols.commons, symbols.binding[each])
    ):
        name = symbols.name_of[symbol]
        chosen.setdefault(name, symbol)
        if symbol in defined and symbols.binding[symbol] == GLOBAL and symbol not in symbols.commons:  # noqa: SIM102
            if strong.setdefault(name, symbol) != symbol:
                text = symbols.name(symbol)
                first, second = (
                    program.sources.locate(symbols.position[each], text) for each in (strong[name], symbol)
                )
                raise AsmxError(
                    Diagnostic(
                        f"`{text}` is defined twice", second, "", (("the other definition is here", first),)
                    )
                )
    replaced = {
        each: chosen[symbols.name_of[each]] for each in shared if chosen[symbols.name_of[each]] != each
    }
    for row in range(len(program)):
        template = program.template(row)
        start = int(program.row_fields[row])
        for at in range(start, start + template.field_count):
            if template.kind != LABEL and program.field_symbol[at] in replaced:
                program.field_symbol[at] = i32(replaced[program.field_symbol[at]])
    for symbol, replacement in replaced.items():
        symbols.binding[symbol] = LOCAL
        symbols.commons.pop(symbol, None)
        if symbol not in defined:
            symbols.terms[symbol] = Term(replacement)
