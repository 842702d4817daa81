"""`.eh_frame_hdr`, the sorted index by which a running program finds its own unwind tables."""

from struct import Struct
from typing import Final

from asmx.elf import format as elf
from asmx.elf.faults import too_large
from asmx.elf.model import Link, Piece
from asmx.elf.objects import Section
from asmx.elf.output_sections import add_piece
from asmx.elf.parsing import damaged

_RECORD: Final = Struct("<II")
_PAIR: Final = Struct("<ii")
# The version; then the encodings of the table's address (relative, 4 bytes), of the count (4 bytes), and
# of the pairs (4 bytes each, from the start of this section).
INDEX_HEADER: Final = bytes([1, 0x1B, 0x03, 0x3B])
_REACH: Final = 1 << 31


class UnwindIndex:
    def __init__(self, link: Link) -> None:
        self._link = link
        self._frames = link.output_named(".eh_frame")
        self._entries: list[tuple[Piece, int, Piece, int]] = []  # a piece and offset of code; of its record
        self._piece = link.own_piece(Section(".eh_frame_hdr", elf.SHT_PROGBITS, elf.SHF_ALLOC, 4))
        if self._frames is not None:
            for piece in self._frames.pieces:
                self._read(piece)
            self._piece.section.data = bytes(len(INDEX_HEADER) + _PAIR.size * (len(self._entries) + 1))
            add_piece(link, self._piece)
            end = Section(".eh_frame", elf.SHT_PROGBITS, elf.SHF_ALLOC, 4, bytes(4))
            add_piece(link, link.own_piece(end))

    def fill(self) -> None:
        if self._frames is None:
            return
        here = self._piece.address
        pairs = [
            (code.address + start - here, table.address + record - here)
            for code, start, table, record in self._entries
        ]
        pairs = [(self._frames.address - here - len(INDEX_HEADER), len(pairs)), *sorted(pairs)]
        if not all(-_REACH <= first < _REACH and second < _REACH for first, second in pairs):
            raise too_large(self._link)
        self._piece.section.data = INDEX_HEADER + b"".join(
            [_PAIR.pack(first, second) for first, second in pairs]
        )

    def _read(self, piece: Piece) -> None:
        """A record's first relocation names its code, whatever the encoding of that address is."""
        section = piece.section
        rows = {int(offset): row for row, offset in enumerate(section.relocation_offset)}
        at = 0
        while at + _RECORD.size <= len(section.data):
            length, common_part = _RECORD.unpack_from(section.data, at)
            row = rows.get(at + _RECORD.size)
            if length and common_part and row is not None:
                symbol = piece.unit.symbols[section.relocation_symbol[row]]
                if symbol.piece is not None and symbol.piece.kept and symbol.unit is piece.unit:
                    start = symbol.value + int(section.relocation_addend[row])
                    self._entries.append((symbol.piece, start, piece, at))
            at += 4 + length
        if at > len(section.data):
            raise damaged(piece.unit.source.name, "its unwind table ends inside a record")
