"""Choices, loops and copying, for the functions that asmx writes itself."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

from asmx.ir.portable.builder import Builder
from asmx.ir.portable.model import Value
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


@contextmanager
def when(b: Builder, condition: Value) -> Iterator[None]:
    then, joined = b.new_block(), b.new_block()
    b.branch(condition, then, joined)
    b.switch_to(then, sealed=True)
    yield
    b.jump(joined)
    b.switch_to(joined, sealed=True)


@contextmanager
def while_(b: Builder, test: Callable[[], Value]) -> Iterator[None]:
    head, body, done = b.new_block("test"), b.new_block("step"), b.new_block("done")
    b.jump(head)
    b.switch_to(head)
    b.branch(test(), body, done)
    b.switch_to(body, sealed=True)
    yield
    b.jump(head)
    b.switch_to(done, sealed=True)


@contextmanager
def counting(b: Builder, end: Value | int, step: Value | int = 1, start: Value | int = 0) -> Iterator[Value]:
    """A loop from `start` until the count is exactly `end`."""
    count = b.variable(I64, "count")
    b.set(count, b.operand(I64, start))
    with while_(b, lambda: b.ne(b.get(count), end)):
        yield b.get(count)
        b.set(count, b.add(b.get(count), step))


def count_while(b: Builder, test: Callable[[Value], Value]) -> Value:
    """The first of 0, 1 and so on that fails the test."""
    count = b.variable(I64, "count")
    b.set(count, b.const(I64, 0))
    with while_(b, lambda: test(b.get(count))):
        b.set(count, b.add(b.get(count), 1))
    return b.get(count)


def copy(b: Builder, type: Type, target: Value, at: int, source: Value, offset: int) -> None:
    b.store(b.add(target, at), b.load(type, b.add(source, offset)))


def copy_array(b: Builder, type: Type, target: Value, source: Value, count: Value | int) -> None:
    with counting(b, b.mul(b.operand(I64, count), type.size), type.size) as offset:
        copy(b, type, b.add(target, offset), 0, b.add(source, offset), 0)
