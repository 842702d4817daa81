"""Source texts, and positions: one integer that names a byte in any of them."""

from bisect import bisect_right
from collections.abc import Callable
from typing import Final, final

from librt.vecs import append, vec
from mypy_extensions import i32, i64

from asmx.diagnostics import Diagnostic, Location, Problem, find_word

NOWHERE: Final = 0
MAX_SOURCE_BYTES: Final = 1 << 30
_MAX_NOTES: Final = 8


@final
class Source:
    """A file, or the text that a macro or a repetition made.

    Made text has a `use`, the position of the statement that asked for it. It is copies of a body
    of `period` lines that begins at the position `definition`.
    """

    def __init__(self, name: str, text: bytes, base: int) -> None:
        self.name = name
        self._text: bytes | None = text
        self.read_again: Callable[[], bytes] | None = None
        self.base = base
        self.use = NOWHERE
        self.definition = NOWHERE
        self.period = 1
        self._line_starts = vec[i32]()

    @property
    def text(self) -> bytes:
        if self._text is None:
            assert self.read_again is not None
            self._text = self.read_again()
        return self._text

    def forget_text(self) -> None:
        """Frees the text, if it can be read again."""
        if self.read_again is not None:
            self._text = None

    def line_index(self, offset: int) -> int:
        if len(self._line_starts) == 0:
            starts = vec[i32]([0])
            newline = self.text.find(b"\n")
            while newline >= 0:
                starts = append(starts, newline + 1)
                newline = self.text.find(b"\n", newline + 1)
            self._line_starts = starts
        return bisect_right(memoryview(self._line_starts), offset) - 1

    def line_span(self, offset: int) -> tuple[int, int]:
        end = self.text.find(b"\n", offset)
        return self.text.rfind(b"\n", 0, offset) + 1, end if end >= 0 else len(self.text)


@final
class Sources:
    def __init__(self) -> None:
        self.all: list[Source] = []
        self._bases = vec[i32]()
        self._next_base = 1
        self._located_line = (NOWHERE, "")  # the errors of a very long line share its text

    def add(self, name: str, text: bytes) -> Source:
        if self._next_base + len(text) > MAX_SOURCE_BYTES:
            raise Problem("the program is larger than the limit of 1 GiB of source text")
        source = Source(name, text, self._next_base)
        self.all.append(source)
        self._bases = append(self._bases, i32(source.base))
        self._next_base += len(text) + 1
        return source

    def source_at(self, position: int) -> Source:
        # Each use of a macro asks, and `bisect` is several times slower than this when compiled.
        bases = self._bases
        low: i64 = 0
        high: i64 = len(bases)
        if high > 1 and position < int(bases[1]):
            high = 1
        while high - low > 1:
            middle = (low + high) >> 1
            if int(bases[middle]) <= position:
                low = middle
            else:
                high = middle
        return self.all[low]

    def file_and_line(self, position: int) -> tuple[str, int]:
        """Where the text at a position was written; for made text, that is in its definition."""
        source = self.source_at(position)
        index = source.line_index(position - source.base)
        lines_into_bodies = 0
        while source.use != NOWHERE:
            lines_into_bodies += index % source.period
            position = source.definition
            source = self.source_at(position)
            index = source.line_index(position - source.base)
        return source.name, index + lines_into_bodies + 1

    def outermost(self, position: int) -> int:
        """The position in a real file whose expansion led to this one."""
        while (use := self.source_at(position).use) != NOWHERE:
            position = use
        return position

    def locate(self, position: int, word: str = "") -> Location:
        """The place of a position or, if the rest of its line holds `word`, of that."""
        source = self.source_at(position)
        start, end = source.line_span(position - source.base)
        column = len(source.text[start : position - source.base].decode(errors="replace"))
        if self._located_line[0] != source.base + start:
            self._located_line = (
                source.base + start,
                source.text[start:end].decode(errors="replace").rstrip(),
            )
        text = self._located_line[1]
        found = find_word(text, word, column)
        if found >= 0:
            column, width = found, len(word)
        else:
            comment = text.find(";", column)
            width = len(text[column : comment if comment >= 0 else len(text)].rstrip())
        file, line = self.file_and_line(position)
        return Location(file, line, column + 1, text, width)

    def diagnose(self, position: int, problem: Problem, severity: str = "error") -> Diagnostic:
        """A problem at its place, with the chain of uses that led there."""
        if position == NOWHERE:
            return Diagnostic(problem.message, None, problem.hint, (), severity)
        chain: list[Source] = []
        source = self.source_at(position)
        while source.use != NOWHERE:
            chain.append(source)
            source = self.source_at(source.use)
        if len(chain) > _MAX_NOTES:
            chain = chain[: _MAX_NOTES - 1] + chain[-1:]
        notes = tuple([(f"in this use of {made.name}", self.locate(made.use)) for made in chain])
        return Diagnostic(problem.message, self.locate(position, problem.word), problem.hint, notes, severity)
