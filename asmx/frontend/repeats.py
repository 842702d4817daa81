"""The hot loop of both readers: rows whose line or shape has been lowered before.

It follows no object. What it needs is in two notes, which are packed integers:

- of a line without names: its statement (bit 2 on) and its dialect;
- of a shape: a recipe for its fields (bit 38 on), the sort of its one name (bit 32 on), its template
  (bit 2 on) and its dialect.
"""

from typing import Final

from librt.vecs import append
from mypy_extensions import i32, i64

from asmx.frontend.scope import CONSTANT, SORT_BITS
from asmx.frontend.syntax import nodes
from asmx.frontend.syntax.nodes import Expression
from asmx.frontend.unit import Unit
from asmx.ir.arithmetic import SMALL

NO_RECIPE: Final = -1
NO_FIELDS: Final = 0

_ATT: Final = 1
_INTEL: Final = 2
_TEMPLATE_MASK: Final = (1 << 30) - 1
# A recipe is the slot of the name (plus one), and then a part for each field.
_SLOT_BITS: Final = 3
_SLOT_MASK: Final = 7
_PART_BITS: Final = 6
_MOST_PARTS: Final = 3
# A part is the slot of a number (plus one), and these.
_NEGATED: Final = 8
_NAMED: Final = 16
_PRESENT: Final = 32


def add_known_rows(unit: Unit, row: i64, end: i64) -> i64:
    """Adds rows as long as a note covers them, and returns the next one."""
    scanner = unit.scanner
    program = unit.program
    dialect: i64 = _INTEL if unit.intel else _ATT
    while row < end:
        line = i64(scanner.row_line[row])
        note = scanner.line_note[line]
        if note & dialect == 0:
            note = _add_statement(unit, line, dialect)
            if note == 0:
                break
        program.row_statement = append(program.row_statement, i32(note >> 2))
        program.row_position = append(program.row_position, scanner.row_position[row])
        row += 1
    return row


def _add_statement(unit: Unit, line: i64, dialect: i64) -> i64:
    """Follows the recipe of a line's shape. Returns a note for the line, or 0 if the recipe does not hold."""
    scanner = unit.scanner
    shape = i64(scanner.line_shape[line])
    if shape >= len(scanner.shape_note) or scanner.shape_note[shape] & dialect == 0:
        return 0
    note = scanner.shape_note[shape]
    recipe = note >> 32 + SORT_BITS
    values = i64(scanner.line_values[line]) - 1
    name: i64 = 0
    if recipe & _SLOT_MASK != 0:
        name = scanner.values[values + (recipe & _SLOT_MASK)]
        if i64(unit.scope.sort[name]) != note >> 32 & (1 << SORT_BITS) - 1:
            return 0
    program = unit.program
    first_field = len(program.field_addend)
    recipe >>= _SLOT_BITS
    while recipe != 0:
        symbol: i64 = 0
        number: i64 = scanner.values[values + (recipe & _SLOT_MASK)] if recipe & _SLOT_MASK != 0 else 0
        if recipe & (_NEGATED | _NAMED) != 0:
            if number < 0 or number >= SMALL:
                return 0
            if recipe & _NEGATED != 0:
                number = -number
            if recipe & _NAMED != 0:
                symbol = i64(unit.scope.symbol[name])
                number += unit.scope.number[name]
        program.field_symbol = append(program.field_symbol, i32(symbol))
        program.field_addend = append(program.field_addend, number)
        recipe >>= _PART_BITS
    note = program.add_statement(note >> 2 & _TEMPLATE_MASK, first_field) << 2 | dialect
    if name == 0:
        scanner.line_note[line] = note
    return note


def note_shape(unit: Unit, row: i64, template: i64, recipe: i64) -> None:
    """Notes that a statement of this shape makes one row of `template`, with its fields by `recipe`."""
    scanner = unit.scanner
    shape = i64(scanner.line_shape[i64(scanner.row_line[row])])
    if recipe == NO_RECIPE or shape >= len(scanner.shape_note):
        return
    sort: i64 = 0
    has_name = recipe & _SLOT_MASK != 0
    if has_name and (sort := i64(unit.scope.sort[scanner.value(row, (recipe & _SLOT_MASK) - 1)])) < CONSTANT:
        return
    dialect: i64 = _INTEL if unit.intel else _ATT
    scanner.noted_heads.add(scanner.shape(row).head)
    scanner.shape_note[shape] = (recipe << SORT_BITS | sort) << 32 | template << 2 | dialect
    if not has_name:  # the note says everything
        scanner.shapes.forget_parse(shape)


def with_field(recipe: i64, value: Expression | None) -> i64:
    """A recipe with one more field. Each must be a name, a number or both, with one name in all."""
    part: i64 = 0 if value is None else _part(value, False)
    if recipe == NO_RECIPE or part == NO_RECIPE:
        return NO_RECIPE
    name_slot = part >> _PART_BITS
    shift: i64 = _SLOT_BITS
    while recipe >> shift != 0:
        shift += _PART_BITS
    if shift == _SLOT_BITS + _MOST_PARTS * _PART_BITS or (name_slot != 0 and recipe & _SLOT_MASK != 0):
        return NO_RECIPE
    return recipe | (part & _PRESENT - 1 | _PRESENT) << shift | name_slot


def _part(expression: Expression, negated: bool) -> i64:
    """A part and, above it, the slot of its name (plus one)."""
    if isinstance(expression, nodes.Number) and 0 <= expression.slot < _SLOT_MASK:
        return expression.slot + 1 | (_NEGATED if negated else 0)
    if isinstance(expression, nodes.Name) and expression.slot < _SLOT_MASK and not negated:
        return expression.slot + 1 << _PART_BITS | _NAMED
    if isinstance(expression, nodes.Prefixed) and expression.operator == "-":
        return _part(expression.children[0], not negated)
    if isinstance(expression, nodes.Modified):
        return _part(expression.children[0], negated)
    if isinstance(expression, nodes.Chain) and expression.operators in (["+"], ["-"]):
        left = _part(expression.children[0], negated)
        right = _part(expression.children[1], negated != (expression.operators[0] == "-"))
        if left != NO_RECIPE and right != NO_RECIPE and (left ^ right) & _NAMED != 0:
            numbers = i64(left & _SLOT_MASK != 0) + i64(right & _SLOT_MASK != 0)
            return left | right if numbers == 1 else NO_RECIPE
    return NO_RECIPE
