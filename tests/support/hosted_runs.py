"""Modules of the portable IR through each backend and outside compiler, and run."""

import subprocess

from asmx.backends import c, llvm
from asmx.backends.llvm.native import compile_object
from asmx.elf.reader import read_object
from tests.support import own_backend
from tests.support.linking import program, tool

_STRICT = ["-Wall", "-Wextra", "-Werror"]
_UBSAN = ["-fsanitize=undefined", "-fno-sanitize-recover=all"]
COMPILERS = {
    "gcc": ["gcc", "-O2"],
    "gcc-ubsan": ["gcc", "-O0", *_UBSAN],
    "gcc-aarch64": ["aarch64-linux-gnu-gcc", "-O2"],
    "clang": ["clang", "-O2"],
    "clang-ubsan": ["clang", "-O0", *_UBSAN],
    "clang-aarch64": ["clang", "-O2", "--target=aarch64-linux-gnu"],
}
WAYS = [*COMPILERS, "llvm", "llvm-aarch64", "llvm-clang", "lli", "own", "own-aarch64"]


def command_for(module, way, directory):
    """Builds a module in one of the WAYS, which must go without a warning. Gives the command that runs it."""
    machine = "aarch64" if way.endswith("aarch64") else "x86_64"
    path = directory / "program"
    if way in COMPILERS:
        tool(*COMPILERS[way], *_STRICT, "-x", "c", "-", "-o", path, "-lm", text=c.render(module))
    elif way == "llvm-clang":
        tool("clang", "-O1", "-x", "ir", "-", "-o", path, "-lm", text=llvm.render(module))
    elif way.startswith("own"):
        path = own_backend.executable(module, machine, directory, libc=True)
    elif way == "lli":
        path.write_text(llvm.render(module))
        return ["lli", "-O0", path]
    else:
        compiled = read_object("module.o", compile_object(module, machine))
        path.write_bytes(program([compiled], machine, libraries=("c", "m")))
        path.chmod(0o755)
    return [*own_backend.RUNNERS[machine], path]


def run(module, way, directory):
    return subprocess.run(
        command_for(module, way, directory), capture_output=True, timeout=120, cwd=directory
    )
