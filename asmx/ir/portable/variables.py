"""Variables that may be set many times, turned into SSA values on demand (after Braun et al., 2013)."""

from asmx.ir.portable import ops
from asmx.ir.portable.model import Block, Function, Value
from asmx.ir.portable.types import Type


class Variable:
    """It belongs to one function, and is zero until it is set."""

    def __init__(self, type: Type, name: str) -> None:
        self.type = type
        self.name = name
        self.latest: dict[int, Value] = {}  # by the id of a block


class Variables:
    def __init__(self, function: Function) -> None:
        self.function = function
        self.sealed: set[int] = {0}
        self._complete = False
        self._open_phis: list[tuple[Variable, Block, Value]] = []

    def read(self, variable: Variable, block: Block) -> Value:
        value = variable.latest.get(block.id)
        if value is not None:
            return value
        path: list[Block] = []
        while value is None:
            path.append(block)
            known = self._complete or block.id in self.sealed
            # A path longer than the function is going round an unreachable loop.
            if (known and not block.predecessors) or len(path) > len(self.function.blocks):
                value = self.function.constant(variable.type, 0)
            elif known and len(block.predecessors) == 1:
                block = block.predecessors[0]
                value = variable.latest.get(block.id)
            else:
                value = self.function.new_value(ops.PHI, variable.type, [])
                value.name = variable.name
                block.phis.append(value)
                self._open_phis.append((variable, block, value))
        for block in path:
            variable.latest[block.id] = value
        return value

    def complete(self) -> None:
        """Fills in the phis, now that all edges are known."""
        self._complete = True
        while self._open_phis:
            variable, block, phi = self._open_phis.pop()
            phi.args = [self.read(variable, source) for source in block.predecessors]
