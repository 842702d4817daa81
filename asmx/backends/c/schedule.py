"""Which values become statements, and which are written inside the expression that uses them."""

from typing import Final

from asmx.ir.portable import ops
from asmx.ir.portable.model import Block, Function, Value
from asmx.ir.portable.types import I1

_MAX_WEIGHT: Final = 9  # operators in one expression


class Schedule:
    """Lists are indexed by a value's id, but `statements` by a block's."""

    def __init__(self, function: Function) -> None:
        count = function.value_count
        self.uses = [0] * count
        self.inlined = [False] * count
        self._weight = [0] * count
        self._home = [-1] * count
        # The number of effects that came before an expression read memory, or -1 if it reads none.
        self._read_at = [-1] * count
        self._effects = 0
        self._count_uses(function)
        self.statements = [self._schedule(block) for block in function.blocks]

    def _count_uses(self, function: Function) -> None:
        """An address like `p + 8`, or a cast of a variable, reads best if it is repeated at each use."""
        accesses = [0] * function.value_count
        merged: set[int] = set()
        for block in function.blocks:
            merged.update([arg.id for phi in block.phis for arg in phi.args])
            for value in block.phis + block.instructions:
                for arg in value.args:
                    self.uses[arg.id] += 1
                if value.op is ops.LOAD or value.op is ops.STORE:
                    accesses[value.args[0].id] += 1
        for block in function.blocks:
            used_here = {arg.id for value in block.instructions for arg in value.args}
            for value in block.instructions:
                uses = self.uses[value.id]
                if value.id in merged or (uses == 1 and value.id in used_here):
                    continue
                is_offset = (
                    value.op is ops.ADD and value.args[1].op is ops.CONST and accesses[value.id] == uses
                )
                if is_offset or (value.op is ops.ZEXT and not value.type.is_vector):
                    self.inlined[value.id] = True
                    self.uses[value.args[0].id] += 1

    def _schedule(self, block: Block) -> list[Value]:
        for value in block.instructions:
            if value.op is ops.LOAD:
                self._read_at[value.id] = self._effects
            self._weight[value.id] = 1
            for arg in value.args:
                if self._fits_into(arg, value, block):
                    self.inlined[arg.id] = True
                    self._weight[value.id] += self._weight[arg.id]
                    self._read_at[value.id] = max(self._read_at[value.id], self._read_at[arg.id])
            if ops.has_effect(value.op, value.number):
                self._effects += 1
            elif value.op.kind == ops.PURE or value.op is ops.LOAD:
                self._home[value.id] = block.id
        return [value for value in block.instructions if not self.inlined[value.id]]

    def _fits_into(self, arg: Value, user: Value, block: Block) -> bool:
        if self._home[arg.id] != block.id or self.uses[arg.id] != 1 or user.op is ops.UNORDERED:
            return False
        read_at = self._read_at[arg.id]
        if read_at >= 0:
            # A load in one arm of `?:` or `&&` would turn a conditional move into a branch.
            guarded = user.op is ops.SELECT or (user.type is I1 and user.op.form == "bitwise")
            if read_at != self._effects or (guarded and arg is not user.args[0]):
                return False
        return self._weight[user.id] + self._weight[arg.id] <= _MAX_WEIGHT

    def reads(self, statement: Value) -> list[Value]:
        """The values in variables that a statement reads."""
        found: list[Value] = []
        work = statement.args.copy()
        while work:
            value = work.pop()
            if self.inlined[value.id]:
                work += value.args
            elif value.op.kind != ops.LEAF or value.op is ops.PARAMETER:
                found.append(value)
        return found
