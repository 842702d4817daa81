"""A small table of the bytes of recent instructions, by template and values.

Programs say the same things again and again. This finds them in one cache line, where the way through
template, pattern and slots takes several.
"""

from typing import Final

from librt.strings import BytesWriter, write_i64_le
from librt.vecs import vec
from mypy_extensions import i64

from asmx.ir.program import Program

_ENTRIES: Final = 1 << 14
_WORDS: Final = 4  # of an entry: its template and length, two values, the bytes
_LONGEST: Final = 8
_NO_ENTRY: Final = -1


class Recent:
    """Only for instructions with at most two values and no symbols."""

    def __init__(self, program: Program) -> None:
        self.program = program
        self.table = vec[i64]([-1] * (_ENTRIES * _WORDS))
        # The row that was last looked for in vain.
        self.entry: i64 = _NO_ENTRY
        self.template: i64 = 0
        self.first: i64 = 0
        self.second: i64 = 0

    def write(self, code: BytesWriter, row: i64) -> bool:
        """Writes a row, if it is in the table."""
        program = self.program
        self.entry = _NO_ENTRY
        at = i64(program.row_fields[row])
        if at + 2 >= len(program.field_addend) or row + 1 == len(program.row_fields):
            return False
        # Two fields are read whether the row has them or not: masks cost less than wrong predictions.
        count = i64(program.row_fields[row + 1]) - at
        has_first, has_second = -count >> 8, (1 - count) >> 8
        if (
            i64(program.field_symbol[at]) & has_first | i64(program.field_symbol[at + 1]) & has_second
            or count > 2
        ):
            return False
        template = i64(program.row_template[row])
        first, second = program.field_addend[at] & has_first, program.field_addend[at + 1] & has_second
        mixed = template * 0x9E3779B1 + (first & 0xFFFFFF) * 0x85EBCA6B + (second & 0xFFFFFF) * 0xC2B2AE35
        entry = (mixed >> 16 & (_ENTRIES - 1)) * _WORDS
        head = self.table[entry]
        if head >> 4 != template or self.table[entry + 1] != first or self.table[entry + 2] != second:
            self.entry, self.template, self.first, self.second = entry, template, first, second
            return False
        end = len(code) + (head & 15)
        write_i64_le(code, self.table[entry + 3])
        code.truncate(end)
        return True

    def remember(self, code: BytesWriter, start: i64) -> None:
        """The row that `write` did not find is now the last in `code`, from `start` on."""
        length = len(code) - start
        if self.entry == _NO_ENTRY or not 0 < length <= _LONGEST:
            return
        word = (i64(code[start + length - 1]) ^ 0x80) - 0x80
        for at in range(start + length - 2, start - 1, -1):
            word = word * 256 + i64(code[at])
        self.table[self.entry] = self.template << 4 | length
        self.table[self.entry + 1] = self.first
        self.table[self.entry + 2] = self.second
        self.table[self.entry + 3] = word
