"""The line table, `.debug_line`: from LINE rows, or from where the program's own rows were written."""

import os
from typing import Final, final

from librt.strings import BytesWriter
from mypy_extensions import i64, u8

from asmx.diagnostics import Problem
from asmx.elf.dwarf.leb128 import leb128_size, write_sleb128, write_uleb128
from asmx.elf.dwarf.output import Output, Places, Unit
from asmx.ir.sources import NOWHERE, Source, Sources

# One "special" opcode can advance both the line and the address, within these bounds.
_LINE_BASE: Final = -5
_LINE_RANGE: Final = 14
_FIRST_SPECIAL: Final = 13
_PARAMETERS: Final = bytes(
    [1, _LINE_BASE & 0xFF, _LINE_RANGE, _FIRST_SPECIAL, 0, 1, 1, 1, 1, 0, 0, 0, 1, 0, 0, 1]
)

_ADVANCE_ADDRESS: Final = 2
_ADVANCE_LINE: Final = 3
_SET_FILE: Final = 4
_SET_COLUMN: Final = 5
_NEGATE_STATEMENT: Final = 6
_SET_ISA: Final = 12
_MARKS: Final = {"basic_block": 7, "prologue_end": 10, "epilogue_begin": 11}
_SET_ADDRESS: Final = b"\x00\x09\x02"
_END_SEQUENCE: Final = b"\x00\x01\x01"

# The columns of DWARF 5's tables, each a content and a form.
_PATH_COLUMN: Final = b"\x01\x08"
_DIRECTORY_COLUMN: Final = b"\x02\x0f"
_MD5_COLUMN: Final = b"\x05\x1e"

_MAX_UNUSED_FILES: Final = 1000
_MAX_LINE: Final = 1 << 32
_NEARBY: Final = 4096


@final
class _Sequence:
    """The entries of one section, as a program for DWARF's line machine, and that machine's state."""

    def __init__(self, offset: i64) -> None:
        self.code = BytesWriter()
        self.restarts = [(0, int(offset))]  # where in `code` the address is set outright, and to what
        self.offset = offset
        self.file: i64 = 1
        self.line: i64 = 1
        self.column: i64 = 0
        self.is_statement = True
        self.isa: i64 = 0

    def set(self, opcode: i64, value: i64) -> None:
        self.code.append(u8(opcode))
        write_uleb128(self.code, value)

    def add(self, offset: i64, file: i64, line: i64) -> None:
        if file != self.file:
            self.set(_SET_FILE, file)
        lines, distance = line - self.line, offset - self.offset
        if not _LINE_BASE <= lines < _LINE_BASE + _LINE_RANGE:
            self.code.append(_ADVANCE_LINE)
            write_sleb128(self.code, lines)
            lines = 0
        special = _FIRST_SPECIAL + lines - _LINE_BASE
        if special + distance * _LINE_RANGE > 255:
            self.set(_ADVANCE_ADDRESS, distance)
            distance = 0
        self.code.append(u8(special + distance * _LINE_RANGE))
        self.offset, self.file, self.line = offset, file, line


class LineTable:
    def __init__(self, unit: Unit) -> None:
        self.unit = unit
        self.files: dict[int, tuple[str, str, int | None]] = {}  # as in `Program.line_files`
        self.sequences: dict[int, _Sequence] = {}
        self._file_numbers: dict[str, int] = {}

    def add_stated(self, places: Places) -> None:
        """Takes the lines from LINE rows, which lie at `places`."""
        program = self.unit.program
        self.files = dict(program.line_files)
        is_statement, isa = True, 0
        for index in range(len(places.row)):
            row, offset = i64(places.row[index]), places.offset[index]
            file, line, column = program.addend(row), program.addend(row, 1), program.addend(row, 2)
            discriminator = program.addend(row, 3)
            if file not in self.files:
                self.unit.fail(row, Problem(f"no `.file` directive gives file number {file}"))
            elif not 0 <= line < _MAX_LINE or column < 0 or discriminator < 0:
                self.unit.fail(row, Problem("a line, a column or a discriminator is out of range"))
            else:
                sequence = self._sequence(int(places.section[index]), offset)
                for word in program.template(row).detail.split():
                    flag, _, value = word.partition("=")
                    if flag == "is_stmt":
                        is_statement = value != "0"
                    elif flag == "isa":
                        isa = int(value)
                    else:
                        sequence.code.append(_MARKS[flag])
                _set_details(sequence, column, discriminator, is_statement, isa)
                restarts_view = program.symbol(row, 4) == 0 and program.addend(row, 4) == -1
                if restarts_view and offset == sequence.offset and index > 0:
                    sequence.restarts.append((len(sequence.code), int(offset)))
                sequence.add(offset, file, line)

    def add_written(self, places: Places) -> None:
        """Takes the lines from the positions of the rows at `places`."""
        program = self.unit.program
        self.file_number(program.name)
        self.files[0] = (os.getcwd(), program.name, None)
        finder = _LineFinder(program.sources, self)
        use_finder = _LineFinder(program.sources, self)
        section: i64 = 0
        sequence = _Sequence(0)
        use = NOWHERE
        for index in range(len(places.row)):
            offset = places.offset[index]
            is_new = section != i64(places.section[index])
            if is_new:
                section = i64(places.section[index])
                sequence = self._sequence(section, offset)
            finder.find(i64(program.row_position[i64(places.row[index])]))
            # The line that uses a macro gets an entry too, so that a debugger can stop there.
            if finder.use != use and finder.use != NOWHERE:
                use_finder.find(finder.use)
                sequence.add(offset, use_finder.file, use_finder.line)
            use = finder.use
            if is_new or finder.line != sequence.line or finder.file != sequence.file:
                sequence.add(offset, finder.file, finder.line)

    def file_number(self, name: str) -> int:
        if name not in self._file_numbers:
            self._file_numbers[name] = len(self._file_numbers) + 1
            self.files[self._file_numbers[name]] = ("", name, None)
        return self._file_numbers[name]

    def _sequence(self, section: int, offset: i64) -> _Sequence:
        if section not in self.sequences:
            self.sequences[section] = _Sequence(offset)
        return self.sequences[section]

    def write(self) -> None:
        """Only DWARF 5 has a file 0; without one the table is DWARF 3."""
        last = max(self.files, default=0)
        if last > len(self.files) + _MAX_UNUSED_FILES:
            raise Problem(f"`.file {last}` leaves too many file numbers unused")
        files = [
            self.files.get(number, ("", "?", None)) for number in range(0 if 0 in self.files else 1, last + 1)
        ]
        out = Output(self.unit, ".debug_line")
        start = out.open_length()
        out.data.write(b"\x05\x00\x08\x00" if 0 in self.files else b"\x03\x00")
        header = out.open_length()
        out.data.write(b"\x01\x01" if 0 in self.files else b"\x01")  # the size and parts of an instruction
        out.data.write(_PARAMETERS)
        if 0 in self.files:
            _write_files_5(out, files)
        else:
            _write_files_3(out, files)
        out.close_length(header)
        for section, sequence in self.sequences.items():
            sequence.set(_ADVANCE_ADDRESS, self.unit.target.sections[section].size - sequence.offset)
            code = sequence.code.getvalue()
            ends = [at for at, _ in sequence.restarts[1:]] + [len(code)]
            for index, (at, offset) in enumerate(sequence.restarts):
                out.data.write(_SET_ADDRESS)
                out.place(section, offset, 8)
                out.data.write(code[at : ends[index]])
            out.data.write(_END_SEQUENCE)
        out.close_length(start)
        out.close()


def _set_details(sequence: _Sequence, column: i64, discriminator: i64, is_statement: bool, isa: i64) -> None:
    if column != sequence.column:
        sequence.set(_SET_COLUMN, column)
    if discriminator != 0:
        sequence.set(0, 1 + leb128_size(discriminator, False))  # an extended opcode, and its length
        sequence.set(4, discriminator)
    if is_statement != sequence.is_statement:
        sequence.code.append(_NEGATE_STATEMENT)
    if isa != sequence.isa:
        sequence.set(_SET_ISA, isa)
    sequence.column, sequence.is_statement, sequence.isa = column, is_statement, isa


def _directory_numbers(first: str, files: list[tuple[str, str, int | None]]) -> dict[str, int]:
    """Directory 0 is the compiler's own."""
    numbers = {first: 0}
    for directory, _, _ in files:
        if directory:
            numbers.setdefault(directory, len(numbers))
    return numbers


def _write_files_3(out: Output, files: list[tuple[str, str, int | None]]) -> None:
    directories = _directory_numbers("", files)
    for directory in list(directories)[1:]:
        out.string(directory)
    out.data.append(0)
    for directory, name, _ in files:
        out.string(name or "?")
        write_uleb128(out.data, directories[directory])
        out.data.write(b"\0\0")  # no time and no size
    out.data.append(0)


def _write_files_5(out: Output, files: list[tuple[str, str, int | None]]) -> None:
    directories = _directory_numbers(files[0][0] or os.getcwd(), files)
    out.data.write(b"\x01" + _PATH_COLUMN)
    write_uleb128(out.data, len(directories))
    for directory in directories:
        out.string(directory)
    digests = [digest for _, _, digest in files if digest is not None and 0 <= digest < 1 << 128]
    has_digests = len(digests) == len(files)
    columns = _PATH_COLUMN + _DIRECTORY_COLUMN + (_MD5_COLUMN if has_digests else b"")
    out.data.append(len(columns) // 2)
    out.data.write(columns)
    write_uleb128(out.data, len(files))
    for number, (directory, name, _) in enumerate(files):
        out.string(name)
        write_uleb128(out.data, directories.get(directory, 0))
        if has_digests:
            out.data.write(digests[number].to_bytes(16, "big"))


@final
class _LineFinder:
    """`Sources.file_and_line` for positions that are mostly close to the one before."""

    def __init__(self, sources: Sources, table: LineTable) -> None:
        self.sources = sources
        self.table = table
        self.file: i64 = 0
        self.line: i64 = 0
        self.use = NOWHERE  # the statement in a real file that made this text
        self._source = Source("", b"", NOWHERE)
        self._offset: i64 = 0
        self._index: i64 = 0
        self._first_line: i64 = 1

    def find(self, position: i64) -> None:
        source = self._source
        offset = position - source.base
        if not 0 <= offset <= len(source.text):
            source = self._enter(position)
            offset = position - source.base
        if self._offset <= offset <= self._offset + _NEARBY:
            text = source.text
            for at in range(self._offset, offset):
                if text[at] == 10:
                    self._index += 1
        else:
            self._index = source.line_index(offset)
        self._offset = offset
        self.line = self._first_line + (self._index if source.use == NOWHERE else self._index % source.period)

    def _enter(self, position: i64) -> Source:
        source = self._source = self.sources.source_at(position)
        name, self._first_line = self.sources.file_and_line(source.base)
        self.file = self.table.file_number(name)
        self.use = NOWHERE if source.use == NOWHERE else self.sources.outermost(position)
        self._offset = self._index = 0
        return source
