"""A DWARF section under construction, and the places in code that it describes."""

from collections.abc import Callable
from typing import Final

from librt.strings import BytesWriter, write_i32_le
from librt.vecs import append, vec
from mypy_extensions import i32, i64, u8

from asmx.diagnostics import Problem
from asmx.elf.format import SHT_PROGBITS
from asmx.elf.objects import ObjectFile, Section
from asmx.ir.program import Program

# Relocation types of x86-64, by the size of their field.
ABSOLUTE_RELOCATIONS: Final = {1: 14, 2: 12, 4: 10, 8: 1}
RELATIVE_RELOCATIONS: Final = {1: 15, 2: 13, 4: 2, 8: 24}


class Places:
    """Rows in their order, each with a section of the object and an offset in it."""

    def __init__(self) -> None:
        self.row = vec[i32]()
        self.section = vec[i32]()
        self.offset = vec[i64]()

    def add(self, row: i64, section: i64, offset: i64) -> None:
        self.row = append(self.row, i32(row))
        self.section = append(self.section, i32(section))
        self.offset = append(self.offset, offset)


class Unit:
    """A program and its object, with what the assembler knows about them.

    `symbol_number` and `section_symbol` give the object's symbol for one of the program's, and for the
    start of a section. `fail` reports a problem at a row.
    """

    def __init__(
        self,
        program: Program,
        target: ObjectFile,
        symbol_number: Callable[[int], int],
        section_symbol: Callable[[int], int],
        fail: Callable[[int, Problem], None],
    ) -> None:
        self.program = program
        self.target = target
        self.symbol_number = symbol_number
        self.section_symbol = section_symbol
        self.fail = fail

    def find_section(self, name: str) -> int:
        """Its number, or 0."""
        for number, section in enumerate(self.target.sections):
            if section.name == name and section.group == 0:
                return number
        return 0

    def has_contents(self, name: str) -> bool:
        return self.target.sections[self.find_section(name)].size > 0


class Output:
    """Adds to the section of a name. Compilers open it themselves, to put a label at its start."""

    def __init__(self, unit: Unit, name: str, flags: int = 0, alignment: int = 1) -> None:
        self.unit = unit
        self.number = unit.find_section(name) or unit.target.add_section(Section(name, SHT_PROGBITS, flags))
        self.section = unit.target.sections[self.number]
        self.section.alignment = max(self.section.alignment, alignment)
        self.data = BytesWriter()
        self.data.write(self.section.data)

    def string(self, text: str) -> None:
        self.data.write(text.encode("utf-8", "surrogateescape").replace(b"\0", b"?"))
        self.data.append(0)

    def symbol(self, symbol: i64, addend: i64, size: int, relative: bool = False) -> None:
        type = (RELATIVE_RELOCATIONS if relative else ABSOLUTE_RELOCATIONS)[size]
        self.section.add_relocation(len(self.data), type, symbol, addend)
        self.data.write(bytes(size))

    def place(self, section: int, offset: i64, size: int, relative: bool = False) -> None:
        self.symbol(self.unit.section_symbol(section), offset, size, relative)

    def open_length(self) -> i64:
        """Leaves room for a length of 32 bits, and returns what `close_length` needs."""
        write_i32_le(self.data, 0)
        return len(self.data)

    def close_length(self, start: i64, alignment: i64 = 1) -> None:
        while len(self.data) % alignment:
            self.data.append(0)
        self.patch(start - 4, len(self.data) - start)

    def patch(self, offset: i64, word: i64) -> None:
        for byte in range(i64(4)):
            self.data[offset + byte] = u8(word >> 8 * byte & 0xFF)

    def close(self) -> None:
        self.section.data = self.data.getvalue()
