"""The ways from a module of the portable IR to an object file."""

import subprocess
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from asmx.backends import c
from asmx.backends.llvm.native import compile_object
from asmx.elf.writer import write_object
from asmx.ir.portable import Module
from tests.support.own_backend import own_object

COMPILERS = {"x86_64": "gcc", "aarch64": "aarch64-linux-gnu-gcc"}


class Backend(NamedTuple):
    machine: str
    write_object: Callable[[Module, Path], object]


def _through_c(compiler: str, *options: str) -> Callable[[Module, Path], object]:
    def compile_c(module: Module, path: Path) -> None:
        source = path.with_suffix(".c")
        source.write_text(c.render(module))
        subprocess.run([compiler, "-O2", *options, "-c", source, "-o", path], check=True)

    return compile_c


def _through_llvm(machine: str) -> Callable[[Module, Path], object]:
    return lambda module, path: path.write_bytes(compile_object(module, machine))


def _by_ourselves(machine: str) -> Callable[[Module, Path], object]:
    return lambda module, path: path.write_bytes(write_object(own_object(module, machine, optimized=False)))


_STRICT = ("-Wall", "-Wextra", "-Werror")
BACKENDS = {
    "c": Backend("x86_64", _through_c("gcc", *_STRICT)),
    "c-clang": Backend("x86_64", _through_c("clang", *_STRICT)),
    "c-ubsan": Backend(
        "x86_64", _through_c("gcc", "-fsanitize=undefined", "-fsanitize-undefined-trap-on-error")
    ),
    "c-aarch64": Backend("aarch64", _through_c(COMPILERS["aarch64"], *_STRICT)),
    "llvm": Backend("x86_64", _through_llvm("x86_64")),
    "llvm-aarch64": Backend("aarch64", _through_llvm("aarch64")),
    "own": Backend("x86_64", _by_ourselves("x86_64")),
    "own-aarch64": Backend("aarch64", _by_ourselves("aarch64")),
}
