"""The selector of AArch64, and the way of each function through it."""

from asmx.backends.aarch64 import integers, vectors
from asmx.backends.aarch64.emitter import emit_routine
from asmx.backends.aarch64.operands import Operands
from asmx.backends.aarch64.output import Output
from asmx.backends.codegen.pipeline import compile_function, prepare
from asmx.backends.codegen.selector import works_on_vector_registers
from asmx.ir.portable import wide_division
from asmx.ir.portable.model import Value


class AArch64Selector(Operands):
    def select(self, value: Value) -> None:
        rules = vectors.RULES if works_on_vector_registers(value) else integers.RULES
        rules[value.op](self, value)


def add_functions(output: Output) -> None:
    wide_division.expand(output.module)
    prepare(output.module, vectors.has_vector_form)
    for function in output.module.functions:
        emit_routine(output, function, compile_function(function, AArch64Selector))
