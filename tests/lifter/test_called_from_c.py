"""Lifted libraries give C what the native ones give, on both machines."""

from pathlib import Path

import pytest

from asmx.backends import c
from asmx.backends.llvm.native import compile_object
from asmx.backends.x86_64.assembler import assemble
from asmx.elf.writer import write_object
from tests.support.lifted_runs import compiled, lifted, outcome
from tests.support.linking import tool
from tests.support.loading import load_text
from tests.support.own_backend import RUNNERS, own_object

LIBRARY = Path(__file__).parent / "library"


def run_caller(machine, inputs, directory):
    tool(f"{machine}-linux-gnu-gcc", "-O1", LIBRARY / "caller.c", *inputs, "-o", directory / "program")
    return outcome([*RUNNERS[machine], directory / "program"], directory)


def build(text, name, backend, machine, directory):
    path = directory / (name + (".c" if backend == "c" else ".o"))
    if backend == "native":
        path.write_bytes(write_object(assemble(load_text(text, name)).object))
    elif backend == "c":
        path.write_text(c.render(lifted(text, name)))
    elif backend == "llvm":
        path.write_bytes(compile_object(lifted(text, name), machine))
    else:
        path.write_bytes(write_object(own_object(lifted(text, name), machine)))
    return path


@pytest.mark.parametrize(("backend", "machine"), [("c", "aarch64"), ("llvm", "x86_64"), ("own", "aarch64")])
def test_library(backend, machine, tmp_path):
    texts = {
        "declared.asmx": (LIBRARY / "declared.asmx").read_text(),
        "undeclared.s": compiled(LIBRARY / "undeclared.c", "gcc", "-O2"),
    }
    native = [build(text, name, "native", "x86_64", tmp_path) for name, text in texts.items()]
    expected = run_caller("x86_64", native, tmp_path)
    assert expected[0] == 0
    inputs = [build(text, name, backend, machine, tmp_path) for name, text in texts.items()]
    assert run_caller(machine, inputs, tmp_path) == expected
