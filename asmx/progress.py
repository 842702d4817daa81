"""What a command tells its user while it works: warnings, the stage of a long build, and stage times."""

import sys
import time

from asmx.diagnostics import Diagnostic

_PATIENCE = 1.0  # seconds before anything is shown
_TICK = 0.25
_ERASE = "\r\x1b[K"


class Progress:
    def __init__(self, quiet: bool, profiles: bool) -> None:
        self._quiet = quiet
        self._profiles = profiles
        self._on_terminal = not quiet and sys.stderr.isatty()
        self._started = self._stage_started = time.perf_counter()
        self._stage = ""
        self._times: dict[str, float] = {}
        self._is_shown = False

    def warn(self, warning: Diagnostic) -> None:
        if not self._quiet:
            self._erase()
            print(warning, file=sys.stderr)

    def begin(self, stage: str) -> None:
        if stage == "run":
            self.end()
            sys.stderr.flush()
            return
        if self._on_terminal and not self._stage:
            self._set_timer(_PATIENCE)
        self._switch(stage)

    def end(self) -> None:
        if self._on_terminal and self._stage:
            self._set_timer(0)
            self._erase()
        self._switch("")
        for stage, seconds in self._times.items() if self._profiles else []:
            print(f"{stage:10}{seconds * 1000:10.1f} ms", file=sys.stderr)
        self._times.clear()

    def _switch(self, stage: str) -> None:
        now = time.perf_counter()
        if self._stage:
            self._times[self._stage] = self._times.get(self._stage, 0) + now - self._stage_started
        self._stage, self._stage_started = stage, now

    def _set_timer(self, delay: float) -> None:
        import signal

        signal.signal(signal.SIGALRM, lambda number, frame: self._show())
        signal.setitimer(signal.ITIMER_REAL, delay, _TICK if delay else 0)

    def _show(self) -> None:
        if self._stage:
            self._is_shown = True
            elapsed = time.perf_counter() - self._started
            print(f"{_ERASE}asmx: {self._stage}... {elapsed:.0f} s", end="", file=sys.stderr, flush=True)

    def _erase(self) -> None:
        if self._is_shown:
            self._is_shown = False
            print(_ERASE, end="", file=sys.stderr, flush=True)
