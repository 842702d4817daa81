"""The bytes that align code: the nops that GNU as picks for a generic x86-64 processor."""

from typing import Final

from librt.strings import BytesWriter, write_i32_le
from mypy_extensions import i32, i64

_NOPS: Final = [
    bytes.fromhex(nop)
    for nop in [
        "",
        "90",
        "6690",
        "0f1f00",
        "0f1f4000",
        "0f1f440000",
        "660f1f440000",
        "0f1f8000000000",
        "0f1f840000000000",
        "660f1f840000000000",
        "662e0f1f840000000000",
        "66662e0f1f840000000000",
    ]
]
_LONGEST: Final = 11
_WORTH_A_JUMP: Final = 8 * _LONGEST


def write_nops(code: BytesWriter, count: i64) -> None:
    if count >= _WORTH_A_JUMP:
        if count - 2 <= 127:
            count -= 2
            code.append(0xEB)
            code.append(count)
        else:
            count -= 5
            code.append(0xE9)
            write_i32_le(code, i32(count))
    while count > _LONGEST:
        code.write(_NOPS[_LONGEST])
        count -= _LONGEST
    code.write(_NOPS[count])
