"""The steps from a module to routines that an emitter can write out, in order."""

from collections.abc import Callable

from asmx.backends.codegen.assignment import assign_registers
from asmx.backends.codegen.expansion import expand
from asmx.backends.codegen.machine import Routine
from asmx.backends.codegen.order import order_blocks
from asmx.backends.codegen.selector import Selector
from asmx.backends.codegen.switches import lower_switches
from asmx.backends.codegen.traps import lower_traps
from asmx.ir.portable.lanes import split_vectors
from asmx.ir.portable.model import Function, Module, Value


def prepare(module: Module, has_vector_form: Callable[[Value], bool]) -> None:
    """Leaves only what a selector has rules for."""
    lower_traps(module)
    for function in module.functions:
        expand(function)
    split_vectors(module, has_vector_form)
    for function in module.functions:
        # Lanes may have become narrow integers.
        expand(function)
        lower_switches(function)


def compile_function(function: Function, selector: Callable[[Function], Selector]) -> Routine:
    routine = selector(function).run()
    assign_registers(routine)
    order_blocks(routine)
    return routine
