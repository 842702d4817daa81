"""Calls from lifted code to functions that are not lifted."""

from typing import Final

from asmx.diagnostics import Problem
from asmx.ir.portable import Signature, Symbol, Value
from asmx.ir.portable.model import C
from asmx.ir.portable.types import I32, I64
from asmx.lift.adapters import ADAPTED, adapted_call
from asmx.lift.frames import WORD
from asmx.lift.liveness import possible_part, sure_part
from asmx.lift.locations import (
    CHANGED_BY_C,
    NONE,
    RSP,
    SAVED_REGISTERS,
    XMM0,
)
from asmx.lift.machine import Machine
from asmx.lift.prototypes import LONG_JUMPS, REFUSED, SET_JUMPS, likeliest_results, place_results
from asmx.lift.routines import Node

# A `jmp_buf` of the program holds its saved registers and the address of a record in the frame of the lifted
# function. The record has the address of that `jmp_buf`, and then one of the machine's own.
_RECORD_POINTER: Final = WORD * (len(SAVED_REGISTERS) + 1)
_OWN_BUFFER: Final = 16
_RECORD_SIZE: Final = _OWN_BUFFER + 312


def call_library(machine: Machine, node: Node, pointer: Value | None) -> None:
    """`pointer` is the callee if the node names none."""
    b, plan = machine.b, node.plan
    assert plan is not None
    prototype = plan.prototype
    name = machine.context.program.symbols.name(node.run.symbol) if pointer is None else ""
    if name in REFUSED:
        raise Problem(
            f"a call of `{name}` cannot be lifted", "only the native x86-64 backend can run it", name
        )
    args = _arguments(machine, node)
    live = possible_part(node.live_after)
    types = (
        prototype.results if prototype is not None else likeliest_results(sure_part(node.live_after), live)
    )
    if prototype is not None:
        signature = Signature(prototype.parameters[: prototype.fixed], types, C, prototype.is_variadic)
    else:
        signature = Signature([arg.type for arg in args], types, C, variadic=True)

    if name in SET_JUMPS:
        results = [_set_jump(machine, name, args, live)]
    elif name in LONG_JUMPS:
        results = _long_jump(machine, args)
    elif name in ADAPTED:
        results = [adapted_call(b, machine.helpers, name, args, signature)][: len(types)]
    else:
        callee: Symbol | Value = pointer or machine.context.image.address(node.run.symbol)[0]
        results = b.call(callee, args, signature)
    machine.forget(live & CHANGED_BY_C)
    for (location, _), result in zip(place_results(types), results, strict=True):
        machine.set(location, result)


def _arguments(machine: Machine, node: Node) -> list[Value]:
    b, plan = machine.b, node.plan
    assert plan is not None
    address = b.add(machine.general(RSP), WORD if node.run.is_tail else 0)
    args: list[Value] = []
    for location, type in plan.arguments + [(NONE, I64)] * (node.words - plan.words):
        if location == NONE:
            args.append(machine.load(address, type))
            address = b.add(address, WORD)
        else:
            args.append(
                machine.general(location) if location < XMM0 else machine.vector(location - XMM0, type)
            )
    return args


def _set_jump(machine: Machine, name: str, args: list[Value], live: int) -> Value:
    b = machine.b
    record = b.slot(_RECORD_SIZE, "jump_record")
    kept = [
        (WORD * index, each)
        for index, each in enumerate([*SAVED_REGISTERS, RSP])
        if (live | 1 << RSP) >> each & 1
    ]
    for offset, register in kept:
        b.store(b.add(args[0], offset), machine.general(register))
    b.store(b.add(args[0], _RECORD_POINTER), record)
    b.store(record, args[0], volatile=True)
    saves_mask = b.trunc(args[1], I32) if name == "__sigsetjmp" else b.const(I32, name == "setjmp")
    signature = Signature([I64, I32], [I32], C, returns_twice=True)
    function = machine.context.module.imported("__sigsetjmp")
    result = b.call(function, [b.add(record, _OWN_BUFFER), saves_mask], signature)[0]
    buffer = b.load(I64, record, volatile=True)
    for offset, register in kept:
        machine.set_general(register, b.load(I64, b.add(buffer, offset), volatile=True))
    return b.zext(result, I64)


def _long_jump(machine: Machine, args: list[Value]) -> list[Value]:
    b = machine.b
    record = b.load(I64, b.add(args[0], _RECORD_POINTER))
    b.store(record, args[0], volatile=True)
    function = machine.context.module.imported("siglongjmp")
    return b.call(function, [b.add(record, _OWN_BUFFER), b.trunc(args[1], I32)], Signature([I64, I32], [], C))
