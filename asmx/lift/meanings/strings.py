"""The string instructions. Repeated ones are loops in helper functions."""

from collections.abc import Callable
from typing import Final

from asmx.diagnostics import Problem
from asmx.ir.portable import Builder, Value
from asmx.ir.portable.control import counting
from asmx.ir.portable.types import I64, Type
from asmx.lift.contents import XMM_SIZE, filling
from asmx.lift.flags import Difference
from asmx.lift.locations import RAX, RCX, RDI, RSI
from asmx.lift.meanings.atomics import write_if
from asmx.lift.meanings.step import Meaning, Step


def _pointers(x: Step) -> dict[int, int]:
    """The register of each operand that is in memory."""
    bases = {n: x.memory(n).base for n in range(2) if x.is_memory(n)}
    if any(base is None or base.size != 8 for base in bases.values()):
        raise Problem("a string instruction with 32-bit addresses cannot be lifted", "use %rsi and %rdi")
    return {n: base.number for n, base in bases.items() if base is not None}


def _arguments(x: Step, pointers: dict[int, int]) -> list[Value]:
    """The address or the value of each operand. No segment prefix applies to %rdi."""
    by_register: dict[int, Callable[[int], Value]] = {RSI: x.address, RDI: lambda _: x.state.general(RDI)}
    return [by_register[pointers[n]](n) if n in pointers else x.read(n) for n in range(2)]


def _stride(x: Step) -> Value:
    return x.b.select(x.state.direction(), x.b.const(I64, -x.size(0)), x.size(0))


def _advance(x: Step, pointers: dict[int, int], distance: Value) -> None:
    for number in pointers.values():
        x.state.set_general(number, x.b.add(x.state.general(number), distance))


def _repeated_transfer(b: Builder, args: list[Value], type: Type, copies: bool) -> list[Value]:
    """Goes 16 bytes at a time where no element of them depends on another."""
    target, source, count, stride = args
    length = b.mul(count, stride)
    in_bulk = b.eq(stride, type.size)
    if copies:
        in_bulk = b.and_(in_bulk, b.not_(b.ult(b.sub(target, source), XMM_SIZE)))
    bulk = b.select(in_bulk, b.and_(length, -XMM_SIZE), 0)
    for unit, start, end, step in [
        (filling(type, XMM_SIZE), b.const(I64, 0), bulk, b.const(I64, XMM_SIZE)),
        (type, bulk, length, stride),
    ]:
        with counting(b, end, step, start) as offset:
            value = b.load(unit, b.add(source, offset)) if copies else b.splat(source, unit.lanes)
            b.store(b.add(target, offset), value)
    return []


def _transfer(x: Step) -> None:
    b, state, type, pointers = x.b, x.state, x.type(0), _pointers(x)
    target, source = _arguments(x, pointers)
    distance = stride = _stride(x)
    if not x.match.repeat:
        value = state.load(source, type) if 1 in pointers else source
        if 0 in pointers:
            state.store(target, value)
        else:
            x.write(0, value)
    elif 0 in pointers:
        count = state.general(RCX)
        name = f"rep_{x.match.form.mnemonic}_{type.name}"
        arguments = [target, source, count, stride]
        state.helpers.call(
            b, name, arguments, [], lambda b, args: _repeated_transfer(b, args, type, 1 in pointers)
        )
        distance = b.mul(count, stride)
    else:
        count = state.general(RCX)
        distance = b.mul(count, stride)
        # Only the last load shows. With a count of 0 there is none, so it reads a harmless place.
        last = b.select(b.ne(count, 0), b.add(source, b.sub(distance, stride)), state.helpers.scratch(b))
        write_if(x, b.ne(count, 0), RAX, b.load(type, last))
    if x.match.repeat:
        state.set_general(RCX, b.const(I64, 0))
    _advance(x, pointers, distance)


def _repeated_comparison(b: Builder, args: list[Value], type: Type, scans: bool, equal: bool) -> list[Value]:
    """Gives the number of elements compared, and the last two."""
    first, second, count, stride = args
    compared, left, right = b.variable(I64, "compared"), b.variable(type, "left"), b.variable(type, "right")
    test, step, done = b.new_block("test"), b.new_block("step"), b.new_block("done")
    b.jump(test)
    b.switch_to(test)
    b.branch(b.ne(b.get(compared), count), step, done)
    b.switch_to(step)
    offset = b.mul(b.get(compared), stride)
    b.set(left, first if scans else b.load(type, b.add(first, offset)))
    b.set(right, b.load(type, b.add(second, offset)))
    b.set(compared, b.add(b.get(compared), 1))
    b.branch((b.eq if equal else b.ne)(b.get(left), b.get(right)), test, done)
    b.switch_to(done)
    return [b.get(compared), b.get(left), b.get(right)]


def _compare(x: Step) -> None:
    b, state, type, pointers = x.b, x.state, x.type(0), _pointers(x)
    first, second = _arguments(x, pointers)
    distance = stride = _stride(x)
    scans = 0 not in pointers
    if x.match.repeat:
        count, equal = state.general(RCX), x.match.repeat == "rep"
        compared, left, right = state.helpers.call(
            b,
            f"{x.match.repeat}_{x.match.form.mnemonic}_{type.name}",
            [first, second, count, stride],
            [I64, type, type],
            lambda b, args: _repeated_comparison(b, args, type, scans, equal),
        )
        state.set_flags_unless_zero(count, Difference(left, right, None))
        state.set_general(RCX, b.sub(count, compared))
        distance = b.mul(compared, stride)
    else:
        state.set_flags(
            Difference(first if scans else state.load(first, type), state.load(second, type), None)
        )
    _advance(x, pointers, distance)


MEANINGS: Final[dict[str, Meaning]] = {
    "movs": _transfer,
    "stos": _transfer,
    "lods": _transfer,
    "cmps": _compare,
    "scas": _compare,
}
