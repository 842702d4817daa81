"""Assembles a program to an object file, and tells where each of its rows went."""

from bisect import bisect_right

from mypy_extensions import i64

from asmx.backends.x86_64.contents import section_bytes
from asmx.backends.x86_64.layout import ABSOLUTE, MAX_RESERVED, Layout, Stream
from asmx.backends.x86_64.object_symbols import ObjectSymbols
from asmx.backends.x86_64.relaxation import relax
from asmx.backends.x86_64.relocations import Relocator
from asmx.backends.x86_64.rows import read_rows
from asmx.backends.x86_64.terms import Evaluator
from asmx.backends.x86_64.values import too_large
from asmx.diagnostics import Location, Problem
from asmx.elf import objects
from asmx.elf.objects import ObjectFile, Section
from asmx.ir.arithmetic import align_up
from asmx.ir.program import ALLOCATED, NOBITS, WRITABLE, Program
from asmx.ir.program import Section as ProgramSection
from asmx.ir.sources import NOWHERE
from asmx.ir.symbols import LOCAL


def assemble(program: Program, debug: bool = False) -> "Assembly":
    """With `debug`, a program that has no line information of its own gets that of its source."""
    layout = Layout(program, False)
    read_rows(layout)
    relax(layout)
    _place_local_commons(layout)

    target = ObjectFile(program.name)
    for stream in layout.streams:
        section = Section(stream.section.name, stream.section.type, stream.section.flags, stream.alignment)
        section.entry_size = stream.section.entry_size
        section.reserved = stream.size() if stream.zeroed else 0
        target.add_section(section)
    symbols = ObjectSymbols(layout, target)
    relocator = Relocator(layout, symbols)
    symbols.add_all(relocator.evaluator())
    for stream in layout.streams:
        section = target.sections[stream.number + 1]
        section.group = symbols.group_signature(stream)
        section.link = _described_section(layout, stream.section.described)
        section.data = section_bytes(layout, stream, relocator)
    if debug or len(layout.unwind_rows) or len(layout.line_rows) or program.line_files:
        from asmx.backends.x86_64.debugging import add_dwarf

        add_dwarf(layout, symbols, debug)
    layout.raise_errors()
    return Assembly(layout, symbols, relocator.evaluator())


def _described_section(layout: Layout, symbol: int) -> int:
    if symbol == 0:
        return 0
    symbols = layout.program.symbols
    if layout.symbol_section[symbol] < 0:
        name = symbols.name(symbol)
        problem = Problem(
            f"the section flag `o` needs a label of this file, and `{name}` is not one", "", name
        )
        layout.fail_at(int(symbols.position[symbol]), problem)
    return max(int(layout.symbol_section[symbol]) + 1, 0)


def _place_local_commons(layout: Layout) -> None:
    """They go at the end of `.bss`."""
    symbols = layout.program.symbols
    local = [symbol for symbol in symbols.commons if symbols.binding[symbol] == LOCAL]
    if not local:
        return
    stream = next((each for each in layout.streams if each.section.name == ".bss" and each.zeroed), None)
    if stream is None:
        stream = Stream(len(layout.streams), ProgramSection(".bss", ALLOCATED | WRITABLE, NOBITS))
        layout.streams.append(stream)
    pieces = len(stream.kind)
    for symbol in local:
        size, alignment = symbols.commons[symbol]
        offset = align_up(stream.size(), max(alignment, 1))
        if offset + size > MAX_RESERVED:
            layout.fail_at(i64(symbols.position[symbol]), too_large(stream))
            layout.raise_errors()
        layout.define(symbol, stream.number, pieces, offset - stream.shift[pieces])
        stream.absent += offset + size - stream.size()
        stream.alignment = max(stream.alignment, alignment)


class Assembly:
    """An object file, and the places of its program's rows. Sections have their numbers in the object."""

    def __init__(self, layout: Layout, symbols: ObjectSymbols, evaluator: Evaluator) -> None:
        self.program = layout.program
        self.layout = layout
        self.object = symbols.target
        self._symbols = symbols
        self._evaluator = evaluator
        self.object.locate_use = self._locate_use
        self.object.locate_definition = self._locate_definition

    def place(self, row: i64) -> tuple[int, int, int]:
        """The section, offset and size of a row."""
        layout = self.layout
        stream = layout.stream_of(row)
        offset = layout.offset(stream, row)
        size = layout.offset(stream, row + 1) - offset if layout.stream_of(row + 1) is stream else 0
        return stream.number + 1, offset, size

    def row_bytes(self, row: i64) -> bytes:
        """Fields that the linker will fill are zero. A row of a zeroed section has no bytes."""
        section, offset, size = self.place(row)
        return self.object.sections[section].data[offset : offset + size]

    def row_at(self, section: int, offset: int) -> int | None:
        """The row that made the byte at an offset."""
        layout = self.layout
        if not 0 < section <= len(layout.streams):
            return None
        stream = layout.streams[section - 1]
        runs = layout.runs(stream)
        if not runs or not 0 <= offset < layout.offset(stream, runs[-1][1]):
            return None
        first, end = runs[bisect_right(runs, offset, key=lambda run: layout.offset(stream, run[0])) - 1]
        return first + bisect_right(range(first, end), offset, key=lambda row: layout.offset(stream, row)) - 1

    def symbol_place(self, symbol: i64) -> tuple[int, int]:
        """The section and value of any of the program's symbols, as an object's symbol table gives them."""
        section = i64(self.layout.symbol_section[symbol])
        if section >= 0:
            return section + 1, self.layout.value(symbol)
        if section == ABSOLUTE:
            return objects.ABSOLUTE, self.layout.value(symbol)
        number = i64(self._symbols.numbers[symbol])
        return self.object.symbols.section[number], self.object.symbols.value[number]

    def meaning(self, symbol: i64) -> tuple[int, int, int]:
        """A symbol as one symbol, less another, plus a number. Neither is a Term, and either may be 0."""
        value = self._evaluator.of_symbol(symbol, NOWHERE)
        assert value is not None
        return value.plus, value.minus, value.number

    def symbol_text(self, symbol: int) -> str:
        """Its name or, for one that stands for an expression, that."""
        from asmx.isa.printing import format_number

        symbols = self.program.symbols
        if symbols.name_of[symbol] != 0 or symbol not in symbols.terms:
            return symbols.name(symbol) or f".L{symbol}"
        plus, minus, number = self.meaning(symbol)
        text = (self.symbol_text(plus) if plus else "") + ("-" + self.symbol_text(minus) if minus else "")
        if text and number == 0:
            return text
        return text + ("+" if text and number > 0 else "") + format_number(number)

    def _locate_use(self, section: int, offset: int, name: str) -> Location | None:
        row = self.row_at(section, offset)
        return None if row is None else self._locate(self.program.row_position[row], name)

    def _locate_definition(self, number: int) -> Location | None:
        symbol = i64(self._symbols.origins[number])
        return self._locate(self.program.symbols.position[symbol], self.program.symbols.name(symbol))

    def _locate(self, position: int, word: str) -> Location | None:
        return None if position == NOWHERE else self.program.sources.locate(position, word)
