"""The parts of an x86-64 instruction's bytes, and the memory that they can change."""

from collections.abc import Mapping
from typing import Final

from asmx.isa.prefixes import LEGACY_BYTES
from asmx.isa.registers import general

MAX_LENGTH: Final = 15
_MASK: Final = (1 << 64) - 1
_SEGMENT_BASES: Final = {0x64: "fs_base", 0x65: "gs_base"}
_VECTOR_PREFIX_LENGTHS: Final = {0xC5: 2, 0xC4: 3, 0x8F: 3, 0x62: 4}
_ONE_BYTE_WITH_MODRM: Final = {
    *(opcode for opcode in range(0x40) if opcode & 7 < 4), 0x63, 0x69, 0x6B, *range(0x80, 0x90), 0xC0, 0xC1,
    0xC6, 0xC7, *range(0xD0, 0xD4), *range(0xD8, 0xE0), 0xF6, 0xF7, 0xFE, 0xFF,
}  # fmt: skip
_TWO_BYTE_WITHOUT_MODRM: Final = {
    *range(0x05, 0x0C), 0x0E, *range(0x30, 0x38), 0x77, *range(0x80, 0x90), 0xA0, 0xA1, 0xA2, 0xA8, 0xA9,
    0xAA, *range(0xC8, 0xD0),
}  # fmt: skip
# The rest are pairs of an opcode map and an opcode.
_BRANCHES: Final = {
    *((0, opcode) for opcode in [*range(0x70, 0x80), *range(0xE0, 0xE4), 0xE8, 0xE9, 0xEB]),
    *((1, opcode) for opcode in range(0x80, 0x90)),
}
_STRINGS: Final = {(0, opcode) for opcode in [*range(0xA4, 0xA8), *range(0xAA, 0xB0)]}
_STORES_AT_RDI: Final = _STRINGS | {(1, 0xF7)}
# Absolute stores, pop to memory, enter, xsave, bit strings, clzero, tile stores, scatters and movdir64b.
_WRITES_ANYWHERE: Final = {
    (0, 0xA2), (0, 0xA3), (0, 0x8F), (0, 0xC8), (1, 0xAE), (1, 0xC7), (1, 0xAB), (1, 0xB3), (1, 0xBB),
    (1, 0x01), (2, 0x4B), (2, 0xA0), (2, 0xA1), (2, 0xA2), (2, 0xA3), (2, 0xF8),
}  # fmt: skip
_LARGEST_OPERAND: Final = 128


class Anatomy:
    """Of the instruction that `code` begins with. Its length, which an immediate decides, is not known."""

    def __init__(self, code: bytes) -> None:
        self._code = code = code.ljust(2 * MAX_LENGTH, b"\0")
        at = 0
        while at < MAX_LENGTH and (code[at] in LEGACY_BYTES or code[at] >> 4 == 4):
            at += 1
        self._prefixes = code[:at]
        self._rex = code[at - 1] if at and code[at - 1] >> 4 == 4 else 0
        self._is_evex = code[at] == 0x62
        if code[at] in _VECTOR_PREFIX_LENGTHS and (code[at] != 0x8F or code[at + 1] & 31 >= 8):
            is_short = code[at] == 0xC5
            space = 1 if is_short else code[at + 1] & (7 if self._is_evex else 31)
            self._rex = 0 if is_short else ~code[at + 1] >> 5 & 3
            at += _VECTOR_PREFIX_LENGTHS[code[at]]
            opcode_length = 1
        else:
            space = {b"\x0f\x38": 2, b"\x0f\x3a": 3}.get(code[at : at + 2], int(code[at] == 0x0F))
            opcode_length = min(space, 2) + 1
        self._parts = ["prefix"] * at + ["opcode"] * opcode_length
        opcode = code[len(self._parts) - 1]
        self.opcode = (space, opcode)
        self._modrm: int | None = None
        self._sib: int | None = None
        self._displacement = b""
        lacks_modrm = opcode not in _ONE_BYTE_WITH_MODRM if space == 0 else opcode in _TWO_BYTE_WITHOUT_MODRM
        if space > 1 or not lacks_modrm:
            self._read_operand()

    def _take(self, part: str, size: int) -> bytes:
        self._parts += [part] * size
        return self._code[len(self._parts) - size : len(self._parts)]

    def _read_operand(self) -> None:
        self._modrm = self._take("ModRM", 1)[0]
        mode, base = self._modrm >> 6, self._modrm & 7
        if mode != 3 and base == 4:
            self._sib = self._take("SIB", 1)[0]
            base = self._sib & 7
        self._displacement = self._take("displacement", (4 * (base == 5), 1, 4, 0)[mode])

    def parts(self, length: int) -> list[str]:
        is_address = self.opcode in _BRANCHES or (0, 0xA0) <= self.opcode <= (0, 0xA3)
        return [*self._parts, *["displacement" if is_address else "immediate"] * length][:length]

    @property
    def is_system_call(self) -> bool:
        return self.opcode in ((1, 0x05), (1, 0x34), (0, 0xCD))

    @property
    def is_call(self) -> bool:
        return self.opcode == (0, 0xE8) or (self.opcode == (0, 0xFF) and (self._modrm or 0) >> 3 & 7 == 2)

    @property
    def is_return(self) -> bool:
        return self.opcode in ((0, 0xC2), (0, 0xC3))

    @property
    def repeats(self) -> bool:
        return self.opcode in _STRINGS and (0xF2 in self._prefixes or 0xF3 in self._prefixes)

    @property
    def integer_size(self) -> int:
        """Of the operand of an arithmetic instruction."""
        return 1 if self.opcode[1] & 1 == 0 else 8 if self._rex & 8 else 2 if 0x66 in self._prefixes else 4

    def address(self, registers: Mapping[str, int], end: int, unit: int = 1) -> int | None:
        """Of the memory operand, if the instruction ends at `end` and a short displacement counts `unit`s."""
        if self._modrm is None or self._modrm >> 6 == 3:
            return None
        address = int.from_bytes(self._displacement, "little", signed=True)
        address *= unit if len(self._displacement) == 1 else 1
        base = (self._modrm if self._sib is None else self._sib) & 7
        if self._modrm >> 6 or base != 5:
            address += registers[general(base | self._rex << 3 & 8).name]
        elif self._sib is None:
            address += end
        if self._sib is not None and (index := self._sib >> 3 & 7 | self._rex << 2 & 8) != 4:
            address += registers[general(index).name] << (self._sib >> 6)
        return self._in_segment(address, registers)

    def _in_segment(self, address: int, registers: Mapping[str, int]) -> int:
        address &= 0xFFFFFFFF if 0x67 in self._prefixes else _MASK
        bases = [registers.get(_SEGMENT_BASES[each], 0) for each in self._prefixes if each in _SEGMENT_BASES]
        return address + sum(bases[-1:]) & _MASK

    def writable_spans(self, registers: Mapping[str, int]) -> list[tuple[int, int]] | None:
        """Addresses and sizes that cover all that one step can write, or None if that may be anything."""
        if self.opcode in _WRITES_ANYWHERE or (self.opcode in _STORES_AT_RDI and 0x67 in self._prefixes):
            return None
        spans = [(registers["rsp"] - 16 & _MASK, 16)]
        if self.opcode in _STORES_AT_RDI:
            spans += [(registers["rdi"], 16), (self._in_segment(registers["rdi"], registers), 16)]
        # An immediate moves a RIP-relative address up by less than the span's slack.
        end = registers["rip"] + len(self._parts)
        for unit in (1, 2, 4, 8, 16, 32, 64) if self._is_evex else (1,):
            if (address := self.address(registers, end, unit)) is not None:
                spans.append((address, _LARGEST_OPERAND))
        return spans
