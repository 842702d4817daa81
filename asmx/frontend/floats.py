"""The bytes of floating-point data."""

from asmx.diagnostics import Problem
from asmx.frontend.evaluation import evaluate
from asmx.frontend.scope import UNDEFINED
from asmx.frontend.syntax import nodes
from asmx.frontend.syntax.literals import Real
from asmx.frontend.unit import Unit

# By size: the bits of the exponent, and of the significand with its leading one.
_FORMATS = {2: (5, 11), 4: (8, 24), 8: (11, 53), 10: (15, 64)}
_FAR_OUT = 10_000  # a power of ten that takes any digits out of the range of every format


def real(unit: Unit, expression: nodes.Expression, row: int) -> Real:
    """The value of an element of float data, where `inf` and `nan` are numbers too."""
    negated = isinstance(expression, nodes.Prefixed) and expression.operator == "-"
    operand = expression.children[0] if negated else expression
    if isinstance(operand, nodes.Name):
        name = unit.scanner.value(row, operand.slot)
        if unit.scope.sort[name] == UNDEFINED and unit.text(name).lower() in ("inf", "nan"):
            return Real(float("-" * negated + unit.text(name)))
    return evaluate(unit, expression, row).as_real()


def float_bits(real: Real, size: int) -> int:
    """Rounds once, from the digits as written, to the nearest float of `size` bytes."""
    exponent_bits, precision = _FORMATS[size]
    explicit_one = size == 10
    fraction_bits = precision - (not explicit_one)
    infinite = (1 << exponent_bits) - 1
    sign = str(real.value).startswith("-")
    if real.value - real.value != 0 and not _has_digits(real):
        exponent, significand = infinite, (2 | (real.value != real.value)) << precision - 2
    else:
        exponent, significand = _rounded(*_ratio(real), precision, infinite >> 1)
        if exponent >= infinite:
            raise Problem(f"{real.digits or real.value} is too large for a float of {size * 8} bits")
    return (sign << exponent_bits | exponent) << fraction_bits | significand & (1 << fraction_bits) - 1


def _has_digits(real: Real) -> bool:
    return real.digits != "" and not real.digits.lstrip("-").isalpha()


def _ratio(real: Real) -> tuple[int, int]:
    if not _has_digits(real):
        return abs(real.value).as_integer_ratio()
    mantissa, _, power = real.digits.lstrip("-").replace("_", "").lower().partition("e")
    whole, _, decimals = mantissa.partition(".")
    scale = max(-_FAR_OUT, min(int(power or "0") - len(decimals), _FAR_OUT))
    return int(whole + decimals) * 10 ** max(scale, 0), 10 ** max(-scale, 0)


def _rounded(numerator: int, denominator: int, precision: int, bias: int) -> tuple[int, int]:
    if numerator == 0:
        return 0, 0
    power = numerator.bit_length() - denominator.bit_length()
    power -= numerator << max(-power, 0) < denominator << max(power, 0)
    power = max(power, 1 - bias)
    shift = precision - 1 - power
    denominator <<= max(-shift, 0)
    significand, rest = divmod(numerator << max(shift, 0), denominator)
    significand += 2 * rest + (significand & 1) > denominator
    if significand >> precision:
        significand, power = significand >> 1, power + 1
    return (power + bias if significand >> precision - 1 else 0), significand
