"""From either IR to bytes or text. The tables here name the backends that take the portable IR.

Each is imported only when it is used.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, Final

if TYPE_CHECKING:
    from asmx.elf.objects import ObjectFile
    from asmx.ir.portable.model import Module


class Printer:
    """`render` takes a module and a machine. Unless it is `for_one_machine`, the module serves them all."""

    def __init__(self, render: Callable[[Module, str], str], for_one_machine: bool = False) -> None:
        self.render = render
        self.for_one_machine = for_one_machine


class Generator:
    """`compile` takes a module and a machine. Its object needs `libraries`, besides the module's own."""

    def __init__(self, compile: Callable[[Module, str], ObjectFile], libraries: list[str]) -> None:
        self.compile = compile
        self.libraries = libraries


def _llvm_text(module: Module, machine: str) -> str:
    from asmx.backends.llvm import render

    return render(module, machine)


def _c_text(module: Module, machine: str) -> str:
    from asmx.backends.c import render

    return render(module)


def _ir_text(module: Module, machine: str) -> str:
    from asmx.ir.portable.text import render

    return render(module)


def _own_object(module: Module, machine: str) -> ObjectFile:
    """For x86-64 the driver assembles instead."""
    from asmx.backends.aarch64 import compile_module

    return compile_module(module)


def _llvm_object(module: Module, machine: str) -> ObjectFile:
    from asmx.backends.llvm.native import compile_object
    from asmx.elf.reader import read_object

    return read_object(module.name, compile_object(module, machine))


# By their names after --emit, and after --backend.
PRINTERS: Final = {
    "llvm": Printer(_llvm_text, for_one_machine=True),
    "c": Printer(_c_text),
    "ir": Printer(_ir_text),
}
GENERATORS: Final = {"native": Generator(_own_object, []), "llvm": Generator(_llvm_object, ["c"])}
