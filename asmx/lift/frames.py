"""Decides where each routine's frame lives, and which of its slots can be plain values.

A routine that keeps to its own part of the stack has a frame of its own, like a C function. One that
reaches into its caller's, for arguments say, is a borrower: it runs on room that its caller keeps for it.
Where no size is known, because of `alloca` or a cycle of borrowers, all routines up to the entry from C
are borrowers, and that entry provides a whole stack.
"""

from typing import Final

from asmx.lift import routines
from asmx.lift.flow import Flow
from asmx.lift.locations import CALLEE_SAVED, NONE, RBP
from asmx.lift.routines import KEEPS, LOADS, PUSHES, STORES, Access, Node, Routine

RED_ZONE: Final = 128
WORD: Final = 8
# How many words of the stack a call passes on when there is no telling how many it should.
_FORWARDED_WORDS: Final = 8
_UNTRACKED_WORDS: Final = 16
_MAX_RUN: Final = 512  # the most words in a row that are taken for arguments
# Each value may need a phi in each block, so a huge function keeps only its busiest slots out of memory.
_MIN_VALUES: Final = 32
_VALUE_BUDGET: Final = 50_000
_NO_LIMIT: Final = -(1 << 62)


def plan_frames(flow: Flow) -> bool:
    """Says whether the flow must settle again, because it rested on something that proved wrong."""
    frames = {routine: _Frame(routine) for routine in flow.routines}
    for frame in frames.values():
        frame.find_own_needs()
    for routine, frame in frames.items():
        if frame.is_vague and any(frames[node.routine].passes_words(node) for node in routine.callers):
            routine.is_borrower = routine.is_open = True
    _spread_to_callers(flow.routines)
    _find_needs(flow.routines)
    unsettled = False
    for routine, frame in frames.items():
        is_misaligned = routine.is_borrower and any(node.is_realigned for node in routine.nodes)
        if frame.choose_values() or is_misaligned:
            flow.revisit(routine)
            unsettled = True
    return unsettled


def callee_top(node: Node) -> int | None:
    """Where the return address of a node's callee lies."""
    if node.top is None or node.ending == routines.TAIL_CALLS or node.run.is_tail:
        return node.top
    return node.top - WORD


def _calls(node: Node) -> bool:
    return node.ending in (routines.CALLS, routines.CALLS_LIBRARY) and not node.run.is_tail


class _Frame:
    def __init__(self, routine: Routine) -> None:
        self.routine = routine
        self.is_tidy = routine.is_compiled or routine.entry.region.is_framed
        self.accesses = [access for node in routine.nodes for access in node.accesses]
        self.escapes = routine.lost | {offset for node in routine.nodes for offset in node.escapes}
        self.is_vague = any(node.has_vague_escape for node in routine.nodes)
        self.pinned: list[tuple[int, int]] = []  # what callees may touch
        # For each word: how it is accessed, and whether a register that must be kept comes back from it.
        self.words: dict[int, int] = {}
        self.restored: set[int] = set()
        for access in self.accesses:
            for word in range(access.offset & -WORD, access.offset + access.size, WORD):
                self.words[word] = self.words.get(word, 0) | access.how
            if (
                access.target != NONE
                and access.target == access.register
                and CALLEE_SAVED >> access.target & 1
            ):
                self.restored.add(access.offset)

    def find_own_needs(self) -> None:
        routine = self.routine
        routine.is_dynamic = any(node.is_dynamic for node in routine.nodes)
        routine.escapes = bool(self.escapes)
        lowest = min([*[node.lowest for node in routine.nodes], *self.escapes])
        # Compiled code keeps nothing below %rsp if it calls.
        if routine.escapes and not (routine.is_compiled and any(map(_calls, routine.nodes))):
            lowest -= RED_ZONE
        highest = max([offset + WORD for offset in self.escapes if offset >= 0], default=0)
        for access in self.accesses:
            lowest = min(lowest, access.offset)
            highest = max(highest, access.offset + access.size)
            routine.reads_return_address |= access.offset < WORD and access.offset + access.size > 0
        for node in routine.nodes:
            if node.plan is not None and node.ending == routines.CALLS_LIBRARY:
                node.words = node.plan.words if node.plan.exact else self._words_passed(node)
                top = callee_top(node)
                if top is not None and node.words:
                    self.pinned.append((top + WORD, top + WORD + WORD * node.words))
                    highest = max(highest, self.pinned[-1][1])
        if routine.pops < 0:
            self.pinned.append((routine.pops, 0))  # results that it leaves on the stack
        routine.lowest = lowest
        routine.reach = max(routine.reach, highest)
        routine.is_open |= routine.is_dynamic or any(offset >= 0 for offset in self.escapes)
        if not routine.is_compiled:
            routine.is_open |= any(self._pushed_from(offset)[-1:] == [-WORD] for offset in self.escapes)
        # Hand-written code may hand back a pointer into its dead frame, or read what its caller left there.
        is_loose = not self.is_tidy and (routine.escapes or self._reads_leftovers())
        routine.is_borrower |= routine.is_start or routine.is_open or routine.reach > 0 or is_loose

    def _reads_leftovers(self) -> bool:
        return any(offset < 0 and how & STORES == 0 for offset, how in self.words.items())

    def _pushed_from(self, offset: int) -> list[int]:
        """The pushed words that follow one another from an offset up."""
        word = offset & -WORD
        pushed: list[int] = []
        while self.words.get(word, 0) & PUSHES and len(pushed) < _MAX_RUN:
            pushed.append(word)
            word += WORD
        return pushed

    def passes_words(self, node: Node) -> bool:
        return node.ending == routines.TAIL_CALLS or self._words_stored(node) > 0

    def _words_passed(self, node: Node) -> int:
        if node.top is None:
            return max(_UNTRACKED_WORDS, len(node.run.actions))
        is_unknown_import = node.run.symbol != 0 and node.plan is not None and node.plan.prototype is None
        return max(
            self._words_stored(node), _FORWARDED_WORDS if node.run.is_tail and is_unknown_import else 0
        )

    def _words_stored(self, node: Node) -> int:
        """How many words above a call look like arguments: pushed, stored just before, or never read."""
        top = callee_top(node)
        if top is None:
            return 0
        sources = [node] if node.run.actions else node.predecessors
        fresh = {each.offset & -WORD for source in sources for each in source.accesses if each.how & STORES}
        word = first = top + WORD & -WORD
        count = 0
        while (how := self.words.get(word, 0)) & STORES and word - first < _MAX_RUN * WORD:
            is_save = how & KEEPS != 0 and (word in self.restored or self._is_frame_link(node, word))
            if is_save and self.is_tidy:
                break
            word += WORD
            if how & PUSHES or how & LOADS == 0 or word - WORD in fresh:
                count = (word - first) // WORD
        return count

    def _is_frame_link(self, node: Node, word: int) -> bool:
        return word == node.frame_pointer == -WORD

    def choose_values(self) -> bool:
        """Says whether a save turned out to be one that cannot be trusted."""
        routine = self.routine
        exposed: set[int] = set()  # saves that others may read
        untrusted: set[int] = set()  # and those that they may change
        escapes = routine.escapes or routine.is_dynamic or routine.calls_setjmp
        if not routine.is_compiled:
            for offset in self.escapes:
                untrusted.update(self._pushed_from(offset))
        for node in routine.nodes:
            callee, top = node.callee, callee_top(node)
            if callee is None or top is None or not callee.is_borrower:
                continue
            self.pinned.append((_NO_LIMIT, top + callee.reach))
            touched = [
                word for word in self._pushed_from(top + WORD) if callee.is_open or word < top + callee.reach
            ]
            (exposed if callee.is_compiled else untrusted).update(touched)
            if not callee.is_compiled:
                untrusted.update(word for word in self.restored if word < top + callee.reach)
            escapes |= callee.is_open

        by_offset: dict[int, list[Access]] = {}
        for access in self.accesses:
            by_offset.setdefault(access.offset, []).append(access)
        routine.promoted, routine.elided = {}, set()
        distrusts = False
        slots = sorted(self._separate_slots(by_offset), key=lambda slot: -len(by_offset[slot[0]]))
        most = max(_MIN_VALUES, _VALUE_BUDGET // len(routine.nodes))
        for offset, size in slots:
            accesses = by_offset[offset]
            kept = [access for access in accesses if access.how & KEEPS]
            is_private = len(kept) == len(accesses) and offset in self.restored
            if kept and kept[0].register == RBP and self.is_tidy:
                exposed.discard(offset)
                untrusted.discard(offset)
            if routine.is_dynamic or offset in exposed or offset in untrusted or (escapes and not is_private):
                continue
            if len(routine.promoted) < most or is_private:
                routine.promoted[offset] = size
                if len(kept) == len(accesses):
                    routine.elided.add(offset)
        for access in self.accesses:
            if access.target == NONE or access.offset in routine.elided:
                continue
            is_safe = access.offset not in untrusted and (access.offset in self.restored or not escapes)
            if not is_safe and not (access.register == RBP and self.is_tidy):
                routine.untrusted.add(access.offset)
                distrusts = True
        return distrusts

    def _separate_slots(self, by_offset: dict[int, list[Access]]) -> list[tuple[int, int]]:
        """Those below the return address that overlap no other and no pin, and are stored as a whole."""
        spans = [(offset, offset + max(each.size for each in found)) for offset, found in by_offset.items()]
        marked = sorted([(start, end, True) for start, end in spans] + [(*pin, False) for pin in self.pinned])
        slots: list[tuple[int, int]] = []
        covered = _NO_LIMIT
        for position, (start, end, is_slot) in enumerate(marked):
            following = marked[position + 1][0] if position + 1 < len(marked) else 0
            if is_slot and covered <= start and end <= min(following, 0):
                sizes = {access.size for access in by_offset[start] if access.how & STORES}
                if sizes == {end - start}:
                    slots.append((start, end - start))
            covered = max(covered, end)
        return slots


def _spread_to_callers(everyone: list[Routine]) -> None:
    """A callee that reaches past its caller's frame makes that a borrower too."""
    pending = [routine for routine in everyone if routine.is_borrower]
    while pending:
        callee = pending.pop()
        for node in callee.callers:
            caller, top = node.routine, callee_top(node)
            is_tail = node.ending == routines.TAIL_CALLS
            if top is None or not (is_tail or top + callee.reach > 0):
                continue
            before = (caller.is_borrower, caller.reach, caller.is_open, caller.reads_return_address)
            caller.is_borrower = True
            # A cycle of calls that each pop more than they push must not make it grow for ever.
            caller.reach = max(caller.reach, min(top + callee.reach, max(callee.reach, _MAX_RUN * WORD)))
            caller.is_open |= callee.is_open
            caller.reads_return_address |= is_tail and callee.reads_return_address
            if before != (caller.is_borrower, caller.reach, caller.is_open, caller.reads_return_address):
                pending.append(caller)


def _find_needs(everyone: list[Routine]) -> None:
    waiting = dict.fromkeys(everyone, 0)
    for routine in everyone:
        routine.need = -routine.lowest
        if routine.is_borrower:
            for node in routine.callers:
                waiting[node.routine] += 1
    ready = [routine for routine in everyone if waiting[routine] == 0 and not routine.is_dynamic]
    for callee in ready:
        for node in callee.callers if callee.is_borrower else ():
            caller = node.routine
            caller.need = max(caller.need, callee.need - (callee_top(node) or 0))
            waiting[caller] -= 1
            if waiting[caller] == 0 and not caller.is_dynamic:
                ready.append(caller)
    unbounded = list(set(everyone) - set(ready))
    for routine in unbounded:
        routine.is_unbounded = routine.is_borrower = True
    for routine in unbounded:
        for node in routine.callers:
            if not node.routine.is_unbounded:
                node.routine.is_unbounded = node.routine.is_borrower = True
                unbounded.append(node.routine)
