"""Every golden program, on every backend and both machines, gives its expected output and status."""

import subprocess
import sys
from functools import cache

import pytest

import asmx
from tests.support.golden import DIRECTORY, PROGRAMS
from tests.support.hosted_runs import COMPILERS
from tests.support.linking import checked, tool

QEMU = ["qemu-aarch64", "-L", "/usr/aarch64-linux-gnu"]
each_program = pytest.mark.parametrize("program", PROGRAMS.values(), ids=PROGRAMS)
pytestmark = pytest.mark.filterwarnings("error::asmx.AsmxWarning")


def build(program, emit="exe", **settings):
    return asmx.compile(program.path.read_bytes(), emit, name=str(program.path), **settings)


@cache
def text_of(name, emit):
    return build(PROGRAMS[name], emit)


@each_program
def test_in_memory(program):
    assert program.run([sys.executable, "-m", "asmx", program.path, "--"]) == program.expected


@each_program
@pytest.mark.parametrize("settings", [{}, {"pie": False, "debug": True}, {"backend": "llvm"}], ids=str)
def test_executable(program, settings, tmp_path):
    assert program.run([checked(build(program, **settings), tmp_path / "program")]) == program.expected


@each_program
def test_aarch64(program, tmp_path):
    path = checked(build(program, march="aarch64"), tmp_path / "program")
    assert program.run([*QEMU, path]) == program.expected


@each_program
@pytest.mark.parametrize("compiler", ["gcc", "clang-ubsan", "gcc-aarch64"])
def test_c(program, compiler, tmp_path):
    path = tmp_path / "program"
    strict = ["-Wall", "-Wextra", "-Werror"]
    tool(*COMPILERS[compiler], *strict, "-x", "c", "-", "-o", path, "-lm", text=text_of(program.name, "c"))
    assert program.run([*QEMU, path] if compiler == "gcc-aarch64" else [path]) == program.expected


@each_program
def test_llvm_text(program, tmp_path):
    path = tmp_path / "program"
    tool("clang", "-O1", "-x", "ir", "-", "-o", path, "-lm", text=text_of(program.name, "llvm"))
    assert program.run([path]) == program.expected


@pytest.mark.parametrize("name", ["wc", "simd", "printf_mixed", "grep", "piped", "tail_calls"])
def test_lli(name, tmp_path):
    (tmp_path / "program.ll").write_text(text_of(name, "llvm"))
    assert PROGRAMS[name].run(["lli", tmp_path / "program.ll"]) == PROGRAMS[name].expected


@pytest.mark.parametrize("backend", ["llvm", "c"])
@pytest.mark.parametrize("name", ["hello", "grep", "qsort", "piped"])
def test_in_memory_on_other_backends(name, backend):
    program = PROGRAMS[name]
    command = [sys.executable, "-m", "asmx", program.path, "--backend", backend, "--"]
    assert program.run(command) == program.expected


def test_expected_outputs_are_the_judges():
    subprocess.run([sys.executable, DIRECTORY.parent / "scripts/generate_golden.py", "--check"], check=True)
