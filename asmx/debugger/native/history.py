"""What it takes to undo the steps of a process.

A single step keeps the registers and the few bytes that its instruction can write. A run at full speed
keeps only the pages that differ from a checkpoint at its start, or after its last system call. Nothing
from outside came in since then, so when somebody steps back into the run, it can be repeated step by step.
"""

from collections import deque
from collections.abc import Callable
from typing import Final, NamedTuple

from asmx.debugger.native import ptrace
from asmx.debugger.native.anatomy import MAX_LENGTH, Anatomy
from asmx.debugger.native.regions import PAGE, regions_of
from asmx.debugger.native.registers import FLAG_BITS, SHOWN
from asmx.debugger.native.tracee import INTERRUPTED, STEPPED, Event, Tracee

KEPT_STEPS: Final = 20_000
MAX_REPEATED_STEPS: Final = 50_000
MAX_CHECKPOINT: Final = 32 << 20
_MAX_KEPT_BYTES: Final = 256 << 20
_ARITHMETIC_FLAGS: Final = sum(1 << bit for bit in FLAG_BITS.values())
_PUSHF: Final = (0, 0x9C)

# Kinds of change.
STEP: Final = "step"
EDIT: Final = "edit"
RUN: Final = "run"


class Change(NamedTuple):
    """What was there before it."""

    kind: str
    registers: dict[str, int]
    extended_state: bytes
    memory: list[tuple[int, bytes]]

    @property
    def size(self) -> int:
        return sum(len(data) for _, data in self.memory)


class History:
    """`barrier` says why there is nothing before the oldest change."""

    def __init__(self, tracee: Tracee, is_own: Callable[[int], bool]) -> None:
        self._tracee = tracee
        self._is_own = is_own
        self._size = 0
        self.changes: deque[Change] = deque()
        self.barrier = ""

    def forget(self, barrier: str) -> None:
        self.changes.clear()
        self._size = 0
        self.barrier = barrier

    def begin(self, kind: str, spans: list[tuple[int, int]]) -> Change:
        tracee = self._tracee
        state = ptrace.extended_state(tracee.thread)
        if self.changes and self.changes[-1].extended_state == state:
            state = self.changes[-1].extended_state  # one copy for many steps
        memory = [
            (at, tracee.read_padded(at, size) if size <= PAGE else tracee.read(at, size))
            for at, size in spans
        ]
        return Change(kind, tracee.registers(), state, memory)

    def checkpoint(self, kind: str) -> Change | None:
        """All writable memory, unless that is too much or others can change it."""
        regions = [each for each in regions_of(self._tracee.thread) if each.permissions[1] == "w"]
        spans = [(each.start, each.end - each.start) for each in regions]
        is_shared = len(self._tracee.threads) > 1 or any(each.permissions[3] == "s" for each in regions)
        if is_shared or sum(size for _, size in spans) > MAX_CHECKPOINT:
            return None
        return self.begin(kind, spans)

    def add(self, change: Change) -> None:
        self.changes.append(change)
        self._size += change.size
        while len(self.changes) > KEPT_STEPS or self._size > _MAX_KEPT_BYTES:
            self._size -= self.changes.popleft().size
            self.barrier = "older steps are not kept"

    def add_since(self, checkpoint: Change | None) -> None:
        now = checkpoint and self.checkpoint(STEP)
        if checkpoint is None or now is None:
            self.forget("a run is not recorded when it has threads, many system calls or over 32 MiB of data")
        else:
            self.add(checkpoint._replace(memory=_differences(checkpoint, now)))

    def step(self, registers: dict[str, int], anatomy: Anatomy) -> Event:
        """Takes a step that can be undone."""
        tracee = self._tracee
        spans = anatomy.writable_spans(registers)
        before = self.checkpoint(STEP) if spans is None else self.begin(STEP, spans)
        event = tracee.step()
        if event.kind != STEPPED:
            return event
        if anatomy.opcode == _PUSHF:  # the trap flag is the debugger's, not the program's
            address = tracee.registers()["rsp"] + 1
            tracee.write(address, bytes([tracee.read(address, 1)[0] & ~1]))
        if spans is None or before is None:
            self.add_since(before)
        else:
            changed = [(at, old) for at, old in before.memory if tracee.read_padded(at, len(old)) != old]
            self.add(before._replace(memory=changed))
        return event

    def undo(self) -> Change:
        change = self.changes.pop()
        self._size -= change.size
        self._restore(change)
        return change

    def _restore(self, change: Change) -> None:
        for address, data in change.memory:
            self._tracee.write(address, data)
        self._tracee.set_registers(change.registers)
        ptrace.set_extended_state(self._tracee.thread, change.extended_state)

    def last_own(self) -> Change | None:
        """Where a step back would go."""
        return next((each for each in reversed(self.changes) if self._is_own(each.registers["rip"])), None)

    def spell_out_run(self, is_cancelled: Callable[[], bool]) -> bool:
        """Replaces the last change, a run, with its steps. The process ends up as it was."""
        end = self.checkpoint(STEP)
        if end is None:
            return False
        signals, self._tracee.signals = self._tracee.signals, {}
        run = self.undo()
        earlier = self.changes.copy(), self._size, self.barrier
        succeeded = self._repeat_until(end, is_cancelled)
        if not succeeded:
            self._restore(end)
            self.changes, self._size, self.barrier = earlier
            self.add(run)
        self._tracee.signals = signals
        return succeeded

    def _repeat_until(self, end: Change, is_cancelled: Callable[[], bool]) -> bool:
        tracee = self._tracee
        goal = _visible(end.registers)
        stretch: Change | None = None  # a library call or a `rep`, which is undone as one step
        for _ in range(MAX_REPEATED_STEPS):
            registers = tracee.registers()
            arrived = _visible(registers) == goal and self._is_like(end)
            is_own = self._is_own(registers["rip"])
            if stretch is not None and (arrived or (is_own and registers["rip"] != stretch.registers["rip"])):
                self.add_since(stretch)
                stretch = None
            anatomy = Anatomy(tracee.read(registers["rip"], MAX_LENGTH))
            if arrived or anatomy.is_system_call or is_cancelled():
                return arrived
            if not is_own or anatomy.repeats:
                stretch = stretch or self.checkpoint(STEP)
            event = tracee.step() if stretch else self.step(registers, anatomy)
            if event.kind not in (STEPPED, INTERRUPTED):
                break
        return False

    def _is_like(self, end: Change) -> bool:
        """Memory that the kernel changes as it pleases does not count."""
        ignored, size = ptrace.scheduling_area(self._tracee.thread)
        for address, expected in end.memory:
            found = self._tracee.read(address, len(expected))
            at = ignored - address if 0 <= ignored - address < len(expected) else len(expected)
            if found[:at] != expected[:at] or found[at + size :] != expected[at + size :]:
                return False
        return True


def _visible(registers: dict[str, int]) -> list[int]:
    return [*(registers[name] for name in SHOWN), registers["rflags"] & _ARITHMETIC_FLAGS]


def _differences(before: Change, after: Change) -> list[tuple[int, bytes]]:
    """The pages of `before` that changed. Without a system call only the stack grows, downwards."""
    by_end = {address + len(data): data for address, data in before.memory}
    pages = []
    for address, new in after.memory:
        old = by_end.get(address + len(new), b"").rjust(len(new), b"\0")
        if old != new:
            offsets = [at for at in range(0, len(new), PAGE) if old[at : at + PAGE] != new[at : at + PAGE]]
            pages += [(address + at, old[at : at + PAGE]) for at in offsets]
    return pages
