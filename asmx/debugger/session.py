"""A core on a thread of its own, and what outlives a restart: breakpoints, watches and the picture."""

from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from threading import RLock
from typing import Self

from asmx.debugger import requests
from asmx.debugger.core import Core, Line, Picture, Span, State, Stop
from asmx.diagnostics import AsmxError, Problem

Task = Callable[[], Stop | str]
_SEARCHED_LINES = 200


class Session:
    """Its methods are tasks for `submit`. They return a Stop if the program moved, and else a message."""

    state: State

    def __init__(self, load: Callable[[], Core]) -> None:
        self._load = load
        # ptrace answers only the thread that started the program.
        self._thread = ThreadPoolExecutor(1, "core")
        self._is_open = False
        self.lock = RLock()  # held while the core is being replaced
        self.core = load()
        self.stop = Stop()
        self.marked_lines: dict[Line, str] = {}  # with their text
        self.watches: dict[str, Span] = {}
        self.picture: Picture | None = None
        self._picture_request = ""

    def __enter__(self) -> Self:
        self.submit(self._start).result()
        return self

    def __exit__(self, *exception: object) -> None:
        self.pause()
        self._thread.submit(self._close)
        self._thread.shutdown()

    def submit(self, task: Task) -> Future[Stop | str]:
        self.core.pausing.clear()
        return self._thread.submit(self._perform, task)

    def pause(self) -> None:
        with self.lock:
            if self._is_open:
                self.core.interrupt()

    def _perform(self, task: Task) -> Stop | str:
        result = task()
        if isinstance(result, Stop):
            self.stop = result
        self.state = self.core.state()
        return result

    def _start(self) -> Stop:
        stop = self.core.start()
        self._is_open = True
        self.picture = self.core.picture
        return stop

    def _close(self) -> None:
        if self._is_open:
            self._is_open = False
            self.core.close()

    def restart(self) -> Stop:
        try:
            core = self._load()
        except AsmxError as error:
            first = error.diagnostics[0]
            raise Problem(f"{first.location or 'not restarted'}: {first.message}") from None
        marked, watched = self.marked_lines, list(self.watches)
        with self.lock:
            self._close()
            self.core = core
            self.marked_lines, self.watches = {}, {}
            stop = self._start()
            self.state = core.state()
        for line in {self._moved(line, text) for line, text in marked.items()}:
            with suppress(Problem):
                self.toggle_line(line)
        for request in watched:
            with suppress(Problem):  # a local does not exist yet
                self.toggle_watch(request)
        with suppress(Problem):
            self.show_picture(self._picture_request)
        return stop._replace(message=stop.message or "restarted")

    def _moved(self, line: Line, text: str) -> Line:
        """The nearest line that still has this text."""
        numbers = [at for at, each in enumerate(self.core.source(line.file), 1) if each == text]
        return line._replace(number=min(numbers or [line.number], key=lambda at: abs(at - line.number)))

    def toggle_line(self, wanted: Line) -> str:
        """A line without code stands for the next that has some."""
        lines = (wanted._replace(number=wanted.number + ahead) for ahead in range(_SEARCHED_LINES))
        line = next(filter(self.core.addresses_of, lines), None)
        if line is None:
            raise Problem(f"there is no code at or soon after line {wanted.number}")
        addresses = self.core.addresses_of(line)
        marked = dict(self.marked_lines)
        if marked.pop(line, None) is None:
            marked[line] = self.core.source(line.file)[line.number - 1]
            self.core.breakpoints.update(addresses)
        else:
            self.core.breakpoints.difference_update(addresses)
        self.marked_lines = marked
        return f"breakpoint {'set' if line in marked else 'removed'} at line {line.number}"

    def toggle_address(self, address: int, line: Line | None) -> str:
        if line is not None and self.core.addresses_of(line) == [address]:
            return self.toggle_line(line)
        self.core.breakpoints.symmetric_difference_update({address})
        return f"breakpoint {'set' if address in self.core.breakpoints else 'removed'} at {address:#x}"

    def toggle_watch(self, request: str) -> str:
        watches = dict(self.watches)
        if watches.pop(request, None) is None:
            watches[request] = requests.span(self.core, request)
        self.core.watch(watches)
        self.watches = watches
        return f"watching {request}" if request in watches else f"no longer watching {request}"

    def show_picture(self, request: str) -> str:
        self.picture = requests.picture(self.core, request) if request else self.core.picture
        self._picture_request = request
        return ""
