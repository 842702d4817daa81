"""Joining registers that are copied to each other and are never live together."""

from bisect import bisect_right

from asmx.backends.codegen.liveness import Liveness
from asmx.backends.codegen.machine import FIRST_VIRTUAL, Routine
from asmx.ir.portable.graph import find_root


def coalesce(routine: Routine, liveness: Liveness) -> tuple[list[int], dict[int, list[int]]]:
    """Gives the register that stands for each, and for those the partners that they could not join.

    The most frequent copies go first.
    """
    roots = list(range(len(liveness.ranges)))
    apart = {*routine.leaves, *liveness.crowded_out}
    remaining: list[tuple[int, int]] = []
    liveness.copies.sort(key=lambda copy: -copy[0])
    for _, first, second in liveness.copies:
        first, second = find_root(roots, first), find_root(roots, second)
        if first == second or routine.is_vector[first] != routine.is_vector[second]:
            continue
        if len(liveness.ranges[first]) < len(liveness.ranges[second]):
            first, second = second, first
        fixed = first < FIRST_VIRTUAL or second < FIRST_VIRTUAL or first in apart or second in apart
        # After a second return, a value must still be where it was at the first.
        if fixed or routine.returns_twice or _overlap(liveness.ranges[first], liveness.ranges[second]):
            remaining.append((first, second))
        else:
            roots[second] = first
            _absorb(liveness, first, second)
    for register in range(FIRST_VIRTUAL, len(roots)):
        roots[register] = find_root(roots, register)
    partners: dict[int, list[int]] = {}
    for first, second in remaining:
        partners.setdefault(roots[first], []).append(roots[second])
        partners.setdefault(roots[second], []).append(roots[first])
    return roots, partners


def _overlap(many: list[int], few: list[int]) -> bool:
    for at in range(0, len(few), 2):
        index = bisect_right(many, few[at])
        if index & 1 or (index < len(many) and many[index] < few[at + 1]):
            return True
    return False


def _absorb(liveness: Liveness, register: int, other: int) -> None:
    many, few = liveness.ranges[register], liveness.ranges[other]
    for at in range(0, len(few), 2):
        start, end = few[at], few[at + 1]
        index = bisect_right(many, start)
        joins_before = index > 0 and many[index - 1] == start
        joins_after = index < len(many) and many[index] == end
        if joins_before and joins_after:
            del many[index - 1 : index + 1]
        elif joins_before:
            many[index - 1] = end
        elif joins_after:
            many[index] = start
        else:
            many[index:index] = [start, end]
    liveness.ranges[other] = []
    liveness.weights[register] += liveness.weights[other]
    mentions = liveness.mentions
    if len(mentions[register]) < len(mentions[other]):
        mentions[register], mentions[other] = mentions[other], mentions[register]
    mentions[register] += mentions[other]
