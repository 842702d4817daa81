"""The values of pure ops on constants. Float arithmetic is left to the machine, whose NaNs may be seen."""

from collections.abc import Callable
from typing import Final

from asmx.ir.portable import ops
from asmx.ir.portable.model import Value
from asmx.ir.portable.ops import Op
from asmx.ir.portable.types import Type, pack, signed, unpack


def _clamp_signed(number: int, width: int) -> int:
    return max(-(1 << width - 1), min(number, (1 << width - 1) - 1))


def _signed_quotient(a: int, b: int, width: int) -> int:
    quotient = abs(signed(a, width)) // abs(signed(b, width))
    return -quotient if (a ^ b) >> width - 1 else quotient


# One lane of the result, before it is cut to its width, from lanes `a` and `b` of the given width.
_LANES: Final[dict[Op, Callable[[int, int, int], int]]] = {
    ops.ADD: lambda a, b, width: a + b,
    ops.SUB: lambda a, b, width: a - b,
    ops.MUL: lambda a, b, width: a * b,
    ops.AND: lambda a, b, width: a & b,
    ops.OR: lambda a, b, width: a | b,
    ops.XOR: lambda a, b, width: a ^ b,
    ops.UMIN: lambda a, b, width: min(a, b),
    ops.UMAX: lambda a, b, width: max(a, b),
    ops.SMIN: lambda a, b, width: min(signed(a, width), signed(b, width)),
    ops.SMAX: lambda a, b, width: max(signed(a, width), signed(b, width)),
    ops.UMULH: lambda a, b, width: a * b >> width,
    ops.SMULH: lambda a, b, width: signed(a, width) * signed(b, width) >> width,
    ops.UDIV: lambda a, b, width: a // b,
    ops.UREM: lambda a, b, width: a % b,
    ops.SDIV: _signed_quotient,
    ops.SREM: lambda a, b, width: a - b * _signed_quotient(a, b, width),
    ops.SHL: lambda a, b, width: a << b % width,
    ops.LSHR: lambda a, b, width: a >> b % width,
    ops.ASHR: lambda a, b, width: signed(a, width) >> b % width,
    ops.ROTL: lambda a, b, width: a << b % width | a >> width - b % width,
    ops.UADD_SAT: lambda a, b, width: min(a + b, (1 << width) - 1),
    ops.USUB_SAT: lambda a, b, width: max(a - b, 0),
    ops.SADD_SAT: lambda a, b, width: _clamp_signed(signed(a, width) + signed(b, width), width),
    ops.SSUB_SAT: lambda a, b, width: _clamp_signed(signed(a, width) - signed(b, width), width),
    ops.CLZ: lambda a, b, width: width - a.bit_length(),
    ops.CTZ: lambda a, b, width: (a & -a).bit_length() - 1 if a else width,
    ops.POPCOUNT: lambda a, b, width: a.bit_count(),
    ops.BSWAP: lambda a, b, width: int.from_bytes(a.to_bytes(width // 8, "little"), "big"),
    ops.EQ: lambda a, b, width: -int(a == b),
    ops.NE: lambda a, b, width: -int(a != b),
    ops.ULT: lambda a, b, width: -int(a < b),
    ops.ULE: lambda a, b, width: -int(a <= b),
    ops.SLT: lambda a, b, width: -int(signed(a, width) < signed(b, width)),
    ops.SLE: lambda a, b, width: -int(signed(a, width) <= signed(b, width)),
    ops.ZEXT: lambda a, b, width: a,
    ops.SEXT: lambda a, b, width: signed(a, width),
    ops.TRUNC: lambda a, b, width: a,
}


def fold(op: Op, type: Type, args: list[Value], number: int, numbers: list[int] | None) -> int | None:
    """The bits of the result, if they can be told. All args are constants."""
    source = args[0].type
    first, last = args[0].number, args[-1].number
    rule = _LANES.get(op)
    if rule is not None:
        if last == 0 and op.form == "division":
            return 0
        if not type.is_vector:
            return rule(first, last, source.bits) & type.mask
        pairs = zip(unpack(source, first), unpack(source, last), strict=True)
        return pack(type, [rule(a, b, source.lane_bits) for a, b in pairs])
    if op is ops.BITCAST:
        return first
    lanes = unpack(source, first)
    if op is ops.SPLAT:
        return pack(type, lanes * type.lanes)
    if op is ops.EXTRACT:
        return lanes[number]
    if op is ops.INSERT:
        lanes[number] = last
        return pack(type, lanes)
    if numbers:
        lanes += unpack(source, last)
        return pack(type, [lanes[index] for index in numbers])
    if op is ops.SIGN_MASK:
        return sum([lane >> source.lane_bits - 1 << index for index, lane in enumerate(lanes)])
    return None
