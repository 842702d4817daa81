"""Spells out the compound ops in plain ones, for a backend that has no better form of them."""

from collections.abc import Callable
from typing import Final

from asmx.ir.portable import ops
from asmx.ir.portable.expressions import Expressions
from asmx.ir.portable.model import Function, Value
from asmx.ir.portable.ops import Op
from asmx.ir.portable.rewriting import Rewriter
from asmx.ir.portable.types import I8, I16, Type, vector


def expand_compounds(function: Function, keep: Callable[[Value], bool] = lambda _: False) -> None:
    if any(value.op in _PLAIN for value in function.instructions()):
        _Expander(function, keep).run()


class _Expander(Rewriter):
    def __init__(self, function: Function, keep: Callable[[Value], bool]) -> None:
        super().__init__(function)
        self.keep = keep

    def rewrite(self, value: Value) -> Value | None:
        if value.op not in _PLAIN or self.keep(value):
            return value
        return _PLAIN[value.op](self, value.args[0], value.args[1])


def distance(b: Expressions, left: Value, right: Value) -> Value:
    return b.sub(b.binary(ops.UMAX, left, right), b.binary(ops.UMIN, left, right))


def permuted_within_halves(b: Expressions, value: Value, indices: Value) -> Value:
    """As one permutation: LLVM does not recognise those of parts of a vector."""
    count = 128 // value.type.lane_bits
    starts = b.const_lanes(indices.type, [lane & count for lane in range(value.type.lanes)])
    within = b.or_(b.and_(indices, count - 1), starts) if starts.number else indices
    return b.pure(ops.PERMUTE, value.type, [value, within])


def _as_lanes(b: Expressions, value: Value, lane: Type) -> Value:
    return b.bitcast(value, vector(lane, value.type.bits // lane.bits))


def _average(b: Expressions, left: Value, right: Value) -> Value:
    return b.sub(b.or_(left, right), b.lshr(b.xor(left, right), 1))


def _dot_pairs(b: Expressions, left: Value, right: Value) -> Value:
    words = [_as_lanes(b, each, I16) for each in (left, right)]
    low, high = (b.bitcast(b.binary(op, *words), left.type) for op in (ops.MUL, ops.SMULH))
    return b.add(_joined_halves(b, low, b.shl(high, 16)), _joined_halves(b, b.lshr(low, 16), high))


def _joined_halves(b: Expressions, low: Value, high: Value) -> Value:
    """The low 16 bits of each lane of one, and the high ones of the other."""
    if low.type.bits < 256:  # SSE2 has no blend
        return b.or_(b.and_(low, 0xFFFF), b.and_(high, ~0xFFFF))
    lanes = [lane + lane % 2 * 16 for lane in range(16)]
    return b.bitcast(b.shuffle(_as_lanes(b, low, I16), _as_lanes(b, high, I16), lanes), low.type)


def _byte_distance(b: Expressions, left: Value, right: Value) -> Value:
    words = _as_lanes(b, distance(b, _as_lanes(b, left, I8), _as_lanes(b, right, I8)), I16)
    sums = b.bitcast(b.add(b.and_(words, 0xFF), b.lshr(words, 8)), left.type)
    for bits in (16, 32):
        sums = b.add(sums, b.lshr(sums, bits))
    return b.and_(sums, 0xFFFF)


def _look_up(b: Expressions, table: Value, indices: Value) -> Value:
    return b.and_(permuted_within_halves(b, table, indices), b.not_(b.slt(indices, 0)))


_PLAIN: Final[dict[Op, Callable[[Expressions, Value, Value], Value]]] = {
    ops.AVERAGE: _average,
    ops.FMIN: lambda b, left, right: b.select(b.binary(ops.FLT, left, right), left, right),
    ops.FMAX: lambda b, left, right: b.select(b.binary(ops.FLT, right, left), left, right),
    ops.DOT_PAIRS: _dot_pairs,
    ops.BYTE_DISTANCE: _byte_distance,
    ops.LOOK_UP: _look_up,
}
