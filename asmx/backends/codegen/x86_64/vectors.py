"""Rules for the floats and vectors of x86-64.

They need only SSE2, but for rounding, `extract` and `insert` (SSE4.1) and for `fma`.
"""

from typing import Final

from asmx.backends.codegen import machine as m
from asmx.backends.codegen.selector import in_vector_register
from asmx.backends.codegen.x86_64.integers import Rule, comparison
from asmx.backends.codegen.x86_64.operands import Operands, float_suffix
from asmx.ir.portable import ops
from asmx.ir.portable.bits import is_lane_mask, uniform
from asmx.ir.portable.model import Value
from asmx.ir.portable.ops import Op
from asmx.ir.portable.types import I8, I16, I64, vector

_LETTERS: Final = {8: "b", 16: "w", 32: "d", 64: "q"}
# The mnemonic, in which `*` is the letter of the lane, and the lanes that SSE2 has it for.
_PACKED: Final = {
    ops.ADD: ("padd*", "bwdq"),
    ops.SUB: ("psub*", "bwdq"),
    ops.MUL: ("pmull*", "w"),
    ops.AND: ("pand", "bwdq"),
    ops.OR: ("por", "bwdq"),
    ops.XOR: ("pxor", "bwdq"),
    ops.UMIN: ("pminu*", "b"),
    ops.UMAX: ("pmaxu*", "b"),
    ops.SMIN: ("pmins*", "w"),
    ops.SMAX: ("pmaxs*", "w"),
    ops.UMULH: ("pmulhu*", "w"),
    ops.SMULH: ("pmulh*", "w"),
    ops.UADD_SAT: ("paddus*", "bw"),
    ops.USUB_SAT: ("psubus*", "bw"),
    ops.SADD_SAT: ("padds*", "bw"),
    ops.SSUB_SAT: ("psubs*", "bw"),
    ops.EQ: ("pcmpeq*", "bwd"),
    ops.SLT: ("pcmpgt*", "bwd"),
}
_PACKED_SHIFTS: Final = {ops.SHL: ("psll*", "wdq"), ops.LSHR: ("psrl*", "wdq"), ops.ASHR: ("psra*", "wd")}
_FLOAT_ARITHMETIC: Final = {ops.FADD: "add", ops.FSUB: "sub", ops.FMUL: "mul", ops.FDIV: "div"}
_FLOAT_COMPARISONS: Final = {ops.FEQ: "cmpeq", ops.FLT: "cmplt", ops.FLE: "cmple", ops.UNORDERED: "cmpunord"}
_ROUNDINGS: Final = {ops.ROUND_TO_EVEN: 8, ops.FLOOR: 9, ops.CEIL: 10, ops.ROUND_TO_ZERO: 11}
_SIGN_MASKS: Final = {8: "pmovmskb a d", 32: "movmskps a d", 64: "movmskpd a d"}
_ONLY_SCALAR: Final = frozenset([ops.INT_TO_FLOAT, ops.FLOAT_TO_INT, ops.FLOAT_RESIZE])


def has_vector_form(value: Value) -> bool:
    op, width = value.op, value.args[0].type.lane_bits
    if op in _PACKED:
        return _LETTERS[width] in _PACKED[op][1]
    if op in _PACKED_SHIFTS:
        return _LETTERS[width] in _PACKED_SHIFTS[op][1] and uniform(value.args[1]) >= 0
    if op is ops.SELECT:
        return not value.args[0].type.is_vector or is_lane_mask(value.args[0])
    if op is ops.SIGN_MASK:
        return width in _SIGN_MASKS
    return op in RULES and op not in _ONLY_SCALAR


def _packed(s: Operands, value: Value) -> None:
    name = _PACKED[value.op][0].replace("*", _LETTERS[value.type.lane_bits])
    uses = [s.use(arg) for arg in value.args]
    if value.op is ops.SLT:
        uses.reverse()
    s.emit(m.COMMUTING if value.op.commutes else m.TIED, name + " b d", 8, [s.use(value)], uses)


def _packed_shift(s: Operands, value: Value) -> None:
    name = _PACKED_SHIFTS[value.op][0].replace("*", _LETTERS[value.type.lane_bits])
    s.emit(m.TIED, name + " i d", 8, [s.use(value)], [s.use(value.args[0])])
    s.with_number(uniform(value.args[1]) % value.type.lane_bits)


def _float_arithmetic(s: Operands, value: Value) -> None:
    name = _FLOAT_ARITHMETIC[value.op] + float_suffix(value.type)
    s.emit(m.TIED, name + " b d", 8, [s.use(value)], [s.use(arg) for arg in value.args])


def _square_root(s: Operands, value: Value) -> None:
    s.emit(m.TIED, f"sqrt{float_suffix(value.type)} d d", 8, [s.use(value)], [s.use(value.args[0])])


def _round(s: Operands, value: Value) -> None:
    s.emit(m.TIED, f"round{float_suffix(value.type)} i d d", 8, [s.use(value)], [s.use(value.args[0])])
    s.with_number(_ROUNDINGS[value.op])


def _fma(s: Operands, value: Value) -> None:
    uses = [s.use(arg) for arg in value.args]
    s.emit(m.TIED, f"vfmadd213{float_suffix(value.type)} c b d", 8, [s.use(value)], uses)


def _float_comparison(s: Operands, value: Value) -> None:
    if not value.type.is_vector and value.op is not ops.FEQ:
        comparison(s, value)
        return
    name = f"{_FLOAT_COMPARISONS[value.op]}{float_suffix(value.args[0].type)} b d"
    uses = [s.use(arg) for arg in value.args]
    if value.type.is_vector:
        s.emit(m.TIED, name, 8, [s.use(value)], uses)
    else:
        mask = s.make(m.PLAIN, "movd a d", 4, [s.make(m.TIED, name, 8, uses, is_vector=True)])
        s.emit(m.TIED, "and? i d", 4, [s.use(value)], [mask]).numbers = [1]


def _int_to_float(s: Operands, value: Value) -> None:
    uses = [s.constant(value.type, 0), s.use(value.args[0])]
    s.emit(m.TIED, f"cvtsi2{float_suffix(value.type)} b d", value.args[0].type.size, [s.use(value)], uses)


def _float_to_int(s: Operands, value: Value) -> None:
    name = f"cvtt{float_suffix(value.args[0].type)}2si a d"
    s.emit(m.PLAIN, name, value.type.size, [s.use(value)], [s.use(value.args[0])])


def _float_resize(s: Operands, value: Value) -> None:
    name = "cvtss2sd d d" if value.type.bits == 64 else "cvtsd2ss d d"
    s.emit(m.TIED, name, 8, [s.use(value)], [s.use(value.args[0])])


def _bitcast(s: Operands, value: Value) -> None:
    s.emit(m.PLAIN, "movq a d", 8, [s.use(value)], [s.use(value.args[0])])


def _select(s: Operands, value: Value) -> None:
    mask, if_true, if_false = [s.use(arg) for arg in value.args]
    if not value.args[0].type.is_vector:
        low = s.make(m.PLAIN, "movd a d", 4, [s.make(m.TIED, "neg? d", 4, [mask])], is_vector=True)
        mask = s.make(m.PLAIN, "pshufd i a d", 4, [low], is_vector=True)
        s.with_number(0)
    difference = s.make(m.COMMUTING, "pxor b d", 8, [if_true, if_false], is_vector=True)
    change = s.make(m.COMMUTING, "pand b d", 8, [difference, mask], is_vector=True)
    s.emit(m.COMMUTING, "pxor b d", 8, [s.use(value)], [change, if_false])


def _splat(s: Operands, value: Value) -> None:
    lane, register = value.type.lane, s.use(value.args[0])
    if not lane.is_float:
        register = s.make(m.PLAIN, "movq a d", 8, [register], is_vector=True)
    if lane is I8:
        register = s.make(m.TIED, "punpcklbw d d", 8, [register], is_vector=True)
    if lane is I8 or lane is I16:
        register = s.make(m.TIED, "punpcklwd d d", 8, [register], is_vector=True)
    s.emit(m.PLAIN, "pshufd i a d", 8, [s.use(value)], [register]).numbers = [0x44 if lane.bits == 64 else 0]


def _extract(s: Operands, value: Value) -> None:
    source, type = s.use(value.args[0]), value.type
    if type.is_float:
        s.emit(m.TIED, "psrldq i d", 8, [s.use(value)], [source]).numbers = [value.number * type.size]
    else:
        s.emit(m.PLAIN, f"pextr{_LETTERS[type.bits]} i a d", max(4, type.size), [s.use(value)], [source])
        s.with_number(value.number)


def _insert(s: Operands, value: Value) -> None:
    lane, element = value.type.lane, s.use(value.args[1])
    if in_vector_register(lane):
        element = s.make(m.PLAIN, "movq a d", 8, [element])
    uses = [s.use(value.args[0]), element]
    s.emit(m.TIED, f"pinsr{_LETTERS[lane.bits]} i b d", max(4, lane.size), [s.use(value)], uses)
    s.with_number(value.number)


def _sign_mask(s: Operands, value: Value) -> None:
    type, source = value.args[0].type, s.use(value.args[0])
    if type.bits < 128:
        uses = [source, s.constant(vector(I64, 2), type.ones)]
        source = s.make(m.COMMUTING, "pand b d", 8, uses, is_vector=True)
    s.emit(m.PLAIN, _SIGN_MASKS[type.lane_bits], 4, [s.use(value)], [source])


RULES: Final[dict[Op, Rule]] = {
    **dict.fromkeys(_PACKED, _packed),
    **dict.fromkeys(_PACKED_SHIFTS, _packed_shift),
    **dict.fromkeys(_FLOAT_ARITHMETIC, _float_arithmetic),
    **dict.fromkeys(_FLOAT_COMPARISONS, _float_comparison),
    **dict.fromkeys(_ROUNDINGS, _round),
    ops.SQRT: _square_root,
    ops.FMA: _fma,
    ops.INT_TO_FLOAT: _int_to_float,
    ops.FLOAT_TO_INT: _float_to_int,
    ops.FLOAT_RESIZE: _float_resize,
    ops.BITCAST: _bitcast,
    ops.SELECT: _select,
    ops.SPLAT: _splat,
    ops.EXTRACT: _extract,
    ops.INSERT: _insert,
    ops.SIGN_MASK: _sign_mask,
}
