"""The statements that give a name a value: `name = value`, `.set` and their kind."""

from typing import Final

from mypy_extensions import i32

from asmx.diagnostics import Problem
from asmx.frontend import scope as sorts
from asmx.frontend.evaluation import Value, define_constant, evaluate, field_number, name_in, settled
from asmx.frontend.gas.data import move_to
from asmx.frontend.gas.register_names import register_in
from asmx.frontend.gas.unit import GasUnit, Handler
from asmx.frontend.operands import may_be_address
from asmx.frontend.syntax import nodes
from asmx.ir.symbols import LOCAL, TEMPORARY, Term
from asmx.isa.registers import REGISTERS, Register

_DEFINING_ONCE: Final = (".equiv", ".eqv", "@const")


def assign(unit: GasUnit, row: int) -> None:
    """`name = value`. What has used the name so far keeps the value that it had, or its first."""
    target, expression = unit.arguments(row, 2, 2)
    scope = unit.scope
    symbols = unit.symbols
    name = name_in(unit, target, row)
    head = unit.scanner.shape(row).head
    register = register_in(unit, expression, row)
    if unit.register_names and head not in _DEFINING_ONCE:
        unit.register_names.pop(name, None)
    if register is not None:
        _name_register(unit, name, register)
        return
    if head == ".eqv" and _has_name(expression):
        raise Problem("`.eqv` of an expression with symbols is not supported", "use `.equiv` or a macro")
    value = settled(unit, evaluate(unit, expression, row))
    number = field_number(value)
    is_new = scope.sort[name] == sorts.UNDEFINED
    if unit.sort_of(name, row) == sorts.HERE:
        move_to(unit, value, 0, row)
        return
    if value.modifier:
        raise Problem(f"a symbol cannot stand for an `@{value.modifier}` reference")
    if name not in unit.assigned or head in _DEFINING_ONCE:
        symbol: int = unit.define(name, row)
        if symbol == 0:
            return
    elif name in unit.unshared:
        symbol = unit.assigned[name]
    else:
        symbol, is_new = _renewed(unit, unit.assigned[name], row), True
    symbols.terms[symbol] = Term(value.symbol, number)
    symbols.position[symbol] = i32(unit.scanner.position(row))
    unit.assigned[name] = symbol
    if value.symbol != 0:
        unit.unshared.discard(name)
        if unit.gas and value.name == 0:
            # What is computed from symbols is a number, so in Intel syntax it does not name memory.
            computed = Value(0, symbol)
            computed.may_be_address = may_be_address(unit, expression, value, row)
            scope.set(name, sorts.UNUSUAL, 0, 0, computed)
        else:
            scope.set(name, sorts.SYMBOL if unit.gas else sorts.LABEL, symbol, 0, None)
        return
    if is_new:
        unit.unshared.add(name)
    define_constant(unit, name, value if int(number) == value.number else Value(number))


def _name_register(unit: GasUnit, name: int, register: Register) -> None:
    text = unit.text(name)
    if unit.scope.sort[name] != sorts.UNDEFINED or name in unit.register_names or text.lower() in REGISTERS:
        raise Problem(f"`{text}` has a meaning already, so it cannot stand for a register", "", text)
    unit.register_names[name] = register


def _has_name(expression: nodes.Expression) -> bool:
    return isinstance(expression, nodes.Name) or any(_has_name(child) for child in expression.children)


def _renewed(unit: GasUnit, old: int, row: int) -> int:
    symbols = unit.symbols
    new = symbols.add(int(symbols.name_of[old]), int(symbols.kind[old]), unit.scanner.position(row))
    symbols.binding[new] = symbols.binding[old]
    symbols.binding[old] = LOCAL
    symbols.kind[old] = TEMPORARY
    return new


HANDLERS: Final[dict[str, Handler]] = dict.fromkeys((".set", ".equ", *_DEFINING_ONCE), assign)
