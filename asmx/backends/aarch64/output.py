"""The object file that is being made: its symbols, sections and data."""

import struct
from typing import Final

from asmx.backends import sections
from asmx.backends.aarch64 import unwinding
from asmx.backends.sections import SectionKind
from asmx.diagnostics import AsmxError, Location, Problem
from asmx.elf import format as elf
from asmx.elf.objects import UNDEFINED, ObjectFile, Section
from asmx.ir.arithmetic import align_up
from asmx.ir.portable.model import Data, Function, Import, Module, Relocation, Symbol
from asmx.ir.sources import NOWHERE

_ABS64: Final = 257
_RELATIVE: Final = {8: 260, 4: 261}
_LITERAL_SIZE: Final = 16
_UNWINDING: Final = SectionKind(".eh_frame", elf.SHT_PROGBITS, elf.SHF_ALLOC)


class Output:
    def __init__(self, module: Module) -> None:
        self.module = module
        self.object = ObjectFile(module.name, "aarch64")
        self.literals = Data(".literals", 0, writable=False)
        self._literal_offsets: dict[int, int] = {}
        self._symbols: dict[Symbol, int] = {}
        self._places: dict[Symbol, tuple[SectionKind, int]] = {}
        self._sections: dict[SectionKind, int] = {}
        self._contents: dict[SectionKind, bytearray] = {}
        self._section(sections.TEXT)
        self._text = self.object.add_section_symbol(self._sections[sections.TEXT])

    def symbol(self, symbol: Symbol) -> int:
        if symbol not in self._symbols:
            kind = elf.STT_FUNC if isinstance(symbol.origin()[0], Function) else elf.STT_OBJECT
            if symbol.thread_local or isinstance(symbol, Import):
                kind = elf.STT_TLS if symbol.thread_local else elf.STT_NOTYPE
            binding = elf.STB_LOCAL
            if symbol.is_linked():
                binding = elf.STB_WEAK if symbol.weak else elf.STB_GLOBAL
            self._symbols[symbol] = self.object.symbols.add(symbol.name.encode(), kind, binding, UNDEFINED)
        return self._symbols[symbol]

    def literal(self, bits: int) -> int:
        """The offset of 16 constant bytes in `literals`."""
        return self._literal_offsets.setdefault(bits, _LITERAL_SIZE * len(self._literal_offsets))

    def add_code(
        self, function: Function, words: list[int], relocations: list[tuple[int, int, Symbol, int]]
    ) -> None:
        """A relocation is the index of a word, a type, a symbol and an addend."""
        code = struct.pack(f"<{len(words)}I", *words)
        start = self._define(function, sections.TEXT, 16, len(code), code)
        text = self._section(sections.TEXT)
        for index, type, symbol, addend in relocations:
            text.add_relocation(start + 4 * index, type, self.symbol(symbol), addend)

    def add_unwinding(self, function: Function, description: bytes) -> None:
        section, symbol = self._section(_UNWINDING), self.symbol(function)
        section.alignment = 4
        table = self._contents.setdefault(_UNWINDING, bytearray(unwinding.COMMON_ENTRY))
        section.add_relocation(
            len(table) + unwinding.ADDRESS_FIELD, _RELATIVE[4], self._text, self._places[function][1]
        )
        table += unwinding.function_entry(len(table), self.object.symbols.size[symbol], description)

    def finish(self) -> ObjectFile:
        everything = [(sections.section_of(data), data) for data in self.module.data]
        if self._literal_offsets:
            self.literals.contents = b"".join(
                [bits.to_bytes(_LITERAL_SIZE, "little") for bits in self._literal_offsets]
            )
            self.literals.size = len(self.literals.contents)
            everything.append((sections.CONSTANTS, self.literals))
        for kind, functions in sections.function_arrays(self.module):
            array = Data(kind.name, 8 * len(functions), alignment=8)
            array.relocations = [Relocation(8 * at, function) for at, function in enumerate(functions)]
            everything.append((kind, array))
        for kind, data in everything:
            self._define(data, kind, data.alignment, data.size, data.contents)
        for alias in self.module.aliases:
            kind, start = self._places[alias.target]
            self._place(alias, kind, start + alias.offset, alias.size)
        for _, data in everything:
            for relocation in data.relocations:
                self._relocate(data, relocation)
        for kind, contents in self._contents.items():
            self._section(kind).data = bytes(contents)
        self.object.locate_use = self._locate_use
        return self.object

    def _section(self, kind: SectionKind) -> Section:
        if kind not in self._sections:
            self._sections[kind] = self.object.add_section(Section(kind.name, kind.type, kind.flags))
        return self.object.sections[self._sections[kind]]

    def _define(self, symbol: Symbol, kind: SectionKind, alignment: int, size: int, contents: bytes) -> int:
        section = self._section(kind)
        section.alignment = max(section.alignment, alignment)
        if kind.type == elf.SHT_NOBITS:
            start = align_up(section.reserved, alignment)
            section.reserved = start + size
        else:
            written = self._contents.setdefault(kind, bytearray())
            start = align_up(len(written), alignment)
            written += bytes(start - len(written)) + contents + bytes(size - len(contents))
        self._place(symbol, kind, start, size)
        return start

    def _place(self, symbol: Symbol, kind: SectionKind, start: int, size: int) -> None:
        self._places[symbol] = (kind, start)
        number, table = self.symbol(symbol), self.object.symbols
        table.section[number] = self._sections[kind]
        table.value[number] = start
        table.size[number] = size

    def _relocate(self, data: Data, relocation: Relocation) -> None:
        kind, start = self._places[data]
        offset, section, target = (
            start + relocation.offset,
            self._section(kind),
            self.symbol(relocation.target),
        )
        if relocation.base is None:
            section.add_relocation(offset, _ABS64, target, relocation.addend)
            return
        base_kind, base = self._places[relocation.base]
        if base_kind == kind:
            section.add_relocation(
                offset, _RELATIVE[relocation.size], target, relocation.addend + offset - base
            )
            return
        target_kind, target_start = self._places[relocation.target]
        if target_kind != base_kind:
            problem = Problem(
                f"ELF cannot hold the distance from `{relocation.base.name}` to `{relocation.target.name}`"
            )
            raise AsmxError(self.module.sources.diagnose(data.position, problem))
        distance = target_start + relocation.addend - base
        self._contents[kind][offset : offset + relocation.size] = distance.to_bytes(
            relocation.size, "little", signed=True
        )

    def _locate_use(self, section: int, offset: int, name: str) -> Location | None:
        imported = self.module.imports.get(name)
        if imported is None or imported.position == NOWHERE:
            return None
        return self.module.sources.locate(imported.position, name)
