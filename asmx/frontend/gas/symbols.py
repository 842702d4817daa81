"""The directives that define symbols and give them attributes."""

import re
from typing import Final

from mypy_extensions import i32, u8

from asmx.diagnostics import Problem
from asmx.frontend import scope as sorts
from asmx.frontend.evaluation import evaluate, field_number, integer, name_in, settled
from asmx.frontend.gas.data import move_to
from asmx.frontend.gas.register_names import register_in
from asmx.frontend.gas.sections import section_named
from asmx.frontend.gas.unit import GasUnit, Handler, given, word_in
from asmx.frontend.syntax import nodes
from asmx.ir import symbols as kinds
from asmx.ir.program import ALIGN, FILL
from asmx.ir.symbols import GLOBAL, LOCAL, TEMPORARY, WEAK, Term
from asmx.isa.registers import REGISTERS, Register

_VISIBILITIES: Final = {".internal": 1, ".hidden": 2, ".protected": 3}
_TYPES: Final = {
    "function": kinds.FUNCTION, "stt_func": kinds.FUNCTION, "object": kinds.VARIABLE,
    "stt_object": kinds.VARIABLE, "tls_object": kinds.THREAD_LOCAL, "stt_tls": kinds.THREAD_LOCAL,
    "notype": kinds.UNTYPED, "stt_notype": kinds.UNTYPED, "gnu_indirect_function": kinds.INDIRECT_FUNCTION,
    "stt_gnu_ifunc": kinds.INDIRECT_FUNCTION, "gnu_unique_object": kinds.VARIABLE,
}  # fmt: skip
_DEFINING_ONCE: Final = (".equiv", ".eqv", "@const")
_VERSIONED: Final = r"([\w.$]+),([\w.$]+@@?[\w.$]*)"
_SMALL: Final = 1 << 62


def _symbol(unit: GasUnit, expression: nodes.Expression, row: int) -> int:
    return unit.symbol_of(name_in(unit, expression, row), row)


def _attribute(unit: GasUnit, row: int) -> None:
    head = unit.scanner.shape(row).head
    symbols = unit.symbols
    arguments = unit.arguments(row, 1)
    for argument in arguments if given(arguments, len(arguments) - 1) else arguments[:-1]:
        symbol = _symbol(unit, argument, row)
        if head in _VISIBILITIES:
            symbols.visibility[symbol] = _VISIBILITIES[head]
        elif symbols.binding[symbol] == WEAK:
            continue
        elif symbol in symbols.commons and symbol not in unit.reserved and head in (".local", ".weak"):
            raise Problem(f"`{head}` cannot change a symbol that `.comm` has made global")
        elif head == ".local":
            symbols.binding[symbol] = LOCAL
            unit.declared_local.add(symbol)
        else:
            unit.declared_local.discard(symbol)
            symbols.binding[symbol] = WEAK if head == ".weak" else GLOBAL
            if symbols.kind[symbol] == TEMPORARY:
                symbols.kind[symbol] = kinds.UNTYPED


def _type(unit: GasUnit, row: int) -> None:
    arguments = unit.arguments(row, 1, 2)
    name = arguments[0]
    if isinstance(name, nodes.Modified):  # the comma is optional
        word, name = name.modifier, name.children[0]
    else:
        word = word_in(unit, unit.arguments(row, 2, 2)[1], row)
    if word.lower() not in _TYPES:
        raise Problem(f"unknown symbol type `{word}`", "the usual ones are @function and @object", word)
    symbol = _symbol(unit, name, row)
    if unit.symbols.kind[symbol] != TEMPORARY:
        unit.symbols.kind[symbol] = u8(_TYPES[word.lower()])
    if word == "gnu_unique_object":
        unit.symbols.binding[symbol] = WEAK


def _size(unit: GasUnit, row: int) -> None:
    name, size = unit.arguments(row, 2, 2)
    value = evaluate(unit, size, row)
    unit.symbols.sizes[_symbol(unit, name, row)] = Term(value.symbol, field_number(value))


def _natural_alignment(size: int, head: str, is_local: bool) -> int:
    if head == ".lcomm":
        return min(1 << max(size.bit_length() - 1, 0), 8)
    return 1 if is_local else min(1 << max(size - 1, 0).bit_length(), 16)


def _common(unit: GasUnit, row: int) -> None:
    head = unit.scanner.shape(row).head
    symbols = unit.symbols
    arguments = unit.arguments(row, 2, 3)
    name = name_in(unit, arguments[0], row)
    size = integer(unit, arguments[1], row)
    symbol = unit.symbol_of(name, row)
    is_local = head == ".lcomm" or symbol in unit.declared_local
    stated = integer(unit, arguments[2], row) if len(arguments) == 3 else 0
    if not 0 <= size < _SMALL or not 0 <= stated <= 1 << 30 or stated & stated - 1:
        raise Problem(
            "a common symbol needs a size that is not negative, and an alignment that is a power of two"
        )
    if not is_local and symbols.binding[symbol] == WEAK:
        raise Problem("a symbol cannot be both weak and common")
    alignment = stated or _natural_alignment(size, head, is_local)
    is_repeated = (
        not is_local and symbol not in unit.reserved and symbols.commons.get(symbol, (-1, 0))[0] == size
    )
    if head == ".largecomm":
        _add_large(unit, name, size, alignment, row)
    elif is_repeated or unit.define(name, row):
        symbols.commons[symbol] = (size, alignment)
        if symbols.kind[symbol] != TEMPORARY:
            symbols.kind[symbol] = kinds.VARIABLE
        if is_local:
            unit.reserved.add(symbol)
        else:
            symbols.binding[symbol] = GLOBAL


def export_reserved(unit: GasUnit) -> None:
    """An `.lcomm` that is global lies in this file all the same, so it becomes a name for a local one."""
    symbols = unit.symbols
    if all(symbols.binding[symbol] == LOCAL for symbol in unit.reserved):
        return
    commons, symbols.commons = symbols.commons, {}
    for symbol, room in commons.items():
        if symbol in unit.reserved and symbols.binding[symbol] != LOCAL:
            twin = symbols.add(0, TEMPORARY, int(symbols.position[symbol]))
            symbols.terms[symbol] = Term(twin)
            symbols.commons[twin] = room
        else:
            symbols.commons[symbol] = room


def _add_large(unit: GasUnit, name: int, size: int, alignment: int, row: int) -> None:
    """A local variable of the medium code model, which may lie beyond the reach of 32 bits."""
    if unit.symbol_of(name, row) not in unit.declared_local:
        raise Problem("a large common symbol must be `.local`", "compile with -fno-common")
    program = unit.program
    position = unit.scanner.position(row)
    if symbol := unit.define(name, row):
        unit.symbols.kind[symbol] = kinds.VARIABLE
        unit.symbols.sizes[symbol] = Term(0, size)
        program.switch_section(section_named(unit, ".lbss"), position)
        program.add_numbers(ALIGN, [alignment, 0, 0], position)
        unit.add_label(symbol, position)
        program.add_numbers(FILL, [size, 0], position, 1)
        program.switch_section(unit.section, position)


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
        scope.set(name, sorts.SYMBOL if unit.gas else sorts.LABEL, symbol, 0, None)
        return
    if is_new:
        unit.unshared.add(name)
    if -_SMALL < number < _SMALL:
        scope.set(name, sorts.CONSTANT, 0, number, None)
    else:
        scope.set(name, sorts.UNUSUAL, 0, 0, value)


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


def _weak_reference(unit: GasUnit, row: int) -> None:
    alias, target = unit.arguments(row, 2, 2)
    name = name_in(unit, target, row)
    is_new = unit.scope.sort[name] == sorts.UNDEFINED
    symbol = unit.symbol_of(name, row)
    if is_new:  # it is weak until something else names it
        unit.symbols.binding[symbol] = WEAK
        unit.weak_targets[name] = symbol
        unit.scope.set(name, sorts.UNDEFINED, 0, 0, None)
    if own := unit.define(name_in(unit, alias, row), row):
        unit.symbols.terms[own] = Term(symbol)
        unit.symbols.kind[own] = TEMPORARY


def _version(unit: GasUnit, row: int) -> None:
    found = re.fullmatch(_VERSIONED, unit.operands_text(row).decode(errors="replace"))
    if found is None:
        raise Problem("expected `.symver name, other@VERSION` or `other@@VERSION`")
    twin = unit.symbols.add_named(found[2], kinds.UNTYPED, unit.scanner.position(row))
    unit.versions.append((unit.symbol_of(unit.scope.name(found[1]), row), twin))


def join_versions(unit: GasUnit) -> None:
    """A versioned name is another name for a definition, and takes the place of a reference."""
    symbols = unit.symbols
    for symbol, twin in unit.versions:
        symbols.binding[twin] = symbols.binding[symbol]
        if unit.scope.position[int(symbols.name_of[symbol])] != 0:
            symbols.terms[twin] = Term(symbol)
        else:
            symbols.terms[symbol] = Term(twin)
            symbols.kind[symbol] = TEMPORARY
            symbols.binding[symbol] = LOCAL


HANDLERS: Final[dict[str, Handler]] = {
    ".globl": _attribute,
    ".global": _attribute,
    ".weak": _attribute,
    ".local": _attribute,
    ".hidden": _attribute,
    ".internal": _attribute,
    ".protected": _attribute,
    ".type": _type,
    ".size": _size,
    ".comm": _common,
    ".lcomm": _common,
    ".largecomm": _common,
    ".symver": _version,
    ".set": assign,
    ".equ": assign,
    ".equiv": assign,
    ".eqv": assign,
    ".weakref": _weak_reference,
}
