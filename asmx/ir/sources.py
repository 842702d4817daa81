"""Source texts, and positions: one integer that names a byte in any of them."""

from bisect import bisect_right
from collections.abc import Iterable
from io import BytesIO
from typing import BinaryIO, Final, Protocol, final

from librt.vecs import append, vec
from mypy_extensions import i32, i64

from asmx.diagnostics import Diagnostic, Location, Problem, find_word

NOWHERE: Final = 0
MAX_SOURCE_BYTES: Final = 1 << 30
_MAX_NOTES: Final = 8
_SAMPLE: Final = 1024  # bytes in every 64 KiB, from which the number of lines is guessed


class StoredText(Protocol):
    """A text that is kept outside memory. It has at most `size` bytes."""

    size: int

    def open(self) -> BinaryIO: ...

    def text(self) -> bytes: ...

    def blocks(self) -> Iterable[bytes]:
        """The text in parts, each of whole lines."""


@final
class Source:
    """A file, or the text that a macro or a repetition made.

    Made text has a `use`, the position of the statement that asked for it. It is copies of a body
    of `period` lines that begins at the position `definition`.
    """

    def __init__(self, name: str, text: bytes | StoredText, base: int) -> None:
        self.name = name
        self._text = text if isinstance(text, bytes) else None
        self._stored = None if isinstance(text, bytes) else text
        self.size = len(text) if isinstance(text, bytes) else text.size
        self.base = base
        self.use = NOWHERE
        self.definition = NOWHERE
        self.period = 1
        self._line_starts = vec[i32]()

    @property
    def text(self) -> bytes:
        if self._text is None:
            assert self._stored is not None
            self._text = self._stored.text()
        return self._text

    def forget_text(self) -> None:
        """Frees the text, if it can be read again."""
        if self._stored is not None:
            self._text = None

    def blocks(self) -> Iterable[bytes]:
        return [self.text] if self._stored is None else self._stored.blocks()

    def guess_lines(self) -> int:
        """Meant to be a little too high."""
        sampled = 0
        with BytesIO(self.text) if self._stored is None else self._stored.open() as stream:
            for start in range(0, self.size, _SAMPLE * 64):
                stream.seek(start)
                sampled += stream.read(_SAMPLE).count(b"\n")
        return sampled * 66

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

    def add(self, name: str, text: bytes | StoredText) -> Source:
        source = Source(name, text, self._next_base)
        if self._next_base + source.size > MAX_SOURCE_BYTES:
            raise Problem("the program is larger than the limit of 1 GiB of source text")
        self.all.append(source)
        self._bases = append(self._bases, i32(source.base))
        self._next_base += source.size + 1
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
