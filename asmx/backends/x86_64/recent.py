"""A small table of the bytes of recent instructions, by template and values.

Programs say the same things again and again. This finds them in one cache line, where the way through
template, pattern and slots takes several.
"""

from typing import Final

from librt.strings import BytesWriter, write_i64_le
from librt.vecs import vec
from mypy_extensions import i64

_ENTRIES: Final = 1 << 15
_WORDS: Final = 4  # of an entry: its template and length, two values, the bytes
_LONGEST: Final = 8


class Recent:
    """Only for instructions with at most two values and no symbols."""

    def __init__(self) -> None:
        self.table = vec[i64]([-1] * (_ENTRIES * _WORDS))

    def write(self, code: BytesWriter, template: i64, first: i64, second: i64) -> bool:
        """Writes the instruction, if it is in the table."""
        entry = _entry(template, first, second)
        head = self.table[entry]
        if head >> 4 != template or self.table[entry + 1] != first or self.table[entry + 2] != second:
            return False
        end = len(code) + (head & 15)
        write_i64_le(code, self.table[entry + 3])
        code.truncate(end)
        return True

    def remember(self, code: BytesWriter, start: i64, template: i64, first: i64, second: i64) -> None:
        """The instruction is the last in `code`, from `start` on."""
        length = len(code) - start
        if length > _LONGEST:
            return
        word = (i64(code[start + length - 1]) ^ 0x80) - 0x80
        for at in range(start + length - 2, start - 1, -1):
            word = word * 256 + i64(code[at])
        entry = _entry(template, first, second)
        self.table[entry] = template << 4 | length
        self.table[entry + 1] = first
        self.table[entry + 2] = second
        self.table[entry + 3] = word


def _entry(template: i64, first: i64, second: i64) -> i64:
    mixed = template * 0x9E3779B1 + (first & 0xFFFFFF) * 0x85EBCA6B + (second & 0xFFFFFF) * 0xC2B2AE35
    return (mixed >> 16 & (_ENTRIES - 1)) * _WORDS
