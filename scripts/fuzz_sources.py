"""Fuzzes the readers of AsmX, GNU as files, snippets, Brainfuck and bytecode. Nothing that it makes is run.

Usage: python scripts/fuzz_sources.py [SECONDS [FIRST_SEED]]
"""

import difflib
import itertools
import resource
import signal
import sys
import time
import traceback
from collections import Counter
from pathlib import Path
from random import Random

# Last, so that PYTHONPATH can name a compiled build of the package.
sys.path.append(str(Path(__file__).resolve().parent.parent))

from tests.support.source_fuzzing import mutated_file, try_file, try_instructions, try_large_file

MAX_MEMORY = 2 << 30
MAX_SECONDS_PER_CASE = 10
LINES_PER_BATCH = 200


def _too_slow(*_: object) -> None:
    raise TimeoutError


def _try_seed(seed: int) -> str:
    random = Random(seed)
    if seed % 20 == 0:
        differences = list(try_instructions(random, LINES_PER_BATCH))
        assert not differences, "\n".join(differences)
        return f"batches of {LINES_PER_BATCH} instructions"
    path, text = mutated_file(random)
    try:
        is_large = seed % 10 == 5 and path.suffix in (".asmx", ".s")
        return (try_large_file if is_large else try_file)(random, path, text)
    except Exception as error:
        changes = difflib.unified_diff(path.read_text().splitlines(), text.splitlines(), n=0, lineterm="")
        error.add_note("\n".join([path.name, *list(changes)[2:12]]))
        raise


def main(seconds: int = 60, first_seed: int = 0) -> int:
    resource.setrlimit(resource.RLIMIT_AS, (MAX_MEMORY, MAX_MEMORY))
    signal.signal(signal.SIGPROF, _too_slow)
    outcomes: Counter[str] = Counter()
    deadline = time.monotonic() + seconds
    for seed in itertools.count(first_seed):
        if time.monotonic() > deadline:
            break
        signal.setitimer(signal.ITIMER_PROF, MAX_SECONDS_PER_CASE)
        try:
            outcomes[_try_seed(seed)] += 1
        except Exception:
            outcomes["failed"] += 1
            print(f"seed {seed}:\n{traceback.format_exc(limit=-2)}", flush=True)
    signal.setitimer(signal.ITIMER_PROF, 0)
    print(dict(outcomes), f"in {time.process_time():.0f} CPU seconds")
    return int(outcomes["failed"] > 0)


if __name__ == "__main__":
    sys.exit(main(*map(int, sys.argv[1:])))
