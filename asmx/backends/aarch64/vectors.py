"""Rules for the floats and vectors of AArch64. A short vector lies in the low lanes of its register."""

from typing import Final

from asmx.backends.aarch64 import fields
from asmx.backends.aarch64.fields import ZR
from asmx.backends.aarch64.integers import Rule, comparison
from asmx.backends.aarch64.operands import Operands
from asmx.backends.aarch64.shuffles import permute, shuffle, vector_constant
from asmx.backends.codegen import machine as m
from asmx.backends.codegen.selector import in_vector_register
from asmx.ir.portable import ops
from asmx.ir.portable.bits import is_lane_mask, uniform
from asmx.ir.portable.model import Value
from asmx.ir.portable.ops import Op
from asmx.ir.portable.types import I64, bits_of

# For a vector, each of these names has "v." before it.
_LANEWISE: Final = {
    ops.ADD: "add",
    ops.SUB: "sub",
    ops.MUL: "mul",
    ops.AND: "and",
    ops.OR: "orr",
    ops.XOR: "eor",
    ops.UMIN: "umin",
    ops.UMAX: "umax",
    ops.SMIN: "smin",
    ops.SMAX: "smax",
    ops.UADD_SAT: "uqadd",
    ops.USUB_SAT: "uqsub",
    ops.SADD_SAT: "sqadd",
    ops.SSUB_SAT: "sqsub",
    ops.FADD: "fadd",
    ops.FSUB: "fsub",
    ops.FMUL: "fmul",
    ops.FDIV: "fdiv",
    ops.SQRT: "fsqrt",
    ops.FLOOR: "frintm",
    ops.CEIL: "frintp",
    ops.ROUND_TO_ZERO: "frintz",
    ops.ROUND_TO_EVEN: "frintn",
}
# With the operands swapped.
_COMPARISONS: Final = {
    ops.EQ: "v.cmeq",
    ops.ULT: "v.cmhi",
    ops.ULE: "v.cmhs",
    ops.SLT: "v.cmgt",
    ops.SLE: "v.cmge",
    ops.FEQ: "v.fcmeq",
    ops.FLT: "v.fcmgt",
    ops.FLE: "v.fcmge",
}
# By a constant, and by a register.
_SHIFTS: Final = {
    ops.SHL: ("v.shl", "v.ushl"),
    ops.LSHR: ("v.ushr", "v.ushl"),
    ops.ASHR: ("v.sshr", "v.sshl"),
}
_HIGH_PRODUCTS: Final = {ops.UMULH: "v.umull", ops.SMULH: "v.smull"}


def has_vector_form(value: Value) -> bool:
    op, width = value.op, value.type.lane_bits
    if op is ops.MUL or op in _HIGH_PRODUCTS:
        return width < 64
    if op is ops.INT_TO_FLOAT:
        return value.args[0].type.lane_bits <= width
    if op is ops.FLOAT_TO_INT:
        return value.args[0].type.lane_bits == width
    return True


def _lanewise(s: Operands, value: Value) -> None:
    op, size = value.op, value.type.lane.size
    if op is ops.XOR and _is_complement(value):
        s.put("v.not", size, s.use(value), [s.use(value.args[0])])
        return
    if op is ops.AND:
        for side in range(2):
            if _is_complement(value.args[side]):
                s.put(
                    "v.bic",
                    size,
                    s.use(value),
                    [s.use(value.args[1 - side]), s.use(value.args[side].args[0])],
                )
                return
    name = ("v." if value.type.is_vector else "") + _LANEWISE[op]
    s.put(name, size, s.use(value), [s.use(arg) for arg in value.args])


def _is_complement(value: Value) -> bool:
    return value.op is ops.XOR and uniform(value.args[1]) == value.type.mask


def _high_product(s: Operands, value: Value) -> None:
    name, size, uses = _HIGH_PRODUCTS[value.op], value.type.lane.size, [s.use(arg) for arg in value.args]
    s.put("v.uzp2", size, s.use(value), [s.vector(name, size, uses), s.vector(name + "2", size, uses.copy())])


def _shift(s: Operands, value: Value) -> None:
    type, source = value.type, s.use(value.args[0])
    by_constant, by_register = _SHIFTS[value.op]
    count = uniform(value.args[1])
    if count >= 0 and count % type.lane_bits:
        s.put(by_constant, type.lane.size, s.use(value), [source], count % type.lane_bits)
        return
    mask = vector_constant(s, type.lane.size, [type.lane_bits - 1] * type.lanes)
    counts = s.vector("v.and", 1, [s.use(value.args[1]), mask])
    if value.op is not ops.SHL:
        counts = s.vector("v.neg", type.lane.size, [counts])
    s.put(by_register, type.lane.size, s.use(value), [source, counts])


def _fma(s: Operands, value: Value) -> None:
    left, right, addend = [s.use(arg) for arg in value.args]
    if value.type.is_vector:
        s.emit(m.TIED, "v.fmla", value.type.lane.size, [s.use(value)], [addend, left, right])
    else:
        s.put("fmadd", value.type.size, s.use(value), [left, right, addend])


def _comparison(s: Operands, value: Value) -> None:
    if not value.type.is_vector:
        comparison(s, value)
        return
    size, left, right = value.type.lane.size, s.use(value.args[0]), s.use(value.args[1])
    if value.op in _COMPARISONS:
        s.put(_COMPARISONS[value.op], size, s.use(value), [right, left])
        return
    if value.op is ops.NE:
        opposite = s.vector("v.cmeq", size, [left, right])
    else:
        opposite = s.vector("v.and", 1, [s.vector("v.fcmeq", size, [each, each]) for each in (left, right)])
    s.put("v.not", 1, s.use(value), [opposite])


def _resize(s: Operands, value: Value) -> None:
    """Each step doubles or halves the lanes."""
    size, wanted, register = value.args[0].type.lane.size, value.type.lane.size, s.use(value.args[0])
    while size < wanted:
        register = s.vector("v.sshll" if value.op is ops.SEXT else "v.ushll", size, [register], 0)
        size *= 2
    while size > wanted:
        size //= 2
        register = s.vector("v.xtn", size, [register])
    s.copy([s.use(value)], [register])


def _int_to_float(s: Operands, value: Value) -> None:
    size, source_size, source = value.type.lane.size, value.args[0].type.lane.size, s.use(value.args[0])
    if not value.type.is_vector:
        s.put("scvtf.x" if source_size == 8 else "scvtf.w", size, s.use(value), [source])
        return
    if source_size < size:
        source = s.vector("v.sshll", source_size, [source], 0)
    s.put("v.scvtf", size, s.use(value), [source])


def _float_to_int(s: Operands, value: Value) -> None:
    """The instruction saturates, which is right only for what is too low."""
    source, type, bits = s.use(value.args[0]), value.args[0].type, value.type.lane_bits
    size, least = type.lane.size, 1 << bits - 1
    limit = bits_of(type, float(least))
    if type.is_vector:
        fits = s.vector("v.fcmgt", size, [vector_constant(s, size, [limit] * type.lanes), source])
        uses = [fits, s.vector("v.fcvtzs", size, [source]), vector_constant(s, size, [least] * type.lanes)]
        s.emit(m.TIED, "v.bsl", 1, [s.use(value)], uses)
    else:
        converted = s.general("fcvtzs.x" if bits == 64 else "fcvtzs.w", size, [source])
        s.set_flags("fcmp", size, [source, s.constant(type, limit)])
        s.put("csel", value.type.size, s.use(value), [converted, s.constant(I64, least)], fields.MI)


def _float_resize(s: Operands, value: Value) -> None:
    names = ("v.fcvtn", "v.fcvtl") if value.type.is_vector else ("fcvt.narrow", "fcvt.widen")
    s.put(names[value.type.lane_bits == 64], 4, s.use(value), [s.use(value.args[0])])


def _bitcast(s: Operands, value: Value) -> None:
    name = "fmov.in" if in_vector_register(value.type) else "fmov.out"
    s.put(name, max(4, value.type.size), s.use(value), [s.use(value.args[0])])


def _select(s: Operands, value: Value) -> None:
    condition, choices = value.args[0], [s.use(value.args[1]), s.use(value.args[2])]
    if not value.type.is_vector:
        s.put("fcsel", value.type.size, s.use(value), choices, s.test(condition))
        return
    if condition.type.is_vector:
        mask = _lane_mask(s, condition)
    else:
        mask = s.vector("v.dup", 4, [s.general("csinv", 4, [ZR, ZR], s.test(condition) ^ 1)])
    s.emit(m.TIED, "v.bsl", 1, [s.use(value)], [mask, *choices])


def _lane_mask(s: Operands, value: Value) -> int:
    """Each lane's top bit in all its bits."""
    return s.use(value) if is_lane_mask(value) else s.vector("v.cmlt", value.type.lane.size, [s.use(value)])


def _splat(s: Operands, value: Value) -> None:
    element, size = value.args[0], value.type.lane.size
    if element.op is ops.EXTRACT:
        s.put("v.dup.lane", size, s.use(value), [s.use(element.args[0])], element.number)
    elif element.type.is_float:
        s.put("v.dup.lane", size, s.use(value), [s.use(element)], 0)
    else:
        s.put("v.dup", size, s.use(value), [s.use(element)])


def _extract(s: Operands, value: Value) -> None:
    name = "v.dup.lane" if value.type.is_float else "v.umov"
    s.put(name, value.type.size, s.use(value), [s.use(value.args[0])], value.number)


def _insert(s: Operands, value: Value) -> None:
    element = value.args[1]
    name, numbers = "v.ins", [value.number]
    if element.op is ops.EXTRACT:
        name, numbers, element = "v.ins.lane", [value.number, element.number], element.args[0]
    elif element.type.is_float:
        name, numbers = "v.ins.lane", [value.number, 0]
    uses = [s.use(value.args[0]), s.use(element)]
    s.emit(m.TIED, name, value.type.lane.size, [s.use(value)], uses).numbers = numbers


def _sign_mask(s: Operands, value: Value) -> None:
    type = value.args[0].type
    size = type.lane.size
    weights = vector_constant(s, size, [1 << lane % 8 for lane in range(type.lanes)])
    bits = s.vector("v.and", 1, [_lane_mask(s, value.args[0]), weights])
    if type.lanes == 16:
        # A byte holds only eight of the bits, so the upper half goes into the high bytes of wider lanes.
        bits, size = s.vector("v.zip1", 1, [bits, s.vector("v.ext", 1, [bits, bits], 8)]), 2
    s.put("fmov.out", 4, s.use(value), [s.vector("v.addv", min(4, size), [bits])])


RULES: Final[dict[Op, Rule]] = {
    **dict.fromkeys(_LANEWISE, _lanewise),
    **dict.fromkeys([*_COMPARISONS, ops.NE, ops.UNORDERED], _comparison),
    **dict.fromkeys(_SHIFTS, _shift),
    **dict.fromkeys(_HIGH_PRODUCTS, _high_product),
    **dict.fromkeys([ops.ZEXT, ops.SEXT, ops.TRUNC], _resize),
    ops.FMA: _fma,
    ops.INT_TO_FLOAT: _int_to_float,
    ops.FLOAT_TO_INT: _float_to_int,
    ops.FLOAT_RESIZE: _float_resize,
    ops.BITCAST: _bitcast,
    ops.SELECT: _select,
    ops.SPLAT: _splat,
    ops.EXTRACT: _extract,
    ops.INSERT: _insert,
    ops.SHUFFLE: shuffle,
    ops.PERMUTE: permute,
    ops.SIGN_MASK: _sign_mask,
}
