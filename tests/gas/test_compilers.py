"""What compilers emit, and whole projects built on `asmx-as`."""

import shutil
import subprocess
from pathlib import Path

import pytest

from tests.support.intel_text import intel_text
from tests.support.object_comparison import contents, gas_object, our_object, section_bytes

PROJECT = Path(__file__).parent / "project"
BUILDS = [
    "gcc -O2 -masm=intel -fPIC -g parts.c",
    "gcc -O0 -masm=intel -fno-pie -fcommon main.c",
    "gcc -O2 -fPIC -mtls-dialect=gnu2 -fverbose-asm -ffunction-sections parts.c",
    "gcc -O2 -mcmodel=large -fPIC -pg parts.c",
    "gcc -O2 -mcmodel=medium -mlarge-data-threshold=8 -fno-plt parts.c",
    "gcc -O2 -fpatchable-function-entry=2 -ffunction-sections parts.c",
    "clang -O2 -masm=intel -fPIC -fno-addrsig main.c",
]


def output_of(*command, folder=None):
    return subprocess.run(command, cwd=folder, capture_output=True, text=True, check=True).stdout


@pytest.mark.parametrize("build", BUILDS)
def test_compiler_output_gives_the_bytes_and_relocations_of_gnu_as(build):
    text = output_of(*build.split(), "-S", "-o", "-", folder=PROJECT)
    ours, theirs = contents(our_object(text)), contents(gas_object(text))
    assert ours.sections == theirs.sections
    assert ours.relocations == theirs.relocations


@pytest.mark.parametrize(
    "arguments", ["-O2 -g -pipe main.c parts.c doubled.S", "-O1 -masm=intel throwing.cc -lstdc++"]
)
def test_a_project_builds_through_gcc(arguments, tmp_path):
    (tmp_path / "as").symlink_to(shutil.which("asmx-as"))
    assert output_of("gcc", "-B", tmp_path, "-print-prog-name=as").strip() == str(tmp_path / "as")
    output_of("gcc", "-B", tmp_path, *arguments.split(), "-o", tmp_path / "ours", folder=PROJECT)
    output_of("gcc", *arguments.split(), "-o", tmp_path / "theirs", folder=PROJECT)
    assert output_of(tmp_path / "ours") == output_of(tmp_path / "theirs") != ""


def test_a_disassembled_library_in_intel_syntax():
    text = intel_text(output_of("gcc", "-print-file-name=libz.so").strip())
    assert text.count("\n") > 10_000
    assert section_bytes(our_object(text))[".text"] == section_bytes(gas_object(text))[".text"]
