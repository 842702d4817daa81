"""Measures a piece of work in turns with its peer, and prints the pair as a row of the one table."""

import os
import signal
import subprocess
import sys
import time
from collections.abc import Callable, Sequence
from contextlib import contextmanager
from pathlib import Path
from statistics import geometric_mean
from typing import NamedTuple

ASMX = Path(sys.executable).with_name("asmx")
_STOPWATCH = [sys.executable, "-S", Path(__file__).with_name("stopwatch.py")]
_MOST_RUNS = 40
_LONGEST_RUN = 60
_ROW = "{:50} {:>9} {:>9} {:>5}  {:24} {:>9} {:>9} {:>5}  {:>6} {:>6} {:>6}  {}"
_HEADINGS = ["", "wall", "CPU", "MB", "beside", "wall", "CPU", "MB", "ratio", "CPU", "target", ""]


class Cost(NamedTuple):
    wall: float
    cpu: float
    megabytes: float = 0


class Failure(Exception):
    """The work went wrong, so that its time means nothing."""


Work = Callable[[], Cost]


def command(*words: object, stdin: Path | str = os.devnull, expect: bytes | None = None) -> Work:
    """A whole process. What it prints is left in the file `stdout`."""

    def work() -> Cost:
        arguments = [*_STOPWATCH, stdin, "stdout", *map(str, words)]
        streams = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
        with subprocess.Popen(arguments, text=True, process_group=0, **streams) as process:
            try:
                figures, errors = process.communicate(timeout=_LONGEST_RUN)
            except subprocess.TimeoutExpired:
                raise Failure(f"{words[0]} took over {_LONGEST_RUN} s") from None
            finally:
                if process.poll() is None:
                    os.killpg(process.pid, signal.SIGKILL)
        if not figures.startswith("0 "):
            raise Failure(f"{words[0]} failed: {errors[-600:]}")
        if expect is not None and Path("stdout").read_bytes() != expect:
            raise Failure(f"{words[0]} printed the wrong output")
        _, wall, cpu, kilobytes = map(float, figures.split())
        return Cost(wall, cpu, kilobytes / 1024)

    return work


def asmx(*words: object, **settings) -> Work:
    return command(ASMX, *words, **settings)


def gnu_as(source: Path) -> Work:
    return command("as", source, "-o", "peer.o")


def call(function: Callable[[], object], count: int = 1) -> Work:
    """A call in this process, which does something `count` times."""

    def work() -> Cost:
        wall, cpu = time.perf_counter(), time.process_time()
        function()
        return Cost((time.perf_counter() - wall) / count, (time.process_time() - cpu) / count)

    return work


def allowance(seconds: float) -> Cost:
    """Stands for the peer where the target is a fixed time."""
    return Cost(seconds, seconds)


def mean(costs: Sequence[Cost]) -> Cost:
    return Cost(geometric_mean(each.wall for each in costs), geometric_mean(each.cpu for each in costs))


def write(name: str, text: str) -> Path:
    Path(name).write_text(text)
    return Path(name)


def _time(seconds: float) -> str:
    for unit, scale in (("s", 1), ("ms", 1e3)):
        if seconds * scale >= 1:
            return f"{seconds * scale:.2f} {unit}"
    return f"{seconds * 1e6:.1f} us"


def _cells(cost: Cost) -> list[str]:
    return [_time(cost.wall), _time(cost.cpu), f"{cost.megabytes:.0f}" if cost.megabytes else ""]


class Bench:
    """The options of a run, and its table. Areas work in a scratch directory, which is the current one."""

    def __init__(self, corpus: Path | None, brainfuck: Path | None, quick: bool) -> None:
        self.corpus = corpus
        self.brainfuck = brainfuck
        self.quick = quick
        self.failures = 0

    def size(self, count: int) -> int:
        return max(count // 20, 1) if self.quick else count

    def best(self, *works: Work, seconds: float = 2) -> list[Cost]:
        """The fastest run of each. They take turns for about `seconds`, so that noise falls on all alike."""
        end = time.perf_counter() + (0 if self.quick else seconds)
        rounds = [[work() for work in works]]
        while time.perf_counter() < end and len(rounds) < _MOST_RUNS:
            rounds.append([work() for work in works])
        return [min(costs) for costs in zip(*rounds, strict=True)]

    def heading(self, area: str) -> None:
        print("\n" + _ROW.format(area.upper(), *_HEADINGS[1:]).rstrip(), flush=True)

    def row(self, title: str, ours: Cost, beside: str, peer: Cost, target: float | None = None) -> None:
        """`target` is the most that our wall time may be, as a multiple of the peer's."""
        ratio, cpu_ratio = ours.wall / peer.wall, ours.cpu / peer.cpu
        self._print([title, *_cells(ours), beside, *_cells(peer)], ratio, f"{cpu_ratio:#.3g}", target)

    def memory_row(self, title: str, ours: float, beside: str, peer: float, target: float | None) -> None:
        self._print([title, "", "", f"{ours:.0f}", beside, "", "", f"{peer:.0f}"], ours / peer, "", target)

    def _print(self, cells: list[str], ratio: float, cpu_ratio: str, target: float | None) -> None:
        verdict = ["", ""] if target is None else [f"{target:.3g}", "ok" if ratio <= target else "MISSED"]
        print(_ROW.format(*cells, f"{ratio:#.3g}", cpu_ratio, *verdict).rstrip(), flush=True)

    def compare(self, title: str, ours: Work, beside: str, peer: Work, target: float | None = None) -> None:
        with self.attempt(title):
            our_cost, peer_cost = self.best(ours, peer)
            self.row(title, our_cost, beside, peer_cost, target)

    @contextmanager
    def attempt(self, title: str):
        """A failure takes the place of its rows, and the table goes on."""
        try:
            yield
        except Failure as failure:
            self.failures += 1
            print(f"{title:50} FAILED: {failure}", flush=True)
