"""Symbols that the linker defines when a program uses them and does not, such as `_end`."""

from typing import Final

from asmx.elf import format as elf
from asmx.elf.model import DEFINED, MISSING, Link, Output
from asmx.elf.objects import Section

_HEADER: Final = "the file header"
_CODE: Final = "all code"
_FILE: Final = "all that has contents"
_MEMORY: Final = "all memory"
_RELRO: Final = "all that is protected after loading"
_TLS: Final = "thread-local variables"

# The section or region that each marks, and whether it marks the end.
_MARKERS: Final = {
    b"__ehdr_start": (_HEADER, False),
    b"__executable_start": (_HEADER, False),
    b"__dso_handle": (_HEADER, False),
    b"_GLOBAL_OFFSET_TABLE_": (".got", False),
    b"_DYNAMIC": (".dynamic", False),
    b"_TLS_MODULE_BASE_": (_TLS, False),
    b"__GNU_EH_FRAME_HDR": (".eh_frame_hdr", False),
    b"__preinit_array_start": (".preinit_array", False),
    b"__preinit_array_end": (".preinit_array", True),
    b"__init_array_start": (".init_array", False),
    b"__init_array_end": (".init_array", True),
    b"__fini_array_start": (".fini_array", False),
    b"__fini_array_end": (".fini_array", True),
    b"__rela_start": (".rela.dyn", False),
    b"__rela_end": (".rela.dyn", True),
    b"__relro_start": (_RELRO, False),
    b"__relro_end": (_RELRO, True),
    b"etext": (_CODE, True),
    b"_etext": (_CODE, True),
    b"__etext": (_CODE, True),
    b"edata": (_FILE, True),
    b"_edata": (_FILE, True),
    b"__bss_start": (_FILE, True),
    b"end": (_MEMORY, True),
    b"_end": (_MEMORY, True),
}


def define_markers(link: Link) -> None:
    sections = {piece.section.name for unit in link.units for piece in unit.pieces if piece.kept}
    for symbol in link.globals.values():
        if symbol.state != MISSING:
            continue
        region, _ = _meaning(symbol.name)
        if symbol.name in _MARKERS or (region.isidentifier() and region in sections):
            flags = elf.SHF_ALLOC | (elf.SHF_TLS if region == _TLS else 0)
            symbol.piece = link.own_piece(Section("", elf.SHT_PROGBITS, flags))
            symbol.state = DEFINED
            symbol.binding = elf.STB_GLOBAL
            symbol.visibility = elf.STV_HIDDEN
            link.markers.append(symbol)


def place_markers(link: Link, base: int) -> None:
    loaded = [output for output in link.outputs if output.header.flags & elf.SHF_ALLOC]
    by_name = {output.header.name: output for output in loaded}
    for symbol in link.markers:
        piece = symbol.piece
        assert piece is not None
        region, at_end = _meaning(symbol.name)
        outputs = [by_name[region]] if region in by_name else _outputs_in(link, region, loaded)
        if outputs:
            output = piece.output = outputs[-1 if at_end else 0]
            piece.address = output.address + (output.size if at_end else 0)
        else:
            piece.output = loaded[0]
            piece.address = base


def _meaning(name: bytes) -> tuple[str, bool]:
    if name.startswith((b"__start_", b"__stop_")):
        return name.split(b"_", 3)[3].decode(errors="replace"), name.startswith(b"__stop_")
    return _MARKERS.get(name, ("", False))


def _outputs_in(link: Link, region: str, loaded: list[Output]) -> list[Output]:
    loaded = [output for output in loaded if output.size]
    if region == _RELRO:
        spans = [segment for segment in link.segments if segment.type == elf.PT_GNU_RELRO]
        return [out for span in spans for out in loaded if 0 <= out.address - span.address < span.memory_size]
    if region == _TLS:
        return [output for output in loaded if output.header.flags & elf.SHF_TLS]
    if region == _CODE:
        return [output for output in loaded if output.header.flags & elf.SHF_EXECINSTR]
    if region == _FILE:
        return [output for output in loaded if output.header.type != elf.SHT_NOBITS]
    return loaded if region == _MEMORY else []
