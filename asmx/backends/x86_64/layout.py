"""Where everything in a program lies, while that is being worked out and afterwards.

Most rows have a size that is known at once, and their bytes go straight to their section's stream.
The rest (jumps, alignments, values that wait for labels) are *pieces*, which sit between those bytes.
A place is therefore an offset in the stream, plus the sizes of the pieces before it.
"""

from typing import Final, final

from librt.strings import BytesWriter, write_i64_le
from librt.vecs import append, vec
from mypy_extensions import i32, i64, u8

from asmx.backends.x86_64.offsets import RowOffsets, count_below
from asmx.backends.x86_64.patterns import Pattern, Slot
from asmx.diagnostics import Problem, Report
from asmx.ir.program import EXECUTABLE, INSTRUCTION, LINE, NOBITS, Program, Section
from asmx.ir.symbols import GLOBAL, INDIRECT_FUNCTION, LOCAL

MAX_CONTENTS: Final = 1 << 29  # bytes in all sections that a file holds
MAX_RESERVED: Final = 1 << 46  # bytes in one zeroed section
MAX_ALIGNMENT: Final = 1 << 30
_MAX_FAILURES: Final = 1000  # a repetition can make one error a million times

# Kinds of piece.
SHORT_JUMP: Final = 0
LONG_JUMP: Final = 1  # grown, and still to a place in this section
FAR_JUMP: Final = 2  # to a target that is resolved like any other reference
GAP: Final = 3  # a known number of bytes in a zeroed section
PADDING: Final = 4
COUNTED_FILL: Final = 5
VARIABLE_NUMBER: Final = 6  # a LEB128

# What stands for the section of a symbol that is in none.
UNDEFINED: Final = -1
ABSOLUTE: Final = -2
DERIVED: Final = -3  # a Term that is not yet known to be a number or a place


@final
class Stream:
    """One section. `shift[N]` is the size of all pieces before piece N; it ends with their total."""

    def __init__(self, number: i64, section: Section) -> None:
        self.number = number
        self.section = section
        self.zeroed = section.type == NOBITS
        self.executable = section.flags & EXECUTABLE != 0
        self.alignment: i64 = 1
        self.origin: i64 = 0  # the address of flat code
        self.code = BytesWriter()
        self.absent: i64 = 0  # bytes that count as if they were in `code`

        self.kind = vec[u8]()
        self.row = vec[i32]()
        self.at = vec[i32]()
        self.shift = vec[i64]([0])
        self.region = vec[i32]([0])  # counts the pieces so far that are neither jumps nor gaps
        self.patterns: list[Pattern] = []
        self.waits_for_terms = False
        # For a jump: the number of pieces before its target, and the distance from its short
        # form's end to the target if all other pieces were empty.
        self.goal = vec[i32]()
        self.reach = vec[i32]()
        # In the middle of a pass, the pieces after `cursor` have yet to move by `stretch`.
        self.cursor: i64 = 0
        self.stretch: i64 = 0

        # Fields that wait for a symbol.
        self.reference_row = vec[i32]()
        self.reference_slots: list[Slot] = []

    def add_piece(self, kind: i64, row: i64, pattern: Pattern, size: i64) -> None:
        count = len(self.kind)
        self.kind = append(self.kind, u8(kind))
        self.row = append(self.row, i32(row))
        self.at = append(self.at, i32(len(self.code)))
        self.shift = append(self.shift, self.shift[count] + size)
        self.region = append(self.region, self.region[count] + i32(kind > GAP))
        self.patterns.append(pattern)

    def piece_size(self, piece: i64) -> i64:
        return self.shift[piece + 1] - self.shift[piece]

    def pieces_before(self, row: i64, at_least: i64) -> i64:
        """For those who go through rows in order, and know the answer for the one before."""
        while at_least < len(self.row) and i64(self.row[at_least]) < row:
            at_least += 1
        return at_least

    def address(self, piece: i64) -> i64:
        """Where a piece is, as far as an alignment can tell."""
        return (self.origin & (MAX_ALIGNMENT - 1)) + i64(self.at[piece]) + self.shift[piece]

    def distance(self, jump: i64) -> i64:
        """From where the short form of a jump ends to its target."""
        return i64(self.reach[jump]) + self.shift[i64(self.goal[jump])] - self.shift[jump]

    def size(self) -> i64:
        return len(self.code) + self.absent + self.shift[len(self.kind)]

    def take_bytes(self) -> bytes:
        """Empties `code`, to save memory. A word of zeros follows, so that the end can be read as words."""
        self.absent = len(self.code)
        write_i64_le(self.code, 0)
        known = self.code.getvalue()
        self.code = BytesWriter()
        return known


@final
class Layout:
    def __init__(self, program: Program, flat: bool) -> None:
        self.program = program
        self.flat = flat
        self.streams: list[Stream] = []
        for section in program.sections:
            self.streams.append(Stream(len(self.streams), section))
        # Where each row starts in its stream. A SECTION row lies at the end of the rows before it.
        self.row_at = RowOffsets(len(program.row_statement) + 1)
        count = len(program.symbols.kind)
        self.symbol_section = vec[i32]([UNDEFINED] * count)
        self.symbol_piece = vec[i32]([0] * count)  # the number of pieces before it
        self.symbol_at = vec[i64]([0] * count)  # or the value of an absolute symbol
        self.symbol_section[0] = ABSOLUTE
        self.switch_rows = vec[i32]()
        self.unwind_rows = vec[i32]()
        self.line_rows = vec[i32]()
        self.filled: i64 = 0  # bytes that fills and blobs have put in streams
        self._runs: list[list[tuple[int, int]]] = []
        self._report: Report | None = None
        self._failures: i64 = 0
        self._last_failed: i64 = -1

    def define(self, symbol: i64, section: i64, piece: i64, at: i64) -> None:
        self.symbol_section[symbol] = i32(section)
        self.symbol_piece[symbol] = i32(piece)
        self.symbol_at[symbol] = at

    def value(self, symbol: i64) -> i64:
        """The offset of a symbol in its section, or its absolute value."""
        section = i64(self.symbol_section[symbol])
        if section < 0:
            return self.symbol_at[symbol]
        stream = self.streams[section]
        piece = i64(self.symbol_piece[symbol])
        offset = self.symbol_at[symbol] + stream.shift[piece]
        return offset + stream.stretch if stream.stretch != 0 and piece > stream.cursor else offset

    def stream_of(self, row: i64) -> Stream:
        switch = i64(self.switch_rows[max(count_below(self.switch_rows, row) - 1, 0)])
        return self.streams[self.program.addend(switch)]

    def runs(self, stream: Stream) -> list[tuple[int, int]]:
        """The first row, and the row after the last, of each visit to a section."""
        if not self._runs:
            self._runs = [[] for _ in self.streams]
            ends = [int(switch) for switch in self.switch_rows[1:]] + [len(self.program.row_statement)]
            for visit, end in enumerate(ends):
                switch = int(self.switch_rows[visit])
                self._runs[self.program.addend(switch)].append((switch + 1, end))
        return self._runs[stream.number]

    def padding(self, stream: Stream, piece: i64, address: i64) -> i64:
        """The size of a PADDING piece at an address: nothing, if it is more than the row allows."""
        row = i64(stream.row[piece])
        size = -address & (self.program.addend(row) - 1)
        return i64(0) if 0 < self.program.addend(row, 2) < size else size

    def offset(self, stream: Stream, row: i64) -> i64:
        """Where a row of a stream starts, which is also where the row before it ends."""
        return self.row_at.get(row) + stream.shift[count_below(stream.row, row)]

    def line_anchor(self, row: i64) -> i64:
        """The row that a LINE row describes. Unless it has a view, it waits for an instruction."""
        program = self.program
        if program.symbol(row, 4) == 0 and program.addend(row, 4) == 0:
            for following in range(row + 1, len(program.row_statement)):
                if program.template(following).kind in (INSTRUCTION, LINE):
                    return following
        return row

    def jumps_directly(self, symbol: i64, through_plt: bool) -> bool:
        """Whether a jump may go to the definition here, though the linker might prefer another."""
        symbols = self.program.symbols
        if symbols.kind[symbol] == INDIRECT_FUNCTION:
            return False
        binding = symbols.binding[symbol]
        if binding == LOCAL or self.flat:
            return True
        return binding == GLOBAL and (not through_plt or symbols.visibility.get(symbol, 0) != 0)

    def fail(self, row: i64, problem: Problem) -> None:
        if row != self._last_failed:
            self._last_failed = row
            self.fail_at(i64(self.program.row_position[row]), problem)

    def fail_at(self, position: i64, problem: Problem) -> None:
        if self._report is None:
            self._report = Report()
        self._report.add(self.program.sources.diagnose(position, problem))
        self._failures += 1
        if self._failures == _MAX_FAILURES:
            self.raise_errors()

    def abort(self, row: i64, problem: Problem) -> None:
        self.fail(row, problem)
        self.raise_errors()

    def raise_errors(self) -> None:
        if self._report is not None:
            self._report.raise_errors()
