"""A small table of the bytes of recent statements.

This finds them in one cache line, where the way through template, pattern and slots takes several.
"""

from typing import Final, final

from librt.strings import BytesWriter, write_i64_le
from librt.vecs import vec
from mypy_extensions import i64

from asmx.ir.program import Program

_ENTRIES: Final = 1 << 15
_WORDS: Final = 2  # of an entry: its statement and length, and the bytes
_LONGEST: Final = 8


@final
class Recent:
    def __init__(self, program: Program) -> None:
        self.program = program
        self.table = vec[i64]([-1] * (_ENTRIES * _WORDS))
        # The row that was last looked for in vain.
        self.entry: i64 = 0
        self.key: i64 = 0

    def write(self, code: BytesWriter, row: i64) -> bool:
        """Writes a row, if it is in the table."""
        key = i64(self.program.row_statement[row])
        # New statements have ever later entries, which the processor can foresee.
        entry = (key & _ENTRIES - 1) * _WORDS
        head = self.table[entry]
        if head >> 4 != key:
            self.entry, self.key = entry, key
            return False
        end = len(code) + (head & 15)
        write_i64_le(code, self.table[entry + 1])
        code.truncate(end)
        return True

    def remember(self, code: BytesWriter, start: i64) -> None:
        """The row that `write` did not find is now the last in `code`, from `start` on, and complete."""
        length = len(code) - start
        if not 0 < length <= _LONGEST:
            return
        word = (i64(code[start + length - 1]) ^ 0x80) - 0x80
        for at in range(start + length - 2, start - 1, -1):
            word = word * 256 + i64(code[at])
        self.table[self.entry] = self.key << 4 | length
        self.table[self.entry + 1] = word
