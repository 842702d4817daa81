"""`.debug_info`: the functions, variables and types of a program, as DWARF 5."""

import os
from typing import Final

from librt.strings import BytesWriter, write_i32_le, write_i64_le

from asmx import __version__
from asmx.elf.dwarf.leb128 import write_sleb128, write_uleb128
from asmx.elf.dwarf.lines import LineTable
from asmx.elf.dwarf.output import Output, Unit
from asmx.elf.format import STB_LOCAL
from asmx.ir import types
from asmx.ir.program import Function, Variable
from asmx.ir.sources import NOWHERE
from asmx.ir.types import Type

# Attributes, each with the form that we always write it in.
_NAME: Final = b"\x03\x08"
_PRODUCER: Final = b"\x25\x08"
_DIRECTORY: Final = b"\x1b\x08"
_LANGUAGE: Final = b"\x13\x0f"
_LINES: Final = b"\x10\x17"
_RANGES: Final = b"\x55\x17"
_START: Final = b"\x11\x01"
_LENGTH: Final = b"\x12\x0f"
_DECLARED: Final = b"\x3a\x0f\x3b\x0f"  # the file and the line
_EXTERNAL: Final = b"\x3f\x0c"
_TYPE: Final = b"\x49\x13"
_LOCATION: Final = b"\x02\x18"
_FRAME_BASE: Final = b"\x40\x18"
_SIZE: Final = b"\x0b\x0f"
_ENCODING: Final = b"\x3e\x0f"
_COUNT: Final = b"\x37\x0f"
_MEMBER_OFFSET: Final = b"\x38\x0f"

_SUBPROGRAM: Final = _NAME + _DECLARED + _EXTERNAL + _START + _LENGTH + _FRAME_BASE
# Kinds of entry: the tag, whether children follow, and the attributes in the order written.
_ENTRIES: Final = {
    "unit": (0x11, True, _PRODUCER + _LANGUAGE + _NAME + _DIRECTORY + _LINES + _START + _RANGES),
    "procedure": (0x2E, True, _SUBPROGRAM),
    "function": (0x2E, True, _SUBPROGRAM + _TYPE),
    "parameter": (0x05, False, _NAME + _DECLARED + _TYPE + _LOCATION),
    "local": (0x34, False, _NAME + _DECLARED + _TYPE + _LOCATION),
    "variable": (0x34, False, _NAME + _DECLARED + _EXTERNAL + _TYPE + _LOCATION),
    "number": (0x24, False, _NAME + _SIZE + _ENCODING),
    "pointer": (0x0F, False, _SIZE),
    "array": (0x01, True, _TYPE),
    "bounds": (0x21, False, _COUNT),
    "struct": (0x13, True, _NAME + _SIZE),
    "member": (0x0D, False, _NAME + _TYPE + _MEMBER_OFFSET),
    "typedef": (0x16, False, _NAME + _TYPE),
}
_CODES: Final = {kind: code for code, kind in enumerate(_ENTRIES, 1)}
_ENCODINGS: Final = {types.UNSIGNED: 7, types.SIGNED: 5, types.FLOAT: 4}

# In a language that it knows, gdb stops after a function's prologue, when parameters have their values.
_C99: Final = 0x0C
_ASSEMBLER: Final = 0x8001
_AT_RBP: Final = b"\x01\x56"
_ADDRESS_FOLLOWS: Final = b"\x09\x03"
_FROM_FRAME_BASE: Final = 0x91
_START_AND_LENGTH: Final = 7


def add_debug_info(unit: Unit, lines: LineTable) -> None:
    """Also writes `lines`, to which declarations may add files."""
    _Writer(unit, lines).write()


class _Writer:
    def __init__(self, unit: Unit, lines: LineTable) -> None:
        self.unit = unit
        self.program = unit.program
        self.table = unit.target.symbols
        self.lines = lines
        self.out = Output(unit, ".debug_info")
        self.type_uses: list[tuple[int, Type]] = []

    def write(self) -> None:
        out, program = self.out, self.program
        abbreviations, ranges, lines = [
            Output(self.unit, name) for name in (".debug_abbrev", ".debug_rnglists", ".debug_line")
        ]
        start = out.open_length()
        out.data.write(b"\x05\x00\x01\x08")  # the version, a unit of compilation, the size of addresses
        out.place(abbreviations.number, _write_abbreviations(abbreviations), 4)
        self._begin("unit", f"asmx {__version__}")
        self._numbers(_C99 if program.functions else _ASSEMBLER)
        out.string(self.lines.files[min(self.lines.files)][1])
        out.string(os.getcwd())
        out.place(lines.number, len(lines.data), 4)
        write_i64_le(out.data, 0)
        out.place(ranges.number, self._write_ranges(ranges), 4)
        for function in program.functions:
            if program.symbols.position[function.symbol] != NOWHERE:
                self._function(function)
        for symbol, type in enumerate(program.symbols.types):
            if type is not None and program.symbols.name_of[symbol] != 0:
                self._variable(symbol, type)
        self._write_types(start - 4)
        out.data.append(0)
        out.close_length(start)
        out.close()
        self.lines.write()

    def _write_ranges(self, out: Output) -> int:
        start = out.open_length()
        out.data.write(b"\x05\x00\x08\x00\x00\x00\x00\x00")  # the version, the size of addresses, no index
        offset = len(out.data)
        for section in self.lines.sequences:
            out.data.append(_START_AND_LENGTH)
            out.place(section, 0, 8)
            write_uleb128(out.data, self.unit.target.sections[section].size)
        out.data.append(0)
        out.close_length(start)
        out.close()
        return offset

    def _begin(self, kind: str, name: str) -> None:
        self.out.data.append(_CODES[kind])
        self.out.string(name)

    def _numbers(self, *numbers: int) -> None:
        for number in numbers:
            write_uleb128(self.out.data, number)

    def _declared(self, position: int) -> None:
        if position == NOWHERE:
            self._numbers(0, 0)
        else:
            file, line = self.program.sources.file_and_line(position)
            self._numbers(self.lines.file_number(file), line)

    def _type(self, type: Type) -> None:
        self.type_uses.append((len(self.out.data), type))
        write_i32_le(self.out.data, 0)

    def _begin_symbol(self, kind: str, symbol: int, number: int) -> None:
        self._begin(kind, self.program.symbols.name(symbol))
        self._declared(self.program.symbols.position[symbol])
        self.out.data.append(self.table.binding[number] != STB_LOCAL)

    def _function(self, function: Function) -> None:
        number = self.unit.symbol_number(function.symbol)
        self._begin_symbol("procedure" if function.result is None else "function", function.symbol, number)
        self.out.place(self.table.section[number], self.table.value[number], 8)
        self._numbers(self.table.size[number])
        self.out.data.write(_AT_RBP)
        if function.result is not None:
            self._type(function.result)
        for parameter in (function.parameters or []) if function.framed else []:
            self._in_frame("parameter", parameter)
        for local in function.locals:
            self._in_frame("local", local)
        self.out.data.append(0)

    def _in_frame(self, kind: str, variable: Variable) -> None:
        self._begin(kind, variable.name)
        self._declared(variable.position)
        self._type(variable.type)
        location = BytesWriter()
        location.append(_FROM_FRAME_BASE)
        write_sleb128(location, variable.offset)
        self._numbers(len(location))
        self.out.data.write(location.getvalue())

    def _variable(self, symbol: int, type: Type) -> None:
        number = self.unit.symbol_number(symbol)
        if self.table.section[number] > 0:
            self._begin_symbol("variable", symbol, number)
            self._type(type)
            self.out.data.write(_ADDRESS_FOLLOWS)
            self.out.place(self.table.section[number], self.table.value[number], 8)

    def _write_types(self, unit_start: int) -> None:
        """A type that is written may use others, which then join the list."""
        offsets: dict[str, int] = {}
        while self.type_uses:
            use, type = self.type_uses.pop()
            if type.name not in offsets:
                offsets[type.name] = len(self.out.data) - unit_start
                self._write_type(type, unit_start)
            self.out.patch(use, offsets[type.name])

    def _write_type(self, type: Type, unit_start: int) -> None:
        data = self.out.data
        if type.kind == types.POINTER:
            self._numbers(_CODES["pointer"], type.size)
        elif type.element is not None:
            self._numbers(_CODES["array"])
            self._type(type.element)
            self._numbers(_CODES["bounds"], type.length, 0)
        elif type.kind == types.STRUCT:
            # The typedef lets the user write `Point`, and not C's `struct Point`.
            self._begin("typedef", type.name)
            write_i32_le(data, len(data) + 4 - unit_start)
            self._begin("struct", type.name)
            self._numbers(type.size)
            for name, (offset, member) in type.members.items():
                self._begin("member", name)
                self._type(member)
                self._numbers(offset)
            data.append(0)
        else:
            self._begin("number", type.name)
            self._numbers(type.size, _ENCODINGS[type.kind])


def _write_abbreviations(out: Output) -> int:
    offset = len(out.data)
    for kind, (tag, has_children, attributes) in _ENTRIES.items():
        out.data.write(bytes([_CODES[kind], tag, has_children]) + attributes + b"\0\0")
    out.data.append(0)
    out.close()
    return offset
