"""What a command tells its user while it works: warnings, the stage of a long build, and stage times."""

import sys
import time
from collections.abc import Callable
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
        self._started = self._stage_started = time.perf_counter()
        self._stage = ""
        self._times: dict[str, float] = {}
        self._ticker: _Ticker | None = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.end()

    def warn(self, warning: Diagnostic) -> None:
        if not self._quiet:
            is_shown = self._ticker is not None and self._ticker.is_shown
            sys.stderr.write(f"{_ERASE if is_shown else ''}{warning}\n")

    def begin(self, stage: str) -> None:
        if stage == "run":
            self.end()
            return
        self._switch(stage)
        if self._on_terminal and self._ticker is None:
            self._ticker = _Ticker(lambda: f"{self._stage}... {time.perf_counter() - self._started:.0f} s")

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
    """Keeps one line of the terminal up to date. Unlike a signal handler, a thread runs while LLVM works."""

    def __init__(self, text: Callable[[], str]) -> None:
        from threading import Event, Thread

        self.is_shown = False
        self._stopped = Event()
        self._thread = Thread(target=self._tick, args=[text], daemon=True)
        self._thread.start()

    def stop(self) -> None:
        self._stopped.set()
        self._thread.join()

    def _tick(self, text: Callable[[], str]) -> None:
        while not self._stopped.wait(_TICK if self.is_shown else _PATIENCE):
            self.is_shown = True
            print(f"{_ERASE}asmx: {text()}", end="", file=sys.stderr, flush=True)
        if self.is_shown:
            print(_ERASE, end="", file=sys.stderr, flush=True)
