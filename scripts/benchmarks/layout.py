"""Times layout alone, without the front end: given files, and inputs that are hard to relax."""

import random
import sys
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

sys.path.append(str(Path(__file__).resolve().parents[2]))

from asmx.backends.x86_64.assembler import assemble
from asmx.backends.x86_64.listing import render
from asmx.frontend.load import load_file
from tests.support.jump_programs import JumpProgram

HARD_INPUTS: dict[str, Callable[[JumpProgram, int], None]] = {
    "a chain forwards": lambda jumps, size: jumps.add_chain(size, True),
    "a chain backwards": lambda jumps, size: jumps.add_chain(size, False),
    "a chain with alignments": lambda jumps, size: jumps.add_chain(size, True, random.Random(1)),
    "random jumps and alignments": lambda jumps, size: jumps.add_random(random.Random(1), size),
}


def report(title: str, work: Callable[[], object]) -> None:
    """The best of three runs, so the encoder's time, which only the first one has, is left out."""
    times = []
    for _ in range(3):
        started = time.process_time()
        work()
        times.append(time.process_time() - started)
    print(f"{title:60} {min(times) * 1000:8.1f} ms", flush=True)


def main() -> None:
    for path in sys.argv[1:]:
        program = load_file(path)
        report(f"{path}, {len(program)} rows", partial(assemble, program))
        report("  with -g", partial(assemble, program, True))
        report("  its listing", partial(render, program))
    for title, add in HARD_INPUTS.items():
        for size in (100_000, 1_000_000):
            jumps = JumpProgram()
            add(jumps, size)
            report(f"{title}, {size} jumps", partial(assemble, jumps.program))


if __name__ == "__main__":
    main()
