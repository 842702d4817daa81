"""What a vector register holds, kept in the shape in which it was made.

After `addsd`, the register is a double and "the rest of what was there". The two are joined only if
something reads the whole register, so scalar code stays scalar.
"""

from collections.abc import Callable
from typing import Final

from asmx.ir.portable import Builder, Value
from asmx.ir.portable.types import I64, INTEGERS, Type, vector

XMM_SIZE: Final = 16


def filling(lane: Type, size: int) -> Type:
    """The vector of `size` bytes, or the scalar if it is that large."""
    return vector(lane, size // lane.size)


def part(b: Builder, value: Value, type: Type, index: int = 0) -> Value:
    """Piece `index` of a value that is cut into pieces of `type`."""
    if value.type.size == type.size:
        return b.bitcast(value, type)
    if not value.type.is_vector:
        bits = b.lshr(b.bitcast(value, INTEGERS[value.type.bits]), index * type.bits)
        return b.bitcast(b.trunc(bits, INTEGERS[type.bits]), type)
    lanes = b.bitcast(value, filling(type.lane, value.type.size))
    return b.shuffle(lanes, lanes, list(range(index * type.lanes, (index + 1) * type.lanes)))


def joined(b: Builder, low: Value, high: Value) -> Value:
    if not low.type.is_vector:
        return b.insert(b.splat(low, 2), 1, high)
    return b.shuffle(low, high, list(range(2 * low.type.lanes)))


def by_halves(b: Builder, rule: Callable[..., Value], *values: Value) -> Value:
    """Applies a rule for 16 bytes to each half of values that may have 32."""
    if values[0].type.size == XMM_SIZE:
        return rule(*values)
    halves = [
        [part(b, value, filling(value.type.lane, XMM_SIZE), half) for value in values] for half in (0, 1)
    ]
    return joined(b, rule(*halves[0]), rule(*halves[1]))


def padded(b: Builder, value: Value, type: Type) -> Value:
    """The value followed by zeros."""
    size = value.type.size
    if size >= XMM_SIZE:
        return joined(b, b.bitcast(value, filling(type.lane, size)), b.const(filling(type.lane, size), 0))
    if value.type.is_vector:
        value = b.bitcast(value, INTEGERS[value.type.bits])
    if type.size <= I64.size:
        return b.bitcast(b.zext(b.bitcast(value, INTEGERS[value.type.bits]), INTEGERS[type.bits]), type)
    return b.bitcast(b.insert(b.const(filling(value.type, type.size), 0), 0, value), type)


class Content:
    lane: Type | None = None  # the type of lanes that can be read without a cast, if one is known

    def low(self, b: Builder, type: Type) -> Value:
        """The first bytes, as many as `type` has."""
        raise NotImplementedError

    def upper(self, b: Builder, type: Type) -> Value:
        """Bytes 16 to 31."""
        return b.const(type, 0)


class Zeros(Content):
    def low(self, b: Builder, type: Type) -> Value:
        return b.const(type, 0)


ZEROS: Final = Zeros()


class Held(Content):
    """A value followed by zeros."""

    def __init__(self, value: Value) -> None:
        self.value = value
        self.lane = value.type.lane

    def low(self, b: Builder, type: Type) -> Value:
        value = self.value
        if value.type is type:
            return value
        return part(b, value, type) if type.size <= value.type.size else padded(b, value, type)

    def upper(self, b: Builder, type: Type) -> Value:
        return part(b, self.value, type, 1) if self.value.type.size > XMM_SIZE else b.const(type, 0)


class Upper(Content):
    """A value as bytes 16 to 31. It is never a register's low half."""

    def __init__(self, value: Value) -> None:
        self.value = value

    def upper(self, b: Builder, type: Type) -> Value:
        return b.bitcast(self.value, type)


class Merged(Content):
    """A scalar in place of the first lane of 16 other bytes."""

    def __init__(self, value: Value, rest: Content) -> None:
        while isinstance(rest, Merged) and rest.value.type.size <= value.type.size:
            rest = rest.rest
        self.value: Value = value
        self.lane = value.type.lane
        self.rest: Content = rest

    def low(self, b: Builder, type: Type) -> Value:
        value = self.value
        if type.size <= value.type.size:
            return part(b, value, type)
        return b.bitcast(b.insert(self.rest.low(b, filling(value.type, type.size)), 0, value), type)


def whole(b: Builder, low: Content, high: Content, type: Type) -> Value:
    """The first bytes of a register whose two halves have these contents."""
    if type.size <= XMM_SIZE or low is high:
        return low.low(b, type)
    half = filling(type.lane, XMM_SIZE)
    return joined(b, low.low(b, half), high.upper(b, half))
