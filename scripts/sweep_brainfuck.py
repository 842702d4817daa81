#!/usr/bin/env python3
"""Compares compiled Brainfuck with a naive interpreter on random programs, or with a folder's own outputs."""

import argparse
import sys
import tempfile
from itertools import islice
from pathlib import Path

sys.path.append(str(Path(__file__).resolve().parents[1]))

from tests.support.brainfuck import Case, Outcome, outcomes_of, random_programs
from tests.support.hosted_runs import WAYS


def cases_in(folder):
    for path in sorted(folder.glob("*.b")):
        expected = {path.with_suffix(".in").read_bytes(): Outcome(path.with_suffix(".out").read_bytes())}
        yield path.name, Case(path.read_text(errors="replace")), expected


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--folder", type=Path, help="holds NAME.b, NAME.in and NAME.out")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--count", type=int, default=2000)
    parser.add_argument("--ways", nargs="+", choices=WAYS, default=["own", "own-aarch64", "llvm", "gcc"])
    options = parser.parse_args()
    cases = ((case, case, results) for case, results in islice(random_programs(options.seed), options.count))
    programs = failures = 0
    with tempfile.TemporaryDirectory() as directory:
        for label, case, expected in cases_in(options.folder) if options.folder else cases:
            programs += 1
            for way in options.ways:
                if outcomes_of(case, expected, way, Path(directory)) != expected:
                    failures += 1
                    print(f"{label} differs in the way {way}", flush=True)
    print(f"{programs} programs in the ways {', '.join(options.ways)}: {failures} failed")
    return 1 if failures or not programs else 0


if __name__ == "__main__":
    sys.exit(main())
