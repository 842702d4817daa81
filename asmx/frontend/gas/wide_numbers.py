"""The sign of an expression in `.sleb128`, which has room for more than 64 bits.

GNU as keeps it in a 65th bit, which `+`, `-` and `~` compute. Any other operator takes that of its left
operand, and a symbol has none. So to it `3 > 2` is 2**64 - 1, and `-2 * -1` is 2 - 2**64.
"""

from typing import Final

from asmx.frontend.evaluation import evaluate, settled
from asmx.frontend.gas.unit import GasUnit
from asmx.frontend.syntax.nodes import Chain, Expression, Prefixed

_WORD: Final = 1 << 64


def wide_number(unit: GasUnit, expression: Expression, row: int) -> int | None:
    """The value with that sign, if it is known already."""
    value = settled(unit, evaluate(unit, expression, row))
    if not value.is_integer():
        return None
    if not isinstance(expression, (Prefixed, Chain)):
        return value.number % _WORD
    first = wide_number(unit, expression.children[0], row)
    if first is None:  # a distance between labels
        return value.number
    if isinstance(expression, Prefixed):
        flips = expression.operator == "~" or (expression.operator == "-" and value.number != 0)
        is_negative = expression.operator != "!" and (first < 0) != flips
    elif expression.operators[0] in "+-":
        for operator, child in zip(expression.operators, expression.children[1:], strict=True):
            first += (wide_number(unit, child, row) or 0) * (1 if operator == "+" else -1)
        is_negative = first & _WORD != 0
    else:
        is_negative = first < 0
    return value.number % _WORD - _WORD * is_negative
