"""The shape that docs/architecture.md describes: imports point one way, and native builds stand alone."""

import ast
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
# A part of the package may import itself and the parts on later lines.
LAYERS = [
    "__main__ __init__",
    "cli",
    "command as_command api",
    "arguments progress verify debugger",
    "running snippets",
    "driver calling",
    "options vvm",
    "frontend outputs",
    "backends",
    "lift",
    "elf",
    "ir",
    "isa",
    "diagnostics resources heap",
]
DEPTH = {part: depth for depth, parts in enumerate(LAYERS) for part in parts.split()}
SOURCES = sorted((ROOT / "asmx").rglob("*.py"))
MOST_LINES = 500

HEAVY_LIBRARIES = {"elftools", "iced_x86", "keystone", "lark", "llvmlite", "textual"}
PROCESS_EVENTS = {"os.exec", "os.fork", "os.posix_spawn", "os.system", "subprocess.Popen"}
WATCHED_COMMAND = """
import os, sys

def report(event, arguments):
    os.write(1, f"{arguments[0].partition('.')[0] if event == 'import' else event}\\n".encode())

sys.addaudithook(report)
from asmx.cli import main
main()
"""


def imported_parts(path):
    for node in ast.walk(ast.parse(path.read_bytes())):
        if isinstance(node, ast.Import):
            names = [alias.name for alias in node.names]
        elif isinstance(node, ast.ImportFrom):
            assert node.level == 0, f"{path} has a relative import"
            names = [f"{node.module}.{alias.name}" for alias in node.names]
        else:
            continue
        for name in names:
            if name.startswith("asmx.") and name != "asmx.__version__":
                yield name.split(".")[1]


def test_imports_point_one_way():
    upward = []
    for path in SOURCES:
        part = path.relative_to(ROOT / "asmx").parts[0].removesuffix(".py")
        assert part in DEPTH, f"give `{part}` its place in LAYERS and in docs/architecture.md"
        for other in imported_parts(path):
            if other != part and DEPTH.get(other, 0) <= DEPTH[part]:
                upward.append(f"{path.relative_to(ROOT)} imports asmx.{other}")
    assert upward == []


def test_no_source_file_is_long():
    assert [path.name for path in SOURCES if path.read_bytes().count(b"\n") > MOST_LINES] == []


def test_no_compiled_class_lacks_the_collectors_header():
    """mypyc frees a deeply nested object through that header, and so would overwrite the memory before it."""
    assert [path.name for path in SOURCES if b"acyclic=True" in path.read_bytes()] == []


def events_of(*arguments):
    """The packages that the command imports, and Python's audit events."""
    command = [sys.executable, "-c", WATCHED_COMMAND, *arguments]
    return set(subprocess.check_output(command, text=True).split())


@pytest.mark.parametrize(
    ("name", "text", "options"),
    [
        ("hello.asmx", (ROOT / "examples" / "hello.asmx").read_text(), ["--release"]),
        ("hello.asmx", (ROOT / "examples" / "hello.asmx").read_text(), ["--march", "aarch64"]),
        ("libc.asmx", '@include libc\n@fn main {\n@call printf("%d", 1)\n}\n', ["-g"]),
        ("intel.asmx", "@function main {\n@mov $eax, 1\n}\n", ["--emit", "shared"]),
        ("gnu.s", ".globl f\nf: vaddps %zmm0, %zmm1, %zmm2\nret\n", ["--emit", "obj"]),
        ("echo.b", ",[.,]", ["--release"]),
    ],
    ids=["hello", "aarch64", "libc", "intel", "gnu", "brainfuck"],
)
def test_a_native_build_needs_no_other_assembler_or_program(name, text, options, tmp_path):
    (tmp_path / name).write_text(text)
    events = events_of(tmp_path / name, *options, "-o", tmp_path / "output")
    assert events & (HEAVY_LIBRARIES | PROCESS_EVENTS) == set()
    assert (tmp_path / "output").read_bytes().startswith(b"\x7fELF")


@pytest.mark.parametrize(("backend", "event"), [("llvm", "llvmlite"), ("c", "subprocess.Popen")])
def test_the_other_backends_are_seen_to_need_theirs(backend, event, tmp_path):
    assert event in events_of(
        ROOT / "examples" / "hello.asmx", "--backend", backend, "-o", tmp_path / "output"
    )
