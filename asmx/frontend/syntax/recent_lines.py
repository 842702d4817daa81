"""Recognises short lines that have been scanned before, a word at a time. Most lines are repeats."""

from typing import Final, final

from librt.strings import read_i64_le
from librt.vecs import vec
from mypy_extensions import i64

LONGEST: Final = 48
_ENTRIES: Final = 1 << 16
_WORDS: Final = 5  # of an entry: the text's first four, and what it was scanned to
_NEWLINES: Final = 0x0A0A0A0A0A0A0A0A
_ONES: Final = 0x0101010101010101
_HIGH_BITS: Final = -0x7F7F7F7F7F7F7F80


def _within_line(word: i64, before: i64) -> i64:
    """A mask of the bytes of a word up to the line's end, without a branch, since none would predict that.

    `before` is the mask of the word before. Its top bit is set only if the line goes on.
    """
    marked = word ^ _NEWLINES
    ends = (marked - _ONES) & ~marked & _HIGH_BITS  # its lowest set bit is the top bit of the first line end
    return ((ends - 1) & ~ends) & (before >> 63)


@final
class RecentLines:
    def __init__(self) -> None:
        self._table = vec[i64]([0] * (_ENTRIES * _WORDS))
        self._tails = vec[i64]([0] * (_ENTRIES * 2))  # two more words, which only long lines touch
        self._missed: tuple[i64, i64, i64, i64, i64, i64, i64] = (0, 0, 0, 0, 0, 0, 0)
        # Of the line last looked for. If the table gave it, each search would wait for the one before.
        self.length: i64 = 0

    def find(self, text: bytes, at: i64) -> i64:
        """What was remembered of the line at `at`, or 0. The text has LONGEST bytes more."""
        first, second = read_i64_le(text, at), read_i64_le(text, at + 8)
        third, fourth = read_i64_le(text, at + 16), read_i64_le(text, at + 24)
        first &= (mask := _within_line(first, -1))
        counts = mask & _ONES
        second &= (mask := _within_line(second, mask))
        counts += mask & _ONES
        third &= (mask := _within_line(third, mask))
        counts += mask & _ONES
        fourth &= (mask := _within_line(fourth, mask))
        counts += mask & _ONES
        fifth: i64 = 0
        sixth: i64 = 0
        if mask < 0:
            fifth, sixth = read_i64_le(text, at + 32), read_i64_le(text, at + 40)
            fifth &= (mask := _within_line(fifth, mask))
            counts += mask & _ONES
            sixth &= (mask := _within_line(sixth, mask))
            counts += mask & _ONES
        self.length = counts * _ONES >> 56 & 255
        mixed = first * 0x5851F42D4C957F2D + second * 0x2545F4914F6CDD1D + third * 0x369DEA0F31A53F85
        mixed += fourth * 0x27BB2EE687B0B0FD + fifth * 0x14057B7EF767814F + sixth * 0x61C8864680B583EB
        number = mixed >> 48 & (_ENTRIES - 1)
        entry = number * _WORDS
        differs = self._table[entry] ^ first | self._table[entry + 1] ^ second
        differs |= self._table[entry + 2] ^ third | self._table[entry + 3] ^ fourth
        if self.length > 32:
            differs |= self._tails[2 * number] ^ fifth | self._tails[2 * number + 1] ^ sixth
        if differs == 0:
            return self._table[entry + 4]
        self._missed = number, first, second, third, fourth, fifth, sixth
        return 0

    def remember(self, result: i64) -> None:
        """For the line that `find` last looked for in vain."""
        number, first, second, third, fourth, fifth, sixth = self._missed
        entry = number * _WORDS
        self._table[entry] = first
        self._table[entry + 1] = second
        self._table[entry + 2] = third
        self._table[entry + 3] = fourth
        self._table[entry + 4] = result
        if self.length > 32:
            self._tails[2 * number], self._tails[2 * number + 1] = fifth, sixth
