"""Seeded slices of `scripts/sweep_portable.py`. Expected values come from `tests.support.ir_reference`."""

import pytest

from asmx.ir.portable import lanes, ops, optimize
from asmx.ir.portable.verifier import verify
from tests.support import random_ir
from tests.support.hosted_runs import run


def check(case, way, directory):
    verify(case.module)
    finished = run(case.module, way, directory)
    assert (finished.returncode, finished.stderr) == (0, b"")
    case.check(finished.stdout)


def test_the_generator_knows_every_pure_op():
    assert {form[0] for form in random_ir.FORMS} == {op for op in ops.ALL if op.kind == ops.PURE}


@pytest.mark.parametrize(
    ("seed", "way", "each"),
    [
        (1, "gcc", 2),
        (2, "clang-ubsan", 3),
        (3, "gcc-aarch64", 1),
        (4, "llvm", 1),
        (5, "lli", 2),
        (6, "llvm-aarch64", 1),
    ],
)
def test_each_op_on_boundary_values(seed, way, each, tmp_path):
    case = random_ir.operations_case(seed, random_ir.sample_forms(seed, each), rows=8)
    case.module.x86_level = 1 + seed % 2 * 2
    check(case, way, tmp_path)


@pytest.mark.parametrize("passes", [False, True])
@pytest.mark.parametrize(("seed", "way"), [(1, "gcc"), (2, "gcc-ubsan"), (3, "clang"), (4, "llvm")])
def test_random_programs(seed, way, passes, tmp_path):
    case = random_ir.programs_case(2 * seed + passes, functions=8, blocks=12)
    if passes:
        optimize(case.module)
    check(case, way, tmp_path)


def test_vectors_split_into_lanes(tmp_path):
    vector_forms = [form for form in random_ir.sample_forms(7, 2) if form not in random_ir.SCALAR_FORMS]
    for case in (random_ir.operations_case(7, vector_forms, rows=4), random_ir.programs_case(7)):
        lanes.split_vectors(case.module, lambda value: False)
        values = [
            v for f in case.module.functions for block in f.blocks for v in block.phis + block.instructions
        ]
        assert max(value.type.bits for value in values) <= 128
        on_vectors = {
            value.op for value in values if value.op.kind == ops.PURE and value.args[0].type.is_vector
        }
        assert on_vectors <= {ops.EXTRACT, ops.INSERT, ops.BITCAST}
        check(case, "clang-ubsan", tmp_path)


def test_a_wrong_op_is_noticed(tmp_path):
    case = random_ir.operations_case(
        8, [form for form in random_ir.sample_forms(8, 1) if form[0] is ops.SMIN]
    )
    for block in case.module.functions[-1].blocks:
        for value in block.instructions:
            value.op = ops.UMIN if value.op is ops.SMIN else value.op
    with pytest.raises(AssertionError, match="smin"):
        check(case, "gcc-ubsan", tmp_path)
