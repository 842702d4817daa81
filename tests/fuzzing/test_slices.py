"""A seeded slice of each target of scripts/fuzz."""

import importlib
import pkgutil
from collections import Counter
from random import Random

import pytest

from tests.fuzzing import targets

CASES = 100


@pytest.mark.parametrize("name", [each.name for each in pkgutil.iter_modules(targets.__path__)])
def test_damaged_input_is_refused_or_read_rightly(name):
    target = importlib.import_module(f"{targets.__name__}.{name}")
    seeds = target.seeds()
    inputs = [target.mutate(random, random.choice(seeds)) for random in map(Random, range(CASES))]
    outcomes = Counter(map(target.check, inputs))
    assert 0 < outcomes["refused"] < CASES
