"""Instruction selection: the part that no target differs in.

The selector goes backwards through a function. A target's rule for a value asks for its operands'
registers with `use`, or looks through an operand and folds it into its own instruction. A pure value that
nobody has asked for by the time it is reached needs no code.
"""

from typing import Final

from asmx.backends.codegen import machine as m
from asmx.backends.codegen.calls import Placement, place_arguments, place_results
from asmx.backends.codegen.frequencies import weighted_blocks
from asmx.backends.codegen.machine import Block, Instruction, Place, Routine, Target
from asmx.backends.codegen.survey import Survey
from asmx.ir.arithmetic import align_up
from asmx.ir.portable import model, ops
from asmx.ir.portable.dominators import Dominators
from asmx.ir.portable.loops import Loops
from asmx.ir.portable.model import Function, Import, Signature, Value, slot_alignment
from asmx.ir.portable.types import I1, I32, Type

# On both machines, an instruction that writes 32 bits of a register clears the rest.
_CLEAR_ABOVE_32: Final = frozenset([
    ops.ADD, ops.SUB, ops.MUL, ops.AND, ops.OR, ops.XOR, ops.SHL, ops.LSHR, ops.ASHR, ops.ROTL, ops.UDIV,
    ops.UREM, ops.SIGN_MASK,
])  # fmt: skip
# The largest offset that is folded into an address.
REACH: Final = 1 << 30


def in_vector_register(type: Type) -> bool:
    return type.is_vector or type.is_float


def works_on_vector_registers(value: Value) -> bool:
    """Whether a value is float or vector arithmetic. A comparison has its operand's kind."""
    return value.op.kind == ops.PURE and (
        in_vector_register(value.type) or in_vector_register(value.args[0].type)
    )


def width_of(value: Value) -> int:
    """The size of the register that arithmetic on an integer uses."""
    return max(4, value.type.size)


def is_zero_extended(value: Value) -> bool:
    """Whether the register has zeros above the value. Otherwise those bits are anything."""
    op = value.op
    if value.type is I1 or op is ops.LOAD or op is ops.ZEXT or op is ops.CONST:
        return True
    return value.type is I32 and op in _CLEAR_ABOVE_32


def _shares_register(value: Value) -> bool:
    """Whether the register of the value's operand holds the value too."""
    op, type = value.op, value.type
    if op is ops.TRUNC:
        return type is not I1 and not type.is_vector
    if op is ops.ZEXT:
        return not type.is_vector and is_zero_extended(value.args[0])
    if op is ops.BITCAST:
        return in_vector_register(type) == in_vector_register(value.args[0].type)
    return op is ops.EXTRACT and type.is_float and value.number == 0


class Selector:
    """A target supplies the methods that raise NotImplementedError here."""

    def __init__(self, function: Function, target: Target) -> None:
        self.function = function
        self.target = target
        self.routine = Routine(target, target.conventions[function.signature.convention])
        self.code: list[Instruction] = []  # for the value being selected, in order
        self._registers: dict[int, int] = {}  # by the id of each value that was asked for
        dominators = Dominators(function)
        self._survey = Survey(function, dominators)
        self._blocks = weighted_blocks(function, Loops(function, dominators))
        self._current = function.on_aarch64  # the value being selected
        self._block_start = 0  # the number of effects before its block
        self._edge_indices: dict[int, dict[int, int]] = {}

    def select(self, value: Value) -> None:
        """Emits the code for arithmetic, a conversion, a store, an atomic or a fence."""
        raise NotImplementedError

    def branch(self, condition: Value) -> None:
        """Emits a BRANCH."""
        raise NotImplementedError

    def load(self, type: Type, register: int, place: Place, uses: list[int]) -> None:
        raise NotImplementedError

    def store(self, type: Type, register: int, place: Place, uses: list[int]) -> None:
        raise NotImplementedError

    def can_index(self, scale: int, offset: int, size: int) -> bool:
        """Whether an access to `size` bytes can be at a base plus a scaled index plus an offset."""
        raise NotImplementedError

    def adjust_arguments(self, signature: Signature, registers: list[int], sources: list[int]) -> None:
        """May add to the registers that a variadic call sets."""

    def run(self) -> Routine:
        self._place_slots()
        backwards: list[Block] = []
        for block in reversed(self.function.blocks):
            backwards += reversed(self._select_block(block))
        backwards.reverse()
        self.routine.blocks = backwards
        for index, each in enumerate(backwards):
            each.id = index
        return self.routine

    def use(self, value: Value) -> int:
        """The register that holds a value."""
        register = self._registers.get(value.id, 0)
        if register:
            return register
        while _shares_register(value):
            value = value.args[0]
        register = self._registers.get(value.id, 0)
        if register:
            return register
        if value.op.kind == ops.LEAF and value.op is not ops.PARAMETER:
            return self.use_leaf(value)
        register = self._registers[value.id] = self.routine.new_register(in_vector_register(value.type))
        return register

    def use_leaf(self, leaf: Value) -> int:
        register = self._registers[leaf.id] = self.routine.new_register(in_vector_register(leaf.type))
        self.routine.leaves[register] = leaf
        return register

    def constant(self, type: Type, bits: int) -> int:
        return self.use(self.function.constant(type, bits))

    def temporary(self, is_vector: bool = False) -> int:
        return self.routine.new_register(is_vector)

    def emit(self, kind: int, name: str, size: int, defs: list[int], uses: list[int]) -> Instruction:
        instruction = Instruction(kind, name, size, defs, uses)
        self.code.append(instruction)
        return instruction

    def copy(self, defs: list[int], uses: list[int]) -> None:
        if defs:
            self.code.append(Instruction(m.COPY, "", 0, defs, uses))

    def is_private(self, value: Value) -> bool:
        """Whether an operand is in this block and has no other use, so that folding it saves its code."""
        return value.op.kind != ops.LEAF and self._survey.use_counts[value.id] == 1 and self._is_here(value)

    def is_near(self, value: Value) -> bool:
        """Whether computing an operand again here is better than holding it in a register."""
        return self._survey.use_counts[value.id] == 1 or self._is_here(value)

    def _is_here(self, value: Value) -> bool:
        return self._survey.effects_before[value.id] >= self._block_start

    def can_fold_load(self, value: Value) -> bool:
        """Whether an operand is a load that may happen as part of the instruction being selected."""
        is_plain_load = value.op is ops.LOAD and value.number != ops.VOLATILE
        return is_plain_load and self.is_private(value) and self._survey.is_unchanged(value, self._current)

    def base_and_offset(self, address: Value) -> tuple[Value, int]:
        """The offset is within REACH."""
        base, offset = self._survey.counted_from_step(address, self._current)
        return (base, offset) if abs(offset) <= REACH else (address, 0)

    def place(self, address: Value, size: int, uses: list[int]) -> Place:
        """The place of an access to `size` bytes. Its registers are appended to `uses`."""
        base, offset = self.base_and_offset(address)
        symbol = base.symbol
        if base.op is ops.SLOT:
            return Place(m.SLOTS, self.routine.frame.slot_offsets[base.id] + offset)
        is_own = symbol is not None and not symbol.thread_local and not isinstance(symbol, Import)
        if is_own and abs(base.number + offset) <= REACH:
            return Place(m.SYMBOL, base.number + offset, 0, symbol)
        is_sum = base.op is ops.ADD and base.args[1].op is not ops.CONST
        if not is_sum or not self.is_near(base) or not self.can_index(1, offset, size):
            uses.append(self.use(base))
            return Place(m.REGISTER, offset)
        base, index = base.args
        if base.op is ops.SHL:
            base, index = index, base
        scale = 1
        if index.op is ops.SHL and index.args[1].op is ops.CONST:
            factor = 1 << index.args[1].number % 64
            if self.can_index(factor, offset, size):
                index, scale = index.args[0], factor
        uses += [self.use(base), self.use(index)]
        return Place(m.REGISTER, offset, scale)

    def _place_slots(self) -> None:
        frame = self.routine.frame
        for slot in sorted(self.function.slots, key=lambda slot: slot.number):
            alignment = slot_alignment(slot)
            frame.alignment = max(frame.alignment, alignment)
            frame.slot_offsets[slot.id] = align_up(frame.slots, alignment)
            frame.slots = frame.slot_offsets[slot.id] + slot.number

    def _select_block(self, block: model.Block) -> list[Block]:
        """The block's machine block, and then those of its edges."""
        made = [self._blocks[block.id]]
        backwards = made[0].code
        self._block_start = self._survey.effects_before[block.instructions[0].id]
        for value in reversed(block.instructions):
            op = value.op
            if value.id not in self._registers and not ops.has_effect(op, value.number):
                continue
            self._current = value
            if op.kind == ops.TERMINATOR:
                self._terminate(value, block, made)
            elif op is ops.LOAD:
                uses: list[int] = []
                self.load(value.type, self.use(value), self.place(value.args[0], value.type.size, uses), uses)
            elif op is ops.CALL:
                self._call(value)
            elif op is ops.SYSCALL:
                self._syscall(value)
            elif op is ops.STACK_ARGUMENTS:
                self._stack_arguments(value)
            elif op is not ops.RESULT:
                self.select(value)
            while self.code:
                backwards.append(self.code.pop())
                backwards[-1].position = value.position
        if block.id == 0:
            self._receive_parameters()
            backwards += reversed(self.code)
        backwards.reverse()
        return made

    def _terminate(self, value: Value, block: model.Block, made: list[Block]) -> None:
        op = value.op
        if op is ops.JUMP:
            self._copy_phis(block, block.successors[0])
            made[0].successors = [self._blocks[block.successors[0].id]]
        elif op is ops.BRANCH:
            self._add_edges(block, block.successors, made)
            self.branch(value.args[0])
        elif op is ops.SWITCH:
            # Only tables are left by now: the cases count from 0, and the default is never taken.
            self._add_edges(block, block.successors[1:], made)
            self.emit(m.TABLE, "", 8, [], [self.use(value.args[0])])
        elif op is ops.RETURN:
            self._return([self.use(arg) for arg in value.args])
        elif op is ops.TAIL_CALL:
            self._tail_call(value)
        else:
            self.emit(m.PLAIN, "unreachable", 8, [], [])

    def _add_edges(self, block: model.Block, successors: list[model.Block], made: list[Block]) -> None:
        source = made[0]
        edges: dict[int, Block] = {}
        for successor in successors:
            target = self._blocks[successor.id]
            if successor.phis and successor.id not in edges:
                edge = Block(min(source.frequency, target.frequency), source.cold or target.cold)
                self._copy_phis(block, successor)
                edge.code, self.code = self.code, []
                edge.successors = [target]
                edge.is_edge = True
                edges[successor.id] = edge
            source.successors.append(edges.get(successor.id, target))
        # The edge to the next block comes last, so that it can fall into it.
        following = edges.pop(block.id + 1, None)
        made += edges.values()
        if following is not None:
            made.append(following)

    def _copy_phis(self, source: model.Block, target: model.Block) -> None:
        if target.phis:
            if target.id not in self._edge_indices:
                self._edge_indices[target.id] = {each.id: at for at, each in enumerate(target.predecessors)}
            index = self._edge_indices[target.id][source.id]
            self.copy(
                [self.use(phi) for phi in target.phis], [self.use(phi.args[index]) for phi in target.phis]
            )

    def _send(self, placement: Placement, sources: list[int], area: int) -> tuple[list[int], list[int]]:
        """Stores the values that go on the stack. Gives the registers of the others, and their sources."""
        for index, offset in placement.offsets.items():
            self.store(placement.types[index], sources[index], Place(area, offset), [])
        self._reserve(placement, area)
        return list(placement.registers.values()), [sources[index] for index in placement.registers]

    def _receive(self, placement: Placement, wanted: dict[int, int], area: int) -> list[int]:
        """Fills a register for each wanted index. Gives the physical registers that it reads."""
        indices = [index for index in wanted if index in placement.registers]
        registers = [placement.registers[index] for index in indices]
        self.copy([wanted[index] for index in indices], registers)
        for index, offset in placement.offsets.items():
            if index in wanted:
                self.load(placement.types[index], wanted[index], Place(area, offset), [])
        self._reserve(placement, area)
        return registers.copy()

    def _reserve(self, placement: Placement, area: int) -> None:
        frame = self.routine.frame
        if area == m.OUTGOING:
            frame.outgoing = max(frame.outgoing, align_up(placement.stack_size, 16))
        elif placement.offsets:
            frame.has_incoming = True

    def _receive_parameters(self) -> None:
        parameters = self.function.parameters
        wanted = {each.number: self._registers[each.id] for each in parameters if each.id in self._registers}
        self._receive(self._own_placement(), wanted, m.INCOMING)

    def _own_placement(self) -> Placement:
        return place_arguments(self.routine.convention, self.function.signature.parameters)

    def _stack_arguments(self, value: Value) -> None:
        self.routine.frame.has_incoming = True
        instruction = self.emit(m.PLAIN, "address", 8, [self.use(value)], [])
        instruction.place = Place(m.INCOMING, self._own_placement().stack_size)

    def _return(self, sources: list[int]) -> None:
        placement = place_results(self.routine.convention, self.function.signature.results)
        registers, sources = self._send(placement, sources, m.INCOMING)
        self.copy(registers, sources)
        self.emit(m.PLAIN, "return", 8, [], registers.copy())

    def _pass_arguments(self, call: Value, signature: Signature) -> tuple[list[int], list[int]]:
        placement = place_arguments(
            self.target.conventions[signature.convention], [arg.type for arg in call.args[1:]]
        )
        registers, sources = self._send(placement, [self.use(arg) for arg in call.args[1:]], m.OUTGOING)
        if signature.variadic:
            self.adjust_arguments(signature, registers, sources)
        return registers, sources

    def _call(self, call: Value) -> None:
        results = [result for result in self._survey.results.get(call.id, []) if result.id in self._registers]
        wanted = {result.number: self.use(result) for result in results}
        self._make_call(call, wanted)
        repeated = [result for result in results if wanted[result.number] != self.use(result)]
        self.copy([self.use(each) for each in repeated], [wanted[each.number] for each in repeated])

    def _make_call(self, call: Value, wanted: dict[int, int]) -> None:
        signature, callee = call.signature, call.args[0]
        assert signature is not None
        self.routine.frame.calls = True
        self.routine.returns_twice |= signature.returns_twice
        pointer = [] if _is_direct(callee) else [self.use(callee)]
        registers, sources = self._pass_arguments(call, signature)
        self.copy(registers, sources)
        instruction = self.emit(m.CALL, "call", 8, [], pointer + registers)
        instruction.leaf = None if pointer else callee
        placement = place_results(self.target.conventions[signature.convention], signature.results)
        instruction.defs = self._receive(placement, wanted, m.OUTGOING)

    def _tail_call(self, call: Value) -> None:
        signature, callee = call.signature, call.args[0]
        assert signature is not None
        convention = self.target.conventions[signature.convention]
        on_stack = place_arguments(convention, [arg.type for arg in call.args[1:]]).offsets
        if on_stack or convention is not self.routine.convention:
            results = [self.temporary(in_vector_register(type)) for type in signature.results]
            self._make_call(call, dict(enumerate(results)))
            self._return(results)
            return
        registers, sources = self._pass_arguments(call, signature)
        if not _is_direct(callee):
            registers.insert(0, self.target.tail_register)
            sources.insert(0, self.use(callee))
        self.copy(registers, sources)
        self.emit(m.PLAIN, "tail_call", 8, [], registers.copy()).leaf = callee if _is_direct(callee) else None

    def _syscall(self, value: Value) -> None:
        convention = self.target.syscall
        registers = convention.arguments[0][: len(value.args)]
        self.copy(registers, [self.use(arg) for arg in value.args])
        # The result comes first among the registers that the kernel changes.
        changed = convention.results[0]
        self.emit(m.PLAIN, "syscall", 8, changed.copy(), registers.copy())
        self.copy([self.use(value)], changed[:1])


def _is_direct(callee: Value) -> bool:
    return callee.symbol is not None and callee.number == 0 and not callee.symbol.thread_local
