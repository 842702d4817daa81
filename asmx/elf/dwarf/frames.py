"""Unwind tables: UNWIND rows become `.eh_frame` and `.debug_frame`.

Each function gets an entry (FDE) whose instructions say, address by address, where the caller's frame
and registers are. What functions have in common is in a shared entry (CIE).
"""

from typing import Final

from librt.strings import BytesWriter, write_i32_le, write_i64_le
from mypy_extensions import i32, i64, u8

from asmx.diagnostics import Problem
from asmx.elf.dwarf.leb128 import write_sleb128, write_uleb128
from asmx.elf.dwarf.output import Output, Places, Unit
from asmx.elf.format import SHF_ALLOC
from asmx.ir.program import Program

_EH_FRAME: Final = 1
_DEBUG_FRAME: Final = 2
_DATA_FACTOR: Final = -8
_RETURN_ADDRESS: Final = 16
_ON_ENTRY: Final = b"\x0c\x07\x08\x90\x01"  # the frame is at %rsp + 8, with the return address below it

# Encodings of pointers.
_OMITTED: Final = 0xFF
_RELATIVE: Final = 0x10
_RELATIVE_32: Final = 0x1B
_POINTER_SIZES: Final = {0: 8, 2: 2, 3: 4, 4: 8, 8: 8, 10: 2, 11: 4, 12: 8}

# Directives whose arguments are all registers: the instruction, and how many they are.
_ON_REGISTERS: Final = {
    "undefined": (0x07, 1),
    "same_value": (0x08, 1),
    "register": (0x09, 2),
    "def_cfa_register": (0x0D, 1),
}


class _Pointer:
    def __init__(self, encoding: i64, symbol: i64, addend: i64) -> None:
        self.encoding = encoding
        self.symbol = symbol
        self.addend = addend
        self.size = 0 if encoding == _OMITTED else _POINTER_SIZES.get(encoding & 0x0F, 0)
        if encoding != _OMITTED and (self.size == 0 or encoding & ~0x9F):
            raise Problem(f"{encoding:#x} is not an encoding of pointers that unwind tables can hold")

    def write(self, out: Output) -> None:
        if self.size:
            number = out.unit.symbol_number(self.symbol)
            out.symbol(number, self.addend, self.size, self.encoding & _RELATIVE != 0)


_NO_POINTER: Final = _Pointer(_OMITTED, 0, 0)


class _Frame:
    """One function, from `.cfi_startproc` to `.cfi_endproc`."""

    def __init__(self, row: i64, section: int, start: i64, simple: bool) -> None:
        self.row = row
        self.section = section
        self.start = start
        self.end = start  # how far the instructions have advanced
        self.simple = simple
        self.tables: i64 = 0  # those that it goes in
        self.signal = False
        self.return_column: i64 = _RETURN_ADDRESS
        self.personality = _NO_POINTER
        self.exception_table = _NO_POINTER
        self.code = BytesWriter()
        self.frame_offset = 0 if simple else 8
        self.remembered: list[int] = []

    def apply(self, program: Program, row: i64, offset: i64) -> None:
        name, first = program.template(row).detail, program.addend(row)
        if name == "personality":
            self.personality = _Pointer(first, program.symbol(row, 1), program.addend(row, 1))
        elif name == "lsda":
            self.exception_table = _Pointer(first, program.symbol(row, 1), program.addend(row, 1))
        elif program.symbol(row) != 0 or program.symbol(row, 1) != 0:
            raise Problem(f"the arguments of `.cfi_{name}` cannot depend on labels")
        elif name == "signal_frame":
            self.signal = True
        elif name == "return_column":
            if not 0 <= first <= 255:
                raise Problem(f"there is no register {first}")
            self.return_column = first
        else:
            self._advance(offset)
            if name == "escape":
                self.code.write(program.blobs[first])
            else:
                self._instruction(name, first, program.addend(row, 1))

    def _advance(self, offset: i64) -> None:
        distance = offset - self.end
        self.end = offset
        if distance >= 0x1_0000:
            self.code.append(0x04)
            write_i32_le(self.code, i32(distance))
        elif distance >= 0x100:
            self.code.append(0x03)
            self.code.append(u8(distance & 0xFF))
            self.code.append(u8(distance >> 8))
        elif distance >= 0x40:
            self.code.append(0x02)
            self.code.append(u8(distance))
        elif distance > 0:
            self.code.append(u8(0x40 | distance))

    def _instruction(self, name: str, first: int, second: int) -> None:
        if name == "def_cfa_offset" or name == "adjust_cfa_offset":
            offset = first if name == "def_cfa_offset" else self.frame_offset + first
            self.code.append(u8(0x13 if offset < 0 else 0x0E))
            self._set_frame_offset(offset)
        elif name == "def_cfa":
            self._with_register(0x12 if second < 0 else 0x0C, first)
            self._set_frame_offset(second)
        elif name == "offset" or name == "rel_offset":
            self._saved_at(first, _factored(second if name == "offset" else second - self.frame_offset))
        elif name == "val_offset":
            self._with_register(0x15 if second > 0 else 0x14, first)
            self._write_offset(_factored(second))
        elif name == "restore":
            if 0 <= first < 0x40:
                self.code.append(u8(0xC0 | first))
            else:
                self._with_register(0x06, first)
        elif name == "remember_state":
            self.remembered.append(self.frame_offset)
            self.code.append(0x0A)
        elif name == "restore_state":
            if not self.remembered:
                raise Problem("there is no `.cfi_remember_state` for this to go back to")
            self.frame_offset = self.remembered.pop()
            self.code.append(0x0B)
        elif name in _ON_REGISTERS:
            opcode, count = _ON_REGISTERS[name]
            self._with_register(opcode, first)
            if count == 2:
                write_uleb128(self.code, _register(second))
        else:
            raise Problem(f"`.cfi_{name}` is not supported")

    def _with_register(self, opcode: int, register: int) -> None:
        self.code.append(u8(opcode))
        write_uleb128(self.code, _register(register))

    def _set_frame_offset(self, offset: int) -> None:
        self.frame_offset = _checked(offset)
        if offset < 0:
            write_sleb128(self.code, _factored(offset))
        else:
            write_uleb128(self.code, offset)

    def _saved_at(self, register: int, factored: int) -> None:
        if factored >= 0 and 0 <= register < 0x40:
            self.code.append(u8(0x80 | register))
        else:
            self._with_register(0x11 if factored < 0 else 0x05, register)
        self._write_offset(factored)

    def _write_offset(self, factored: int) -> None:
        if factored < 0:
            write_sleb128(self.code, factored)
        else:
            write_uleb128(self.code, factored)


def _register(number: int) -> int:
    if number < 0:
        raise Problem(f"there is no register {number}")
    return number


def _checked(offset: int) -> int:
    if abs(offset) >= 1 << 60:
        raise Problem(f"the offset {offset} is larger than any stack")
    return offset


def _factored(offset: int) -> int:
    if _checked(offset) % _DATA_FACTOR:
        raise Problem(f"the offset {offset} is not a multiple of 8")
    return offset // _DATA_FACTOR


def add_unwind_tables(unit: Unit, places: Places) -> None:
    """`places` are those of the UNWIND rows."""
    program = unit.program
    wanted: i64 = _EH_FRAME
    used: i64 = 0  # as in GNU as, a table that has taken one function takes all later ones
    frames: list[_Frame] = []
    unfinished: dict[int, _Frame] = {}
    for index in range(len(places.row)):
        row, section, offset = i64(places.row[index]), int(places.section[index]), places.offset[index]
        name = program.template(row).detail
        frame = unfinished.get(section)
        try:
            if name == "sections":
                wanted = program.addend(row)
            elif name == "startproc":
                if frame is not None:
                    raise Problem("the `.cfi_startproc` before this one has no `.cfi_endproc`")
                unfinished[section] = _Frame(row, section, offset, program.addend(row) == 1)
                used |= wanted
                unfinished[section].tables = used
                frames.append(unfinished[section])
            elif frame is None:
                raise Problem(f"`.cfi_{name}` needs a `.cfi_startproc` before it, in the same section")
            elif name == "endproc":
                frame.end = offset
                del unfinished[section]
            else:
                frame.apply(program, row, offset)
        except Problem as problem:
            unit.fail(row, problem)
    for frame in unfinished.values():
        unit.fail(frame.row, Problem("this `.cfi_startproc` has no `.cfi_endproc`"))
    for table, title, flags in ((_EH_FRAME, ".eh_frame", SHF_ALLOC), (_DEBUG_FRAME, ".debug_frame", 0)):
        if held := [each for each in frames if each.tables & table]:
            _write_table(Output(unit, title, flags, 8), held, table == _EH_FRAME)


def _write_table(out: Output, frames: list[_Frame], loaded: bool) -> None:
    """The table that is `loaded` with the program uses relative pointers, and serves exceptions too."""
    common_entries: dict[object, int] = {}
    for frame in frames:
        personality = frame.personality
        key = (
            frame.simple, frame.signal, frame.return_column, frame.exception_table.encoding,
            personality.encoding, personality.symbol, personality.addend,
        )  # fmt: skip
        if key not in common_entries:
            common_entries[key] = len(out.data)
            _write_common_entry(out, frame, loaded)
        start = out.open_length()
        if loaded:
            write_i32_le(out.data, i32(start - common_entries[key]))
            out.place(frame.section, frame.start, 4, True)
            write_i32_le(out.data, i32(frame.end - frame.start))
            out.data.append(frame.exception_table.size)
            frame.exception_table.write(out)
        else:
            out.place(out.number, common_entries[key], 4)
            out.place(frame.section, frame.start, 8)
            write_i64_le(out.data, frame.end - frame.start)
        out.data.write(frame.code.getvalue())
        out.close_length(start, 4 if loaded and frame is not frames[-1] else 8)
    out.close()


def _write_common_entry(out: Output, frame: _Frame, loaded: bool) -> None:
    personality, table = frame.personality, frame.exception_table
    start = out.open_length()
    write_i32_le(out.data, 0 if loaded else -1)
    out.data.append(1)  # the version
    letters = "z" + ("P" if personality.size else "") + ("L" if table.size else "") + "R" if loaded else ""
    out.string(letters + ("S" if frame.signal else ""))
    out.data.append(1)  # addresses advance in bytes
    write_sleb128(out.data, _DATA_FACTOR)
    out.data.append(frame.return_column)
    if loaded:
        out.data.append(len(letters) - 1 + personality.size)
        if personality.size:
            out.data.append(personality.encoding)
            personality.write(out)
        if table.size:
            out.data.append(table.encoding)
        out.data.append(_RELATIVE_32)
    if not frame.simple:
        out.data.write(_ON_ENTRY)
    out.close_length(start, 4 if loaded else 8)
