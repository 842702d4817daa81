"""A trap becomes a branch to a cold block, which calls the function that raises the signal."""

from asmx.ir.portable import graph, ops
from asmx.ir.portable.model import Block, Function, Module, Value
from asmx.ir.portable.system import add_trap_function
from asmx.ir.portable.types import I64, VOID


def lower_traps(module: Module) -> None:
    helper: Function | None = None
    for function in module.functions.copy():
        blocks = [
            block for block in function.blocks if any(each.op is ops.TRAP for each in block.instructions)
        ]
        if blocks:
            helper = helper or add_trap_function(module)
            _split(function, blocks, helper)


def _split(function: Function, blocks: list[Block], helper: Function) -> None:
    stubs: dict[int, Block] = {}
    last_parts: dict[Block, Block] = {}
    for block in blocks:
        instructions, successors, part = block.instructions, block.successors, block
        block.instructions = []
        for value in instructions:
            if value.op is not ops.TRAP:
                part.instructions.append(value)
                continue
            if value.number not in stubs:
                stubs[value.number] = _stub(function, helper, value)
            rest = function.new_block()
            part.instructions.append(function.new_value(ops.BRANCH, VOID, value.args))
            part.successors = [stubs[value.number], rest]
            stubs[value.number].predecessors.append(part)
            rest.predecessors.append(part)
            part = rest
        part.successors = successors
        last_parts[block] = part
    for successor in {successor for part in last_parts.values() for successor in part.successors}:
        successor.predecessors = [last_parts.get(source, source) for source in successor.predecessors]
    graph.order_blocks(function)


def _stub(function: Function, helper: Function, trap: Value) -> Block:
    call = function.new_value(ops.CALL, VOID, [function.address(helper), function.constant(I64, trap.number)])
    call.signature = helper.signature
    stub = function.new_block("trap", cold=True)
    stub.instructions = [call, function.new_value(ops.UNREACHABLE, VOID, [])]
    return stub
