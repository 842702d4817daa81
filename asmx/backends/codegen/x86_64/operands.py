"""The operands of x86-64: addressing modes, immediates, loads within an instruction, and the flags.

An instruction's name is a pattern in AT&T order, such as `add? i m`. In the mnemonic `?` is the size's
suffix and `~` the condition in `numbers[0]`. Among the operands `d` is the first def; `a` and `b` are the
uses; `i` is `numbers[0]`; `m` is the place. A digit gives a register a size other than the instruction's.
"""

from typing import Final

from asmx.backends.codegen import machine as m
from asmx.backends.codegen.machine import Instruction, Place
from asmx.backends.codegen.selector import REACH, Selector, in_vector_register
from asmx.backends.codegen.x86_64 import target as x86
from asmx.ir.portable import model, ops
from asmx.ir.portable.bits import constant_of
from asmx.ir.portable.model import Function, Signature, Value
from asmx.ir.portable.types import I1, I64, Type

# The condition of a comparison, and that with its operands swapped.
_CONDITIONS: Final = {
    ops.EQ: (x86.EQUAL, x86.EQUAL),
    ops.NE: (x86.NOT_EQUAL, x86.NOT_EQUAL),
    ops.ULT: (x86.BELOW, x86.ABOVE),
    ops.ULE: (x86.BELOW_OR_EQUAL, x86.ABOVE_OR_EQUAL),
    ops.SLT: (x86.LESS, x86.GREATER),
    ops.SLE: (x86.LESS_OR_EQUAL, x86.GREATER_OR_EQUAL),
}
_FLOAT_CONDITIONS: Final = {ops.FLT: x86.ABOVE, ops.FLE: x86.ABOVE_OR_EQUAL, ops.UNORDERED: x86.PARITY}
_LOADS: Final = {1: "movzbl m d4", 2: "movzwl m d4", 4: "mov m d", 8: "mov m d"}
_VECTOR_MOVES: Final = {4: "movss", 8: "movsd", 16: "movups"}

# Tests a register for zero, so it can go if arithmetic has just done the same.
ZERO_TEST: Final = "test? a a"


def is_immediate(value: Value) -> bool:
    return value.op is ops.CONST and -(1 << 31) <= constant_of(value) < 1 << 31


def immediate(value: Value) -> int:
    return value.number if value.type is I1 else constant_of(value)


def float_suffix(type: Type) -> str:
    return ("p" if type.is_vector else "s") + ("s" if type.lane_bits == 32 else "d")


class Operands(Selector):
    def __init__(self, function: Function) -> None:
        super().__init__(function, x86.TARGET)

    def use_leaf(self, leaf: Value) -> int:
        symbol = leaf.symbol
        if symbol is None or not (symbol.thread_local or abs(leaf.number) > REACH):
            return super().use_leaf(leaf)
        # These change the flags, so they cannot be made again wherever the allocator likes.
        if symbol.thread_local:
            offset = self.temporary()
            self.emit(m.PLAIN, "mov m@GOTTPOFF d", 8, [offset], []).place = Place(m.SYMBOL, 0, 0, symbol)
            base = self.make(m.TIED, "add %fs:0 d", 8, [offset])
        else:
            base = self.use(self.function.address(symbol))
        return self.make(m.COMMUTING, "add? b d", 8, [base, self.constant(I64, leaf.number & I64.mask)])

    def adjust_arguments(self, signature: Signature, registers: list[int], sources: list[int]) -> None:
        floats = [at for at, register in enumerate(registers) if register >= m.FIRST_VECTOR]
        if signature.convention == model.WIN64:
            general = self.target.conventions[model.WIN64].arguments[0]
            registers += [general[registers[at] - m.FIRST_VECTOR] for at in floats]
            sources += [self.make(m.PLAIN, "movq a d", 8, [sources[at]]) for at in floats]
        else:
            registers.append(x86.RAX)
            sources.append(self.constant(I64, len(floats)))

    def make(self, kind: int, name: str, size: int, uses: list[int], is_vector: bool = False) -> int:
        """Emits an instruction into a new register."""
        register = self.temporary(is_vector)
        self.emit(kind, name, size, [register], uses)
        return register

    def with_number(self, number: int) -> None:
        self.code[-1].numbers = [number]

    def can_index(self, scale: int, offset: int, size: int) -> bool:
        return scale <= 8

    def on_memory(
        self, kind: int, name: str, size: int, defs: list[int], uses: list[int], address: Value
    ) -> Instruction:
        place = self.place(address, size, uses)
        instruction = self.emit(kind, name, size, defs, uses)
        instruction.place = place
        return instruction

    def load(self, type: Type, register: int, place: Place, uses: list[int]) -> None:
        if not in_vector_register(type):
            self.emit(m.PLAIN, _LOADS[type.size], type.size, [register], uses).place = place
        elif type.size in _VECTOR_MOVES:
            self.emit(m.PLAIN, _VECTOR_MOVES[type.size] + " m d", 8, [register], uses).place = place
        else:
            general = self.temporary()
            self.emit(m.PLAIN, _LOADS[type.size], type.size, [general], uses).place = place
            self.emit(m.PLAIN, "movd a d", 4, [register], [general])

    def store(self, type: Type, register: int, place: Place, uses: list[int]) -> None:
        name = "mov a m"
        if in_vector_register(type) and type.size in _VECTOR_MOVES:
            name = _VECTOR_MOVES[type.size] + " a m"
        elif in_vector_register(type):
            register = self.make(m.PLAIN, "movd a d", 4, [register])
        self.emit(m.PLAIN, name, type.size, [], [register, *uses]).place = place

    def branch(self, condition: Value) -> None:
        code = self.test(condition)
        self.emit(m.BRANCH, "", 0, [], []).numbers = [code]

    def test(self, condition: Value) -> int:
        """Sets the flags from an i1, and gives the condition under which it is 1."""
        op = condition.op
        if op is ops.XOR and condition.args[1].op is ops.CONST and condition.args[0].op is not ops.XOR:
            return self.test(condition.args[0]) ^ condition.args[1].number
        if op.compares and op is not ops.FEQ and self.is_near(condition):
            return self.compare(condition)
        self.emit(m.PLAIN, ZERO_TEST, 4, [], [self.use(condition)])
        return x86.NOT_EQUAL

    def compare(self, comparison: Value) -> int:
        op, left, right = comparison.op, comparison.args[0], comparison.args[1]
        size = left.type.size
        if op in _FLOAT_CONDITIONS:
            name = f"ucomi{float_suffix(left.type)} a b"
            self.emit(m.PLAIN, name, size, [], [self.use(left), self.use(right)])
            return _FLOAT_CONDITIONS[op]
        condition, swapped = _CONDITIONS[op]
        if left.op is ops.CONST or (right.op is ops.LOAD and self.can_fold_load(right)):
            left, right, condition = right, left, swapped
        in_memory = self.can_fold_load(left)
        if not is_immediate(right):
            if in_memory:
                self.on_memory(m.PLAIN, "cmp? a m", size, [], [self.use(right)], left.args[0])
            else:
                self.emit(m.PLAIN, "cmp? b a", size, [], [self.use(left), self.use(right)])
        elif in_memory:
            self.on_memory(m.PLAIN, "cmp? i m", size, [], [], left.args[0]).numbers = [immediate(right)]
        elif right.number == 0 and (op is ops.EQ or op is ops.NE):
            self._test_for_zero(left)
        else:
            self.emit(m.PLAIN, "cmp? i a", size, [], [self.use(left)]).numbers = [immediate(right)]
        return condition

    def _test_for_zero(self, value: Value) -> None:
        size = value.type.size
        if value.op is not ops.AND or not self.is_private(value):
            self.emit(m.PLAIN, ZERO_TEST, size, [], [self.use(value)])
        elif is_immediate(value.args[1]):
            self.emit(m.PLAIN, "test? i a", size, [], [self.use(value.args[0])])
            self.with_number(immediate(value.args[1]))
        else:
            self.emit(m.PLAIN, "test? b a", size, [], [self.use(value.args[0]), self.use(value.args[1])])
