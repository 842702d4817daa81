"""Compiled programs do what a naive interpreter does."""

from itertools import islice
from pathlib import Path

import pytest

from asmx.frontend.brainfuck import MAX_TAPE_SIZE
from tests.support.brainfuck import (
    OFF_LEFT,
    OFF_RIGHT,
    Case,
    Outcome,
    at,
    command_for,
    compile_and_run,
    interpret,
    move,
    outcomes_of,
    random_programs,
    run,
)

PYRAMID = Path(__file__).parents[2] / "examples" / "pyramid.b"
WAYS = ["own", "own-aarch64", "llvm", "gcc"]


@pytest.mark.parametrize(
    ("way", "seed", "count"),
    [("own", 1, 300), ("own-aarch64", 2, 15), ("llvm", 3, 20), ("gcc", 4, 8), ("gcc-ubsan", 5, 5)],
)
def test_random_programs_agree(way, seed, count, tmp_path):
    for case, expected in islice(random_programs(seed), count):
        assert outcomes_of(case, expected, way, tmp_path) == expected, case


def test_random_programs_end_in_every_way():
    outcomes = [outcome for _, expected in islice(random_programs(1), 30) for outcome in expected.values()]
    assert {outcome.errors for outcome in outcomes} == {b"", OFF_LEFT, OFF_RIGHT}


@pytest.mark.parametrize("way", WAYS)
def test_the_example(way, tmp_path):
    rows = [b" " * (7 - row) + b"*" * (2 * row + 1) + b"\n" for row in range(8)]
    assert compile_and_run(Case(PYRAMID.read_text()), way, tmp_path) == Outcome(b"".join(rows))


@pytest.mark.parametrize(
    ("case", "expected"),
    [
        (Case(""), Outcome(b"")),
        (Case("<<>>+.<"), Outcome(b"\1")),
        (Case("+.<+-"), Outcome(b"\1", OFF_LEFT, 1)),
        (Case("+.>[]", tape_size=1), Outcome(b"\1", OFF_RIGHT, 1)),
        (Case("<,"), Outcome(b"", OFF_LEFT, 1)),
        (Case(",[-<+>].", b"\0"), Outcome(b"\0")),
        (Case(",[-<+>].", b"\1"), Outcome(b"", OFF_LEFT, 1)),
        (Case(",[-<+>>>+<<]", b"\1", 2), Outcome(b"", OFF_LEFT, 1)),
        (Case(",[->>+<<<+>]", b"\1", 2), Outcome(b"", OFF_RIGHT, 1)),
        (Case(",[--<+>]", b"\1"), Outcome(b"", OFF_LEFT, 1)),
        (Case(",[->[-<<+>>]+<].", b"\1"), Outcome(b"\0")),
        (Case(",[->[-<<+>>]+<].", b"\2"), Outcome(b"", OFF_LEFT, 1)),
        (Case(",[-" + at(-100_000, "+") + "].", b"\0"), Outcome(b"\0")),
        (Case(",[" + move(-100_000) + "]", b"\1"), Outcome(b"", OFF_LEFT, 1)),
        (Case(",[>.>>]", b"\1", 3), Outcome(b"\0", OFF_RIGHT, 1)),
        (Case(",[>]+[>.>>]", b"\1", 2), Outcome(b"", OFF_RIGHT, 1)),
        (Case(",>,<[>[.>>.<<[-]]>>]", b"\1\1", 3), Outcome(b"\1", OFF_RIGHT, 1)),
        (Case(",[-[-[-<+>[-[.-]]]]].", b"\2"), Outcome(b"\0")),
        (Case(",[-[-[-<+>[-[.-]]]]].", b"\3"), Outcome(b"", OFF_LEFT, 1)),
        (Case(",>,<[.>[.-" + at(-500_000, "+") + "]<-]", b"\1\0"), Outcome(b"\1")),
        (Case(move(65_535) + "+.>."), Outcome(b"\1", OFF_RIGHT, 1)),
        (Case("+[>+]"), Outcome(b"", OFF_RIGHT, 1)),
        (Case(",[>]+.", b"\1", MAX_TAPE_SIZE), Outcome(b"\1")),
        (Case("+++,.", eof="unchanged"), Outcome(b"\3")),
        (Case("+++,.", eof="0"), Outcome(b"\0")),
        (Case("+++,.", eof="255"), Outcome(b"\xff")),
        (Case("+++,.", eof="-1"), Outcome(b"\xff")),
    ],
)
def test_edges(case, expected, tmp_path):
    assert compile_and_run(case, "own", tmp_path) == expected


@pytest.mark.parametrize(
    "loop",
    [
        "[--->+>++<<]",
        "[->+[->+>+<<]>>[-<<+>>]<<<]",
        "[->[->+>+<<]>>[-<<+>>]<<<]",
        "[->>[-]<[->+<]+++<]",
        "[->+<[->+<[--->>+<<[+>-<[++++>>>+<<<[-]]]]]]",
        ">>>[-]<<<[->>>++++++<<<]>>>[------<+>]<<<",
    ],
)
def test_closed_forms_at_small_and_large_counts(loop, tmp_path):
    text = ",[,>,>,>,<<<" + loop + ".>.>.>.<<<,]"
    counts = [0, 1, 2, 3, 4, 5, 6, 127, 128, 129, 255]
    case = Case(text, b"".join([bytes([1, count, 3, 250, 1]) for count in counts]), eof="0")
    assert compile_and_run(case, "own", tmp_path) == interpret(case)


@pytest.mark.parametrize("amount", ["", "+++"])
@pytest.mark.parametrize(
    ("way", "stride"),
    [("own", sign * stride) for stride in range(1, 9) for sign in (1, -1)]
    + [("own-aarch64", 1), ("own-aarch64", -3), ("llvm", -2), ("gcc", 3)],
)
def test_scans_of_every_length(way, stride, amount, tmp_path):
    """The scan's cells hold ones, with zeros between them. A mark shows where it stopped."""
    size = 140
    forth, back = move(1 if stride > 0 else -1), move(-1 if stride > 0 else 1)
    start = "" if stride > 0 else move(size - 1)
    fill = ("," + forth) * size + back * size
    case = Case(start + fill + f"[{amount}{move(stride)}]" + "+" * 9 + f".[{back}.+]", tape_size=size)
    command = command_for(case, way, tmp_path)
    lengths = range(0, size + stride * stride, abs(stride) * (1 if way == "own" else 7))
    for length in [*lengths, size]:
        cells = bytes([index < length and index % stride == 0 for index in range(size)])
        assert run(command, cells) == interpret(case._replace(input=cells)), length


@pytest.mark.parametrize("opening", ["[", "[,"])
def test_nesting_10_000_deep(opening, tmp_path):
    case = Case("," + opening * 10_000 + ".-" + "]" * 10_000, b"\1")
    assert compile_and_run(case, "own", tmp_path) == Outcome(b"\1")
