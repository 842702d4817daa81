"""Gathers pieces into output sections, and those into segments with addresses.

The file has no padding between segments: each starts on a new page of memory, at the same offset in its
page as in the file. In order they are read-only data, code, data that is read-only once it is relocated
(RELRO), and variables.
"""

from typing import Final

from asmx.diagnostics import Problem
from asmx.elf import format as elf
from asmx.elf.faults import too_large
from asmx.elf.markers import place_markers
from asmx.elf.model import Link, Output, Piece, Segment
from asmx.elf.objects import Section
from asmx.elf.relocation import assign_addresses
from asmx.ir.arithmetic import align_up

_MAX_FILE_SIZE: Final = 1 << 31
_MAX_MEMORY: Final = 1 << 46
_MAX_OUTPUTS: Final = 60_000

_READ_ONLY: Final = 0
_CODE: Final = 1
_RELRO: Final = 2
_VARIABLES: Final = 3
_UNLOADED: Final = 4
_PERMISSIONS: Final = [elf.PF_R, elf.PF_R | elf.PF_X, elf.PF_R | elf.PF_W, elf.PF_R | elf.PF_W]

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
_CALL_LISTS: Final = {
    ".preinit_array": elf.SHT_PREINIT_ARRAY,
    ".init_array": elf.SHT_INIT_ARRAY,
    ".fini_array": elf.SHT_FINI_ARRAY,
}
_RELRO_NAMES: Final = {*_CALL_LISTS, ".data.rel.ro", ".dynamic", ".got", ".relro_padding"}
_LAST_PRIORITY: Final = 1 << 16
_DESCRIBED: Final = {
    ".interp": elf.PT_INTERP,
    ".dynamic": elf.PT_DYNAMIC,
    ".eh_frame_hdr": elf.PT_GNU_EH_FRAME,
}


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
    for name in _CALL_LISTS:
        if output := link.output_named(name):
            output.pieces.sort(key=_priority)


def add_piece(link: Link, piece: Piece) -> Piece:
    section = piece.section
    is_own = piece.unit is link.own_unit
    name, type = (
        (section.name, section.type) if is_own and not section.flags & elf.SHF_TLS else _destination(piece)
    )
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
    if family in _CALL_LISTS and section.flags & _ACCESS | elf.SHF_WRITE == _DATA:
        return family, _CALL_LISTS[family]
    for prefix, flags in _FAMILIES:
        if section.flags & _ACCESS == flags and (name + ".").startswith(prefix + "."):
            if is_zeroed == (prefix == ".bss"):
                name = ".data.rel.ro" if prefix == ".rodata" and piece.written_at_load else prefix
            break
    return name, type


def _priority(piece: Piece) -> int:
    suffix = piece.section.name.rpartition(".")[2]
    return int(suffix) if suffix.isdecimal() and len(suffix) <= 5 else _LAST_PRIORITY


def _part(output: Output) -> int:
    header = output.header
    if not header.flags & elf.SHF_ALLOC:
        return _UNLOADED
    if header.flags & elf.SHF_EXECINSTR:
        return _CODE
    if not header.flags & elf.SHF_WRITE:
        return _READ_ONLY
    if header.flags & elf.SHF_TLS or header.name in _RELRO_NAMES:
        return _RELRO
    is_written = header.type == elf.SHT_NOBITS or any(p.section.flags & elf.SHF_WRITE for p in output.pieces)
    return _VARIABLES if is_written else _RELRO


def _order(output: Output) -> tuple[int, bool, bool, bool]:
    """Thread-local variables and the loader's tables lead a part; sections without contents end it."""
    header = output.header
    is_table = header.name == ".interp" or header.type not in (elf.SHT_PROGBITS, elf.SHT_NOBITS)
    return _part(output), not header.flags & elf.SHF_TLS, header.type == elf.SHT_NOBITS, not is_table


def arrange(link: Link) -> None:
    """Sizes, orders and numbers the outputs. No piece may be added or resized after this."""
    for output in link.outputs:
        for piece in output.pieces:
            output.size = piece.start_after(output.size) + piece.section.size
    if any(output.size and _part(output) == _RELRO for output in link.outputs):
        # Only whole pages can be protected. `place` gives it its size.
        padding = Output(Section(".relro_padding", elf.SHT_NOBITS, _DATA))
        padding.size = 1
        link.outputs.append(padding)
    link.outputs.sort(key=_order)
    number = 0
    for output in link.outputs:
        # An empty section is left out, and lends its symbols to its neighbour.
        number += output.size > 0
        output.number = max(number, 1)
    if number > _MAX_OUTPUTS:
        raise Problem(f"the program has {number:,} differently named sections; the limit is {_MAX_OUTPUTS:,}")


def place(link: Link, base: int) -> None:
    """Gives everything its address, with the file header at `base`."""
    parts: list[list[Output]] = [[] for _ in range(_UNLOADED + 1)]
    for output in link.outputs:
        parts[_part(output)].append(output)
    thread_local = [output for output in parts[_RELRO] if output.header.flags & elf.SHF_TLS and output.size]
    if thread_local:
        thread_local[0].header.alignment = max([output.header.alignment for output in thread_local])
    described = [output for output in link.outputs if output.size and _segment_type(link, output)]
    present = [part for part in range(_UNLOADED) if part == _READ_ONLY or any(o.size for o in parts[part])]
    has_interpreter = link.dynamic and not link.shared
    count = len(present) + len(described) + has_interpreter + bool(thread_local) + (_RELRO in present) + 1
    headers = Segment(elf.PT_PHDR, elf.PF_R, elf.FILE_HEADER.size, base + elf.FILE_HEADER.size, 8)
    headers.file_size = headers.memory_size = count * elf.PROGRAM_HEADER.size
    loads = _place_parts(link, parts, present, base, headers.offset + headers.file_size)

    others = [_span(_segment_type(link, output), [output]) for output in described]
    early = [segment for segment in others if segment.type == elf.PT_INTERP]
    link.segments = [headers, *early] if has_interpreter else []
    link.segments += [*loads.values(), *[segment for segment in others if segment not in early]]
    if thread_local:
        _add_thread_block(link, _span(elf.PT_TLS, thread_local))
    link.segments.append(Segment(elf.PT_GNU_STACK, elf.PF_R | elf.PF_W, 0, 0, 16))
    if _RELRO in loads:
        relro = Segment(elf.PT_GNU_RELRO, elf.PF_R, loads[_RELRO].offset, loads[_RELRO].address, 1)
        relro.file_size, relro.memory_size = loads[_RELRO].file_size, loads[_RELRO].memory_size
        link.segments.append(relro)
    for output in link.outputs:
        end = 0
        for piece in output.pieces:
            start = piece.start_after(end)
            piece.address = output.address + start
            end = start + piece.section.size
    place_markers(link, base)
    assign_addresses(link)


def _place_parts(
    link: Link, parts: list[list[Output]], present: list[int], base: int, offset: int
) -> dict[int, Segment]:
    loads: dict[int, Segment] = {}
    address = base + offset
    for part, outputs in enumerate(parts[:_UNLOADED]):
        if part in present:
            load = loads[part] = _place_segment(link, part, outputs, offset, address)
            offset, address = load.offset + load.file_size, load.address + load.memory_size
        else:
            for output in outputs:
                output.offset, output.address = offset, address
    for output in parts[_UNLOADED]:
        output.offset = align_up(offset, min(output.header.alignment, 8))
        offset = output.offset + (0 if output.header.type == elf.SHT_NOBITS else output.size)
    largest = max([output.size for output in link.outputs])
    if offset > _MAX_FILE_SIZE or max(address - base, largest) > _MAX_MEMORY:
        raise too_large(link)
    return loads


def _place_segment(link: Link, part: int, outputs: list[Output], offset: int, address: int) -> Segment:
    """`offset` and `address` are the first free ones."""
    page = link.target.page_size
    alignment = max([page, *[output.header.alignment for output in outputs if output.size]])
    if part == _READ_ONLY:
        segment = Segment(elf.PT_LOAD, _PERMISSIONS[part], 0, address - offset, alignment)
    else:
        first = next(output.header for output in outputs if output.size)
        offset = align_up(offset, min(first.alignment, 64))
        address = align_up(address, alignment) + offset % alignment
        segment = Segment(elf.PT_LOAD, _PERMISSIONS[part], offset, address, alignment)
    for output in outputs:
        header = output.header
        output.address = align_up(address, header.alignment) if output.size else address
        if not output.pieces:
            output.size = page - address % page
        is_template = header.flags & elf.SHF_TLS
        has_contents = header.type != elf.SHT_NOBITS
        output.offset = (
            segment.offset + output.address - segment.address if has_contents or is_template else offset
        )
        if has_contents and output.size:
            offset = output.offset + output.size
        # Zeroed thread-local variables take room in each thread, and none in the image.
        if has_contents or not is_template:
            address = output.address + output.size
    segment.file_size = offset - segment.offset
    segment.memory_size = address - segment.address
    return segment


def _segment_type(link: Link, output: Output) -> int:
    """The type of the segment that points the loader to a section, or 0."""
    header = output.header
    if header.type == elf.SHT_NOTE and header.flags & elf.SHF_ALLOC:
        return elf.PT_NOTE
    is_own = bool(output.pieces) and output.pieces[0].unit is link.own_unit
    return _DESCRIBED.get(header.name, 0) if is_own else 0


def _span(type: int, outputs: list[Output]) -> Segment:
    first = outputs[0]
    flags = elf.PF_R | (elf.PF_W if type == elf.PT_DYNAMIC and first.header.flags & elf.SHF_WRITE else 0)
    segment = Segment(type, flags, first.offset, first.address, first.header.alignment)
    for output in outputs:
        segment.memory_size = output.address + output.size - first.address
        if output.header.type != elf.SHT_NOBITS:
            segment.file_size = segment.memory_size
    return segment


def _add_thread_block(link: Link, block: Segment) -> None:
    link.segments.append(block)
    link.tls_start = block.address
    if link.target.thread_header:
        link.thread_pointer = block.address - align_up(link.target.thread_header, block.alignment)
    else:
        link.thread_pointer = block.address + align_up(block.memory_size, block.alignment)
