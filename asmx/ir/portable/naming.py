"""What all printers need to speak of the program in its own words: unique names and source lines."""

from typing import Final

from asmx.diagnostics import printable
from asmx.ir.sources import NOWHERE, Sources

_MAX_LINE: Final = 100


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
            name = f"{wanted}{self.separator}{count}"
        self.taken.add(name)
        return name


class SourceLines:
    def __init__(self, sources: Sources) -> None:
        self._sources = sources
        self._start = self._end = NOWHERE

    def next(self, position: int) -> str:
        """The number and printable text of the line at a position; "" if it was the last one asked for."""
        if position == NOWHERE or self._start <= position < self._end:
            return ""
        source = self._sources.source_at(position)
        offset = position - source.base
        # Looking no further than this keeps a file that is one long line cheap.
        start = source.text.rfind(b"\n", max(0, offset - _MAX_LINE), offset) + 1
        if start == 0 and offset > _MAX_LINE:
            start = offset
        line = source.text[start : start + 2 * _MAX_LINE].partition(b"\n")[0]
        self._start, self._end = source.base + start, source.base + start + len(line)
        text = " ".join(line.decode(errors="replace").split())
        number = self._sources.file_and_line(position)[1]
        return f"{number}: {text if text.isprintable() else printable(text)}"
