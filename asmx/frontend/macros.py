"""Macros, repetitions and included files, for both languages.

A body is text with holes. Each use fills them in and scans the result as a new source, whose rows
are then read like any others.
"""

from collections.abc import Callable
from typing import Final, final

from librt.strings import BytesWriter
from mypy_extensions import i64, u8

from asmx.diagnostics import Problem
from asmx.frontend.unit import Unit
from asmx.ir.sources import Source

MAX_DEPTH: Final = 1000
# The next three are not Final, so that the fuzzer can lower them in the compiled build too.
MAX_USES = 1_500_000
MAX_MADE_STATEMENTS = 10_000_000
MAX_MADE_BYTES = 256 << 20
# Less is allowed far down, where runaway recursions spend their time and their arguments grow.
DEEP: Final = 16
MAX_DEEP_USES: Final = 100_000
MAX_DEEP_BYTES: Final = 8 << 20
MAX_RECURSIVE_ARGUMENT_BYTES: Final = 256 << 10
# A recursion that has made this many uses in so few levels is branching, and its size can be foretold.
BRANCHING_USES: Final = 8192
BRANCHING_LEVELS: Final = 20
MAX_FORETOLD_USES: Final = 15_000_000
_MAX_RECENT_TEXTS: Final = 1 << 13
_MAX_RECENT_SIZE: Final = 1 << 14


@final
class Body:
    """`pieces` is the text around the holes; `holes` says which argument goes in each."""

    def __init__(self, title: str, position: i64, statements: i64) -> None:
        self.title = title
        self.position = position
        self.statements = statements
        self.uses: i64 = 0
        self.deepest: i64 = 0  # the most spans that have been open around a use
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


@final
class Span:
    """Rows that are being read. They have a `body` if a macro or a repetition made them."""

    def __init__(self, row: i64, end: i64, body: Body | None = None) -> None:
        self.row = row
        self.end = end
        self.body = body
        self.earlier_uses: i64 = 0 if body is None else body.uses


@final
class _Scanned:
    def __init__(self, source: Source, first: i64, end: i64) -> None:
        self.source = source
        self.first = first
        self.end = end


@final
class Expander:
    """The stack of rows still to be read. A reader takes them from the last span."""

    def __init__(self, unit: Unit, spans: list[Span]) -> None:
        self.unit = unit
        self.spans = spans
        self.uses: i64 = 0
        self._deep_uses: i64 = 0
        self._deep_bytes: i64 = 0
        self._uses_left: i64 = MAX_USES
        self._bytes_left: i64 = MAX_MADE_BYTES
        self._statements_left: i64 = MAX_MADE_STATEMENTS
        self._text = BytesWriter()
        self._recent_texts: dict[bytes, _Scanned] = {}  # most uses make a text that an earlier one has made

    def push(self, first: i64, end: i64, use: i64, body: Body | None = None) -> None:
        if len(self.spans) > MAX_DEPTH:
            message = f"macros, includes and blocks are nested deeper than the limit of {MAX_DEPTH}"
            self.unit.abort(use, Problem(message, "does a macro use itself without end?"))
        self.spans.append(Span(first, end, body))

    def use_macro(self, body: Body, arguments: list[bytes], use: i64) -> None:
        self._fill(body, arguments, use)
        is_swollen = len(self._text) - body.size > MAX_RECURSIVE_ARGUMENT_BYTES
        if is_swollen and any(span.body is body for span in self.spans):
            message = (
                f"the arguments of this recursion pass the limit of {MAX_RECURSIVE_ARGUMENT_BYTES >> 10} KiB"
            )
            self.unit.abort(use, Problem(message))
        self._expand(body, use)
        body.uses += 1
        body.deepest = max(body.deepest, len(self.spans))
        if body.uses % BRANCHING_USES == 0 and _is_running_away(body, self.spans):
            message = f"this recursion is growing toward far more than the limit of {MAX_USES:,} uses"
            self.unit.abort(use, Problem(message))

    def repeat(
        self, body: Body, count: int, arguments_of_turn: Callable[[int], list[bytes]], use: i64
    ) -> None:
        """One that is bound to pass a limit is refused before any of it is made."""
        if count < 0:
            raise Problem(f"a count cannot be negative, and this one is {count}")
        if body.statements == 0:
            count = 0
        self._check(use, count * int(body.statements), count * int(body.size))
        if body.holes:
            for turn in range(count):
                self._fill(body, arguments_of_turn(turn), use)
        else:
            self._text.write((body.pieces[0] + b"\n") * count)
        self._expand(body, use)

    def _fill(self, body: Body, arguments: list[bytes], use: i64) -> None:
        """Adds one copy of a body to the text that `_expand` will read."""
        text = self._text
        most: i64 = MAX_DEEP_BYTES if len(self.spans) > DEEP else self._bytes_left
        for at, hole in enumerate(body.holes):
            text.write(body.pieces[at])
            text.write(arguments[hole])
            if len(text) > most:
                self._check(use, 0, len(text))
        text.write(body.pieces[-1])
        text.append(u8(ord("\n")))

    def _expand(self, body: Body, use: i64) -> None:
        unit = self.unit
        size = len(self._text)
        self._check(use, 0, size)
        self._bytes_left -= size
        if len(self.spans) > DEEP:
            self._deep_bytes += size
        text = self._text.getvalue()
        self._text.truncate(0)
        earlier = self._recent_texts.get(text) if size <= _MAX_RECENT_SIZE else None
        source = unit.program.sources.add(body.title, text if earlier is None else earlier.source.text)
        source.use = unit.scanner.position(use)
        source.definition = body.position
        source.period = body.lines
        first = len(unit.scanner)
        if earlier is not None:
            unit.scanner.repeat_rows(earlier.first, earlier.end, source.base - earlier.source.base)
        else:
            unit.scan(source)
            if len(self._recent_texts) == _MAX_RECENT_TEXTS:
                self._recent_texts = {}
            if size <= _MAX_RECENT_SIZE:
                self._recent_texts[text] = _Scanned(source, first, len(unit.scanner))
        self.count_rows(len(unit.scanner) - first, use)
        self.push(first, len(unit.scanner), use, body)

    def count_rows(self, count: i64, use: i64) -> None:
        self.uses += 1
        self._uses_left -= 1
        if len(self.spans) > DEEP:
            self._deep_uses += 1
        self._statements_left -= count
        self._check(use, 0, 0)

    def expect(self, uses: int, statements: int, use: i64) -> None:
        """Refuses now what is certain to come, if it will pass a limit."""
        self._check(use, statements, 0, uses)

    def _check(self, use: i64, statements: int, size: int, uses: int = 0) -> None:
        passed = ""
        if uses > int(self._uses_left):
            passed = f"{MAX_USES:,} uses"
        elif self._deep_uses > MAX_DEEP_USES:
            passed = f"{MAX_DEEP_USES:,} uses that are nested more than {DEEP} deep"
        elif len(self.spans) > DEEP and size + int(self._deep_bytes) > MAX_DEEP_BYTES:
            passed = f"{MAX_DEEP_BYTES >> 20} MiB of text from uses that are nested more than {DEEP} deep"
        elif statements > int(self._statements_left):
            passed = f"{MAX_MADE_STATEMENTS:,} statements"
        elif size > int(self._bytes_left):
            passed = f"{MAX_MADE_BYTES >> 20} MiB of text"
        if passed:
            self.unit.abort(use, Problem(f"macros and repetitions pass the limit of {passed}"))


def _is_running_away(body: Body, spans: list[Span]) -> bool:
    """Whether a recursion branches near its leaves, and would be far too large if it does so throughout."""
    open_uses = [at for at, span in enumerate(spans) if span.body is body]
    large = [at for at in open_uses if body.uses - spans[at].earlier_uses >= BRANCHING_USES // 2]
    if len(large) < 2:
        return False
    levels_above: int = len(large) - 1
    levels_below = (int(body.deepest) - large[-1]) * levels_above / (large[-1] - large[0])
    uses = body.uses - spans[large[-1]].earlier_uses
    foretold: float = float(uses) ** min(1 + levels_above / levels_below, 3.0)
    return levels_below <= BRANCHING_LEVELS and foretold > MAX_FORETOLD_USES
