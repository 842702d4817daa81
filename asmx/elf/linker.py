"""Links objects and libraries into an executable or a shared library. The passes stand here in order."""

from collections.abc import Sequence
from typing import Final

from asmx.diagnostics import problems_as_errors
from asmx.elf import format as elf
from asmx.elf.debug_strings import merge_debug_strings
from asmx.elf.dynamic import DynamicTables, copy_variables
from asmx.elf.gathering import gather
from asmx.elf.markers import define_markers
from asmx.elf.model import DEFINED, Link, Unit
from asmx.elf.needs import plan_words, scan
from asmx.elf.objects import ObjectFile
from asmx.elf.options import LinkOptions
from asmx.elf.output_sections import add_pieces
from asmx.elf.placement import arrange, place
from asmx.elf.reader import Input
from asmx.elf.relocation import fill_got_and_plt, relocated
from asmx.elf.resolution import Resolver
from asmx.elf.stubs import SELF_RELOCATION, self_relocation
from asmx.elf.symbol_tables import program_symbols
from asmx.elf.unwinding import UnwindIndex
from asmx.elf.writer import FileWriter, has_gnu_symbols, locals_first

__all__ = ["Image", "LinkOptions", "link", "link_image"]

_FIXED_BASE: Final = 0x400000
# The section that each kind of table refers to.
_LINKED_SECTIONS: Final = {
    elf.SHT_DYNSYM: ".dynstr",
    elf.SHT_DYNAMIC: ".dynstr",
    elf.SHT_GNU_VERNEED: ".dynstr",
    elf.SHT_GNU_HASH: ".dynsym",
    elf.SHT_GNU_VERSYM: ".dynsym",
    elf.SHT_RELA: ".dynsym",
}


class Image:
    """A linked file, and where its inputs went. If it is `movable`, addresses count from its load address."""

    def __init__(self, state: Link, data: bytes, entry: int) -> None:
        self.data = data
        self.entry = entry
        self.movable = state.movable
        self._units: dict[ObjectFile, Unit] = {unit.source: unit for unit in state.units}

    def section_address(self, source: ObjectFile, section: int) -> int | None:
        """None if the section was left out."""
        piece = self._units[source].pieces[section]
        return piece.address if piece.kept else None

    def symbol_address(self, source: ObjectFile, symbol: int) -> int | None:
        """None unless the symbol is defined in this file."""
        found = self._units[source].symbols[symbol]
        is_here = found.state == DEFINED and (found.piece is None or found.piece.kept)
        return found.definition_address() if is_here else None


def link(inputs: Sequence[Input], options: LinkOptions) -> bytes:
    return link_image(inputs, options).data


def link_image(inputs: Sequence[Input], options: LinkOptions) -> Image:
    with problems_as_errors():
        state = Link(options)
        resolver = gather(state, inputs)
        for unit in state.units:
            scan(state, unit)
        _check_entry(state)
        state.report.raise_errors()
        copy_variables(state)
        plan_words(state)
        _choose_loader(state, resolver)

        add_pieces(state)
        merge_debug_strings(state)
        tables = DynamicTables(state) if state.dynamic or state.movable else None
        index = UnwindIndex(state) if state.dynamic else None
        arrange(state)
        place(state, 0 if state.movable else _fixed_base(state))

        fill_got_and_plt(state)
        if tables is not None:
            tables.fill()
        if index is not None:
            index.fill()
        entry = 0 if state.shared else state.globals[state.entry].address % (1 << 64)
        data = _write(state, entry, tables.version_files if tables else 0)
        state.report.raise_errors()
        return Image(state, data, entry)


def _check_entry(state: Link) -> None:
    if not state.shared:
        symbol = state.globals[state.entry]
        piece = symbol.piece
        if piece is None or not piece.kept or not piece.section.flags & elf.SHF_EXECINSTR:
            from asmx.elf.explain import no_entry

            state.report.add(no_entry(state, symbol))


def _choose_loader(state: Link, resolver: Resolver) -> None:
    """A program without libraries relocates itself, unless it needs more than its own address added."""
    relative = state.target.load_types.relative
    state.dynamic = (
        state.shared
        or bool(state.needed or state.plt_words)
        or any(word.type != relative for word in state.load_words)
    )
    if state.load_words and not state.dynamic:
        unit = resolver.add_object(self_relocation(state.options.machine))
        define_markers(state)
        scan(state, unit)
        state.entry = SELF_RELOCATION


def _fixed_base(state: Link) -> int:
    return max([_FIXED_BASE, *[output.header.alignment for output in state.outputs]])


def _write(state: Link, entry: int, version_files: int) -> bytes:
    file = FileWriter()
    headers = [
        elf.PROGRAM_HEADER.pack(
            segment.type, segment.flags, segment.offset, segment.address, segment.address,
            segment.file_size, segment.memory_size, segment.alignment,
        )
        for segment in state.segments
    ]  # fmt: skip
    file.write(b"".join(headers))
    outputs = [output for output in state.outputs if output.size]
    numbers = {output.header.name: output.number for output in outputs}
    for output in outputs:
        header = output.header
        if header.type != elf.SHT_NOBITS:
            for piece in output.pieces:
                file.write_at(output.offset + piece.address - output.address, relocated(state, piece))
            file.write_at(output.offset + output.size, b"")
        linked = numbers.get(_LINKED_SECTIONS[header.type], 0) if header.type in _LINKED_SECTIONS else 0
        info = {elf.SHT_DYNSYM: 1, elf.SHT_GNU_VERNEED: version_files}.get(header.type, 0)
        file.describe(header, output.address, output.offset, output.size, linked, info)
    symbols = program_symbols(state)
    file.add_symbols(symbols, locals_first(symbols))
    file_type = elf.ET_DYN if state.movable else elf.ET_EXEC
    return file.finish(file_type, state.options.machine, has_gnu_symbols(symbols), entry, len(headers))
