#!/usr/bin/env python3
"""Runs every op and type of the portable IR, and random programs, through the C and LLVM backends."""

import argparse
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

sys.path.append(str(Path(__file__).resolve().parents[1]))

from asmx.ir.portable import lanes, optimize
from asmx.ir.portable.verifier import verify
from tests.support import hosted_runs, random_ir

FORMS_AT_ONCE = 120
# The code generator uses up the module that it is given, and has a sweep of its own.
WAYS = [way for way in hosted_runs.WAYS if not way.startswith("own")]


def cases(options):
    for start in range(0, len(random_ir.FORMS) if options.operations else 0, FORMS_AT_ONCE):
        yield random_ir.operations_case(options.seed + start, random_ir.FORMS[start : start + FORMS_AT_ONCE])
    for seed in range(options.seed, options.seed + options.programs):
        yield random_ir.programs_case(seed, functions=25, blocks=3 + seed % 20)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--programs", type=int, default=50)
    parser.add_argument("--operations", action=argparse.BooleanOptionalAction, default=True)
    parser.add_argument("--ways", nargs="+", choices=WAYS, default=WAYS)
    options = parser.parse_args()
    runs = failures = 0
    with TemporaryDirectory() as directory:
        for index, case in enumerate(cases(options)):
            case.module.x86_level = 1 + (index + options.seed) % 3
            if index % 2:
                optimize(case.module)
            if index % 5 == 4:
                lanes.split_vectors(case.module, lambda value: value.id % 2 == 0)
            verify(case.module)
            for way in options.ways:
                runs += 1
                try:
                    done = hosted_runs.run(case.module, way, Path(directory))
                    assert (done.returncode, done.stderr) == (0, b""), done.stderr
                    case.check(done.stdout)
                except AssertionError as failure:
                    failures += 1
                    print(f"{case.module.name} on {way}: {str(failure)[:2000]}", flush=True)
    print(f"{runs} runs, {failures} failed")
    return int(failures > 0)


if __name__ == "__main__":
    sys.exit(main())
