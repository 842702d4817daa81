"""Linear-scan register allocation, with holes in lifetimes.

Registers are taken in the order in which they start. Each gets a physical register that is free over all
its ranges, or takes one from holders that weigh less. A loser lives in memory, and each instruction that
names it gets a stand-in for that moment alone, which cannot lose. A value may cross calls in a volatile
register, if saving it around them costs less than living in memory.
"""

from array import array
from bisect import bisect_right
from typing import Final

from asmx.backends.codegen import machine as m
from asmx.backends.codegen.coalescing import coalesce
from asmx.backends.codegen.frequencies import ENTRY_FREQUENCY
from asmx.backends.codegen.liveness import Liveness, is_read_late
from asmx.backends.codegen.machine import FIRST_VIRTUAL, Routine

IN_MEMORY: Final = -1
_IMMOVABLE: Final = 1 << 200
_MAX_PARTNERS: Final = 8


class _Occupancy:
    """Who holds one physical register at each position."""

    def __init__(self, length: int) -> None:
        self.busy = bytearray(length)
        self.holders = array("i", bytes(4 * length))

    def is_free(self, ranges: list[int]) -> bool:
        at = 0
        while at < len(ranges) and self.busy.find(1, ranges[at], ranges[at + 1]) < 0:
            at += 2
        return at == len(ranges)

    def take(self, ranges: list[int], holder: int) -> None:
        one = array("i", [holder])
        for at in range(0, len(ranges), 2):
            start, end = ranges[at], ranges[at + 1]
            self.busy[start:end] = b"\1" * (end - start)
            self.holders[start:end] = one * (end - start)

    def release(self, ranges: list[int]) -> None:
        for at in range(0, len(ranges), 2):
            self.busy[ranges[at] : ranges[at + 1]] = bytes(ranges[at + 1] - ranges[at])


class Allocation:
    """`assigned[roots[r]]` is where register r lives: a physical register, or IN_MEMORY."""

    def __init__(self, routine: Routine) -> None:
        self.routine = routine
        self.liveness = Liveness(routine)
        self.roots, self._partners = coalesce(routine, self.liveness)
        self.assigned = list(range(FIRST_VIRTUAL)) + [IN_MEMORY] * (len(self.roots) - FIRST_VIRTUAL)
        # By instruction: the stand-ins to fill before it and to store after it, each with its loser.
        self.reloads: dict[int, list[tuple[int, int]]] = {}
        self.spills: dict[int, list[tuple[int, int]]] = {}
        self.crossing: list[int] = []  # the registers that live across a call
        self._occupancies: dict[int, _Occupancy] = {}
        self._scan()

    def _scan(self) -> None:
        ranges = self.liveness.ranges
        for register in range(FIRST_VIRTUAL):
            if ranges[register]:
                self.liveness.weights[register] = _IMMOVABLE
                self._occupancy(register).take(ranges[register], register)
        for register in self._unhoisted_leaves() + self.liveness.crowded_out:
            self._spill(register)
        waiting = [
            register
            for register in range(FIRST_VIRTUAL, len(ranges))
            if ranges[register] and self.liveness.weights[register]
        ]
        waiting.sort(key=lambda register: -ranges[register][0])
        while waiting:
            self._allocate(waiting.pop(), waiting)

    def _unhoisted_leaves(self) -> list[int]:
        """The leaves that loops use most are made once, at the entry. Gives the others."""
        liveness = self.liveness
        weights = liveness.weights
        for leaf in self.routine.leaves:
            # Making a leaf again is cheaper than a load.
            frequencies = [liveness.frequencies[index] for index in liveness.mentions[leaf]]
            in_loop = max(frequencies, default=0) > ENTRY_FREQUENCY
            weights[leaf] = sum(frequencies) // 2 if in_loop else 0
        leaves = sorted(self.routine.leaves, key=lambda leaf: -weights[leaf])
        hoisted = [leaf for leaf in leaves[: self.routine.target.hoisted_leaves] if weights[leaf]]
        for leaf in hoisted:
            liveness.ranges[leaf] = [0, liveness.end]
        return leaves[len(hoisted) :]

    def _occupancy(self, physical: int) -> _Occupancy:
        occupancy = self._occupancies.get(physical)
        if occupancy is None:
            occupancy = self._occupancies[physical] = _Occupancy(self.liveness.end)
        return occupancy

    def _choices(self, register: int) -> list[int]:
        registers = self.routine.registers_like(register)
        ranges = self.liveness.ranges[register]
        calls = self.liveness.frequency_of_calls(ranges) if ranges[-1] - ranges[0] > 1 else 0
        if not calls:
            return registers.all
        self.crossing.append(register)
        if self.routine.returns_twice or 2 * calls >= self.liveness.weights[register]:
            return registers.kept
        return registers.kept_first

    def _allocate(self, register: int, waiting: list[int]) -> None:
        choices = self._choices(register)
        if self._take_free(register, choices):
            return
        ranges = self.liveness.ranges[register]
        # Memory would not shorten a value that the next instruction uses.
        cheapest = _IMMOVABLE if ranges[-1] - ranges[0] <= 2 else self.liveness.weights[register]
        best = IN_MEMORY
        losers: list[int] = []
        for physical in choices:
            holders: list[int] = []
            cost = self._cost_of_evicting(self._occupancy(physical), ranges, cheapest, holders)
            if cost < cheapest:
                cheapest, best, losers = cost, physical, holders
        if best == IN_MEMORY:
            assert self.liveness.weights[register] < _IMMOVABLE, "an instruction needs too many registers"
            waiting += self._spill(register)
            return
        for loser in losers:
            self._occupancy(best).release(self.liveness.ranges[loser])
            self.assigned[loser] = IN_MEMORY
        self._assign(register, best)
        for loser in losers:
            if not self._take_free(loser, self._choices(loser)):
                waiting += self._spill(loser)

    def _take_free(self, register: int, choices: list[int]) -> bool:
        ranges = self.liveness.ranges[register]
        if register in self._partners:
            for partner in self._partners[register][:_MAX_PARTNERS]:
                physical = self.assigned[partner]
                if physical in choices and self._occupancy(physical).is_free(ranges):
                    self._assign(register, physical)
                    return True
        for physical in choices:
            if self._occupancy(physical).is_free(ranges):
                self._assign(register, physical)
                return True
        return False

    def _assign(self, register: int, physical: int) -> None:
        self.assigned[register] = physical
        self._occupancy(physical).take(self.liveness.ranges[register], register)

    def _cost_of_evicting(
        self, occupancy: _Occupancy, ranges: list[int], limit: int, holders: list[int]
    ) -> int:
        """Collects the holders that are in the way, but stops once they weigh as much as the limit."""
        cost = 0
        seen: set[int] = set()
        for at in range(0, len(ranges), 2):
            position = occupancy.busy.find(1, ranges[at], ranges[at + 1])
            while position >= 0:
                holder = occupancy.holders[position]
                if holder not in seen:
                    seen.add(holder)
                    holders.append(holder)
                    cost += self.liveness.weights[holder]
                    if cost >= limit:
                        return cost
                held = self.liveness.ranges[holder]
                position = occupancy.busy.find(1, held[bisect_right(held, position)], ranges[at + 1])
        return cost

    def _spill(self, register: int) -> list[int]:
        """Gives the stand-ins, which have yet to be allocated."""
        liveness, roots = self.liveness, self.roots
        liveness.weights[register] = 0
        first = len(roots)
        for index in dict.fromkeys(liveness.mentions[register]):
            instruction = liveness.instructions[index]
            named = [use for use in instruction.uses if roots[use] == register]
            if named:
                end = 2 * index + 1 + int(is_read_late(instruction, named[0]))
                stand_in = self._stand_in(register, 2 * index, end)
                instruction.uses = [stand_in if use in named else use for use in instruction.uses]
                self.reloads.setdefault(index, []).append((stand_in, register))
            for at, written in enumerate(instruction.defs):
                if roots[written] == register:
                    instruction.defs[at] = self._stand_in(register, 2 * index + 1, 2 * index + 2)
                    self.spills.setdefault(index, []).append((instruction.defs[at], register))
            if instruction.kind == m.TIED or instruction.kind == m.COMMUTING:
                written, read = roots[instruction.defs[0]], roots[instruction.uses[0]]
                self._partners.setdefault(written, []).append(read)
                self._partners.setdefault(read, []).append(written)
        return list(range(first, len(roots)))

    def _stand_in(self, register: int, start: int, end: int) -> int:
        stand_in = self.routine.new_register(self.routine.is_vector[register])
        self.roots.append(stand_in)
        self.assigned.append(IN_MEMORY)
        self.liveness.ranges.append([start, end])
        self.liveness.weights.append(_IMMOVABLE)
        return stand_in
