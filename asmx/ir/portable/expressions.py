"""Building pure values. Each is simplified, and equal ones in a block are made once."""

from mypy_extensions import mypyc_attr

from asmx.ir.portable import ops
from asmx.ir.portable.model import Block, Function, Symbol, Value
from asmx.ir.portable.ops import Op
from asmx.ir.portable.simplify import simplify
from asmx.ir.portable.types import I32, Type, bits_of, pack, truth_of, vector
from asmx.ir.sources import NOWHERE


@mypyc_attr(allow_interpreted_subclasses=True)
class Expressions:
    """Where an operand may be an `int`, that is a constant of the other operand's type, in every lane."""

    def __init__(self, function: Function, block: Block) -> None:
        self.function = function
        self.block = block
        self.position = NOWHERE  # given to each new value
        self.known: dict[object, Value] = {}

    def emit(self, op: Op, type: Type, args: list[Value], number: int = 0) -> Value:
        """Appends an instruction as it is."""
        value = self.function.new_value(op, type, args, number, self.position)
        self.block.instructions.append(value)
        return value

    def pure(
        self, op: Op, type: Type, args: list[Value], number: int = 0, numbers: list[int] | None = None
    ) -> Value:
        """Any pure op; the methods below are short for this."""
        value = simplify(self, op, type, args, number, numbers)
        if value is not None:
            return value
        key = value_key(op, type, args, number, numbers)
        value = self.known.get(key)
        if value is None:
            value = self.known[key] = self.emit(op, type, args, number)
            if numbers:
                value.numbers = numbers
        return value

    def const(self, type: Type, lane: int) -> Value:
        """The low bits of `lane`, which may be negative, in every lane. For a float they are its bits."""
        bits = lane & type.mask
        return self.function.constant(type, bits * (type.ones // type.mask) if type.is_vector else bits)

    def const_lanes(self, type: Type, lanes: list[int]) -> Value:
        return self.function.constant(type, pack(type, lanes))

    def const_float(self, type: Type, number: float) -> Value:
        return self.const(type, bits_of(type, number))

    def address(self, symbol: Symbol, offset: int = 0) -> Value:
        return self.function.address(symbol, offset)

    def operand(self, type: Type, operand: Value | int) -> Value:
        return operand if isinstance(operand, Value) else self.const(type, operand)

    def unary(self, op: Op, value: Value) -> Value:
        return self.pure(op, value.type, [value])

    def binary(self, op: Op, left: Value, right: Value | int) -> Value:
        """Arithmetic or a comparison."""
        type = left.type
        return self.pure(op, truth_of(type) if op.compares else type, [left, self.operand(type, right)])

    def ternary(self, op: Op, first: Value, second: Value, third: Value) -> Value:
        return self.pure(op, first.type, [first, second, third])

    def convert(self, op: Op, value: Value, type: Type) -> Value:
        """A conversion to the value's own type gives the value."""
        return value if value.type is type else self.pure(op, type, [value])

    def add(self, left: Value, right: Value | int) -> Value:
        return self.binary(ops.ADD, left, right)

    def sub(self, left: Value, right: Value | int) -> Value:
        return self.binary(ops.SUB, left, right)

    def mul(self, left: Value, right: Value | int) -> Value:
        return self.binary(ops.MUL, left, right)

    def and_(self, left: Value, right: Value | int) -> Value:
        return self.binary(ops.AND, left, right)

    def or_(self, left: Value, right: Value | int) -> Value:
        return self.binary(ops.OR, left, right)

    def xor(self, left: Value, right: Value | int) -> Value:
        return self.binary(ops.XOR, left, right)

    def shl(self, left: Value, right: Value | int) -> Value:
        return self.binary(ops.SHL, left, right)

    def lshr(self, left: Value, right: Value | int) -> Value:
        return self.binary(ops.LSHR, left, right)

    def ashr(self, left: Value, right: Value | int) -> Value:
        return self.binary(ops.ASHR, left, right)

    def eq(self, left: Value, right: Value | int) -> Value:
        return self.binary(ops.EQ, left, right)

    def ne(self, left: Value, right: Value | int) -> Value:
        return self.binary(ops.NE, left, right)

    def ult(self, left: Value, right: Value | int) -> Value:
        return self.binary(ops.ULT, left, right)

    def ule(self, left: Value, right: Value | int) -> Value:
        return self.binary(ops.ULE, left, right)

    def slt(self, left: Value, right: Value | int) -> Value:
        return self.binary(ops.SLT, left, right)

    def sle(self, left: Value, right: Value | int) -> Value:
        return self.binary(ops.SLE, left, right)

    def zext(self, value: Value, type: Type) -> Value:
        return self.convert(ops.ZEXT, value, type)

    def sext(self, value: Value, type: Type) -> Value:
        return self.convert(ops.SEXT, value, type)

    def trunc(self, value: Value, type: Type) -> Value:
        return self.convert(ops.TRUNC, value, type)

    def bitcast(self, value: Value, type: Type) -> Value:
        return self.convert(ops.BITCAST, value, type)

    def resize(self, value: Value, type: Type) -> Value:
        """Zero-extends or truncates."""
        return self.convert(ops.ZEXT if type.bits > value.type.bits else ops.TRUNC, value, type)

    def not_(self, value: Value) -> Value:
        return self.binary(ops.XOR, value, -1)

    def neg(self, value: Value) -> Value:
        return self.binary(ops.SUB, self.const(value.type, 0), value)

    def select(self, condition: Value, if_true: Value, if_false: Value | int) -> Value:
        return self.pure(ops.SELECT, if_true.type, [condition, if_true, self.operand(if_true.type, if_false)])

    def splat(self, value: Value, lanes: int) -> Value:
        return self.convert(ops.SPLAT, value, vector(value.type, lanes))

    def extract(self, value: Value, lane: int) -> Value:
        return self.pure(ops.EXTRACT, value.type.lane, [value], lane)

    def insert(self, value: Value, lane: int, element: Value) -> Value:
        return self.pure(ops.INSERT, value.type, [value, element], lane)

    def shuffle(self, left: Value, right: Value, lanes: list[int]) -> Value:
        """One lane gives a scalar."""
        if len(lanes) == 1:
            return self.extract(left if lanes[0] < left.type.lanes else right, lanes[0] % left.type.lanes)
        return self.pure(ops.SHUFFLE, vector(left.type.lane, len(lanes)), [left, right], 0, lanes)

    def sign_mask(self, value: Value) -> Value:
        return self.pure(ops.SIGN_MASK, I32, [value])


def value_key(op: Op, type: Type, args: list[Value], number: int, numbers: list[int] | None) -> object:
    """Equal for two pure values that are surely equal."""
    if numbers:
        return (args[0].id, args[1].id, *numbers)
    if len(args) == 1:
        return (op, type, args[0].id, number)
    if len(args) == 2 and number == 0:
        return (args[0].id << 28 | args[1].id) << 7 | op.index
    return (op, args[0].id, args[1].id, args[-1].id, number)
