"""A switch becomes a binary search among its cases, with a table for each dense run of them."""

from typing import Final

from asmx.ir.portable import graph, ops
from asmx.ir.portable.expressions import Expressions
from asmx.ir.portable.model import Block, Function, Value
from asmx.ir.portable.ops import Op
from asmx.ir.portable.types import I64, VOID

_FEWEST_IN_TABLE: Final = 4
_MOST_ENTRIES_PER_CASE: Final = 8


def lower_switches(function: Function) -> None:
    """Each switch that is left has the cases 0, 1, 2... of an i64 that is one of them."""
    blocks = [block for block in function.blocks if block.instructions[-1].op is ops.SWITCH]
    if not blocks:
        return
    # A landing block takes the switch's place before each successor, so that no phi changes.
    landings: dict[tuple[Block, Block], Block] = {}
    for block in blocks:
        _Search(function, block, landings).run()
    for target in {target for _, target in landings}:
        target.predecessors = [landings.get((source, target), source) for source in target.predecessors]
    graph.order_blocks(function)


class _Search(Expressions):
    def __init__(self, function: Function, block: Block, landings: dict[tuple[Block, Block], Block]) -> None:
        super().__init__(function, block)
        self.source = block
        self.landings = landings

    def run(self) -> None:
        switch = self.block.instructions.pop()
        default, *targets = [self._landing(target) for target in self.block.successors]
        cases = sorted(zip(switch.numbers, targets, strict=True), key=lambda case: case[0])
        self._search(self.zext(switch.args[0], I64), cases, default)

    def _landing(self, target: Block) -> Block:
        if (self.source, target) not in self.landings:
            landing = self.landings[self.source, target] = self.function.new_block("", target.cold)
            landing.instructions = [self.function.new_value(ops.JUMP, VOID, [])]
            landing.successors = [target]
        return self.landings[self.source, target]

    def _search(self, value: Value, cases: list[tuple[int, Block]], default: Block) -> None:
        if not cases:
            self._end(ops.JUMP, [], [default])
            return
        first, span = cases[0][0], cases[-1][0] - cases[0][0] + 1
        rest = self.function.new_block()
        if len(cases) < _FEWEST_IN_TABLE:
            self._end(ops.BRANCH, [self.eq(value, first)], [cases[0][1], rest])
            self._enter(rest)
            self._search(value, cases[1:], default)
        elif span <= _MOST_ENTRIES_PER_CASE * len(cases):
            index = self.sub(value, first)
            self._end(ops.BRANCH, [self.ult(index, span)], [rest, default])
            self._enter(rest)
            targets = dict(cases)
            table = [targets.get(first + at, default) for at in range(span)]
            self._end(ops.SWITCH, [index], [table[0], *table]).numbers = list(range(span))
        else:
            middle, upper = len(cases) // 2, self.function.new_block()
            self._end(ops.BRANCH, [self.ult(value, cases[middle][0])], [rest, upper])
            for block, half in [(rest, cases[:middle]), (upper, cases[middle:])]:
                self._enter(block)
                self._search(value, half, default)

    def _enter(self, block: Block) -> None:
        self.block = block
        self.known = {}

    def _end(self, op: Op, args: list[Value], successors: list[Block]) -> Value:
        self.block.successors = successors
        for successor in dict.fromkeys(successors):
            successor.predecessors.append(self.block)
        return self.emit(op, VOID, args)
