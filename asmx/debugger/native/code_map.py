"""Where a program's source went in a process: from addresses to rows and lines, and back."""

import os
from bisect import bisect_right
from functools import cached_property
from typing import Final, NamedTuple

from asmx.backends.x86_64.assembler import Assembly
from asmx.debugger.core import Code, Line, Region, Span
from asmx.debugger.native.anatomy import Anatomy
from asmx.debugger.native.regions import is_program
from asmx.driver import Built
from asmx.ir.program import ALIGN, ALLOCATED, EXECUTABLE, INSTRUCTION, LABEL, Function
from asmx.ir.sources import NOWHERE
from asmx.ir.symbols import TEMPORARY, THREAD_LOCAL
from asmx.isa.instruction import Instruction
from asmx.isa.printing import format_instruction

_LONGEST_GAP: Final = 16


class Row(NamedTuple):
    assembly: Assembly
    number: int
    address: int
    size: int

    @property
    def position(self) -> int:
        return int(self.assembly.program.row_position[self.number])

    @property
    def anatomy(self) -> Anatomy:
        return Anatomy(self.assembly.row_bytes(self.number))

    @property
    def instruction(self) -> Instruction | None:
        program = self.assembly.program
        return program.instruction(self.number) if program.template(self.number).kind == INSTRUCTION else None

    @property
    def function(self) -> Function | None:
        functions = self.assembly.program.functions
        return next((each for each in functions if each.first_row <= self.number < each.end_row), None)

    @property
    def line(self) -> Line | None:
        """For what a macro made, the line that used it."""
        sources = self.assembly.program.sources
        if self.position == NOWHERE:
            return None
        return Line(*sources.file_and_line(sources.outermost(self.position)))

    @property
    def column(self) -> int:
        if self.position == NOWHERE:
            return 0
        sources = self.assembly.program.sources
        return sources.locate(sources.outermost(self.position)).column


class _Section(NamedTuple):
    region: Region
    assembly: Assembly
    number: int


class CodeMap:
    """`regions` is the memory map of the process, which tells where the image was loaded."""

    def __init__(self, built: Built, regions: list[Region]) -> None:
        first = next(filter(is_program, regions))
        self.base = first.start if built.image.movable else 0
        self.assemblies = [assembly for _, assembly in built.units]
        self._starts: dict[tuple[Assembly, int], int] = {}
        self._sections: list[_Section] = []
        self._texts: dict[str, list[str]] = {}
        for assembly in self.assemblies:
            for number, section in enumerate(assembly.object.sections):
                offset = built.image.section_address(assembly.object, number)
                if offset is not None and section.flags & ALLOCATED and section.size:
                    self._starts[assembly, number] = start = self.base + offset
                    rights = "r" + "-w"[section.flags & 1] + ("x" if section.flags & EXECUTABLE else "-")
                    region = Region(section.name, start, start + section.size, rights)
                    self._sections.append(_Section(region, assembly, number))
        self._sections.sort(key=lambda each: each.region.start)
        self.regions = [each.region for each in self._sections]

    def _section_at(self, address: int) -> _Section | None:
        index = bisect_right(self.regions, address, key=lambda region: region.start) - 1
        return self._sections[index] if index >= 0 and address < self.regions[index].end else None

    def is_own(self, address: int) -> bool:
        """Whether it is in code that has source."""
        section = self._section_at(address)
        return section is not None and "x" in section.region.permissions

    def row_at(self, address: int) -> Row | None:
        section = self._section_at(address)
        if section is None or "x" not in section.region.permissions:
            return None
        number = section.assembly.row_at(section.number, address - section.region.start)
        return None if number is None else self._row(section.assembly, number)

    def _row(self, assembly: Assembly, number: int) -> Row | None:
        section, offset, size = assembly.place(number)
        start = self._starts.get((assembly, section))
        return None if start is None else Row(assembly, number, start + offset, size)

    def call_before(self, address: int) -> Row | None:
        """The call that would return to an address."""
        row = self.row_at(address - 1)
        return row if row and row.address + row.size == address and row.anatomy.is_call else None

    def row_before_gap(self, address: int) -> Row | None:
        """The last instruction of a section, if the address is in the padding after that."""
        ends = [region.end for region in self.regions if 0 <= address - region.end < _LONGEST_GAP]
        return self.row_at(ends[-1] - 1) if ends else None

    def source(self, file: str) -> list[str]:
        if file not in self._texts:
            sources = (source for assembly in self.assemblies for source in assembly.program.sources.all)
            text = next((each.text for each in sources if each.name == file and each.use == NOWHERE), b"")
            self._texts[file] = text.decode(errors="replace").removesuffix("\n").split("\n")
        return self._texts[file]

    @cached_property
    def line_addresses(self) -> dict[Line, list[int]]:
        """Where each stretch of a line's instructions begins, for uses of macros and for their bodies."""
        addresses: dict[Line, list[int]] = {}
        for assembly in self.assemblies:
            program, sources = assembly.program, assembly.program.sources
            previous: set[tuple[str, int]] = set()
            for number in range(len(program)):
                position = int(program.row_position[number])
                if position == NOWHERE or program.template(number).kind != INSTRUCTION:
                    continue
                lines = {sources.file_and_line(each) for each in {position, sources.outermost(position)}}
                for line in lines - previous:
                    if row := self._row(assembly, number):
                        addresses.setdefault(Line(*line), []).append(row.address)
                previous = lines
        return addresses

    @cached_property
    def symbols(self) -> dict[str, Span]:
        """A symbol of unknown size has size 0."""
        spans: dict[str, Span] = {}
        for assembly in self.assemblies:
            symbols, table = assembly.program.symbols, assembly.object.symbols
            sizes = {os.fsdecode(name): int(table.size[at]) for at, name in enumerate(table.names())}
            for symbol in range(1, len(symbols)):
                if symbols.kind[symbol] not in (TEMPORARY, THREAD_LOCAL) and (name := symbols.name(symbol)):
                    section, value = assembly.symbol_place(symbol)
                    if (start := self._starts.get((assembly, section))) is not None:
                        spans.setdefault(name, Span(start + value, sizes.get(name, 0), symbols.types[symbol]))
        return spans

    @cached_property
    def _names_by_address(self) -> list[tuple[int, str]]:
        return sorted((span.address, name) for name, span in self.symbols.items())

    def name_at(self, address: int) -> str:
        """Such as `buffer+3`, or "" outside the program's sections."""
        section = self._section_at(address)
        if section is None:
            return ""
        index = bisect_right(self._names_by_address, address, key=lambda each: each[0]) - 1
        start, name = self._names_by_address[index] if index >= 0 else (0, "")
        if start < section.region.start:
            start, name = section.region.start, section.region.name
        return name if start == address else f"{name}+{address - start}"

    def rows_around(self, address: int, before: int, after: int) -> list[Row]:
        middle = self.row_at(address)
        if middle is None:
            return []
        earlier, later = [middle], [middle]
        while len(earlier) <= before and (row := self._neighbour(earlier[-1].address - 1, -1)):
            earlier.append(row)
        while len(later) <= after and (row := self._neighbour(later[-1].address + later[-1].size, 1)):
            later.append(row)
        return earlier[:0:-1] + later

    def _neighbour(self, address: int, direction: int) -> Row | None:
        """Padding is passed over."""
        while (row := self.row_at(address)) and row.assembly.program.template(row.number).kind == ALIGN:
            address = row.address + row.size if direction > 0 else row.address - 1
        return row

    def code(self, row: Row, data: bytes) -> Code:
        """`data` is the row's bytes in the process, where the linker has filled them in."""
        assembly, program = row.assembly, row.assembly.program
        label = ""
        number = row.number - 1
        while number > 0 and assembly.place(number)[2] == 0:
            if program.template(number).kind == LABEL:
                label = assembly.symbol_text(program.symbol(number))
            number -= 1
        if (instruction := row.instruction) is None:
            text = "(padding)" if program.template(row.number).kind == ALIGN else "(data)"
            return Code(row.address, data, ["data"] * len(data), text, row.line, label)
        text = format_instruction(instruction, assembly.symbol_text)
        return Code(row.address, data, Anatomy(data).parts(len(data)), text, row.line, label)
