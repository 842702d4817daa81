"""The builder, the verifier, the analyses and the shape of the printed code."""

import random

import pytest

from asmx.backends import c, llvm
from asmx.ir.portable import Module, Relocation, ops, optimize, text
from asmx.ir.portable.dominators import Dominators
from asmx.ir.portable.types import I8, I32, I64
from asmx.ir.portable.verifier import InvalidIR, verify
from tests.support.hosted_runs import run
from tests.support.linking import tool
from tests.support.own_backend import new_main


def nested_loops(depth):
    """Each level counts its own byte down from 1, and the result is the number of rounds."""
    module, b = new_main()
    cells, rounds = module.add_data("cells", depth, b"\1" * depth), b.variable(I32, "rounds")
    heads = [b.new_block() for _ in range(depth)]
    for head in heads:
        b.jump(head)
        b.switch_to(head)
        b.set(rounds, b.add(b.get(rounds), 1))
    for level in reversed(range(depth)):
        left, after = b.sub(b.load(I8, b.address(cells, level)), 1), b.new_block()
        b.store(b.address(cells, level), left)
        b.branch(b.ne(left, 0), heads[level], after)
        b.switch_to(after)
    b.return_([b.get(rounds)])
    b.finish()
    return module


def test_loops_come_out_structured():
    source = c.render(nested_loops(30))
    assert (source.count("while (1)"), source.count("goto"), source.count("rounds_")) == (30, 0, 0)


def test_deep_nesting_still_compiles(tmp_path):
    module = nested_loops(3000)
    optimize(module)
    verify(module)
    tool("clang", "-fsyntax-only", "-Wall", "-x", "c", "-", text=c.render(module))
    assert llvm.render(module).count("phi") == 3000
    assert run(nested_loops(150), "gcc-ubsan", tmp_path).returncode == 150


def test_llvm_text_grows_linearly_with_the_pointers_in_data():
    def length(count):
        module = Module("pointers")
        data = module.add_data("data", 8 * count)
        data.relocations = [Relocation(8 * index, data, index) for index in range(count)]
        return len(llvm.render(module))

    assert length(1000) < 11 * length(100)


def test_an_endless_loop_stays_endless():
    module, b = new_main()
    loop, after = b.new_block(), b.new_block()
    b.jump(loop)
    b.switch_to(loop)
    b.branch(b.ne(b.function.parameters[0], 0), loop, after)
    b.switch_to(after)
    b.return_([b.const(I32, 0)])
    b.finish()
    assert "mustprogress" not in tool(
        "clang", "-S", "-emit-llvm", "-x", "c", "-", "-o-", text=c.render(module)
    )


def test_the_builder_sees_through_partial_registers():
    _, b = new_main()
    number, address = b.function.parameters
    low = b.trunc(number, I8)
    assert b.trunc(b.or_(b.and_(address, -256), b.zext(low, I64)), I8) is low
    assert b.sub(b.add(b.add(address, 8), 8), 16) is address
    assert b.not_(b.slt(number, 5)) is b.sle(b.const(I32, 5), number)


def test_a_counter_of_32_bits_gets_a_phi_of_32_bits(tmp_path):
    module, b = new_main()
    counter, loop, after = b.variable(I64), b.new_block(), b.new_block()
    b.set(counter, b.const(I64, -3))
    b.jump(loop)
    b.switch_to(loop)
    b.set(counter, b.zext(b.add(b.trunc(b.get(counter), I32), b.function.parameters[0]), I64))
    b.branch(b.eq(b.get(counter), 9), after, loop)
    b.switch_to(after)
    b.return_([b.trunc(b.get(counter), I32)])
    b.finish()
    optimize(module)
    assert [phi.type for phi in loop.phis] == [I32]
    assert run(module, "gcc-ubsan", tmp_path).returncode == 9


def test_optimize_keeps_only_one_machines_code():
    module, b = new_main()
    result, other, joined = b.variable(I32, "result"), b.new_block(), b.new_block()
    b.set(result, b.function.parameters[0])
    b.mul(b.get(result), 3)
    b.branch(b.on_aarch64(), other, joined)
    b.switch_to(other)
    b.set(result, b.load(I32, b.address(module.add_data("constant", 4, b"\x29", writable=False))))
    b.jump(joined)
    b.switch_to(joined)
    b.return_([b.add(b.get(result), 1)])
    b.finish()
    optimize(module, "aarch64")
    assert text.render(module).endswith("-> (i32) c {\nblock.0:\n  return 42\n}\n")


@pytest.mark.parametrize("seed", range(20))
def test_dominators_match_their_definition(seed):
    rng, (_, b) = random.Random(seed), new_main()
    blocks = [b.new_block() for _ in range(25)]
    b.jump(blocks[0])
    for block in blocks:
        b.switch_to(block)
        b.branch(b.on_aarch64(), rng.choice(blocks), rng.choice(blocks))
    b.finish()
    dominators, blocks = Dominators(b.function), b.function.blocks
    for removed in blocks[1:]:
        reached, work = {removed}, [blocks[0]]
        while work:
            block = work.pop()
            work += [] if block in reached else block.successors
            reached.add(block)
        assert {block for block in blocks if not dominators.dominates(removed, block)} == reached - {removed}


def mixed_types(b):
    b.return_([b.emit(ops.ADD, I32, b.function.parameters.copy())])


def wrong_result(b):
    b.return_([b.function.parameters[1]])


def no_terminator(b):
    b.fence()


def use_from_a_side_path(b):
    side, joined = b.new_block(), b.new_block()
    b.branch(b.on_aarch64(), side, joined)
    b.switch_to(side)
    value = b.load(I32, b.function.parameters[1])
    b.jump(joined)
    b.switch_to(joined)
    b.return_([value])


def foreign_symbol(b):
    b.return_([b.load(I32, b.address(Module("other").add_data("x", 4)))])


def missing_argument(b):
    b.return_(b.call(b.function, b.function.parameters[:1]))


@pytest.mark.parametrize(
    "fault",
    [mixed_types, wrong_result, no_terminator, use_from_a_side_path, foreign_symbol, missing_argument],
)
def test_the_verifier_refuses(fault):
    module, b = new_main()
    fault(b)
    b.finish()
    with pytest.raises(InvalidIR):
        verify(module)
