"""Which references the assembler settles, and which relocation each of the others gets.

The choices are those of GNU as. Only a local symbol's place is certain: the linker may take a global
one from elsewhere.
"""

from typing import Final

from librt.strings import BytesWriter
from mypy_extensions import i64

from asmx.backends.x86_64.layout import ABSOLUTE, UNDEFINED, Layout, Stream
from asmx.backends.x86_64.object_symbols import ObjectSymbols
from asmx.backends.x86_64.patterns import Slot
from asmx.backends.x86_64.references import Resolver
from asmx.diagnostics import Problem
from asmx.elf.dwarf.output import ABSOLUTE_RELOCATIONS, RELATIVE_RELOCATIONS
from asmx.elf.format import SHF_MERGE, SHF_TLS, STT_TLS
from asmx.ir.arithmetic import to_field
from asmx.ir.program import INSTRUCTION
from asmx.ir.symbols import GLOBAL, INDIRECT_FUNCTION, LOCAL, TEMPORARY

# Relocation types of the x86-64 psABI, by the size of their field.
_GOT_RELATIVE: Final = {4: 26, 8: 29}
_PLT32: Final = 4
_SIGN_EXTENDED: Final = 11
_BY_MODIFIER: Final = {
    "PLT": {4: _PLT32},
    "PLTOFF": {8: 31},
    "GOT": {4: 3, 8: 27},
    "GOTOFF": {8: 25},
    "GOTPLT": {8: 30},
    "GOTPCREL": {4: 9, 8: 28},
    "SIZE": {4: 32, 8: 33},
    "TLSGD": {4: 19},
    "TLSLD": {4: 20},
    "DTPOFF": {4: 21, 8: 17},
    "GOTTPOFF": {4: 22},
    "TPOFF": {4: 23, 8: 18},
    "TLSDESC": {4: 34},
    "TLSCALL": {0: 35},
}
_RELATIVE_MODIFIERS: Final = ("PLT", "GOTPCREL", "TLSGD", "TLSLD", "GOTTPOFF", "TLSDESC")
_THREAD_MODIFIERS: Final = ("TLSGD", "TLSLD", "DTPOFF", "GOTTPOFF", "TPOFF", "TLSDESC", "TLSCALL")


class Relocator(Resolver):
    def __init__(self, layout: Layout, symbols: ObjectSymbols) -> None:
        super().__init__(layout)
        self.symbols = symbols

    def refer(
        self,
        stream: Stream,
        code: BytesWriter,
        row: i64,
        slot: Slot,
        place: i64,
        symbol: i64,
        addend: int,
        relative: bool,
    ) -> None:
        layout = self.layout
        symbols = layout.program.symbols
        section = i64(layout.symbol_section[symbol])
        is_defined = section != UNDEFINED
        local = is_defined and symbols.binding[symbol] == LOCAL and symbols.kind[symbol] != INDIRECT_FUNCTION
        direct = slot.plain or (local and slot.through_plt and slot.hole.branch)
        if local and direct and section == (stream.number if relative else i64(ABSOLUTE)):
            self.put(code, slot, place, int(layout.value(symbol)) + addend - (int(place) if relative else 0))
            return
        if is_defined and symbols.binding[symbol] != GLOBAL and slot.modifier == "SIZE":
            self.put(code, slot, place, int(self.symbols.table.size[self.symbols.number(symbol)]) + addend)
            return
        if section == UNDEFINED and symbols.kind[symbol] == TEMPORARY and symbols.binding[symbol] == LOCAL:
            raise self.undefined(symbol)

        if not direct:
            type = self._modified_type(slot, symbol)
        elif section == UNDEFINED and self.symbols.is_offset_table(symbol):
            type = _by_size(_GOT_RELATIVE, slot, "`_GLOBAL_OFFSET_TABLE_`")
            if not relative and layout.program.template(row).kind == INSTRUCTION:
                addend += int(slot.offset)  # it stands for the distance from the instruction's start
        elif not relative:
            type = (
                _SIGN_EXTENDED
                if slot.size == 4 and slot.hole.signed
                else _by_size(ABSOLUTE_RELOCATIONS, slot, "an address")
            )
        elif slot.hole.branch and slot.size == 4 and addend == -4 and self._is_foreign(symbol):
            type = _PLT32
        else:
            type = _by_size(RELATIVE_RELOCATIONS, slot, "an address")

        is_movable = local and direct and not self._is_named_in_other_group(stream, symbol)
        is_zero = direct and section == ABSOLUTE and layout.value(symbol) == 0  # which needs no symbol
        if is_zero or (is_movable and self._may_name_section(section, addend != 0 or relative)):
            number = self.symbols.of_section(section + 1) if section >= 0 else i64(0)
            addend += int(layout.value(symbol))
        else:
            number = self.symbols.number(symbol)
        self.symbols.target.sections[stream.number + 1].add_relocation(place, type, number, to_field(addend))

    def _is_foreign(self, symbol: i64) -> bool:
        layout = self.layout
        return layout.symbol_section[symbol] == UNDEFINED or layout.program.symbols.binding[symbol] != LOCAL

    def _is_named_in_other_group(self, stream: Stream, symbol: i64) -> bool:
        section = i64(self.layout.symbol_section[symbol])
        if section < 0 or section == stream.number or self.layout.program.symbols.kind[symbol] == TEMPORARY:
            return False
        return self.layout.streams[section].section.group != 0

    def _may_name_section(self, section: i64, has_offset: bool) -> bool:
        """The linker moves the parts of a mergeable section, and finds the part by symbol and not addend."""
        if section < 0:
            return True
        flags = self.layout.streams[section].section.flags
        return not flags & SHF_TLS and not (flags & SHF_MERGE and has_offset)

    def _modified_type(self, slot: Slot, symbol: i64) -> i64:
        modifier = slot.modifier
        if modifier not in _BY_MODIFIER:
            raise Problem(f"`@{modifier}` is not a relocation of x86-64")
        if slot.hole.pc_relative and modifier not in _RELATIVE_MODIFIERS:
            raise Problem(f"`@{modifier}` is not relative to %rip, and this operand is")
        type = _by_size(_BY_MODIFIER[modifier], slot, f"`@{modifier}`")
        if modifier in _THREAD_MODIFIERS:
            self._mark_thread_local(symbol, modifier)
        return slot.hole.got_relocation if modifier == "GOTPCREL" and slot.size == 4 else type

    def _mark_thread_local(self, symbol: i64, modifier: str) -> None:
        number = self.symbols.number(symbol)
        if self.layout.symbol_section[symbol] != UNDEFINED and self.symbols.table.kind[number] != STT_TLS:
            name = self.layout.program.symbols.name(symbol)
            raise Problem(f"`@{modifier}` needs a thread-local variable, and `{name}` is not one", word=name)
        self.symbols.table.kind[number] = STT_TLS


def _by_size(types: dict[int, int], slot: Slot, what: str) -> i64:
    type = types.get(slot.size, 0)
    if type == 0:
        sizes = " or ".join([str(8 * size) for size in types])
        raise Problem(f"{what} needs a field of {sizes} bits, and this one has {8 * slot.size}")
    return type
