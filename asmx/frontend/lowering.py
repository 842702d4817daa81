"""Instruction rows into the program: a template is resolved once, and later rows only fill it."""

from typing import Final

from librt.vecs import append, vec
from mypy_extensions import i32, i64

from asmx.frontend import scope as sorts
from asmx.frontend.evaluation import evaluate, field_number
from asmx.frontend.operands import resolve_instruction
from asmx.frontend.syntax import nodes
from asmx.frontend.syntax.nodes import Expression, Operation, Place, Plan
from asmx.frontend.unit import Unit
from asmx.ir.program import INSTRUCTION, Program, Template
from asmx.isa.instruction import Instruction

_MOST_NAMES: Final = 10
_SMALL: Final = 1 << 62
_UNSHARED: Final = -1
# The note on a line says where its fields start, its template, and in its low bits the dialect.
_ATT: Final = 1
_INTEL: Final = 2
_TEMPLATE_MASK: Final = (1 << 30) - 1


class _Recipe:
    """How a row gives a field its value. Most are a name, a number, or a name and a number."""

    def __init__(self, expression: Expression | None) -> None:
        self.name_slot: i64 = -1
        self.number_slot: i64 = -1
        self.sign: i64 = 1
        self.expression = expression
        self.is_simple = expression is None or self._take(expression, 1)

    def _take(self, expression: Expression, sign: i64) -> bool:
        if isinstance(expression, nodes.Number) and self.number_slot < 0:
            self.number_slot = expression.slot
            self.sign = sign
            return expression.slot >= 0
        if isinstance(expression, nodes.Name) and self.name_slot < 0:
            self.name_slot = expression.slot
            return sign > 0
        if isinstance(expression, nodes.Prefixed) and expression.operator == "-":
            return self._take(expression.children[0], -sign)
        if isinstance(expression, nodes.Chain) and len(expression.operators) == 1:
            operator = expression.operators[0]
            if operator == "+" or operator == "-":
                left, right = expression.children
                return self._take(left, sign) and self._take(right, sign if operator == "+" else -sign)
        return isinstance(expression, nodes.Modified) and self._take(expression.children[0], sign)


class _Variant(Plan):
    """The template of a shape for one combination of the sorts of its names, packed in `key`."""

    def __init__(self, recipes: list[_Recipe], name_slots: vec[i64], is_shared: bool) -> None:
        self.recipes = recipes
        self.name_slots = name_slots
        self.is_shared = is_shared
        self.key: i64 = _UNSHARED
        self.template: Template | None = None
        # Shapes outlive programs, and each program numbers its templates.
        self.owner: object = None
        self.number: i64 = 0
        self.other: _Variant | None = None


def add_repeated_rows(unit: Unit, row: i64, end: i64) -> i64:
    """Adds rows as long as each repeats a line without names that has been added; returns the next row."""
    scanner = unit.scanner
    program = unit.program
    tag: i64 = _INTEL if unit.intel else _ATT
    while row < end:
        note = scanner.line_note[i64(scanner.row_line[row])]
        if note & tag == 0:
            break
        program.row_template = append(program.row_template, i32(note >> 2 & _TEMPLATE_MASK))
        program.row_position = append(program.row_position, scanner.row_position[row])
        program.row_fields = append(program.row_fields, i32(note >> 32))
        row += 1
    return row


def add_instruction(unit: Unit, operation: Operation, row: i64) -> None:
    plan = operation.plan
    variant = plan if isinstance(plan, _Variant) else _first_variant(operation)
    scanner = unit.scanner
    scope = unit.scope
    program = unit.program
    line = i64(scanner.row_line[row])
    values = i64(scanner.line_values[line])
    key: i64 = 0
    for slot in variant.name_slots:
        name = scanner.values[values + slot]
        sort = i64(scope.sort[name])
        if sort < sorts.CONSTANT:
            sort = unit.sort_of(name, row)
            if sort < sorts.CONSTANT:
                key = _UNSHARED
                break
        key = key << sorts.SORT_BITS | sort
    if key != variant.key or variant.owner is not program.identity or key == _UNSHARED:
        if key == _UNSHARED or not variant.is_shared or _has_two_addresses(key):
            program.add_instruction(resolve_instruction(unit, operation, row), scanner.position(row))
            return
        variant = _variant_for(variant, key)
        if variant.template is None:
            _add_first_row(unit, variant, resolve_instruction(unit, operation, row), row)
            return
        if variant.owner is not program.identity:
            _enlist(variant, variant.template, program)
    first_field = len(program.field_addend)
    is_repeatable = key == 0
    for recipe in variant.recipes:
        symbol: i64 = 0
        number: i64 = 0
        is_simple = recipe.is_simple
        if recipe.number_slot >= 0:
            number = scanner.values[values + recipe.number_slot]
            if number < 0 or number >= _SMALL:
                is_simple = is_simple and recipe.sign > 0 and recipe.name_slot < 0
            else:
                number *= recipe.sign
        if not is_simple:
            assert recipe.expression is not None
            is_repeatable = False
            value = evaluate(unit, recipe.expression, row)
            symbol = value.symbol
            number = field_number(value)
        elif recipe.name_slot >= 0:
            name = scanner.values[values + recipe.name_slot]
            symbol = i64(scope.symbol[name])
            number += scope.number[name]
        program.add_field(symbol, number)
    program.add_row(variant.number, scanner.position(row))
    program.row_fields[len(program.row_fields) - 1] = i32(first_field)
    if is_repeatable:
        scanner.line_note[line] = first_field << 32 | variant.number << 2 | (_INTEL if unit.intel else _ATT)


def _has_two_addresses(key: i64) -> bool:
    """Whether two addresses cancel, and so what kind of operand is left, differs from row to row."""
    count: i64 = 0
    while key > 0:
        count += i64(key & (1 << sorts.SORT_BITS) - 1 > sorts.CONSTANT)
        key >>= sorts.SORT_BITS
    return count > 1


def _variant_for(variant: _Variant, key: i64) -> _Variant:
    while variant.key != key and variant.key != _UNSHARED:
        if variant.other is None:
            variant.other = _Variant(variant.recipes, variant.name_slots, True)
        variant = variant.other
    variant.key = key
    return variant


def _enlist(variant: _Variant, template: Template, program: Program) -> None:
    variant.template = template
    variant.owner = program.identity
    variant.number = program.add_template(template)


def _add_first_row(unit: Unit, variant: _Variant, instruction: Instruction, row: i64) -> None:
    program = unit.program
    fields = instruction.fields()
    for field in fields:
        # An address read from the GOT can have no offset, which other rows of the shape might.
        if field.modifier == "GOTPCREL" and not all(
            [recipe.number_slot < 0 and recipe.is_simple for recipe in variant.recipes]
        ):
            program.add_instruction(instruction, unit.scanner.position(row))
            return
    _enlist(variant, Template(INSTRUCTION, instruction), program)
    program.add_row(variant.number, unit.scanner.position(row))
    for field in fields:
        program.add_field(field.symbol, field.addend)


def _first_variant(operation: Operation) -> _Variant:
    recipes: list[_Recipe] = []
    name_slots: list[i64] = []
    is_shared = True
    for operand in operation.operands:
        if isinstance(operand, Place):
            recipes.append(_Recipe(operand.value))
            if operand.value is not None:
                is_shared = _gather_names(operand.value, name_slots) and is_shared
            scale = operand.scale
            is_shared = is_shared and (scale is None or (isinstance(scale, nodes.Number) and scale.slot < 0))
    is_shared = is_shared and len(name_slots) <= _MOST_NAMES
    variant = _Variant(recipes, vec[i64](name_slots) if is_shared and name_slots else vec[i64](), is_shared)
    operation.plan = variant
    return variant


def _gather_names(expression: Expression, slots: list[i64]) -> bool:
    """Adds the names whose values an expression uses; false if its sort depends on more than theirs."""
    if isinstance(expression, nodes.Name):
        slots.append(expression.slot)
    elif not isinstance(expression, nodes.Builtin):
        for child in expression.children:
            if not _gather_names(child, slots):
                return False
    return not isinstance(expression, nodes.Chain) or expression.operators[0] not in ("&&", "||")
