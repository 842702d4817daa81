"""The portable IR to x86-64 instructions in the shared IR, for the assembler to encode."""

from asmx.backends.codegen.pipeline import compile_function, prepare
from asmx.backends.codegen.x86_64.emitter import emit_routine
from asmx.backends.codegen.x86_64.output import Output
from asmx.backends.codegen.x86_64.rules import X86Selector
from asmx.backends.codegen.x86_64.vectors import has_vector_form
from asmx.ir.portable.model import Module
from asmx.ir.program import Program


def select(module: Module) -> Program:
    """Uses up the module. The program has no start-up code."""
    prepare(module, has_vector_form)
    output = Output(module)
    for function in module.functions:
        emit_routine(output, function, compile_function(function, X86Selector))
    return output.finish()
