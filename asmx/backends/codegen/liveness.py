"""Where each register is live, and what it would cost to keep it in memory.

Instruction i reads at position 2i and writes at 2i + 1. A register's ranges are one flat list:
start, end, start, end..., each end the first position at which it is free again.
"""

from bisect import bisect_left
from typing import Final

from asmx.backends.codegen import machine as m
from asmx.backends.codegen.machine import FIRST_VIRTUAL, Instruction, Routine

# Far more than fit in registers. Further values that live through a block stay in memory, and need no ranges,
# which keeps the work linear.
_MOST_LIVE_THROUGH = 200  # a test lowers it
_BLOCK_END: Final = Instruction(m.PLAIN, "", 0, [], [])


class Liveness:
    def __init__(self, routine: Routine) -> None:
        count = len(routine.is_vector)
        self.instructions: list[Instruction] = []  # with a filler after each block
        self.frequencies: list[int] = []  # of each instruction
        self.ranges: list[list[int]] = [[] for _ in range(count)]
        self.weights = [0] * count
        self.mentions: list[list[int]] = [[] for _ in range(count)]  # instructions other than copies
        self.copies: list[tuple[int, int, int]] = []  # frequency, and two registers that had best be one
        self.calls: list[int] = []  # the position at which each writes
        self.crowded_out: list[int] = []
        self._call_frequencies = [0]  # the sum before each call
        self._starts: list[int] = []  # of each block, and the end of the last
        self._block_of: list[int] = []  # of each instruction
        self._live_in: dict[int, list[int]] = {}  # the blocks that use a register before they set it
        self._scan(routine)
        self.end = self._starts[-1]
        predecessors: list[list[int]] = [[] for _ in routine.blocks]
        for block in routine.blocks:
            for successor in block.successors:
                predecessors[successor.id].append(block.id)
        crowds = [0] * len(predecessors)
        for register, blocks in self._live_in.items():
            if register >= FIRST_VIRTUAL and register not in routine.leaves:
                self._extend(register, blocks, predecessors, crowds)

    def calls_within(self, start: int, end: int) -> range:
        return range(bisect_left(self.calls, start + 1), bisect_left(self.calls, end))

    def frequency_of_calls(self, ranges: list[int]) -> int:
        """How often a value must survive a call."""
        total = 0
        calls, sums = self.calls, self._call_frequencies
        for at in range(0, len(ranges), 2):
            total += sums[bisect_left(calls, ranges[at + 1])] - sums[bisect_left(calls, ranges[at] + 1)]
        return total

    def _scan(self, routine: Routine) -> None:
        """Finds the ranges within each block."""
        ranges, weights, mentions, instructions = self.ranges, self.weights, self.mentions, self.instructions
        last_block = [-1] * len(ranges)
        for block in routine.blocks:
            start, frequency = 2 * len(instructions), block.frequency
            self._starts.append(start)
            for instruction in block.code:
                index, kind = len(instructions), instruction.kind
                instructions.append(instruction)
                written = 2 * index + 1
                for register in instruction.uses:
                    end = written + 1 if is_read_late(instruction, register) else written
                    if last_block[register] == block.id:
                        ranges[register][-1] = end
                    else:
                        last_block[register] = block.id
                        ranges[register] += (start, end)
                        self._live_in.setdefault(register, []).append(block.id)
                    weights[register] += frequency
                    if kind != m.COPY:
                        mentions[register].append(index)
                for register in instruction.defs:
                    last_block[register] = block.id
                    ranges[register] += (written, written + 1)
                    weights[register] += frequency
                    if kind != m.COPY:
                        mentions[register].append(index)
                if kind != m.PLAIN:
                    self._note(instruction, written, frequency)
            instructions.append(_BLOCK_END)
            self._block_of += [block.id] * (len(block.code) + 1)
            self.frequencies += [frequency] * (len(block.code) + 1)
        self._starts.append(2 * len(instructions))

    def _note(self, instruction: Instruction, written: int, frequency: int) -> None:
        kind = instruction.kind
        if kind == m.COPY:
            for at, register in enumerate(instruction.defs):
                self.copies.append((frequency + 1, register, instruction.uses[at]))
        elif kind == m.TIED or kind == m.COMMUTING:
            self.copies.append((frequency, instruction.defs[0], instruction.uses[0]))
            if kind == m.COMMUTING:
                self.copies.append((frequency, instruction.defs[0], instruction.uses[1]))
        elif kind == m.CALL:
            self.calls.append(written)
            self._call_frequencies.append(self._call_frequencies[-1] + frequency)

    def _extend(
        self, register: int, work: list[int], predecessors: list[list[int]], crowds: list[int]
    ) -> None:
        """Follows a register back from the blocks that need it to those that set it."""
        ranges, starts = self.ranges[register], self._starts
        last_end = {self._block_of[ranges[at] >> 1]: at + 1 for at in range(0, len(ranges), 2)}
        while work:
            for source in predecessors[work.pop()]:
                at = last_end.get(source, 0)
                if at:
                    ranges[at] = starts[source + 1]
                elif crowds[source] == _MOST_LIVE_THROUGH:
                    self.crowded_out.append(register)
                    self.ranges[register] = [0, self.end]
                    return
                else:
                    crowds[source] += 1
                    ranges += (starts[source], starts[source + 1])
                    last_end[source] = len(ranges) - 1
                    work.append(source)
        # Ranges never overlap, so sorting their bounds keeps the pairs. Those that touch become one.
        ranges.sort()
        joined: list[int] = []
        for bound in ranges:
            if joined and joined[-1] == bound:
                joined.pop()
            else:
                joined.append(bound)
        self.ranges[register] = joined


def is_read_late(instruction: Instruction, register: int) -> bool:
    """Whether a use is still needed when the defs are written."""
    kind = instruction.kind
    return kind == m.EARLY or (kind == m.TIED and register != instruction.uses[0])
