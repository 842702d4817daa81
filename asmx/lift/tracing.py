"""Follows the stack pointer, saved registers and jump tables through the instructions of one run."""

from typing import Final

from asmx.isa.instruction import NO_SYMBOL, Memory
from asmx.isa.registers import general
from asmx.lift import actions, routines
from asmx.lift.actions import Action
from asmx.lift.locations import CALLEE_SAVED, NONE, RAX, RBP, RSP, locations_in
from asmx.lift.routines import (
    CONSTANT,
    KEEPS,
    LOADS,
    OWN_RETURN,
    PUSHES,
    STACK,
    STORES,
    TABLE_ENTRY,
    TABLE_TARGET,
    Access,
    Fact,
    Node,
)
from asmx.lift.runs import Table

FRAME_ALIGNMENT: Final = 32  # a frame of its own has its return address just below a multiple of this
_MAX_FRAME: Final = 1 << 30
_CALL_ALIGNMENT: Final = 16
_MAX_SAVES: Final = 64
_FRAME_REGISTERS: Final = 1 << RSP | 1 << RBP
_SP: Final = general(RSP, 2)


class Trace:
    """The state after a node's instructions. What they do to the stack is noted in the node."""

    def __init__(self, node: Node, tables: dict[int, Table]) -> None:
        self.node = node
        self.tables = tables
        self.facts = node.facts.copy()
        self.intact = node.intact
        self.saved = node.saved  # copied before it is changed
        self.position = 0
        self.loaded: Fact | None = None  # what the last instruction read from memory
        self._known = 0
        for register in self.facts:
            self._known |= 1 << register
        node.accesses, node.escapes, node.rounded, node.table_loads = [], [], {}, {}
        node.has_vague_escape = node.is_realigned = node.is_dynamic = False
        node.lowest = 0
        self._set(RSP, self.facts.get(RSP))
        for action in node.run.actions:
            if action.kind != actions.OTHER or (action.reads | action.writes) & self._known:
                self._step(action)
            else:
                self.intact &= ~action.writes
            self.position += 1

    def offset(self, register: int) -> int | None:
        fact = self.facts.get(register)
        return fact[1] if fact is not None and fact[0] == STACK else None

    def constant(self, register: int) -> tuple[int, int] | None:
        fact = self.facts.get(register)
        return (fact[1], fact[2]) if fact is not None and fact[0] == CONSTANT else None

    def move_stack(self, distance: int) -> None:
        top = self.offset(RSP)
        self._set(RSP, None if top is None else (STACK, top + distance, 0))

    def forget(self, locations: int) -> None:
        self.intact &= ~locations
        if locations & self._known:
            for register in locations_in(locations & self._known):
                self._set(register, None)

    def access(self, offset: int, size: int, how: int) -> Access:
        access = Access(offset, size, how, self.position)
        self.node.accesses.append(access)
        if how & STORES:
            hit = [slot for slot in self.saved if slot < offset + size and offset < slot + 8]
            if hit:
                self.saved = {slot: held for slot, held in self.saved.items() if slot not in hit}
        return access

    def _set(self, register: int, fact: Fact | None) -> None:
        if fact is not None and fact[0] == STACK and abs(fact[1]) > _MAX_FRAME:
            self.node.escapes.append(0)
            fact = None
        if register == RSP:
            if fact is None or fact[0] != STACK:
                self.node.is_dynamic = True
                fact = None
            else:
                self.node.lowest = min(self.node.lowest, fact[1])
        if fact is None:
            self.facts.pop(register, None)
            self._known &= ~(1 << register)
            return
        self.facts[register] = fact
        self._known |= 1 << register
        if fact[0] == STACK and _FRAME_REGISTERS >> register & 1 == 0:
            self.node.escapes.append(fact[1])

    def _step(self, action: Action) -> None:
        kind = action.kind
        self.loaded = None
        if kind == actions.PUSH or kind == actions.ENTER:
            self._push(action)
            return
        if kind == actions.POP or kind == actions.LEAVE:
            self._pop(action)
            return
        access = self._touch_memory(action) if action.memory is not None else None
        result = self._result(action) if kind != actions.OTHER else None
        if result is None or result[0] != STACK:
            self._escape(action)
        if kind == actions.STORE and access is not None and CALLEE_SAVED >> action.source & 1:
            self._save(access, action.source)
        self.forget(action.writes & ~(1 << action.target) if result is not None else action.writes)
        if result is not None:
            self.intact &= ~(1 << action.target)
            self._set(action.target, result)
        if kind == actions.LOAD and access is not None and access.size == 8:
            self._restore(access, action.target)

    def _escape(self, action: Action) -> None:
        """Other registers need no look: an address of the stack escapes when it gets into one."""
        if action.values & _FRAME_REGISTERS:
            for register in (RSP, RBP):
                offset = self.offset(register)
                if offset is not None and action.values >> register & 1:
                    self.node.escapes.append(offset)
                    if action.kind != actions.STORE and action.kind != actions.PUSH:
                        self.node.has_vague_escape = True
                        self._escape_sum(action, offset)

    def _escape_sum(self, action: Action, offset: int) -> None:
        """An indexed `lea` points near its displacement."""
        if action.match.form.mnemonic == "lea":
            memory = action.match.operands[1]
            assert isinstance(memory, Memory)
            if memory.symbol == NO_SYMBOL and abs(memory.addend) < _MAX_FRAME:
                self.node.escapes.append(offset + memory.addend)

    def _touch_memory(self, action: Action) -> Access | None:
        base = self.offset(action.base)
        if base is None:
            if self.tables and (action.kind == actions.LOAD or action.kind == actions.JUMP):
                self._load_from_table(action)
            return None
        if action.size == 0:
            self.node.escapes.append(base + action.displacement)
            self.node.has_vague_escape = True
            return None
        how = (LOADS if action.loads else 0) | (STORES if action.stores else 0)
        return self.access(base + action.displacement, action.size, how)

    def _load_from_table(self, action: Action) -> None:
        memory = action.memory
        assert memory is not None
        parts = [self.constant(action.base), self.constant(action.index) if memory.scale == 1 else None]
        symbols = [part[0] for part in parts if part is not None and part[0] != NO_SYMBOL]
        if action.memory_symbol != NO_SYMBOL:
            symbols.append(action.memory_symbol)
        table = self.tables.get(symbols[0]) if len(symbols) == 1 else None
        slot = action.match.form.slots[-1]
        if table is not None and table.entry_size == slot.memory_size and memory.segment is None:
            self.node.table_loads[self.position] = symbols[0]
            kind = TABLE_TARGET if table.entry_size == 8 else TABLE_ENTRY
            self.loaded = (kind, symbols[0], self.node.run.rows[self.position])

    def _result(self, action: Action) -> Fact | None:
        kind = action.kind
        source = self.facts.get(action.source)
        if kind == actions.CONSTANT:
            # Only the number in %rax is ever asked for.
            is_useful = action.symbol != NO_SYMBOL or action.target == RAX
            return (CONSTANT, action.symbol, action.number) if is_useful else None
        if kind == actions.LOAD:
            return self.loaded
        if source is None:
            return None
        if kind == actions.OFFSET:
            if source[0] == STACK:
                return STACK, source[1] + action.number, 0
            if source[0] == CONSTANT:
                return CONSTANT, source[1], source[2] + action.number
            return source if action.number == 0 else None
        if kind == actions.EXTEND:
            return source if source[0] == TABLE_ENTRY else None
        if kind == actions.SUM:
            other = self.facts.get(action.target)
            entry, start = (source, other) if source[0] == TABLE_ENTRY else (other, source)
            if entry is not None and entry[0] == TABLE_ENTRY and start == (CONSTANT, entry[1], 0):
                return TABLE_TARGET, entry[1], entry[2]
        if kind == actions.ROUND_DOWN and source[0] == STACK:
            return self._round_down(source[1], action.number, action.target)
        return None

    def _round_down(self, offset: int, alignment: int, target: int) -> Fact | None:
        routine = self.node.routine
        # A function of AsmX aligns %rsp for its callees, and lifted ones do not need that.
        is_for_calls = self.node.run.region.is_framed and alignment == _CALL_ALIGNMENT and target == RSP
        if routine.is_start and alignment <= FRAME_ALIGNMENT:
            offset &= -alignment
        elif is_for_calls or (not routine.is_borrower and alignment <= FRAME_ALIGNMENT):
            offset = (offset - 8 & -alignment) + 8
            self.node.is_realigned |= not is_for_calls
        else:
            self.node.escapes.append(offset - alignment)
            return None
        self.node.rounded[self.position] = offset
        return STACK, offset, 0

    def _push(self, action: Action) -> None:
        if action.memory is not None:
            self._touch_memory(action)
        if action.source == RSP or action.source == RBP:
            offset = self.offset(action.source)
            if offset is not None:
                self.node.escapes.append(offset)
        size = action.number if action.kind == actions.PUSH else 8
        self.move_stack(-size)
        top = self.offset(RSP)
        if top is not None:
            access = self.access(top, size, STORES | PUSHES)
            if action.source != NONE and action.source != RSP:
                self._save(access, action.source)
        if action.kind == actions.ENTER:
            self.intact &= ~(1 << RBP)
            self._set(RBP, self.facts.get(RSP))
            if action.number == NONE:
                self._set(RSP, None)
            self.move_stack(-action.number)

    def _pop(self, action: Action) -> None:
        if action.kind == actions.LEAVE:
            self._set(RSP, self.facts.get(RBP))
        top = self.offset(RSP)
        self.move_stack(action.number)
        self.forget(action.writes & ~(1 << RSP))
        if top is not None:
            access = self.access(top, action.number, LOADS)
            if action.target != NONE and action.target != RSP:
                self._restore(access, action.target)
        if action.target == RSP or action.match.operands[:1] == [_SP]:
            self._set(RSP, None)
        if action.memory is not None:
            self._touch_memory(action)

    def _save(self, access: Access, register: int) -> None:
        fact = self.facts.get(register)
        if fact is not None and fact[0] == routines.RETURN_ADDRESS:
            self.saved = {**self.saved, access.offset: OWN_RETURN}
        elif self.intact >> register & 1 and access.offset < 0 and len(self.saved) < _MAX_SAVES:
            self.saved = {**self.saved, access.offset: register}
            access.how |= KEEPS
            access.register = register

    def _restore(self, access: Access, target: int) -> None:
        held = self.saved.get(access.offset, NONE)
        if held == OWN_RETURN:
            self._set(target, (routines.RETURN_ADDRESS, 0, 0))
        elif held != NONE and access.offset not in self.node.routine.untrusted:
            access.how |= KEEPS
            access.register = held
            access.target = target
            if held == target:
                self.intact |= 1 << target
