"""Times the code generator for both machines on one huge function of each shape, at two sizes."""

import gc
import time
from collections.abc import Callable

from asmx.backends.aarch64 import compile_module
from asmx.backends.codegen.x86_64 import select
from asmx.ir.portable import Builder, Module, Signature, Value
from asmx.ir.portable.model import C
from asmx.ir.portable.types import I64

SIZE = 2000
Shape = Callable[[Module, Builder, Value, int], Value]


def one_block(module: Module, b: Builder, pointer: Value, size: int) -> Value:
    total = pointer
    for number in range(size):
        total = b.add(b.mul(total, total), b.load(I64, b.add(pointer, 8 * number)))
    return total


def all_live_at_once(module: Module, b: Builder, pointer: Value, size: int) -> Value:
    values = [b.load(I64, b.add(pointer, 8 * number), volatile=True) for number in range(size)]
    for value in values:
        pointer = b.xor(pointer, value)
    return pointer


def calls_on_branches(module: Module, b: Builder, pointer: Value, size: int) -> Value:
    total = b.variable(I64)
    for number in range(size):
        call, after = b.new_block(), b.new_block()
        b.branch(b.ult(b.get(total), b.add(pointer, number)), call, after)
        b.switch_to(call, sealed=True)
        b.set(total, b.call(module.imported("f"), [b.get(total)], b.function.signature)[0])
        b.jump(after)
        b.switch_to(after, sealed=True)
    return b.get(total)


def nested_loops(module: Module, b: Builder, pointer: Value, size: int) -> Value:
    levels = []
    for _ in range(size):
        b.jump(head := b.new_block())
        b.switch_to(head)
        levels.append((head, b.load(I64, pointer, volatile=True)))
    for head, value in reversed(levels):
        b.branch(b.ult(value, pointer), head, after := b.new_block())
        b.switch_to(after)
    return pointer


def one_switch(module: Module, b: Builder, pointer: Value, size: int) -> Value:
    answer, done = b.variable(I64), b.new_block()
    cases = {number * number: b.new_block() for number in range(size)}
    b.switch(pointer, cases, done)
    for number, block in cases.items():
        b.switch_to(block)
        b.set(answer, b.add(pointer, number))
        b.jump(done)
    b.switch_to(done)
    return b.get(answer)


def measure(shape: Shape, size: int, generate: Callable[[Module], object]) -> float:
    """Microseconds for each instruction of the portable IR."""
    module = Module("shape")
    b = Builder(module.add_function("shape", Signature([I64], [I64], C), exported=True))
    b.return_([shape(module, b, b.function.parameters[0], size)])
    b.finish()
    count = sum(len(block.instructions) for block in b.function.blocks)
    gc.collect()
    started = time.process_time()
    generate(module)
    return (time.process_time() - started) * 1e6 / count


def main() -> None:
    gc.disable()
    print(f"{'microseconds per instruction':32}{'1x':>8}{'10x':>8}")
    for shape in (one_block, all_live_at_once, calls_on_branches, nested_loops, one_switch):
        for machine, generate in [("x86-64", select), ("AArch64", compile_module)]:
            small, large = [measure(shape, size, generate) for size in (SIZE, 10 * SIZE)]
            print(f"{shape.__name__.replace('_', ' ') + ', ' + machine:32}{small:8.1f}{large:8.1f}")


if __name__ == "__main__":
    main()
