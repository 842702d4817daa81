"""Compilers are apt to take a choice between two floats for a minimum or a maximum, and mix the zeros up."""

from itertools import product

import pytest

from asmx.ir.portable import Builder, Signature, ops
from asmx.ir.portable.types import F32, F64, I64, truth_of, vector
from tests.support import ir_reference as reference
from tests.support.hosted_runs import run
from tests.support.random_ir import Case, Tree, constant

SIGNALLING_NANS = {32: 0x7F80_0001, 64: 0x7FF0_0000_0000_0001}


def choices(type):
    """Trees of the variables x, a limit and a replacement."""
    x, limit, other = (Tree("variable", type, (), index) for index in range(3))
    for op, compared, arms in product([ops.FLT, ops.FLE], [(x, limit), (limit, x)], [(x, other), (other, x)]):
        yield Tree(ops.SELECT, type, (Tree(op, truth_of(type), compared), *arms))
    for op, args in product([ops.FMIN, ops.FMAX] * type.is_vector, [(x, other), (other, x)]):
        yield Tree(op, type, args)


def add_choices(case, type):
    """The constants are arguments, which only the outside compiler's inlining brings to the comparison."""
    zero, negative, one = (reference.from_float(number, type.lane_bits) for number in (0.0, -0.0, 1.0))
    inputs = [zero, negative, one, SIGNALLING_NANS[type.lane_bits]]
    b = Builder(case.module.add_function("choose", Signature([I64, type, type, type], [])))
    variables = [b.variable(type) for _ in range(3)]
    for variable, parameter in zip(variables, b.function.parameters[1:], strict=True):
        b.set(variable, parameter)
    for index, tree in enumerate(choices(type)):
        b.store(b.add(b.function.parameters[0], index * type.size), tree.build(b, variables, None))
    b.return_([])
    b.finish()
    for x, constants in product(inputs, [(zero, negative), (negative, zero), (zero, zero), (one, one)]):
        bits = [reference.join(type, [lane] * type.lanes) for lane in (x, *constants)]
        starts = [case.expect(type, tree.run(bits, None), f"{tree} on {bits}") for tree in choices(type)]
        known = [constant(type, each).build(case.main, [], None) for each in bits[1:]]
        place = case.main.address(case.output, starts[0])
        case.main.call(b.function, [place, case.opaque(type, bits[0]), *known])


@pytest.mark.parametrize("way", ["gcc", "clang", "clang-aarch64", "llvm", "llvm-clang", "llvm-aarch64"])
def test_a_choice_keeps_every_bit(way, tmp_path):
    case = Case(0)
    for type in (F32, F64, vector(F32, 4), vector(F64, 2)):
        add_choices(case, type)
    case.check(run(case.finish().module, way, tmp_path).stdout)
