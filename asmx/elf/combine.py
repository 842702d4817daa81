"""Combines several objects into one that can be linked again, as `ld -r` does."""

from collections.abc import Sequence
from typing import Final

from asmx.diagnostics import Problem, problems_as_errors
from asmx.elf import format as elf
from asmx.elf.model import DEFINED, TENTATIVE, UNWIND_TABLES, Link, Piece, Symbol
from asmx.elf.objects import ABSOLUTE, COMMON, UNDEFINED, ObjectFile, Section
from asmx.elf.options import LinkOptions
from asmx.elf.parsing import MAX_FILE_SIZE
from asmx.elf.reader import Input
from asmx.elf.resolution import Resolver
from asmx.elf.shared_objects import SharedObject
from asmx.elf.writer import with_gaps

_MAX_PADDING: Final = 1 << 28


def combine(inputs: Sequence[Input], machine: str = "x86_64") -> ObjectFile:
    with problems_as_errors():
        for file in inputs:
            if isinstance(file, SharedObject):
                raise Problem(f"the shared library `{file.name}` cannot become part of an object file")
        link = Link(LinkOptions(machine))
        resolver = Resolver(link)
        resolver.add(inputs)
        resolver.search()
        link.report.raise_errors()
        return _Combination(link).result


class _Combination:
    """A piece's `address` is here its offset in the section that it joins."""

    def __init__(self, link: Link) -> None:
        self.result = ObjectFile("the combined object", link.options.machine)
        self._homes: dict[Piece, int] = {}
        self._numbers: dict[Symbol, int] = {}
        self._section_symbols: dict[int, int] = {}
        self._size = 0
        self._padding = 0
        pieces = [piece for unit in link.units for piece in unit.pieces if piece.kept]
        # Properties would have to be intersected; an object without them promises nothing.
        pieces = [piece for piece in pieces if piece.section.name != ".note.gnu.property"]
        joined: dict[object, list[Piece]] = {}
        for piece in pieces:
            section = piece.section
            key = section.name, section.type, section.flags, section.entry_size
            joined.setdefault(piece if section.group or section.link else key, []).append(piece)
        for members in joined.values():
            self._join(members)
        for unit in link.units:
            for symbol in unit.symbols[1:]:
                if symbol.kind != elf.STT_SECTION and (symbol.piece is None or symbol.piece in self._homes):
                    self._number(symbol)
        for piece in pieces:
            self._add_references(piece)

    def _join(self, pieces: list[Piece]) -> None:
        first = pieces[0].section
        section = Section(first.name, first.type, first.flags, max([p.section.alignment for p in pieces]))
        section.entry_size = first.entry_size
        number = self.result.add_section(section)
        end = 0
        for piece in pieces:
            piece.address = piece.start_after(end)
            end = _sum(piece.address, piece.section.size)
            self._homes[piece] = number
        if first.type == elf.SHT_NOBITS:
            section.reserved = end
            return
        self._size += end
        self._padding += end - sum([piece.section.size for piece in pieces])
        if self._size > MAX_FILE_SIZE or self._padding > _MAX_PADDING:
            raise Problem(
                "the combined object would be larger than the limit of 2 GiB, or 256 MiB of padding",
                f"it grows past that in `{section.name}`, which is aligned to {section.alignment:,}",
            )
        section.data = with_gaps(end, [(piece.address, piece.section.data) for piece in pieces])

    def _number(self, symbol: Symbol) -> int:
        if symbol not in self._numbers:
            value = symbol.value
            if symbol.piece is not None and symbol.piece in self._homes:
                home, value = self._homes[symbol.piece], _sum(value, symbol.piece.address)
            else:
                home = {DEFINED: ABSOLUTE, TENTATIVE: COMMON}.get(symbol.state, UNDEFINED)
            # Only the definition still has its version in its name.
            name = symbol.unit.source.symbols.names()[symbol.number] if symbol.unit else symbol.name
            self._numbers[symbol] = self.result.symbols.add(
                name, symbol.kind, symbol.binding, home, value, symbol.size, symbol.visibility
            )
        return self._numbers[symbol]

    def _section_symbol(self, home: int) -> int:
        if home not in self._section_symbols:
            self._section_symbols[home] = self.result.add_section_symbol(home)
        return self._section_symbols[home]

    def _add_references(self, piece: Piece) -> None:
        old = piece.section
        new = self.result.sections[self._homes[piece]]
        symbols = piece.unit.symbols
        if old.group:
            new.group = self._number(symbols[old.group])
        new.link = self._homes.get(piece.unit.pieces[old.link], 0)
        for row in range(len(old.relocation_type)):
            symbol = symbols[old.relocation_symbol[row]]
            type, addend = int(old.relocation_type[row]), int(old.relocation_addend[row])
            home = symbol.piece
            if symbol is symbols[0]:
                number = 0
            elif home is not None and home not in self._homes:
                if old.flags & elf.SHF_ALLOC and old.name not in UNWIND_TABLES:
                    raise Problem(
                        f"`{old.name}` of `{piece.unit.source.name}` uses a section that is left out"
                    )
                type = number = addend = 0
            elif home is not None and symbol.kind == elf.STT_SECTION:
                number, addend = self._section_symbol(self._homes[home]), _sum(addend, home.address)
            else:
                number = self._number(symbol)
            new.add_relocation(piece.address + old.relocation_offset[row], type, number, addend)


def _sum(value: int, offset: int) -> int:
    if value + offset >= 1 << 63:
        raise Problem("a section, a symbol or a relocation reaches past the end of any memory")
    return value + offset
