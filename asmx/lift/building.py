"""Control structures and copying, for the functions that the lifter writes itself."""

from collections.abc import Callable

from asmx.ir.portable import Builder, Value
from asmx.ir.portable.types import I64, Type


def choose(
    b: Builder, condition: Value, if_true: Callable[[], Value], if_false: Callable[[], Value]
) -> Value:
    """Works out only one of two i64 values."""
    result = b.variable(I64, "result")
    arms, joined = [b.new_block(), b.new_block()], b.new_block()
    b.branch(condition, arms[0], arms[1])
    for block, make in zip(arms, [if_true, if_false], strict=True):
        b.switch_to(block, sealed=True)
        b.set(result, make())
        b.jump(joined)
    b.switch_to(joined, sealed=True)
    return b.get(result)


def when(b: Builder, condition: Value, body: Callable[[], object]) -> None:
    then, joined = b.new_block(), b.new_block()
    b.branch(condition, then, joined)
    b.switch_to(then, sealed=True)
    body()
    b.jump(joined)
    b.switch_to(joined, sealed=True)


def count_while(b: Builder, test: Callable[[Value], Value], body: Callable[[Value], object]) -> Value:
    """Runs the body for 0, 1 and so on. Gives the first number that fails the test."""
    counter = b.variable(I64, "count")
    b.set(counter, b.const(I64, 0))
    head, loop, done = b.new_block(), b.new_block(), b.new_block()
    b.jump(head)
    b.switch_to(head)
    count = b.get(counter)
    b.branch(test(count), loop, done)
    b.switch_to(loop, sealed=True)
    body(count)
    b.set(counter, b.add(count, 1))
    b.jump(head)
    b.switch_to(done, sealed=True)
    return count


def copy(b: Builder, type: Type, target: Value, at: int, source: Value, offset: int) -> None:
    b.store(b.add(target, at), b.load(type, b.add(source, offset)))


def copy_words(b: Builder, target: Value, source: Value, count: Value | int) -> None:
    def copy_one(index: Value) -> None:
        b.store(b.add(target, b.shl(index, 3)), b.load(I64, b.add(source, b.shl(index, 3))))

    count_while(b, lambda index: b.ult(index, count), copy_one)
