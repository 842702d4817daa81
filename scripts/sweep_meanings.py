#!/usr/bin/env python3
"""Runs every lifted form on the processor and through backends, and prints each mismatch."""

import argparse
import re
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

sys.path.append(str(Path(__file__).resolve().parents[1]))

from tests.support.processor.backends import BACKENDS
from tests.support.processor.cases import Case, form_cases, lifted_forms
from tests.support.processor.comparison import mismatches
from tests.support.processor.programs import run_natively
from tests.support.processor.sequences import sequence_cases

BATCH = 500


def batches(options: argparse.Namespace) -> Iterator[list[Case]]:
    forms = [form for form in lifted_forms() if re.fullmatch(options.mnemonics, form.mnemonic)]
    forms.sort(key=lambda form: form.feature)  # so that some batches are built for older processors
    chosen = [form for form in forms for _ in range(options.instances)]
    for start in range(0, len(chosen), BATCH):
        yield form_cases(options.seed, chosen[start : start + BATCH], options.states, every_shape=True)
    for start in range(0, options.sequences, BATCH):
        yield sequence_cases(options.seed + start, min(BATCH, options.sequences - start), options.states)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--backends", nargs="+", choices=BACKENDS, default=list(BACKENDS))
    parser.add_argument("--mnemonics", default=".*", help="a regular expression")
    parser.add_argument("--instances", type=int, default=1, help="of each form, in a register and in memory")
    parser.add_argument("--sequences", type=int, default=2000, help="of several random instructions")
    parser.add_argument("--states", type=int, default=100, help="for each instance")
    parser.add_argument("--seed", type=int, default=1)
    options = parser.parse_args()
    failures = dict.fromkeys(options.backends, 0)
    count = 0
    with tempfile.TemporaryDirectory() as directory:
        for cases in batches(options):
            expected = run_natively(cases, Path(directory))
            count += len(cases)
            for name in options.backends:
                for report in mismatches(cases, expected, BACKENDS[name], Path(directory)):
                    print(f"{name}: {report}", flush=True)
                    failures[name] += 1
    print(f"{count} cases of {options.states} states; mismatches: {failures}")
    return int(any(failures.values()))


if __name__ == "__main__":
    sys.exit(main())
