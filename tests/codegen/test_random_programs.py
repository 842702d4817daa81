"""Random modules, whose results an independent evaluator gives, on both machines."""

import pytest

from asmx.backends.aarch64.target import TARGET as AARCH64
from asmx.backends.codegen import liveness
from asmx.backends.codegen.machine import Registers
from asmx.backends.codegen.x86_64.target import TARGET as X86_64
from tests.support import random_ir
from tests.support.linking import MACHINES
from tests.support.own_backend import check

pytestmark = pytest.mark.parametrize("machine", MACHINES)


def test_every_scalar_operation(machine, tmp_path):
    forms = [form for form in random_ir.FORMS if not any(type.is_vector for type in [form[1], *form[2]])]
    check(random_ir.operations_case(1, forms, rows=8), machine, tmp_path)


def test_some_forms_of_every_operation(machine, tmp_path):
    check(random_ir.operations_case(2, random_ir.sample_forms(2, 4), rows=5), machine, tmp_path)


@pytest.mark.parametrize("optimized", [False, True])
def test_programs(machine, optimized, tmp_path):
    check(random_ir.programs_case(3 + optimized, 15, 15), machine, tmp_path, optimized=optimized)


@pytest.mark.parametrize("most_live", [4, 200])
def test_programs_with_few_registers(machine, most_live, tmp_path, monkeypatch):
    target = AARCH64 if machine == "aarch64" else X86_64
    general, vector = target.general, target.vector
    monkeypatch.setattr(target, "general", Registers(general.volatile[:4], general.kept[:1], general.scratch))
    monkeypatch.setattr(target, "vector", Registers(vector.volatile[:4], [], vector.scratch))
    monkeypatch.setattr(liveness, "_MOST_LIVE_THROUGH", most_live)
    check(random_ir.programs_case(most_live, 15, 15), machine, tmp_path)
