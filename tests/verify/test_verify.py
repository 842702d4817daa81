"""--verify passes right programs, catches planted faults, and says what it could not check."""

import os
import subprocess
import sys

import pytest

from asmx.verify.differences import first_difference
from asmx.verify.runs import Outcome
from tests.support.golden import PROGRAMS

SOURCE = "@fn main(argc: i32) {\n  @mov $5, %eax\n  @xor %edi, %eax\n  @ret\n}\n"
# `xor` becomes `or` in the bytes, or in what is lifted.
WRONG_BYTE = """
from asmx.backends.x86_64 import assembler
right = assembler.assemble
def wrong(*arguments):
    assembly = right(*arguments)
    for section in assembly.object.sections:
        section.data = bytes(section.data).replace(bytes.fromhex("31f8"), bytes.fromhex("09f8"))
    return assembly
assembler.assemble = wrong
"""
WRONG_MEANING = """
from asmx import lift
from asmx.backends.x86_64.assembler import assemble
from asmx.frontend.load import load
right = lift.lift
def wrong(*arguments):
    program = load([("p.asmx", open("p.asmx", "rb").read().replace(b"xor", b"or"))])
    return right(program, assemble(program))
lift.lift = wrong
"""


def verify(directory, source, *arguments, name="p.asmx", plant="", stdin="", **environment):
    (directory / name).write_text(source)
    command = [sys.executable, "-c", plant + "\nfrom asmx.cli import main; main()", name, "--verify"]
    done = subprocess.run(
        [*command, *arguments], cwd=directory, input=stdin, capture_output=True, text=True,
        env=os.environ | environment,
    )  # fmt: skip
    return done.returncode, done.stdout + done.stderr


@pytest.mark.parametrize(
    ("name", "source", "row"),
    [
        ("p.asmx", PROGRAMS["grep"].path.read_text(), "exit 1, 6 bytes"),
        ("p.s", ".globl main\nmain: mov %edi, %eax\nret\n", "exit 2, 0 bytes"),
        ("p.b", ",.,.,.", "exit 0, 3 bytes"),
    ],
    ids=["asmx", "gas", "brainfuck"],
)
def test_right_programs(name, source, row, tmp_path):
    status, text = verify(tmp_path, source, "--", "b", name=name, stdin="abc\nd\n")
    assert (status, text.count(row)) == (0, 3), text


def test_wrong_byte(tmp_path):
    status, text = verify(tmp_path, SOURCE, plant=WRONG_BYTE)
    assert status == 1
    assert all(part in text for part in ["bytes   DIFFERS", "p.asmx:3:", "09 f8", "31 f8"]), text


def test_wrong_meaning(tmp_path):
    status, text = verify(tmp_path, SOURCE, plant=WRONG_MEANING)
    assert status == 1
    assert all(part in text for part in ["differences in llvm, c\n", "exit 4", "exit 5"]), text


@pytest.mark.parametrize(
    ("one", "other", "place"),
    [
        (b"a", b"b", "line 1 (byte 1)"),
        (b"", b"b", "line 1 (byte 1)"),
        (b"ab\ncd", b"ab\ncx", "line 2 (byte 5)"),
        (b"ab\n", b"ab", "line 1 (byte 3)"),
        (b"ab", b"ab\n", "line 1 (byte 3)"),
    ],
)
def test_where_two_outputs_part(one, other, place):
    outcomes = [Outcome(0, output, b"", "") for output in (one, other)]
    assert first_difference(("native", "c"), *outcomes).message == f"standard output differs at {place}"


def test_no_c_compiler(tmp_path):
    status, text = verify(tmp_path, SOURCE, CC=str(tmp_path / "missing"))
    assert (status, "could not check c\n" in text) == (1, True), text


def test_time_limit(tmp_path):
    status, text = verify(tmp_path, "@fn main {\nspin: @jmp spin\n}", "--time-limit", "0.1")
    assert (status, "could not check native, llvm, c\n" in text) == (1, True), text
