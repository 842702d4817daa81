"""Building a function.

b = Builder(module.add_function("count", Signature([I64], [I64])))
n = b.variable(I64, "n")
b.set(n, b.function.parameters[0])
loop, done = b.new_block("loop"), b.new_block("done")
b.jump(loop)
b.switch_to(loop)
b.set(n, b.sub(b.get(n), 1))
b.branch(b.ne(b.get(n), 0), loop, done)
b.switch_to(done)
b.return_([b.get(n)])
b.finish()
"""

from asmx.ir.portable import graph, ops
from asmx.ir.portable.expressions import Expressions
from asmx.ir.portable.model import Block, Function, Signature, Symbol, Value
from asmx.ir.portable.ops import Op
from asmx.ir.portable.types import I1, I64, VOID, Type
from asmx.ir.portable.variables import Variable, Variables


class Builder(Expressions):
    """Starts in a new entry block. Blocks may be filled in any order; unreachable ones may stay empty.

    A value may be used wherever its block dominates. Use variables for all else.
    """

    def __init__(self, function: Function) -> None:
        super().__init__(function, function.new_block())
        self._variables = Variables(function)

    def new_block(self, name: str = "", cold: bool = False) -> Block:
        return self.function.new_block(name, cold)

    def switch_to(self, block: Block, sealed: bool = False) -> None:
        """`sealed` promises that every jump to the block is built, which lets `get` see further back."""
        self.block = block
        self.known = {}
        if sealed:
            self._variables.sealed.add(block.id)

    @property
    def terminated(self) -> bool:
        instructions = self.block.instructions
        return len(instructions) > 0 and instructions[-1].op.kind == ops.TERMINATOR

    def finish(self) -> None:
        self._variables.complete()
        graph.order_blocks(self.function)
        if graph.remove_trivial_phis(self.function):
            graph.apply_replacements(self.function)

    def variable(self, type: Type, name: str = "") -> Variable:
        return Variable(type, name)

    def get(self, variable: Variable) -> Value:
        return self._variables.read(variable, self.block)

    def set(self, variable: Variable, value: Value) -> None:
        assert value.type is variable.type, f"{variable.name} is {variable.type}, not {value.type}"
        variable.latest[self.block.id] = value
        if not value.name:
            value.name = variable.name

    def slot(self, size: int, name: str = "") -> Value:
        slot = self.function.new_value(ops.SLOT, I64, [], size)
        slot.name = name
        self.function.slots.append(slot)
        return slot

    def load(self, type: Type, address: Value, volatile: bool = False) -> Value:
        return self.emit(ops.LOAD, type, [address], ops.VOLATILE if volatile else 0)

    def store(self, address: Value, value: Value, volatile: bool = False) -> None:
        self.emit(ops.STORE, VOID, [address, value], ops.VOLATILE if volatile else 0)

    def atomic(self, op: Op, address: Value, value: Value) -> Value:
        return self.emit(op, value.type, [address, value])

    def compare_swap(self, address: Value, expected: Value, desired: Value) -> Value:
        return self.emit(ops.COMPARE_SWAP, expected.type, [address, expected, desired])

    def fence(self, strength: int = ops.FULL_FENCE) -> None:
        self.emit(ops.FENCE, VOID, [], strength)

    def call(
        self, callee: Symbol | Value, args: list[Value], signature: Signature | None = None
    ) -> list[Value]:
        """Gives the results. The signature may be left out when the callee is a Function."""
        call = self._call(ops.CALL, callee, args, signature)
        assert call.signature is not None
        return [self.emit(ops.RESULT, type, [call], n) for n, type in enumerate(call.signature.results)]

    def tail_call(
        self, callee: Symbol | Value, args: list[Value], signature: Signature | None = None
    ) -> None:
        self._call(ops.TAIL_CALL, callee, args, signature)

    def _call(self, op: Op, callee: Symbol | Value, args: list[Value], signature: Signature | None) -> Value:
        if signature is None:
            assert isinstance(callee, Function)
            signature = callee.signature
        call = self.emit(op, VOID, [callee if isinstance(callee, Value) else self.address(callee), *args])
        call.signature = signature
        return call

    def stack_arguments(self) -> Value:
        return self.emit(ops.STACK_ARGUMENTS, I64, [])

    def syscall(self, number: Value, args: list[Value]) -> Value:
        return self.emit(ops.SYSCALL, I64, [number, *args])

    def on_aarch64(self) -> Value:
        return self.function.on_aarch64

    def trap_if(self, condition: Value, signal: int) -> None:
        if condition.op is not ops.CONST or condition.number:
            self.emit(ops.TRAP, VOID, [condition], signal)

    def trap(self, signal: int) -> None:
        """Does not end the block; `unreachable` may follow."""
        self.trap_if(self.const(I1, 1), signal)

    def jump(self, target: Block) -> None:
        self._terminate(ops.JUMP, [], [target])

    def branch(self, condition: Value, if_true: Block, if_false: Block) -> None:
        if condition.op is ops.CONST or if_true is if_false:
            self.jump(if_true if condition.number else if_false)
        else:
            self._terminate(ops.BRANCH, [condition], [if_true, if_false])

    def switch(self, value: Value, cases: dict[int, Block], default: Block) -> None:
        switch = self._terminate(ops.SWITCH, [value], [default, *cases.values()])
        switch.numbers = [case & value.type.mask for case in cases]

    def return_(self, results: list[Value]) -> None:
        self._terminate(ops.RETURN, results.copy(), [])

    def unreachable(self) -> None:
        self._terminate(ops.UNREACHABLE, [], [])

    def _terminate(self, op: Op, args: list[Value], successors: list[Block]) -> Value:
        self.block.successors = successors
        for successor in successors:
            if not successor.predecessors or successor.predecessors[-1] is not self.block:
                successor.predecessors.append(self.block)
        return self.emit(op, VOID, args)
