"""What each row of a program does to the flow of control, to the stack and to the registers."""

from typing import Final, final

from mypy_extensions import i64

from asmx.diagnostics import Problem
from asmx.frontend.language.arguments import RETURN, Transfer
from asmx.frontend.language.moves import register_bit, register_bits, registers_in
from asmx.ir.program import INSTRUCTION, LABEL, Program, Template
from asmx.isa.forms import RELATIVE
from asmx.isa.instruction import Immediate, Instruction, Memory
from asmx.isa.matcher import match
from asmx.isa.registers import RSP, Operand, Register

# What a row does to the flow of control.
PLAIN: Final = 0
JUMP: Final = 1
BRANCH: Final = 2
INDIRECT_JUMP: Final = 3
BARE_CALL: Final = 4
INDIRECT_CALL: Final = 5
RET: Final = 6
STOP: Final = 7
TRANSFER: Final = 8
MARK: Final = 9  # a label

# And to %rsp.
KEEPS: Final = 0
ADDS: Final = 1
SUBTRACTS: Final = -1
MASKS: Final = 2
SETS: Final = 3

_CONTROL: Final = {
    "jmp": (JUMP, INDIRECT_JUMP),
    "call": (BARE_CALL, INDIRECT_CALL),
    "ret": (RET, RET),
    "ud2": (STOP, STOP),
}
_PUSHES: Final = {"push": 1, "pushf": 1, "pushfq": 1, "pop": -1, "popf": -1, "popfq": -1}
_ADJUSTS: Final = {"add": ADDS, "sub": SUBTRACTS, "and": MASKS}
_ZEROING: Final = ("xor", "sub", "pxor", "xorps", "xorpd", "vpxor", "vxorps", "vxorpd")


@final
class Effect:
    """What the rows of one template do. `reads` and `writes` have a bit for each register."""

    def __init__(self, template: Template) -> None:
        self.control: i64 = MARK if template.kind == LABEL else PLAIN
        self.mnemonic = ""
        self.stack: i64 = KEEPS
        self.pushes: i64 = 0
        self.reads: i64 = 0
        self.writes: i64 = 0
        self.pops_arguments = False
        self.is_system_call = False
        self.field_count = template.field_count
        if template.kind == INSTRUCTION and template.instruction is not None:
            try:
                self._study(template.instruction)
            except Problem:
                self.stack = SETS  # the assembler reports it

    def _study(self, instruction: Instruction) -> None:
        found = match(instruction)
        form, operands = found.form, found.operands
        self.mnemonic = mnemonic = form.mnemonic
        is_direct = any(slot.place == RELATIVE for slot in form.slots)
        self.control = _CONTROL.get(mnemonic, (BRANCH, PLAIN))[0 if is_direct else 1]
        self.is_system_call = mnemonic == "syscall"
        self.pops_arguments = mnemonic == "ret" and bool(operands)
        is_zeroing = mnemonic in _ZEROING and operands[-1] is operands[-2]
        for slot, operand in zip(form.slots, operands, strict=True):
            if isinstance(operand, Register):
                self.reads |= register_bit(operand) if slot.reads and not is_zeroing else 0
                self.writes |= register_bit(operand) if slot.writes else 0
            elif isinstance(operand, Memory):
                self.reads |= registers_in(operand)
        if self.writes & register_bit(RSP):
            self.stack = _change_of_stack(mnemonic, operands[-1]) if operands[0] is RSP else SETS
        elif mnemonic in _PUSHES:
            self.pushes = _PUSHES[mnemonic] * (2 if form.mode.operand16 else 8)
        elif self.control == PLAIN and RSP in form.implicit_writes():
            self.stack = SETS
        self.writes |= register_bits(form.implicit_writes())


def _change_of_stack(mnemonic: str, source: Operand) -> i64:
    if isinstance(source, Immediate):
        return _ADJUSTS.get(mnemonic, SETS)
    is_nearby = isinstance(source, Memory) and source.base is RSP and source.index is None
    return ADDS if mnemonic == "lea" and is_nearby else SETS


@final
class Effects:
    """The effect of each row of a program."""

    def __init__(self, program: Program, transfers: list[Transfer], placeholder: i64) -> None:
        self.program = program
        self.transfers = transfers
        self._known = [Effect(template) for template in program.templates]
        if placeholder >= 0:
            self._known[placeholder].control = TRANSFER
        self.calls_keep_stack = not any(effect.pops_arguments for effect in self._known)

    def of(self, row: i64) -> Effect:
        return self._known[self.program.template_number(row)]

    def transfer(self, row: i64) -> Transfer:
        return self.transfers[self.program.addend(row)]

    def is_return(self, row: i64) -> bool:
        return self.of(row).control == TRANSFER and self.transfer(row).kind == RETURN
