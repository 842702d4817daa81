"""One instruction while its meaning is applied: its operands as values."""

from collections.abc import Callable

from asmx.diagnostics import Problem
from asmx.ir.portable import Value
from asmx.ir.portable.types import I64, INTEGERS, Type
from asmx.isa import forms, registers
from asmx.isa.instruction import NO_SYMBOL, Field, Immediate, Memory
from asmx.isa.matcher import Match
from asmx.isa.registers import Register
from asmx.lift.contents import ZEROS, Content, Held, Merged, filling
from asmx.lift.state import State


class Step:
    """Operands are numbered in Intel's order, from the destination."""

    def __init__(self, state: State, match: Match) -> None:
        self.state = state
        self.b = state.b
        self.match = match
        self.operands = match.operands
        self.slots = match.form.slots

    def is_memory(self, n: int) -> bool:
        return isinstance(self.operands[n], Memory)

    def memory(self, n: int) -> Memory:
        operand = self.operands[n]
        assert isinstance(operand, Memory)
        return operand

    def register(self, n: int) -> Register:
        operand = self.operands[n]
        assert isinstance(operand, Register)
        return operand

    def size(self, n: int) -> int:
        slot = self.slots[n]
        return slot.memory_size if isinstance(self.operands[n], Memory) else slot.size

    def type(self, n: int) -> Type:
        return INTEGERS[8 * self.size(n)]

    def address(self, n: int) -> Value:
        memory = self.memory(n)
        return self.state.in_segment(memory.segment or self.match.segment, self.state.offset(memory))

    def read(self, n: int) -> Value:
        """An integer operand."""
        operand = self.operands[n]
        if isinstance(operand, Register):
            return self.state.read(operand)
        if isinstance(operand, Immediate):
            return self.state.field(operand, INTEGERS[8 * self.slots[n].size])
        return self.state.load(self.address(n), INTEGERS[8 * self.slots[n].memory_size])

    def write(self, n: int, value: Value) -> None:
        operand = self.operands[n]
        if isinstance(operand, Register):
            self.state.write(operand, value)
        else:
            self.state.store(self.address(n), value)

    def implicit(self, number: int, type: Type) -> Value:
        """The low bits of a general register that is not an operand."""
        return self.state.read(registers.general(number, type.size))

    def set_implicit(self, number: int, value: Value) -> None:
        self.state.write(registers.general(number, value.type.size), value)

    def immediate(self, n: int = -1) -> int:
        """An immediate that chooses what the instruction does."""
        operand = self.operands[n]
        assert isinstance(operand, Field)
        if operand.symbol != NO_SYMBOL:
            raise Problem("this immediate must be a number for the instruction to be lifted")
        return operand.addend & (1 << 8 * self.slots[n].size) - 1

    # Vector instructions. `addps a, b` is `vaddps a, a, b`, but that it keeps the upper half of its %ymm.

    @property
    def is_vex(self) -> bool:
        return self.match.form.mode.scheme == forms.VEX

    @property
    def last(self) -> int:
        """The number of the last operand that is not an immediate."""
        return len(self.operands) - (2 if isinstance(self.operands[-1], Immediate) else 1)

    def has_equal_sources(self) -> bool:
        return self.operands[self.last - 1] is self.operands[self.last]

    def value(self, n: int, type: Type) -> Value:
        """The first bytes of a vector register, a general register or memory."""
        operand = self.operands[n]
        if not isinstance(operand, Register):
            return self.state.load(self.address(n), type)
        if operand.kind == registers.VECTOR:
            return self.state.vector(operand.number, type)
        return self.b.bitcast(self.implicit(operand.number, INTEGERS[type.bits]), type)

    def lanes(self, n: int, lane: Type) -> Value:
        return self.value(n, filling(lane, self.size(n)))

    def source(self, lane: Type) -> Value:
        return self.lanes(self.last, lane)

    def sources(self, lane: Type) -> tuple[Value, Value]:
        return self.lanes(self.last - 1, lane), self.lanes(self.last, lane)

    def put(self, value: Value) -> None:
        """Writes the destination. In a register, zeros follow a value that is smaller."""
        operand = self.operands[0]
        if not isinstance(operand, Register):
            self.state.store(self.address(0), value)
        elif operand.kind != registers.VECTOR:
            self.state.set_general(
                operand.number, self.b.zext(self.b.bitcast(value, INTEGERS[value.type.bits]), I64)
            )
        else:
            self.put_in(operand.number, value)

    def put_in(self, number: int, value: Value) -> None:
        if self.is_vex:
            self.state.set_vector(number, value)
        else:
            self.state.set_content(number, Held(value))

    def put_content(self, content: Content) -> None:
        """Writes a destination of 16 bytes."""
        number = self.register(0).number
        self.state.set_content(number, content)
        if self.is_vex:
            self.state.set_upper_content(number, ZEROS)

    def put_scalar(self, value: Value, rest: int | None = None) -> None:
        """The other lanes are those of the operand `rest`, by default the first source."""
        operand = self.register(self.last - 1 if rest is None else rest)
        self.put_content(Merged(value, self.state.content(operand.number)))


Meaning = Callable[[Step], None]
