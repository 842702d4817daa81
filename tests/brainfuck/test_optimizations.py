"""Each optimisation happens. That the results are right is judged in test_behaviour.py."""

from collections import Counter

import pytest

from asmx.frontend.brainfuck import optimize, translate
from asmx.frontend.brainfuck.parser import parse
from asmx.frontend.brainfuck.tree import Check, Loop, Print, Scan, Stretch
from asmx.ir.portable import ops
from asmx.ir.sources import Sources

UNKNOWN_CELLS = ",>" * 8 + "<" * 6
UNKNOWN_POINTER = UNKNOWN_CELLS + "[>>>>]"
MULTIPLY = "[->[->+>+<<]>>[-<<+>>]<<<]"


def optimized(text):
    return optimize(parse(Sources(), "test.b", text.encode()), 65536)


def all_nodes(nodes):
    for node in nodes:
        yield node
        if isinstance(node, Loop):
            yield from all_nodes(node.body)


def kinds(nodes):
    return Counter(type(node) for node in all_nodes(nodes))


@pytest.mark.parametrize(
    "text",
    [
        "[-]",
        "[+]",
        "[->++>---<<]",
        "[--->+<]",
        MULTIPLY,
        "[->+[->+>+<<]>>[-<<+>>]<<<]",
        "[>[-]+++[>[-]++++[-]<-]<-]",
        "[->[->[-]+<]<]",
        "[>+<[-]]",
        "[->+<[->+<[->+<[->+<[->>+<<[-]]]]]]",
        "[-]++++++[-->+<]",
    ],
)
def test_loops_become_straight_code(text):
    assert kinds(optimized(UNKNOWN_CELLS + text + ".>.>.>."))[Loop] == 0


@pytest.mark.parametrize("text", ["[.[-]]", "[>.[>]]", "[>,<[->+<]]"])
def test_loops_that_end_on_a_zero_run_once(text):
    assert [node.once for node in optimized(UNKNOWN_CELLS + text) if isinstance(node, Loop)] == [True]


@pytest.mark.parametrize(("text", "stride", "amount"), [("[>]", 1, 0), ("[<<<]", -3, 0), ("[->>]", 2, 255)])
def test_scans(text, stride, amount):
    scan = optimized(UNKNOWN_CELLS + text)[-1]
    assert isinstance(scan, Scan)
    assert (scan.stride, scan.amount) == (stride, amount)


def test_loops_on_a_known_zero_vanish():
    assert kinds(optimized("[a comment.]" + UNKNOWN_CELLS + "[.,][.]>[-][.]"))[Loop] == 1


def test_constants_outlive_loops_that_keep_them():
    nodes = optimized(UNKNOWN_CELLS + ">[-]+++<[>.[-]+++<,]>.")
    assert [node.text for node in all_nodes(nodes) if isinstance(node, Print)] == [b"\3", b"\3"]


def test_overwritten_stores_vanish():
    nodes = optimized(UNKNOWN_CELLS + ">+++<.[.,]>[-]")
    assert sum(len(node.values) for node in all_nodes(nodes) if isinstance(node, Stretch)) == 1


def test_a_known_pointer_needs_no_checks():
    assert kinds(optimized(UNKNOWN_CELLS + "[>>>+<<<<<.>>,]" + MULTIPLY))[Check] == 0


@pytest.mark.parametrize("text", ["[>>>+<<<<<->>.,]", "[>+>>>>>>>>]", "[<<+>>->>]"])
def test_checks_leave_loops(text):
    (loop,) = [node for node in optimized(UNKNOWN_POINTER + "+" + text) if isinstance(node, Loop)]
    assert kinds(loop.body)[Check] == 0


def test_balanced_loops_keep_cells_in_registers():
    main = translate("test.b", (UNKNOWN_CELLS + "[>[->++<]>[-<+++>]<+<-].>.").encode()).functions[0]
    (loop,) = [block for block in main.blocks if block in block.successors]
    assert not {value.op for value in loop.instructions} & {ops.LOAD, ops.STORE}
