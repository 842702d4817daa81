"""The body of a function: memory, calls and control flow."""

from typing import Any, Final

from llvmlite import ir

from asmx.backends.llvm.arithmetic import RULES, Arithmetic
from asmx.backends.llvm.extensions import FunctionAttributes, Volatile
from asmx.backends.llvm.unit import BYTE, BYTE_POINTER, POINTERS, TYPES, WORD, Unit
from asmx.ir.portable import ops
from asmx.ir.portable.bits import constant_of, split_offset
from asmx.ir.portable.model import Block, Function, Value, slot_alignment
from asmx.ir.portable.system import SYSCALL_ARGS
from asmx.ir.portable.types import I8, I64, Type

_COLD_WEIGHTS: Final = [1, 2000]
_VA_LIST_WORDS: Final = 4


class Body:
    def __init__(self, unit: Unit, function: Function) -> None:
        self.unit = unit
        self.function = function
        self.llvm = unit.globals[function]
        self.starts = [self.llvm.append_basic_block(block.name) for block in function.blocks]
        self.ends = self.starts.copy()  # a trap splits a block
        self.builder = ir.IRBuilder(self.starts[0])
        self.arithmetic = Arithmetic(unit, self.builder)
        self.values: list[Any] = [None] * function.value_count
        self.slots: dict[int, Any] = {}
        self.pointers: dict[tuple[int, Type], Any] = {}
        self.traps: dict[int, Any] = {}

    def build(self) -> None:
        function, builder, values = self.function, self.builder, self.values
        for parameter, argument in zip(function.parameters, self.llvm.args, strict=True):
            values[parameter.id] = argument
        for slot in function.slots:
            memory = self.slots[slot.id] = builder.alloca(ir.ArrayType(BYTE, slot.number), name=slot.name)
            memory.align = slot_alignment(slot)
            values[slot.id] = builder.ptrtoint(memory, WORD)
        as_integer = _used_as_integers(function)
        for block in function.blocks:
            builder.position_at_end(self.starts[block.id])
            self.pointers = {}
            for phi in block.phis:
                values[phi.id] = builder.phi(TYPES[phi.type], phi.name)
            for value in block.instructions:
                if value.op.kind != ops.PURE:
                    values[value.id] = self._instruction(value, block)
                elif as_integer[value.id]:
                    args = [self._use(arg) for arg in value.args]
                    values[value.id] = RULES[value.op](self.arithmetic, value, args)
            self.ends[block.id] = builder.block
        self._fill_phis()

    def _fill_phis(self) -> None:
        """LLVM wants an entry for each edge, even where several come from one block."""
        edges: dict[tuple[int, int], int] = {}
        for block in self.function.blocks:
            for target in block.successors:
                if target.phis:
                    edges[block.id, target.id] = edges.get((block.id, target.id), 0) + 1
        for block in self.function.blocks:
            for phi in block.phis:
                for arg, source in zip(phi.args, block.predecessors, strict=True):
                    for _ in range(edges[source.id, block.id]):
                        self.values[phi.id].add_incoming(self._use(arg), self.ends[source.id])

    def _use(self, value: Value) -> Any:
        made = self.values[value.id]
        if made is None:
            if value.symbol is not None:
                made = self.unit.address(value.symbol, value.number)
            else:
                bits = value.number if value.op is ops.CONST else int(self.unit.machine == "aarch64")
                made = self.unit.constant(value.type, bits)
            self.values[value.id] = made
        return made

    def _pointer(self, address: Value, type: Type) -> Any:
        """Offsets from one pointer let LLVM see which accesses cannot overlap."""
        made = self.pointers.get((address.id, type))
        if made is not None:
            return made
        builder = self.builder
        if address.symbol is not None:
            made = self.unit.pointer(address.symbol, address.number).bitcast(POINTERS[type])
        elif address.op is ops.SLOT:
            made = builder.bitcast(self.slots[address.id], POINTERS[type])
        elif not _is_offset(address):
            made = builder.inttoptr(self._use(address), POINTERS[type])
        elif (offset := constant_of(address.args[1])) % type.size == 0:
            index = self.unit.constant(I64, offset // type.size & I64.mask)
            made = builder.gep(self._pointer(address.args[0], type), [index])
        else:
            made = builder.bitcast(self._pointer(address, I8), POINTERS[type])
        self.pointers[address.id, type] = made
        return made

    def _instruction(self, value: Value, block: Block) -> Any:
        op, args, builder = value.op, value.args, self.builder
        if op is ops.LOAD:
            return self._access(value, builder.load(self._pointer(args[0], value.type), value.name, align=1))
        if op is ops.STORE:
            pointer = self._pointer(args[0], args[1].type)
            return self._access(value, builder.store(self._use(args[1]), pointer, align=1))
        if op.kind == ops.TERMINATOR:
            return self._terminator(value, block)
        if op is ops.CALL:
            return self._call(value)
        if op is ops.RESULT:
            return self._result(args[0], value.number)
        if op is ops.TRAP:
            return self._trap(value)
        if op is ops.SYSCALL:
            assert self.unit.hosted.syscall is not None
            words = [self._use(arg) for arg in args] + [WORD(0)] * (SYSCALL_ARGS - len(args))
            return builder.call(self.unit.globals[self.unit.hosted.syscall], words)
        if op is ops.FENCE:
            return builder.fence("seq_cst" if value.number == ops.FULL_FENCE else "acq_rel")
        return self._stack_arguments() if op is ops.STACK_ARGUMENTS else self._atomic(value)

    def _access(self, value: Value, access: Any) -> Any:
        if value.number == ops.VOLATILE:
            access = self.builder.block.instructions[-1] = Volatile(access)
        return access

    def _atomic(self, value: Value) -> Any:
        builder, word = self.builder, ir.IntType(value.type.bits)
        pointer = builder.inttoptr(self._use(value.args[0]), word.as_pointer())
        operands = [builder.bitcast(self._use(arg), word) for arg in value.args[1:]]
        if value.op is not ops.COMPARE_SWAP:
            return builder.atomic_rmw(
                "add" if value.op is ops.ATOMIC_ADD else "xchg", pointer, *operands, "seq_cst"
            )
        outcome = builder.cmpxchg(pointer, *operands, "seq_cst", "seq_cst")
        return builder.bitcast(builder.extract_value(outcome, 0), TYPES[value.type])

    def _stack_arguments(self) -> Any:
        """Each machine's va_list has a field that points at them."""
        builder = self.builder
        fields = builder.alloca(WORD, _VA_LIST_WORDS)
        start = self.unit.intrinsic("llvm.va_start", ir.VoidType(), [BYTE_POINTER])
        builder.call(start, [builder.bitcast(fields, BYTE_POINTER)])
        return builder.load(builder.gep(fields, [WORD(int(self.unit.machine == "x86_64"))]))

    def _call(self, call: Value) -> Any:
        signature, target = call.signature, call.args[0]
        assert signature is not None
        type = self.unit.function_type(signature)
        callee = self.unit.globals.get(target.symbol) if target.symbol and not target.number else None
        if not isinstance(callee, ir.Function) or callee.ftype is not type:
            callee = self.builder.inttoptr(self._use(target), type.as_pointer())
        made = self.builder.call(
            callee, [self._use(arg) for arg in call.args[1:]], cconv=self.unit.convention(signature)
        )
        if signature.returns_twice:
            made.attributes = FunctionAttributes(["returns_twice"])
        self.values[call.id] = made
        return made

    def _result(self, call: Value, number: int) -> Any:
        assert call.signature is not None
        results, made = call.signature.results, self.values[call.id]
        if len(results) == 1:
            return made
        return self.builder.bitcast(self.builder.extract_value(made, number), TYPES[results[number]])

    def _trap(self, trap: Value) -> None:
        assert self.unit.hosted.trap is not None
        if trap.number not in self.traps:
            fault = ir.IRBuilder(self.llvm.append_basic_block("trap"))
            fault.call(self.unit.globals[self.unit.hosted.trap], [WORD(trap.number)])
            fault.unreachable()
            self.traps[trap.number] = fault.block
        rest = self.llvm.append_basic_block()
        self.builder.cbranch(self._use(trap.args[0]), self.traps[trap.number], rest)
        self.builder.position_at_end(rest)

    def _terminator(self, value: Value, block: Block) -> None:
        op, builder = value.op, self.builder
        targets = [self.starts[successor.id] for successor in block.successors]
        if op is ops.JUMP:
            builder.branch(targets[0])
        elif op is ops.BRANCH:
            branch = builder.cbranch(self._use(value.args[0]), targets[0], targets[1])
            if block.successors[0].cold != block.successors[1].cold:
                branch.set_weights(_COLD_WEIGHTS if block.successors[0].cold else _COLD_WEIGHTS[::-1])
        elif op is ops.SWITCH:
            switch = builder.switch(self._use(value.args[0]), targets[0])
            for number, target in zip(value.numbers, targets[1:], strict=True):
                switch.add_case(self.unit.constant(value.args[0].type, number), target)
        elif op is ops.RETURN:
            self._return([self._use(arg) for arg in value.args])
        elif op is ops.TAIL_CALL:
            self._call(value)
            self._return(
                [self._result(value, index) for index in range(len(self.function.signature.results))]
            )
        else:
            builder.unreachable()

    def _return(self, results: list[Any]) -> None:
        builder, type = self.builder, self.llvm.ftype.return_type
        if not results:
            builder.ret_void()
        elif len(results) == 1:
            builder.ret(results[0])
        else:
            packed = type(ir.Undefined)
            for index, result in enumerate(results):
                packed = builder.insert_value(packed, builder.bitcast(result, type.elements[index]), index)
            builder.ret(packed)


def _is_offset(address: Value) -> bool:
    """Of a chain of sums only the first counts, which bounds the recursion."""
    base = split_offset(address)[0]
    return base is not address and split_offset(base)[0] is base


def _used_as_integers(function: Function) -> list[bool]:
    """An offset that is only an address is never added up."""
    used = [False] * function.value_count
    for block in function.blocks:
        for value in block.phis + block.instructions:
            for index, arg in enumerate(value.args):
                is_address = index == 0 and (value.op is ops.LOAD or value.op is ops.STORE)
                if not (is_address and _is_offset(arg)):
                    used[arg.id] = True
    return used
