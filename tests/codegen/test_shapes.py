"""Functions at the extremes: far branches, big frames, deep loops, large switches, far offsets."""

import io
import random
import signal
import struct

import pytest
from elftools.elf.elffile import ELFFile

from asmx.backends.aarch64 import emitter
from asmx.backends.moves import sequence
from asmx.ir.portable import Builder, Signature, ops
from asmx.ir.portable.model import C
from asmx.ir.portable.types import I8, I32, I64
from tests.support import random_ir
from tests.support.linking import MACHINES
from tests.support.own_backend import check, finish, new_main, run, write_out

on_both = pytest.mark.parametrize("machine", MACHINES)


def one(b):
    """The count of arguments, which no compiler can know."""
    return b.zext(b.function.parameters[0], I64)


def test_parallel_moves_act_at_once():
    rng = random.Random(1)
    for _ in range(500):
        destinations = rng.sample(range(8), rng.randrange(9))
        sources = {each: rng.choice([other for other in range(8) if other != each]) for each in destinations}
        held = {place: place for place in range(8)}
        for destination, source in sequence(sources, spare=-1):
            held[destination] = held[source]
        assert [held[place] for place in range(8)] == [sources.get(place, place) for place in range(8)]


def test_a_test_of_a_bit_branches_over_more_than_32_kib(tmp_path):
    module, b = new_main()
    count, total = b.variable(I64), b.variable(I64)
    loop, long, short, done = [b.new_block() for _ in range(4)]
    b.set(count, one(b))
    b.jump(loop)
    b.switch_to(loop)
    b.branch(b.ne(b.and_(b.get(count), 1), 0), long, short)
    b.switch_to(long)
    for number in range(1800):
        b.set(total, b.add(b.get(total), b.xor(b.get(count), 0x1234_5678_9ABC_0001 + number)))
    b.jump(short)
    b.switch_to(short)
    b.set(count, b.add(b.get(count), 1))
    b.branch(b.eq(b.and_(b.get(count), 4), 0), loop, done)
    b.switch_to(done)
    write_out(module, b, [b.get(total)])
    expected = sum(odd ^ 0x1234_5678_9ABC_0001 + number for odd in (1, 3) for number in range(1800))
    assert run(module, "aarch64", tmp_path).stdout == struct.pack("<Q", expected % 2**64)


def test_every_kind_of_branch_has_a_long_form(tmp_path, monkeypatch):
    for name in ("b.cond", "cbz", "cbnz", "tbz", "tbnz"):
        monkeypatch.setitem(emitter._REACHES, name, 16)
    check(random_ir.programs_case(9, 12, 15), "aarch64", tmp_path)


@on_both
def test_a_big_frame(machine, tmp_path):
    module, b = new_main()
    sizes = [1, 2, 24, 32, 320, 4800, 70_400, 3_000_000]
    slots = [b.slot(size) for size in sizes]
    for number, (slot, size) in enumerate(zip(slots, sizes, strict=True)):
        b.store(b.add(b.add(slot, one(b)), size - 2), b.const(I8, number))
    values = [
        b.load(I8, b.add(slot, size - 1), volatile=True) for slot, size in zip(slots, sizes, strict=True)
    ]
    write_out(module, b, values + [b.trunc(b.and_(slot, 31), I8) for slot in slots[3:]])
    assert run(module, machine, tmp_path).stdout == bytes(range(8)) + bytes(5)


@on_both
def test_offsets_of_any_size(machine, tmp_path):
    module, b = new_main()
    data = module.add_data("data", 8, struct.pack("<q", 77))
    cell, values = b.slot(8), []
    offsets = [
        sign * ((1 << bits) + odd)
        for bits in (8, 12, 15, 24, 30, 31, 40)
        for odd in (-1, 0)
        for sign in (1, -1)
    ]
    for offset in offsets:
        b.store(cell, b.address(data, -offset), volatile=True)
        values.append(b.load(I64, b.add(b.load(I64, cell, volatile=True), offset)))
    write_out(module, b, values)
    assert run(module, machine, tmp_path).stdout == data.contents * len(offsets)


@on_both
def test_loops_nested_deeply_with_a_value_for_each(machine, tmp_path):
    module, b = new_main()
    depth, total = 1200, b.variable(I64)
    b.set(total, one(b))
    levels = []
    for _ in range(depth):
        b.jump(head := b.new_block())
        b.switch_to(head)
        b.set(total, b.add(b.get(total), one(b)))
        levels.append((head, b.get(total)))
    for head, value in reversed(levels):
        b.set(total, b.add(b.get(total), value))
        b.branch(b.eq(b.get(total), 0), head, after := b.new_block())
        b.switch_to(after)
    write_out(module, b, [b.get(total)])
    assert run(module, machine, tmp_path).stdout == struct.pack("<q", depth + 1 + sum(range(2, depth + 2)))


@on_both
@pytest.mark.parametrize("type", [I8, I32, I64])
def test_switches_dense_and_sparse(machine, type, tmp_path):
    rng = random.Random(2)
    runs = [rng.getrandbits(type.bits) for _ in range(6)]
    runs += [start + step for start in (-6, 100, 1 << type.bits - 1) for step in (0, 1, 2, 4, 5, 7, 9, 10)]
    answers = {case & type.mask: rng.randrange(1, 6) for case in runs}
    module, b = new_main()
    f = Builder(module.add_function("choose", Signature([type], [I8])))
    answer, blocks = f.variable(I8), [f.new_block() for _ in range(6)]
    f.switch(f.function.parameters[0], {case: blocks[each] for case, each in answers.items()}, blocks[0])
    for number in range(1, 6):
        f.switch_to(blocks[number])
        f.set(answer, f.const(I8, number))
        f.jump(blocks[0])
    f.switch_to(blocks[0])
    finish(f, f.get(answer))
    tried = sorted({case + step & type.mask for case in answers for step in (-1, 0, 1)})
    write_out(module, b, [b.call(f.function, [b.const(type, case)])[0] for case in tried])
    assert run(module, machine, tmp_path).stdout == bytes(answers.get(case, 0) for case in tried)


@on_both
@pytest.mark.parametrize(
    ("arguments", "status"), [([], 0), (["x"], -signal.SIGFPE), (["x", "y"], -signal.SIGILL)]
)
def test_traps(machine, arguments, status, tmp_path):
    module, b = new_main()
    b.trap_if(b.eq(one(b), 2), ops.SIGFPE)
    b.trap_if(b.eq(one(b), 3), ops.SIGILL)
    b.trap_if(b.eq(one(b), 4), ops.SIGFPE)
    finish(b, b.const(I32, 0))
    assert run(module, machine, tmp_path, arguments).returncode == status


def test_a_static_program_has_thread_locals_constructors_and_arguments(tmp_path):
    module, b = new_main()
    filled, zeros = module.add_data("filled", 9, b"\5", alignment=128), module.add_data("zeros", 5000)
    filled.thread_local = zeros.thread_local = True
    for number, hooks in enumerate([module.constructors] * 2 + [module.destructors] * 2):
        f = Builder(module.add_function("hook", Signature([], [], C)))
        f.store(cell := f.slot(1), f.const(I8, ord("a") + number))
        f.syscall(f.const(I64, 64), [f.const(I64, 1), cell, f.const(I64, 1)])
        hooks.append(finish(f))
    argument = b.load(I8, b.load(I64, b.add(b.function.parameters[1], 8)))
    misalignment = b.trunc(b.and_(b.address(filled), 127), I8)
    write_out(
        module, b, [b.load(I8, b.address(filled)), b.load(I8, b.address(zeros, 4999)), misalignment, argument]
    )
    assert run(module, "aarch64", tmp_path, ["x"]).stdout == b"ab\5\0\0xcd"
    segments = ELFFile(io.BytesIO((tmp_path / "program").read_bytes())).iter_segments()
    assert "PT_INTERP" not in [segment["p_type"] for segment in segments]
