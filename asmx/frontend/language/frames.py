"""The instructions that make and release a function's frame, with their unwind rules."""

from typing import final

from asmx.diagnostics import Problem
from asmx.frontend.language.model import Body
from asmx.frontend.language.moves import Emitter
from asmx.ir.arithmetic import align_up
from asmx.ir.program import UNWIND
from asmx.ir.types import FLOAT
from asmx.isa.conventions import assign_registers
from asmx.isa.instruction import Immediate, Memory
from asmx.isa.registers import GENERAL, RBP, RSP, VECTOR, Register, dwarf_number, general


@final
class Frame:
    """`realigns` is set where a caller may leave the stack misaligned."""

    def __init__(self, emitter: Emitter, body: Body, realigns: bool) -> None:
        self.emitter = emitter
        self.body = body
        self.realigns = realigns
        self.slots: dict[Register, int] = {}
        # Where the body has changed %rbp: how far it has pushed, by which the frame is found again.
        self.depth: int | None = None
        size = align_up(body.locals_size, 8)
        for register in sorted(dict.fromkeys(body.saved), key=lambda each: each.kind):
            if register.kind == GENERAL:
                register = general(register.number)
            if register is RSP or (register.kind, register.size) not in ((GENERAL, 8), (VECTOR, 16)):
                raise Problem(f"`uses` cannot save `{register.name}`", "", register.name)
            if register is not RBP and register not in self.slots:
                size += register.size
                self.slots[register] = -size
        self.size = align_up(size, 16)
        self._layout: object = (body.locals_size, realigns, tuple(self.slots))

    def unwind(self, rule: str, first: int = 0, second: int = 0) -> None:
        self.emitter.program.add_numbers(UNWIND, [first, second], self.emitter.position, 0, rule)

    def enter(self) -> None:
        """Most frames are like an earlier one, whose rows serve again."""
        function = self.body.function
        parameters = tuple([(each.type, each.offset) for each in function.parameters or []])
        key = (function.convention.name, parameters, self._layout)
        if not self.emitter.has_repeated(key):
            first_row = len(self.emitter.program)
            self._enter()
            self.emitter.remember(key, first_row)

    def _enter(self) -> None:
        self.unwind("startproc")
        self.emitter.emit("push", RBP)
        self.unwind("def_cfa_offset", 16)
        self.unwind("offset", dwarf_number(RBP), -16)
        self.emitter.emit("mov", RSP, RBP)
        self.unwind("def_cfa_register", dwarf_number(RBP))
        pushed = [each for each in self.slots if each.kind == GENERAL and self.body.locals_size == 0]
        for register in pushed:
            self.emitter.emit("push", register)
        if self.size > 8 * len(pushed):
            self.emitter.emit("sub", Immediate(self.size - 8 * len(pushed)), RSP)
        if self.realigns:
            self.emitter.emit("and", Immediate(-16), RSP)
        for register, offset in self.slots.items():
            if register not in pushed:
                self.emitter.emit(
                    "mov" if register.kind == GENERAL else "movups", register, Memory(RBP, offset)
                )
        for register, offset in self.slots.items():
            self.unwind("offset", dwarf_number(register), offset - 16)
        self._store_parameters()

    def _store_parameters(self) -> None:
        function = self.body.function
        parameters = function.parameters or []
        registers = assign_registers(function.convention, [each.type.kind == FLOAT for each in parameters])
        for parameter, register in zip(parameters, registers, strict=True):
            size = parameter.type.size
            if register is not None and register.kind == VECTOR:
                self.emitter.emit("movss" if size == 4 else "movsd", register, Memory(RBP, parameter.offset))
            elif register is not None:
                self.emitter.emit("mov", general(register.number, size), Memory(RBP, parameter.offset))

    def release(self, is_last: bool) -> None:
        """What comes before a `ret` or a jump away; `resume` follows that, unless it is the last."""
        key = (is_last, self.depth, self._layout)
        if not self.emitter.has_repeated(key):
            first_row = len(self.emitter.program)
            self._release(is_last)
            self.emitter.remember(key, first_row)

    def _release(self, is_last: bool) -> None:
        if not is_last:
            self.unwind("remember_state")
        if self.depth is not None and not self.realigns:
            self.emitter.emit("lea", Memory(RSP, self.size + self.depth), RBP)
        for register, offset in self.slots.items():
            self.emitter.emit("mov" if register.kind == GENERAL else "movups", Memory(RBP, offset), register)
        self.emitter.emit("leave")
        self.unwind("def_cfa", dwarf_number(RSP), 8)

    def resume(self) -> None:
        self.unwind("restore_state")
