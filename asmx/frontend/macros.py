"""Macros, repetitions and included files, for both languages.

A body is text with holes. Each use fills them in and scans the result as a new source, whose rows
are then read like any others.
"""

from typing import Final

from librt.strings import BytesWriter
from mypy_extensions import i64

from asmx.diagnostics import Problem
from asmx.frontend.unit import Unit

MAX_DEPTH: Final = 1000
MAX_USES: Final = 1_500_000
# Recursion that branches never ends either, and its arguments grow as it goes.
DEEP: Final = 16
MAX_DEEP_USES: Final = 100_000
MAX_DEEP_BYTES: Final = 8 << 20
MAX_MADE_STATEMENTS: Final = 10_000_000
MAX_MADE_BYTES: Final = 256 << 20


class Body:
    """`pieces` is the text around the holes; `holes` says which argument goes in each."""

    def __init__(self, title: str, position: i64) -> None:
        self.title = title
        self.position = position
        self.pieces: list[bytes] = []
        self.holes: list[int] = []
        self.size: i64 = 0
        self.lines: i64 = 1

    def add(self, piece: bytes, hole: int = -1) -> None:
        """Text and then a hole; the last piece has none."""
        self.pieces.append(piece)
        self.size += len(piece)
        self.lines += piece.count(b"\n")
        if hole >= 0:
            self.holes.append(hole)


class Span:
    """Rows that are being read."""

    def __init__(self, row: i64, end: i64, is_macro: bool) -> None:
        self.row = row
        self.end = end
        self.is_macro = is_macro


class Expander:
    """The stack of rows still to be read. A reader takes them from the last span."""

    def __init__(self, unit: Unit, spans: list[Span]) -> None:
        self.unit = unit
        self.spans = spans
        self.uses: i64 = 0
        self._deep_uses: i64 = 0
        self._deep_bytes: i64 = 0
        self._made_bytes: i64 = 0
        self._made_statements: i64 = 0
        self._text = BytesWriter()

    def push(self, first: i64, end: i64, use: i64, is_macro: bool = False) -> None:
        if len(self.spans) > MAX_DEPTH:
            message = f"macros, includes and blocks are nested deeper than the limit of {MAX_DEPTH}"
            self.unit.abort(use, Problem(message, "does a macro use itself without end?"))
        self.spans.append(Span(first, end, is_macro))

    def check_count(self, count: int, body: Body, use: i64) -> None:
        """Refuses a repetition that is bound to pass a limit, before any of it is made."""
        if count < 0:
            raise Problem(f"a count cannot be negative, and this one is {count}")
        self._check(use, count, count * int(body.size))

    def fill(self, body: Body, arguments: list[bytes], use: i64) -> None:
        """Adds one copy of a body to the text that `expand` will read."""
        text = self._text
        for at, hole in enumerate(body.holes):
            text.write(body.pieces[at])
            text.write(arguments[hole])
            if len(text) > MAX_MADE_BYTES:
                self._check(use, 0, len(text))
        text.write(body.pieces[-1])
        text.append(ord("\n"))

    def expand(self, body: Body, use: i64, is_macro: bool) -> None:
        unit = self.unit
        self._made_bytes += len(self._text)
        if len(self.spans) > DEEP:
            self._deep_bytes += len(self._text)
        source = unit.program.sources.add(body.title, self._text.getvalue())
        self._text.truncate(0)
        source.use = unit.scanner.position(use)
        source.definition = body.position
        source.period = body.lines
        first, end = unit.scan(source)
        self.count_rows(end - first, use)
        self.push(first, end, use, is_macro)

    def count_rows(self, count: i64, use: i64) -> None:
        self.uses += 1
        if len(self.spans) > DEEP:
            self._deep_uses += 1
        self._made_statements += count
        self._check(use, 0, 0)

    def _check(self, use: i64, statements: int, size: int) -> None:
        passed = ""
        if self.uses > MAX_USES:
            passed = f"{MAX_USES:,} uses"
        elif self._deep_uses > MAX_DEEP_USES:
            passed = f"{MAX_DEEP_USES:,} uses that are nested more than {DEEP} deep"
        elif self._deep_bytes > MAX_DEEP_BYTES:
            passed = f"{MAX_DEEP_BYTES >> 20} MiB of text from uses that are nested more than {DEEP} deep"
        elif statements + int(self._made_statements) > MAX_MADE_STATEMENTS:
            passed = f"{MAX_MADE_STATEMENTS:,} statements"
        elif size + int(self._made_bytes) > MAX_MADE_BYTES:
            passed = f"{MAX_MADE_BYTES >> 20} MiB of text"
        if passed:
            self.unit.abort(use, Problem(f"macros and repetitions pass the limit of {passed}"))
