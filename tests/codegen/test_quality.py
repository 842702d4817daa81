"""Small loops come out as a person would write them. objdump reads the bytes."""

import re

import pytest

from asmx.elf.writer import write_object
from asmx.ir.portable import Builder, Module, Signature
from asmx.ir.portable.model import C
from asmx.ir.portable.types import I8, I32, I64
from tests.support.linking import MACHINES, tool
from tests.support.own_backend import finish, own_object


def loop_of(body, machine, directory):
    """The instructions of a loop over a pointer and a count; `body` gives its condition to go on."""
    module = Module("loop")
    b = Builder(module.add_function("loop", Signature([I64, I64], [I64], C), exported=True))
    variables = [b.variable(I64), b.variable(I64)]
    for variable, parameter in zip(variables, b.function.parameters, strict=True):
        b.set(variable, parameter)
    b.jump(head := b.new_block())
    b.switch_to(head)
    b.branch(body(module, b, *variables), head, done := b.new_block())
    b.switch_to(done)
    finish(b, b.get(variables[0]))
    (directory / "loop.o").write_bytes(write_object(own_object(module, machine)))
    listing = tool(f"{machine}-linux-gnu-objdump", "-d", "--no-show-raw-insn", directory / "loop.o")
    rows = [
        (int(at, 16), " ".join(text.split())) for at, text in re.findall(r"^ +(\w+):\t(.*)", listing, re.M)
    ]
    for end, text in rows:
        if (target := re.search(r"(\w+) <", text)) and (start := int(target[1], 16)) < end:
            assert machine != "x86_64" or start % 32 == 0
            return [text for at, text in rows if start <= at <= end]
    raise AssertionError(listing)


def mnemonics(instructions):
    return " ".join(text.split()[0] for text in instructions)


def walk(module, b, pointer, count):
    cell = b.add(b.get(pointer), 2)
    b.set(pointer, b.add(b.get(pointer), 9))
    b.store(cell, b.add(b.load(I8, cell), 3))
    return b.ne(b.load(I8, b.get(pointer)), 0)


def fill(module, b, pointer, count):
    b.store(b.add(b.get(pointer), b.shl(b.get(count), 2)), b.const(I32, 0))
    b.set(count, b.sub(b.get(count), 1))
    return b.ne(b.get(count), 0)


def seldom_call(module, b, pointer, count):
    values = [b.load(I64, b.add(b.get(pointer), 8 * index), volatile=True) for index in range(8)]
    b.branch(b.eq(values[0], 7), call := b.new_block(cold=True), after := b.new_block())
    b.switch_to(call)
    b.call(module.imported("report"), [], Signature([], [], C))
    b.jump(after)
    b.switch_to(after)
    for value in values:
        b.store(b.get(pointer), value, volatile=True)
    return b.ne(values[1], 0)


@pytest.mark.parametrize(
    ("body", "machine", "expected"),
    [
        (walk, "x86_64", "add addb cmpb jne"),
        (walk, "aarch64", "add ldurb add sturb ldrb cbnz"),
        (fill, "x86_64", "movl add jne"),
        (fill, "aarch64", "str sub cbnz"),
    ],
)
def test_loops_are_tight(body, machine, expected, tmp_path):
    assert mnemonics(loop_of(body, machine, tmp_path)) == expected


@pytest.mark.parametrize("machine", MACHINES)
def test_a_cold_call_costs_its_loop_nothing(machine, tmp_path):
    # Eight loads, eight stores, and two branches with their tests.
    assert len(loop_of(seldom_call, machine, tmp_path)) == {"x86_64": 20, "aarch64": 19}[machine]
