"""Integer arithmetic and logic."""

from typing import Final

from asmx.ir.portable import Builder, Value, ops
from asmx.ir.portable.ops import Op
from asmx.ir.portable.types import I8, I64, INTEGERS
from asmx.isa.registers import REGISTERS
from asmx.lift.flags import AF, CF, OF, PF, SF, ZF, Computed, Difference, Logical, Sum, is_negative
from asmx.lift.locations import RAX, RDX
from asmx.lift.meanings.atomics import update
from asmx.lift.meanings.step import Meaning, Step

_ALL_BUT_CARRY: Final = (PF, AF, ZF, SF, OF)
_AH: Final = REGISTERS["ah"]


def _add(x: Step) -> None:
    right = x.read(1)
    left, result = update(x, ops.ADD, right)
    x.state.set_flags(Sum(left, right, result))


def _clear(x: Step) -> None:
    zero = x.b.const(x.type(0), 0)
    x.write(0, zero)
    x.state.set_flags(Logical(zero))


def _subtract(x: Step) -> None:
    if x.operands[0] is x.operands[1]:
        _clear(x)
    else:
        right = x.read(1)
        left, result = update(x, ops.SUB, right)
        x.state.set_flags(Difference(left, right, result))


def _add_with_carry(x: Step) -> None:
    right, carry = x.read(1), x.state.test(CF)
    left, result = update(x, ops.ADD, x.b.add(right, x.b.zext(carry, right.type)))
    x.state.set_flags(Sum(left, right, result, carry))


def _subtract_with_borrow(x: Step) -> None:
    b, borrow = x.b, x.state.test(CF)
    if x.operands[0] is x.operands[1]:
        left = right = b.const(x.type(0), 0)
        result = b.sext(borrow, left.type)
        x.write(0, result)
    else:
        right = x.read(1)
        left, result = update(x, ops.SUB, b.add(right, b.zext(borrow, right.type)))
    x.state.set_flags(Difference(left, right, result, borrow))


def _add_through(flag: int) -> Meaning:
    def meaning(x: Step) -> None:
        right, carry = x.read(1), x.state.test(flag)
        left, result = update(x, ops.ADD, x.b.add(right, x.b.zext(carry, right.type)))
        x.state.set_flag(flag, Sum(left, right, result, carry).flag(x.b, CF))

    return meaning


def _compare(x: Step) -> None:
    x.state.set_flags(Difference(x.read(0), x.read(1), None))


def _test(x: Step) -> None:
    left = x.read(0)
    x.state.set_flags(Logical(left if x.operands[0] is x.operands[1] else x.b.and_(left, x.read(1))))


def _logic(op: Op) -> Meaning:
    def meaning(x: Step) -> None:
        if op is ops.XOR and x.operands[0] is x.operands[1]:
            _clear(x)
        else:
            x.state.set_flags(Logical(update(x, op, x.read(1))[1]))

    return meaning


def _increment(x: Step) -> None:
    one = x.b.const(x.type(0), 1)
    left, result = update(x, ops.ADD, one)
    x.state.set_flags(Sum(left, one, result), _ALL_BUT_CARRY)


def _decrement(x: Step) -> None:
    one = x.b.const(x.type(0), 1)
    left, result = update(x, ops.SUB, one)
    x.state.set_flags(Difference(left, one, result), _ALL_BUT_CARRY)


def _negate(x: Step) -> None:
    if x.match.lock:
        old, result = update(x, ops.MUL, x.b.const(x.type(0), -1))
    else:
        old = x.read(0)
        result = x.b.neg(old)
        x.write(0, result)
    x.state.set_flags(Difference(x.b.const(old.type, 0), old, result))


def _invert(x: Step) -> None:
    update(x, ops.XOR, x.b.const(x.type(0), -1))


def high_product(b: Builder, left: Value, right: Value, signed: bool) -> Value:
    type = left.type
    if type is I64:
        return b.binary(ops.SMULH if signed else ops.UMULH, left, right)
    wide, extend = INTEGERS[2 * type.bits], ops.SEXT if signed else ops.ZEXT
    product = b.mul(b.convert(extend, left, wide), b.convert(extend, right, wide))
    return b.trunc(b.lshr(product, type.bits), type)


def _sign_of(b: Builder, value: Value) -> Value:
    return b.ashr(value, value.type.bits - 1)


def _write_pair(x: Step, low: Value, high: Value) -> None:
    x.set_implicit(RAX, low)
    if low.type is I8:
        x.state.write(_AH, high)
    else:
        x.set_implicit(RDX, high)


def _multiply(signed: bool) -> Meaning:
    def meaning(x: Step) -> None:
        b, count = x.b, len(x.operands)
        right = x.read(count - 1)
        left = x.implicit(RAX, right.type) if count == 1 else x.read(count - 2)
        low = b.mul(left, right)
        if count == 1:
            _write_pair(x, low, high_product(b, left, right, signed))
        else:
            x.write(0, low)

        def overflow() -> Value:
            return b.ne(high_product(b, left, right, signed), _sign_of(b, low) if signed else 0)

        x.state.set_flags(Computed(low, overflow, overflow))

    return meaning


def _multiply_without_flags(x: Step) -> None:
    right = x.read(2)
    left = x.implicit(RDX, right.type)
    x.write(1, x.b.mul(left, right))
    x.write(0, high_product(x.b, left, right, False))


def _joined(b: Builder, high: Value, low: Value) -> Value:
    wide = INTEGERS[2 * low.type.bits]
    return b.or_(b.shl(b.zext(high, wide), low.type.bits), b.zext(low, wide))


def _unsigned_division(b: Builder, high: Value, low: Value, divisor: Value) -> tuple[Value, Value]:
    type = low.type
    if high is b.const(type, 0):
        b.trap_if(b.eq(divisor, 0), ops.SIGFPE)
        return b.binary(ops.UDIV, low, divisor), b.binary(ops.UREM, low, divisor)
    b.trap_if(b.ule(divisor, high), ops.SIGFPE)
    if type is I64:
        quotient = b.ternary(ops.UDIV_WIDE, high, low, divisor)
    else:
        dividend = _joined(b, high, low)
        quotient = b.trunc(b.binary(ops.UDIV, dividend, b.zext(divisor, dividend.type)), type)
    return quotient, b.sub(low, b.mul(quotient, divisor))


def _signed_division(b: Builder, high: Value, low: Value, divisor: Value) -> tuple[Value, Value]:
    type = low.type
    minimum = 1 << type.bits - 1
    if high is _sign_of(b, low):
        b.trap_if(b.or_(b.eq(divisor, 0), b.and_(b.eq(divisor, -1), b.eq(low, minimum))), ops.SIGFPE)
        return b.binary(ops.SDIV, low, divisor), b.binary(ops.SREM, low, divisor)
    negative = is_negative(b, high)
    negated_high = b.add(b.not_(high), b.zext(b.eq(low, 0), type))
    size, _ = _unsigned_division(
        b,
        b.select(negative, negated_high, high),
        b.select(negative, b.neg(low), low),
        b.select(is_negative(b, divisor), b.neg(divisor), divisor),
    )
    flips = is_negative(b, b.xor(high, divisor))
    b.trap_if(b.ult(b.add(b.zext(flips, type), minimum - 1), size), ops.SIGFPE)
    quotient = b.select(flips, b.neg(size), size)
    return quotient, b.sub(low, b.mul(quotient, divisor))


def _divide(signed: bool) -> Meaning:
    division = _signed_division if signed else _unsigned_division

    def meaning(x: Step) -> None:
        divisor = x.read(0)
        high = x.state.read(_AH) if divisor.type is I8 else x.implicit(RDX, divisor.type)
        quotient, remainder = division(x.b, high, x.implicit(RAX, divisor.type), divisor)
        _write_pair(x, quotient, remainder)
        x.state.set_flags(Logical(quotient))

    return meaning


def _widen_accumulator(bits: int) -> Meaning:
    return lambda x: x.set_implicit(RAX, x.b.sext(x.implicit(RAX, INTEGERS[bits // 2]), INTEGERS[bits]))


def _spread_sign(bits: int) -> Meaning:
    return lambda x: x.set_implicit(RDX, _sign_of(x.b, x.implicit(RAX, INTEGERS[bits])))


MEANINGS: Final[dict[str, Meaning]] = {
    "add": _add,
    "sub": _subtract,
    "adc": _add_with_carry,
    "sbb": _subtract_with_borrow,
    "adcx": _add_through(CF),
    "adox": _add_through(OF),
    "cmp": _compare,
    "test": _test,
    "and": _logic(ops.AND),
    "or": _logic(ops.OR),
    "xor": _logic(ops.XOR),
    "inc": _increment,
    "dec": _decrement,
    "neg": _negate,
    "not": _invert,
    "mul": _multiply(signed=False),
    "imul": _multiply(signed=True),
    "mulx": _multiply_without_flags,
    "div": _divide(signed=False),
    "idiv": _divide(signed=True),
    "cbw": _widen_accumulator(16),
    "cwde": _widen_accumulator(32),
    "cdqe": _widen_accumulator(64),
    "cwd": _spread_sign(16),
    "cdq": _spread_sign(32),
    "cqo": _spread_sign(64),
}
