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
        accesses = [0] * count
        for block in function.blocks:
            for value in block.phis + block.instructions:
                for arg in value.args:
                    self.uses[arg.id] += 1
                if (value.op is ops.LOAD or value.op is ops.STORE) and _is_offset(value.args[0]):
                    accesses[value.args[0].id] += 1
        for block in function.blocks:
            for value in block.instructions:
                if accesses[value.id] == self.uses[value.id] > 1:
                    self.inlined[value.id] = True
                    self.uses[value.args[0].id] += 1
        self.statements = [self._schedule(block) for block in function.blocks]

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


def _is_offset(value: Value) -> bool:
    """An address like `p + 8` reads best if it is repeated at each access."""
    return value.op is ops.ADD and value.args[1].op is ops.CONST
