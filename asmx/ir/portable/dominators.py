"""Which blocks lie on every path to which (Lengauer and Tarjan's idea, in Georgiadis's semi-NCA form)."""

from asmx.ir.portable.model import Block, Function


class Dominators:
    """`parent[id]` is the id of a block's immediate dominator; the entry is its own.

    `size[id]` counts the blocks that it dominates.
    """

    def __init__(self, function: Function) -> None:
        self.parent = _immediate_dominators(function.blocks)
        count = len(self.parent)
        self.size = [1] * count
        for block in range(count - 1, 0, -1):
            self.size[self.parent[block]] += self.size[block]
        self._first = [0] * count
        free = [1] * count
        for block in range(1, count):
            self._first[block] = free[self.parent[block]]
            free[self.parent[block]] += self.size[block]
            free[block] = self._first[block] + 1

    def dominates(self, above: Block, below: Block) -> bool:
        return 0 <= self._first[below.id] - self._first[above.id] < self.size[above.id]


def _immediate_dominators(blocks: list[Block]) -> list[int]:
    number = [-1] * len(blocks)
    preorder: list[Block] = []
    parent: list[int] = []
    work = [(blocks[0], 0)]
    while work:
        block, source = work.pop()
        if number[block.id] < 0:
            number[block.id] = len(preorder)
            work += [(successor, len(preorder)) for successor in block.successors]
            preorder.append(block)
            parent.append(source)

    semi = list(range(len(preorder)))
    lowest = semi.copy()
    ancestor = parent.copy()
    for node in range(len(preorder) - 1, 0, -1):
        for predecessor in preorder[node].predecessors:
            semi[node] = min(semi[node], _lowest_above(number[predecessor.id], node, ancestor, lowest))
        lowest[node] = semi[node]

    dominators = [0] * len(blocks)
    for node in range(1, len(preorder)):
        while parent[node] > semi[node]:
            parent[node] = parent[parent[node]]
        dominators[preorder[node].id] = preorder[parent[node]].id
    return dominators


def _lowest_above(start: int, limit: int, ancestor: list[int], lowest: list[int]) -> int:
    """The lowest semidominator among a node and its ancestors that are numbered above `limit`."""
    if start <= limit:
        return start
    path: list[int] = []
    node = start
    while ancestor[node] > limit:
        path.append(node)
        node = ancestor[node]
    for node in reversed(path):
        lowest[node] = min(lowest[node], lowest[ancestor[node]])
        ancestor[node] = ancestor[ancestor[node]]
    return lowest[start]
