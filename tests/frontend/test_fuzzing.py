"""A slice of scripts/fuzz_sources.py."""

from collections import Counter
from random import Random

from tests.support.source_fuzzing import mutated_file, try_file, try_instructions, try_large_file


def test_damaged_files_are_refused_or_agree_with_gnu_as():
    outcomes = Counter(try_file(random, *mutated_file(random)) for random in map(Random, range(150)))
    assert outcomes.keys() == {"refused", "accepted", "same as GNU as"}


def test_a_large_file_is_read_as_a_small_one_is():
    cases = [(random, *mutated_file(random)) for random in map(Random, range(12))]
    outcomes = {try_large_file(*case) for case in cases if case[1].suffix in (".asmx", ".s")}
    assert outcomes == {"same when large"}


def test_damaged_instructions_are_refused_or_agree_with_gnu_as():
    assert [line for seed in range(4) for line in try_instructions(Random(seed), 150)] == []
