"""`asmx.assemble`: some instructions to their bytes."""

from threading import local
from typing import Final

from asmx.backends.x86_64.flat import flat_bytes
from asmx.diagnostics import AsmxError, Diagnostic, problems_as_errors
from asmx.frontend.files import source_text
from asmx.frontend.gas import sections
from asmx.frontend.gas.reader import read_source
from asmx.frontend.gas.unit import GasUnit
from asmx.frontend.options import SourceOptions
from asmx.frontend.syntax.shapes import Shapes
from asmx.frontend.syntax.tokens import SNIPPET
from asmx.ir.names import Names
from asmx.ir.program import ALLOCATED, EXECUTABLE, Program, Section
from asmx.ir.sources import NOWHERE, Sources

_NAME: Final = "<source>"
_TEXT: Final = (".text", 0, -1, 0)
_OPTIONS: Final = SourceOptions(pie=False)
_MOST_KEPT_SHAPES: Final = 100_000
# Each thread keeps the shapes that it has parsed and encoded, from call to call.
_kept: Final = local()


def assemble(source: str | bytes, syntax: str = "att", address: int = 0) -> bytes:
    """The bytes of some instructions, in "att" or "intel" syntax, when they lie at `address`."""
    if syntax != "att" and syntax != "intel":
        raise AsmxError(Diagnostic(f"unknown syntax `{syntax}`", hint='choose "att" or "intel"'))
    if not isinstance(source, (str, bytes)):
        raise TypeError(f"the source must be str or bytes, not {type(source).__name__}")
    data = source.encode("utf-8", "surrogatepass") if isinstance(source, str) else source
    try:
        return _assemble(data, syntax == "intel", address)
    except AsmxError as error:
        first = error.diagnostics[0]
        if first.location is None or not _is_in_other_syntax(first.location.text, syntax == "intel"):
            raise
        hint = 'pass syntax="att" for this line' if syntax == "intel" else 'pass syntax="intel" for this line'
        raise AsmxError(first._replace(hint=hint), *error.diagnostics[1:]) from None


def _is_in_other_syntax(line: str, intel: bool) -> bool:
    statement = line.partition(";")[0]
    if ("%" in statement) != intel:
        return False
    data = statement.encode(errors="replace")
    return _is_accepted(data, not intel) and not _is_accepted(data, intel)


def _is_accepted(data: bytes, intel: bool) -> bool:
    try:
        _assemble(data, intel, 0)
    except AsmxError:
        return False
    return True


def _assemble(data: bytes, intel: bool, address: int) -> bytes:
    shapes: Shapes | None = getattr(_kept, "shapes", None)
    if shapes is None or len(shapes.roles) > _MOST_KEPT_SHAPES:
        shapes = _kept.shapes = Shapes(SNIPPET)
    program = Program(_NAME, Sources(), Names())
    with problems_as_errors():
        text = program.sources.add(_NAME, source_text(_NAME, data))
    unit = GasUnit(program, shapes, _OPTIONS)
    unit.intel = intel
    unit.sections[_TEXT] = program.add_section(Section(".text", ALLOCATED | EXECUTABLE))
    sections.enter(unit, 0, NOWHERE)
    read_source(unit, text)
    unit.finish()
    return flat_bytes(program, address)
