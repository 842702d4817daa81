"""The operators of constant expressions, on exact integers, with C's rounding."""

import operator
from collections.abc import Callable
from typing import Final

from asmx.diagnostics import Problem

MAX_BITS: Final = 4096
_SMALL: Final = 1 << 60  # compiled code holds such a number in a register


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


def to_field(value: int) -> int:
    """The signed 64-bit number with the same bits, which is how the IR holds values."""
    if not -(1 << 63) <= value < 1 << 64:
        raise Problem(f"the value {value:#x} does not fit in 64 bits")
    return value - (1 << 64) if value >= 1 << 63 else value


def wrapped(value: int) -> int:
    """The signed 64-bit number with the same low bits."""
    if -_SMALL < value < _SMALL:
        return value
    return (value + (1 << 63)) % (1 << 64) - (1 << 63)


def align_up(value: int, alignment: int) -> int:
    """The alignment is a power of two."""
    return (value + alignment - 1) & -alignment
