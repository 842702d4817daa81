"""The portable IR to an AArch64 object file."""

from asmx.backends.aarch64.output import Output
from asmx.backends.aarch64.rules import add_functions
from asmx.elf.objects import ObjectFile
from asmx.ir.portable.model import Module


def compile_module(module: Module) -> ObjectFile:
    """Uses up the module. The object has no start-up code; `start` makes that."""
    output = Output(module)
    add_functions(output)
    return output.finish()
