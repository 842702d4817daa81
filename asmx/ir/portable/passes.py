"""The clean-up that every module gets before a backend sees it."""

from typing import Final

from asmx.ir.portable import graph, ops
from asmx.ir.portable.expressions import value_key
from asmx.ir.portable.model import Alias, Block, Data, Function, Module, Value
from asmx.ir.portable.narrowing import narrow_phis
from asmx.ir.portable.rewriting import Rewriter
from asmx.ir.portable.simplify import simplify
from asmx.ir.portable.types import I1

# Each round is linear, and a further one seldom finds anything.
_MAX_ROUNDS: Final = 4


def optimize(module: Module, machine: str = "") -> None:
    """Given a machine, keeps only the code for that one."""
    constants = _ConstantData(module)
    for function in module.functions:
        if machine:
            function.on_aarch64.replacement = function.constant(I1, int(machine == "aarch64"))
        remove_dead_code(function)
        narrow_phis(function)
        for _ in range(_MAX_ROUNDS):
            _merge_blocks(function)
            simplifier = _Simplifier(function, constants)
            simplifier.run()
            if simplifier.cut_edges:
                graph.order_blocks(function)
            if graph.remove_trivial_phis(function):
                graph.apply_replacements(function)
            elif not simplifier.cut_edges:
                break
        remove_dead_code(function)
        _skip_empty_blocks(function)
        function.on_aarch64.replacement = None


def remove_dead_code(function: Function) -> None:
    live = [False] * function.value_count
    work = [value for value in function.instructions() if ops.has_effect(value.op, value.number)]
    for value in work:
        live[value.id] = True
    while work:
        for arg in work.pop().args:
            if not live[arg.id]:
                live[arg.id] = True
                work.append(arg)
    for block in function.blocks:
        if block.phis:
            block.phis = [phi for phi in block.phis if live[phi.id]]
        block.instructions = [value for value in block.instructions if live[value.id]]
    function.slots = [slot for slot in function.slots if live[slot.id]]


class _ConstantData:
    """Reads the bytes of a module that can never change."""

    def __init__(self, module: Module) -> None:
        self._relocated: dict[Data, set[int]] = {}
        for data in module.data:
            if not data.writable and not data.weak:
                spans = [range(place.offset, place.offset + place.size) for place in data.relocations]
                self._relocated[data] = {offset for span in spans for offset in span}

    def read(self, address: Value, size: int) -> int | None:
        data, start = address.symbol, address.number
        if isinstance(data, Alias) and not data.weak:
            start += data.offset
            data = data.target
        if not isinstance(data, Data) or data not in self._relocated or not 0 <= start <= data.size - size:
            return None
        if not self._relocated[data].isdisjoint(range(start, start + size)):
            return None
        return int.from_bytes(data.contents[start : start + size], "little")


class _Simplifier(Rewriter):
    def __init__(self, function: Function, constants: _ConstantData) -> None:
        super().__init__(function)
        self.constants = constants
        self.cut_edges = False

    def rewrite(self, value: Value) -> Value | None:
        op, args = value.op, value.args
        if op.kind == ops.PURE:
            simpler = simplify(self, op, value.type, args, value.number, value.numbers)
            if simpler is not None:
                return simpler
            return self.known.setdefault(value_key(op, value.type, args, value.number, value.numbers), value)
        if op is ops.LOAD and args[0].symbol is not None and value.number != ops.VOLATILE:
            bits = self.constants.read(args[0], value.type.size)
            return value if bits is None else self.function.constant(value.type, bits)
        if op is ops.TRAP and args[0].op is ops.CONST and not args[0].number:
            return None
        if op is ops.BRANCH or op is ops.SWITCH:
            self._simplify_choice(value)
        return value

    def _simplify_choice(self, choice: Value) -> None:
        condition, successors = choice.args[0], self.block.successors
        if condition.op is ops.CONST or all(successor is successors[0] for successor in successors):
            taken = 0
            if condition.op is ops.CONST and choice.op is ops.BRANCH:
                taken = 1 - condition.number
            elif condition.op is ops.CONST and condition.number in choice.numbers:
                taken = choice.numbers.index(condition.number) + 1
            choice.op, choice.args, choice.numbers = ops.JUMP, [], []
            self.block.successors = [successors[taken]]
            self.cut_edges = True
        elif choice.op is ops.BRANCH and condition.op is ops.XOR and condition.args[1].op is ops.CONST:
            choice.args = [condition.args[0]]
            successors.reverse()


def _merge_blocks(function: Function) -> None:
    """Joins each block to a predecessor that leads only there, if it has no other."""
    heirs: dict[Block, Block] = {}
    for block in function.blocks:
        while len(block.successors) == 1 and len(block.successors[0].predecessors) == 1:
            following = block.successors[0]
            for phi in following.phis:
                phi.replacement = phi.args[0]
            block.instructions.pop()
            block.instructions += following.instructions
            block.successors, following.successors = following.successors, []
            heirs[following] = block
    if heirs:
        function.blocks = [block for block in function.blocks if block not in heirs]
        for index, block in enumerate(function.blocks):
            block.id = index
            block.predecessors = [heirs.get(source, source) for source in block.predecessors]


def _skip_empty_blocks(function: Function) -> None:
    """Lets jumps to a jump go straight on, where no phi tells the ways apart."""
    targets: dict[Block, Block] = {}
    for block in reversed(function.blocks):
        if len(block.instructions) == 1 and len(block.successors) == 1 and block.id and not block.phis:
            target = block.successors[0]
            if target.id > block.id and not target.phis and not block.cold:
                targets[block] = targets.get(target, target)
    if not targets:
        return
    for target in targets.values():
        target.predecessors = []
    changed = set(targets.values())
    for block in function.blocks:
        if block not in targets:
            block.successors = [targets.get(successor, successor) for successor in block.successors]
            for successor in block.successors:
                if successor in changed and block not in successor.predecessors[-1:]:
                    successor.predecessors.append(block)
            last = block.instructions[-1]
            if last.op is ops.BRANCH and block.successors[0] is block.successors[1]:
                last.op, last.args = ops.JUMP, []
                block.successors.pop()
    graph.order_blocks(function)
