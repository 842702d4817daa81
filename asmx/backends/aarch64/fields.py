"""The operand fields of AArch64 instructions: which values each holds, and in which bits."""

from collections.abc import Callable
from typing import Final

# Registers are numbered: x0 to x30, the zero register, v0 to v31, the stack pointer.
ZR: Final = 31
V0: Final = 32
SP: Final = 64

# Conditions. Flipping the low bit negates one.
EQ: Final = 0
NE: Final = 1
HS: Final = 2
LO: Final = 3
MI: Final = 4
VS: Final = 6
HI: Final = 8
LS: Final = 9
GE: Final = 10
LT: Final = 11
GT: Final = 12
LE: Final = 13

MISFIT: Final = -1

# Takes a value and the instruction's size in bytes. Gives the bits in their place, or MISFIT.
Field = Callable[[int, int], int]

REGISTER_PLACES: Final = {"d": 0, "n": 5, "a": 10, "m": 16}
_GENERAL: Final = {number: number for number in range(31)}
_VECTORS: Final = {V0 + number: number for number in range(32)}
# The registers that each letter takes, with their five bits.
REGISTER_KINDS: Final = {
    "R": _GENERAL | {ZR: 31},  # w or x, by the size
    "W": _GENERAL | {ZR: 31},
    "X": _GENERAL | {ZR: 31},
    "S": _GENERAL | {SP: 31},  # w or x, by the size
    "P": _GENERAL | {SP: 31},  # a pointer: always x
    "F": _VECTORS,  # b, h, s, d or q, by the size
    "V": _VECTORS,  # 128 bits of lanes of the size
    "H": _VECTORS,  # 64 bits of lanes of the size
    "L": _VECTORS,  # 128 bits of lanes of twice the size
    "B": _VECTORS,  # 16 bytes
    "N": _VECTORS,  # only the number
}


def _unsigned(width: int, place: int) -> Field:
    return lambda value, size: value << place if 0 <= value < 1 << width else MISFIT


def _signed(width: int, place: int, step: int = 1) -> Field:
    limit = step << width - 1
    mask = (1 << width) - 1

    def field(value: int, size: int) -> int:
        return (value // step & mask) << place if -limit <= value < limit and value % step == 0 else MISFIT

    return field


def _bit_number(place: int) -> Field:
    return lambda value, size: value << place if 0 <= value < size * 8 else MISFIT


def _address(step: int) -> Field:
    whole = _signed(21, 0, step)

    def field(value: int, size: int) -> int:
        bits = whole(value, size)
        return MISFIT if bits == MISFIT else (bits & 3) << 29 | bits >> 2 << 5

    return field


def arithmetic(value: int, size: int) -> int:
    """Twelve bits, perhaps shifted left by twelve."""
    if 0 <= value < 1 << 12:
        return value << 10
    return 1 << 22 | value >> 2 if 0 <= value < 1 << 24 and value & 0xFFF == 0 else MISFIT


def bitmask(value: int, size: int) -> int:
    """A rotated run of ones, repeated in equal parts of 2, 4, 8, 16, 32 or 64 bits."""
    width = size * 8
    if not 0 < value < (1 << width) - 1:
        return MISFIT
    while width > 2 and value >> width // 2 == value & (1 << width // 2) - 1:
        width //= 2
        value >>= width
    mask = (1 << width) - 1
    starts = value & ~(value << 1 | value >> width - 1) & mask
    if starts & starts - 1:
        return MISFIT
    rotation = -(starts.bit_length() - 1) % width
    length = -2 * width & 0x3F | value.bit_count() - 1
    return int(width == 64) << 22 | rotation << 16 | length << 10


def scaled(value: int, size: int) -> int:
    return value // size << 10 if 0 <= value < size << 12 and value % size == 0 else MISFIT


def _half(value: int, size: int) -> int:
    return value << 17 if 0 <= value < size * 8 and value % 16 == 0 else MISFIT


def _tested_bit(value: int, size: int) -> int:
    return value >> 5 << 31 | (value & 31) << 19 if 0 <= value < 64 else MISFIT


def _left_shift(value: int, size: int) -> int:
    return size * 8 + value << 16 if 0 <= value < size * 8 else MISFIT


def _right_shift(value: int, size: int) -> int:
    return size * 16 - value << 16 if 0 < value <= size * 8 else MISFIT


def _lane(value: int, size: int) -> int:
    return (value * 2 + 1) * size << 16 if 0 <= value * size < 16 else MISFIT


def _source_lane(value: int, size: int) -> int:
    return value * size << 11 if 0 <= value * size < 16 else MISFIT


def _vector_byte(value: int, size: int) -> int:
    return value >> 5 << 16 | (value & 31) << 5 if 0 <= value < 256 else MISFIT


NUMBERS: Final[dict[str, Field]] = {
    "imm7": _signed(7, 15, 8),
    "imm8": _vector_byte,
    "imm9": _signed(9, 12),
    "imm12": arithmetic,
    "low12": _unsigned(12, 10),
    "imm16": _unsigned(16, 5),
    "half": _half,
    "immr": _bit_number(16),
    "imms": _bit_number(10),
    "bitmask": bitmask,
    "scaled": scaled,
    "cond": _unsigned(4, 12),
    "when": _unsigned(4, 0),
    "bit": _tested_bit,
    "label14": _signed(14, 5, 4),
    "label19": _signed(19, 5, 4),
    "label26": _signed(26, 0, 4),
    "near": _address(1),
    "page": _address(4096),
    "left": _left_shift,
    "right": _right_shift,
    "lane": _lane,
    "source": _source_lane,
    "byte": _unsigned(4, 11),
}
