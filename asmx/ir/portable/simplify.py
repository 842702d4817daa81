"""Algebraic rules for pure values. Each gives a simpler value, or None.

They leave a constant operand on the right, turn `x - 1` into `x + -1`, and make shift counts small.
"""

from typing import TYPE_CHECKING, Final

from asmx.ir.portable import ops
from asmx.ir.portable.bits import possible_ones, uniform
from asmx.ir.portable.folding import fold
from asmx.ir.portable.model import Value
from asmx.ir.portable.ops import Op
from asmx.ir.portable.simplify_lanes import simplify_lanes
from asmx.ir.portable.types import I1, I64, Type, signed

if TYPE_CHECKING:
    from asmx.ir.portable.expressions import Expressions

# The opposite comparison, once the operands are swapped.
OPPOSITES: Final = {
    ops.EQ: ops.NE, ops.NE: ops.EQ, ops.ULT: ops.ULE, ops.ULE: ops.ULT, ops.SLT: ops.SLE, ops.SLE: ops.SLT,
}  # fmt: skip


def simplify(
    b: "Expressions", op: Op, type: Type, args: list[Value], number: int, numbers: list[int] | None
) -> Value | None:
    """May swap the args of an op that commutes."""
    first = args[0]
    if first.op is ops.CONST and args[-1].op is ops.CONST and len(args) < 3:
        bits = fold(op, type, args, number, numbers)
        if bits is not None:
            return b.function.constant(type, bits)
    if op.commutes and first.op is ops.CONST and not first.type.is_float:
        args.reverse()
        first = args[0]
    if op is ops.TRUNC:
        return _truncate(b, first, type)
    if op is ops.ZEXT or op is ops.SEXT:
        same = first.op is op or first.op is ops.ZEXT
        return b.convert(first.op, first.args[0], type) if same else None
    if op is ops.ADD:
        return _add(b, first, args[1])
    if op is ops.SUB:
        return _subtract(b, first, args[1])
    if op is ops.AND:
        return _and(b, first, args[1])
    if op is ops.OR or op is ops.XOR:
        return _or_xor(b, op, first, args[1])
    if op is ops.SHL or op is ops.LSHR or op is ops.ASHR or op is ops.ROTL:
        return _shift(b, op, first, args[1])
    if op.compares:
        return None if first.type.is_float else _compare(b, op, type, first, args[1])
    if op is ops.MUL:
        factor = uniform(args[1])
        return first if factor == 1 else args[1] if factor == 0 else None
    if op is ops.UMAX or op is ops.UMIN or op is ops.SMAX or op is ops.SMIN:
        return _extreme(op, first, args[1])
    if op is ops.SELECT:
        return _select(b, first, args[1], args[2])
    if op is ops.UDIV_WIDE:
        return b.binary(ops.UDIV, args[1], args[2]) if uniform(first) == 0 else None
    return simplify_lanes(b, op, type, args, number, numbers)


def _add(b: "Expressions", left: Value, right: Value) -> Value | None:
    if right.op is ops.CONST:
        if right.number == 0:
            return left
        if left.op is ops.ADD and left.args[1].op is ops.CONST:
            return b.add(left.args[0], b.add(left.args[1], right))
        if left.symbol is not None:
            return b.address(left.symbol, signed((left.number + right.number) & I64.mask, 64))
    elif left.op is ops.SUB and left.args[1] is right:
        return left.args[0]
    return None


def _subtract(b: "Expressions", left: Value, right: Value) -> Value | None:
    if right.op is ops.CONST:
        return b.add(left, b.neg(right))
    if left is right:
        return b.const(left.type, 0)
    if left.symbol is not None and left.symbol is right.symbol:
        return b.const(I64, left.number - right.number)
    if left.op is ops.ADD and left.args[0] is right:
        return left.args[1]
    return None


def _and(b: "Expressions", left: Value, right: Value) -> Value | None:
    if left is right:
        return left
    mask = uniform(right)
    if mask < 0:
        return None
    ones = possible_ones(left)
    if ones & mask == 0:
        return b.const(left.type, 0)
    if ones & mask == ones:
        return left
    if left.op is ops.AND and left.args[1].op is ops.CONST:
        return b.and_(left.args[0], b.and_(left.args[1], right))
    kept = _side_with_bits(left, mask)
    return None if kept is None else b.and_(kept, right)


def _side_with_bits(value: Value, mask: int) -> Value | None:
    """The operand of an `or` that decides the bits in the mask, as after a write to part of a register."""
    if value.op is ops.OR:
        for side in range(2):
            other = value.args[1 - side]
            kept = value.args[side]
            # Only the last link of a chain is seen through, which bounds the recursion.
            if kept.op is not ops.OR and possible_ones(other) & mask == 0:
                return kept
    return None


def _or_xor(b: "Expressions", op: Op, left: Value, right: Value) -> Value | None:
    type = left.type
    if left is right:
        return left if op is ops.OR else b.const(type, 0)
    if right.op is not ops.CONST:
        return _or_of_comparisons(b, left, right) if op is ops.OR and type is I1 else None
    if right.number == 0:
        return left
    if left.op is op and left.args[1].op is ops.CONST:
        return b.binary(op, left.args[0], b.binary(op, left.args[1], right))
    if right.number == type.ones:
        if op is ops.OR:
            return right
        if type is I1 and left.op in OPPOSITES:
            return b.binary(OPPOSITES[left.op], left.args[1], left.args[0])
    return None


def _or_of_comparisons(b: "Expressions", left: Value, right: Value) -> Value | None:
    if left.op is ops.EQ:
        left, right = right, left
    if right.op is ops.EQ and (left.op is ops.ULT or left.op is ops.SLT) and left.args == right.args:
        return b.binary(ops.ULE if left.op is ops.ULT else ops.SLE, left.args[0], left.args[1])
    return None


def _shift(b: "Expressions", op: Op, value: Value, amount: Value) -> Value | None:
    width = value.type.lane_bits
    count = uniform(amount)
    if count < 0:
        if amount.op is ops.AND and (mask := uniform(amount.args[1])) >= 0 and mask % width == width - 1:
            return b.binary(op, value, amount.args[0])
        narrow = amount.args[0] if amount.op is ops.ZEXT else amount
        if narrow is not amount and narrow.op is ops.TRUNC and narrow.type is not I1:
            return b.binary(op, value, b.resize(narrow.args[0], value.type))
        return None
    if count >= width:
        return b.binary(op, value, count % width)
    if count == 0:
        return value
    if op is ops.LSHR and possible_ones(value) >> count == 0:
        return b.const(value.type, 0)
    if value.op is op and 0 <= (inner := uniform(value.args[1])) < width - count:
        return b.binary(op, value.args[0], inner + count)
    return None


def _compare(b: "Expressions", op: Op, type: Type, left: Value, right: Value) -> Value | None:
    if left is right:
        return b.const(type, -1 if op is ops.EQ or op is ops.ULE or op is ops.SLE else 0)
    if type is not I1:
        return None
    if (op is ops.ULT and uniform(right) == 0) or (op is ops.ULE and uniform(left) == 0):
        return b.const(I1, int(op is ops.ULE))
    if right.op is not ops.CONST or (op is not ops.EQ and op is not ops.NE):
        return None
    if left.type is I1:
        return left if (right.number == 1) == (op is ops.EQ) else b.not_(left)
    if right.number & ~possible_ones(left):
        return b.const(I1, int(op is ops.NE))
    if left.op is ops.ZEXT:
        return b.binary(op, left.args[0], right.number)
    if right.number == 0 and left.op is ops.SUB and left.args[0].op is not ops.SUB:
        return b.binary(op, left.args[0], left.args[1])
    return None


def _extreme(op: Op, value: Value, limit: Value) -> Value | None:
    """A limit that the value never passes, or always does."""
    bound, most = uniform(limit), possible_ones(value)
    is_signed = op is ops.SMAX or op is ops.SMIN
    if bound < 0 or (is_signed and most > value.type.mask >> 1):
        return None
    if is_signed:
        bound = signed(bound, value.type.lane_bits)
    if 0 < bound < most:
        return None
    return value if (bound <= 0) == (op is ops.UMAX or op is ops.SMAX) else limit


def _truncate(b: "Expressions", value: Value, type: Type) -> Value | None:
    op = value.op
    if op is ops.ZEXT or op is ops.SEXT or op is ops.TRUNC:
        source = value.args[0]
        return b.convert(ops.TRUNC if source.type.bits > type.bits else op, source, type)
    if op is ops.AND and (mask := uniform(value.args[1])) >= 0 and mask & type.mask == type.mask:
        return b.trunc(value.args[0], type) if value.args[0].op is not ops.OR else None
    kept = _side_with_bits(value, type.mask)
    return None if kept is None else b.trunc(kept, type)


def _select(b: "Expressions", condition: Value, if_true: Value, if_false: Value) -> Value | None:
    if if_true is if_false:
        return if_true
    known = uniform(condition)
    if known >= 0:
        return if_true if known >> condition.type.lane_bits - 1 else if_false
    if condition.type is I1:
        if condition.op is ops.XOR and uniform(condition.args[1]) == 1:
            return b.select(condition.args[0], if_false, if_true)
        if not if_true.type.is_float and not if_true.type.is_vector and uniform(if_false) == 0:
            return b.zext(condition, if_true.type) if uniform(if_true) == 1 else None
    return None
