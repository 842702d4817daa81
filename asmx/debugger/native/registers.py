"""The registers of x86-64 by name, in what ptrace gives."""

import struct
from collections.abc import Mapping
from typing import Final

from asmx.isa.registers import HIGH_BYTE, MASK, Register, general

_LETTERED: Final = ("rax", "rbx", "rcx", "rdx", "rsi", "rdi", "rbp", "rsp")
SHOWN: Final = (*_LETTERED, *(f"r{number}" for number in range(8, 16)), "rip")
FLAG_BITS: Final = {"CF": 0, "PF": 2, "AF": 4, "ZF": 6, "SF": 7, "DF": 10, "OF": 11}

# The components of an XSAVE area.
_SSE: Final = 1
_AVX: Final = 2
_MASKS: Final = 5
_UPPER_ZMM: Final = 6
_HIGH_ZMM: Final = 7
_ENABLED: Final = 464
_IN_USE: Final = 512
_AVX512_SIZE: Final = 64 + 512 + 1024
_AMD_MASKS_OFFSET: Final = 832
_INTEL_MASKS_OFFSET: Final = 1088


def _place(register: Register) -> tuple[str, int, int]:
    """Its 64-bit register, and the shift and mask of its bits there."""
    is_high = register.kind == HIGH_BYTE
    return general(register.number - 4 * is_high).name, 8 * is_high, (1 << 8 * register.size) - 1


def general_value(values: Mapping[str, int], register: Register) -> int:
    name, shift, mask = _place(register)
    return values[name] >> shift & mask


def with_general(values: dict[str, int], register: Register, value: int) -> dict[str, int]:
    """As with an instruction, a 32-bit write clears the upper half."""
    name, shift, mask = _place(register)
    kept = 0 if register.size == 4 else values[name] & ~(mask << shift)
    return values | {name: kept | value << shift}


def _pieces(state: bytes, register: Register) -> list[tuple[int, int, int]]:
    """The component, offset and size of each piece of a vector or mask; none if the processor lacks it."""
    # Intel leaves a gap for registers that AMD never had, which only the area's size gives away.
    masks = _INTEL_MASKS_OFFSET if len(state) >= _INTEL_MASKS_OFFSET + _AVX512_SIZE else _AMD_MASKS_OFFSET
    number = register.number
    if register.kind == MASK:
        pieces = [(_MASKS, masks + 8 * number, 8)]
    elif number >= 16:
        pieces = [(_HIGH_ZMM, masks + 576 + 64 * (number - 16), register.size)]
    else:
        pieces = [(_SSE, 160 + 16 * number, 16), (_AVX, 576 + 16 * number, 16)]
        pieces = [*pieces, (_UPPER_ZMM, masks + 64 + 32 * number, 32)][: register.size // 32 + 1]
    (enabled,) = struct.unpack_from("<Q", state, _ENABLED)
    return pieces if enabled >> pieces[-1][0] & 1 else []


def vector_bytes(state: bytes, register: Register) -> bytes:
    return b"".join(state[offset : offset + size] for _, offset, size in _pieces(state, register))


def with_vector(state: bytes, register: Register, data: bytes) -> bytes:
    changed = bytearray(state)
    for component, offset, size in _pieces(state, register):
        changed[offset : offset + size], data = data[:size], data[size:]
        changed[_IN_USE] |= 1 << component
    return bytes(changed)
