"""Fuzzes the readers of objects, archives and shared libraries, and the linker behind them.

Usage: python scripts/fuzz_elf.py [SECONDS [FIRST_SEED]]
"""

import itertools
import random
import resource
import sys
import time
import traceback
from collections import Counter
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parent.parent))

from tests.support.elf_fuzzing import seeds, try_mutation

MAX_MEMORY = 2 << 30
MAX_SECONDS_PER_CASE = 5


def main(seconds: int = 60, first_seed: int = 0) -> int:
    sound_files = seeds()
    resource.setrlimit(resource.RLIMIT_AS, (MAX_MEMORY, MAX_MEMORY))
    outcomes: Counter[str] = Counter()
    deadline = time.monotonic() + seconds
    for seed in itertools.count(first_seed):
        if time.monotonic() > deadline:
            break
        started = time.process_time()
        try:
            outcomes[try_mutation(random.Random(seed), sound_files)] += 1
            assert time.process_time() - started < MAX_SECONDS_PER_CASE, "too slow"
        except Exception:
            outcomes["failed"] += 1
            print(f"seed {seed}:\n{traceback.format_exc(limit=-2)}")
    print(dict(outcomes))
    return int(outcomes["failed"] > 0)


if __name__ == "__main__":
    sys.exit(main(*map(int, sys.argv[1:])))
