"""Finds each routine's nodes, and what a call of it changes, for the whole program at once.

The analysis is optimistic: a callee returns and changes a register only once that has been seen, and then
its callers are looked at again.
"""

from heapq import heappop, heappush
from typing import Final

from asmx.diagnostics import AsmxError, Problem
from asmx.isa.instruction import NO_SYMBOL
from asmx.lift import routines, runs
from asmx.lift.actions import PUSH
from asmx.lift.code import Code
from asmx.lift.image import Place
from asmx.lift.locations import (
    CHANGED_BY_C,
    CHANGED_BY_KERNEL,
    EVERYTHING,
    INTEGER_ARGUMENTS,
    NONE,
    RAX,
    RBP,
    RSP,
)
from asmx.lift.prototypes import plan_call, prototype_of
from asmx.lift.routines import OWN_RETURN, STACK, Node, Routine
from asmx.lift.runs import Run
from asmx.lift.system_calls import NEVER_RETURN
from asmx.lift.tracing import Trace

_AT_ENTRY: Final = (STACK, 0, 0)
_FREE_COPIES: Final = 50_000
_COPIES_PER_RUN: Final = 8


class Flow:
    """`in_place` holds the entries that take their return address off the stack or leave the stack in
    different states. They are lifted inside their callers. If `settle` adds one, a new Flow is needed.
    """

    def __init__(self, code: Code, roots: list[Run], in_place: set[Run]) -> None:
        self.code = code
        self.in_place = in_place
        self.by_entry: dict[Run, Routine] = {}
        self.routines: list[Routine] = []  # those that can be reached
        self._queue: list[tuple[int, int, Node]] = []
        self._admitted: dict[Node, dict[Place, Run]] = {}
        self._copies = 0
        self.roots = [self.routine(run) for run in roots]

    def routine(self, entry: Run) -> Routine:
        routine = self.by_entry.get(entry)
        if routine is None:
            routine = self.by_entry[entry] = Routine(entry, len(self.by_entry), entry is self.code.start)
            saved = {} if routine.is_start else {0: OWN_RETURN}
            routine.by_run[entry] = Node(routine, entry, {RSP: _AT_ENTRY}, EVERYTHING, saved)
            self._enqueue(routine.by_run[entry])
        return routine

    def revisit(self, routine: Routine) -> None:
        for node in routine.by_run.values():
            self._enqueue(node)

    def settle(self) -> None:
        while self._queue:
            while self._queue:
                node = heappop(self._queue)[2]
                node.is_queued = False
                self._visit(node)
            self._admit_labels()
        self._collect()

    def _admit_labels(self) -> None:
        """A jump with nothing pushed may be a tail call, and then the labels of a switch are not its targets.

        So it waits for all else, and gets no label that is known to run at another depth.
        """
        for node, admitted in self._admitted.items():
            for place, run in _labels_of(node).items():
                reached = node.routine.by_run.get(run)
                if place not in admitted and (reached is None or _may_have_no_frame(reached)):
                    admitted[place] = run
                    self._enqueue(node)

    def _enqueue(self, node: Node) -> None:
        """Callees come before their callers, and the runs of a routine in the order written."""
        if not node.is_queued:
            node.is_queued = True
            heappush(self._queue, (-node.routine.number, node.run.number, node))

    def _collect(self) -> None:
        """Drops what only an earlier guess led to."""
        self.routines = list(dict.fromkeys(self.roots))
        seen = set(self.routines)
        for routine in self.routines:
            entry = routine.by_run[routine.entry]
            reached = {entry}
            nodes = [entry]
            entry.predecessors = []
            for node in nodes:
                for successor in dict.fromkeys(node.successors):
                    if successor not in reached:
                        reached.add(successor)
                        nodes.append(successor)
                        successor.predecessors = []
                    successor.predecessors.append(node)
                if node.callee is not None and node.callee not in seen:
                    seen.add(node.callee)
                    self.routines.append(node.callee)
            routine.nodes = [entry, *sorted(nodes[1:], key=_order)]
        for routine in self.routines:
            routine.callers = {}
        for routine in self.routines:
            for node in routine.nodes:
                if node.callee is not None:
                    node.callee.callers[node] = None

    def _visit(self, node: Node) -> None:
        trace = Trace(node, self.code.tables)
        run = node.run
        node.successors, node.labels = [], []
        node.callee = None
        node.may_return = False
        node.top = trace.offset(RSP)
        node.frame_pointer = trace.offset(RBP)
        ending = run.ending
        if ending == runs.GO:
            self._end(node, trace, routines.GOES, [run.target])
        elif ending == runs.BRANCH:
            self._end(node, trace, routines.BRANCHES, [run.target, run.following])
        elif ending == runs.CALL:
            self._call(node, trace)
        elif ending == runs.LIBRARY_CALL:
            self._call_library(node, trace)
        elif ending == runs.RETURN:
            self._return(node, trace)
        elif ending == runs.TRANSFER:
            self._transfer(node, trace)
        elif ending == runs.COMPUTED_JUMP:
            self._computed_jump(node, trace)
        elif ending == runs.SYSTEM_CALL:
            node.number = _number_in_rax(trace)
            trace.forget(CHANGED_BY_KERNEL)
            self._end(
                node, trace, routines.CALLS_KERNEL, [] if node.number in NEVER_RETURN else [run.following]
            )
        elif ending == runs.LOOKUP and self.code.pointers:
            self._end(node, trace, routines.LOOKS_UP, [run.target, run.following])
        elif ending == runs.LOOKUP:
            self._end(node, trace, routines.LOOKS_UP, [run.following])
        elif ending == runs.DISPATCH:
            self._end(node, trace, routines.DISPATCHES, [*run.cases])
        else:
            node.ending = routines.FAULTS if ending == runs.FAULT else routines.CRASHES

    def _end(self, node: Node, trace: Trace, ending: int, targets: list[Run | None]) -> None:
        node.ending = ending
        by_run: dict[Run, Node] = {}
        for run in targets:
            assert run is not None
            if run not in by_run:
                by_run[run] = self._flow_to(node.routine, run, trace)
            node.successors.append(by_run[run])

    def _flow_to(self, routine: Routine, run: Run, trace: Trace) -> Node:
        node = routine.by_run.get(run)
        if node is None:
            self._spend(run)
            node = routine.by_run[run] = Node(routine, run, trace.facts, trace.intact, trace.saved)
            self._enqueue(node)
            return node
        changed = node.intact & ~trace.intact != 0
        node.intact &= trace.intact
        if node.facts != trace.facts:
            facts = {
                register: fact for register, fact in node.facts.items() if trace.facts.get(register) == fact
            }
            for side in (node.facts, trace.facts):
                frame_pointer = side.get(RBP)
                if frame_pointer is not None and frame_pointer[0] == STACK and RBP not in facts:
                    routine.lost.add(frame_pointer[1])
            changed |= len(facts) < len(node.facts)
            node.facts = facts
        if node.saved is not trace.saved and node.saved != trace.saved:
            saved = {offset: held for offset, held in node.saved.items() if trace.saved.get(offset) == held}
            changed |= len(saved) < len(node.saved)
            node.saved = saved
        if changed:
            self._enqueue(node)
        return node

    def _spend(self, run: Run) -> None:
        self._copies += 1
        if self._copies > _FREE_COPIES + _COPIES_PER_RUN * self.code.run_count:
            problem = Problem(
                f"too many functions share this code: lifting it takes over {_COPIES_PER_RUN} copies",
                "let functions jump only to the start of another, with nothing pushed",
            )
            raise AsmxError(self.code.program.diagnose(run.row, problem))

    def _callee(self, node: Node, entry: Run) -> Routine:
        callee = node.callee = self.routine(entry)
        callee.callers[node] = None
        return callee

    def _call(self, node: Node, trace: Trace) -> None:
        run, routine = node.run, node.routine
        assert run.target is not None and run.following is not None
        if run.target in self.in_place:
            place = self.code.place_after(run)
            if place not in routine.return_points:
                routine.return_points[place] = run.following
                for seeker in routine.seekers:
                    self._enqueue(seeker)
            trace.move_stack(-8)
            if node.top is not None:
                trace.access(node.top - 8, 8, routines.STORES | routines.PUSHES)
            self._end(node, trace, routines.ENTERS, [run.target])
            return
        callee = self._callee(node, run.target)
        node.ending = routines.CALLS
        node.number = _number_in_rax(trace)
        if callee.returns:
            trace.forget(callee.changes)
            trace.move_stack(callee.pops)
            self._end(node, trace, routines.CALLS, [run.following])

    def _transfer(self, node: Node, trace: Trace) -> None:
        run, routine = node.run, node.routine
        assert run.target is not None
        is_balanced = node.top == 0 and trace.saved.get(0) == OWN_RETURN
        if run.is_past_end and (not is_balanced or run.region.is_compiled):
            node.ending = routines.CRASHES
        elif not is_balanced or run.target is routine.entry or run.target in self.in_place:
            self._end(node, trace, routines.GOES, [run.target])
        else:
            callee = self._callee(node, run.target)
            node.ending = routines.TAIL_CALLS
            if callee.returns:
                trace.forget(callee.changes)
                self._returns(routine, trace, callee.pops)

    def _call_library(self, node: Node, trace: Trace) -> None:
        run = node.run
        prototype = prototype_of(self.code.program.symbols.name(run.symbol)) if run.symbol else None
        format: bytes | None = None
        if prototype is not None and prototype.has_format:
            address = trace.constant(INTEGER_ARGUMENTS[prototype.fixed - 1])
            if address is not None and address[0] != NO_SYMBOL:
                format = self.code.image.constant_string(address[0], address[1])
        node.plan = plan_call(prototype, format, _number_in_rax(trace))
        trace.forget(CHANGED_BY_C)
        returns = prototype is None or prototype.returns
        self._end(node, trace, routines.CALLS_LIBRARY, [run.following] if returns else [])

    def _return(self, node: Node, trace: Trace) -> None:
        top = node.top
        dropped = node.run.actions[-1].number if node.run.actions else 0
        if top is not None and trace.saved.get(top) == OWN_RETURN:
            node.ending = routines.RETURNS
            self._returns(node.routine, trace, top + dropped)
            return
        if top is not None:
            trace.access(top, 8, routines.LOADS)
        trace.move_stack(8 + dropped)
        self._seek(node, trace, top is None or top == 0, dropped)

    def _computed_jump(self, node: Node, trace: Trace) -> None:
        if not node.run.actions:
            self._seek(node, trace, node.top == 8, 0)
            return
        action = node.run.actions[-1]
        fact = trace.loaded if action.memory is not None else trace.facts.get(action.source)
        if fact is not None and fact[0] == routines.TABLE_TARGET:
            node.table = fact
            self._end(node, trace, routines.SWITCHES, [*self.code.tables[fact[1]].runs])
        elif fact is not None and fact[0] == routines.RETURN_ADDRESS and node.top is not None:
            node.ending = routines.RETURNS
            self._returns(node.routine, trace, node.top - 8)
        elif node.run.region.labels and not _follows_push(node.run):
            self._end(node, trace, routines.POINTS, [self.code.hub(node.run, node.top)])
        else:
            self._seek(node, trace, node.top == 8, 0)

    def _seek(self, node: Node, trace: Trace, may_return: bool, dropped: int) -> None:
        """A jump to an address that is known only when it runs."""
        routine, run = node.routine, node.run
        top = trace.offset(RSP)
        if top is not None and top > 0:
            self._lift_in_place(routine)
        routine.seekers[node] = None
        labels = routine.return_points
        is_plain_return = may_return and run.ending == runs.RETURN and not run.computes_its_jump()
        if top == 0:
            labels = {**self._admitted.setdefault(node, {}), **labels}
        elif not is_plain_return or run.region is not routine.entry.region:
            labels = {**_labels_of(node), **labels}
        node.labels = list(labels)
        node.may_return = may_return and not routine.is_start
        targets: list[Run | None] = [self.code.transfer_to(each) for each in labels.values()]
        # With something left on the stack, every function that it might go to is lifted in place.
        may_leave = top is None or not labels or run.region.has_doubtful_labels or _follows_push(run)
        if top == 0 or (may_leave and not is_plain_return and top != 8):
            targets.append(self.code.tail_lookup(run))
        if node.may_return:
            self._returns(routine, trace, dropped)
        self._end(node, trace, routines.SEEKS, targets)

    def _lift_in_place(self, routine: Routine) -> None:
        if not routine.is_start:
            self.in_place.add(routine.entry)

    def _returns(self, routine: Routine, trace: Trace, pops: int) -> None:
        changes = routine.changes | EVERYTHING & ~trace.intact
        if routine.returns and pops != routine.pops:
            self._lift_in_place(routine)
        elif not routine.returns or changes != routine.changes:
            routine.returns = True
            routine.pops = pops
            routine.changes = changes
            for caller in routine.callers:
                self._enqueue(caller)


def _labels_of(node: Node) -> dict[Place, Run]:
    """Code that is lifted in place may go back to a label of the routine that it is in."""
    return {**node.run.region.labels, **node.routine.entry.region.labels}


def _may_have_no_frame(node: Node) -> bool:
    if RSP in node.facts:
        return node.facts[RSP] == _AT_ENTRY
    return RBP not in node.facts or node.facts[RBP][0] != STACK


def _follows_push(run: Run) -> bool:
    """A jump after a push may be a call that was made by hand."""
    return run.ending == runs.COMPUTED_JUMP and len(run.actions) > 1 and run.actions[-2].kind == PUSH


def _order(node: Node) -> int:
    return node.run.number


def _number_in_rax(trace: Trace) -> int:
    constant = trace.constant(RAX)
    return constant[1] & 0xFFFF_FFFF if constant is not None and constant[0] == NO_SYMBOL else NONE
