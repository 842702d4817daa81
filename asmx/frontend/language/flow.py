"""Follows a function's control flow, to learn the stack's alignment and the fate of saved registers."""

from typing import Final, final

from librt.vecs import append, pop, vec
from mypy_extensions import i32, i64

from asmx.frontend.language import effects as does
from asmx.frontend.language.arguments import CALL, SYSTEM_CALL, Transfer
from asmx.frontend.language.effects import Effect, Effects
from asmx.frontend.language.model import Body
from asmx.frontend.language.moves import UNKNOWN, register_bit
from asmx.frontend.language.names import AsmxUnit
from asmx.isa.instruction import Immediate
from asmx.isa.registers import RAX, RBP, Operand, Register

NO_DEPTH: Final = -(1 << 31)  # also stands for any depth that no frame can have
_NEVER_RETURN: Final = ("exit", "_exit", "_Exit", "abort", "err", "errx", "pthread_exit", "longjmp")
_EXITS: Final = (60, 231)  # system calls


@final
class State:
    """`unsaved` registers surely still hold the caller's only copy; `lost` ones may have lost it."""

    def __init__(self, misalignment: i64, unsaved: i64, lost: i64, depth: i64) -> None:
        self.misalignment = misalignment
        self.unsaved = unsaved
        self.lost = lost
        self.depth = depth  # the bytes that the body has pushed

    def copy(self) -> "State":
        return State(self.misalignment, self.unsaved, self.lost, self.depth)

    def merge(self, other: "State") -> bool:
        """Returns whether that changed anything."""
        changed = self.unsaved & ~other.unsaved != 0 or other.lost & ~self.lost != 0
        self.unsaved &= other.unsaved
        self.lost |= other.lost
        if self.depth != other.depth and self.depth != NO_DEPTH:
            self.depth = NO_DEPTH
            changed = True
        if self.misalignment != other.misalignment and self.misalignment != UNKNOWN:
            self.misalignment = UNKNOWN
            changed = True
        return changed

    def push(self, size: i64) -> None:
        """A negative size pops."""
        if self.misalignment != UNKNOWN:
            self.misalignment = (self.misalignment + (size & 15)) & 15
        if self.depth != NO_DEPTH:
            self.depth = self.depth + size if abs(self.depth + size) < -NO_DEPTH else NO_DEPTH

    def lose_stack(self) -> None:
        self.misalignment = UNKNOWN
        self.depth = NO_DEPTH


@final
class Facts:
    """The arrays that the flows of all of a program's functions share."""

    def __init__(self, unit: AsmxUnit) -> None:
        rows, symbols = len(unit.program) + 1, len(unit.symbols)
        # By row: at the calls and exits that can be reached, and at a function's end.
        self.misalignment = vec[i32]([UNKNOWN] * rows)
        self.depth = vec[i32]([NO_DEPTH] * rows)
        # By symbol. A function is known by its first row.
        self.label_row = vec[i32]([0] * symbols)  # only where paths can meet
        self.targeted_by = vec[i32]([0] * symbols)
        self.named_by = vec[i32]([0] * symbols)  # in anything but a branch


@final
class Flow:
    """The facts about one function. `follow` finds those that depend on the state at its start."""

    def __init__(self, unit: AsmxUnit, effects: Effects, facts: Facts, body: Body) -> None:
        self.unit = unit
        self.program = unit.program
        self.effects = effects
        self.facts = facts
        self.is_framed = body.function.framed
        self.first_row = body.function.first_row + 1
        self.end_row = body.function.end_row
        self.taken = vec[i64]()  # the rows of labels whose addresses are used
        self.calls = vec[i64]()
        self.departures = vec[i64]()  # the calls, and the rows that leave the function
        self.system_calls = vec[i64]()  # the bare ones
        self.changes_rbp = False
        self.losses: dict[int, int] = {}  # for a register's bit, a row that overwrites it unsaved
        self.lost_at_exit: i64 = 0
        self.reaches_end = False
        self.moves_stack = False
        self._written_twice: i64 = 0
        self._entries = vec[i64]()  # the rows of labels that other functions name
        self._states: list[State | None] = []  # by row, from the first; the last is for every indirect jump
        self._waiting = vec[i64]()
        self._survey()

    def misalignment_at(self, row: i64) -> i64:
        return i64(self.facts.misalignment[row])

    def depth_at(self, row: i64) -> i64:
        return i64(self.facts.depth[row])

    def follow(self, entry: State) -> None:
        self._states = [None] * (self.end_row - self.first_row + 2)
        self._reach(self.first_row, entry)
        for row in self._entries:
            self._reach(row, State(UNKNOWN, 0, 0, NO_DEPTH))
        while len(self._waiting) > 0:
            self._waiting, start = pop(self._waiting)
            self._walk(start)
        self._states = []

    def _survey(self) -> None:
        program = self.program
        marks = vec[i64]()
        others = vec[i64]()
        written: i64 = 0
        for row in range(self.first_row, self.end_row):
            effect = self.effects.of(row)
            control = effect.control
            self._written_twice |= written & effect.writes
            written |= effect.writes
            if control == does.MARK:
                marks = append(marks, row)
                continue
            if control == does.TRANSFER:
                self._survey_transfer(self.effects.transfer(row))
            elif control == does.JUMP or control == does.BRANCH or control == does.BARE_CALL:
                self.facts.targeted_by[program.symbol(row)] = i32(self.first_row)
            else:
                for field in range(effect.field_count):
                    self.facts.named_by[program.symbol(row, field)] = i32(self.first_row)
            if control != does.PLAIN:
                others = append(others, row)
            elif effect.is_system_call:
                self.system_calls = append(self.system_calls, row)
        self.changes_rbp = written & register_bit(RBP) != 0
        for row in marks:
            self._survey_label(row)
        for row in others:
            control = self.effects.of(row).control
            leaves = self._leaves(row, control)
            if (
                leaves
                or control == does.BARE_CALL
                or control == does.INDIRECT_CALL
                or control == does.TRANSFER
            ):
                self.departures = append(self.departures, row)
                if not leaves:
                    self.calls = append(self.calls, row)

    def _survey_transfer(self, transfer: Transfer) -> None:
        for symbol in transfer.named_symbols():
            self.facts.named_by[symbol] = i32(self.first_row)
        self.facts.targeted_by[transfer.target_symbol()] = i32(self.first_row)

    def _survey_label(self, row: i64) -> None:
        unit, facts = self.unit, self.facts
        label = self.program.symbol(row)
        is_taken = i64(facts.named_by[label]) == self.first_row or label in unit.taken_labels
        is_entry = label in unit.foreign_labels
        if is_taken:
            self.taken = append(self.taken, row)
        if is_entry:
            self._entries = append(self._entries, row)
        if is_taken or is_entry or i64(facts.targeted_by[label]) == self.first_row:
            facts.label_row[label] = i32(row)

    def _row_of(self, label: i64) -> i64:
        """0 if it is not a label of this function's at which paths can meet."""
        row = i64(self.facts.label_row[label])
        return row if self.first_row <= row < self.end_row else 0

    def _leaves(self, row: i64, control: i64) -> bool:
        if control == does.JUMP or control == does.BRANCH:
            return self._row_of(self.program.symbol(row)) == 0
        if control == does.INDIRECT_JUMP:
            return len(self.taken) == 0
        return control == does.RET or self.effects.is_return(row)

    def _reach(self, row: i64, state: State) -> None:
        known = self._states[row - self.first_row]
        if known is None:
            self._states[row - self.first_row] = state.copy()
        if known is None or known.merge(state):
            self._waiting = append(self._waiting, row)

    def _record(self, row: i64, state: State) -> None:
        self.facts.misalignment[row] = i32(state.misalignment)
        self.facts.depth[row] = i32(state.depth)

    def _walk(self, start: i64) -> None:
        program = self.program
        known = self._states[start - self.first_row]
        assert known is not None
        state = known.copy()
        if start > self.end_row:
            for row in self.taken:
                self._reach(row, state)
            return
        for row in range(start, self.end_row):
            effect = self.effects.of(row)
            control = effect.control
            if control == does.PLAIN:
                self._apply(effect, row, state)
            elif control == does.MARK:
                if row != start and self._row_of(program.symbol(row)) != 0:
                    self._reach(row, state)
                    return
            elif not self._goes_on(row, control, state):
                return
        self.reaches_end = True
        self._record(self.end_row, state)
        if self.is_framed:
            self.lost_at_exit |= state.lost

    def _goes_on(self, row: i64, control: i64, state: State) -> bool:
        """Follows a row that can pass control elsewhere, and tells whether the next one can come after it."""
        self._record(row, state)
        if self._leaves(row, control):
            self.lost_at_exit |= state.lost
        elif control == does.JUMP or control == does.BRANCH:
            self._reach(self._row_of(self.program.symbol(row)), state)
        elif control == does.INDIRECT_JUMP:
            self._reach(self.end_row + 1, state)
        elif control == does.TRANSFER:
            self._transfer(self.effects.transfer(row), state)
            return True
        elif control != does.STOP:
            self._call(self.program.symbol(row) if control == does.BARE_CALL else 0, state)
            if not self.effects.calls_keep_stack:
                state.lose_stack()
            return True
        return control == does.BRANCH

    def _transfer(self, transfer: Transfer, state: State) -> None:
        for argument in transfer.arguments:
            if isinstance(argument.source, Register):
                state.unsaved &= ~register_bit(argument.source)
        if transfer.kind == CALL:
            self._call(transfer.target_symbol(), state)
        elif (
            transfer.kind == SYSTEM_CALL
            and transfer.arguments
            and _ends_program(transfer.arguments[0].source)
        ):
            state.lost = 0

    def _call(self, symbol: i64, state: State) -> None:
        unit = self.unit
        if state.lost != 0 and symbol in unit.origins and unit.symbols.name(symbol) in _NEVER_RETURN:
            state.lost = 0
        # A callee without a frame of its own may be what saves the registers.
        if (row := self._row_of(symbol)) != 0:
            self._reach(row, State(UNKNOWN, 0, 0, NO_DEPTH))
            state.unsaved = 0
        elif state.unsaved != 0 and symbol in unit.bodies and not unit.bodies[symbol].function.framed:
            state.unsaved = 0

    def _is_exit(self, syscall: i64) -> bool:
        """Whether the lines just before a `syscall` choose one that ends the program."""
        for row in range(syscall - 1, max(self.first_row, syscall - 8) - 1, -1):
            effect = self.effects.of(row)
            if effect.control != does.PLAIN or effect.writes & register_bit(RAX):
                fields = self.program.instruction(row).fields() if effect.mnemonic == "mov" else []
                return any(_ends_program(each) for each in fields)
        return False

    def _apply(self, effect: Effect, row: i64, state: State) -> None:
        # What is read may be being saved; but the only change to a register is not being undone.
        overwritten = effect.writes & state.unsaved & ~(effect.reads & self._written_twice)
        if overwritten:
            state.lost |= overwritten
            self.losses.setdefault(overwritten, row)
        state.unsaved &= ~(effect.reads | effect.writes)
        if effect.is_system_call and state.lost and self._is_exit(row):
            state.lost = 0
        if effect.pushes != 0:
            state.push(effect.pushes)
        elif effect.stack != does.KEEPS:
            self._move_stack(effect, row, state)

    def _move_stack(self, effect: Effect, row: i64, state: State) -> None:
        is_known = effect.stack != does.SETS and self.program.symbol(row) == 0
        if is_known and effect.stack != does.MASKS:
            # The instruction holds 32 bits, or the assembler will refuse it.
            amount = (self.program.addend(row) & 0xFFFFFFFF ^ 1 << 31) - (1 << 31)
            state.push(-effect.stack * amount)
            return
        state.lose_stack()
        if is_known and self.program.addend(row) & 15 == 0:
            state.misalignment = 0
        else:
            self.moves_stack = True


def _ends_program(number: Operand) -> bool:
    return isinstance(number, Immediate) and number.addend in _EXITS
