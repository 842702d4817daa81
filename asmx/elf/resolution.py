"""Decides what every global name stands for.

Objects are always linked. A name that they leave undefined comes from the first archive or shared library
that has it, wherever that stands among the inputs, so the order of files and their users does not matter.
"""

from collections.abc import Sequence
from typing import Final

from asmx.diagnostics import Problem
from asmx.elf import format as elf
from asmx.elf.archives import Archive
from asmx.elf.model import DEFINED, IMPORTED, MISSING, TENTATIVE, Link, Piece, Symbol, Unit
from asmx.elf.objects import COMMON, UNDEFINED, ObjectFile, without_default_version
from asmx.elf.reader import Input
from asmx.elf.shared_objects import SharedObject
from asmx.elf.stubs import libc_wrapper

# By ELF's number for a visibility: the strictest that any file gives a name holds.
_STRICTNESS: Final = [0, 3, 2, 1]


class Resolver:
    def __init__(self, link: Link) -> None:
        self._link = link
        self._providers: list[Archive | SharedObject] = []
        self._wanted: list[Symbol] = []
        self._groups: dict[bytes, Unit] = {}
        self._debug_copies: dict[tuple[bytes, str], Piece] = {}
        self._members: set[tuple[Archive, int]] = set()

    def add(self, inputs: Sequence[Input], as_needed: bool = False) -> None:
        for file in inputs:
            if isinstance(file, ObjectFile):
                self.add_object(file)
                continue
            self._providers.append(file)
            if isinstance(file, SharedObject):
                self._check_machine(file.name, file.machine)
                if not as_needed and not file.as_needed:
                    self._need(file)

    def want(self, name: bytes) -> None:
        self._refer(self._global(name), elf.STB_GLOBAL)

    def missing(self) -> list[Symbol]:
        """The undefined symbols, without the weak ones."""
        symbols = self._link.globals.values()
        return [symbol for symbol in symbols if symbol.state == MISSING and symbol.binding != elf.STB_WEAK]

    def search(self) -> None:
        """Takes from the libraries whatever is undefined, and whatever that needs in turn."""
        self._wanted = [symbol for symbol in self._link.globals.values() if symbol.state == MISSING]
        archives = [provider for provider in self._providers if isinstance(provider, Archive)]
        at = served = 0
        while at < len(self._wanted) or served < len(self._link.needed):
            if at < len(self._wanted):
                self._find(self._wanted[at])
                at += 1
            else:
                self._serve(self._link.needed[served], archives)
                served += 1

    def _find(self, symbol: Symbol) -> None:
        for provider in self._providers:
            if symbol.state == MISSING:
                self._take(symbol, provider)

    def _serve(self, library: SharedObject, archives: list[Archive]) -> None:
        """A shared library may leave a name for the program to define, and an archive may have it."""
        for name, is_weak in library.references.items():
            if not is_weak and any(name in archive.index for archive in archives):
                self.want(name)

    def add_object(self, source: ObjectFile) -> Unit:
        self._check_machine(source.name, source.machine)
        unit = Unit(source)
        self._link.units.append(unit)
        table = source.symbols
        stand_ins = self._add_pieces(unit)
        for number, name in enumerate(table.names()):
            binding: int = table.binding[number]
            home: int = table.section[number]
            if binding == elf.STB_LOCAL and (home != UNDEFINED or not name):
                symbol = Symbol(name, binding)
                _define(symbol, unit, number)
                if stand_ins and home in stand_ins:
                    symbol.piece = stand_ins[home]
                unit.symbols.append(symbol)
                continue
            symbol = self._global(name)
            unit.symbols.append(symbol)
            visibility: int = table.visibility[number]
            if _STRICTNESS[visibility] > _STRICTNESS[symbol.visibility]:
                symbol.visibility = visibility
            if home == UNDEFINED or (home > 0 and not unit.pieces[home].kept):
                if symbol.state == MISSING and table.kind[number] == elf.STT_TLS:
                    symbol.kind = elf.STT_TLS
                self._refer(symbol, binding)
            else:
                self._offer(symbol, unit, number)
        return unit

    def _add_pieces(self, unit: Unit) -> dict[int, Piece]:
        """Returns the kept copy of each debug section that is left out, as `gcc -g3` has one for a header."""
        stand_ins = {}
        for number, section in enumerate(unit.source.sections):
            piece = Piece(unit, number, section)
            unit.pieces.append(piece)
            if not section.group:
                continue
            signature = _group_signature(unit.source, section.group)
            piece.kept = self._groups.setdefault(signature, unit) is unit
            if not section.flags & elf.SHF_ALLOC:
                first = self._debug_copies.setdefault((signature, section.name), piece)
                if not piece.kept and first.section.size == section.size:
                    stand_ins[number] = first
        for piece in unit.pieces:
            piece.kept = piece.kept and unit.pieces[piece.section.link].kept
        unit.pieces[0].kept = False
        return stand_ins

    def _check_machine(self, name: str, machine: str) -> None:
        wanted = self._link.options.machine
        if machine != wanted:
            raise Problem(f"`{name}` is for {machine}, and the program is for {wanted}")

    def _global(self, name: bytes) -> Symbol:
        symbol = self._link.globals.get(name)
        if symbol is None:
            name = without_default_version(name)
            symbol = self._link.globals.get(name)
        if symbol is None:
            symbol = Symbol(name, elf.STB_WEAK)
            self._link.globals[name] = symbol
            self._wanted.append(symbol)
        return symbol

    def _refer(self, symbol: Symbol, binding: int) -> None:
        """An undefined symbol is weak while all references to it are."""
        if symbol.state <= IMPORTED and symbol.binding == elf.STB_WEAK and binding != elf.STB_WEAK:
            symbol.binding = elf.STB_GLOBAL
            self._wanted.append(symbol)

    def _offer(self, symbol: Symbol, unit: Unit, number: int) -> None:
        """A strong definition beats a common one, which beats a weak one."""
        table = unit.source.symbols
        weak = table.binding[number] == elf.STB_WEAK
        if symbol.state <= IMPORTED or (symbol.binding == elf.STB_WEAK and not weak):
            _define(symbol, unit, number)
        elif table.section[number] == COMMON:
            if symbol.state == TENTATIVE:
                symbol.size = max(symbol.size, int(table.size[number]))
                symbol.value = max(symbol.value, int(table.value[number]))
        elif weak:
            return
        elif symbol.state == TENTATIVE:
            _define(symbol, unit, number)
        elif symbol.piece is not None or table.section[number] > 0 or symbol.value != table.value[number]:
            from asmx.elf.explain import defined_twice

            self._link.report.add(defined_twice(symbol, unit, number))

    def _take(self, symbol: Symbol, file: Archive | SharedObject) -> None:
        if isinstance(file, SharedObject):
            export = file.lookup(symbol.name)
            if export is None:
                if wrapper := libc_wrapper(file, symbol.name):
                    self.add_object(wrapper)
            elif symbol.visibility == elf.STV_DEFAULT:
                symbol.state = IMPORTED
                symbol.library = self._need(file)
                symbol.export = export
                symbol.kind = export.kind
                symbol.size = export.size
        elif symbol.binding != elf.STB_WEAK:
            member = file.index.get(symbol.name)
            if member is not None and (file, member) not in self._members:
                self._members.add((file, member))
                self.add_object(file.member(member))

    def _need(self, library: SharedObject) -> SharedObject:
        for known in self._link.needed:
            if known.needed_name == library.needed_name:
                return known
        self._link.needed.append(library)
        return library


def _group_signature(source: ObjectFile, symbol: int) -> bytes:
    """A group may be named by a section's symbol, which has no name but the section's."""
    home = source.sections[max(int(source.symbols.section[symbol]), 0)]
    return source.symbols.names()[symbol] or home.name.encode("utf-8", "surrogateescape")


def _define(symbol: Symbol, unit: Unit, number: int) -> None:
    table = unit.source.symbols
    home: int = table.section[number]
    symbol.state = TENTATIVE if home == COMMON else DEFINED
    symbol.binding = table.binding[number]
    symbol.kind = table.kind[number]
    symbol.piece = unit.pieces[home] if home > 0 else None
    symbol.value = table.value[number]
    symbol.size = table.size[number]
    symbol.unit = unit
    symbol.number = number
    symbol.library = None
    symbol.export = None
