"""The program's memory as data objects of the portable IR, laid out as the assembler laid it out."""

from typing import Final, Protocol

from mypy_extensions import i64

from asmx.diagnostics import Problem
from asmx.elf import format as elf
from asmx.elf.objects import ObjectFile
from asmx.ir.arithmetic import align_up
from asmx.ir.portable import Data, Module, Relocation, Symbol
from asmx.ir.program import Program
from asmx.ir.symbols import LOCAL, TEMPORARY, WEAK

Place = tuple[int, int]  # a section of the object file, and an offset in it

_MIN_ALIGNMENT: Final = 16
_CALL_LISTS: Final = (".preinit_array", ".init_array", ".fini_array")
# What only a linker that lays out the whole executable can define.
_LINKER_SYMBOLS: Final = ("_GLOBAL_OFFSET_TABLE_", "_DYNAMIC", "__ehdr_start", "_end", "_edata", "_etext")


class Assembly(Protocol):
    """The assembled program."""

    object: ObjectFile

    def place(self, row: i64) -> tuple[int, int, int]: ...

    def row_at(self, section: int, offset: int) -> int | None: ...

    def symbol_place(self, symbol: i64) -> tuple[int, int]: ...

    def meaning(self, symbol: i64) -> tuple[int, int, int]: ...


class Image:
    """Each section becomes one object when it is first needed.

    Lifted code has no bytes, but its labels need distinct addresses that are as far apart as the native
    ones. So a section of pure code borrows its addresses from the `anchor`, the section with its jump
    tables, whose entries then are plain numbers.
    """

    def __init__(self, program: Program, assembly: Assembly, module: Module) -> None:
        self.program = program
        self.assembly = assembly
        self.module = module
        self.sections = assembly.object.sections
        self.code_with_data: set[int] = set()
        self.anchor = 0
        self.functions: dict[int, Symbol] = {}  # the symbols whose address is that of a C function
        self._objects: dict[int, tuple[Data, int]] = {}
        self._addresses: dict[int, tuple[Symbol, int]] = {}
        self._borrowed = 0

    def is_code(self, section: int) -> bool:
        return section > 0 and self.sections[section].flags & elf.SHF_EXECINSTR != 0

    def is_call_list(self, section: int) -> bool:
        """Whether it lists constructors or destructors."""
        return self.sections[section].name.startswith(_CALL_LISTS)

    def is_loaded(self, section: int) -> bool:
        found = self.sections[section]
        return found.flags & elf.SHF_ALLOC != 0 and found.type != elf.SHT_NOTE and found.name != ".eh_frame"

    def is_constant(self, section: int) -> bool:
        found = self.sections[section]
        return found.flags & elf.SHF_WRITE == 0 or found.name.startswith(".data.rel.ro")

    def is_imported(self, symbol: int) -> bool:
        return self.assembly.symbol_place(symbol)[0] == 0 and symbol not in self.program.symbols.commons

    def constant_string(self, symbol: int, addend: int) -> bytes | None:
        section, offset = self.assembly.symbol_place(symbol)
        if section <= 0 or not self.is_constant(section) or offset + addend < 0:
            return None
        data = self.sections[section].data
        end = data.find(b"\0", offset + addend)
        return data[offset + addend : end] if end >= 0 else None

    def locate(self, place: Place) -> tuple[Data, int]:
        section, offset = place
        if section not in self._objects:
            self._objects[section] = self._new_object(section)
        data, start = self._objects[section]
        return data, start + offset

    def address(self, symbol: int) -> tuple[Symbol, int]:
        """The address of a label, a common symbol or an import."""
        if symbol not in self._addresses:
            self._addresses[symbol] = self._find_address(symbol)
        return self._addresses[symbol]

    def export_variables(self, functions: set[int]) -> None:
        symbols = self.program.symbols
        for symbol in range(1, len(symbols)):
            if symbols.binding[symbol] != LOCAL and symbol not in functions:
                section = self.assembly.symbol_place(symbol)[0]
                if symbol in symbols.commons or (section > 0 and self.is_loaded(section)):
                    self.address(symbol)

    def relocate(self, row: int) -> None:
        """Fills in a row of data that depends on an address."""
        plus, minus, number = self.assembly.meaning(self.program.symbol(row))
        if plus == 0 and minus == 0:
            return
        section, offset, size = self.assembly.place(row)
        if self.program.template(row).detail or plus == 0 or size not in ((4, 8) if minus else (8,)):
            raise Problem("lifted data can hold only 64-bit addresses, and distances of 32 or 64 bits")
        data, at = self.locate((section, offset))
        target, distance = self.address(plus)
        base: Symbol | None = None
        if minus:
            base, start = self.address(minus)
            distance -= start
            if self.is_imported(plus) or self.is_imported(minus):
                raise Problem("the distance to a symbol of another file cannot be lifted")
        if target.thread_local:
            raise Problem("the address of a thread-local variable cannot be stored in data")
        addend = distance + number + self.program.addend(row)
        data.relocations.append(Relocation(at, target, addend, size, base))

    def settle_distances(self) -> None:
        """Turns the distances within one object into numbers."""
        for data in self.module.data:
            if not data.relocations:
                continue
            contents = bytearray(data.contents)
            remaining: list[Relocation] = []
            for relocation in data.relocations:
                target, distance = relocation.target.origin()
                base, start = (relocation.base or data).origin()
                if relocation.base is not None and target is base:
                    value = (distance - start + relocation.addend) % (1 << 8 * relocation.size)
                    at = relocation.offset
                    contents[at : at + relocation.size] = value.to_bytes(relocation.size, "little")
                else:
                    remaining.append(relocation)
            data.contents = bytes(contents)
            data.relocations = remaining

    def _new_object(self, number: int) -> tuple[Data, int]:
        section = self.sections[number]
        is_pure_code = self.is_code(number) and number not in self.code_with_data
        if is_pure_code and self.anchor:
            data = self.locate((self.anchor, 0))[0]
            start = align_up(self._borrowed, section.alignment)
            self._borrowed = start + section.size + 1
            data.size = max(data.size, self._borrowed)
            return data, start
        data = self.module.add_data(
            section.name.lstrip("."),
            max(section.size, 1),
            b"" if is_pure_code else section.data,
            max(section.alignment, _MIN_ALIGNMENT),
            not self.is_constant(number),
        )
        data.thread_local = section.flags & elf.SHF_TLS != 0
        return data, 0

    def _find_address(self, symbol: int) -> tuple[Symbol, int]:
        symbols = self.program.symbols
        if symbol in self.functions:
            return self.functions[symbol], 0
        name = symbols.name(symbol)
        exported = symbols.binding[symbol] != LOCAL
        found: Symbol
        if symbol in symbols.commons:
            size, alignment = symbols.commons[symbol]
            found = self.module.add_data(name, max(size, 1), b"", max(alignment, _MIN_ALIGNMENT))
            found.exported = exported
        elif self.is_imported(symbol):
            if name in _LINKER_SYMBOLS:
                raise Problem(f"lifted code has no `{name}`", "only the native backend defines it", name)
            found = self.module.imported(name)
        else:
            place = self.assembly.symbol_place(symbol)
            data, offset = self.locate(place)
            if not exported and (symbols.kind[symbol] == TEMPORARY or not name):
                return data, offset
            exported = exported and name not in ("main", "_start")
            found = self.module.add_alias(name, data, offset, self._size(symbol), exported)
        found.weak = symbols.binding[symbol] == WEAK
        found.position = symbols.position[symbol]
        return found, 0

    def _size(self, symbol: int) -> int:
        type = self.program.symbols.types[symbol]
        if type is not None:
            return type.size
        term = self.program.symbols.sizes.get(symbol)
        return term.addend if term is not None and term.left is None and term.symbol == 0 else 0
