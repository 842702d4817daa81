"""Recognises short lines that have been scanned before, a word at a time. Most lines are repeats."""

from typing import Final, final

from librt.strings import read_i64_le
from librt.vecs import vec
from mypy_extensions import i64

LONGEST: Final = 48
_ENTRIES: Final = 1 << 16
_WORDS: Final = 7  # of an entry: the text in six, and what it was scanned to
_NEWLINES: Final = 0x0A0A0A0A0A0A0A0A
_ONES: Final = 0x0101010101010101
_HIGH_BITS: Final = -0x7F7F7F7F7F7F7F80


def _within_line(text: bytes, at: i64, goes_on: i64) -> tuple[i64, i64]:
    """A word without what follows the line's end, and a mask that says whether the line goes on after it.

    No branch would predict a line's length.
    """
    word = read_i64_le(text, at)
    marked = word ^ _NEWLINES
    ends = (marked - _ONES) & ~marked & _HIGH_BITS  # its lowest set bit is the top bit of the first line end
    return word & (ends ^ (ends - 1)) & goes_on, goes_on & -i64(ends == 0)


@final
class RecentLines:
    def __init__(self) -> None:
        self._table = vec[i64]([0] * (_ENTRIES * _WORDS))
        self._missed: tuple[i64, i64, i64, i64, i64, i64, i64] = (0, 0, 0, 0, 0, 0, 0)

    def find(self, text: bytes, at: i64) -> i64:
        """What was remembered of the line at `at`, or 0. The text has LONGEST bytes more."""
        first, goes_on = _within_line(text, at, -1)
        second, goes_on = _within_line(text, at + 8, goes_on)
        third, goes_on = _within_line(text, at + 16, goes_on)
        fourth, goes_on = _within_line(text, at + 24, goes_on)
        fifth, goes_on = _within_line(text, at + 32, goes_on)
        sixth, goes_on = _within_line(text, at + 40, goes_on)
        mixed = first * 0x5851F42D4C957F2D + second * 0x2545F4914F6CDD1D + third * 0x369DEA0F31A53F85
        mixed += fourth * 0x27BB2EE687B0B0FD + fifth * 0x14057B7EF767814F + sixth * 0x61C8864680B583EB
        entry = (mixed >> 48 & (_ENTRIES - 1)) * _WORDS
        differs = self._table[entry] ^ first | self._table[entry + 1] ^ second
        differs |= self._table[entry + 2] ^ third | self._table[entry + 3] ^ fourth
        if differs | self._table[entry + 4] ^ fifth | self._table[entry + 5] ^ sixth == 0:
            return self._table[entry + 6]
        self._missed = entry, first, second, third, fourth, fifth, sixth
        return 0

    def remember(self, result: i64) -> None:
        """For the line that `find` last looked for in vain."""
        entry, first, second, third, fourth, fifth, sixth = self._missed
        self._table[entry] = first
        self._table[entry + 1] = second
        self._table[entry + 2] = third
        self._table[entry + 3] = fourth
        self._table[entry + 4] = fifth
        self._table[entry + 5] = sixth
        self._table[entry + 6] = result
