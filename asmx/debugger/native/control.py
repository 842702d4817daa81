"""Moves a process: by instructions, by lines, backwards, and at full speed."""

import signal
from threading import Event as Flag
from typing import Final

from asmx.debugger.core import BREAKPOINT, CRASHED, ENDED, PAUSED, Stop
from asmx.debugger.native import ptrace
from asmx.debugger.native.anatomy import MAX_LENGTH, Anatomy
from asmx.debugger.native.code_map import CodeMap, Row
from asmx.debugger.native.crashes import explain, signal_name
from asmx.debugger.native.history import EDIT, MAX_CHECKPOINT, MAX_REPEATED_STEPS, RUN, STEP, Change, History
from asmx.debugger.native.regions import regions_of
from asmx.debugger.native.tracee import (
    EXITED,
    INTERRUPTED,
    SIGNALLED,
    STEPPED,
    SYSTEM_CALL,
    TRAPPED,
    Event,
    Tracee,
)
from asmx.debugger.native.unwinding import Stopped, own_frame
from asmx.debugger.values import Watches
from asmx.diagnostics import Problem
from asmx.elf.crash_handler import CRASH_SIGNALS

_ENTERING: Final = (1 << 64) - 38  # %rax at the start of a system call
_STEPS_THROUGH_LIBRARY: Final = 20_000
# A run pays for checkpoints until they add up to this much: some tens of milliseconds.
_CHECKPOINT_BUDGET: Final = MAX_CHECKPOINT
_CHECKPOINT_OVERHEAD: Final = 1 << 18
_NOT_REPEATED: Final = f"the run took over {MAX_REPEATED_STEPS:,} steps, or depended on the time or on chance"
_AFTER_SYSTEM_CALL: Final = "a system call came before this, and the kernel cannot undo it"
_AFTER_LIBRARY: Final = "a library call came before this, and its system calls cannot be undone"


class Control:
    """The private moves return None when they arrive, and a Stop when something else came first."""

    def __init__(self, tracee: Tracee, code_map: CodeMap, breakpoints: set[int], pausing: Flag) -> None:
        self._tracee = tracee
        self._map = code_map
        self._breakpoints = breakpoints
        self._pausing = pausing
        self.history = History(tracee, code_map.is_own)
        self.watches = Watches(tracee.read, "little")
        self.end: Stop | None = None

    def stopped(self) -> Stopped:
        tracee = self._tracee
        return Stopped(tracee.thread, tracee.registers(), regions_of(tracee.thread), tracee.read)

    def _address(self) -> int:
        return self._tracee.registers()["rip"]

    def start(self, address: int | None) -> Stop:
        stop = self._run(address) if address not in (None, self._address()) else None
        self.history.forget("this is the start of the program")
        return stop or Stop()

    def _prepare(self) -> None:
        if self.end is not None:
            raise Problem(f"{self.end.message}; `r` starts it again")
        self.watches.look()

    def step(self) -> Stop:
        self._prepare()
        return self._step(over_calls=False) or self._breakpoint() or Stop()

    def step_over(self) -> Stop:
        """To the next line. A line that jumps back to its own start has come to an end too."""
        self._prepare()
        start = self._map.row_at(self._address())
        while not (stop := self._step(over_calls=True) or self._breakpoint()):
            row = self._map.row_at(self._address())
            if self._pausing.is_set() or start is None or row is None or _is_new_line(start, row):
                break
        return stop or Stop()

    def resume(self) -> Stop:
        self._prepare()
        return self._run() or Stop()

    def step_back(self) -> Stop:
        self._prepare()
        history = self.history
        is_exact = True
        while is_exact and history.changes and history.changes[-1].kind == RUN:
            is_exact = history.spell_out_run(self._pausing.is_set)
        goal = history.last_own()
        if self._pausing.is_set():
            return Stop()
        if goal is None and not is_exact:
            raise Problem(f"cannot step back: {_NOT_REPEATED}")
        if goal is None:
            raise Problem(f"cannot step back: {history.barrier}")
        self._tracee.signals.pop(self._tracee.thread, None)
        while (change := history.undo()) is not goal and change.kind != EDIT:
            pass
        if not is_exact:
            return Stop(PAUSED, f"went back to where the run began: {_NOT_REPEATED}")
        return Stop(PAUSED, "undid an edit" if change.kind == EDIT else "")

    def before_edit(self, spans: list[tuple[int, int]]) -> None:
        self._prepare()
        self._tracee.signals.pop(self._tracee.thread, None)  # the edit may cure the crash
        self.history.add(self.history.begin(EDIT, spans))

    def _breakpoint(self) -> Stop | None:
        return Stop(BREAKPOINT) if self._address() in self._breakpoints else None

    def _step(self, over_calls: bool) -> Stop | None:
        registers = self._tracee.registers()
        address = registers["rip"]
        row = self._map.row_at(address)
        if row is None:
            return self._leave_library()
        anatomy = Anatomy(self._tracee.read(address, MAX_LENGTH))
        if anatomy.is_system_call:
            return self._run(address + 2, kind=STEP)
        if row.instruction and (anatomy.repeats or (over_calls and anatomy.is_call)):
            return self._run(row.address + row.size, registers["rsp"], RUN if anatomy.is_call else STEP)
        while True:
            if self._tracee.thread in self._tracee.signals:
                self.history.forget("a signal came before this")
                event = self._tracee.step()
            else:
                event = self.history.step(registers, anatomy)
            stop = self._judge(event)
            if stop or event.kind == STEPPED:
                return stop or (None if self._map.is_own(self._address()) else self._leave_library())

    def _leave_library(self) -> Stop | None:
        frame = own_frame(self._map, self.stopped())
        was_return = (last := self.history.last_own()) and self._was_return(last)
        if frame is not None and not was_return:
            return self._run(frame.registers["rip"], frame.registers["rsp"], STEP)
        # A return from a callback or from `main`: the library may call the program again.
        for _ in range(_STEPS_THROUGH_LIBRARY):
            if stop := self._judge(self._tracee.step()):
                return stop
            self.history.forget("the program returned into a library before this")
            if self._map.is_own(self._address()):
                return None
        return self._run()

    def _was_return(self, change: Change) -> bool:
        return Anatomy(self._tracee.read(change.registers["rip"], MAX_LENGTH)).is_return

    def _run(self, goal: int | None = None, stack: int = 0, kind: str = RUN) -> Stop | None:
        """At full speed, until this thread is at `goal` with its stack pointer at or above `stack`."""
        tracee, history = self._tracee, self.history
        thread = tracee.thread
        traps = self._breakpoints | ({goal} if goal is not None else set())
        checkpoint = history.checkpoint(kind)
        budget = _CHECKPOINT_BUDGET
        tracee.set_traps(traps)
        is_at_trap = self._address() in traps
        while True:
            if is_at_trap:
                event = self._step_off_trap(traps)
            else:
                event = tracee.run(checkpoint is not None or bool(self.watches.spans))
            stop = self._judge(event)
            if event.kind == SYSTEM_CALL and tracee.registers()["rax"] != _ENTERING and checkpoint:
                history.forget(
                    _AFTER_SYSTEM_CALL if self._map.is_own(self._address() - 1) else _AFTER_LIBRARY
                )
                budget -= checkpoint.size + _CHECKPOINT_OVERHEAD
                checkpoint = history.checkpoint(kind) if budget > 0 else None
            elif event.kind == SIGNALLED and stop is None:
                checkpoint = None
            is_at_trap = event.kind == TRAPPED
            if stop or (is_at_trap and (stop := self._breakpoint())):
                break
            if is_at_trap and tracee.thread == thread and tracee.registers()["rsp"] >= stack:
                break
        tracee.stop_all()
        tracee.set_traps(())
        if self.end is None:
            self._finish_run(checkpoint)
        return stop

    def _step_off_trap(self, traps: set[int]) -> Event:
        tracee = self._tracee
        tracee.stop_all()
        tracee.set_traps(())
        is_system_call = Anatomy(tracee.read(self._address(), MAX_LENGTH)).is_system_call
        while (event := tracee.step()).kind == INTERRUPTED and not self._pausing.is_set():
            pass
        tracee.set_traps(traps)
        return Event(SYSTEM_CALL) if is_system_call and event.kind == STEPPED else event

    def _finish_run(self, checkpoint: Change | None) -> None:
        if self._tracee.rewind_system_call():
            self.history.forget("the program is waiting in a system call")
        elif checkpoint is None or self._has_moved(checkpoint):
            self.history.add_since(checkpoint)

    def _has_moved(self, checkpoint: Change) -> bool:
        """Not so just after a system call, where there is no step to undo."""
        return checkpoint.kind == RUN or checkpoint.registers["rip"] != self._address()

    def _judge(self, event: Event) -> Stop | None:
        """Whether an event is one to stop for."""
        tracee = self._tracee
        if event.kind == EXITED:
            status = event.number
            ending = f"was killed by {signal_name(-status)}" if status < 0 else f"exited with {status}"
            self.end = Stop(ENDED, f"the program {ending}")
            return self.end
        if event.kind == INTERRUPTED:
            return Stop() if self._pausing.is_set() else None
        if event.kind == SIGNALLED and event.number == signal.SIGTRAP:
            del tracee.signals[tracee.thread]
            return Stop(BREAKPOINT, "the program has a breakpoint instruction of its own here")
        if event.kind == SIGNALLED and event.number in CRASH_SIGNALS:
            return Stop(CRASHED, explain(self._map, self.stopped(), ptrace.signal_info(tracee.thread)))
        return self.watches.change()

    def jump_to_nowhere(self) -> Row | None:
        """The instruction that sent the program to an address without code, if that can be told."""
        history = self.history
        while history.changes and history.changes[-1].kind == RUN:
            if not history.spell_out_run(self._pausing.is_set):
                return None
        last = history.last_own()
        return last and self._map.row_at(last.registers["rip"])


def _is_new_line(start: Row, row: Row) -> bool:
    return row.line is not None and (row.line != start.line or row.address == start.address)
