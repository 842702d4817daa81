"""How often each block of a function is likely to run."""

from typing import Final

from asmx.backends.codegen.machine import Block
from asmx.ir.portable import ops
from asmx.ir.portable.model import Function

ENTRY_FREQUENCY: Final = 16
_DEEPEST_COUNTED: Final = 20


def weighted_blocks(function: Function) -> list[Block]:
    """An empty machine block for each block. A loop is taken to run four times."""
    headers = _enclosing_headers(function)
    depths = [0] * len(headers)
    blocks: list[Block] = []
    for block in function.blocks:
        header = headers[block.id]
        heads_loop = False
        warm_entry = block.id == 0
        for source in block.predecessors:
            if source.id >= block.id:
                heads_loop = True
            elif not blocks[source.id].cold:
                warm_entry = True
        depth = depths[block.id] = (depths[header] if header >= 0 else 0) + int(heads_loop)
        cold = block.id > 0 and (block.cold or not warm_entry or block.instructions[-1].op is ops.UNREACHABLE)
        blocks.append(Block(1 if cold else ENTRY_FREQUENCY << 2 * min(depth, _DEEPEST_COUNTED), cold))
        if heads_loop and not cold:
            blocks[-1].aligned = True
            if header >= 0:
                blocks[header].aligned = False
    return blocks


def _enclosing_headers(function: Function) -> list[int]:
    """For each block, the header of the innermost loop around it (not its own), or -1.

    Inner loops are found first, and each then stands for all its blocks, so nesting costs nothing.
    """
    blocks = function.blocks
    headers = [-1] * len(blocks)
    outermost = list(range(len(blocks)))
    for header in reversed(blocks):
        work = [source.id for source in header.predecessors if source.id > header.id]
        while work:
            member = find(outermost, work.pop())
            if member > header.id:
                headers[member] = outermost[member] = header.id
                for source in blocks[member].predecessors:
                    work.append(source.id)
    return headers


def find(parents: list[int], member: int) -> int:
    """The root of a tree in a union-find forest."""
    while parents[member] != member:
        parents[member] = parents[parents[member]]
        member = parents[member]
    return member
