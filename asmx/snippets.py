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
_TEXT: Final = (".text", 0, -1)
_OPTIONS: Final = SourceOptions(pie=False)
_MOST_KEPT_SHAPES: Final = 100_000
# Each thread keeps the shapes that it has parsed and encoded, from call to call.
_kept: Final = local()


def assemble_snippet(source: str, syntax: str, address: int) -> bytes:
    if syntax != "att" and syntax != "intel":
        raise AsmxError(Diagnostic(f"unknown syntax `{syntax}`", hint='choose "att" or "intel"'))
    shapes: Shapes | None = getattr(_kept, "shapes", None)
    if shapes is None or len(shapes.all) > _MOST_KEPT_SHAPES:
        shapes = _kept.shapes = Shapes(SNIPPET)
    program = Program(_NAME, Sources(), Names())
    with problems_as_errors():
        text = program.sources.add(_NAME, source_text(_NAME, source.encode("utf-8", "surrogatepass")))
    unit = GasUnit(program, shapes, _OPTIONS)
    unit.intel = syntax == "intel"
    unit.sections[_TEXT] = program.add_section(Section(".text", ALLOCATED | EXECUTABLE))
    sections.enter(unit, 0, NOWHERE)
    read_source(unit, text)
    unit.finish()
    return flat_bytes(program, address)
