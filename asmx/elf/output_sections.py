"""Decides which section of the result each piece joins, if any."""

from typing import Final

from asmx.diagnostics import Problem
from asmx.elf import format as elf
from asmx.elf.model import Link, Output, Piece
from asmx.elf.objects import Section

_NOTES_FOR_TOOLS: Final = (".note.GNU-", ".comment", ".gnu.", ".llvm")
_ACCESS: Final = elf.SHF_ALLOC | elf.SHF_WRITE | elf.SHF_EXECINSTR | elf.SHF_TLS
_DATA: Final = elf.SHF_ALLOC | elf.SHF_WRITE
# `.text.name` joins `.text`, if it has the usual flags.
_FAMILIES: Final = [
    (".text", elf.SHF_ALLOC | elf.SHF_EXECINSTR),
    (".rodata", elf.SHF_ALLOC),
    (".data.rel.ro", _DATA),
    (".data", _DATA),
    (".bss", _DATA),
    (".gcc_except_table", elf.SHF_ALLOC),
]
CALL_LISTS: Final = {
    ".preinit_array": elf.SHT_PREINIT_ARRAY,
    ".init_array": elf.SHT_INIT_ARRAY,
    ".fini_array": elf.SHT_FINI_ARRAY,
}
_LAST_PRIORITY: Final = 1 << 16


def leave_out_notes(link: Link) -> None:
    """Leaves out what is only for the tools, and refuses what no program of ours may hold."""
    for unit in link.units:
        for piece in unit.pieces:
            piece.kept = piece.kept and _belongs_in_a_program(piece.section, unit.source.name)


def _belongs_in_a_program(section: Section, file: str) -> bool:
    code = section.flags & elf.SHF_EXECINSTR
    if code and section.name == ".note.GNU-stack":
        raise Problem(
            f"`{file}` needs an executable stack, which asmx does not give",
            "gcc asks for one when the address of a nested function is taken: move that function out",
        )
    is_writable = section.flags & (elf.SHF_WRITE | elf.SHF_TLS) or section.type == elf.SHT_NOBITS
    if code and is_writable and section.flags & elf.SHF_ALLOC:
        raise Problem(
            f"the section `{section.name}` of `{file}` is both writable and executable",
            "keep code and variables in separate sections; a program can change its pages with `mprotect`",
        )
    # A property claims something of the whole program, which no single object can promise.
    if section.flags & elf.SHF_EXCLUDE or section.name == ".note.gnu.property":
        return False
    return section.flags & elf.SHF_ALLOC != 0 or not section.name.startswith(_NOTES_FOR_TOOLS)


def add_pieces(link: Link) -> None:
    """Adds the pieces of every unit, and the linker's own so far."""
    link.got.section.data = bytes(link.got_size)
    link.plt.section.data = link.target.plt_entry.code * len(link.plt_slots)
    # The linker's variables come first, where code can reach them however large the others are.
    for unit in [link.own_unit, *link.units]:
        for piece in unit.pieces:
            if piece.kept:
                add_piece(link, piece)
    add_piece(link, link.plt)
    add_piece(link, link.got)
    for name in CALL_LISTS:
        if output := link.output_named(name):
            output.pieces.sort(key=_priority)


def add_piece(link: Link, piece: Piece) -> Piece:
    section = piece.section
    is_own = piece.unit is link.own_unit
    keeps_its_name = is_own and not section.flags & elf.SHF_TLS
    name, type = (section.name, section.type) if keeps_its_name else _destination(piece)
    flags = section.flags & _ACCESS if section.flags & elf.SHF_ALLOC else 0
    if flags and (piece.written_at_load or type == elf.SHT_NOBITS or flags & elf.SHF_TLS):
        flags |= elf.SHF_WRITE
    key = name, flags & ~elf.SHF_WRITE
    output = link.outputs_by_key.get(key)
    if output is None:
        output = link.outputs_by_key[key] = Output(Section(name, type, flags))
        output.header.entry_size = section.entry_size if is_own else 0
        link.outputs.append(output)
    elif is_own and name not in (".bss", ".tbss", ".eh_frame"):
        raise Problem(
            f"`{output.pieces[0].unit.source.name}` has a section `{name}`, which only the linker makes"
        )
    header = output.header
    header.flags |= flags
    header.alignment = max(header.alignment, section.alignment)
    if header.type == elf.SHT_NOBITS:
        header.type = type
    output.pieces.append(piece)
    piece.output = output
    return piece


def _destination(piece: Piece) -> tuple[str, int]:
    section = piece.section
    name = section.name
    is_zeroed = section.type == elf.SHT_NOBITS
    type = section.type if is_zeroed or section.type == elf.SHT_NOTE else elf.SHT_PROGBITS
    if section.flags & elf.SHF_TLS:
        return ".tbss" if is_zeroed else ".tdata", type
    family = name[:1] + name[1:].partition(".")[0]
    if family in (".ctors", ".dtors"):
        raise Problem(
            f"`{piece.unit.source.name}` lists functions in `{name}`, which start-up code no longer runs",
            "use `.init_array` and `.fini_array`",
        )
    if family in CALL_LISTS and section.flags & _ACCESS | elf.SHF_WRITE == _DATA:
        return family, CALL_LISTS[family]
    for prefix, flags in _FAMILIES:
        if section.flags & _ACCESS == flags and (name + ".").startswith(prefix + "."):
            if is_zeroed == (prefix == ".bss"):
                name = ".data.rel.ro" if prefix == ".rodata" and piece.written_at_load else prefix
            break
    return name, type


def _priority(piece: Piece) -> int:
    suffix = piece.section.name.rpartition(".")[2]
    return int(suffix) if suffix.isdecimal() and len(suffix) <= 5 else _LAST_PRIORITY
