#!/usr/bin/env python3
"""Runs every op and type of the portable IR, and random programs, through our own code generator."""

import argparse
import random
import sys
from contextlib import nullcontext
from pathlib import Path
from tempfile import TemporaryDirectory

sys.path.append(str(Path(__file__).resolve().parents[1]))

from tests.support import random_ir
from tests.support.linking import MACHINES
from tests.support.own_backend import check, few_registers, scatter_calls


def make_case(seed):
    """Every 25th tries each operation alone. The others are programs, a third of them with many calls."""
    if seed % 25 == 0:
        return random_ir.operations_case(seed, random_ir.FORMS, rows=6)
    forms = random_ir.SCALAR_FORMS if seed % 2 else random_ir.FORMS
    case = random_ir.programs_case(seed, 25, 3 + seed % 31, forms)
    if seed % 3 == 0:
        scatter_calls(case.module, random.Random(seed))
    return case


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=0, help="that of the first module")
    parser.add_argument("--modules", type=int, default=100)
    parser.add_argument("--machines", nargs="+", choices=MACHINES, default=MACHINES)
    options = parser.parse_args()
    failures = 0
    with TemporaryDirectory() as directory:
        for seed in range(options.seed, options.seed + options.modules):
            for machine in options.machines:
                try:
                    with few_registers(machine) if seed % 7 < 2 else nullcontext():
                        check(make_case(seed), machine, Path(directory), optimized=seed % 11 > 2)
                except AssertionError as failure:
                    failures += 1
                    print(f"seed {seed} on {machine}: {str(failure)[:2000]}", flush=True)
    print(f"{options.modules * len(options.machines)} runs, {failures} failed")
    return int(failures > 0)


if __name__ == "__main__":
    sys.exit(main())
