"""Checks that values fit their fields, and the bytes of fills."""

from librt.strings import BytesWriter
from mypy_extensions import i64, u8

from asmx.backends.x86_64.layout import MAX_CONTENTS, MAX_RESERVED, Stream
from asmx.diagnostics import Problem


def fits(value: i64, size: i64, signed: bool) -> bool:
    """A field that is not `signed` may be read either way, so it takes -128 and also 255."""
    if size >= 8:
        return True
    high = value >> (8 * size - 1)
    return high == 0 or high == -1 or (high == 1 and not signed)


def does_not_fit(value: int, size: int, signed: bool) -> Problem:
    bits = 8 * size
    lowest, highest = -(1 << bits - 1), (1 << bits - signed) - 1
    return Problem(f"the value {value} does not fit in {bits} bits", f"the range is {lowest} to {highest}")


def too_large(stream: Stream) -> Problem:
    if stream.zeroed:
        limit = MAX_RESERVED >> 40
        return Problem(f"this makes section `{stream.section.name}` larger than the limit of {limit} TiB")
    return Problem(
        f"this makes the program's code and data larger than the limit of {MAX_CONTENTS >> 20} MiB",
        "zeroed data takes no room in the `bss` section",
    )


def not_zero(stream: Stream) -> Problem:
    return Problem(
        f"section `{stream.section.name}` can hold only zeros",
        "it has no bytes in the file; put initial values in the `data` section",
    )


def check_fill(stream: Stream, count: i64, size: i64, value: i64, room: i64) -> None:
    if count < 0:
        raise Problem(f"the count is negative: {count}")
    if size > 0 and count > room // size:
        raise too_large(stream)
    if size > 0 and not fits(value, size, False):
        raise does_not_fit(value, size, False)
    if stream.zeroed and value != 0 and count != 0:
        raise not_zero(stream)


def write_number(code: BytesWriter, value: i64, size: i64) -> None:
    for _ in range(size):
        code.append(u8(value & 0xFF))
        value >>= 8


def write_fill(code: BytesWriter, count: i64, size: i64, value: i64) -> None:
    if count > 0:
        unit = BytesWriter()
        write_number(unit, value, size)
        code.write(unit.getvalue() * int(count))
