"""Rules for the integers and the memory of x86-64."""

from collections.abc import Callable
from typing import Final

from asmx.backends.codegen import machine as m
from asmx.backends.codegen.machine import Place
from asmx.backends.codegen.selector import in_vector_register, width_of
from asmx.backends.codegen.x86_64 import target as x86
from asmx.backends.codegen.x86_64.operands import ZERO_TEST, Operands, immediate, is_immediate
from asmx.backends.codegen.x86_64.target import RAX, RCX, RDX
from asmx.ir.portable import ops
from asmx.ir.portable.model import Value
from asmx.ir.portable.ops import Op
from asmx.ir.portable.types import I1, I64

Rule = Callable[[Operands, Value], None]

_ARITHMETIC: Final = {ops.ADD: "add?", ops.SUB: "sub?", ops.AND: "and?", ops.OR: "or?", ops.XOR: "xor?"}
_SHIFTS: Final = {ops.SHL: "shl?", ops.LSHR: "shr?", ops.ASHR: "sar?", ops.ROTL: "rol?"}
# The instruction, and the register that has the result.
_DOUBLE_WIDTH: Final = {
    ops.UMULH: ("mul? a", RDX),
    ops.SMULH: ("imul? a", RDX),
    ops.UDIV: ("div? a", RAX),
    ops.UREM: ("div? a", RDX),
    ops.SDIV: ("idiv? a", RAX),
    ops.SREM: ("idiv? a", RDX),
    ops.UDIV_WIDE: ("div? a", RAX),
}
_ZERO_EXTENSIONS: Final = {1: "movzbl a1 d4", 2: "movzwl a2 d4", 4: "mov a4 d4"}
_SIGN_EXTENSIONS: Final = {1: "movsb?", 2: "movsw?", 4: "movsl?"}


def _arithmetic(s: Operands, value: Value) -> None:
    op, left, right = value.op, value.args[0], value.args[1]
    name, result = _ARITHMETIC[op], s.use(value)
    # Bytes are added as bytes, so that the flags tell whether the byte is zero.
    size = 4 if value.type is I1 or value.type.size == 2 else value.type.size
    if op.commutes and left.op is ops.LOAD and right.op is not ops.CONST and s.can_fold_load(left):
        left, right = right, left
    base, offset = s.base_and_offset(value)
    if base is not value:
        s.emit(m.TIED, "add? i d", size, [result], [s.use(base)]).numbers = [offset]
    elif is_immediate(right):
        s.emit(m.TIED, name + " i d", size, [result], [s.use(left)]).numbers = [immediate(right)]
    elif op is ops.SUB and left.op is ops.CONST and left.number == 0:
        s.emit(m.TIED, "neg? d", size, [result], [s.use(right)])
    elif size == value.type.size and s.can_fold_load(right):
        s.on_memory(m.TIED, name + " m d", size, [result], [s.use(left)], right.args[0])
    elif op is not ops.ADD or not (_add_scaled(s, value, left, right) or _add_scaled(s, value, right, left)):
        s.emit(
            m.COMMUTING if op.commutes else m.TIED, name + " b d", size, [result], [s.use(left), s.use(right)]
        )


def _add_scaled(s: Operands, value: Value, base: Value, scaled: Value) -> bool:
    if (scaled.op is not ops.SHL and scaled.op is not ops.MUL) or scaled.args[1].op is not ops.CONST:
        return False
    scale = scaled.args[1].number if scaled.op is ops.MUL else 1 << scaled.args[1].number % value.type.bits
    if scale not in (2, 4, 8) or not s.is_near(scaled):
        return False
    _lea(s, value, s.use(base), s.use(scaled.args[0]), scale)
    return True


def _lea(s: Operands, value: Value, base: int, index: int, scale: int) -> None:
    s.emit(m.PLAIN, "lea m d", width_of(value), [s.use(value)], [base, index]).place = Place(
        m.REGISTER, 0, scale
    )


def _multiply(s: Operands, value: Value) -> None:
    left, right = s.use(value.args[0]), value.args[1]
    if not is_immediate(right):
        s.emit(m.COMMUTING, "imul? b d", width_of(value), [s.use(value)], [left, s.use(right)])
    elif right.number in (2, 3, 5, 9):
        _lea(s, value, left, left, right.number - 1)
    elif right.number.bit_count() == 1:
        s.emit(m.TIED, "shl? i d", width_of(value), [s.use(value)], [left]).numbers = [
            right.number.bit_length() - 1
        ]
    elif immediate(right) == -1:
        s.emit(m.TIED, "neg? d", width_of(value), [s.use(value)], [left])
    else:
        s.emit(m.PLAIN, "imul? i a d", width_of(value), [s.use(value)], [left]).numbers = [immediate(right)]


def _shift(s: Operands, value: Value) -> None:
    name, source, count = _SHIFTS[value.op], s.use(value.args[0]), value.args[1]
    if count.op is ops.CONST:
        s.emit(m.TIED, name + " i d", width_of(value), [s.use(value)], [source])
        s.with_number(count.number % value.type.bits)
    else:
        s.copy([RCX], [s.use(count)])
        s.emit(m.TIED, name + " b1 d", width_of(value), [s.use(value)], [source, RCX])


def _double_width(s: Operands, value: Value) -> None:
    op, size = value.op, value.type.size
    name, result = _DOUBLE_WIDTH[op]
    low, operand = s.use(value.args[-2]), s.use(value.args[-1])
    uses = [operand, RAX, RDX]
    if op is ops.UMULH or op is ops.SMULH:
        s.copy([RAX], [low])
        uses.pop()
    elif op is ops.SDIV or op is ops.SREM:
        s.copy([RAX], [low])
        s.emit(m.PLAIN, "cqto" if size == 8 else "cltd", size, [RDX], [RAX])
    else:
        s.copy([RAX, RDX], [low, s.use(value.args[0]) if op is ops.UDIV_WIDE else s.constant(I64, 0)])
    s.emit(m.PLAIN, name, size, [RAX, RDX], uses)
    s.copy([s.use(value)], [result])


def _leading_zeros(s: Operands, value: Value) -> None:
    size, bits = value.type.size, value.type.bits
    highest = s.make(m.PLAIN, "bsr a d", size, [s.use(value.args[0])])
    defined = s.make(m.TIED, "cmove b d", size, [highest, s.constant(I64, 2 * bits - 1)])
    s.emit(m.TIED, "xor? i d", size, [s.use(value)], [defined]).numbers = [bits - 1]


def _trailing_zeros(s: Operands, value: Value) -> None:
    # A processor without `tzcnt` runs it as `bsf`, which differs for zero and in its flags.
    size, source = value.type.size, s.use(value.args[0])
    count = s.make(m.PLAIN, "tzcnt a d", size, [source])
    s.emit(m.PLAIN, ZERO_TEST, size, [], [source])
    s.emit(m.TIED, "cmove b d", size, [s.use(value)], [count, s.constant(I64, value.type.bits)])


def _popcount(s: Operands, value: Value) -> None:
    s.emit(m.PLAIN, "popcnt a d", value.type.size, [s.use(value)], [s.use(value.args[0])])


def _byte_swap(s: Operands, value: Value) -> None:
    s.emit(m.TIED, "bswap d", value.type.size, [s.use(value)], [s.use(value.args[0])])


def comparison(s: Operands, value: Value) -> None:
    condition = s.compare(value)
    byte = s.make(m.PLAIN, "set~ d", 1, [])
    s.with_number(condition)
    s.emit(m.PLAIN, _ZERO_EXTENSIONS[1], 4, [s.use(value)], [byte])


def _zero_extend(s: Operands, value: Value) -> None:
    source = value.args[0]
    s.emit(m.PLAIN, _ZERO_EXTENSIONS[source.type.size], 4, [s.use(value)], [s.use(source)])


def _sign_extend(s: Operands, value: Value) -> None:
    source = value.args[0]
    size = source.type.size
    if source.type is I1:
        s.emit(m.TIED, "neg? d", 8, [s.use(value)], [s.use(source)])
    elif s.can_fold_load(source):
        s.on_memory(
            m.PLAIN, _SIGN_EXTENSIONS[size] + " m d", width_of(value), [s.use(value)], [], source.args[0]
        )
    else:
        s.emit(
            m.PLAIN, f"{_SIGN_EXTENSIONS[size]} a{size} d", width_of(value), [s.use(value)], [s.use(source)]
        )


def _lowest_bit(s: Operands, value: Value) -> None:
    s.emit(m.TIED, "and? i d", 4, [s.use(value)], [s.use(value.args[0])]).numbers = [1]


def _select(s: Operands, value: Value) -> None:
    uses = [s.use(value.args[2]), s.use(value.args[1])]
    condition = s.test(value.args[0])
    s.emit(m.TIED, "cmov~ b d", width_of(value), [s.use(value)], uses).numbers = [condition]


def _store(s: Operands, store: Value) -> None:
    address, value = store.args[0], store.args[1]
    if not in_vector_register(value.type):
        if is_immediate(value):
            s.on_memory(m.PLAIN, "mov? i m", value.type.size, [], [], address).numbers = [immediate(value)]
            return
        if store.number != ops.VOLATILE and _modify_in_place(s, address, value):
            return
    uses: list[int] = []
    s.store(value.type, s.use(value), s.place(address, value.type.size, uses), uses)


def _modify_in_place(s: Operands, address: Value, value: Value) -> bool:
    if value.op not in _ARITHMETIC or not s.is_private(value):
        return False
    name, size = _ARITHMETIC[value.op], value.type.size
    for side in range(2 if value.op.commutes else 1):
        old, change = value.args[side], value.args[1 - side]
        if old.op is ops.LOAD and old.args[0] is address and s.can_fold_load(old):
            if is_immediate(change):
                s.on_memory(m.PLAIN, name + " i m", size, [], [], address).numbers = [immediate(change)]
            else:
                s.on_memory(m.PLAIN, name + " a m", size, [], [s.use(change)], address)
            return True
    return False


def _atomic(s: Operands, value: Value) -> None:
    name = "xchg d m" if value.op is ops.ATOMIC_SWAP else "lock xadd d m"
    s.on_memory(m.TIED, name, value.type.size, [s.use(value)], [s.use(value.args[1])], value.args[0])


def _compare_swap(s: Operands, value: Value) -> None:
    address, expected, desired = [s.use(arg) for arg in value.args]
    if not value.type.is_vector:
        s.copy([RAX], [expected])
        s.emit(m.PLAIN, "lock cmpxchg a m", value.type.size, [RAX], [desired, RAX, address])
        s.code[-1].place = Place(m.REGISTER, 0)
        s.copy([s.use(value)], [RAX])
        return
    halves: list[int] = []
    for pair in (expected, desired):
        high = s.make(m.TIED, "punpckhqdq d d", 8, [pair], is_vector=True)
        halves += [s.make(m.PLAIN, "movq a d", 8, [half]) for half in (pair, high)]
    s.copy([RAX, RDX, x86.RBX, RCX], halves)
    s.emit(m.PLAIN, "lock cmpxchg16b m", 8, [RAX, RDX], [RAX, RDX, x86.RBX, RCX, address])
    s.code[-1].place = Place(m.REGISTER, 0)
    old = [s.make(m.PLAIN, "movq a d", 8, [half], is_vector=True) for half in (RAX, RDX)]
    s.emit(m.TIED, "punpcklqdq b d", 8, [s.use(value)], old)


def _fence(s: Operands, value: Value) -> None:
    if value.number == ops.FULL_FENCE:
        s.emit(m.PLAIN, "mfence", 8, [], [])


RULES: Final[dict[Op, Rule]] = {
    **dict.fromkeys(_ARITHMETIC, _arithmetic),
    **dict.fromkeys(_SHIFTS, _shift),
    **dict.fromkeys(_DOUBLE_WIDTH, _double_width),
    **dict.fromkeys([ops.EQ, ops.NE, ops.ULT, ops.ULE, ops.SLT, ops.SLE], comparison),
    ops.MUL: _multiply,
    ops.CLZ: _leading_zeros,
    ops.CTZ: _trailing_zeros,
    ops.POPCOUNT: _popcount,
    ops.BSWAP: _byte_swap,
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
