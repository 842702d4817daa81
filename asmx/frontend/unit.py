"""One source file on its way into a Program: what both languages keep, and how they report errors."""

import os
from typing import Final

from mypy_extensions import i64

from asmx.diagnostics import Diagnostic, Problem, Report
from asmx.frontend import scope as sorts
from asmx.frontend.files import find_file, read_file, source_text
from asmx.frontend.options import SourceOptions
from asmx.frontend.scope import Scope
from asmx.frontend.syntax import tokens
from asmx.frontend.syntax.nodes import Statement
from asmx.frontend.syntax.parser import UnexpectedToken, parse
from asmx.frontend.syntax.scanner import Scanner
from asmx.frontend.syntax.shapes import INSTRUCTION, Shape, Shapes
from asmx.ir.program import Program
from asmx.ir.sources import NOWHERE, Source
from asmx.ir.symbols import TEMPORARY
from asmx.isa.matcher import match

MAX_HELD_BYTES: Final = 512 << 20
_GAS_STARTS: Final = 2


class Reported(Problem):
    """Follows from an error that has been reported, and is not shown."""

    def __init__(self) -> None:
        super().__init__("")


class Unit:
    def __init__(self, program: Program, shapes: Shapes, options: SourceOptions) -> None:
        self.program = program
        self.symbols = program.symbols
        self.shapes = shapes
        self.options = options
        self.gas = shapes.language == tokens.GAS
        self.symbols.terms_wrap = self.gas
        self.scanner = Scanner(shapes, program.symbols.names)
        self.scope = Scope(program.symbols.names)
        self.report = Report()
        self.intel = False
        self._held_bytes: i64 = 0
        self._numbered_names: dict[int, tuple[i64, i64]] = {}  # of `1f` and `1b`
        self._unreadable_line = ("", 0)

    def look_up(self, name: i64, row: i64) -> None:
        """Gives an UNDEFINED or PENDING name its sort, or raises a Problem."""
        raise NotImplementedError

    def known_number(self, symbol: int) -> int | None:
        """The value of a distance between labels, if that is certain already."""
        return None

    def sort_of(self, name: i64, row: i64) -> i64:
        if self.scope.sort[name] <= sorts.PENDING:
            self.look_up(name, row)
        sort = i64(self.scope.sort[name])
        if sort == sorts.POISONED:
            raise Reported
        return sort

    def text(self, name: i64) -> str:
        return self.scope.names.text(name)

    def scan(self, source: Source) -> tuple[i64, i64]:
        """The rows of a new source."""
        first, first_line = len(self.scanner), len(self.scanner.line_shape)
        self.scanner.scan(source)
        source.forget_text()
        self.scope.fit()
        lines = len(self.scanner.line_shape) - first_line
        self.program.expect((len(self.scanner) - first) * 129 // 128, lines * 7 // 4)
        return first, len(self.scanner)

    def find(self, name: bytes, row: i64) -> str:
        """A file that a row names: beside the file that holds the row, or in a folder given with -I."""
        beside = os.path.dirname(self.program.sources.file_and_line(self.scanner.position(row))[0])
        folders = [beside, *self.options.include_directories]
        path = find_file(os.fsdecode(name), ["", *folders] if self.gas and beside else folders)
        self.program.dependencies.append(path)
        return path

    def count_held_bytes(self, size: i64) -> None:
        """For what a short source can make much of: joined or copied strings, and embedded files."""
        self._held_bytes += size
        if self._held_bytes > MAX_HELD_BYTES:
            raise Problem(f"strings and embedded files pass the limit of {MAX_HELD_BYTES >> 20} MiB")

    def scan_file(self, path: str) -> tuple[i64, i64]:
        return self.scan(self.program.sources.add(path, source_text(path, read_file(path))))

    def statement(self, row: i64) -> Statement:
        shape = self.scanner.shape(row)
        statement = shape.intel if self.intel else shape.att
        return statement if statement is not None else self._parse(shape, row)

    def _parse(self, shape: Shape, row: i64) -> Statement:
        is_directive = shape.role != INSTRUCTION and not shape.head.startswith("@")
        gas = self.gas or (is_directive and self.shapes.language == tokens.SNIPPET)
        try:
            statement = parse(shape, self.shapes, (_GAS_STARTS if gas else 0) + int(self.intel))
        except UnexpectedToken as error:
            self._report_syntax(error, row)
            raise Reported from None
        if self.intel:
            shape.intel = statement
        else:
            shape.att = statement
        return statement

    def _report_syntax(self, error: UnexpectedToken, row: i64) -> None:
        from asmx.frontend.syntax.explain import explain

        sources = self.program.sources
        position = self.scanner.position(row)
        # The rest of a line that could not be read is often cut into more nonsense.
        line = sources.file_and_line(position)
        if line != self._unreadable_line:
            self._unreadable_line = line
            self.report.add(explain(error, self.scanner, row, sources, self.intel))

    def fail(self, row: i64, problem: Problem) -> None:
        self.fail_at(self.scanner.position(row), problem)

    def fail_at(self, position: i64, problem: Problem) -> None:
        if not isinstance(problem, Reported):
            self.report.add(self.program.sources.diagnose(position, problem))

    def abort(self, row: i64, problem: Problem) -> None:
        """An error after which nothing more can be read with sense."""
        self.fail(row, problem)
        self.report.raise_errors()

    def finish(self) -> None:
        """Raises the errors, with those of the instructions that the assembler would have refused next."""
        program = self.program
        if self.report.errors:
            for row in range(len(program)):
                if program.template(row).instruction is not None:
                    try:
                        match(program.instruction(row))
                    except Problem as problem:
                        self.fail_at(i64(program.row_position[row]), problem)
        self.report.raise_errors()
        self.scanner.release()

    def fail_twice(self, name: i64, position: i64, other: i64) -> None:
        sources = self.program.sources
        text = self.text(name)
        if sources.source_at(position) is sources.source_at(other) and position < other:
            position, other = other, position
        error = sources.diagnose(position, Problem(f"`{text}` is defined twice", "", text))
        notes = error.notes
        if other != NOWHERE:
            notes = (("the other definition is here", sources.locate(other, text)), *notes)
        self.report.add(Diagnostic(error.message, error.location, "", notes))

    def new_label(self, position: i64) -> i64:
        """A nameless label at the present place."""
        symbol = self.symbols.add(0, TEMPORARY, position)
        self.program.add_label(symbol, position)
        return symbol

    def look_up_numbered(self, name: i64, row: i64) -> bool:
        """Binds `1f` to the label that the next `1:` will place, if the name is of that kind."""
        names = self.scope.names
        if not ord("0") <= names.pool[i64(names.starts[name])] <= ord("9"):
            return False
        if names.pool[i64(names.starts[name + 1]) - 1] == ord("b"):
            text = self.text(name)
            raise Problem(f"there is no `{text[:-1]}:` before `{text}`", "", text)
        position = self.scanner.position(row)
        self.scope.bind(name, position, sorts.LABEL, self.symbols.add(name, TEMPORARY, position), 0, None)
        return True

    def add_numbered_label(self, row: i64) -> None:
        scope = self.scope
        number = self.scanner.value(row, 0)
        position = self.scanner.position(row)
        if number not in self._numbered_names:
            self._numbered_names[number] = scope.name(f"{number}f"), scope.name(f"{number}b")
        forward, backward = self._numbered_names[number]
        self.sort_of(forward, row)
        symbol = i64(scope.symbol[forward])
        self.program.add_label(symbol, position)
        scope.set(forward, sorts.UNDEFINED, 0, 0, None)
        scope.bind(backward, position, sorts.LABEL, symbol, 0, None)
