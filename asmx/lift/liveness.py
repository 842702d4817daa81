"""Which registers and flags cross each call: a routine's inputs and outputs.

A set of live locations is two masks in one number. The low one has all that may be read. The high one has
those that surely are, and leaves out what only might be an argument of a function that nothing describes.
"""

from heapq import heappop, heappush
from typing import Final

from asmx.lift import routines
from asmx.lift.actions import POP
from asmx.lift.locations import (
    CHANGED_BY_C,
    CHANGED_BY_KERNEL,
    DIRECTION_LOCATION,
    EVERYTHING,
    FLOAT_ARGUMENTS,
    INTEGER_ARGUMENTS,
    NONE,
    RAX,
    RESULTS,
    SYSCALL_ARGUMENTS,
    mask_of,
)
from asmx.lift.routines import KEEPS, STORES, Access, Node, Routine
from asmx.lift.system_calls import argument_count

_SURE: Final = 64


def surely(mask: int) -> int:
    return mask | mask << _SURE


def sure_part(live: int) -> int:
    return live >> _SURE


def possible_part(live: int) -> int:
    return live & EVERYTHING


_ANY_RESULT: Final = surely(RESULTS)
_ARGUMENTS: Final = mask_of(INTEGER_ARGUMENTS + FLOAT_ARGUMENTS)


class Liveness:
    def __init__(self, everyone: list[Routine], sets_direction: bool) -> None:
        # Unless something sets it, the direction flag is always clear.
        self.tracked = surely(EVERYTHING if sets_direction else EVERYTHING & ~(1 << DIRECTION_LOCATION))
        self._queue: list[tuple[int, int, Node]] = []
        for routine in everyone:
            routine.inputs = routine.outputs = 0
            for node in routine.nodes:
                _summarise(node)
                self._enqueue(node)

    def want(self, routine: Routine, live: int) -> None:
        """Adds to what a routine's callers read after it."""
        live &= surely(routine.changes)
        if live & ~routine.outputs:
            routine.outputs |= live
            for node in routine.nodes:
                if node.ending in (routines.RETURNS, routines.TAIL_CALLS) or node.may_return:
                    self._enqueue(node)

    def settle(self) -> None:
        while self._queue:
            node = heappop(self._queue)[2]
            node.is_queued = False
            self._visit(node)

    def _enqueue(self, node: Node) -> None:
        if not node.is_queued:
            node.is_queued = True
            heappush(self._queue, (-node.routine.number, -node.run.number, node))

    def _visit(self, node: Node) -> None:
        routine = node.routine
        live = 0
        for successor in node.successors:
            live |= successor.live_in
        if node.ending in (routines.RETURNS, routines.TAIL_CALLS) or node.may_return:
            live |= routine.outputs
        node.live_after = live
        live = node.live_before = self._before_ending(node, live)
        inputs = routine.inputs
        for register, target in node.restores:
            if target == NONE or live >> target & 1:
                inputs |= surely(1 << register)
        live = (live & ~node.kills | node.reads) & self.tracked
        if live != node.live_in:
            node.live_in = live
            for predecessor in node.predecessors:
                self._enqueue(predecessor)
        if node is routine.nodes[0]:
            inputs |= live
        if inputs != routine.inputs:
            routine.inputs = inputs
            for caller in routine.callers:
                self._enqueue(caller)

    def _before_ending(self, node: Node, live: int) -> int:
        callee = node.callee
        if callee is not None:
            # Compiled code expects nothing but results from a function that keeps to the convention.
            is_conventional = node.routine.is_compiled and callee.is_compiled
            self.want(callee, live & (surely(sure_part(live)) | _ANY_RESULT) if is_conventional else live)
            return live & ~surely(callee.changes) | callee.inputs & ~surely(unused_arguments(node))
        if node.ending == routines.CALLS_KERNEL:
            arguments = mask_of([RAX, *SYSCALL_ARGUMENTS[: argument_count(node.number)]])
            return live & ~surely(CHANGED_BY_KERNEL) | surely(arguments)
        plan = node.plan
        if plan is not None and node.ending == routines.CALLS_LIBRARY:
            arguments = mask_of([location for location, _ in plan.arguments if location != NONE])
            return live & ~surely(CHANGED_BY_C) | (surely(arguments) if plan.exact else arguments)
        return live


def unused_arguments(node: Node) -> int:
    """A variadic callee keeps all its vector registers, but %al says how many of them are arguments."""
    callee = node.callee
    assert callee is not None
    if node.number == NONE or not _is_variadic(callee) or sure_part(callee.inputs) >> RAX & 1 == 0:
        return 0
    return mask_of(FLOAT_ARGUMENTS[node.number :]) & ~sure_part(callee.inputs)


def _is_variadic(routine: Routine) -> bool:
    return routine.is_compiled and routine.is_open


def unread_results(routine: Routine) -> int:
    """The result registers that a routine sets for no reason of its own, which shows that it returns them."""
    unread = sure_part(routine.outputs)
    for node in routine.nodes:
        live = possible_part(node.live_before)
        if node.ending == routines.CALLS_LIBRARY and node.run.is_tail and node.plan is not None:
            unread |= mask_of([location for location, _ in node.plan.results()])
        for action in reversed(node.run.actions):
            written = action.writes & RESULTS
            if written & written - 1 == 0 and action.kind != POP:
                unread |= written & ~live
            live = live & ~action.kills | action.reads
    return unread & RESULTS


def _spilled_arguments(node: Node) -> dict[int, int]:
    """By position: the registers that a variadic function keeps, not knowing if they are arguments."""
    stores = {each.position for each in node.accesses if each.how == STORES}
    intact = node.intact & _ARGUMENTS
    spilled: dict[int, int] = {}
    for position, action in enumerate(node.run.actions):
        if position in stores:
            spilled[position] = action.values & intact
        intact &= ~action.writes
    return spilled


def _summarise(node: Node) -> None:
    """A save whose slot is only ever restored reads its register only if the restored value is read."""
    elided = node.routine.elided
    kept: dict[int, Access] = {}
    if elided:
        kept = {each.position: each for each in node.accesses if each.how & KEEPS and each.offset in elided}
    reads = kills = 0
    restores: list[tuple[int, int]] = []
    actions = node.run.actions
    spilled = _spilled_arguments(node) if _is_variadic(node.routine) else {}
    for position in range(len(actions) - 1, -1, -1):
        action = actions[position]
        read = action.reads | (action.sure & ~spilled.get(position, 0)) << _SURE
        access = kept.get(position) if kept else None
        if access is not None and access.target == NONE:
            read &= ~surely(1 << access.register)
        elif access is not None and reads >> access.target & 1:
            restores.append((access.register, NONE))
        elif access is not None and kills >> access.target & 1 == 0:
            restores.append((access.register, access.target))
        killed = surely(action.kills)
        reads = reads & ~killed | read
        kills |= killed
    node.reads, node.kills, node.restores = reads, kills, restores
    node.live_in = 0
