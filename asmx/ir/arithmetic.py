"""The operators of constant expressions, on exact integers, with C's rounding."""

import operator
from collections.abc import Callable
from typing import Final

from asmx.diagnostics import Problem

MAX_BITS: Final = 4096
# mypyc holds numbers below this without an object, so that comparing with it is quick.
SMALL: Final = 1 << 61


def _divide(left: int, right: int) -> int:
    if right == 0:
        raise Problem("division by zero")
    quotient = abs(left) // abs(right)
    return quotient if (left < 0) == (right < 0) else -quotient


def _shift_count(count: int) -> int:
    if not 0 <= count <= MAX_BITS:
        raise Problem(f"a shift count must be between 0 and {MAX_BITS}, and this one is {count}")
    return count


_OPERATORS: Final[dict[str, Callable[[int, int], int]]] = {
    "+": operator.add,
    "-": operator.sub,
    "*": operator.mul,
    "/": _divide,
    "%": lambda left, right: left - right * _divide(left, right),
    "<<": lambda left, right: left << _shift_count(right),
    ">>": lambda left, right: left >> _shift_count(right),
    "&": operator.and_,
    "|": operator.or_,
    "^": operator.xor,
    "==": lambda left, right: int(left == right),
    "!=": lambda left, right: int(left != right),
    "<": lambda left, right: int(left < right),
    "<=": lambda left, right: int(left <= right),
    ">": lambda left, right: int(left > right),
    ">=": lambda left, right: int(left >= right),
    "&&": lambda left, right: int(left != 0 and right != 0),
    "||": lambda left, right: int(left != 0 or right != 0),
}


def apply(symbol: str, left: int, right: int) -> int:
    result = _OPERATORS[symbol](left, right)
    if result.bit_length() > MAX_BITS:
        raise Problem(f"this value is larger than the limit of {MAX_BITS} bits")
    return result


def wrapped(value: int) -> int:
    """The signed number that the low 64 bits stand for."""
    return value if -SMALL < value < SMALL else (value + (1 << 63)) % (1 << 64) - (1 << 63)


def apply_in_64_bits(symbol: str, left: int, right: int) -> int:
    """As GNU as computes: values wrap, and `>>` shifts zeros in."""
    left, right = wrapped(left), wrapped(right)
    if symbol == "<<" or symbol == ">>":
        if not 0 <= right < 64:
            raise Problem(f"a shift count must be between 0 and 63, and this one is {right}")
        left %= 1 << 64
    return wrapped(apply(symbol, left, right))


def to_field(value: int) -> int:
    """The signed 64-bit number with the same bits, which is how the IR holds values."""
    if -SMALL < value < SMALL:
        return value
    if not -(1 << 63) <= value < 1 << 64:
        raise Problem(f"the value {value:#x} does not fit in 64 bits")
    return wrapped(value)


def align_up(value: int, alignment: int) -> int:
    """The alignment is a power of two."""
    return (value + alignment - 1) & -alignment
