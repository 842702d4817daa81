"""Testing, counting and gathering the bits of integers."""

from collections.abc import Callable
from typing import Final

from asmx.ir.portable import Builder, Value, ops
from asmx.ir.portable.control import while_
from asmx.ir.portable.ops import Op
from asmx.ir.portable.types import I8, I32, I64
from asmx.isa.registers import Register
from asmx.lift.flags import CF, ZF, Computed, Known, Logical
from asmx.lift.meanings.atomics import locked, write_if
from asmx.lift.meanings.step import Meaning, Step

_CASTAGNOLI: Final = 0x82F63B78


def _test_bit(change: Op | None) -> Meaning:
    def meaning(x: Step) -> None:
        b, type = x.b, x.type(0)
        position = b.zext(x.read(1), type)
        chosen = b.shl(b.const(type, 1), position)
        operand = b.not_(chosen) if change is ops.AND else chosen
        if not x.is_memory(0):
            old = x.read(0)
            if change is not None:
                x.write(0, b.binary(change, old, operand))
        else:
            address = x.address(0)
            if isinstance(x.operands[1], Register):  # it is signed, and reaches beyond the operand
                address = b.add(address, b.and_(b.ashr(b.sext(position, I64), 3), -type.size))
            if change is not None and x.match.lock:
                old = locked(x, change, address, operand)
            else:
                old = x.state.load(address, type)
                if change is not None:
                    x.state.store(address, b.binary(change, old, operand))
        x.state.set_flag(CF, b.ne(b.and_(old, chosen), 0))

    return meaning


def _scan(forward: bool) -> Meaning:
    def meaning(x: Step) -> None:
        b, value = x.b, x.read(1)
        found = b.unary(ops.CTZ, value) if forward else b.xor(b.unary(ops.CLZ, value), value.type.bits - 1)
        write_if(x, b.ne(value, 0), x.register(0).number, found)
        x.state.set_flags(Logical(value))

    return meaning


def _count_zeros(op: Op) -> Meaning:
    def meaning(x: Step) -> None:
        b, value = x.b, x.read(1)
        count = b.unary(op, value)
        x.write(0, count)
        x.state.set_flags(Computed(count, lambda: b.eq(value, 0)))

    return meaning


def _count_ones(x: Step) -> None:
    value = x.read(1)
    x.write(0, x.b.unary(ops.POPCOUNT, value))
    x.state.set_flags(Known({ZF: x.b.eq(value, 0)}))


def _and_not(x: Step) -> None:
    result = x.b.and_(x.b.not_(x.read(1)), x.read(2))
    x.write(0, result)
    x.state.set_flags(Logical(result))


def _lowest_bit(change: Callable[[Builder, Value], Value], carry: Op) -> Meaning:
    def meaning(x: Step) -> None:
        b, value = x.b, x.read(1)
        result = change(b, value)
        x.write(0, result)
        x.state.set_flags(Computed(result, lambda: b.binary(carry, value, 0)))

    return meaning


def _low_bits(b: Builder, value: Value, count: Value) -> Value:
    mask = b.not_(b.shl(b.const(value.type, -1), count))
    return b.select(b.ult(count, value.type.bits), b.and_(value, mask), value)


def _extract_field(x: Step) -> None:
    b, value, control = x.b, x.read(1), x.read(2)
    start = b.and_(control, 0xFF)
    shifted = b.select(b.ult(start, value.type.bits), b.lshr(value, start), 0)
    result = _low_bits(b, shifted, b.and_(b.lshr(control, 8), 0xFF))
    x.write(0, result)
    x.state.set_flags(Logical(result))


def _zero_high_bits(x: Step) -> None:
    b, value, count = x.b, x.read(1), x.b.and_(x.read(2), 0xFF)
    result = _low_bits(b, value, count)
    x.write(0, result)
    x.state.set_flags(Computed(result, lambda: b.not_(b.ult(count, value.type.bits))))


def _through_mask(name: str, deposit: bool) -> Meaning:
    """Pairs the Nth lowest bit of the mask with bit N."""

    def body(b: Builder, args: list[Value]) -> list[Value]:
        mask, packed, result = (b.variable(I64, name) for name in ("mask", "packed", "result"))
        b.set(mask, args[1])
        b.set(packed, b.const(I64, 1))
        with while_(b, lambda: b.ne(b.get(mask), 0)):
            spread = b.and_(b.get(mask), b.neg(b.get(mask)))
            source, target = (b.get(packed), spread) if deposit else (spread, b.get(packed))
            b.set(result, b.or_(b.get(result), b.select(b.ne(b.and_(args[0], source), 0), target, 0)))
            b.set(mask, b.and_(b.get(mask), b.sub(b.get(mask), 1)))
            b.set(packed, b.shl(b.get(packed), 1))
        return [b.get(result)]

    def meaning(x: Step) -> None:
        args = [x.b.zext(x.read(1), I64), x.b.zext(x.read(2), I64)]
        x.write(0, x.b.trunc(x.state.helpers.call(x.b, name, args, [I64], body)[0], x.type(0)))

    return meaning


def _crc_tables() -> bytes:
    """Table N holds the remainder of each byte that has N more bytes after it."""
    remainders, tables = list(range(256)), []
    for _ in range(8):
        for _ in range(8):
            remainders = [each >> 1 ^ (_CASTAGNOLI if each & 1 else 0) for each in remainders]
        tables += [each.to_bytes(4, "little") for each in remainders]
    return b"".join(tables)


def _crc32(x: Step) -> None:
    size, helpers = x.size(1), x.state.helpers

    def body(b: Builder, args: list[Value]) -> list[Value]:
        tables = helpers.table(b, "crc32_tables", _crc_tables)
        mixed = b.xor(*args)
        remainder = b.trunc(b.lshr(args[0], min(8 * size, 32)), I32)
        for index in range(size):
            byte = b.zext(b.trunc(b.lshr(mixed, 8 * index), I8), I64)
            entry = b.add(b.add(tables, 1024 * (size - 1 - index)), b.mul(byte, 4))
            remainder = b.xor(remainder, b.load(I32, entry))
        return [remainder]

    number = x.register(0).number
    args = [x.b.zext(x.implicit(number, I32), I64), x.b.zext(x.read(1), I64)]
    x.set_implicit(number, helpers.call(x.b, f"crc32_{8 * size}", args, [I32], body)[0])


MEANINGS: Final[dict[str, Meaning]] = {
    "bt": _test_bit(None),
    "bts": _test_bit(ops.OR),
    "btr": _test_bit(ops.AND),
    "btc": _test_bit(ops.XOR),
    "bsf": _scan(forward=True),
    "bsr": _scan(forward=False),
    "tzcnt": _count_zeros(ops.CTZ),
    "lzcnt": _count_zeros(ops.CLZ),
    "popcnt": _count_ones,
    "andn": _and_not,
    "blsi": _lowest_bit(lambda b, value: b.and_(value, b.neg(value)), ops.NE),
    "blsmsk": _lowest_bit(lambda b, value: b.xor(value, b.sub(value, 1)), ops.EQ),
    "blsr": _lowest_bit(lambda b, value: b.and_(value, b.sub(value, 1)), ops.EQ),
    "bextr": _extract_field,
    "bzhi": _zero_high_bits,
    "pdep": _through_mask("pdep", deposit=True),
    "pext": _through_mask("pext", deposit=False),
    "crc32": _crc32,
}
