"""The directives that give symbols attributes and other names."""

import re
from typing import Final

from mypy_extensions import i32, u8

from asmx.diagnostics import Problem
from asmx.frontend import scope as sorts
from asmx.frontend.evaluation import evaluate, field_number, name_in
from asmx.frontend.gas.unit import GasUnit, Handler, given, word_in
from asmx.frontend.syntax import nodes
from asmx.ir import symbols as kinds
from asmx.ir.symbols import GLOBAL, LOCAL, TEMPORARY, WEAK, Term

_VISIBILITIES: Final = {".internal": 1, ".hidden": 2, ".protected": 3}
_TYPES: Final = {
    "function": kinds.FUNCTION, "stt_func": kinds.FUNCTION, "object": kinds.VARIABLE,
    "stt_object": kinds.VARIABLE, "tls_object": kinds.THREAD_LOCAL, "stt_tls": kinds.THREAD_LOCAL,
    "notype": kinds.UNTYPED, "stt_notype": kinds.UNTYPED, "gnu_indirect_function": kinds.INDIRECT_FUNCTION,
    "stt_gnu_ifunc": kinds.INDIRECT_FUNCTION, "gnu_unique_object": kinds.VARIABLE,
}  # fmt: skip
# A symbol of the first kind is also of the second, so saying that changes nothing.
_PLAINER_KINDS: Final = {kinds.INDIRECT_FUNCTION: kinds.FUNCTION, kinds.THREAD_LOCAL: kinds.VARIABLE}
_VERSIONED: Final = r"([\w.$]+),([\w.$]+@@?[\w.$]*)"


def _symbol(unit: GasUnit, expression: nodes.Expression, row: int) -> int:
    return unit.symbol_of(name_in(unit, expression, row), row)


def _listed(unit: GasUnit, row: int) -> list[int]:
    """The list may end with a comma."""
    arguments = unit.arguments(row, 1)
    names = arguments if given(arguments, len(arguments) - 1) else arguments[:-1]
    return [_symbol(unit, name, row) for name in names]


def _visibility(unit: GasUnit, row: int) -> None:
    for symbol in _listed(unit, row):
        unit.symbols.visibility[symbol] = _VISIBILITIES[unit.scanner.shape(row).head]


def _binding(unit: GasUnit, row: int) -> None:
    head = unit.scanner.shape(row).head
    symbols = unit.symbols
    for symbol in _listed(unit, row):
        if symbols.binding[symbol] == WEAK:
            continue
        if symbol in symbols.commons and symbol not in unit.reserved and head in (".local", ".weak"):
            raise Problem(f"`{head}` cannot change a symbol that `.comm` has made global")
        if head == ".local":
            symbols.binding[symbol] = LOCAL
            unit.declared_local.add(symbol)
        else:
            unit.declared_local.discard(symbol)
            symbols.binding[symbol] = WEAK if head == ".weak" else GLOBAL
            if symbols.kind[symbol] == TEMPORARY:
                symbols.kind[symbol] = u8(unit.kinds_if_exported.get(symbol, kinds.UNTYPED))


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
    kind = _TYPES[word.lower()]
    stated = unit.kinds_if_exported.get(symbol, int(unit.symbols.kind[symbol]))
    is_unique = word == "gnu_unique_object"
    if is_unique or _PLAINER_KINDS.get(stated) != kind:
        if stated == kinds.VARIABLE and kind != stated and unit.symbols.binding[symbol] == WEAK:
            raise Problem("this weak or unique symbol is an object already", "", word)
        unit.set_kind(symbol, kind)
    if is_unique:
        unit.symbols.binding[symbol] = WEAK


def _size(unit: GasUnit, row: int) -> None:
    name, size = unit.arguments(row, 2, 2)
    value = evaluate(unit, size, row)
    unit.symbols.sizes[_symbol(unit, name, row)] = Term(value.symbol, field_number(value))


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
        unit.symbols.known_late.add(own)
        unit.weak_references[own] = symbol


def follow_weak_references(unit: GasUnit) -> None:
    """Unlike another name for its place, such a name leads to whichever definition the linker picks."""
    for own in unit.weak_references:
        unit.symbols.binding[own] = LOCAL
        unit.symbols.kind[own] = TEMPORARY
    fields = unit.program.field_symbol
    for at in range(len(fields) if unit.weak_references else 0):
        symbol = int(fields[at])
        fields[at] = i32(unit.weak_references.get(symbol, symbol))


def _version(unit: GasUnit, row: int) -> None:
    found = re.fullmatch(_VERSIONED, unit.operands_text(row).decode(errors="replace"))
    if found is None:
        raise Problem("expected `.symver name, other@VERSION` or `other@@VERSION`")
    symbol = unit.symbol_of(unit.scope.name(found[1]), row)
    if found[2] not in unit.versions:
        unit.versions[found[2]] = (
            symbol,
            unit.symbols.add_named(found[2], kinds.UNTYPED, unit.scanner.position(row)),
        )
    elif unit.versions[found[2]][0] != symbol:
        raise Problem(f"`{found[2]}` is a name of another symbol already", "", found[2])


def join_versions(unit: GasUnit) -> None:
    """A versioned name is another name for a definition, and takes the place of a reference."""
    symbols = unit.symbols
    for symbol, twin in unit.versions.values():
        symbols.binding[twin] = symbols.binding[symbol]
        if symbol in symbols.visibility:
            symbols.visibility[twin] = symbols.visibility[symbol]
        if unit.scope.position[int(symbols.name_of[symbol])] != 0:
            symbols.terms[twin] = Term(symbol)
            if symbol in unit.weak_references:
                symbols.kind[twin] = TEMPORARY
        else:
            symbols.terms[symbol] = Term(twin)
            symbols.kind[twin] = max(symbols.kind[twin], symbols.kind[symbol])
            symbols.kind[symbol] = TEMPORARY
            symbols.binding[symbol] = LOCAL


HANDLERS: Final[dict[str, Handler]] = {
    **dict.fromkeys((".globl", ".global", ".weak", ".local"), _binding),
    **dict.fromkeys(_VISIBILITIES, _visibility),
    ".type": _type,
    ".size": _size,
    ".symver": _version,
    ".weakref": _weak_reference,
}
