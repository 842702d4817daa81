"""Instruction rows into the program: a template is resolved once, and later rows only fill it."""

from typing import Final

from mypy_extensions import i64

from asmx.diagnostics import Problem
from asmx.frontend import scope as sorts
from asmx.frontend.evaluation import field_number
from asmx.frontend.operands import load_import, resolve_instruction, value_of
from asmx.frontend.repeats import NO_FIELDS, note_shape, with_field
from asmx.frontend.syntax import nodes
from asmx.frontend.syntax.nodes import Expression, Operation, Place, Plan
from asmx.frontend.unit import Unit
from asmx.ir.program import INSTRUCTION, Template
from asmx.isa.instruction import Field, Instruction
from asmx.isa.spellings import is_mnemonic

_UNSHARED: Final = -1
_FULL_KEY: Final = 1 << 54


class _Variant(Plan):
    """The template of a shape for one combination of the sorts of its names, packed in `key`."""

    def __init__(self, key: i64, template: Template, recipe: i64, other: Plan | None) -> None:
        self.key = key
        self.template = template
        self.recipe = recipe
        self.other = other
        # Shapes outlive programs, and each program numbers its templates.
        self.owner: object = None
        self.number: i64 = 0


def add_instruction(unit: Unit, operation: Operation, row: i64) -> None:
    program = unit.program
    position = unit.scanner.position(row)
    key = _key(unit, operation, row)
    variant = operation.plan
    while isinstance(variant, _Variant) and variant.key != key:
        variant = variant.other
    first_field = len(program.field_addend)
    if isinstance(variant, _Variant):
        for operand in operation.operands:
            if isinstance(operand, Place):
                value = value_of(unit, operand, row)
                program.add_field(value.symbol, field_number(value))
    else:
        instruction = _resolved(unit, operation, row)
        if key & ~15 == sorts.IMPORTED and unit.options.shared and load_import(unit, instruction, position):
            return
        if key == _UNSHARED or _reads_table(unit, instruction):
            program.add_instruction(instruction, position)
            return
        variant = _Variant(key, Template(INSTRUCTION, instruction), _recipe(operation), operation.plan)
        operation.plan = variant
        for operand in instruction.operands:
            if isinstance(operand, Field):
                program.add_field(operand.symbol, operand.addend)
    if variant.owner is not program.identity:
        variant.owner = program.identity
        variant.number = program.add_template(variant.template)
    program.add_row_of(program.add_statement(variant.number, first_field), position)
    note_shape(unit, row, variant.number, variant.recipe)


def _recipe(operation: Operation) -> i64:
    recipe: i64 = NO_FIELDS
    for operand in operation.operands:
        if isinstance(operand, Place):
            recipe = with_field(recipe, operand.value)
    return recipe


def _resolved(unit: Unit, operation: Operation, row: i64) -> Instruction:
    try:
        return resolve_instruction(unit, operation, row)
    except Problem:
        if is_mnemonic(operation.mnemonic, operation.intel):
            raise
    from asmx.isa.mismatch import unknown_mnemonic

    # The operands of `@print "hi"` are not what is wrong with it.
    raise unknown_mnemonic(Instruction(operation.mnemonic, [], operation.prefixes, operation.intel))


def _reads_table(unit: Unit, instruction: Instruction) -> bool:
    """AsmX reads an address from the GOT only if it has no offset, and other rows of the shape might."""
    if not unit.gas:
        for operand in instruction.operands:
            if isinstance(operand, Field) and operand.modifier == "GOTPCREL":
                return True
    return False


def _key(unit: Unit, operation: Operation, row: i64) -> i64:
    """The sorts of the names in a row, if nothing else about the row can change its template."""
    key: i64 = 0
    for operand in operation.operands:
        if isinstance(operand, Place):
            scale = operand.scale
            if scale is not None and not (isinstance(scale, nodes.Number) and scale.slot < 0):
                return _UNSHARED
            value = operand.value
            if value is not None and (key := _with_names(unit, value, row, key)) == _UNSHARED:
                return _UNSHARED
    # Whether two addresses cancel, and so what kind of operand is left, differs from row to row.
    addresses: i64 = 0
    rest = key
    while rest > 0:
        addresses += i64(rest & (1 << sorts.SORT_BITS) - 1 > sorts.CONSTANT)
        rest >>= sorts.SORT_BITS
    return key if addresses < 2 else _UNSHARED


def _with_names(unit: Unit, expression: Expression, row: i64, key: i64) -> i64:
    if isinstance(expression, nodes.Name):
        sort = unit.sort_of(unit.scanner.value(row, expression.slot), row)
        return key << sorts.SORT_BITS | sort if sort >= sorts.CONSTANT and key < _FULL_KEY else _UNSHARED
    if isinstance(expression, nodes.Here):  # its label is a row, with a field of its own
        return _UNSHARED
    if isinstance(expression, nodes.Chain) and expression.operators[0] in ("&&", "||"):
        return _UNSHARED
    if not isinstance(expression, nodes.Builtin):
        for child in expression.children:
            if (key := _with_names(unit, child, row, key)) == _UNSHARED:
                break
    return key
