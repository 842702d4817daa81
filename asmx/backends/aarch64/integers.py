"""Rules for the integers and the memory of AArch64."""

from collections.abc import Callable
from typing import Final

from asmx.backends.aarch64 import fields
from asmx.backends.aarch64.fields import MISFIT, ZR
from asmx.backends.aarch64.operands import Operands, bitmask_for, is_zero
from asmx.backends.codegen import machine as m
from asmx.backends.codegen.selector import in_vector_register, width_of
from asmx.ir.portable import ops
from asmx.ir.portable.bits import constant_of
from asmx.ir.portable.model import Value
from asmx.ir.portable.ops import Op

Rule = Callable[[Operands, Value], None]

_ARITHMETIC: Final = {ops.ADD: "add", ops.SUB: "sub", ops.AND: "and", ops.OR: "orr", ops.XOR: "eor"}
_PLAIN: Final = {
    ops.MUL: "mul",
    ops.UMULH: "umulh",
    ops.SMULH: "smulh",
    ops.UDIV: "udiv",
    ops.SDIV: "sdiv",
    ops.CLZ: "clz",
    ops.BSWAP: "rev",
}
_SHIFTS: Final = {ops.SHL: "lsl", ops.LSHR: "lsr", ops.ASHR: "asr", ops.ROTL: "ror"}
_REMAINDERS: Final = {ops.UREM: "udiv", ops.SREM: "sdiv"}


def _plain(s: Operands, value: Value) -> None:
    s.put(_PLAIN[value.op], width_of(value), s.use(value), [s.use(arg) for arg in value.args])


def _arithmetic(s: Operands, value: Value) -> None:
    op, left, right = value.op, value.args[0], value.args[1]
    name, size, result = _ARITHMETIC[op], width_of(value), s.use(value)
    adds = op is ops.ADD or op is ops.SUB
    if right.op is ops.CONST:
        base, offset = s.base_and_offset(value)
        if base is not value and fields.arithmetic(abs(offset), size) != MISFIT:
            s.put("add.imm" if offset >= 0 else "sub.imm", size, result, [s.use(base)], abs(offset))
            return
        if not adds and (mask := bitmask_for(right)):
            s.put(name + ".imm", size, result, [s.use(left)], mask)
            return
        if op is ops.XOR and constant_of(right) == -1:
            s.put("mvn", size, result, [s.use(left)])
            return
    if op.commutes and (left.op is ops.SHL or left.op is ops.MUL):
        left, right = right, left
    if right.op is ops.SHL and right.args[1].op is ops.CONST and s.is_near(right):
        count = right.args[1].number % value.type.bits
        s.put(name + ".lsl", size, result, [s.use_or_zero(left), s.use(right.args[0])], count)
    elif adds and right.op is ops.MUL and s.is_private(right):
        s.put("m" + name, size, result, [s.use(right.args[0]), s.use(right.args[1]), s.use_or_zero(left)])
    else:
        s.put(name, size, result, [s.use_or_zero(left), s.use(right)])


def _remainder(s: Operands, value: Value) -> None:
    size, dividend, divisor = width_of(value), s.use(value.args[0]), s.use(value.args[1])
    quotient = s.general(_REMAINDERS[value.op], size, [dividend, divisor])
    s.put("msub", size, s.use(value), [quotient, divisor, dividend])


def _shift(s: Operands, value: Value) -> None:
    op, size, result, source = value.op, width_of(value), s.use(value), s.use(value.args[0])
    if value.args[1].op is not ops.CONST:
        amount = s.use(value.args[1])
        if op is ops.ROTL:
            amount = s.general("sub", size, [ZR, amount])
        s.put(_SHIFTS[op], size, result, [source, amount])
        return
    bits, count = size * 8, value.args[1].number % value.type.bits
    if op is ops.SHL:
        s.put("ubfm", size, result, [source], -count % bits, bits - 1 - count)
    elif op is ops.ROTL:
        s.put("extr", size, result, [source, source], -count % bits)
    else:
        s.put("ubfm" if op is ops.LSHR else "sbfm", size, result, [source], count, bits - 1)


def _trailing_zeros(s: Operands, value: Value) -> None:
    size = value.type.size
    s.put("clz", size, s.use(value), [s.general("rbit", size, [s.use(value.args[0])])])


def _popcount(s: Operands, value: Value) -> None:
    counts = s.vector("v.cnt", 1, [s.vector("fmov.in", value.type.size, [s.use(value.args[0])])])
    s.put("fmov.out", 4, s.use(value), [s.vector("v.addv", 1, [counts])])


def comparison(s: Operands, value: Value) -> None:
    s.put("csinc", 4, s.use(value), [ZR, ZR], s.compare(value) ^ 1)


def _zero_extend(s: Operands, value: Value) -> None:
    s.put("ubfm", 4, s.use(value), [s.use(value.args[0])], 0, value.args[0].type.bits - 1)


def _sign_extend(s: Operands, value: Value) -> None:
    source = value.args[0]
    if s.can_fold_load(source):
        uses: list[int] = []
        place = s.place(source.args[0], source.type.size, uses)
        s.emit(m.PLAIN, "lds", source.type.size, [s.use(value)], uses).place = place
    else:
        s.put("sbfm", width_of(value), s.use(value), [s.use(source)], 0, source.type.bits - 1)


def _lowest_bit(s: Operands, value: Value) -> None:
    s.put("and.imm", 4, s.use(value), [s.use(value.args[0])], 1)


def _select(s: Operands, value: Value) -> None:
    uses = [s.use_or_zero(value.args[1]), s.use_or_zero(value.args[2])]
    s.put("csel", width_of(value), s.use(value), uses, s.test(value.args[0]))


def _store(s: Operands, store: Value) -> None:
    address, value = store.args[0], store.args[1]
    uses: list[int] = []
    place = s.place(address, value.type.size, uses)
    if is_zero(value) and value.type.size <= 8:
        s.emit(m.PLAIN, "str", value.type.size, [], [ZR, *uses]).place = place
    else:
        s.store(value.type, s.use(value), place, uses)


def _atomic(s: Operands, value: Value) -> None:
    s.emit(m.EARLY, value.op.name, value.type.size, [s.use(value)], [s.use(arg) for arg in value.args])


def _compare_swap(s: Operands, value: Value) -> None:
    address, expected, desired = value.args
    if not in_vector_register(value.type):
        uses = [s.use(address), s.extended(expected, signed=False), s.use(desired)]
        s.emit(m.EARLY, "compare_swap", value.type.size, [s.use(value)], uses)
        return
    halves = [s.general("v.umov", 8, [s.use(pair)], half) for pair in (expected, desired) for half in (0, 1)]
    low, high = s.temporary(), s.temporary()
    s.emit(m.EARLY, "compare_swap_pair", 8, [low, high, s.temporary()], [s.use(address), *halves])
    s.emit(m.TIED, "v.ins", 8, [s.use(value)], [s.vector("fmov.in", 8, [low]), high]).numbers = [1]


def _fence(s: Operands, value: Value) -> None:
    for name in ["dmb"] if value.number == ops.FULL_FENCE else ["dmb.loads", "dmb.stores"]:
        s.emit(m.PLAIN, name, 8, [], [])


RULES: Final[dict[Op, Rule]] = {
    **dict.fromkeys(_PLAIN, _plain),
    **dict.fromkeys(_ARITHMETIC, _arithmetic),
    **dict.fromkeys(_REMAINDERS, _remainder),
    **dict.fromkeys(_SHIFTS, _shift),
    **dict.fromkeys([ops.EQ, ops.NE, ops.ULT, ops.ULE, ops.SLT, ops.SLE], comparison),
    ops.CTZ: _trailing_zeros,
    ops.POPCOUNT: _popcount,
    ops.ZEXT: _zero_extend,
    ops.SEXT: _sign_extend,
    ops.TRUNC: _lowest_bit,
    ops.SELECT: _select,
    ops.STORE: _store,
    ops.ATOMIC_SWAP: _atomic,
    ops.ATOMIC_ADD: _atomic,
    ops.COMPARE_SWAP: _compare_swap,
    ops.FENCE: _fence,
}
