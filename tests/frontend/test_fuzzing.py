"""A slice of scripts/fuzz_sources.py."""

from collections import Counter
from random import Random

import asmx
from tests.support.linking import run
from tests.support.source_fuzzing import mutated_file, try_file, try_instructions, try_large_file


def test_damaged_files_are_refused_or_agree_with_gnu_as():
    outcomes = Counter(try_file(random, *mutated_file(random)) for random in map(Random, range(150)))
    assert outcomes.keys() == {"refused", "accepted", "same as GNU as"}


def test_a_large_file_is_read_as_a_small_one_is():
    cases = [(random, *mutated_file(random)) for random in map(Random, range(12))]
    outcomes = {try_large_file(*case) for case in cases if case[1].suffix in (".asmx", ".s")}
    assert outcomes == {"same when large"}


def test_arguments_that_hold_each_other_up_are_all_loaded(tmp_path):
    text = """
        @include libc
        @section rodata { cells: i64(10, 20, 30, 40) }
        @fn main {
          @mov &cells, %rdx; @mov $1, %esi; @mov $2, %edi
          @call printf("%ld %ld %ld\\n", (%rdx, %rdi, 8), %esi, (%rdx, %rsi, 8))
          @mov &cells, %rdx; @mov $1, %esi; @mov $2, %edi
          @call show((%rdx, %rsi, 8), (%rdx, %rdi, 8), %esi, (%rdx))
        }
        @fn show(a: i64, b: i64, c: i64, d: i64) { @call printf("%ld %ld %ld %ld\\n", $a, $b, $c, $d) }
    """
    assert run(asmx.compile(text), tmp_path) == (0, "30 1 20\n20 30 1 10\n")


def test_damaged_instructions_are_refused_or_agree_with_gnu_as():
    assert [line for seed in range(4) for line in try_instructions(Random(seed), 150)] == []
