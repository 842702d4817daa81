"""Finds the routines that jump to one another in a cycle.

C cannot promise that a tail call reuses the frame, so each such group becomes one function with a loop.
"""

from asmx.lift.routines import TAIL_CALLS, Routine


def jump_groups(everyone: list[Routine]) -> list[list[Routine]]:
    """The strongly connected components, by Kosaraju's two walks. Most are one routine."""
    finished: list[Routine] = []
    seen: set[Routine] = set()
    pending = [(routine, False) for routine in everyone]
    while pending:
        routine, is_finished = pending.pop()
        if is_finished:
            finished.append(routine)
        elif routine not in seen:
            seen.add(routine)
            pending.append((routine, True))
            pending += [
                (node.callee, False) for node in routine.nodes if node.ending == TAIL_CALLS and node.callee
            ]
    groups: list[list[Routine]] = []
    for first in reversed(finished):
        if first in seen:
            seen.remove(first)
            group = [first]
            for member in group:
                for node in member.callers:
                    if node.ending == TAIL_CALLS and node.routine in seen:
                        seen.remove(node.routine)
                        group.append(node.routine)
            groups.append(sorted(group, key=lambda routine: routine.entry.number))
    return groups
