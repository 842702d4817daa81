"""Where a function's parameters and locals live in its frame.

Below %rbp come the variables, then the saved registers. Parameters that arrive on the stack stay there.
"""

from typing import Final

from mypy_extensions import i64

from asmx.diagnostics import Problem
from asmx.frontend import scope as sorts
from asmx.frontend.language.model import Body, Constant, Prototype
from asmx.frontend.language.names import AsmxUnit
from asmx.frontend.syntax import nodes
from asmx.ir.arithmetic import align_up
from asmx.ir.program import Variable
from asmx.ir.types import FLOAT, SCALARS, Type
from asmx.isa.conventions import assign_registers

MAX_LOCALS_SIZE: Final = (1 << 30) - 1
_ABOVE_FRAME: Final = 16  # the caller's %rbp and the return address
_SCRIPT_PARAMETERS: Final = [SCALARS["i32"], SCALARS["ptr"]]


def place_variables(unit: AsmxUnit, body: Body, prototype: Prototype) -> None:
    function = body.function
    function.convention = prototype.convention
    function.result = prototype.result
    defined: set[int] = {unit.symbols.name_of[label] for label in body.labels}
    parameters = body.signature.parameters
    if parameters is not None:
        types = (
            prototype.parameters
            if prototype.parameters is not None
            else _SCRIPT_PARAMETERS[: len(parameters)]
        )
        registers = assign_registers(prototype.convention, [type.kind == FLOAT for type in types])
        above = _ABOVE_FRAME + prototype.convention.shadow_space
        function.parameters = []
        for parameter, type, register in zip(parameters, types, registers, strict=False):
            offset = above if register is None else _allocate(body, type)
            above += 8 if register is None else 0
            function.parameters.append(_bind(unit, body, parameter, type, offset, body.row, defined))
    for item in body.declarations:
        try:
            if isinstance(item, Constant):
                unit.sort_of(item.name, item.row)
                continue
            statement = unit.statement(item.row)
            assert isinstance(statement, nodes.Locals)
            for local in statement.variables:
                assert local.type is not None
                type = unit.settler.type_of(local.type, item.row)
                function.locals.append(
                    _bind(unit, body, local, type, _allocate(body, type), item.row, defined)
                )
        except Problem as problem:
            unit.fail(item.row, problem)


def _allocate(body: Body, type: Type) -> int:
    # As in C, a large aggregate is aligned for vector instructions.
    body.locals_size = align_up(body.locals_size + type.size, 16 if type.size >= 16 else type.alignment)
    if body.locals_size > MAX_LOCALS_SIZE:
        raise Problem("the locals of this function pass the limit of 1 GiB")
    return -body.locals_size


def _bind(
    unit: AsmxUnit,
    body: Body,
    parameter: nodes.Parameter,
    type: Type,
    offset: int,
    row: i64,
    defined: set[int],
) -> Variable:
    name = unit.scanner.value(row, parameter.name.slot)
    position = unit.scanner.position(row)
    if name in defined:
        unit.fail_twice(name, position, i64(unit.scope.position[name]))
    defined.add(name)
    if body.function.framed:
        unit.scope.bind(name, position, sorts.variable_sort(sorts.FRAME, type), 0, offset, type)
    return Variable(unit.text(name), type, offset, position)
