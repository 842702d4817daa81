"""Symbols that stand for registers, as after `count = %rcx`.

A register changes how a statement parses, so one that has such a name is read as a new row, whose shape
has the register.
"""

from librt.vecs import append
from mypy_extensions import i32, i64

from asmx.frontend.gas.unit import GasUnit
from asmx.frontend.syntax import nodes
from asmx.frontend.syntax.places import register_of
from asmx.frontend.syntax.tokens import LAST_KEYWORD, OPEN, OPEN_ADDRESS, TERMINAL_MASK, is_name
from asmx.isa.registers import Register


def register_in(unit: GasUnit, expression: nodes.Expression, row: i64) -> Register | None:
    register = register_of(expression) if unit.intel or isinstance(expression, nodes.RegisterAtom) else None
    if register is None and unit.register_names and isinstance(expression, nodes.Name):
        return unit.register_names.get(unit.scanner.value(row, expression.slot))
    return register


def names_a_register(unit: GasUnit, row: i64) -> bool:
    slot: i64 = 0
    for token in unit.scanner.shape(row).tokens:
        terminal = i64(token) & TERMINAL_MASK
        if terminal <= LAST_KEYWORD:
            if is_name(terminal) and unit.scanner.value(row, slot) in unit.register_names:
                return True
            slot += 1
    return False


def read_with_registers(unit: GasUnit, row: i64) -> None:
    scanner = unit.scanner
    spelled = scanner.shape(row).tokens[:]
    first_value = len(scanner.values)
    slot: i64 = 0
    for at in range(len(spelled)):
        terminal = i64(spelled[at]) & TERMINAL_MASK
        if terminal > LAST_KEYWORD:
            continue
        value = scanner.value(row, slot)
        slot += 1
        register = unit.register_names.get(value) if is_name(terminal) else None
        if register is None:
            scanner.values = append(scanner.values, value)
            continue
        text = b"%" + register.name.encode()
        spelled[at] = i32(unit.shapes.vocabulary.token(text, 0, len(text)))
        if spelled[at - 1] == OPEN:
            spelled[at - 1] = OPEN_ADDRESS
    scanner.add_row(unit.shapes.intern(spelled, len(spelled)), first_value, scanner.position(row))
    scanner.fit_notes()
    unit.expander.push(len(scanner) - 1, len(scanner), row)
