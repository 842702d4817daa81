"""Our bytes against those of GNU as and Keystone, on a seeded slice of `scripts/sweep_encodings.py`."""

from functools import cache
from random import Random

import pytest

from asmx.isa.matcher import match
from asmx.isa.table import all_forms
from asmx.verify.oracles import IDENTICAL
from tests.support.encoding_check import (
    Outcome,
    against_gas,
    against_keystone,
    faults,
    keystone_counts,
    our_bytes,
)
from tests.support.instances import every_instance, mutated, random_instance

both_syntaxes = pytest.mark.parametrize("intel", [False, True], ids=["att", "intel"])


@cache
def outcome_of(intel: bool) -> Outcome:
    return against_gas(every_instance(Random(2), intel), intel)


@both_syntaxes
def test_every_form_has_the_bytes_of_gnu_as(intel, capsys):
    outcome = outcome_of(intel)
    with capsys.disabled():
        print(f"\nGNU as, {'Intel' if intel else 'AT&T'}: {outcome.counts()}")
    assert faults(outcome, intel) == []
    assert len(outcome.identical) > 6000
    assert outcome.refused_share() <= 0.005


@both_syntaxes
def test_keystone_agrees_or_gnu_as_does(intel, capsys):
    verdicts = against_keystone(outcome_of(intel), intel)
    with capsys.disabled():
        print(f"\nKeystone, {'Intel' if intel else 'AT&T'}: {keystone_counts(verdicts)}")
    assert [verdict for verdict in verdicts if not verdict.confirmed] == []
    assert sum(verdict.kind == IDENTICAL for verdict in verdicts) > 3000


@both_syntaxes
def test_what_gnu_as_refuses_is_refused(intel):
    random = Random(3)
    outcome = against_gas([mutated(random, each) for each in every_instance(random, intel)], intel)
    assert faults(outcome, intel) == []
    assert len(outcome.both_refuse) > 5000


def test_the_instances_reach_every_operation():
    """A form can hide behind a shorter one with the same operands, but not behind another mnemonic."""
    random = Random(4)
    for form in all_forms():
        instances = (random_instance(random, form, False) for _ in range(30))
        valid = (each for each in instances if isinstance(our_bytes(each), bytes))
        assert any(match(each).form.mnemonic == form.mnemonic for each in valid), form
