"""What a command tells its user while it works: warnings, the stage of a long build, and stage times."""

import os
import sys
import time
from contextlib import suppress
from typing import Self

from asmx.diagnostics import Diagnostic

_PATIENCE = 1.0  # seconds before anything is shown
_TICK = 0.25
_ERASE = "\r\x1b[K"


class Progress:
    def __init__(self, quiet: bool, profiles: bool = False) -> None:
        self._quiet = quiet
        self._profiles = profiles
        self._on_terminal = not quiet and sys.stderr.isatty()
        self._stage = ""
        self._stage_started = 0.0
        self._times: dict[str, float] = {}
        self._ticker: _Ticker | None = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.end()

    def warn(self, warning: Diagnostic) -> None:
        if not self._quiet:
            sys.stderr.write(f"{'' if self._ticker is None else _ERASE}{warning}\n")

    def begin(self, stage: str) -> None:
        if stage == "run":
            self.end()
            return
        self._switch(stage)
        if self._on_terminal:
            with suppress(OSError):  # a build can do without it
                self._ticker = self._ticker or _Ticker()
                self._ticker.show(stage)

    def end(self) -> None:
        if self._ticker is not None:
            self._ticker.stop()
            self._ticker = None
        self._switch("")
        if self._profiles:
            for stage, seconds in self._times.items():
                print(f"{stage:10}{seconds * 1000:10.1f} ms", file=sys.stderr)
        self._times.clear()

    def _switch(self, stage: str) -> None:
        now = time.perf_counter()
        if self._stage:
            self._times[self._stage] = self._times.get(self._stage, 0) + now - self._stage_started
        self._stage, self._stage_started = stage, now


class _Ticker:
    """Keeps one line of the terminal up to date.

    It is a child process, because neither a signal handler nor a thread runs while compiled code does.
    """

    def __init__(self) -> None:
        reader, self._writer = os.pipe()
        self._child = os.fork()
        if self._child == 0:
            try:
                os.close(self._writer)
                _tick(reader)
            finally:
                os._exit(0)
        os.close(reader)

    def show(self, stage: str) -> None:
        os.write(self._writer, f"{stage}\n".encode())

    def stop(self) -> None:
        os.close(self._writer)
        with suppress(ChildProcessError):  # the caller may have had SIGCHLD ignored
            os.waitpid(self._child, 0)


def _tick(reader: int) -> None:
    """Shows the last stage that came through the pipe, until that is closed."""
    from select import select

    started = time.perf_counter()
    stage, is_shown = "", False
    while True:
        if select([reader], [], [], _TICK)[0]:
            if not (names := os.read(reader, 1 << 16)):
                break
            stage = names.decode().splitlines()[-1]
        if (seconds := time.perf_counter() - started) >= _PATIENCE:
            os.write(2, f"{_ERASE}asmx: {stage}... {seconds:.0f} s".encode())
            is_shown = True
    if is_shown:
        os.write(2, _ERASE.encode())
