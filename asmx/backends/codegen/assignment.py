"""Putting an allocation into the code: physical registers, spills, and moves in place of copies."""

from heapq import heappop, heappush
from typing import Final

from asmx.backends.codegen import machine as m
from asmx.backends.codegen.allocator import IN_MEMORY, Allocation
from asmx.backends.codegen.machine import FIRST_VECTOR, FIRST_VIRTUAL, Instruction, Place, Routine
from asmx.backends.moves import sequence
from asmx.ir.arithmetic import align_up

# A location is a physical register, or this plus an offset among the spills.
_FIRST_IN_MEMORY: Final = 128
_SPARE: Final = -1


def assign_registers(routine: Routine) -> None:
    _Assignment(routine, Allocation(routine)).run()


class _Assignment:
    def __init__(self, routine: Routine, allocation: Allocation) -> None:
        self.routine = routine
        self.allocation = allocation
        self.code: list[Instruction] = []
        self.homes: dict[int, int] = {}  # the location in memory of each register that needs one
        self.spare = 0
        self.saves: dict[int, list[int]] = {}  # by instruction: the registers to keep across a call
        self._find_saves()
        self._find_homes()
        assigned = allocation.assigned
        self.locations = [
            assigned[root] if assigned[root] != IN_MEMORY else self.homes.get(root, IN_MEMORY)
            for root in allocation.roots
        ]

    def run(self) -> None:
        allocation, locations = self.allocation, self.locations
        busy = {*allocation.reloads, *allocation.spills, *self.saves}
        for register in self.routine.leaves:
            if locations[register] != IN_MEMORY:
                self._reload(locations[register], register)
        index = 0
        for block in self.routine.blocks:
            for instruction in block.code:
                if instruction.kind == m.COPY:
                    self._copy(instruction)
                else:
                    instruction.defs = [locations[register] for register in instruction.defs]
                    instruction.uses = [locations[register] for register in instruction.uses]
                    if index in busy:
                        self._surround(instruction, index)
                    else:
                        self.code.append(instruction)
                index += 1
            block.code, self.code = self.code, []
            index += 1
        self._find_saved_registers()

    def _find_saves(self) -> None:
        liveness = self.allocation.liveness
        for register in dict.fromkeys(self.allocation.crossing):
            if self.allocation.assigned[register] in self.routine.registers_like(register).volatile:
                ranges = liveness.ranges[register]
                for at in range(0, len(ranges), 2):
                    for call in liveness.calls_within(ranges[at], ranges[at + 1]):
                        self.saves.setdefault(liveness.calls[call] >> 1, []).append(register)

    def _find_homes(self) -> None:
        """A home serves another register once its last one has ended."""
        ranges, assigned = self.allocation.liveness.ranges, self.allocation.assigned
        needy = {
            each for each in range(FIRST_VIRTUAL, len(ranges)) if ranges[each] and assigned[each] == IN_MEMORY
        }
        for registers in self.saves.values():
            needy.update(registers)
        vacancies: dict[int, list[tuple[int, int]]] = {8: [], 16: []}
        for start, register in sorted(
            [(ranges[each][0], each) for each in needy.difference(self.routine.leaves)]
        ):
            size = 16 if self.routine.is_vector[register] else 8
            vacant = vacancies[size]
            if vacant and vacant[0][0] <= start and not self.routine.returns_twice:
                self.homes[register] = heappop(vacant)[1]
            else:
                self.homes[register] = self._new_home(size)
            heappush(vacant, (ranges[register][-1], self.homes[register]))

    def _new_home(self, size: int) -> int:
        frame = self.routine.frame
        frame.spills = align_up(frame.spills, size) + size
        return _FIRST_IN_MEMORY + frame.spills - size

    def _find_saved_registers(self) -> None:
        routine = self.routine
        changed = set(self.allocation.assigned[FIRST_VIRTUAL:])
        changed.update([each for each in range(FIRST_VIRTUAL) if self.allocation.liveness.ranges[each]])
        for registers in (routine.target.general, routine.target.vector):
            changed.add(registers.scratch)
            if routine.frame.calls:
                changed.update(registers.volatile)
        routine.frame.saved = [register for register in routine.convention.kept if register in changed]

    def _surround(self, instruction: Instruction, index: int) -> None:
        allocation, locations = self.allocation, self.locations
        saved = self.saves.get(index, [])
        for stand_in, register in allocation.reloads.get(index, []):
            self._reload(locations[stand_in], register)
        for register in saved:
            if register in self.homes:
                self._move(self.homes[register], locations[register], False)
        self.code.append(instruction)
        for register in saved:
            self._reload(locations[register], register)
        for stand_in, register in allocation.spills.get(index, []):
            self._move(self.homes[register], locations[stand_in], False)

    def _reload(self, physical: int, register: int) -> None:
        if register in self.homes:
            self._move(physical, self.homes[register], False)
        else:
            self._make_leaf(physical, register, keep_flags=True)

    def _make_leaf(self, physical: int, register: int, keep_flags: bool) -> None:
        self.code.append(Instruction(m.LEAF, "", int(keep_flags), [physical], []))
        self.code[-1].leaf = self.routine.leaves[register]

    def _copy(self, copy: Instruction) -> None:
        routine, locations = self.routine, self.locations
        sources: dict[int, int] = {}
        vectors: set[int] = set()
        leaves: list[tuple[int, int]] = []
        for at, register in enumerate(copy.uses):
            destination = locations[copy.defs[at]]
            if register in routine.leaves:
                leaves.append((destination, register))
            elif destination != locations[register]:
                sources[destination] = locations[register]
                if routine.is_vector[register]:
                    vectors.add(destination)
        if sources:
            self._move_at_once(sources, vectors)
        for destination, register in leaves:
            direct = (
                destination < FIRST_VIRTUAL and (destination >= FIRST_VECTOR) == routine.is_vector[register]
            )
            physical = destination if direct else routine.registers_like(register).scratch
            self._make_leaf(physical, register, keep_flags=False)
            if not direct:
                self._move(destination, physical, False)

    def _move_at_once(self, sources: dict[int, int], vectors: set[int]) -> None:
        target = self.routine.target
        # A move from memory to memory needs the scratch register, so a cycle cannot have it.
        through_memory = any(min(move) >= _FIRST_IN_MEMORY for move in sources.items())
        spare = 0
        for destination, source in sequence(sources, _SPARE):
            if destination == _SPARE:
                # The source is in a cycle, so it is a destination too.
                spare = (target.vector if source in vectors else target.general).scratch
                if through_memory:
                    spare = self.spare = self.spare or self._new_home(16)
                self._move(spare, source, source in vectors)
            else:
                self._move(destination, spare if source == _SPARE else source, destination in vectors)

    def _move(self, destination: int, source: int, is_vector: bool) -> None:
        """`is_vector` matters only if both are in memory."""
        if destination < _FIRST_IN_MEMORY and source < _FIRST_IN_MEMORY:
            self.code.append(Instruction(m.MOVE, "", 8, [destination], [source]))
            return
        target = self.routine.target
        physical = min(destination, source)
        if physical >= _FIRST_IN_MEMORY:
            physical = (target.vector if is_vector else target.general).scratch
        size = 16 if physical >= FIRST_VECTOR else 8
        if source >= _FIRST_IN_MEMORY:
            self.code.append(Instruction(m.RELOAD, "", size, [physical], []))
            self.code[-1].place = Place(m.SPILLS, source - _FIRST_IN_MEMORY)
        if destination >= _FIRST_IN_MEMORY:
            self.code.append(Instruction(m.SPILL, "", size, [], [physical]))
            self.code[-1].place = Place(m.SPILLS, destination - _FIRST_IN_MEMORY)
