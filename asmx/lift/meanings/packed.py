"""Arithmetic on vectors of integers."""

from collections.abc import Callable
from typing import Final

from asmx.ir.portable import Builder, Value, ops
from asmx.ir.portable.compounds import distance
from asmx.ir.portable.ops import Op
from asmx.ir.portable.types import I8, I16, I32, I64, INTEGERS, Type, vector
from asmx.lift.contents import XMM_SIZE, ZEROS, filling
from asmx.lift.flags import CF, ZF, Known
from asmx.lift.meanings.shuffles import evens_and_odds, within_halves
from asmx.lift.meanings.step import Meaning, Step

Rule = Callable[[Builder, Value, Value], Value]


def lanewise(rule: Rule, lane: Type) -> Meaning:
    return lambda x: x.put(rule(x.b, *x.sources(lane)))


def rule_of(op: Op) -> Rule:
    return lambda b, left, right: b.binary(op, left, right)


def horizontal(op: Op) -> Rule:
    return lambda b, left, right: b.binary(op, *evens_and_odds(b, left, right))


def _xor(lane: Type) -> Meaning:
    return lambda x: x.put_content(ZEROS) if x.has_equal_sources() else x.put(x.b.xor(*x.sources(lane)))


def _equal(lane: Type) -> Meaning:
    def meaning(x: Step) -> None:
        x.put(x.b.const(filling(lane, x.size(0)), -1) if x.has_equal_sources() else x.b.eq(*x.sources(lane)))

    return meaning


def _and_not(b: Builder, left: Value, right: Value) -> Value:
    return b.and_(b.not_(left), right)


def _with_sign(b: Builder, left: Value, right: Value) -> Value:
    negative = b.slt(right, 0)
    return b.and_(b.sub(b.xor(left, negative), negative), b.ne(right, 0))


def _low_halves(b: Builder, value: Value, signed: bool) -> Value:
    half = value.type.lane_bits // 2
    return b.ashr(b.shl(value, half), half) if signed else b.and_(value, (1 << half) - 1)


def _multiply_low_halves(signed: bool) -> Rule:
    return lambda b, left, right: b.mul(_low_halves(b, left, signed), _low_halves(b, right, signed))


def _multiply_and_add_bytes(b: Builder, left: Value, right: Value) -> Value:
    lows = b.mul(_low_halves(b, left, False), _low_halves(b, right, True))
    return b.binary(ops.SADD_SAT, lows, b.mul(b.lshr(left, 8), b.ashr(right, 8)))


def _multiply_and_round(b: Builder, left: Value, right: Value) -> Value:
    rounding = b.lshr(b.add(b.lshr(b.mul(left, right), 14), 1), 1)
    return b.add(b.shl(b.binary(ops.SMULH, left, right), 1), rounding)


def _sliding_distances(x: Step) -> None:
    b = x.b
    left, right = x.sources(I8)
    zero, controls = b.const(left.type, 0), (x.immediate(), x.immediate() >> 3)

    def words(value: Value, starts: list[int], step: int) -> Value:
        low, high = ([n for word in range(8) for n in (start + step * word, XMM_SIZE)] for start in starts)
        return b.bitcast(within_halves(b, value, zero, low, high), filling(I16, value.type.size))

    total = b.const(filling(I16, left.type.size), 0)
    for byte in range(4):
        sliding = words(left, [(control & 4) + byte for control in controls], 1)
        fixed = words(right, [(control & 3) * 4 + byte for control in controls], 0)
        total = b.add(total, distance(b, sliding, fixed))
    x.put(total)


def _pack(lowest: int, highest: int) -> Rule:
    def rule(b: Builder, left: Value, right: Value) -> Value:
        narrow = filling(INTEGERS[left.type.lane_bits // 2], left.type.size)
        clamped = [b.binary(ops.SMIN, b.binary(ops.SMAX, each, lowest), highest) for each in (left, right)]
        evens = list(range(0, 2 * XMM_SIZE // narrow.lane.size, 2))
        return within_halves(b, b.bitcast(clamped[0], narrow), b.bitcast(clamped[1], narrow), evens)

    return rule


def _absolute(lane: Type) -> Meaning:
    def meaning(x: Step) -> None:
        value = x.source(lane)
        x.put(x.b.binary(ops.SMAX, value, x.b.neg(value)))

    return meaning


def _extend(op: Op, narrow: Type, wide: Type) -> Meaning:
    def meaning(x: Step) -> None:
        count = x.size(0) // wide.size
        x.put(x.b.convert(op, x.value(1, vector(narrow, count)), vector(wide, count)))

    return meaning


def _shift(op: Op, lane: Type) -> Meaning:
    """Unlike that of a general register, a count is not cut short: a large one shifts every bit out."""

    def meaning(x: Step) -> None:
        b, last = x.b, len(x.operands) - 1
        value = x.lanes(last - 1, lane)
        count = x.value(last, I64) if x.last == last else b.const(I64, x.immediate())
        if op is ops.ASHR:
            count = b.binary(ops.UMIN, count, lane.bits - 1)
        shifted = b.binary(op, value, b.splat(b.trunc(count, lane), value.type.lanes))
        x.put(shifted if op is ops.ASHR else b.select(b.ult(count, lane.bits), shifted, 0))

    return meaning


def _shift_each(op: Op) -> Rule:
    def rule(b: Builder, value: Value, counts: Value) -> Value:
        bits = value.type.lane_bits
        if op is ops.ASHR:
            return b.ashr(value, b.binary(ops.UMIN, counts, bits - 1))
        return b.and_(b.binary(op, value, counts), b.ult(counts, bits))

    return rule


def _find_minimum(x: Step) -> None:
    b, words = x.b, x.source(I16)
    best = b.const(I32, -1)
    for index in range(words.type.lanes):
        best = b.binary(ops.UMIN, best, b.or_(b.shl(b.zext(b.extract(words, index), I32), 16), index))
    x.put(b.binary(ops.ROTL, best, 16))


def _test(lane: Type, only_signs: bool) -> Meaning:
    def meaning(x: Step) -> None:
        b = x.b
        left, right = x.sources(lane)

        def is_clear(value: Value) -> Value:
            if only_signs:
                return b.eq(b.sign_mask(value), 0)
            return b.eq(b.sign_mask(b.eq(value, 0)), (1 << value.type.lanes) - 1)

        x.state.set_flags(Known({ZF: is_clear(b.and_(left, right)), CF: is_clear(_and_not(b, left, right))}))

    return meaning


_LANES: Final = {"b": I8, "w": I16, "d": I32, "q": I64}
# A mnemonic without its last letter, the letters of the lanes that it comes in, and its rule.
_FAMILIES: Final[list[tuple[str, str, Rule]]] = [
    ("padd", "bwdq", rule_of(ops.ADD)),
    ("psub", "bwdq", rule_of(ops.SUB)),
    ("padds", "bw", rule_of(ops.SADD_SAT)),
    ("psubs", "bw", rule_of(ops.SSUB_SAT)),
    ("paddus", "bw", rule_of(ops.UADD_SAT)),
    ("psubus", "bw", rule_of(ops.USUB_SAT)),
    ("pmins", "bwd", rule_of(ops.SMIN)),
    ("pmaxs", "bwd", rule_of(ops.SMAX)),
    ("pminu", "bwd", rule_of(ops.UMIN)),
    ("pmaxu", "bwd", rule_of(ops.UMAX)),
    ("pmull", "wd", rule_of(ops.MUL)),
    ("pmulh", "w", rule_of(ops.SMULH)),
    ("pmulhu", "w", rule_of(ops.UMULH)),
    ("pmulhrs", "w", _multiply_and_round),
    ("pmuld", "q", _multiply_low_halves(signed=True)),
    ("pmulud", "q", _multiply_low_halves(signed=False)),
    ("pmaddw", "d", rule_of(ops.DOT_PAIRS)),
    ("pmaddubs", "w", _multiply_and_add_bytes),
    ("pcmpgt", "bwdq", lambda b, left, right: b.slt(right, left)),
    ("pavg", "bw", rule_of(ops.AVERAGE)),
    ("psign", "bwd", _with_sign),
    ("phadd", "wd", horizontal(ops.ADD)),
    ("phsub", "wd", horizontal(ops.SUB)),
    ("phadds", "w", horizontal(ops.SADD_SAT)),
    ("phsubs", "w", horizontal(ops.SSUB_SAT)),
    ("vpsllv", "dq", _shift_each(ops.SHL)),
    ("vpsrlv", "dq", _shift_each(ops.LSHR)),
    ("vpsrav", "d", _shift_each(ops.ASHR)),
]
_BITWISE: Final = {"p{}": I32, "{}ps": I32, "{}pd": I64}

MEANINGS: Final[dict[str, Meaning]] = {
    **{stem + each: lanewise(rule, _LANES[each]) for stem, letters, rule in _FAMILIES for each in letters},
    **{name.format("and"): lanewise(rule_of(ops.AND), lane) for name, lane in _BITWISE.items()},
    **{name.format("andn"): lanewise(_and_not, lane) for name, lane in _BITWISE.items()},
    **{name.format("or"): lanewise(rule_of(ops.OR), lane) for name, lane in _BITWISE.items()},
    **{name.format("xor"): _xor(lane) for name, lane in _BITWISE.items()},
    **{f"pcmpeq{letter}": _equal(_LANES[letter]) for letter in "bwdq"},
    **{f"pabs{letter}": _absolute(_LANES[letter]) for letter in "bwd"},
    **{f"psll{letter}": _shift(ops.SHL, _LANES[letter]) for letter in "wdq"},
    **{f"psrl{letter}": _shift(ops.LSHR, _LANES[letter]) for letter in "wdq"},
    **{f"psra{letter}": _shift(ops.ASHR, _LANES[letter]) for letter in "wd"},
    **{
        f"pmov{kind}x{narrow}{wide}": _extend(op, _LANES[narrow], _LANES[wide])
        for kind, op in [("s", ops.SEXT), ("z", ops.ZEXT)]
        for narrow in "bwd"
        for wide in "wdq"
        if _LANES[narrow].size < _LANES[wide].size
    },
    "packsswb": lanewise(_pack(-0x80, 0x7F), I16),
    "packuswb": lanewise(_pack(0, 0xFF), I16),
    "packssdw": lanewise(_pack(-0x8000, 0x7FFF), I32),
    "packusdw": lanewise(_pack(0, 0xFFFF), I32),
    "psadbw": lanewise(rule_of(ops.BYTE_DISTANCE), I64),
    "mpsadbw": _sliding_distances,
    "phminposuw": _find_minimum,
    "ptest": _test(I32, only_signs=False),
    "vtestps": _test(I32, only_signs=True),
    "vtestpd": _test(I64, only_signs=True),
}
