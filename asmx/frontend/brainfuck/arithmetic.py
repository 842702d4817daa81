"""Polynomials to portable IR."""

from collections.abc import Callable

from asmx.frontend.brainfuck.polynomials import (
    CELL,
    NONZERO,
    Atom,
    Monomial,
    Polynomial,
    add,
    as_constant,
    size,
    with_tables_merged,
)
from asmx.frontend.brainfuck.runtime import Runtime
from asmx.ir.portable import Builder, Value
from asmx.ir.portable.types import I8, I64


class Arithmetic:
    """Evaluates polynomials over one state of the cells, within one block."""

    def __init__(self, b: Builder, runtime: Runtime, read: Callable[[int], Value]) -> None:
        self._b = b
        self._runtime = runtime
        self._read = read
        self._atoms: dict[Atom, Value] = {}

    def cell(self, offset: int) -> Value:
        return self._atom(Atom(CELL, offset))

    def test(self, value: Polynomial) -> Value:
        """The i1 that says whether it is not zero."""
        number = as_constant(value[:1])
        if number:
            return self._b.ne(self.value(value[1:]), -number)
        return self._b.ne(self.value(value), 0)

    def value(self, value: Polynomial) -> Value:
        for monomial, _ in value:
            for atom in monomial:
                if atom.kind == NONZERO:
                    return self._choice(atom, value)
        return self._sum(with_tables_merged(value))

    def _choice(self, test: Atom, value: Polynomial) -> Value:
        """Splits the value into base + test * extra."""
        b = self._b
        base = tuple([term for term in value if test not in term[0]])
        terms = [(tuple([a for a in atoms if a != test]), factor) for atoms, factor in value if test in atoms]
        extra = tuple(sorted(terms))
        both = add(base, extra)
        holds = self.test(test.operand)
        if as_constant(extra) == 1:
            return b.add(self.value(base), b.zext(holds, I8))
        if as_constant(extra) == 255:
            return b.sub(self.value(base), b.zext(holds, I8))
        if size(both) <= size(extra):
            return b.select(holds, self.value(both), self.value(base))
        return b.add(self.value(base), b.select(holds, self.value(extra), 0))

    def _sum(self, value: Polynomial) -> Value:
        b = self._b
        total: Value | None = None
        # Terms that subtract, and the constant, come last: they then need no operation of their own.
        for monomial, factor in sorted(value, key=lambda term: (not term[0], term[1] > 128)):
            if not monomial:
                total = b.const(I8, factor) if total is None else b.add(total, factor)
            elif total is None:
                total = self._term(monomial, factor)
            elif factor > 128:
                total = b.sub(total, self._term(monomial, 256 - factor))
            else:
                total = b.add(total, self._term(monomial, factor))
        return total or b.const(I8, 0)

    def _term(self, monomial: Monomial, factor: int) -> Value:
        product = self._atom(monomial[0])
        for atom in monomial[1:]:
            product = self._b.mul(product, self._atom(atom))
        if factor == 255:
            return self._b.neg(product)
        return product if factor == 1 else self._b.mul(product, factor)

    def _atom(self, atom: Atom) -> Value:
        if atom not in self._atoms:
            b = self._b
            if atom.kind == CELL:
                self._atoms[atom] = self._read(atom.offset)
            else:
                table = b.address(self._runtime.constant("table", atom.table))
                self._atoms[atom] = b.load(I8, b.add(table, b.zext(self.value(atom.operand), I64)))
        return self._atoms[atom]
