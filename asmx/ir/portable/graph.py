"""Editing and ordering the graph of a function. Nothing here recurses."""

from asmx.ir.portable.model import Block, Function, Value


def resolve(value: Value) -> Value:
    """The value that stands for this one, after all replacements."""
    last = value
    while last.replacement is not None:
        last = last.replacement
    while value.replacement is not None:
        following = value.replacement
        value.replacement = last
        value = following
    return last


def find_root(parents: list[int], member: int) -> int:
    """In a forest of disjoint sets, whose paths it shortens."""
    while parents[member] != member:
        parents[member] = parents[parents[member]]
        member = parents[member]
    return member


def resolve_args(value: Value) -> None:
    args = value.args
    for index in range(len(args)):
        if args[index].replacement is not None:
            args[index] = resolve(args[index])


def apply_replacements(function: Function) -> None:
    for block in function.blocks:
        for value in block.phis:
            resolve_args(value)
        for value in block.instructions:
            resolve_args(value)


def order_blocks(function: Function) -> None:
    """Puts the blocks in reverse postorder, without dead blocks and edges that no terminator has any more.

    Where there is a choice, blocks keep the order that they had.
    """
    waiting: list[list[Block] | None] = [None] * len(function.blocks)
    postorder: list[Block] = []
    path = [function.blocks[0]]
    while path:
        block = path[-1]
        successors = waiting[block.id]
        if successors is None:
            successors = waiting[block.id] = _by_id(block.successors)
        if not successors:
            postorder.append(path.pop())
        elif waiting[(successor := successors.pop()).id] is None:
            path.append(successor)
    postorder.reverse()
    _drop_stale_edges(postorder, len(function.blocks))
    for index, block in enumerate(postorder):
        block.id = index
    function.blocks = postorder


def _by_id(blocks: list[Block]) -> list[Block]:
    if len(blocks) > 2:
        return sorted(blocks, key=lambda block: block.id)
    if len(blocks) == 2 and blocks[0].id > blocks[1].id:
        return [blocks[1], blocks[0]]
    return blocks.copy()


def _drop_stale_edges(blocks: list[Block], count: int) -> None:
    edges = {block.id * count + successor.id for block in blocks for successor in block.successors}
    for block in blocks:
        if all(source.id * count + block.id in edges for source in block.predecessors):
            continue
        kept = [i for i, source in enumerate(block.predecessors) if source.id * count + block.id in edges]
        block.predecessors = [block.predecessors[i] for i in kept]
        for phi in block.phis:
            phi.args = [phi.args[i] for i in kept]


def remove_trivial_phis(function: Function) -> bool:
    """Gives a replacement to each phi that merges one value with itself. Says whether there was any."""
    work = [phi for block in function.blocks for phi in block.phis]
    users: dict[int, list[Value]] = {}
    removed = False
    while work:
        again: dict[int, Value] = {}
        for phi in work:
            if phi.replacement is None and _replace_if_trivial(phi, users):
                removed = True
                for user in users.pop(phi.id, []):
                    again[user.id] = user
        work = list(again.values())
    if removed:
        for block in function.blocks:
            if block.phis:
                block.phis = [phi for phi in block.phis if phi.replacement is None]
    return removed


def _replace_if_trivial(phi: Value, users: dict[int, list[Value]]) -> bool:
    """A phi with two different args needs another look only when one of those two is replaced."""
    only = phi
    for arg in phi.args:
        arg = resolve(arg)
        if arg is phi or arg is only:
            continue
        if only is not phi:
            for witness in (only, arg):
                if witness.op is phi.op:
                    users.setdefault(witness.id, []).append(phi)
            return False
        only = arg
    phi.replacement = only
    return True
