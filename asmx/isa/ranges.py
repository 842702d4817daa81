"""Classes of values: two values of one class give the same encoding, or both are refused.

So a template is encoded once for each class that it meets, and after that only its holes are filled.
"""

from typing import Final

from mypy_extensions import i64

# Immediates. 0 to 3 are classes of their own, as some forms hold them in the opcode: `shl $1`, `int $3`.
_BYTE: Final = 4
_UNSIGNED_BYTE: Final = 5
_WORD: Final = 6
_BYTE_AS_WORD: Final = 7  # 0xff80 to 0xffff, which in 16 bits are -128 to -1
_DWORD: Final = 8
_UNSIGNED_DWORD: Final = 9
_BYTE_AS_DWORD: Final = 10
_NEGATIVE_BYTE: Final = 11
_NEGATIVE_WORD: Final = 12
_NEGATIVE_DWORD: Final = 13
_QWORD: Final = 14
SYMBOLIC_IMMEDIATE: Final = 15
IMMEDIATE_CLASSES: Final = 16

# Displacements.
ZERO: Final = 0
SHORT: Final = 1
LONG: Final = 2
WRAPPED_SHORT: Final = 3  # 2**31 to 2**32 - 1, which are negative numbers in a 32-bit address
WRAPPED_LONG: Final = 4
WIDE: Final = 5
SYMBOLIC_DISPLACEMENT: Final = 6
DISPLACEMENT_CLASSES: Final = 7


def immediate_class(symbol: i64, value: i64) -> i64:
    """The class of an `Immediate`, below IMMEDIATE_CLASSES."""
    if symbol != 0:
        return SYMBOLIC_IMMEDIATE
    if value < 0:
        if value >= -0x80:
            return _NEGATIVE_BYTE
        if value >= -0x8000:
            return _NEGATIVE_WORD
        return _NEGATIVE_DWORD if value >= -0x8000_0000 else _QWORD
    if value < 0x80:
        return value if value < 4 else _BYTE
    if value < 0x100:
        return _UNSIGNED_BYTE
    if value < 0x1_0000:
        return _WORD if value < 0xFF80 else _BYTE_AS_WORD
    if value < 0x8000_0000:
        return _DWORD
    if value < 0x1_0000_0000:
        return _UNSIGNED_DWORD if value < 0xFFFF_FF80 else _BYTE_AS_DWORD
    return _QWORD


def displacement_class(symbol: i64, value: i64, shift: i64) -> i64:
    """The class of a `Memory`, a branch's target included, below DISPLACEMENT_CLASSES.

    `shift` is `Encoding.shift`: EVEX counts a one-byte displacement in units of `1 << shift`.
    """
    if symbol != 0:
        return SYMBOLIC_DISPLACEMENT
    if value == 0:
        return ZERO
    if -0x8000_0000 <= value < 0x8000_0000:
        return SHORT if _is_short(value, shift) else LONG
    if 0 < value < 0x1_0000_0000:
        return WRAPPED_SHORT if _is_short(value - 0x1_0000_0000, shift) else WRAPPED_LONG
    return WIDE


def _is_short(value: i64, shift: i64) -> bool:
    units = value >> shift
    return -0x80 <= units < 0x80 and units << shift == value
