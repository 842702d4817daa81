"""A process under ptrace. Its threads stop together; the processes that it starts run on, but die with it."""

import fcntl
import os
import signal
import subprocess
import termios
from collections.abc import Iterable
from contextlib import suppress
from typing import Final, NamedTuple

from asmx.debugger.native import ptrace
from asmx.debugger.native.regions import PAGE
from asmx.diagnostics import AsmxError, Diagnostic, Problem
from asmx.elf.execute import callers_environment, memory_file

# Kinds of event.
STEPPED: Final = "stepped"  # also after a write to watched memory
TRAPPED: Final = "trapped"  # at a trap of ours, before its instruction
SYSTEM_CALL: Final = "system call"  # on the way in, and again on the way out
SIGNALLED: Final = "signalled"  # the signal is delivered when the thread goes on
INTERRUPTED: Final = "interrupted"
EXITED: Final = "exited"  # memory and registers can still be read

NO_SYSTEM_CALL: Final = (1 << 64) - 1
_INT3: Final = b"\xcc"
_SYSTEM_CALL_STOP: Final = signal.SIGTRAP | 0x80
_EXIT_THREAD: Final = 60
_RESTART_SYSCALL: Final = 219
# What an interrupted system call leaves in %rax until the kernel starts it again.
_RESTART_BLOCK: Final = (1 << 64) - 516
_RESTARTS: Final = ((1 << 64) - 512, (1 << 64) - 513, (1 << 64) - 514, _RESTART_BLOCK)
_WATCH_WORD_WRITES: Final = 0b1001
_WATCH_SLOTS: Final = 4


class Event(NamedTuple):
    """`number` is a signal or, at the end, the exit code: the negated signal if one killed the program."""

    kind: str
    number: int = 0


def _become_traced() -> None:
    fcntl.ioctl(0, termios.TIOCSCTTY, 0)
    signal.pthread_sigmask(signal.SIG_SETMASK, [])
    ptrace.fix_addresses()
    ptrace.request(ptrace.TRACEME, 0)


class Tracee:
    """`thread` is the one that stopped last. Only `read` and `interrupt` are for other threads of ours."""

    def __init__(self, image: bytes, argv: list[str], terminal: int) -> None:
        descriptor = memory_file(image)
        try:
            self._process = subprocess.Popen(
                argv, executable=f"/proc/self/fd/{descriptor}", env=callers_environment(), close_fds=False,
                stdin=terminal, stdout=terminal, stderr=terminal, start_new_session=True,
                preexec_fn=_become_traced,
            )  # fmt: skip
        except (OSError, subprocess.SubprocessError) as error:
            reason = error.strerror if isinstance(error, OSError) else "this system does not allow ptrace"
            raise AsmxError(Diagnostic(f"cannot start the program: {reason}")) from None
        finally:
            os.close(descriptor)
        self._process.returncode = 0  # the waiting is done here, not by `subprocess`
        self.pid = self.thread = self._process.pid
        if not os.WIFSTOPPED(os.waitpid(self.pid, ptrace.WAIT_FLAGS)[1]):
            raise AsmxError(Diagnostic("cannot start the program: it does not fit in memory"))
        ptrace.request(ptrace.SETOPTIONS, self.pid, 0, ptrace.OPTIONS)
        self._handle = os.pidfd_open(self.pid)
        self._memory = os.open(f"/proc/{self.pid}/mem", os.O_RDWR)
        self.threads = {self.pid}
        self.signals: dict[int, int] = {}  # held for each thread
        self._running: set[int] = set()
        self._descendants: set[int] = set()
        self._newborn: set[int] = set()  # stopped before their parent told of them
        self._traps: dict[int, bytes] = {}
        self._watched: list[int] = []
        self._is_replaced = False
        self._end: Event | None = None

    def close(self) -> None:
        for each in self.threads | self._descendants | self._newborn:
            self._kill(each)
        with suppress(ChildProcessError):
            while True:
                thread, status = os.waitpid(-1, ptrace.WAIT_FLAGS)
                if os.WIFSTOPPED(status):
                    self._kill(thread)
        os.close(self._handle)
        os.close(self._memory)

    def _kill(self, thread: int) -> None:
        with suppress(ProcessLookupError):
            os.kill(thread, signal.SIGKILL)
        self._release(thread)

    def interrupt(self) -> None:
        with suppress(ProcessLookupError):
            signal.pidfd_send_signal(self._handle, signal.SIGSTOP)

    def registers(self) -> dict[str, int]:
        return ptrace.registers(self.thread)

    def set_registers(self, values: dict[str, int]) -> None:
        ptrace.set_registers(self.thread, values | {"orig_rax": NO_SYSTEM_CALL})

    def read(self, address: int, size: int) -> bytes:
        """Traps are hidden."""
        try:
            data = os.pread(self._memory, size, address)
        except (OSError, OverflowError):
            return b""
        for trap, byte in self._traps.items():
            if 0 <= trap - address < len(data):
                data = data[: trap - address] + byte + data[trap - address + 1 :]
        return data

    def read_padded(self, address: int, size: int) -> bytes:
        """Of a page or less, with zeros for what is not mapped, as the stack will have when it grows."""
        first = min(size, PAGE - address % PAGE)
        data = self.read(address, first).ljust(first, b"\0")
        return data if first == size else (data + self.read(address + first, size - first)).ljust(size, b"\0")

    def write(self, address: int, data: bytes) -> None:
        with suppress(OSError):  # a process that was killed has no memory
            os.pwrite(self._memory, data, address)

    def set_traps(self, addresses: Iterable[int]) -> None:
        for address, byte in self._traps.items():
            self.write(address, byte)
        self._traps = {address: self.read(address, 1) for address in addresses if not self._is_replaced}
        for address in self._traps:
            self.write(address, _INT3)

    def watch(self, spans: Iterable[tuple[int, int]]) -> None:
        """Has the processor stop after any write to these addresses and sizes."""
        words = sorted({word for at, size in spans for word in range(at & ~7, at + min(size, 64), 8)})
        if len(words) > _WATCH_SLOTS:
            raise Problem(
                "the processor watches at most four aligned 8-byte words; name a part: `buffer+16, 8`"
            )
        self._watched = words
        for thread in self.threads:
            self._load_watches(thread)

    def _load_watches(self, thread: int) -> None:
        control = 0
        for slot, address in enumerate(self._watched):
            ptrace.request(ptrace.POKEUSER, thread, ptrace.DEBUG_REGISTERS + 8 * slot, address)
            control |= 1 << 2 * slot | _WATCH_WORD_WRITES << 16 + 4 * slot
        ptrace.request(ptrace.POKEUSER, thread, ptrace.DEBUG_REGISTERS + 8 * 7, control)

    def step(self) -> Event:
        """One instruction of the current thread, which is not at a trap."""
        return self._go(ptrace.SINGLESTEP, alone=True)

    def run(self, report_system_calls: bool) -> Event:
        """Other threads are still running when this returns."""
        return self._go(ptrace.SYSCALL if report_system_calls else ptrace.CONT, alone=False)

    def _go(self, how: int, alone: bool) -> Event:
        while self._end is None:
            alone = alone and self.thread in self.threads
            for thread in ({self.thread} if alone else self.threads) - self._running:
                self._running.add(thread)
                self._release(thread, how, self.signals.pop(thread, 0))
            thread, event = self._wait()
            if event is not None:
                self.thread = thread
                return event
        return self._end

    def stop_all(self) -> None:
        """A trap that another thread reaches meanwhile is met again when that thread goes on."""
        while self._running and self._end is None:
            for thread in self._running:
                ptrace.stop_thread(self.pid, thread)
            self._wait()

    def rewind_system_call(self) -> bool:
        """Puts a thread that was waiting in a system call before it, as the kernel is about to."""
        values = self.registers()
        if values["orig_rax"] == NO_SYSTEM_CALL or values["rax"] not in _RESTARTS:
            return False
        number = _RESTART_SYSCALL if values["rax"] == _RESTART_BLOCK else values["orig_rax"]
        self.set_registers(values | {"rip": values["rip"] - 2, "rax": number})
        return True

    def _release(self, thread: int, how: int = ptrace.CONT, number: int = 0) -> None:
        with suppress(ProcessLookupError):  # killed meanwhile; the wait will tell
            ptrace.request(how, thread, 0, number)

    def _wait(self) -> tuple[int, Event | None]:
        thread, status = os.waitpid(-1, ptrace.WAIT_FLAGS)
        self._running.discard(thread)
        if not os.WIFSTOPPED(status):
            for group in (self.threads, self._descendants, self._newborn):
                group.discard(thread)
            if thread == self.pid:
                self._end = Event(EXITED, os.waitstatus_to_exitcode(status))
            return thread, None
        try:
            return thread, self._stopped(thread, os.WSTOPSIG(status), status >> 16)
        except ProcessLookupError:
            return thread, None

    def _stopped(self, thread: int, number: int, event: int) -> Event | None:
        if event in (ptrace.EVENT_FORK, ptrace.EVENT_VFORK, ptrace.EVENT_CLONE):
            self._adopt(ptrace.event_message(thread), event)
        if thread in self._descendants:
            self._release(thread, ptrace.CONT, 0 if event else number)
        elif event == ptrace.EVENT_EXEC:
            self.threads, self._running, self._traps, self._is_replaced = {self.pid}, set(), {}, True
        elif thread not in self.threads:
            self._newborn.add(thread)
        elif event == ptrace.EVENT_EXIT:
            return self._exiting(thread)
        elif not event:
            return self._signal_event(thread, number)
        return None

    def _adopt(self, child: int, event: int) -> None:
        if child not in self._newborn:
            os.waitpid(child, ptrace.WAIT_FLAGS)
        self._newborn.discard(child)
        if os.path.exists(f"/proc/{self.pid}/task/{child}"):
            self.threads.add(child)
            self._load_watches(child)
            return
        if event == ptrace.EVENT_FORK and self._traps:
            with open(f"/proc/{child}/mem", "r+b", buffering=0) as memory, suppress(OSError):
                for address, byte in self._traps.items():
                    if os.pread(memory.fileno(), 1, address) == _INT3:
                        os.pwrite(memory.fileno(), byte, address)
        self._descendants.add(child)
        self._release(child)

    def _exiting(self, thread: int) -> Event | None:
        leaves_alone = ptrace.registers(thread)["orig_rax"] == _EXIT_THREAD
        if leaves_alone and len(self.threads) > 1:
            self.threads.discard(thread)
            self._release(thread)
            return None
        self._end = Event(EXITED, os.waitstatus_to_exitcode(ptrace.event_message(thread)))
        return self._end

    def _signal_event(self, thread: int, number: int) -> Event:
        if number == _SYSTEM_CALL_STOP:
            return Event(SYSTEM_CALL)
        if number == signal.SIGSTOP:
            return Event(INTERRUPTED)
        if number == signal.SIGTRAP:
            code = ptrace.signal_info(thread).code
            if 0 < code < ptrace.SI_KERNEL:
                return Event(STEPPED)
            values = ptrace.registers(thread)
            if code == ptrace.SI_KERNEL and values["rip"] - 1 in self._traps:
                ptrace.set_registers(thread, values | {"rip": values["rip"] - 1})
                return Event(TRAPPED)
        self.signals[thread] = number
        return Event(SIGNALLED, number)
