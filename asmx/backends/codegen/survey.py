"""What the selector must know of a function before it goes through it backwards."""

from typing import Final

from asmx.ir.portable import ops
from asmx.ir.portable.bits import split_offset
from asmx.ir.portable.dominators import Dominators
from asmx.ir.portable.model import Function, Value
from asmx.ir.portable.types import I64, signed

_MAX_STORES_PASSED: Final = 24


def signed_64(number: int) -> int:
    return signed(number & I64.mask, 64)


class Survey:
    """The lists are indexed by the id of a value."""

    def __init__(self, function: Function, dominators: Dominators) -> None:
        count = function.value_count
        self.use_counts = [0] * count
        self.effects: list[Value] = []  # every value that has one, terminators included
        self.effects_before = [-1] * count
        self.results: dict[int, list[Value]] = {}  # by the id of a call
        # A step is a pointer plus a constant that a phi takes. It can have the pointer's register, if
        # later addresses are counted from the step.
        self.phi_args = {arg.id for block in function.blocks for phi in block.phis for arg in phi.args}
        self.last_step: list[Value | None] = [None] * count
        self._scan(function, dominators)

    def _scan(self, function: Function, dominators: Dominators) -> None:
        counts, effects = self.use_counts, self.effects
        for block in function.blocks:
            step = self.last_step[function.blocks[dominators.parent[block.id]].instructions[-1].id]
            for phi in block.phis:
                for arg in phi.args:
                    counts[arg.id] += 1
            for value in block.instructions:
                op = value.op
                for arg in value.args:
                    counts[arg.id] += 1
                self.effects_before[value.id] = len(effects)
                self.last_step[value.id] = step
                if op is ops.ADD:
                    if value.id in self.phi_args and value.type is I64 and value.args[1].op is ops.CONST:
                        step = value
                elif op is ops.RESULT:
                    self.results.setdefault(value.args[0].id, []).append(value)
                elif ops.has_effect(op, value.number):
                    effects.append(value)

    def counted_from_step(self, address: Value, user: Value) -> tuple[Value, int]:
        """An address as a base and an offset, for use by an instruction."""
        base, offset = split_offset(address)
        step = self.last_step[user.id]
        if step is not None and step.args[0] is base:
            return step, signed_64(offset - step.args[1].number)
        return base, offset

    def is_unchanged(self, load: Value, user: Value) -> bool:
        """Whether a load would give the same at a later instruction of its block."""
        first, end = self.effects_before[load.id], self.effects_before[user.id]
        if end - first > _MAX_STORES_PASSED:
            return False
        base, start = split_offset(load.args[0])
        for index in range(first, end):
            effect = self.effects[index]
            if effect.op is not ops.STORE:
                return False
            other, offset = split_offset(effect.args[0])
            if other is not base or -effect.args[1].type.size < signed_64(offset - start) < load.type.size:
                return False
        return True
