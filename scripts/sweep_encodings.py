#!/usr/bin/env python3
"""Compares random instances of every form and spelling, and damaged copies, with GNU as and Keystone."""

import argparse
import re
import sys
from collections import Counter
from pathlib import Path
from random import Random

sys.path.append(str(Path(__file__).resolve().parents[1]))

from tests.support.encoding_check import Outcome, against_gas, against_keystone, faults, keystone_counts
from tests.support.instances import every_instance, mutated


def sweep(seeds: range, intel: bool, with_keystone: bool) -> list[str]:
    valid, damaged = Outcome(), Outcome()
    for seed in seeds:
        random = Random(seed)
        instances = every_instance(random, intel)
        valid.add(against_gas(instances, intel))
        damaged.add(against_gas([mutated(random, instance) for instance in instances], intel))
    print(
        f"{'Intel' if intel else 'AT&T'} syntax\n  instances: {valid.counts()}\n  damaged: {damaged.counts()}"
    )
    print(f"  we refuse {valid.refused_share():.2%} of the instances that GNU as accepts:")
    for cause, count in Counter(
        re.sub(r"`\w+`", "...", str(case.ours)) for case in valid.only_theirs
    ).most_common():
        print(f"    {count:6} {cause}")
    found = faults(valid, intel) + faults(damaged, intel)
    if valid.refused_share() > 0.005:
        found.append("we refuse more than 0.5% of what GNU as accepts")
    if with_keystone:
        verdicts = against_keystone(valid, intel)
        print(f"  Keystone: {keystone_counts(verdicts)}")
        found += [str(verdict) for verdict in verdicts if not verdict.confirmed]
    return found


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=50, help="each takes about two seconds")
    parser.add_argument("--seed", type=int, default=0, help="of the first round")
    parser.add_argument("--keystone", action="store_true", help="compare with Keystone too")
    options = parser.parse_args()
    seeds = range(options.seed, options.seed + options.rounds)
    found = sweep(seeds, False, options.keystone) + sweep(seeds, True, options.keystone)
    sys.exit("\n".join(found) or None)


if __name__ == "__main__":
    main()
