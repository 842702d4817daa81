"""What all printers need to speak of the program in its own words: unique names and source lines."""

from bisect import bisect_left
from typing import Final

from asmx.diagnostics import printable
from asmx.ir.portable.model import Function
from asmx.ir.sources import NOWHERE, Source, Sources

_MAX_LINE: Final = 100
_MAX_GAP: Final = 400


class Namer:
    """Hands out names, numbering those that are taken here or in `outer`."""

    def __init__(self, separator: str, outer: set[str] | None = None) -> None:
        self.separator = separator
        self.outer = outer or set()
        self.taken: set[str] = set()
        self._counts: dict[str, int] = {}

    def unique(self, wanted: str) -> str:
        name = wanted
        while name in self.taken or name in self.outer:
            count = self._counts[wanted] = self._counts.get(wanted, 1) + 1
            name = f"{wanted.removesuffix(self.separator)}{self.separator}{count}"
        self.taken.add(name)
        return name


class SourceLines:
    """The numbered, printable lines of source that go before each instruction of a function."""

    def __init__(self, sources: Sources, function: Function) -> None:
        self._sources = sources
        self._positions = sorted({value.position for value in function.instructions()})
        self._start = self._end = NOWHERE

    def before(self, position: int) -> list[str]:
        """The line at a position, unless it was the last one, after any just above it that left no code."""
        if position == NOWHERE or self._start <= position < self._end:
            return []
        source = self._sources.source_at(position)
        offset = position - source.base
        # Looking no further than this keeps a file that is one long line cheap.
        start = source.text.rfind(b"\n", max(0, offset - _MAX_LINE), offset) + 1
        if start == 0 and offset > _MAX_LINE:
            start = offset
        line = source.text[start : start + 2 * _MAX_LINE].partition(b"\n")[0]
        lines = [*self._folded_lines(source, start), line]
        self._start, self._end = source.base + start, source.base + start + len(line)
        first = self._sources.file_and_line(position)[1] - len(lines) + 1
        texts = [" ".join(each.decode(errors="replace").split()) for each in lines]
        return [
            f"{first + index}: {text if text.isprintable() else printable(text)}"
            for index, text in enumerate(texts)
            if index == len(lines) - 1 or text[:1] not in ("", ".")
        ]

    def _folded_lines(self, source: Source, start: int) -> list[bytes]:
        """Those between the last line shown and this one, if no instruction comes from them."""
        gap = source.base + start - self._end
        if not 1 < gap < _MAX_GAP or self._end <= source.base or source.use != NOWHERE:
            return []
        if self._positions[bisect_left(self._positions, self._end)] < source.base + start:
            return []
        return source.text[start - gap : start].split(b"\n")[1:-1]
