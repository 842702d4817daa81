#!/usr/bin/env python3
"""Carries real compiled programs through every backend, and compares with the compiler's own executable.

python scripts/real_programs.py                       enough.c, stb_image and 300 csmith programs
python scripts/real_programs.py --programs --csmith 20 --ways llvm
"""

import argparse
import itertools
import sys
import tempfile
from pathlib import Path

sys.path.append(str(Path(__file__).resolve().parents[1]))

from asmx.diagnostics import AsmxError
from tests.support.lifted_runs import WAYS
from tests.support.real_programs import BUILDS, PROGRAMS, csmith_source, differences

DEFAULT_WAYS = ["bytes", "native", "llvm", "gcc", "gcc-aarch64", "own-aarch64"]


def cases(options, directory):
    """Each csmith program gets the next of the builds, unless all are asked for."""
    for name in options.programs:
        source, arguments, _ = PROGRAMS[name]
        for build in options.builds:
            yield name, source, build, arguments
    sources = (csmith_source(seed, directory, options.functions) for seed in itertools.count(options.seed))
    for index, source in enumerate(itertools.islice(filter(None, sources), options.csmith)):
        for build in options.builds if options.every_build else [options.builds[index % len(options.builds)]]:
            yield source.stem, source, build, []


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--programs", nargs="*", choices=PROGRAMS, default=list(PROGRAMS))
    parser.add_argument("--builds", nargs="+", choices=BUILDS, default=list(BUILDS))
    parser.add_argument("--ways", nargs="+", choices=["bytes", *WAYS], default=DEFAULT_WAYS)
    parser.add_argument("--csmith", type=int, default=300, help="how many random programs")
    parser.add_argument("--seed", type=int, default=1, help="that of the first")
    parser.add_argument("--functions", type=int, default=4, help="the most that each has")
    parser.add_argument("--every-build", action="store_true")
    options = parser.parse_args()
    count = failures = 0
    with tempfile.TemporaryDirectory() as folder:
        for name, source, build, arguments in cases(options, Path(folder)):
            try:
                found = differences(source, build, options.ways, Path(folder), arguments)
            except (AsmxError, AssertionError) as error:
                found = {"building": str(error)[:2000]}
            count += 1
            failures += bool(found)
            print(name, build, found or "ok", flush=True)
    print(f"{count} builds in the ways {', '.join(options.ways)}: {failures} failed")
    return 1 if failures else 0


if __name__ == "__main__":
    sys.exit(main())
