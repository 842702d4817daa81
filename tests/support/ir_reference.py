"""What each pure op of the portable IR gives, in plain arithmetic that shares nothing with asmx's own."""

import math
from fractions import Fraction

import numpy as np

from asmx.ir.portable import ops

FLOATS = {32: (np.float32, np.uint32), 64: (np.float64, np.uint64)}


def split(type, bits):
    return [bits >> lane * type.lane_bits & (2**type.lane_bits - 1) for lane in range(type.lanes)]


def join(type, lanes):
    return sum(lane % 2**type.lane_bits << index * type.lane_bits for index, lane in enumerate(lanes))


def to_signed(bits, width):
    return (bits + 2 ** (width - 1)) % 2**width - 2 ** (width - 1)


def to_float(bits, width):
    real, unsigned = FLOATS[width]
    return unsigned(bits).view(real)


def from_float(number, width):
    """Any NaN becomes 0: the IR does not say which one an op gives, so the programs do the same."""
    real, unsigned = FLOATS[width]
    return 0 if number != number else int(real(number).view(unsigned))


def rounded(exact, width):
    """The float nearest to a fraction, with one rounding."""
    digits, lowest, highest = (24, -149, 128) if width == 32 else (53, -1074, 1024)
    exponent = exact.numerator.bit_length() - exact.denominator.bit_length()
    exponent += abs(exact) >= Fraction(2) ** exponent
    unit = Fraction(2) ** max(exponent - digits, lowest)
    nearest = round(abs(exact) / unit) * unit
    size = math.inf if nearest >= 2**highest else float(nearest)
    return -size if exact < 0 else size


def fused(a, b, c, width):
    if not (math.isfinite(a) and math.isfinite(b)):
        return a * b + c
    if not math.isfinite(c):
        return c
    exact = Fraction(float(a)) * Fraction(float(b)) + Fraction(float(c))
    return rounded(exact, width) if exact else a * b + c


def clamp(number, low, high):
    return max(low, min(number, high))


def integer_lane(name, width, a, b, c):
    x, y, top = to_signed(a, width), to_signed(b, width), 2 ** (width - 1)
    digits, count = format(a, f"0{width}b"), b % width
    return {
        "add": lambda: a + b,
        "sub": lambda: a - b,
        "mul": lambda: a * b,
        "and": lambda: a & b,
        "or": lambda: a | b,
        "xor": lambda: a ^ b,
        "umin": lambda: min(a, b),
        "umax": lambda: max(a, b),
        "smin": lambda: min(x, y),
        "smax": lambda: max(x, y),
        "umulh": lambda: a * b // 2**width,
        "smulh": lambda: x * y // 2**width,
        "udiv": lambda: a // b,
        "urem": lambda: a % b,
        "sdiv": lambda: math.trunc(Fraction(x, y)),
        "srem": lambda: x - y * math.trunc(Fraction(x, y)),
        "udiv_wide": lambda: (a * 2**64 + b) // c,
        "shl": lambda: a * 2**count,
        "lshr": lambda: a // 2**count,
        "ashr": lambda: x // 2**count,
        "rotl": lambda: int(digits[count:] + digits[:count], 2),
        "uadd_sat": lambda: clamp(a + b, 0, 2 * top - 1),
        "usub_sat": lambda: clamp(a - b, 0, 2 * top - 1),
        "sadd_sat": lambda: clamp(x + y, -top, top - 1),
        "ssub_sat": lambda: clamp(x - y, -top, top - 1),
        "average": lambda: (a + b + 1) // 2,
        "dot_pairs": lambda: sum(
            to_signed(a >> at & 0xFFFF, 16) * to_signed(b >> at & 0xFFFF, 16) for at in (0, 16)
        ),
        "byte_distance": lambda: sum(abs(p - q) for p, q in zip(a.to_bytes(8), b.to_bytes(8), strict=True)),
        "clz": lambda: width - len(digits.lstrip("0")),
        "ctz": lambda: width - len(digits.rstrip("0")),
        "popcount": lambda: digits.count("1"),
        "bswap": lambda: int("".join(digits[at - 8 : at] for at in range(width, 0, -8)), 2),
        "eq": lambda: -(a == b),
        "ne": lambda: -(a != b),
        "ult": lambda: -(a < b),
        "ule": lambda: -(a <= b),
        "slt": lambda: -(x < y),
        "sle": lambda: -(x <= y),
        "zext": lambda: a,
        "sext": lambda: x,
        "trunc": lambda: a,
    }[name]()


def float_lane(name, width, target, lanes):
    a, b, c = (to_float(lane, width) for lane in lanes)
    if name == "float_to_int":
        fits = math.isfinite(a) and -(2 ** (target - 1)) <= int(a) < 2 ** (target - 1)
        return int(a) if fits else 2 ** (target - 1)
    if name in ("fmin", "fmax"):
        return lanes[0] if (a < b if name == "fmin" else a > b) else lanes[1]
    tests = {"feq": a == b, "flt": a < b, "fle": a <= b, "unordered": a != a or b != b}
    if name in tests:
        return -int(tests[name])
    result = {
        "fadd": lambda: a + b,
        "fsub": lambda: a - b,
        "fmul": lambda: a * b,
        "fdiv": lambda: a / b,
        "sqrt": lambda: np.sqrt(a),
        "fma": lambda: fused(a, b, c, width),
        "floor": lambda: np.floor(a),
        "ceil": lambda: np.ceil(a),
        "round_to_zero": lambda: np.trunc(a),
        "round_to_even": lambda: np.rint(a),
        "float_resize": lambda: a,
    }[name]()
    return from_float(result, target)


def evaluate(op, type, types, values, detail=None):
    """The bits of the result. `detail` is the lane of an extract or insert, or the lanes of a shuffle."""
    source = types[0]
    a, b, c = ([split(*pair) for pair in zip(types, values, strict=True)] + [[0] * source.lanes] * 2)[:3]
    match op:
        case ops.BITCAST:
            return values[0]
        case ops.SELECT:
            chosen = [lane >> source.lane_bits - 1 for lane in a] * (type.lanes // source.lanes)
            return join(type, [x if taken else y for taken, x, y in zip(chosen, b, c, strict=True)])
        case ops.SPLAT:
            return join(type, a * type.lanes)
        case ops.EXTRACT:
            return a[detail]
        case ops.INSERT:
            return join(type, a[:detail] + b + a[detail + 1 :])
        case ops.SHUFFLE:
            return join(type, [(a + b)[lane] for lane in detail])
        case ops.PERMUTE:
            return join(type, [a[lane % type.lanes] for lane in b])
        case ops.LOOK_UP:
            return join(type, [a[at // 16 * 16 + n % 16] if n < 128 else 0 for at, n in enumerate(b)])
        case ops.SIGN_MASK:
            return sum(2**index for index, lane in enumerate(a) if to_signed(lane, source.lane_bits) < 0)
        case ops.INT_TO_FLOAT:
            exact = [rounded(Fraction(to_signed(lane, source.lane_bits)), type.lane_bits) for lane in a]
            return join(type, [from_float(number, type.lane_bits) for number in exact])
    triples = zip(a, b, c, strict=True)
    if not source.is_float:
        return join(type, [integer_lane(op.name, source.lane_bits, *lanes) for lanes in triples])
    with np.errstate(all="ignore"):
        return join(type, [float_lane(op.name, source.lane_bits, type.lane_bits, lanes) for lanes in triples])
