"""The arithmetic flags, kept as recipes and built only where they are read.

A recipe answers tests. A test is one flag, or one of the three conditions that read several, which most
recipes can say as a single comparison.
"""

from collections.abc import Callable
from typing import Final

from asmx.ir.portable import Builder, Value, ops
from asmx.ir.portable.types import I1, I8

CF: Final = 0
PF: Final = 1
AF: Final = 2
ZF: Final = 3
SF: Final = 4
OF: Final = 5
BELOW_OR_EQUAL: Final = 6
LESS: Final = 7
LESS_OR_EQUAL: Final = 8

FLAG_COUNT: Final = 6
ALL_FLAGS: Final = (CF, PF, AF, ZF, SF, OF)
TEST_NAMES: Final = ["cf", "pf", "af", "zf", "sf", "of", "below_or_equal", "less", "less_or_equal"]
FLAGS_READ: Final = [(CF,), (PF,), (AF,), (ZF,), (SF,), (OF,), (CF, ZF), (SF, OF), (ZF, SF, OF)]
# The place of each flag in %rflags.
POSITIONS: Final = [0, 2, 4, 6, 7, 11]
DIRECTION_POSITION: Final = 10

# The test of each condition code, and whether it is negated.
CONDITIONS: Final = {
    "o": (OF, False), "no": (OF, True), "b": (CF, False), "ae": (CF, True),
    "e": (ZF, False), "ne": (ZF, True), "be": (BELOW_OR_EQUAL, False), "a": (BELOW_OR_EQUAL, True),
    "s": (SF, False), "ns": (SF, True), "p": (PF, False), "np": (PF, True),
    "l": (LESS, False), "ge": (LESS, True), "le": (LESS_OR_EQUAL, False), "g": (LESS_OR_EQUAL, True),
}  # fmt: skip


def bit(b: Builder, value: Value, position: Value | int) -> Value:
    return b.ne(b.and_(b.lshr(value, position), 1), 0)


def is_negative(b: Builder, value: Value) -> Value:
    return b.slt(value, 0)


def _combined(b: Builder, test: int, flags: list[Value]) -> Value:
    if test == BELOW_OR_EQUAL:
        return b.or_(flags[0], flags[1])
    less = b.xor(flags[-2], flags[-1])
    return less if test == LESS else b.or_(flags[0], less)


class Recipe:
    depth = 0  # of the recipes that this one falls back on

    def flag(self, b: Builder, flag: int) -> Value:
        raise NotImplementedError

    def test(self, b: Builder, test: int) -> Value:
        if test < FLAG_COUNT:
            return self.flag(b, test)
        return _combined(b, test, [self.flag(b, flag) for flag in FLAGS_READ[test]])


def evaluate(b: Builder, recipes: list[Recipe], test: int) -> Value:
    """`recipes` has one for each flag."""
    flags = FLAGS_READ[test]
    first = recipes[flags[0]]
    for flag in flags:
        if recipes[flag] is not first:
            return _combined(b, test, [recipes[flag].flag(b, flag) for flag in flags])
    return first.test(b, test)


class Known(Recipe):
    """Flags that are values already. The others are clear."""

    def __init__(self, values: dict[int, Value]) -> None:
        self.values = values

    def flag(self, b: Builder, flag: int) -> Value:
        return self.values[flag] if flag in self.values else b.const(I1, 0)


class Logical(Recipe):
    """Zero, sign and parity come from the result, and the others are clear."""

    def __init__(self, result: Value) -> None:
        self.result = result

    def flag(self, b: Builder, flag: int) -> Value:
        return _of_result(b, self.result, flag)

    def test(self, b: Builder, test: int) -> Value:
        if test == LESS_OR_EQUAL:
            return b.sle(self.result, 0)
        return self.flag(b, ZF if test == BELOW_OR_EQUAL else SF if test == LESS else test)


def _of_result(b: Builder, result: Value, flag: int) -> Value:
    if flag == ZF:
        return b.eq(result, 0)
    if flag == SF:
        return is_negative(b, result)
    if flag == PF:
        return b.eq(b.and_(b.unary(ops.POPCOUNT, b.trunc(result, I8)), 1), 0)
    return b.const(I1, 0)


class Computed(Recipe):
    """Like `Logical`, with functions that build the carry and the overflow."""

    def __init__(
        self, result: Value, carry: Callable[[], Value], overflow: Callable[[], Value] | None = None
    ) -> None:
        self.result = result
        self.carry = carry
        self.overflow = overflow

    def flag(self, b: Builder, flag: int) -> Value:
        if flag == CF:
            return self.carry()
        if flag == OF and self.overflow is not None:
            return self.overflow()
        return _of_result(b, self.result, flag)


class Sum(Recipe):
    def __init__(self, left: Value, right: Value, result: Value, carry: Value | None = None) -> None:
        self.left = left
        self.right = right
        self.result = result
        self.carry = carry

    def flag(self, b: Builder, flag: int) -> Value:
        left, right, result = self.left, self.right, self.result
        if flag == CF:
            if self.carry is None:
                return b.ult(result, left)
            partial = b.add(left, right)
            return b.or_(b.ult(partial, left), b.ult(result, partial))
        if flag == OF:
            return is_negative(b, b.and_(b.xor(left, result), b.xor(right, result)))
        if flag == AF:
            return bit(b, b.xor(b.xor(left, right), result), 4)
        return _of_result(b, result, flag)


class Difference(Recipe):
    """After `cmp`, nothing else needs the difference, so it too is built only if it is read."""

    def __init__(self, left: Value, right: Value, result: Value | None, borrow: Value | None = None) -> None:
        self.left = left
        self.right = right
        self.result = result
        self.borrow = borrow

    def flag(self, b: Builder, flag: int) -> Value:
        left, right = self.left, self.right
        if flag == CF:
            below = b.ult(left, right)
            return below if self.borrow is None else b.or_(below, b.and_(b.eq(left, right), self.borrow))
        if flag == ZF and self.result is None:
            return b.eq(left, right)
        result = self.result or b.sub(left, right)
        if flag == OF:
            return is_negative(b, b.and_(b.xor(left, right), b.xor(left, result)))
        if flag == AF:
            return bit(b, b.xor(b.xor(left, right), result), 4)
        return _of_result(b, result, flag)

    def test(self, b: Builder, test: int) -> Value:
        if test < FLAG_COUNT or self.borrow is not None:
            return super().test(b, test)
        op = ops.ULE if test == BELOW_OR_EQUAL else ops.SLT if test == LESS else ops.SLE
        return b.binary(op, self.left, self.right)


class FloatComparison(Recipe):
    """Unordered operands set zero, parity and carry."""

    def __init__(self, left: Value, right: Value) -> None:
        self.left = left
        self.right = right

    def flag(self, b: Builder, flag: int) -> Value:
        left, right = self.left, self.right
        if flag == CF:
            return b.not_(b.binary(ops.FLE, right, left))
        if flag == PF:
            return b.binary(ops.UNORDERED, left, right)
        if flag == ZF:
            return b.or_(b.binary(ops.FEQ, left, right), b.binary(ops.UNORDERED, left, right))
        return b.const(I1, 0)

    def test(self, b: Builder, test: int) -> Value:
        if test == BELOW_OR_EQUAL:
            return b.not_(b.binary(ops.FLT, self.right, self.left))
        return super().test(b, test)


class Unless(Recipe):
    """A shift by a count of 0, or a repetition none times, keeps the flags that there were."""

    def __init__(self, count: Value, old: list[Recipe], new: Recipe) -> None:
        self.count = count
        self.old = old
        self.new = new
        self.depth = 1 + max([recipe.depth for recipe in old])

    def flag(self, b: Builder, flag: int) -> Value:
        return b.select(b.eq(self.count, 0), self.old[flag].flag(b, flag), self.new.flag(b, flag))
