"""Cell values as polynomials modulo 256.

The form is canonical, so that `==` can prove that a loop repeats itself. The variables ("atoms") are
cells, tests for non-zero, and table lookups. Sizes are bounded, which bounds the recursion here too.
"""

from collections.abc import Callable, Iterator
from functools import lru_cache
from typing import Final, NamedTuple, TypeAlias

CELL: Final = 0
NONZERO: Final = 1
LOOKUP: Final = 2
_MAX_PRODUCT_TERMS: Final = 64


class Atom(NamedTuple):
    kind: int
    offset: int = 0
    operand: "Polynomial" = ()
    table: bytes = b""


Monomial: TypeAlias = tuple[Atom, ...]
Polynomial: TypeAlias = tuple[tuple[Monomial, int], ...]

ZERO: Final[Polynomial] = ()
ONE: Final[Polynomial] = (((), 1),)


class TooComplex(Exception):
    """A value has grown past what is worth carrying in symbols."""


@lru_cache(maxsize=1024)
def constant(number: int) -> Polynomial:
    number &= 255
    return (((), number),) if number else ZERO


@lru_cache(maxsize=4096)
def cell(offset: int) -> Polynomial:
    return (((Atom(CELL, offset),), 1),)


def as_constant(value: Polynomial) -> int | None:
    if not value:
        return 0
    return None if value[-1][0] else value[0][1]


def add(left: Polynomial, right: Polynomial, factor: int = 1) -> Polynomial:
    """left + factor * right"""
    terms = dict(left)
    for monomial, coefficient in right:
        terms[monomial] = terms.get(monomial, 0) + factor * coefficient
    return _canonical(terms)


def add_constant(value: Polynomial, number: int) -> Polynomial:
    if value and not value[0][0]:
        return constant(value[0][1] + number) + value[1:]
    return constant(number) + value


def subtract(left: Polynomial, right: Polynomial) -> Polynomial:
    return add(left, right, -1)


def multiply(left: Polynomial, right: Polynomial) -> Polynomial:
    if len(left) * len(right) > _MAX_PRODUCT_TERMS:
        raise TooComplex
    terms: dict[Monomial, int] = {}
    for first, first_coefficient in left:
        for second, second_coefficient in right:
            monomial = _merge(first, second)
            terms[monomial] = terms.get(monomial, 0) + first_coefficient * second_coefficient
    return _canonical(terms)


def nonzero(value: Polynomial) -> Polynomial:
    """1 if the value is not zero, else 0."""
    number = as_constant(value)
    if number is not None:
        return ONE if number else ZERO
    monomial, coefficient = value[-1]
    base = as_constant(value[:-1])
    if base is not None and all(atom.kind == NONZERO for atom in monomial):
        if_false, if_true = int(base != 0), int((base + coefficient) & 255 != 0)
        return add(constant(if_false), ((monomial, 1),), if_true - if_false)
    if base is not None and len(monomial) == 1 and monomial[0].kind == LOOKUP:
        table = bytes([(base + coefficient * entry) & 255 != 0 for entry in monomial[0].table])
        return lookup(table, monomial[0].operand)
    return (((Atom(NONZERO, 0, value),), 1),)


def lookup(table: bytes, index: Polynomial) -> Polynomial:
    number = as_constant(index)
    if number is not None:
        return constant(table[number])
    return (((Atom(LOOKUP, 0, index, table),), 1),)


def substitute(value: Polynomial, value_of: Callable[[int], Polynomial]) -> Polynomial:
    """The value with each cell replaced."""
    terms: dict[Monomial, int] = {}
    for monomial, coefficient in value:
        product = ONE
        for atom in monomial:
            if atom.kind == CELL:
                factor = value_of(atom.offset)
            elif atom.kind == NONZERO:
                factor = nonzero(substitute(atom.operand, value_of))
            else:
                factor = lookup(atom.table, substitute(atom.operand, value_of))
            product = factor if product is ONE else multiply(product, factor)
        for part, weight in product:
            terms[part] = terms.get(part, 0) + coefficient * weight
    return _canonical(terms)


def with_tables_merged(value: Polynomial) -> Polynomial:
    """The same value, with one lookup for each index that it looks up."""
    tables: dict[Polynomial, list[tuple[bytes, int]]] = {}
    terms = []
    for monomial, coefficient in value:
        if len(monomial) == 1 and monomial[0].kind == LOOKUP:
            tables.setdefault(monomial[0].operand, []).append((monomial[0].table, coefficient))
        else:
            terms.append((monomial, coefficient))
    merged = tuple(terms)
    for index, parts in tables.items():
        sums = [sum([table[entry] * factor for table, factor in parts]) & 255 for entry in range(256)]
        merged = add(merged, lookup(bytes(sums), index))
    return merged


def size(value: Polynomial) -> int:
    """The number of atoms, which is about the number of operations."""
    total = 0
    for monomial, _ in value:
        for atom in monomial:
            total += 1 if atom.kind == CELL else 1 + size(atom.operand)
    return total


def cells_in(value: Polynomial) -> Iterator[int]:
    for monomial, _ in value:
        for atom in monomial:
            if atom.kind == CELL:
                yield atom.offset
            else:
                yield from cells_in(atom.operand)


def _merge(first: Monomial, second: Monomial) -> Monomial:
    """A product, without the tests that it implies: nonzero(x) is idle beside itself and beside x."""
    if not first or not second:
        return first or second
    atoms = first + second
    others = [atom for atom in atoms if atom.kind != NONZERO]
    implied = {Atom(NONZERO, 0, (((atom,), 1),)) for atom in others}
    return tuple(sorted([*others, *{atom for atom in atoms if atom.kind == NONZERO} - implied]))


def _canonical(terms: dict[Monomial, int]) -> Polynomial:
    return tuple(sorted([(monomial, factor & 255) for monomial, factor in terms.items() if factor & 255]))
