"""Copies the vector loops whose NaNs an x86-64 host gets right by itself, so that one copy needs no test.

That takes that no two NaNs from different places meet, since a compiler may swap them. So the operands that
the loop never changes must be ordinary numbers, which is asked once, before it starts. And where two that it
does change meet, the second is made 0 if the first is a NaN.
"""

from collections.abc import Container
from math import inf
from typing import Final

from asmx.ir.portable import Block, Builder, Function, Value, graph, ops
from asmx.ir.portable.types import VOID, integer_like

_BASIC: Final = frozenset([ops.FADD, ops.FSUB, ops.FMUL, ops.FDIV, ops.FMA])
ARITHMETIC: Final = _BASIC | {
    ops.SQRT,
    ops.FLOOR,
    ops.CEIL,
    ops.ROUND_TO_ZERO,
    ops.ROUND_TO_EVEN,
    ops.FLOAT_RESIZE,
}
# Beyond this many for each store, a test of the result is cheaper.
_MAX_MEETINGS: Final = 2


class _Plan:
    def __init__(self) -> None:
        self.fixed: list[tuple[Value, bool]] = []  # must be ordinary; with whether each is a factor
        self.meetings: set[Value] = set()  # the steps whose first two operands may be different NaNs


def is_simple_loop(block: Block) -> bool:
    """Whether it loops on itself, with one way in and one way out."""
    return (
        block in block.successors
        and len(block.predecessors) == 2
        and block.instructions[-1].op is ops.BRANCH
        and block.successors[0] is not block.successors[1]
    )


def copy_safe_loops(function: Function, blocks: list[Block], seen: set[Value]) -> set[Block]:
    """Gives the copies. `seen` are the floats whose bits matter."""
    b = Builder(function)
    copies = set()
    ways_out: dict[Value, tuple[Block, Value]] = {}
    for loop in filter(is_simple_loop, blocks):
        if (plan := _plan(loop, seen)) is not None:
            copy, merged = _copy_loop(b, loop, plan)
            copies.add(copy)
            ways_out.update({value: (loop, phi) for value, phi in merged.items()})
    if copies:
        merges = {phi for _, phi in ways_out.values()}
        for block in function.blocks:
            for user in block.phis + block.instructions:
                for index, arg in enumerate(user.args):
                    if arg in ways_out and ways_out[arg][0] is not block and user not in merges:
                        user.args[index] = ways_out[arg][1]
        graph.order_blocks(function)
    return copies


def _plan(loop: Block, seen: set[Value]) -> _Plan | None:
    """None if the loop needs its tests anyway."""
    varying = {*loop.phis, *loop.instructions}
    sources: dict[Value, set[Value]] = {}
    plan = _Plan()
    for step in loop.instructions:
        if step.op is ops.CALL or _may_move_a_sign(step, sources):
            return None
        if step not in seen or not (step.op in ARITHMETIC or any(arg in sources for arg in step.args)):
            continue
        origins = [sources.get(arg, {arg}) if arg in varying else set() for arg in step.args]
        if not any(origins) or step.op not in _BASIC or not step.type.is_vector:
            return None
        if all(origins[:2]) and len(origins[0] | origins[1]) > 1:
            plan.meetings.add(step)
        # Where they come from several places, the step itself tells them from all others.
        merged = set().union(*origins)
        sources[step] = merged if len(merged) == 1 else {step}
        plan.fixed += [(arg, step.op not in (ops.FADD, ops.FSUB)) for arg in step.args if arg not in varying]
    stores = sum([value.op is ops.STORE for value in loop.instructions])
    return plan if sources and len(plan.meetings) <= _MAX_MEETINGS * stores else None


def _may_move_a_sign(step: Value, results: Container[Value]) -> bool:
    """Compilers take some logic for a negation, and move that across arithmetic."""
    args = [arg.args[0] if arg.op is ops.BITCAST else arg for arg in step.args]
    if step.op in _BASIC:
        return any(arg.op.form == "bitwise" for arg in args)
    return step.op.form == "bitwise" and any(arg in results for arg in args)


def _copy_loop(b: Builder, loop: Block, plan: _Plan) -> tuple[Block, dict[Value, Value]]:
    """Gives the copy, and for each value of the loop the phi that stands for it afterwards."""
    choice, copy, after = b.new_block(), b.new_block(), b.new_block()
    back = loop.predecessors.index(loop)
    before, following = loop.predecessors[1 - back], loop.successors[1 - loop.successors.index(loop)]
    before.successors = [choice if each is loop else each for each in before.successors]
    following.predecessors = [after if each is loop else each for each in following.predecessors]
    loop.successors = [loop if each is loop else after for each in loop.successors]
    copy.successors = [copy if each is loop else after for each in loop.successors]
    loop.predecessors[1 - back] = choice
    copy.predecessors = [copy if each is loop else each for each in loop.predecessors]
    choice.predecessors, choice.successors = [before], [loop, copy]
    after.predecessors, after.successors = [loop, copy], [following]

    b.switch_to(choice)
    b.position = loop.instructions[0].position
    doubt = b.on_aarch64()
    for operand, is_factor in plan.fixed:
        doubt = b.or_(doubt, _is_special(b, operand, is_factor))
    b.emit(ops.BRANCH, VOID, [doubt])
    b.switch_to(after)
    b.emit(ops.JUMP, VOID, [])

    twins = {
        value: b.function.new_value(value.op, value.type, [], value.number, value.position)
        for value in loop.phis + loop.instructions
    }
    merged = {}
    b.switch_to(copy)
    for value, twin in twins.items():
        twin.args = [twins.get(arg, arg) for arg in value.args]
        if value in plan.meetings:
            b.position = value.position
            twin.args[1] = _cleared_by_nans(b, twin.args[1], twin.args[0])
        twin.numbers, twin.name = value.numbers, value.name
        (copy.phis if value.op is ops.PHI else copy.instructions).append(twin)
        if value.type is not VOID:
            merged[value] = b.function.new_value(ops.PHI, value.type, [value, twin])
            merged[value].name = value.name
    after.phis = list(merged.values())
    return copy, merged


def _cleared_by_nans(b: Builder, value: Value, other: Value) -> Value:
    numbers = b.binary(ops.FEQ, other, other)
    return b.bitcast(b.and_(b.bitcast(value, numbers.type), numbers), value.type)


def _is_special(b: Builder, vector: Value, is_factor: bool) -> Value:
    """Whether a lane is not finite, or is a number that lets a compiler drop or turn the operation."""
    integers = integer_like(vector.type)
    size = b.and_(b.bitcast(vector, integers), integers.mask >> 1)
    infinity, one = (b.bitcast(b.const_float(vector.type, number), integers) for number in (inf, 1.0))
    special = b.or_(b.eq(size, 0), b.sle(infinity, size))
    return b.ne(b.sign_mask(b.or_(special, b.eq(size, one)) if is_factor else special), 0)
