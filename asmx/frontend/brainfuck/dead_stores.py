"""Drops writes to cells that are written again before they are read."""

from asmx.frontend.brainfuck.polynomials import cells_in
from asmx.frontend.brainfuck.tree import (
    MAX_TRACKED,
    Check,
    Input,
    Loop,
    Node,
    Output,
    Scan,
    Stretch,
    Walk,
    measure,
    walk,
)


def drop_dead_stores(program: list[Node]) -> None:
    walk(_body(program, set()))


def _body(nodes: list[Node], dead: set[int]) -> Walk[set[int]]:
    """From the cells that are dead after the nodes, those that are dead before them."""
    for node in reversed(nodes):
        if isinstance(node, Stretch):
            for offset in dead.intersection(node.values):
                del node.values[offset]
            if len(dead) > MAX_TRACKED:
                dead.clear()
            dead.update(node.values)
            for value in node.values.values():
                dead.difference_update(cells_in(value))
        elif isinstance(node, Check):
            for _, condition in node.cases:
                dead.difference_update(cells_in(condition))
        elif isinstance(node, Input | Output):
            dead.discard(node.offset)
        elif isinstance(node, Scan):
            dead.clear()
        elif isinstance(node, Loop):
            dead = yield _loop(node, dead)
    nodes[:] = [node for node in nodes if not isinstance(node, Stretch) or node.values]
    return dead


def _loop(loop: Loop, dead: set[int]) -> Walk[set[int]]:
    after = dead if loop.moves else {offset - loop.offset for offset in dead}
    if loop.once:
        at_end = after
    elif loop.footprint is not None and not loop.moves:
        at_end = after - loop.footprint.reads
    else:
        at_end = set()
    at_start: set[int] = yield _body(loop.body, {offset + loop.shift for offset in at_end})
    loop.footprint = measure(loop)
    return {offset + loop.offset for offset in (at_start if loop.entered else at_start & after) if offset}
