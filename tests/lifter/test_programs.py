"""Whole programs give the same output and exit status lifted as built by GNU as and run on the processor."""

import signal
from pathlib import Path

import pytest

from tests.support import real_programs
from tests.support.lifted_runs import command_for, outcome, reference_command
from tests.support.random_flow import random_program

HERE = Path(__file__).parent


def check(text, ways, directory, arguments=()):
    expected = outcome(reference_command(text, directory), directory, arguments)
    assert expected[0] >= 0 and expected[1]
    for way in ways:
        assert outcome(command_for(text, way, directory), directory, arguments) == expected, way


@pytest.mark.parametrize("name", ["conventions", "jumps", "kernel"])
def test_hand_written(name, tmp_path):
    text = (HERE / "written" / f"{name}.s").read_text()
    check(text, ["gcc-ubsan", "llvm", "own-aarch64"], tmp_path, ["x"])


@pytest.mark.parametrize(
    ("name", "flags", "ways"),
    [
        ("calls", "gcc -O0", ["own"]),
        ("calls", "gcc -O2", ["gcc-aarch64", "llvm"]),
        ("calls", "clang -O2", ["own-aarch64"]),
        ("control", "gcc -O0 -fstack-protector-all", ["own"]),
        ("control", "gcc -O2 -fstack-protector-strong", ["gcc", "llvm-aarch64"]),
        ("control", "clang -O2", ["own-aarch64"]),
        ("system", "gcc -O2", ["gcc-aarch64", "llvm"]),
        ("system", "gcc -O2 -fPIC -fno-plt", ["own-aarch64"]),
    ],
)
def test_compiled(name, flags, ways, tmp_path):
    compiler = flags.split()[0]
    text = real_programs.compiled(HERE / "compiled" / f"{name}.c", *flags.split())
    expected = outcome(real_programs.reference_of(text, compiler + "-O2", tmp_path), tmp_path)
    assert expected[0] >= 0 and expected[1]
    for way in ways:
        assert outcome(command_for(text, way, tmp_path), tmp_path) == expected, way


@pytest.mark.parametrize("seed", range(16))
def test_random_functions(seed, tmp_path):
    way = {6: "gcc", 7: "llvm", 15: "own-aarch64"}.get(seed, "own")
    check(random_program(seed, 1 + seed % 8), [way], tmp_path)


@pytest.mark.parametrize(
    ("name", "build", "ways"),
    [
        ("enough", "gcc-O2", ["bytes", "native", "llvm", "gcc-aarch64"]),
        ("enough", "clang-O2", ["native", "gcc", "own-aarch64"]),
        ("enough", "gcc-v3", ["bytes", "llvm"]),
        ("images", "gcc-O2", ["bytes", "native", "own-aarch64"]),
    ],
)
def test_real_program(name, build, ways, tmp_path):
    source, arguments, _ = real_programs.PROGRAMS[name]
    assert real_programs.differences(source, build, ways, tmp_path, arguments) == {}


@pytest.mark.parametrize(
    ("seed", "build", "way"),
    [(5, "gcc-O0", "own"), (2, "gcc-O2", "gcc"), (3, "gcc-O3", "llvm"), (4, "clang-O2", "own-aarch64")],
)
def test_csmith(seed, build, way, tmp_path):
    source = real_programs.csmith_source(seed, tmp_path, functions=2)
    assert real_programs.differences(source, build, ["bytes", "native", way], tmp_path) == {}


@pytest.mark.parametrize(
    ("body", "number"),
    [
        ("mov number(%rip), %eax; syscall; ret; .data; number: .long 158", signal.SIGSYS),
        ("lea 1f(%rip), %rax; add %rdi, %rax; jmp *%rax; 1: nop; ret", signal.SIGSEGV),
    ],
)
def test_what_shows_only_at_run_time_stops_the_program(body, number, tmp_path):
    assert outcome(command_for(f".globl main; main: {body}\n", "own", tmp_path), tmp_path) == (-number, "")
