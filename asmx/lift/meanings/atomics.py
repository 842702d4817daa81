"""Exchanges, and changing a destination with or without `lock`."""

from typing import Final

from asmx.ir.portable import Builder, Value, ops
from asmx.ir.portable.ops import Op
from asmx.ir.portable.types import I32, I64, Type
from asmx.lift.contents import joined, part
from asmx.lift.flags import ZF, Difference, Sum
from asmx.lift.locations import RAX, RBX, RCX, RDX
from asmx.lift.meanings.step import Meaning, Step


def update(x: Step, op: Op, right: Value) -> tuple[Value, Value]:
    """Combines the destination with `right`. Gives its old and its new value."""
    if x.match.lock:
        old = locked(x, op, x.address(0), right)
        return old, x.b.binary(op, old, right)
    old = x.read(0)
    new = x.b.binary(op, old, right)
    x.write(0, new)
    return old, new


def locked(x: Step, op: Op, address: Value, right: Value) -> Value:
    """Gives the old value."""
    if op is ops.ADD or op is ops.SUB:
        return x.b.atomic(ops.ATOMIC_ADD, address, right if op is ops.ADD else x.b.neg(right))

    def retry(b: Builder, args: list[Value]) -> list[Value]:
        again, done = b.new_block("again"), b.new_block("done")
        b.jump(again)
        b.switch_to(again)
        old = b.load(right.type, args[0], volatile=True)
        b.branch(b.eq(b.compare_swap(args[0], old, b.binary(op, old, args[1])), old), done, again)
        b.switch_to(done)
        return [old]

    name = f"atomic_{op.name}_{right.type.name}"
    return x.state.helpers.call(x.b, name, [address, right], [right.type], retry)[0]


def write_if(x: Step, condition: Value, number: int, value: Value) -> None:
    """Unlike `cmov`, this keeps even the upper half of a register that it does not write."""
    old = x.state.general(number)
    x.set_implicit(number, value)
    x.state.set_general(number, x.b.select(condition, x.state.general(number), old))


def _exchange(x: Step) -> None:
    if x.is_memory(0):
        x.write(1, x.b.atomic(ops.ATOMIC_SWAP, x.address(0), x.read(1)))
    else:
        first, second = x.read(0), x.read(1)
        x.write(0, second)
        x.write(1, first)


def _exchange_and_add(x: Step) -> None:
    right = x.read(1)
    old, new = update(x, ops.ADD, right)
    if x.operands[0] is not x.operands[1]:
        x.write(1, old)
    x.state.set_flags(Sum(old, right, new))


def _swap_in_memory(x: Step, expected: Value, desired: Value) -> Value:
    b, address = x.b, x.address(0)
    if x.match.lock or expected.type.is_vector:
        return b.compare_swap(address, expected, desired)
    old = x.state.load(address, expected.type)
    x.state.store(address, b.select(b.eq(old, expected), desired, old))
    return old


def _compare_exchange(x: Step) -> None:
    b = x.b
    desired = x.read(1)
    expected = x.implicit(RAX, desired.type)
    if x.is_memory(0):
        old = _swap_in_memory(x, expected, desired)
    else:
        old = x.read(0)
        if desired.type is I32:
            write_if(x, b.eq(old, expected), x.register(0).number, desired)
        else:
            x.write(0, b.select(b.eq(old, expected), desired, old))
    write_if(x, b.ne(old, expected), RAX, old)
    x.state.set_flags(Difference(expected, old, None))


def _compare_exchange_pair(half: Type) -> Meaning:
    def meaning(x: Step) -> None:
        b = x.b
        low, high = x.implicit(RAX, half), x.implicit(RDX, half)
        pairs = [joined(b, low, high), joined(b, x.implicit(RBX, half), x.implicit(RCX, half))]
        if half is I64:
            b.trap_if(b.ne(b.and_(x.address(0), 15), 0), ops.SIGSEGV)
        else:
            pairs = [b.bitcast(pair, I64) for pair in pairs]
        old = _swap_in_memory(x, *pairs)
        old_low, old_high = part(b, old, half), part(b, old, half, 1)
        differs = b.or_(b.ne(old_low, low), b.ne(old_high, high))
        write_if(x, differs, RAX, old_low)
        write_if(x, differs, RDX, old_high)
        x.state.set_flag(ZF, b.not_(differs))

    return meaning


MEANINGS: Final[dict[str, Meaning]] = {
    "xchg": _exchange,
    "xadd": _exchange_and_add,
    "cmpxchg": _compare_exchange,
    "cmpxchg8b": _compare_exchange_pair(I32),
    "cmpxchg16b": _compare_exchange_pair(I64),
}
