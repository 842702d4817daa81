#!/usr/bin/env python3
"""Runs random programs of many functions on the processor and lifted, and compares their final states."""

import argparse
import sys
import tempfile
from pathlib import Path

sys.path.append(str(Path(__file__).resolve().parents[1]))

from tests.support.lifted_runs import WAYS, command_for, outcome, reference_command
from tests.support.random_flow import random_program


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=0, help="that of the first program")
    parser.add_argument("--count", type=int, default=500)
    parser.add_argument("--ways", nargs="+", choices=WAYS, default=["gcc", "llvm", "own", "own-aarch64"])
    options = parser.parse_args()
    failures = 0
    with tempfile.TemporaryDirectory() as folder:
        directory = Path(folder)
        for seed in range(options.seed, options.seed + options.count):
            text = random_program(seed, 1 + seed % 8)
            expected = outcome(reference_command(text, directory), directory)
            assert expected[0] == 0, f"program {seed} fails without us"
            for way in options.ways:
                if outcome(command_for(text, way, directory), directory) != expected:
                    failures += 1
                    print(f"seed {seed} differs in the way {way}", flush=True)
    print(f"{options.count} programs in the ways {', '.join(options.ways)}: {failures} failed")
    return 1 if failures else 0


if __name__ == "__main__":
    sys.exit(main())
