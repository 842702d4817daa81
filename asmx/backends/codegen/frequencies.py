"""How often each block of a function is likely to run."""

from typing import Final

from asmx.backends.codegen.machine import Block
from asmx.ir.portable import ops
from asmx.ir.portable.loops import NO_LOOP, Loops
from asmx.ir.portable.model import Function

ENTRY_FREQUENCY: Final = 16
_DEEPEST_COUNTED: Final = 20


def weighted_blocks(function: Function, loops: Loops) -> list[Block]:
    """An empty machine block for each block. A loop is taken to run four times."""
    blocks = [Block(ENTRY_FREQUENCY, False)]
    for block in function.blocks[1:]:
        cold = (
            block.cold
            or block.instructions[-1].op is ops.UNREACHABLE
            or all(source.id >= block.id or blocks[source.id].cold for source in block.predecessors)
        )
        depth = min(loops.depth(block.id), _DEEPEST_COUNTED)
        blocks.append(Block(1 if cold else ENTRY_FREQUENCY << 2 * depth, cold))
        if loops.innermost[block.id] == block.id and not cold:
            blocks[-1].aligned = True
            if loops.outer[block.id] != NO_LOOP:
                blocks[loops.outer[block.id]].aligned = False
    return blocks
