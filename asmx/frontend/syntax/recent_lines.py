"""Recognises short lines that have been scanned before, a word at a time. Most lines are repeats."""

from typing import Final, final

from librt.strings import read_i64_le
from librt.vecs import vec
from mypy_extensions import i64

LONGEST: Final = 32
_ENTRIES: Final = 1 << 16
_WORDS: Final = 5  # of an entry: the text in four, and what it was scanned to
_NEWLINES: Final = 0x0A0A0A0A0A0A0A0A
_ONES: Final = 0x0101010101010101
_HIGH_BITS: Final = -0x7F7F7F7F7F7F7F80


def _line_ends(word: i64) -> i64:
    """Zero if no byte is a line end; otherwise its lowest set bit is the top bit of the first."""
    marked = word ^ _NEWLINES
    return (marked - _ONES) & ~marked & _HIGH_BITS


@final
class RecentLines:
    def __init__(self) -> None:
        self._table = vec[i64]([0] * (_ENTRIES * _WORDS))
        self._missed: tuple[i64, i64, i64, i64, i64] = (0, 0, 0, 0, 0)

    def find(self, text: bytes, at: i64) -> i64:
        """What was remembered of the line at `at`, or 0. The text has LONGEST bytes more."""
        first = read_i64_le(text, at)
        second = read_i64_le(text, at + 8)
        third = read_i64_le(text, at + 16)
        fourth = read_i64_le(text, at + 24)
        # Clear all that follows the line's end, with masks, since no branch would predict its length.
        ends = _line_ends(first)
        first &= ends ^ (ends - 1)
        goes_on = -i64(ends == 0)
        ends = _line_ends(second)
        second &= (ends ^ (ends - 1)) & goes_on
        goes_on &= -i64(ends == 0)
        ends = _line_ends(third)
        third &= (ends ^ (ends - 1)) & goes_on
        goes_on &= -i64(ends == 0)
        ends = _line_ends(fourth)
        fourth &= (ends ^ (ends - 1)) & goes_on
        mixed = first * 0x5851F42D4C957F2D + second * 0x2545F4914F6CDD1D
        mixed += third * 0x369DEA0F31A53F85 + fourth * 0x27BB2EE687B0B0FD
        entry = (mixed >> 48 & (_ENTRIES - 1)) * _WORDS
        differs = self._table[entry] ^ first | self._table[entry + 1] ^ second
        if differs | self._table[entry + 2] ^ third | self._table[entry + 3] ^ fourth == 0:
            return self._table[entry + 4]
        self._missed = entry, first, second, third, fourth
        return 0

    def remember(self, result: i64) -> None:
        """For the line that `find` last looked for in vain."""
        entry, first, second, third, fourth = self._missed
        self._table[entry] = first
        self._table[entry + 1] = second
        self._table[entry + 2] = third
        self._table[entry + 3] = fourth
        self._table[entry + 4] = result
