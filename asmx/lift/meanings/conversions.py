"""Conversions between integers and floats of 16, 32 and 64 bits."""

from typing import Final

from asmx.ir.portable import Builder, Value, ops
from asmx.ir.portable.ops import Op
from asmx.ir.portable.types import F32, F64, I16, I32, Type, vector
from asmx.lift.meanings.floats import rounding_of
from asmx.lift.meanings.step import Meaning, Step

_INFINITY: Final = 0x7F80_0000
_QUIET: Final = 0x0040_0000
_HALF_INFINITY: Final = 0x7C00
_HALF_QUIET: Final = 0x200
_HALF_SMALLEST_NORMAL: Final = 0x400
_BIAS_DIFFERENCE: Final = 127 - 15
_EXTRA_BITS: Final = 23 - 10


def _converted(b: Builder, value: Value, type: Type, rounds: bool) -> Value:
    if not value.type.is_float:
        return b.convert(ops.INT_TO_FLOAT, value, type)
    if type.is_float:
        return b.convert(ops.FLOAT_RESIZE, value, type)
    return b.convert(ops.FLOAT_TO_INT, b.unary(ops.ROUND_TO_EVEN, value) if rounds else value, type)


def _packed(source: Type, target: Type, rounds: bool = False) -> Meaning:
    def meaning(x: Step) -> None:
        count = min(x.size(1) // source.size, x.size(0) // target.size)
        x.put(_converted(x.b, x.value(1, vector(source, count)), vector(target, count), rounds))

    return meaning


def _to_integer(source: Type, rounds: bool) -> Meaning:
    return lambda x: x.write(0, _converted(x.b, x.value(1, source), x.type(0), rounds))


def _from_integer(target: Type) -> Meaning:
    return lambda x: x.put_scalar(x.b.convert(ops.INT_TO_FLOAT, x.read(x.last), target))


def _resize(source: Type, target: Type) -> Meaning:
    return lambda x: x.put_scalar(x.b.convert(ops.FLOAT_RESIZE, x.value(x.last, source), target))


def _widened_halves(b: Builder, args: list[Value]) -> list[Value]:
    type = args[0].type
    size = b.and_(args[0], 0x7FFF)
    moved = b.shl(size, _EXTRA_BITS)
    # A denormal is its bits as an integer, times 2**-24.
    denormal = b.sub(b.bitcast(b.convert(ops.INT_TO_FLOAT, size, vector(F32, type.lanes)), type), 24 << 23)
    small = b.and_(denormal, b.ne(size, 0))
    finite = b.select(b.slt(size, _HALF_SMALLEST_NORMAL), small, b.add(moved, _BIAS_DIFFERENCE << 23))
    special = b.or_(b.or_(moved, _INFINITY), b.and_(b.ne(size, _HALF_INFINITY), _QUIET))
    sign = b.shl(b.xor(args[0], size), 16)
    return [b.or_(b.select(b.slt(size, _HALF_INFINITY), finite, special), sign)]


def _from_halves(x: Step) -> None:
    count = x.size(0) // F32.size
    halves = x.b.zext(x.value(1, vector(I16, count)), vector(I32, count))
    x.put(x.state.helpers.call(x.b, f"from_halves_{count}", [halves], [halves.type], _widened_halves)[0])


def _narrowed_to_halves(b: Builder, bits: Value, rounding: Op) -> Value:
    type = bits.type
    size = b.and_(bits, 0x7FFF_FFFF)
    exponent = b.lshr(size, 23)
    tiny = b.sle(exponent, _BIAS_DIFFERENCE)
    significand = b.or_(b.and_(size, (1 << 23) - 1), b.and_(b.ne(exponent, 0), 1 << 23))
    exact = b.select(tiny, significand, b.sub(size, _BIAS_DIFFERENCE << 23))
    tiny_shift = b.binary(ops.SMIN, b.sub(b.const(type, _BIAS_DIFFERENCE + _EXTRA_BITS + 1), exponent), 25)
    shift = b.select(tiny, tiny_shift, _EXTRA_BITS)
    dropped = b.sub(b.shl(b.const(type, 1), shift), 1)
    if rounding is ops.ROUND_TO_EVEN:
        increment = b.add(b.lshr(dropped, 1), b.and_(b.lshr(exact, shift), 1))
        limit = b.const(type, _HALF_INFINITY)
    else:
        negative = b.slt(bits, 0)
        outwards = {ops.FLOOR: negative, ops.CEIL: b.not_(negative)}.get(rounding, b.const(type, 0))
        increment = b.and_(dropped, outwards)
        limit = b.sub(b.const(type, _HALF_INFINITY - 1), outwards)
    finite = b.binary(ops.SMIN, b.lshr(b.add(exact, increment), shift), limit)
    special = b.or_(b.and_(b.lshr(size, _EXTRA_BITS), 0x7FFF), b.and_(b.ne(size, _INFINITY), _HALF_QUIET))
    return b.or_(b.select(b.slt(size, _INFINITY), finite, special), b.lshr(b.xor(bits, size), 16))


def _to_halves(x: Step) -> None:
    bits, rounding = x.source(I32), rounding_of(x.immediate())
    name = f"to_halves_{bits.type.lanes}_{rounding.name}"
    (halves,) = x.state.helpers.call(
        x.b, name, [bits], [bits.type], lambda b, args: [_narrowed_to_halves(b, args[0], rounding)]
    )
    x.put(x.b.trunc(halves, vector(I16, bits.type.lanes)))


MEANINGS: Final[dict[str, Meaning]] = {
    "cvtdq2ps": _packed(I32, F32),
    "cvtdq2pd": _packed(I32, F64),
    "cvtps2pd": _packed(F32, F64),
    "cvtpd2ps": _packed(F64, F32),
    "cvtps2dq": _packed(F32, I32, rounds=True),
    "cvtpd2dq": _packed(F64, I32, rounds=True),
    "cvttps2dq": _packed(F32, I32),
    "cvttpd2dq": _packed(F64, I32),
    "cvtss2si": _to_integer(F32, rounds=True),
    "cvtsd2si": _to_integer(F64, rounds=True),
    "cvttss2si": _to_integer(F32, rounds=False),
    "cvttsd2si": _to_integer(F64, rounds=False),
    "cvtsi2ss": _from_integer(F32),
    "cvtsi2sd": _from_integer(F64),
    "cvtss2sd": _resize(F32, F64),
    "cvtsd2ss": _resize(F64, F32),
    "vcvtph2ps": _from_halves,
    "vcvtps2ph": _to_halves,
}
