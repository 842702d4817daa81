"""Random modules, whose results an independent evaluator gives, on both machines."""

import random
from contextlib import nullcontext

import pytest

from asmx.backends.codegen import liveness
from tests.support import random_ir
from tests.support.linking import MACHINES
from tests.support.own_backend import check, few_registers, scatter_calls

pytestmark = pytest.mark.parametrize("machine", MACHINES)


def test_every_scalar_operation(machine, tmp_path):
    check(random_ir.operations_case(1, random_ir.SCALAR_FORMS, rows=8), machine, tmp_path)


def test_some_forms_of_every_operation(machine, tmp_path):
    check(random_ir.operations_case(2, random_ir.sample_forms(2, 4), rows=5), machine, tmp_path)


@pytest.mark.parametrize("optimized", [False, True])
def test_programs(machine, optimized, tmp_path):
    check(random_ir.programs_case(3 + optimized, 15, 15), machine, tmp_path, optimized=optimized)


@pytest.mark.parametrize("crowded", [False, True])
def test_programs_with_calls_anywhere(machine, crowded, tmp_path):
    case = random_ir.programs_case(5 + crowded, 15, 15)
    scatter_calls(case.module, random.Random(1))
    with few_registers(machine) if crowded else nullcontext():
        check(case, machine, tmp_path)


def test_programs_with_more_live_values_than_are_tracked(machine, tmp_path, monkeypatch):
    monkeypatch.setattr(liveness, "_MOST_LIVE_THROUGH", 4)
    check(random_ir.programs_case(7, 15, 15), machine, tmp_path)
