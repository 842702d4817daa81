"""The operands of AArch64: addressing modes, immediates, extensions and conditions.

An instruction's name is that of a row in `forms.txt`, and its operands are its defs, its uses (but for a
tied one) and its numbers. With a place, the emitter picks the row that reaches it.
"""

from typing import Final

from asmx.backends.aarch64 import fields
from asmx.backends.aarch64.fields import MISFIT, ZR
from asmx.backends.aarch64.target import TARGET
from asmx.backends.codegen import machine as m
from asmx.backends.codegen.machine import Place
from asmx.backends.codegen.selector import (
    Selector,
    in_vector_register,
    is_zero_extended,
    width_of,
)
from asmx.ir.portable import ops
from asmx.ir.portable.bits import constant_of
from asmx.ir.portable.model import Function, Value
from asmx.ir.portable.types import I32, Type

# The condition of a comparison, and that with its operands swapped.
_CONDITIONS: Final = {
    ops.EQ: (fields.EQ, fields.EQ),
    ops.NE: (fields.NE, fields.NE),
    ops.ULT: (fields.LO, fields.HI),
    ops.ULE: (fields.LS, fields.HS),
    ops.SLT: (fields.LT, fields.GT),
    ops.SLE: (fields.LE, fields.GE),
}
_FLOAT_CONDITIONS: Final = {
    ops.FEQ: fields.EQ,
    ops.FLT: fields.MI,
    ops.FLE: fields.LS,
    ops.UNORDERED: fields.VS,
}


def is_zero(value: Value) -> bool:
    return value.op is ops.CONST and value.number == 0


def bitmask_for(value: Value) -> int:
    """An immediate of the logical instructions that has the low bits of this value, or 0."""
    if value.op is ops.CONST:
        size = width_of(value)
        for mask in (value.number, constant_of(value) & (1 << size * 8) - 1):
            if fields.bitmask(mask, size) != MISFIT:
                return mask
    return 0


class Operands(Selector):
    def __init__(self, function: Function) -> None:
        super().__init__(function, TARGET)

    def put(self, name: str, size: int, result: int, uses: list[int], *numbers: int) -> None:
        self.emit(m.PLAIN, name, size, [result], uses).numbers = list(numbers)

    def general(self, name: str, size: int, uses: list[int], *numbers: int) -> int:
        """Emits an instruction into a new general register."""
        result = self.temporary()
        self.put(name, size, result, uses, *numbers)
        return result

    def vector(self, name: str, size: int, uses: list[int], *numbers: int) -> int:
        result = self.temporary(is_vector=True)
        self.put(name, size, result, uses, *numbers)
        return result

    def set_flags(self, name: str, size: int, uses: list[int], *numbers: int) -> None:
        self.emit(m.PLAIN, name, size, [], uses).numbers = list(numbers)

    def use_or_zero(self, value: Value) -> int:
        return ZR if is_zero(value) else self.use(value)

    def extended(self, value: Value, signed: bool) -> int:
        """A register of at least 32 bits that has the value with its sign or with zeros."""
        if value.type.size >= 4 or (not signed and is_zero_extended(value)):
            return self.use(value)
        if value.op is ops.CONST:
            return self.constant(I32, constant_of(value) & I32.mask)
        return self.general("sbfm" if signed else "ubfm", 4, [self.use(value)], 0, value.type.bits - 1)

    def can_index(self, scale: int, offset: int, size: int) -> bool:
        return offset == 0 and scale in (1, size)

    def load(self, type: Type, register: int, place: Place, uses: list[int]) -> None:
        self.emit(
            m.PLAIN, "ldf" if in_vector_register(type) else "ldr", type.size, [register], uses
        ).place = place

    def store(self, type: Type, register: int, place: Place, uses: list[int]) -> None:
        name = "stf" if in_vector_register(type) else "str"
        self.emit(m.PLAIN, name, type.size, [], [register, *uses]).place = place

    def branch(self, condition: Value) -> None:
        op = condition.op
        if not op.compares or not self.is_near(condition):
            self.emit(m.BRANCH, "cbnz", 4, [], [self.use(condition)])
        elif op is ops.SLT and is_zero(condition.args[1]):
            self._branch_on_bit("tbnz", condition.args[0], condition.args[0].type.bits - 1)
        elif op is ops.SLE and is_zero(condition.args[0]):
            self._branch_on_bit("tbz", condition.args[1], condition.args[1].type.bits - 1)
        elif (op is ops.EQ or op is ops.NE) and is_zero(condition.args[1]):
            self._branch_on_zero("z" if op is ops.EQ else "nz", condition.args[0])
        else:
            code = self.compare(condition)
            self.emit(m.BRANCH, "b.cond", 8, [], []).numbers = [code]

    def _branch_on_zero(self, when: str, value: Value) -> None:
        if value.op is ops.AND and value.args[1].op is ops.CONST and value.args[1].number.bit_count() == 1:
            self._branch_on_bit("tb" + when, value.args[0], value.args[1].number.bit_length() - 1)
        else:
            self.emit(m.BRANCH, "cb" + when, width_of(value), [], [self.extended(value, signed=False)])

    def _branch_on_bit(self, name: str, value: Value, bit: int) -> None:
        self.emit(m.BRANCH, name, 8, [], [self.use(value)]).numbers = [bit]

    def test(self, condition: Value) -> int:
        """Sets the flags from an i1, and gives the condition under which it is 1."""
        if condition.op.compares and self.is_near(condition):
            return self.compare(condition)
        self.set_flags("cmp.imm", 4, [self.use(condition)], 0)
        return fields.NE

    def compare(self, comparison: Value) -> int:
        op, left, right = comparison.op, comparison.args[0], comparison.args[1]
        if op in _FLOAT_CONDITIONS:
            self.set_flags("fcmp", left.type.size, [self.use(left), self.use(right)])
            return _FLOAT_CONDITIONS[op]
        condition, swapped = _CONDITIONS[op]
        if left.op is ops.CONST:
            left, right, condition = right, left, swapped
        size, signed = width_of(left), op is ops.SLT or op is ops.SLE
        if left.op is ops.AND and self.is_private(left) and condition <= fields.NE and is_zero(right):
            self._test_bits(left)
            return condition
        register = self.extended(left, signed)
        if right.op is ops.CONST:
            number = constant_of(right) if signed or left.type.size >= 4 else right.number
            if fields.arithmetic(abs(number), size) != MISFIT:
                self.set_flags("cmp.imm" if number >= 0 else "cmn.imm", size, [register], abs(number))
                return condition
        self.set_flags("cmp", size, [register, self.extended(right, signed)])
        return condition

    def _test_bits(self, masked: Value) -> None:
        value, mask, size = masked.args[0], masked.args[1], width_of(masked)
        if mask.op is ops.CONST and fields.bitmask(mask.number, size) != MISFIT:
            self.set_flags("tst.imm", size, [self.use(value)], mask.number)
        else:
            self.set_flags("tst", size, [self.use(value), self.extended(mask, signed=False)])
