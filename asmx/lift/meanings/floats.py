"""Floating-point arithmetic and comparison.

Operands are given in the order in which x86 looks for a NaN to pass on; `asmx.lift.nans` relies on that.
"""

from collections.abc import Callable
from typing import Final

from asmx.ir.portable import Builder, Value, ops
from asmx.ir.portable.ops import Op
from asmx.ir.portable.types import F32, F64, Type, integer_like
from asmx.lift.contents import XMM_SIZE, filling
from asmx.lift.flags import FloatComparison
from asmx.lift.meanings.packed import Rule, horizontal, lanewise, rule_of
from asmx.lift.meanings.shuffles import within_halves
from asmx.lift.meanings.step import Meaning, Step

Operation = Callable[[Step, list[Value]], Value]

_LANES: Final = {"s": F32, "d": F64}
_ROUNDINGS: Final = [ops.ROUND_TO_EVEN, ops.FLOOR, ops.CEIL, ops.ROUND_TO_ZERO]
_AS_MXCSR_SAYS: Final = 4
_SIGN: Final = 0x8000_0000
_EXPONENT: Final = 0x7F80_0000


def _family(stem: str, count: int, operation: Operation, letters: str = "sd") -> dict[str, Meaning]:
    """The packed and the scalar forms of an operation on `count` sources."""

    def packed(lane: Type) -> Meaning:
        return lambda x: x.put(operation(x, list(x.sources(lane)) if count == 2 else [x.source(lane)]))

    def scalar(lane: Type) -> Meaning:
        return lambda x: x.put_scalar(
            operation(x, [x.value(x.last - n, lane) for n in reversed(range(count))])
        )

    meanings = {f"{stem}p{letter}": packed(_LANES[letter]) for letter in letters}
    return meanings | {f"{stem}s{letter}": scalar(_LANES[letter]) for letter in letters}


def _plain(op: Op) -> Operation:
    return lambda x, args: x.b.pure(op, args[0].type, args)


def _minimum(x: Step, args: list[Value]) -> Value:
    """With a NaN or two zeros, it is the second operand."""
    if args[0].type.is_vector:
        return x.b.binary(ops.FMIN, args[0], args[1])
    return x.b.select(x.b.binary(ops.FLT, args[0], args[1]), args[0], args[1])


def _maximum(x: Step, args: list[Value]) -> Value:
    if args[0].type.is_vector:
        return x.b.binary(ops.FMAX, args[0], args[1])
    return x.b.select(x.b.binary(ops.FLT, args[1], args[0]), args[0], args[1])


def rounding_of(control: int) -> Op:
    return ops.ROUND_TO_EVEN if control & _AS_MXCSR_SAYS else _ROUNDINGS[control & 3]


def _flushed(b: Builder, value: Value) -> Value:
    """Zero in place of a denormal."""
    bits = b.bitcast(value, integer_like(value.type))
    return b.bitcast(b.select(b.eq(b.and_(bits, _EXPONENT), 0), b.and_(bits, _SIGN), bits), value.type)


def _reciprocal(root: bool) -> Operation:
    """Each processor has its own approximation. The exact result is within the bounds of all."""

    def operation(x: Step, args: list[Value]) -> Value:
        b, value = x.b, _flushed(x.b, args[0])
        return _flushed(
            b, b.binary(ops.FDIV, b.const_float(value.type, 1), b.unary(ops.SQRT, value) if root else value)
        )

    return operation


def _equal_or_unordered(b: Builder, left: Value, right: Value) -> Value:
    return b.or_(b.binary(ops.FEQ, left, right), b.binary(ops.UNORDERED, left, right))


# By the immediate. Its bit 2 negates the predicate, and bit 4 concerns only exceptions.
_PREDICATES: Final[dict[int, Rule]] = {
    0: rule_of(ops.FEQ),
    1: rule_of(ops.FLT),
    2: rule_of(ops.FLE),
    3: rule_of(ops.UNORDERED),
    8: _equal_or_unordered,
    9: lambda b, left, right: b.not_(b.binary(ops.FLE, right, left)),
    10: lambda b, left, right: b.not_(b.binary(ops.FLT, right, left)),
    11: lambda b, left, right: b.const(integer_like(left.type), 0),
}


def _compare(x: Step, args: list[Value]) -> Value:
    control = x.immediate() & (15 if x.is_vex else 7)
    holds = _PREDICATES[control & ~4](x.b, args[0], args[1])
    return x.b.sext(x.b.not_(holds) if control & 4 else holds, integer_like(args[0].type))


def _compare_into_flags(lane: Type) -> Meaning:
    return lambda x: x.state.set_flags(FloatComparison(x.value(0, lane), x.value(1, lane)))


def _alternating(b: Builder, even: Value, odd: Value) -> Value:
    count = even.type.lanes
    return b.shuffle(even, odd, [lane + lane % 2 * count for lane in range(count)])


def _subtract_and_add(b: Builder, left: Value, right: Value) -> Value:
    return _alternating(b, b.binary(ops.FSUB, left, right), b.binary(ops.FADD, left, right))


def _dot_product(lane: Type) -> Meaning:
    count = XMM_SIZE // lane.size

    def meaning(x: Step) -> None:
        b = x.b

        def masked(value: Value, mask: int) -> Value:
            lanes = [index if mask >> index & 1 else count + index for index in range(count)]
            return within_halves(b, value, b.const(value.type, 0), lanes)

        total = masked(b.binary(ops.FMUL, *x.sources(lane)), x.immediate() >> 4)
        for distance in range(1, count // 2 + 1):
            neighbours = within_halves(b, total, total, [index ^ distance for index in range(count)])
            total = b.binary(ops.FADD, total, neighbours)
        x.put(masked(total, x.immediate()))

    return meaning


def _negated(b: Builder, value: Value) -> Value:
    """A subtraction, since a NaN keeps its sign."""
    return b.binary(ops.FSUB, b.const_float(value.type, -0.0), value)


def _fused(order: str, lane: Type, scalar: bool, signs: str) -> Meaning:
    """`signs` is that of the product, then that of the addend in even lanes and in odd ones."""

    def meaning(x: Step) -> None:
        b, type = x.b, lane if scalar else filling(lane, x.size(0))
        left, right, addend = (x.value(int(digit) - 1, type) for digit in order)
        if signs[0] == "-":
            left = _negated(b, left)
        even, odd = (
            b.ternary(ops.FMA, left, right, addend if sign == "+" else _negated(b, addend))
            for sign in signs[1:]
        )
        if scalar:
            x.put_scalar(even, 0)
        else:
            x.put(even if even is odd else _alternating(b, even, odd))

    return meaning


_FUSED_SIGNS: Final = {
    "madd": "+++", "msub": "+--", "nmadd": "-++", "nmsub": "---", "maddsub": "+-+", "msubadd": "++-",
}  # fmt: skip

MEANINGS: Final[dict[str, Meaning]] = {
    **_family("add", 2, _plain(ops.FADD)),
    **_family("sub", 2, _plain(ops.FSUB)),
    **_family("mul", 2, _plain(ops.FMUL)),
    **_family("div", 2, _plain(ops.FDIV)),
    **_family("sqrt", 1, _plain(ops.SQRT)),
    **_family("min", 2, _minimum),
    **_family("max", 2, _maximum),
    **_family("cmp", 2, _compare),
    **_family("round", 1, lambda x, args: x.b.unary(rounding_of(x.immediate()), args[0])),
    **_family("rcp", 1, _reciprocal(root=False), "s"),
    **_family("rsqrt", 1, _reciprocal(root=True), "s"),
    **{f"haddp{letter}": lanewise(horizontal(ops.FADD), lane) for letter, lane in _LANES.items()},
    **{f"hsubp{letter}": lanewise(horizontal(ops.FSUB), lane) for letter, lane in _LANES.items()},
    **{f"addsubp{letter}": lanewise(_subtract_and_add, lane) for letter, lane in _LANES.items()},
    **{f"dpp{letter}": _dot_product(lane) for letter, lane in _LANES.items()},
    **{f"comis{letter}": _compare_into_flags(lane) for letter, lane in _LANES.items()},
    **{f"ucomis{letter}": _compare_into_flags(lane) for letter, lane in _LANES.items()},
    **{
        f"vf{name}{order}{shape}{letter}": _fused(order, lane, shape == "s", signs)
        for name, signs in _FUSED_SIGNS.items()
        for order in ("132", "213", "231")
        for shape in ("ps" if signs[1] == signs[2] else "p")
        for letter, lane in _LANES.items()
    },
}
