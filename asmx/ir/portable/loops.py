"""The natural loops of a function. A loop is known by the id of its header."""

from typing import Final

from asmx.ir.portable.dominators import Dominators
from asmx.ir.portable.graph import find_root
from asmx.ir.portable.model import Function

NO_LOOP: Final = -1


class Loops:
    """`innermost[id]` is the smallest loop that holds a block, and `outer[loop]` the one around a loop."""

    def __init__(self, function: Function, dominators: Dominators) -> None:
        count = len(function.blocks)
        self.innermost = [NO_LOOP] * count
        self.outer = [NO_LOOP] * count
        # Inner loops are found first, and then stand for all their blocks.
        representatives = list(range(count))
        for header in reversed(function.blocks):
            work = [source.id for source in header.predecessors if dominators.dominates(header, source)]
            if work:
                self.innermost[header.id] = header.id
            while work:
                member = find_root(representatives, work.pop())
                if member != header.id:
                    representatives[member] = header.id
                    (self.outer if self.innermost[member] == member else self.innermost)[member] = header.id
                    work += [source.id for source in function.blocks[member].predecessors]
        self._depths = [0] * count
        for block, loop in enumerate(self.innermost):
            self._depths[block] = self.depth(self.outer[block]) + 1 if loop == block else self.depth(loop)

    def depth(self, block: int) -> int:
        """How many loops hold a block or a loop."""
        return 0 if block == NO_LOOP else self._depths[block]
