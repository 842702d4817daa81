"""Values as C expressions, free of undefined behaviour.

Integers are held unsigned. An expression of 8 or 16 bits may have C's type `int`, but is always in range.
"""

from typing import Final

from asmx.backends.c.schedule import Schedule
from asmx.backends.c.unit import Unit
from asmx.backends.c.variables import Locals
from asmx.ir.portable import ops
from asmx.ir.portable.bits import possible_ones, uniform
from asmx.ir.portable.model import Value
from asmx.ir.portable.types import I1, I32, I64, Type, float_of, integer_like, signed, unpack

# How loosely an expression binds. Those that -Wparentheses wants apart are alike.
ATOM: Final = 0
UNARY: Final = 1
PRODUCT: Final = 2
SUM: Final = 3
COMPARISON: Final = 4
BINARY: Final = 5

OPERATORS: Final = {
    ops.ADD: "+", ops.SUB: "-", ops.MUL: "*", ops.UDIV: "/", ops.UREM: "%", ops.SDIV: "/", ops.SREM: "%",
    ops.AND: "&", ops.OR: "|", ops.XOR: "^", ops.FADD: "+", ops.FSUB: "-", ops.FMUL: "*", ops.FDIV: "/",
}  # fmt: skip
_LOGICAL: Final = {ops.AND: "&&", ops.OR: "||", ops.XOR: "!=", ops.EQ: "==", ops.NE: "!="}
_RELATIONS: Final = {
    ops.EQ: "==", ops.NE: "!=", ops.ULT: "<", ops.ULE: "<=", ops.SLT: "<", ops.SLE: "<=",
    ops.FEQ: "==", ops.FLT: "<", ops.FLE: "<=",
}  # fmt: skip
_NEGATED: Final = {"==": "!=", "!=": "==", "<": ">=", "<=": ">"}
_MIRRORED: Final = {"==": "==", "!=": "!=", "<": ">", "<=": ">=", ">": "<", ">=": "<="}


class Text:
    """`assigned` is a shorter form, for where C converts it to its type anyway."""

    def __init__(self, text: str, binding: int, assigned: str = "") -> None:
        self.text = text
        self.binding = binding
        self.assigned = assigned or text

    def within(self, binding: int) -> str:
        return self.text if self.binding <= binding else f"({self.text})"


def _number(number: int) -> str:
    return str(number) if abs(number) < 4096 and number != 255 else hex(number)


class Expressions:
    def __init__(self, unit: Unit, schedule: Schedule, locals: Locals, slots: dict[int, str]) -> None:
        self.unit = unit
        self.prelude = unit.prelude
        self.schedule = schedule
        self.locals = locals
        self.slots = slots

    def use(self, value: Value) -> Text:
        """A constant here is only a number, which takes its type from the other operand."""
        op = value.op
        if self.schedule.inlined[value.id]:
            return self.compute(value)
        if op is ops.CONST:
            return self._constant(value.type, value.number)
        if value.symbol is not None:
            address = self.unit.address(value.symbol)
            if value.number == 0:
                return Text(address, UNARY if address[0] == "(" else ATOM)
            return Text(f"{address} {'-' if value.number < 0 else '+'} {_number(abs(value.number))}", SUM)
        if op is ops.SLOT:
            return Text(f"(u64){self.slots[value.id]}", UNARY)
        if op is ops.ON_AARCH64:
            return Text(self.prelude.fixed("ON_AARCH64"), ATOM)
        return Text(self.locals.name(value), ATOM)

    def typed(self, value: Value) -> Text:
        text = self.use(value)
        if value.op is ops.CONST and (value.type is I64 or value.type is I32) and text.text[-1] not in "ul":
            return Text(text.text + ("ul" if value.type is I64 else "u"), text.binding, text.text)
        return text

    def _constant(self, type: Type, bits: int) -> Text:
        if type.is_vector and bits and not type.is_float and len(set(unpack(type, bits))) == 1:
            return Text(
                f"({self.prelude.type(type)}){{0}} + {self._constant(type.lane, bits & type.mask).text}", SUM
            )
        if type.is_vector:
            lanes = [self._constant(type.lane, lane).text for lane in unpack(type, bits)] if bits else ["0"]
            return Text(f"(({self.prelude.type(type)}){{{', '.join(lanes)}}})", ATOM)
        if type.is_float:
            number = float_of(type, bits)
            if number - number != 0:
                return Text(
                    f"{self.prelude.helper(ops.BITCAST, type, [integer_like(type)])}({bits:#x})", ATOM
                )
            return Text(f"{number!r}{'f' if type.bits == 32 else ''}", UNARY)
        if type.bits >= 32 and type.mask - bits < 4096:
            return Text(f"{signed(bits, type.bits)}{'ul' if type is I64 else 'u'}", UNARY)
        return Text(_number(bits), ATOM)

    def _signed(self, value: Value) -> str:
        type = value.type
        if value.op is ops.CONST and not type.is_vector and value.number != 1 << type.bits - 1:
            number = signed(value.number, type.bits)
            return str(number) if abs(number) >= 1 << 31 else _number(number)
        return self._as_signed(value)

    def _as_signed(self, value: Value) -> str:
        name, text = self.prelude.signed(value.type), self.use(value)
        if text.binding == UNARY and text.text.startswith(f"(u{name[1:]})") and not value.type.is_vector:
            return f"({name}){text.text[len(name) + 2 :]}"
        return f"({name}){text.within(UNARY)}"

    def _converted(self, type: Type, text: Text) -> Text:
        """A result that C gave another type."""
        return Text(
            f"({self.prelude.type(type)}){text.within(UNARY)}", UNARY, "" if type.is_vector else text.text
        )

    def _wrapped(self, type: Type, text: Text) -> Text:
        return self._converted(type, text) if type.bits < 32 and not type.is_vector else text

    def compute(self, value: Value) -> Text:
        op, type, args = value.op, value.type, value.args
        if op is ops.LOAD:
            return Text(self.place(value, type), ATOM)
        if op.compares:
            return self._compare(value, False)
        if op in OPERATORS:
            return self._logic(value) if type is I1 else self._arithmetic(value)
        if op is ops.SHL or op is ops.LSHR or op is ops.ASHR:
            return self._shift(value)
        if op.form in ("widen", "narrow", "int_to_float", "float_resize"):
            return self._convert(value)
        if op is ops.SELECT and args[0].type is I1:
            condition, left, right = self.condition(args[0]), self.typed(args[1]), self.typed(args[2])
            return Text(f"{condition.within(COMPARISON)} ? {left.within(SUM)} : {right.within(SUM)}", BINARY)
        if op is ops.BITCAST and type.is_vector and args[0].type.is_vector:
            return self._converted(type, self.use(args[0]))
        if op is ops.EXTRACT:
            return Text(f"{self.use(args[0]).within(ATOM)}[{value.number}]", ATOM)
        texts = [self.use(arg).assigned for arg in args]
        if op is ops.SHUFFLE:
            return Text(
                f"__builtin_shufflevector({', '.join(texts + [str(n) for n in value.numbers])})", ATOM
            )
        types = [arg.type for arg in args]
        if op is ops.INSERT:
            types.insert(1, I32)
            texts.insert(1, str(value.number))
        elif op is ops.LOOK_UP:
            types.append(I1)
            texts.append(str(possible_ones(args[1]) >> 7))
        return Text(f"{self.prelude.helper(op, type, types)}({', '.join(texts)})", ATOM)

    def place(self, access: Value, type: Type) -> str:
        address = access.args[0]
        place = f"{self.prelude.memory(type)}({self.typed(address).text})"
        # A compiler may drop all code around a plain access to a null pointer, which has to fault.
        if access.number == ops.VOLATILE or address.op is ops.CONST:
            return f"{self.prelude.fixed('VOLATILE')}({place})"
        return place

    def operator(self, value: Value) -> tuple[str, Text]:
        """The operator and right operand of arithmetic."""
        right = value.args[1]
        if value.op is ops.ADD and uniform(right) > right.type.mask >> 1 and not right.type.is_vector:
            return "-", Text(_number(-right.number & right.type.mask), ATOM)
        return OPERATORS[value.op], self.use(right)

    def _arithmetic(self, value: Value) -> Text:
        op, type, left, right = value.op, value.type, value.args[0], value.args[1]
        if op.form == "division" and uniform(right) == 0:
            return self.typed(left)
        if op is ops.SDIV or op is ops.SREM:
            return self._converted(
                type, Text(f"{self._as_signed(left)} {OPERATORS[op]} {self._signed(right)}", PRODUCT)
            )
        if op is ops.XOR and uniform(right) == type.mask and (type.bits >= 32 or type.is_vector):
            return Text("~" + self.typed(left).within(UNARY), UNARY)
        if (
            op is ops.FSUB
            and uniform(left) == 1 << type.lane_bits - 1
            and right.op.form not in ("load", "float")
        ):
            return Text(f"{self.prelude.helper(op, type, [type])}({self.use(right).text})", ATOM)
        if op is ops.SUB and uniform(left) == 0:
            return self._wrapped(type, Text("-" + self.typed(right).within(ATOM), UNARY))
        symbol, second = self.operator(value)
        first = self.typed(left)
        if op.form == "bitwise":
            chained = left.op is op and self.schedule.inlined[left.id]
            return Text(
                f"{first.within(BINARY if chained else UNARY)} {symbol} {second.within(UNARY)}", BINARY
            )
        if op is ops.MUL and type.bits == 16 and not type.is_vector:
            first = self._converted(I32, first)
        binding = SUM if symbol in "+-" else PRODUCT
        return self._wrapped(
            type, Text(f"{first.within(binding)} {symbol} {second.within(binding - 1)}", binding)
        )

    def _logic(self, value: Value) -> Text:
        left, right = value.args
        if value.op is ops.XOR and uniform(right) == 1:
            return self.condition(left, True)
        binding = COMPARISON if value.op is ops.AND or value.op is ops.OR else ATOM
        texts = [self.use(left).within(binding), self.use(right).within(binding)]
        return Text(f" {_LOGICAL[value.op]} ".join(texts), BINARY)

    def _shift(self, value: Value) -> Text:
        type, subject, amount = value.type, value.args[0], value.args[1]
        top = type.lane_bits - 1
        if (known := uniform(amount)) >= 0:
            count = str(known & top)
        elif possible_ones(amount) <= top:
            count = self.use(amount).within(UNARY)
        else:
            count = f"({self.use(amount).within(UNARY)} & {top})"
        if value.op is ops.SHL:
            return self._wrapped(type, Text(f"{self.typed(subject).within(UNARY)} << {count}", BINARY))
        if value.op is ops.LSHR:
            return Text(f"{self.typed(subject).within(UNARY)} >> {count}", BINARY)
        if type.is_vector and known < 0:
            count = f"({self.prelude.signed(type)}){count}"
        return self._converted(type, Text(f"{self._as_signed(subject)} >> {count}", BINARY))

    def _convert(self, value: Value) -> Text:
        op, type, source = value.op, value.type, value.args[0]
        from_signed = op is ops.SEXT or op is ops.INT_TO_FLOAT
        if type is I1:
            return Text(f"({self.use(source).within(UNARY)} & 1) != 0", COMPARISON)
        if source.type is I1 and from_signed:
            return self._wrapped(type, Text("-" + self._converted(type, self.use(source)).text, UNARY))
        text = Text(self._as_signed(source), UNARY) if from_signed else self.use(source)
        if not type.is_vector:
            converted = self._converted(type, text)
            return converted if op is ops.ZEXT or op is ops.SEXT else Text(converted.text, UNARY)
        return Text(f"__builtin_convertvector({text.text}, {self.prelude.type(type)})", ATOM)

    def condition(self, value: Value, negated: bool = False) -> Text:
        if self.schedule.inlined[value.id] and value.op in _RELATIONS:
            type = value.args[0].type
            if type is not I1 and not (negated and type.is_float):
                return self._compare(value, negated)
        text = self.use(value)
        return Text("!" + text.within(ATOM), UNARY) if negated else text

    def _compare(self, value: Value, negated: bool) -> Text:
        op, left, right = value.op, value.args[0], value.args[1]
        if left.type is I1:
            return self._logic(value)
        if op is ops.UNORDERED:
            first, second = self.use(left).within(SUM), self.use(right).within(SUM)
            if not value.type.is_vector:
                return Text(f"__builtin_isunordered({first}, {second})", ATOM)
            tests = [f"({text} != {text})" for text in dict.fromkeys([first, second])]
            return self._converted(value.type, Text(" | ".join(tests), BINARY))
        relation = _NEGATED[_RELATIONS[op]] if negated else _RELATIONS[op]
        if (
            left.op is ops.SIGN_MASK
            and self.schedule.inlined[left.id]
            and uniform(right) == 0
            and op.commutes
        ):
            lanes = left.args[0]
            signs = f"{self.prelude.any_sign(lanes.type)}({self.use(lanes).text})"
            return Text(f"{signs} {relation} 0", COMPARISON)
        if left.op is ops.CONST or left.op is ops.ADDRESS:
            left, right, relation = right, left, _MIRRORED[relation]
        if op is ops.SLT or op is ops.SLE:
            text = Text(f"{self._signed(left)} {relation} {self._signed(right)}", COMPARISON)
        elif op is ops.FLT or op is ops.FLE:
            limit = f"{self.prelude.fixed('OPAQUE')}({self.use(right).text})"
            text = Text(f"{self.use(left).within(SUM)} {relation} {limit}", COMPARISON)
        else:
            text = Text(f"{self.use(left).within(SUM)} {relation} {self.use(right).within(SUM)}", COMPARISON)
        return self._converted(value.type, text) if value.type.is_vector else text
