"""Source files to a Program. The extension of a file picks its language."""

from collections.abc import Sequence

from asmx.diagnostics import problems_as_errors
from asmx.frontend.files import LargeFile, source_text
from asmx.frontend.options import SourceOptions
from asmx.ir.names import Names
from asmx.ir.program import Program
from asmx.ir.sources import Sources


def load(files: Sequence[tuple[str, bytes | LargeFile]], options: SourceOptions | None = None) -> Program:
    """One program from the names and contents of files. Each keeps its own local names."""
    program = Program(files[0][0], Sources(), Names())
    for name, data in files:
        with problems_as_errors():
            source = program.sources.add(name, source_text(name, data) if isinstance(data, bytes) else data)
        program.dependencies.append(name)
        if name.lower().endswith(".s"):
            from asmx.frontend.gas.reader import read_gas

            read_gas(program, source, options or SourceOptions())
        else:
            from asmx.frontend.language.reader import read_asmx

            read_asmx(program, source, options or SourceOptions())
    if len(files) > 1:
        from asmx.frontend.joining import join_globals

        join_globals(program)
    return program
