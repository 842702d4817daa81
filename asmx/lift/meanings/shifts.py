"""Shifts and rotations of integers. The processor takes a count modulo 32, or 64 for 64 bits."""

from typing import Final

from asmx.ir.portable import Value, ops
from asmx.ir.portable.ops import Op
from asmx.ir.portable.types import I8, I16, I32, I64, Type
from asmx.lift.flags import CF, OF, Computed, bit, is_negative
from asmx.lift.meanings.step import Meaning, Step


def _count(x: Step, type: Type) -> Value:
    return x.b.and_(x.b.zext(x.read(len(x.operands) - 1), type), 63 if type is I64 else 31)


def _shift(op: Op) -> Meaning:
    def meaning(x: Step) -> None:
        b, old = x.b, x.read(0)
        type = old.type
        wide = old if type.bits >= 32 else b.convert(ops.SEXT if op is ops.ASHR else ops.ZEXT, old, I32)
        count = _count(x, wide.type)
        result = b.trunc(b.binary(op, wide, count), type)
        x.write(0, result)

        def carry() -> Value:
            nearly = b.trunc(b.binary(op, wide, b.sub(count, 1)), type)
            return is_negative(b, nearly) if op is ops.SHL else bit(b, nearly, 0)

        x.state.set_flags_unless_zero(count, Computed(result, carry, lambda: _sign_changed(x, old, result)))

    return meaning


def _sign_changed(x: Step, old: Value, new: Value) -> Value:
    """The overflow flag, which is defined only after a count of 1."""
    return is_negative(x.b, x.b.xor(old, new))


def _rotate(left: bool) -> Meaning:
    def meaning(x: Step) -> None:
        b, old = x.b, x.read(0)
        count = _count(x, old.type)
        result = b.binary(ops.ROTL, old, count if left else b.neg(count))
        x.write(0, result)
        recipe = Computed(
            result,
            lambda: bit(b, result, 0) if left else is_negative(b, result),
            lambda: _sign_changed(x, old, result),
        )
        x.state.set_flags_unless_zero(count, recipe, (CF, OF))

    return meaning


def _rotate_through_carry(left: bool) -> Meaning:
    forward, backward = (ops.SHL, ops.LSHR) if left else (ops.LSHR, ops.SHL)

    def meaning(x: Step) -> None:
        b, old = x.b, x.read(0)
        type = old.type
        count = _count(x, type)
        if type is I8 or type is I16:
            count = b.binary(ops.UREM, count, type.bits + 1)
        entering = b.shl(b.zext(x.state.test(CF), type), 0 if left else type.bits - 1)
        before, rest = b.sub(count, 1), b.sub(b.const(type, type.bits), count)
        moved = b.binary(forward, b.or_(b.binary(forward, old, 1), entering), before)
        wrapped = b.binary(backward, b.binary(backward, old, 1), rest)
        result = b.select(b.eq(count, 0), old, b.or_(moved, wrapped))
        x.write(0, result)
        recipe = Computed(
            result, lambda: bit(b, old, rest if left else before), lambda: _sign_changed(x, old, result)
        )
        x.state.set_flags_unless_zero(count, recipe, (CF, OF))

    return meaning


def _shift_double(left: bool) -> Meaning:
    forward, backward = (ops.SHL, ops.LSHR) if left else (ops.LSHR, ops.SHL)

    def meaning(x: Step) -> None:
        b, old, filler = x.b, x.read(0), x.read(1)
        type = old.type
        count = _count(x, type)
        entering = b.binary(backward, b.binary(backward, filler, 1), b.not_(count))
        result = b.or_(b.binary(forward, old, count), entering)
        if type is I16:  # counts above 16 give an undefined result
            result = b.select(b.eq(count, 16), filler, result)
        x.write(0, result)
        recipe = Computed(
            result,
            lambda: bit(b, old, b.neg(count) if left else b.sub(count, 1)),
            lambda: _sign_changed(x, old, result),
        )
        x.state.set_flags_unless_zero(count, recipe)

    return meaning


def _shift_without_flags(op: Op) -> Meaning:
    return lambda x: x.write(0, x.b.binary(op, x.read(1), x.read(2)))


def _rotate_without_flags(x: Step) -> None:
    value = x.read(1)
    x.write(0, x.b.binary(ops.ROTL, value, -x.immediate() % value.type.bits))


MEANINGS: Final[dict[str, Meaning]] = {
    "shl": _shift(ops.SHL),
    "shr": _shift(ops.LSHR),
    "sar": _shift(ops.ASHR),
    "rol": _rotate(left=True),
    "ror": _rotate(left=False),
    "rcl": _rotate_through_carry(left=True),
    "rcr": _rotate_through_carry(left=False),
    "shld": _shift_double(left=True),
    "shrd": _shift_double(left=False),
    "shlx": _shift_without_flags(ops.SHL),
    "shrx": _shift_without_flags(ops.LSHR),
    "sarx": _shift_without_flags(ops.ASHR),
    "rorx": _rotate_without_flags,
}
