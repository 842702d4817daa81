"""The selector of x86-64."""

from asmx.backends.codegen.selector import works_on_vector_registers
from asmx.backends.codegen.x86_64 import integers, vectors
from asmx.backends.codegen.x86_64.operands import Operands
from asmx.ir.portable.model import Value


class X86Selector(Operands):
    def select(self, value: Value) -> None:
        rules = vectors.RULES if works_on_vector_registers(value) else integers.RULES
        rules[value.op](self, value)
