"""Gives every NaN that a program can see the bits that x86 would give it.

x86 passes on the first operand that is a NaN, made quiet, and otherwise makes a negative one. The IR leaves
that open, since compilers swap operands and AArch64 has other rules. But all agree on *whether* a result is a
NaN. So plain arithmetic runs unchecked until its bits are about to be seen, say by a store; there one test
looks for a NaN, and only if there is one does a cold block work the values out again, by x86's rules.
A loop of one block that only reads memory needs no test inside: if a NaN comes out, it runs again.
And where no order of the operands could change the outcome, an x86-64 host runs a vector loop with no test.
"""

from functools import reduce
from typing import Final

from asmx.ir.portable import Block, Builder, Function, Module, Value, graph, ops
from asmx.ir.portable.passes import remove_dead_code
from asmx.ir.portable.types import F32, I1, VOID, Type, integer_like
from asmx.lift.helpers import Helpers
from asmx.lift.locations import mask_of
from asmx.lift.safe_loops import ARITHMETIC, copy_safe_loops, is_simple_loop

_MOVES: Final = frozenset(
    [ops.SELECT, ops.SPLAT, ops.EXTRACT, ops.INSERT, ops.SHUFFLE, ops.PERMUTE, ops.FMIN, ops.FMAX]
)
# These give the same for every NaN.
_BLIND: Final = frozenset([ops.FEQ, ops.FLT, ops.FLE, ops.UNORDERED, ops.FLOAT_TO_INT])
# The most steps that one value is worked out again from: their operands all stay live until the test.
_MAX_STEPS: Final = 24


def settle(module: Module) -> None:
    """Runs once, when dead code is gone."""
    helpers = Helpers(module)
    for function in module.functions.copy():
        if any(value.op in ARITHMETIC for value in function.instructions()):
            _Settler(function, helpers).run()


def _passes_bits_on(value: Value) -> bool:
    return value.type.is_float and (value.op in ARITHMETIC or value.op in _MOVES or value.op is ops.PHI)


def _sees_bits(value: Value) -> bool:
    return value.op not in _BLIND and not _passes_bits_on(value)


def _loose_in_loop(block: Block, seen: set[Value]) -> list[Value]:
    """The values that may stay loose until the block's loop ends; none unless it can be run again."""
    if not is_simple_loop(block):
        return []
    loose = dict.fromkeys([phi for phi in block.phis if phi in seen])
    for value in block.instructions[:-1]:
        from_loose = any(arg in loose for arg in value.args)
        if ops.has_effect(value.op, value.number) or (from_loose and _sees_bits(value)):
            return []
        if value in seen and (from_loose or value.op in ARITHMETIC):
            loose[value] = None
    return list(loose) if any(value.op in ARITHMETIC for value in loose) else []


def _seen_values(function: Function) -> set[Value]:
    """The floats whose bits matter even if they are NaNs."""
    work = [
        arg
        for value in function.instructions()
        if _sees_bits(value)
        for arg in value.args
        if arg.type.is_float
    ]
    seen: set[Value] = set()
    while work:
        value = work.pop()
        if value not in seen:
            seen.add(value)
            if _passes_bits_on(value):
                work += [arg for arg in value.args if arg.type.is_float]
    return seen


class _Settler:
    """A value is loose from when arithmetic makes it until a test has settled its bits."""

    def __init__(self, function: Function, helpers: Helpers) -> None:
        self.function = function
        self.helpers = helpers
        self.b = Builder(function)
        self.seen = _seen_values(function)
        self.settled: dict[Value, Value] = {}
        self.steps: dict[Value, set[Value]] = {}  # the loose values that each comes from, and itself
        self.wanted: set[Value] = set()  # exact, outside the run of arithmetic that makes them
        self.waiting: list[Value] = []  # loose and wanted

    def run(self) -> None:
        loops = {block: _loose_in_loop(block, self.seen) for block in self.function.blocks}
        untested = copy_safe_loops(self.function, [block for block in loops if not loops[block]], self.seen)
        if untested:
            self.seen = _seen_values(self.function)
            loops = {block: loops.get(block, []) for block in self.function.blocks}
        for block, loose in loops.items():
            self._note_wanted(block, bool(loose))
        for block, loose in loops.items():
            if block in untested:
                for value in block.instructions:
                    self._use_settled(value)
            elif loose:
                self._settle_after_loop(block, [value for value in loose if value in self.wanted])
            else:
                self._rebuild(block)
        for block, loose in loops.items():
            if not loose:
                for phi in block.phis:
                    self._use_settled(phi)
        graph.order_blocks(self.function)
        remove_dead_code(self.function)

    def _note_wanted(self, block: Block, runs_again: bool) -> None:
        local = {*block.phis, *block.instructions}
        for phi in block.phis:
            if phi in self.seen:
                self.wanted.update([arg for arg in phi.args if not (runs_again and arg in local)])
        for value in block.instructions:
            if _sees_bits(value):
                self.wanted.update(value.args)
            elif value in self.seen:
                self.wanted.update([arg for arg in value.args if arg not in local])

    def _use_settled(self, value: Value) -> None:
        value.args = [self.settled.get(arg, arg) for arg in value.args]

    def _rebuild(self, block: Block) -> None:
        b = self.b
        instructions, successors = block.instructions, block.successors
        block.instructions = []
        b.switch_to(block)
        for value in instructions:
            if self.waiting and (
                value.op.kind == ops.TERMINATOR
                or value.op is ops.CALL
                or (_sees_bits(value) and any(arg in self.steps for arg in value.args))
            ):
                self._settle_waiting()
            self._use_settled(value)
            b.block.instructions.append(value)
            if _passes_bits_on(value) and value in self.seen:
                self._note_loose(value)
        b.block.successors = successors
        if b.block is not block:
            for successor in successors:
                _replace(successor.predecessors, block, b.block)

    def _settle_after_loop(self, loop: Block, results: list[Value]) -> None:
        b = self.b
        for value in loop.phis + loop.instructions:
            self._use_settled(value)
        if not results:
            return
        test, again, after = b.new_block(), b.new_block("nan", cold=True), b.new_block()
        (following,) = [each for each in loop.successors if each is not loop]
        _replace(loop.successors, following, test)
        _replace(following.predecessors, loop, after)
        test.predecessors, after.successors = [loop], [following]
        b.switch_to(test)
        b.position = loop.instructions[-1].position
        b.branch(_any_nan(b, results), again, after)
        b.switch_to(again)
        again.phis = [self.function.new_value(ops.PHI, phi.type, []) for phi in loop.phis]
        copies = dict(zip(loop.phis, again.phis, strict=True))
        for value in loop.instructions[:-1]:
            copies[value] = self._copy(value, [copies.get(arg, arg) for arg in value.args])
        (condition,) = loop.instructions[-1].args
        b.branch(
            copies.get(condition, condition), *[again if each is loop else after for each in loop.successors]
        )
        back = loop.predecessors.index(loop)
        for phi, copy in zip(loop.phis, again.phis, strict=True):
            copy.args = [phi.args[1 - back], copies.get(phi.args[back], phi.args[back])]
        self._merge(after, results, copies)
        b.emit(ops.JUMP, VOID, [])

    def _note_loose(self, value: Value) -> None:
        steps = {step for arg in value.args for step in self.steps.get(arg, ()) if step in self.steps}
        if steps or value.op in ARITHMETIC:
            self.steps[value] = steps | {value}
            if value in self.wanted or len(steps) >= _MAX_STEPS:
                self.waiting.append(value)
            if len(steps) >= _MAX_STEPS:
                self._settle_waiting()

    def _settle_waiting(self) -> None:
        b, values = self.b, self.waiting
        b.position = values[-1].position
        tested, proved = self._witnesses(values)
        cold, after = b.new_block("nan", cold=True), b.new_block()
        b.branch(_any_nan(b, tested), cold, after)
        b.switch_to(cold)
        exact: dict[Value, Value] = {}
        for value in values:
            self._exactly(value, exact)
        b.jump(after)
        values = [value for value in exact if value in proved]
        self._merge(after, values, exact)
        for value in values:
            del self.steps[value]
        self.waiting = []

    def _witnesses(self, values: list[Value]) -> tuple[list[Value], set[Value]]:
        """Those that need a test, and all the steps in which a NaN would make one of the tests fail."""
        tested: list[Value] = []
        shown: dict[Value, int] = {}  # masks of lanes
        for value in reversed(values):
            if shown.get(value, 0) != _all_lanes(value):
                tested.append(value)
                work = [(value, _all_lanes(value))]
                for step, lanes in work:
                    if step in self.steps and lanes & ~shown.get(step, 0):
                        shown[step] = shown.get(step, 0) | lanes
                        work += _lanes_shown(step, lanes)
        return tested[::-1], {step for step, lanes in shown.items() if lanes == _all_lanes(step)}

    def _merge(self, block: Block, values: list[Value], exact: dict[Value, Value]) -> None:
        self.b.switch_to(block)
        for value in values:
            args = [value] * (len(block.predecessors) - 1) + [exact[value]]
            phi = self.settled[value] = self.function.new_value(ops.PHI, value.type, args)
            phi.name = value.name
            block.phis.append(phi)

    def _exactly(self, value: Value, known: dict[Value, Value]) -> Value:
        if value not in self.steps:
            return self.settled.get(value, value)
        if value not in known:
            known[value] = self._copy(value, [self._exactly(arg, known) for arg in value.args])
        return known[value]

    def _copy(self, value: Value, args: list[Value]) -> Value:
        """The same step on other operands, by x86's rules."""
        if value.op in ARITHMETIC:
            name = f"{value.op.name}_{value.type.name}"
            return self.helpers.call(
                self.b, name, args, [value.type], lambda b, args: [_by_x86_rules(b, value, args)]
            )[0]
        copy = self.b.emit(value.op, value.type, args, value.number)
        copy.numbers = value.numbers
        return copy


def _all_lanes(value: Value) -> int:
    return (1 << value.type.lanes) - 1


def _lanes_shown(step: Value, lanes: int) -> list[tuple[Value, int]]:
    """The lanes of its operands whose NaNs would reach these lanes of a step."""
    op, args = step.op, step.args
    if op in ARITHMETIC:
        return [(arg, lanes) for arg in args]
    if op is ops.SPLAT or op is ops.EXTRACT:
        return [(args[0], 1 << step.number)]
    if op is ops.INSERT:
        return [(args[0], lanes & ~(1 << step.number)), (args[1], lanes >> step.number & 1)]
    if op is ops.SHUFFLE:
        both = mask_of([source for lane, source in enumerate(step.numbers) if lanes >> lane & 1])
        return [(args[0], both & _all_lanes(args[0])), (args[1], both >> args[0].type.lanes)]
    return []


def _replace(blocks: list[Block], old: Block, new: Block) -> None:
    blocks[:] = [new if block is old else block for block in blocks]


def _any_nan(b: Builder, values: list[Value]) -> Value:
    """One comparison looks at two values of a type."""
    found = b.const(I1, 0)
    for type in dict.fromkeys([value.type for value in values]):
        alike = [value for value in values if value.type is type]
        if len(alike) == 1 and type.lanes == 2:
            alike, type = [b.extract(alike[0], 0), b.extract(alike[0], 1)], type.lane
        pairs = [alike[start : start + 2] for start in range(0, len(alike), 2)]
        lanes = reduce(b.or_, [b.binary(ops.UNORDERED, pair[0], pair[-1]) for pair in pairs])
        found = b.or_(found, b.ne(b.sign_mask(lanes), 0) if type.is_vector else lanes)
    return found


def _fraction_bits(type: Type) -> int:
    return 23 if type.lane is F32 else 52


def _by_x86_rules(b: Builder, model: Value, args: list[Value]) -> Value:
    b.function.cold = True
    type, integers = model.type, integer_like(model.type)
    result = b.pure(model.op, type, args)
    negative_quiet = -1 << _fraction_bits(type) - 1
    if model.op is ops.FLOAT_RESIZE:
        nan = _resized_nan(b, args[0], type)
    else:
        nan = b.const(integers, negative_quiet)
        for arg in reversed(args):
            nan = b.select(b.binary(ops.UNORDERED, arg, arg), b.bitcast(arg, integers), nan)
    quiet = b.or_(nan, negative_quiet & type.mask >> 1)
    return b.select(b.binary(ops.UNORDERED, result, result), b.bitcast(quiet, type), result)


def _resized_nan(b: Builder, value: Value, type: Type) -> Value:
    """The sign and the top of the fraction. The exponent is left to the caller."""
    bits, integers = b.bitcast(value, integer_like(value.type)), integer_like(type)
    moved = abs(_fraction_bits(type) - _fraction_bits(value.type))
    if type.lane is F32:
        fraction, sign = b.trunc(b.lshr(bits, moved), integers), b.trunc(b.lshr(bits, 32), integers)
    else:
        fraction, sign = b.shl(b.zext(bits, integers), moved), b.shl(b.zext(bits, integers), 32)
    return b.or_(b.and_(fraction, type.mask >> 1), b.and_(sign, ~(type.mask >> 1)))
