"""LEB128: numbers of seven bits to a byte, low bits first."""

from librt.strings import BytesWriter
from mypy_extensions import i64, u8


def leb128_size(value: i64, signed: bool) -> i64:
    """An unsigned value of 2**63 or more is given as the negative number with the same bits."""
    if value < 0:
        if not signed:
            return 10
        value = ~value
    size: i64 = 1
    value >>= 6 if signed else 7
    while value != 0:
        size += 1
        value >>= 7
    return size


def write_leb128(out: BytesWriter, value: i64, signed: bool, size: i64) -> None:
    """`size` may be larger than the value needs."""
    for _ in range(size - 1):
        out.append(u8(value & 0x7F | 0x80))
        value >>= 7
    out.append(u8(value & (0x7F if signed or value >= 0 else 1)))


def write_uleb128(out: BytesWriter, value: i64) -> None:
    write_leb128(out, value, False, leb128_size(value, False))


def write_sleb128(out: BytesWriter, value: i64) -> None:
    write_leb128(out, value, True, leb128_size(value, True))
