"""Keeps one copy of each string of the debug sections, where every object names the same types again."""

from typing import Final

from librt.strings import BytesWriter
from librt.vecs import append

from asmx.elf import format as elf
from asmx.elf.model import Link, MovedStrings, Output
from asmx.elf.objects import Section

_MERGEABLE: Final = elf.SHF_MERGE | elf.SHF_STRINGS


def merge_debug_strings(link: Link) -> None:
    for output in link.outputs:
        if len(output.pieces) > 1 and all(_is_mergeable(piece.section) for piece in output.pieces):
            _merge(link, output)


def _is_mergeable(section: Section) -> bool:
    is_text = section.flags == _MERGEABLE and section.entry_size == 1 and section.alignment == 1
    is_whole = section.data.endswith(b"\0") and len(section.relocation_type) == 0
    return section.name.startswith(".debug_") and is_text and is_whole


def _merge(link: Link, output: Output) -> None:
    offsets: dict[bytes, int] = {}
    merged = BytesWriter()
    for piece in output.pieces:
        moved = piece.moved_strings = MovedStrings()
        old = 0
        for text in piece.section.data.split(b"\0")[:-1]:
            new = offsets.setdefault(text, len(merged))
            if new == len(merged):
                merged.write(text)
                merged.append(0)
            moved.old = append(moved.old, old)
            moved.new = append(moved.new, new)
            old += len(text) + 1
    header = output.header
    output.pieces = [link.own_piece(Section(header.name, header.type, 0, 1, merged.getvalue()))]
