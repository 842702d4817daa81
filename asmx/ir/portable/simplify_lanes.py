"""Rules that see through bitcasts and moves of lanes."""

from typing import TYPE_CHECKING, Final

from asmx.ir.portable import ops
from asmx.ir.portable.model import Value
from asmx.ir.portable.ops import Op
from asmx.ir.portable.types import Type, unpack, vector

if TYPE_CHECKING:
    from asmx.ir.portable.expressions import Expressions

_MAX_STEPS: Final = 32


def simplify_lanes(
    b: "Expressions", op: Op, type: Type, args: list[Value], number: int, numbers: list[int] | None
) -> Value | None:
    first = args[0]
    if op is ops.BITCAST:
        return b.bitcast(first.args[0], type) if first.op is ops.BITCAST else None
    if op is ops.EXTRACT:
        return _extract(b, first, number)
    if op is ops.INSERT:
        element = args[1]
        if element.op is ops.EXTRACT and element.args[0] is first and element.number == number:
            return first
        if first.op is ops.INSERT and first.number == number:
            return b.insert(first.args[0], number, element)
    elif op is ops.PERMUTE and args[1].op is ops.CONST:
        return b.shuffle(first, first, [lane % type.lanes for lane in unpack(args[1].type, args[1].number)])
    elif op is ops.LOOK_UP and args[1].op is ops.CONST:
        indices = unpack(type, args[1].number)
        chosen = b.shuffle(first, first, [at & 16 | index & 15 for at, index in enumerate(indices)])
        return b.and_(chosen, b.const_lanes(type, [255 if index < 128 else 0 for index in indices]))
    elif numbers:
        return _shuffle(b, first, args[1], numbers)
    return None


def _extract(b: "Expressions", whole: Value, lane: int) -> Value | None:
    source = whole
    for _ in range(_MAX_STEPS):
        if source.op is ops.SPLAT or (source.op is ops.INSERT and source.number == lane):
            return b.bitcast(source.args[-1], whole.type.lane)
        if source.op is ops.SHUFFLE:
            side, lane = divmod(source.numbers[lane], source.args[0].type.lanes)
            source = source.args[side]
        elif source.op is ops.INSERT or (
            source.op is ops.BITCAST and source.args[0].type.lanes == source.type.lanes
        ):
            source = source.args[0]
        elif source is whole:
            return None
        else:
            return b.bitcast(b.extract(source, lane), whole.type.lane)
    return None


def _is_aligned_run(lanes: list[int]) -> bool:
    return lanes[0] % len(lanes) == 0 and lanes == list(range(lanes[0], lanes[0] + len(lanes)))


def _shuffle(b: "Expressions", left: Value, right: Value, lanes: list[int]) -> Value | None:
    count = left.type.lanes
    if min(lanes) >= count or (left is right and max(lanes) >= count):
        return b.shuffle(right, right, [lane % count for lane in lanes])
    if max(lanes) >= count:
        return None
    if left is not right:
        return b.shuffle(left, left, lanes)
    if lanes == list(range(count)):
        return left
    if left.op is ops.SPLAT:
        return b.splat(left.args[0], len(lanes))
    if left.op is ops.BITCAST and left.args[0].op is ops.SPLAT and _is_aligned_run(lanes):
        # gcc 12 makes invalid code of this, and may crash.
        element, type = left.args[0].args[0], vector(left.type.lane, len(lanes))
        if type.bits >= element.type.bits:
            return b.bitcast(b.splat(element, type.bits // element.type.bits), type)
    # Taking part of what was joined. Merging other shuffles could make one that no instruction does.
    if len(lanes) < count and left.op is ops.SHUFFLE and left.args[0].type.lanes < count:
        return b.shuffle(left.args[0], left.args[1], [left.numbers[lane] for lane in lanes])
    return None
