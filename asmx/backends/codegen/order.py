"""The order of blocks in memory, chosen once copies have become moves or nothing."""

from typing import Final

from asmx.backends.codegen import machine as m
from asmx.backends.codegen.machine import Block, Routine
from asmx.ir.portable.graph import find_root

_MAX_REPEATED_TEST: Final = 4


def order_blocks(routine: Routine) -> None:
    """Blocks keep their order, but for empty ones, which go, and cold ones, which come last."""
    blocks = _without_empty_blocks(routine.blocks)
    # The moves of a loop's back edge go before its header and fall into it.
    ahead: dict[int, Block] = {}
    for block in blocks:
        if len(block.successors) != 1 or block.cold or (header := block.successors[0]).id >= block.id:
            continue
        if block.is_edge and header.id not in ahead:
            ahead[header.id] = block
            block.aligned, header.aligned = header.aligned, False
        elif 0 < len(header.code) <= _MAX_REPEATED_TEST and header.code[-1].kind == m.BRANCH:
            # A copy of the loop's test saves a jump in each round.
            block.code += header.code
            block.successors = header.successors
    moved = set(ahead.values())
    warm: list[Block] = []
    cold: list[Block] = []
    for block in blocks:
        if block.id in ahead:
            warm.append(ahead[block.id])
        if block not in moved:
            (cold if block.cold else warm).append(block)
    routine.blocks = warm + cold
    for index, block in enumerate(routine.blocks):
        block.id = index


def _without_empty_blocks(blocks: list[Block]) -> list[Block]:
    heirs = list(range(len(blocks)))
    for block in blocks[1:]:
        if not block.code:
            # An empty endless loop is its own heir, and so keeps one block.
            heirs[block.id] = find_root(heirs, block.successors[0].id)
            blocks[heirs[block.id]].aligned |= block.aligned
    kept = [block for block in blocks if heirs[block.id] == block.id]
    for block in kept:
        block.successors = [blocks[find_root(heirs, successor.id)] for successor in block.successors]
    return kept
