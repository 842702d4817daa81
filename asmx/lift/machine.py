"""The state of the machine within one routine: its frame, and what its addresses and accesses become."""

from typing import Final

from asmx.diagnostics import Problem
from asmx.ir.arithmetic import align_up
from asmx.ir.portable import Builder, Data, Function, Symbol, Value, Variable, ops
from asmx.ir.portable.bits import split_offset
from asmx.ir.portable.types import I8, I64, INTEGERS, Type, vector
from asmx.isa.registers import Register
from asmx.lift import context as sharing
from asmx.lift.contents import part
from asmx.lift.context import Context, interface_of
from asmx.lift.frames import WORD
from asmx.lift.locations import locations_in
from asmx.lift.routines import Routine
from asmx.lift.state import State, location_type
from asmx.lift.tracing import FRAME_ALIGNMENT

_CANARY_OFFSET: Final = 0x28
_CANARY: Final = 0x6C69_6674_6564_2100  # it starts with a zero byte, like glibc's
_ONLY_VARIABLES: Final = "through %fs, lifted code can only reach its variables and read %fs:0 and %fs:0x28"


class TableSlot(Symbol):
    """Stands for an entry of the global offset table until that is loaded."""

    def __init__(self, value: Value) -> None:
        super().__init__("")
        self.value = value


class Machine(State):
    def __init__(self, context: Context, function: Function, group: list[Routine]) -> None:
        super().__init__(Builder(function), context.helpers)
        self.context = context
        self.b.position = function.position
        inputs = interface_of(group)[0]
        for location, parameter in zip(inputs, function.parameters, strict=False):
            self.set(location, parameter)
        # For each routine, a value and a number whose sum is %rsp on entry.
        self._frames = {
            routine: (function.parameters[len(inputs)], 0)
            if routine.is_borrower
            else self._own_frame(routine)
            for routine in group
        }
        self._slots: dict[tuple[Routine, int], Variable] = {}
        self.enter(group[0])

    def _own_frame(self, routine: Routine) -> tuple[Value, int]:
        """A size that 32 divides asks for that alignment, which costs a register."""
        size = align_up(routine.need + WORD, FRAME_ALIGNMENT)
        if not any(node.is_realigned for node in routine.nodes):
            size = align_up(routine.need + WORD, 2 * WORD) | 2 * WORD
        return self.b.slot(size, "frame"), size - WORD

    def enter(self, routine: Routine) -> None:
        """Offsets into the stack are now this routine's."""
        self.routine = routine
        self._base, self._bias = self._frames[routine]

    def stack_address(self, offset: int) -> Value:
        return self.b.add(self._base, self._bias + offset)

    def forget(self, locations: int) -> None:
        """What a call leaves undefined is zero."""
        for location in locations_in(locations):
            self.set(location, self.b.const(location_type(location), 0))

    def address_of(self, symbol: int, addend: int, modifier: str) -> Value:
        b = self.b
        plus, minus, number = self.context.image.assembly.meaning(symbol)
        if modifier == "TLSLD":
            return b.address(self.context.thread_block())
        if modifier in ("GOTPCREL", "GOTTPOFF"):
            entry = self.address_of(symbol, 0, "TPOFF" if modifier == "GOTTPOFF" else "")
            return b.address(TableSlot(entry), addend)
        if plus == 0:
            value = b.const(I64, number + addend)
        else:
            target, offset = self.context.image.address(plus)
            target.thread_local |= modifier not in ("", "PLT")
            value = b.address(target, offset + number + addend)
        if modifier in ("TPOFF", "DTPOFF"):
            value = b.sub(value, b.address(self.context.thread_block()))
        return b.sub(value, b.address(*self.context.image.address(minus))) if minus else value

    def segment_base(self, segment: Register) -> Value:
        if segment.name != "fs":
            raise Problem("lifted code has no %gs", word="%gs")
        return self.b.address(self.context.thread_block())

    def load(self, address: Value, type: Type) -> Value:
        b = self.b
        offset = self._stack_offset(address)
        if offset is not None:
            if offset in self.routine.promoted:
                return part(b, b.get(self._slot(offset, type)), type)
            return b.load(type, address, self.routine.calls_setjmp)
        if isinstance(address.symbol, TableSlot):
            if address.number != 0 or type.is_float or type.size > WORD:
                raise Problem("this use of the global offset table cannot be lifted")
            return b.trunc(address.symbol.value, type)
        address = self._without_thread_block(address)
        if self._is_in_thread_block(address):
            if type is not I64 or address.number not in (0, _CANARY_OFFSET):
                raise Problem(_ONLY_VARIABLES)
            return b.const(I64, _CANARY) if address.number else address
        value = b.load(type, address, self._is_watched(address))
        if self.context.sharing == sharing.BY_THREADS:
            b.fence(ops.LIGHT_FENCE)
        return value

    def store(self, address: Value, value: Value) -> None:
        b = self.b
        offset = self._stack_offset(address)
        if offset is not None and offset in self.routine.promoted:
            slot = self._slot(offset, value.type)
            b.set(slot, b.bitcast(value, slot.type))
        elif offset is not None:
            b.store(address, value, self.routine.calls_setjmp)
        else:
            address = self._without_thread_block(address)
            if self._is_in_thread_block(address) or isinstance(address.symbol, TableSlot):
                raise Problem(_ONLY_VARIABLES)
            if self.context.sharing == sharing.BY_THREADS:
                b.fence(ops.LIGHT_FENCE)
            is_read_only = isinstance(address.symbol, Data) and not address.symbol.writable
            b.store(address, value, is_read_only or self._is_watched(address))

    def _stack_offset(self, address: Value) -> int | None:
        base, offset = split_offset(address)
        return offset - self._bias if base is self._base else None

    def _slot(self, offset: int, type: Type) -> Variable:
        key = self.routine, offset
        if key not in self._slots:
            size = self.routine.promoted[offset]
            if type.size != size:
                type = INTEGERS[8 * size] if size <= WORD else vector(I8, size)
            self._slots[key] = self.b.variable(type, f"local{-offset}")
        return self._slots[key]

    def _is_watched(self, address: Value) -> bool:
        """An access at a fixed address is there to fault."""
        return self.context.sharing == sharing.BY_SIGNALS or address.op is ops.CONST

    def _is_in_thread_block(self, address: Value) -> bool:
        symbol = address.symbol
        return symbol is not None and symbol.thread_local and symbol is self.context.thread_block()

    def _without_thread_block(self, address: Value) -> Value:
        """Undoes the two halves of `%fs:x@TPOFF`."""
        if address.op is ops.ADD:
            for base, distance in (address.args, reversed(address.args)):
                if distance.op is ops.SUB and distance.args[1] is base and self._is_in_thread_block(base):
                    return distance.args[0]
        return address
