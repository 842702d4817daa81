"""Orders the output sections, and gathers them into segments with addresses.

The file has no padding between segments: each starts on a new page of memory, at the same offset in its
page as in the file. In order they are read-only data, code, data that is read-only once it is relocated
(RELRO), and variables.
"""

from typing import Final

from asmx.diagnostics import Problem
from asmx.elf import format as elf
from asmx.elf.faults import too_large
from asmx.elf.markers import place_markers
from asmx.elf.model import Link, Output, Segment
from asmx.elf.objects import Section
from asmx.elf.output_sections import CALL_LISTS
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

_RELRO_NAMES: Final = {*CALL_LISTS, ".data.rel.ro", ".dynamic", ".got", ".relro_padding"}
_DESCRIBED: Final = {
    ".interp": elf.PT_INTERP,
    ".dynamic": elf.PT_DYNAMIC,
    ".eh_frame_hdr": elf.PT_GNU_EH_FRAME,
}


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
        padding = Output(Section(".relro_padding", elf.SHT_NOBITS, elf.SHF_ALLOC | elf.SHF_WRITE))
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
