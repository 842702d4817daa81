"""Builds the function of one routine, or of a cycle of them, node by node."""

from typing import Final

from asmx.diagnostics import Problem
from asmx.ir.portable import Block, Builder, Function, Symbol, Value, Variable, ops
from asmx.ir.portable.types import I32, I64
from asmx.isa.instruction import Memory
from asmx.isa.registers import Register, general
from asmx.lift import actions, meanings, routines, runs
from asmx.lift.actions import Action
from asmx.lift.context import Context, interface_of
from asmx.lift.frames import WORD
from asmx.lift.library_calls import call_library
from asmx.lift.liveness import possible_part, unused_arguments
from asmx.lift.locations import (
    CHANGED_BY_KERNEL,
    RAX,
    RBP,
    RCX,
    RSP,
    SYSCALL_ARGUMENTS,
    locations_in,
    parameters_in,
)
from asmx.lift.machine import Machine
from asmx.lift.routines import STACK, Node, Routine
from asmx.lift.system_calls import argument_count, call_by_number


def translate(context: Context, group: list[Routine]) -> None:
    """Adds the first problem that it meets to the report."""
    function = context.functions[group[0]] if len(group) == 1 else context.declare(group)
    translation = _Translation(context, function, group)
    try:
        translation.build()
    except Problem as problem:
        context.code.decoded.report.add(context.program.diagnose(translation.row, problem))
    if len(group) > 1:
        outputs = interface_of(group)[1]
        for number, routine in enumerate(group):
            _build_member(context.functions[routine], routine, function, number, outputs)


def _build_member(
    function: Function, routine: Routine, whole: Function, number: int, outputs: list[int]
) -> None:
    """The way into a cycle of routines at one of them."""
    b = Builder(function)
    given = {parameter.name: parameter for parameter in function.parameters}
    args = [given.get(parameter.name) or b.const(parameter.type, 0) for parameter in whole.parameters[:-1]]
    results = dict(zip(outputs, b.call(whole, [*args, b.const(I32, number)]), strict=True))
    b.return_([results[location] for location in interface_of([routine])[1]])
    b.finish()


class _Translation:
    def __init__(self, context: Context, function: Function, group: list[Routine]) -> None:
        self.context = context
        self.group = group
        self.machine = Machine(context, function, group)
        self.b = b = self.machine.b
        self.outputs = interface_of(group)[1]
        self.blocks: dict[Node, Block] = {}
        self.starts: dict[Routine, Block] = {}  # in a cycle
        self.done: set[Node] = set()
        self.pointer = b.variable(I64, "target")  # of a computed jump or call
        self.case = b.variable(I32, "which")
        self.indices: dict[int, Variable] = {}  # by the row that loads from a jump table
        self.row = 0

    def build(self) -> None:
        b = self.b
        parameters = b.function.parameters
        for parameter in parameters:
            if parameter.name == self.case.name:
                b.set(self.case, parameter)
        if len(self.group) > 1:
            self.starts = {routine: b.new_block(routine.entry.name) for routine in self.group}
            *cases, last = self.starts.values()
            b.switch(parameters[-1], dict(enumerate(cases)), last)
        for routine in self.group:
            if self.starts:
                self.machine.switch_to(self.starts[routine])
            self._build_routine(routine)
        self.machine.finish()

    def _build_routine(self, routine: Routine) -> None:
        b, machine, nodes = self.b, self.machine, routine.nodes
        machine.enter(routine)
        machine.set_general(RSP, machine.stack_address(0))
        for node in nodes:
            if _has_block(node):
                self.blocks[node] = b.new_block(node.run.name)
        if nodes[0] in self.blocks:
            b.jump(self.blocks[nodes[0]])
        for first in nodes:
            if first in self.blocks:
                machine.switch_to(self.blocks[first], all(each in self.done for each in first.predecessors))
            elif first is not nodes[0]:
                continue
            following = self._translate(first)
            while following is not None:
                following = self._translate(following)

    def _translate(self, node: Node) -> Node | None:
        """Gives the node that goes on in the same block."""
        b, machine, run = self.b, self.machine, node.run
        positions = self.context.program.row_position
        for register, fact in node.facts.items():
            if fact[0] == STACK and (register in (RSP, RBP) or run.reads >> register & 1):
                machine.set_general(register, machine.stack_address(fact[1]))
        for position, action in enumerate(run.actions):
            self.row = run.rows[position]
            b.position = positions[self.row]
            if node.table_loads and position in node.table_loads:
                self._note_index(action, node.table_loads[position])
            if action.kind <= actions.FAULT:
                meanings.apply(machine, action.match)
            if node.rounded and position in node.rounded:
                machine.set_general(action.target, machine.stack_address(node.rounded[position]))
        if not run.actions and run.row:
            self.row = run.row
            b.position = positions[run.row]
        self.done.add(node)
        _ENDINGS[node.ending](self, node)
        if b.terminated:
            return None
        if not node.successors:
            if node.ending != routines.FAULTS:
                b.trap(ops.SIGSEGV)
            b.unreachable()
        elif node.successors[0] in self.blocks:
            b.jump(self.blocks[node.successors[0]])
        else:
            return node.successors[0]
        return None

    def _note_index(self, action: Action, table: int) -> None:
        b = self.b
        assert action.memory is not None
        distance = b.sub(self.machine.address(action.memory), self.machine.address_of(table, 0, ""))
        index = b.lshr(distance, self.context.code.tables[table].entry_size.bit_length() - 1)
        b.set(self._index(self.row), b.trunc(index, I32))

    def _index(self, row: int) -> Variable:
        if row not in self.indices:
            self.indices[row] = self.b.variable(I32, "index")
        return self.indices[row]

    def _operand(self, node: Node) -> Value:
        """Where a computed jump or call goes."""
        match = node.run.actions[-1].match
        operand = match.operands[0]
        if isinstance(operand, Register):
            return self.machine.read(operand)
        assert isinstance(operand, Memory)
        address = self.machine.in_segment(operand.segment or match.segment, self.machine.offset(operand))
        return self.machine.load(address, I64)

    def _crash_block(self) -> Block:
        b = self.b
        current, crash = b.block, b.new_block("nowhere", cold=True)
        b.switch_to(crash)
        b.trap(ops.SIGSEGV)
        b.unreachable()
        b.switch_to(current)
        return crash

    def _return_address(self, node: Node) -> Value:
        return self.b.address(*self.context.image.locate(self.context.code.place_after(node.run)))

    # Endings. One that leaves its block open goes on to its first successor, or crashes without one.

    def go_on(self, node: Node) -> None:
        """Nothing happens between the last instruction and the next."""

    def branch(self, node: Node) -> None:
        b, machine = self.b, self.machine
        match = node.run.actions[-1].match
        mnemonic = match.form.mnemonic
        if mnemonic.startswith("loop") or mnemonic.endswith("cxz"):
            counter = general(RCX, 4 if match.form.mode.address32 or match.prefixes.address32 else 8)
            if mnemonic.startswith("loop"):
                machine.write(counter, b.sub(machine.read(counter), 1))
            taken = b.binary(ops.EQ if mnemonic.endswith("cxz") else ops.NE, machine.read(counter), 0)
            if mnemonic in ("loope", "loopne"):
                taken = b.and_(taken, machine.condition(mnemonic[4:]))
        else:
            taken = machine.condition(mnemonic[1:])
        b.branch(taken, self.blocks[node.successors[0]], self.blocks[node.successors[1]])

    def enter(self, node: Node) -> None:
        self.machine.push(self._return_address(node))

    def call(self, node: Node) -> None:
        b, machine, callee = self.b, self.machine, node.callee
        assert callee is not None
        is_tail = node.ending == routines.TAIL_CALLS
        if is_tail and callee in self.starts:
            b.jump(self.starts[callee])
            return
        function = self.context.functions[callee]
        machine.forget(unused_arguments(node) & callee.inputs & ~node.live_after)
        args = [machine.get(location) for location in parameters_in(possible_part(callee.inputs))]
        top = machine.general(RSP)
        if callee.is_borrower:
            args.append(top if is_tail else b.sub(top, WORD))
            if callee.reads_return_address and not is_tail:
                b.store(args[-1], self._return_address(node))
        if callee.entry is self.context.code.dispatcher:
            args.append(b.get(self.case))
        outputs = locations_in(possible_part(callee.outputs))
        if is_tail and outputs == self.outputs and (node.routine.is_borrower or not node.routine.escapes):
            b.tail_call(function, args)
            return
        results = b.call(function, args)
        machine.forget(possible_part(node.live_after & ~callee.outputs) & callee.changes)
        for location, result in zip(outputs, results, strict=True):
            machine.set(location, result)
        if is_tail and callee.returns:
            self.return_(node)
        elif callee.pops:
            machine.set_general(RSP, b.add(top, callee.pops))

    def call_library(self, node: Node) -> None:
        call_library(self.machine, node, None if node.run.symbol else self.b.get(self.pointer))

    def call_kernel(self, node: Node) -> None:
        machine = self.machine
        args = [machine.general(register) for register in SYSCALL_ARGUMENTS[: argument_count(node.number)]]
        result = call_by_number(self.b, machine.helpers, node.number, machine.general(RAX), args)
        machine.forget(possible_part(node.live_after) & CHANGED_BY_KERNEL)
        machine.set_general(RAX, result)

    def return_(self, node: Node) -> None:
        self.b.return_([self.machine.get(location) for location in self.outputs])

    def switch(self, node: Node) -> None:
        assert node.table is not None
        cases = {index: self.blocks[successor] for index, successor in enumerate(node.successors)}
        self.b.switch(self.b.get(self._index(node.table[2])), cases, self._crash_block())

    def point(self, node: Node) -> None:
        if node.run.actions:
            self.b.set(self.pointer, self._operand(node))

    def seek(self, node: Node) -> None:
        b, machine = self.b, self.machine
        is_return = node.run.ending == runs.RETURN
        if is_return:
            b.set(self.pointer, machine.pop())
        else:
            self.point(node)
        pointer = b.get(self.pointer)
        dropped = node.run.actions[-1].number if is_return and node.run.actions else 0
        machine.set_general(RSP, b.add(machine.general(RSP), dropped))
        # Only a routine that is seen to touch its return address is given one.
        if node.may_return and not node.routine.reads_return_address:
            self._return_if_back(node, dropped)
        # The labels of a section lie in one object, and so one switch tells them apart.
        by_object: dict[Symbol, dict[int, Block]] = {}
        for place, successor in zip(node.labels, node.successors, strict=False):
            data, offset = self.context.image.locate(place)
            by_object.setdefault(data, {})[offset] = self.blocks[successor]
        for symbol, cases in by_object.items():
            others = b.new_block()
            b.switch(b.sub(pointer, b.address(symbol)), cases, others)
            machine.switch_to(others, sealed=True)
        if node.may_return and node.routine.reads_return_address:
            self._return_if_back(node, dropped)
        if len(node.successors) > len(node.labels):
            b.jump(self.blocks[node.successors[-1]])
        else:
            b.trap(ops.SIGSEGV)
            b.unreachable()

    def _return_if_back(self, node: Node, dropped: int) -> None:
        b, machine = self.b, self.machine
        back, others = b.new_block(), b.new_block()
        b.branch(b.eq(machine.general(RSP), machine.stack_address(WORD + dropped)), back, others)
        machine.switch_to(back, sealed=True)
        self.return_(node)
        machine.switch_to(others, sealed=True)

    def look_up(self, node: Node) -> None:
        b = self.b
        self.point(node)
        foreign = self.blocks[node.successors[-1]]
        if len(node.successors) == 1:
            b.jump(foreign)
            return
        case = self.context.look_up(b, b.get(self.pointer))
        b.set(self.case, case)
        b.branch(b.ult(case, len(self.context.code.pointers)), self.blocks[node.successors[0]], foreign)

    def dispatch(self, node: Node) -> None:
        *cases, last = [self.blocks[successor] for successor in node.successors]
        self.b.switch(self.b.get(self.case), dict(enumerate(cases)), last)


def _has_block(node: Node) -> bool:
    """The only way on from one node, as after a call, stays in that node's block."""
    if node is node.routine.nodes[0]:
        return bool(node.predecessors)
    return len(node.predecessors) > 1 or node.predecessors[0].ending not in _WITH_ONE_WAY_ON


_WITH_ONE_WAY_ON: Final = (
    routines.GOES,
    routines.CALLS,
    routines.ENTERS,
    routines.CALLS_LIBRARY,
    routines.CALLS_KERNEL,
)
_ENDINGS: Final = {
    routines.GOES: _Translation.go_on,
    routines.BRANCHES: _Translation.branch,
    routines.CALLS: _Translation.call,
    routines.ENTERS: _Translation.enter,
    routines.TAIL_CALLS: _Translation.call,
    routines.CALLS_LIBRARY: _Translation.call_library,
    routines.CALLS_KERNEL: _Translation.call_kernel,
    routines.RETURNS: _Translation.return_,
    routines.SWITCHES: _Translation.switch,
    routines.POINTS: _Translation.point,
    routines.SEEKS: _Translation.seek,
    routines.LOOKS_UP: _Translation.look_up,
    routines.DISPATCHES: _Translation.dispatch,
    routines.FAULTS: _Translation.go_on,
    routines.CRASHES: _Translation.go_on,
}
