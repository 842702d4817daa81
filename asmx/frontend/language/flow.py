"""Follows a function's control flow, to learn the stack's alignment and the fate of saved registers."""

from typing import Final

from librt.vecs import append, vec
from mypy_extensions import i64

from asmx.diagnostics import Problem
from asmx.frontend.language.arguments import CALL, RETURN, SYSTEM_CALL, Transfer
from asmx.frontend.language.model import Body
from asmx.frontend.language.moves import UNKNOWN, register_bit, register_bits, registers_in
from asmx.frontend.language.names import AsmxUnit
from asmx.ir.program import INSTRUCTION, LABEL, Template
from asmx.isa.forms import RELATIVE
from asmx.isa.instruction import Immediate, Instruction, Memory
from asmx.isa.matcher import match
from asmx.isa.registers import RAX, RBP, RSP, Operand, Register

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
_KEEPS: Final = 0
_ADDS: Final = 1
_SUBTRACTS: Final = -1
_MASKS: Final = 2
_SETS: Final = 3

_CONTROL: Final = {
    "jmp": (JUMP, INDIRECT_JUMP),
    "call": (BARE_CALL, INDIRECT_CALL),
    "ret": (RET, RET),
    "ud2": (STOP, STOP),
}
_PUSHES: Final = {"push": 1, "pushf": 1, "pushfq": 1, "pop": -1, "popf": -1, "popfq": -1}
_ADJUSTS: Final = {"add": _ADDS, "sub": _SUBTRACTS, "and": _MASKS}
_NEVER_RETURN: Final = ("exit", "_exit", "_Exit", "abort", "err", "errx", "pthread_exit", "longjmp")
_EXITS: Final = (60, 231)  # system calls
_ZEROING: Final = ("xor", "sub", "pxor", "xorps", "xorpd", "vpxor", "vxorps", "vxorpd")


class Effect:
    """What the rows of one template do. `reads` and `writes` have a bit for each register."""

    def __init__(self, template: Template) -> None:
        self.control: i64 = MARK if template.kind == LABEL else PLAIN
        self.mnemonic = ""
        self.stack: i64 = _KEEPS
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
                self.stack = _SETS  # the assembler reports it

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
            self.stack = _change_of_stack(mnemonic, operands[-1]) if operands[0] is RSP else _SETS
        elif mnemonic in _PUSHES:
            self.pushes = _PUSHES[mnemonic] * (2 if form.mode.operand16 else 8)
        elif self.control == PLAIN and RSP in form.implicit_writes():
            self.stack = _SETS
        self.writes |= register_bits(form.implicit_writes())


def _change_of_stack(mnemonic: str, source: Operand) -> i64:
    if isinstance(source, Immediate):
        return _ADJUSTS.get(mnemonic, _SETS)
    is_nearby = isinstance(source, Memory) and source.base is RSP and source.index is None
    return _ADDS if mnemonic == "lea" and is_nearby else _SETS


class State:
    """`unsaved` registers surely still hold the caller's only copy; `lost` ones may have lost it."""

    def __init__(self, misalignment: i64, unsaved: i64, lost: i64, depth: int | None = None) -> None:
        self.misalignment = misalignment
        self.unsaved = unsaved
        self.lost = lost
        self.depth = depth  # the bytes that the body has pushed, if that is known

    def copy(self) -> "State":
        return State(self.misalignment, self.unsaved, self.lost, self.depth)

    def merge(self, other: "State") -> bool:
        """Returns whether that changed anything."""
        before = (self.misalignment, self.unsaved, self.lost, self.depth)
        if self.depth != other.depth:
            self.depth = None
        if self.misalignment != other.misalignment:
            self.misalignment = UNKNOWN
        self.unsaved &= other.unsaved
        self.lost |= other.lost
        return before != (self.misalignment, self.unsaved, self.lost, self.depth)


class Effects:
    """The effect of each row of a program."""

    def __init__(self, unit: AsmxUnit, transfers: list[Transfer], placeholder: i64) -> None:
        self.program = unit.program
        self.transfers = transfers
        self._known = [Effect(template) for template in unit.program.templates]
        if placeholder >= 0:
            self._known[placeholder].control = TRANSFER
        self.calls_keep_stack = not any(effect.pops_arguments for effect in self._known)

    def of(self, row: i64) -> Effect:
        return self._known[i64(self.program.row_template[row])]

    def transfer(self, row: i64) -> Transfer:
        return self.transfers[self.program.addend(row)]


class Flow:
    """The facts about one function, given the state at its first instruction."""

    def __init__(self, unit: AsmxUnit, effects: Effects, body: Body, entry: State) -> None:
        self.unit = unit
        self.effects = effects
        self.first_row = body.function.first_row + 1
        self.end_row = body.function.end_row
        self.labels: dict[int, int] = {}  # the row of each that anything names
        self.taken: list[int] = []  # the rows of labels whose addresses are used
        self.exits: list[int] = []  # rows that leave the function
        self.calls: list[int] = []
        self.system_calls: list[int] = []  # the bare ones
        self.misalignments: dict[int, int] = {}  # at the calls and exits that can be reached
        self.losses: dict[int, int] = {}  # for a register's bit, a row that overwrites it unsaved
        self.depths: dict[int, int | None] = {}  # at the same rows as `misalignments`
        self.changes_rbp = False
        self.lost_at_exit = 0
        self.reaches_end = False
        self.moves_stack = False
        self._written_twice: i64 = 0
        self._states: dict[int, State] = {}
        self._waiting: list[int] = []
        self._survey()
        self._reach(self.first_row, entry)
        for label, row in self.labels.items():
            if label in unit.foreign_labels:
                self._reach(row, State(UNKNOWN, 0, 0))
        while self._waiting:
            self._walk(self._waiting.pop())

    def _survey(self) -> None:
        program = self.unit.program
        named: set[int] = set()  # by anything but a branch
        targets: set[int] = set()
        marks = vec[i64]()
        others = vec[i64]()
        written: i64 = 0
        for row in range(self.first_row, self.end_row):
            effect = self.effects.of(row)
            self._written_twice |= written & effect.writes
            written |= effect.writes
            if effect.control == MARK:
                marks = append(marks, row)
            elif effect.control == TRANSFER:
                transfer = self.effects.transfer(row)
                named.update(transfer.named_symbols())
                targets.add(transfer.target.symbol if isinstance(transfer.target, Memory) else 0)
                others = append(others, row)
            else:
                is_direct = effect.control == JUMP or effect.control == BRANCH or effect.control == BARE_CALL
                for field in range(effect.field_count):
                    if (symbol := program.symbol(row, field)) != 0:
                        (targets if is_direct else named).add(symbol)
                if effect.control != PLAIN:
                    others = append(others, row)
                elif effect.is_system_call:
                    self.system_calls.append(row)
        self.changes_rbp = written & register_bit(RBP) != 0
        for row in marks:
            label: int = program.symbol(row)
            is_taken = label in named or label in self.unit.taken_labels
            if is_taken:
                self.taken.append(row)
            if is_taken or label in targets or label in self.unit.foreign_labels:
                self.labels[label] = row
        for row in others:
            control = self.effects.of(row).control
            if control == BARE_CALL or control == INDIRECT_CALL:
                self.calls.append(row)
            elif control == TRANSFER:
                (self.exits if self.effects.transfer(row).kind == RETURN else self.calls).append(row)
            elif self._leaves(row, control):
                self.exits.append(row)

    def _leaves(self, row: i64, control: i64) -> bool:
        if control == JUMP or control == BRANCH:
            return self.unit.program.symbol(row) not in self.labels
        return control == RET or (control == INDIRECT_JUMP and not self.taken)

    def _reach(self, row: int, state: State) -> None:
        known = self._states.get(row)
        if known is None:
            self._states[row] = state.copy()
        if known is None or known.merge(state):
            self._waiting.append(row)

    def _walk(self, start: i64) -> None:
        program = self.unit.program
        state = self._states[start].copy()
        if start < 0:  # stands for every indirect jump
            for row in self.taken:
                self._reach(row, state)
            return
        for row in range(start, self.end_row):
            effect = self.effects.of(row)
            control = effect.control
            if control == MARK and row != start and program.symbol(row) in self.labels:
                self._reach(row, state)
                return
            if control == PLAIN or control == MARK:
                self._apply(effect, row, state)
                continue
            self.misalignments[row] = state.misalignment
            self.depths[row] = state.depth
            is_return = control == TRANSFER and self.effects.transfer(row).kind == RETURN
            if is_return or self._leaves(row, control):
                self.lost_at_exit |= state.lost
            elif control == JUMP or control == BRANCH:
                self._reach(self.labels[program.symbol(row)], state)
            elif control == INDIRECT_JUMP:
                self._reach(-1, state)
            elif control != STOP:
                self._call(row, control, state)
            if is_return or control in (JUMP, INDIRECT_JUMP, RET, STOP):
                return
        self.reaches_end = True
        self.misalignments[self.end_row] = state.misalignment
        self.depths[self.end_row] = state.depth
        if self.unit.bodies[program.symbol(self.first_row - 1)].function.framed:
            self.lost_at_exit |= state.lost

    def _call(self, row: i64, control: i64, state: State) -> None:
        symbol = 0
        if control == BARE_CALL:
            symbol = self.unit.program.symbol(row)
        elif control == TRANSFER and self.effects.transfer(row).kind == CALL:
            target = self.effects.transfer(row).target
            symbol = target.symbol if isinstance(target, Memory) else 0
        if control == TRANSFER:
            transfer = self.effects.transfer(row)
            sources = [argument.source for argument in transfer.arguments]
            for source in sources:
                state.unsaved &= ~register_bit(source) if isinstance(source, Register) else -1
            if (
                transfer.kind == SYSTEM_CALL
                and isinstance(sources[0], Immediate)
                and sources[0].addend in _EXITS
            ):
                state.lost = 0
        if symbol in self.unit.origins and self.unit.symbols.name(symbol) in _NEVER_RETURN:
            state.lost = 0
        callee = self.unit.bodies.get(symbol)
        if symbol in self.labels:
            self._reach(self.labels[symbol], State(UNKNOWN, 0, 0))
        if symbol in self.labels or (callee is not None and not callee.function.framed):
            state.unsaved = 0  # it may save them
        if control != TRANSFER and not self.effects.calls_keep_stack:
            state.misalignment = UNKNOWN
            state.depth = None

    def _is_exit(self, syscall: i64) -> bool:
        """Whether the lines just before a `syscall` choose one that ends the program."""
        program = self.unit.program
        for row in range(syscall - 1, max(self.first_row, syscall - 8) - 1, -1):
            effect = self.effects.of(row)
            if effect.control != PLAIN or effect.writes & register_bit(RAX):
                fields = program.instruction(row).fields() if effect.mnemonic == "mov" else []
                return any(isinstance(each, Immediate) and each.addend in _EXITS for each in fields)
        return False

    def _apply(self, effect: Effect, row: i64, state: State) -> None:
        # What is read may be being saved; but the only change to a register is not being undone.
        overwritten = effect.writes & state.unsaved & ~(effect.reads & self._written_twice)
        if overwritten:
            state.lost |= overwritten
            self.losses.setdefault(overwritten, row)
        state.unsaved &= ~(effect.reads | effect.writes)
        program = self.unit.program
        if state.lost and effect.is_system_call and self._is_exit(row):
            state.lost = 0
        pushed = effect.pushes
        if effect.stack != _KEEPS:
            is_known = effect.stack != _SETS and program.symbol(row) == 0
            if is_known and effect.stack != _MASKS and state.depth is not None:
                state.depth -= int(effect.stack) * int(program.addend(row))
            else:
                state.depth = None
            if is_known and effect.stack == _MASKS and program.addend(row) & 15 == 0:
                state.misalignment = 0
            elif not is_known or effect.stack == _MASKS:
                state.misalignment = UNKNOWN
                self.moves_stack = True
            else:
                pushed = -effect.stack * (program.addend(row) & 15)
        if state.depth is not None:
            state.depth += int(effect.pushes)
        if state.misalignment != UNKNOWN:
            state.misalignment = (state.misalignment + pushed) & 15
