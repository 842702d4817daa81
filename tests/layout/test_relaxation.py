"""Jumps and alignments get the sizes that GNU as gives them."""

import random

import pytest

from asmx.backends.x86_64.assembler import assemble
from tests.support.jump_programs import JumpProgram, differing_sections


def test_random_jumps_and_alignments():
    jumps, rng = JumpProgram(), random.Random(1)
    for _ in range(80):
        jumps.add_random(rng, 120)
    assert differing_sections(jumps) == []


@pytest.mark.parametrize("forwards", [True, False])
def test_chains_of_jumps_that_each_just_overflow(forwards):
    jumps, rng = JumpProgram(), random.Random(2)
    for length in (5, 40, 300):
        jumps.add_chain(length, forwards)
        jumps.add_chain(length, forwards, rng)
    assert differing_sections(jumps) == []


@pytest.mark.parametrize("forwards", [True, False])
def test_a_chain_far_longer_than_the_limit_on_passes(forwards):
    jumps = JumpProgram()
    jumps.add_chain(5000, forwards)
    assert assemble(jumps.program).object.sections[1].data.count(0xE9) == 5000


def test_padding_of_every_length():
    jumps = JumpProgram()
    jumps.start_section()
    for length in range(1, 256):
        jumps.skip(length)
        jumps.align(8)
    assert differing_sections(jumps) == []
