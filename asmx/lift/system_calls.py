"""The system calls of Linux on x86-64, made on whichever machine runs the lifted code."""

from collections.abc import Callable
from typing import Final

from asmx.diagnostics import Problem
from asmx.ir.portable import Builder, Signature, Value, ops
from asmx.ir.portable.control import choose, copy, when
from asmx.ir.portable.model import C
from asmx.ir.portable.system import system_call
from asmx.ir.portable.types import I32, I64
from asmx.isa.system_calls import SystemCall, system_call_named, system_calls
from asmx.lift.aarch64_arguments import converted_call, file_control
from asmx.lift.helpers import Helpers
from asmx.lift.locations import NONE, SYSCALL_ARGUMENTS

NEVER_RETURN: Final = (15, 60, 231)  # rt_sigreturn, exit and exit_group

_UNASSIGNED: Final = 512  # no call has this number or a higher one
_SIGSYS: Final = 31
_EINVAL: Final = 22
_ENOSYS: Final = 38
_F_GETFD: Final = 1
_SA_RESTORER: Final = 0x0400_0000
# The handler, flags and mask in the kernel's `struct sigaction` and in the C library's.
_ACTION_FIELDS: Final = [(I64, 0, 0), (I32, 8, 136), (I64, 24, 8)]
_ACTION_SIZE: Final = 152


def argument_count(number: int) -> int:
    found = system_calls().get(number)
    return len(SYSCALL_ARGUMENTS) if found is None else found.argument_count


def call_by_number(b: Builder, helpers: Helpers, number: int, rax: Value, args: list[Value]) -> Value:
    """`number` is NONE if only `rax` tells."""
    if number == NONE:
        return helpers.call(b, "syscall", [rax, *args], [I64], lambda b, args: _any_call(b, helpers, args))[0]
    if number >= _UNASSIGNED:
        return b.const(I64, -_ENOSYS)
    if number not in system_calls():
        raise Problem(f"system call {number} cannot be lifted", "only the native x86-64 backend can make it")
    return _call(b, helpers, system_calls()[number], args)


def call_by_name(b: Builder, helpers: Helpers, name: str, args: list[Value | int]) -> Value:
    return _call(b, helpers, system_call_named(name), [b.operand(I64, arg) for arg in args])


def errno_address(b: Builder, helpers: Helpers) -> Value:
    return b.call(helpers.module.imported("__errno_location"), [], Signature([], [I64], C))[0]


def _call(b: Builder, helpers: Helpers, call: SystemCall, args: list[Value]) -> Value:
    if call.recipe == "-":
        return system_call(b, call.name, args)
    return helpers.call(b, call.name, args, [I64], lambda b, args: [_adapted(b, helpers, call, args)])[0]


def _adapted(b: Builder, helpers: Helpers, call: SystemCall, args: list[Value]) -> Value:
    if call.name in _ON_BOTH:
        return _ON_BOTH[call.name](b, helpers, args)

    def make(args: list[Value]) -> Value:
        return b.syscall(b.const(I64, call.aarch64_number), args)

    def on_aarch64() -> Value:
        if call.recipe == "*":
            return _ON_AARCH64[call.name](b, helpers, args, make)
        return converted_call(b, call.recipe, args, make)

    return choose(b, b.on_aarch64(), on_aarch64, lambda: b.syscall(b.const(I64, call.number), args))


def _any_call(b: Builder, helpers: Helpers, parameters: list[Value]) -> list[Value]:
    number, args = b.trunc(parameters[0], I32), parameters[1:]
    cases = {each: b.new_block(call.name) for each, call in system_calls().items()}
    unknown = b.new_block("unknown")
    b.switch(number, cases, unknown)
    for each, call in system_calls().items():
        b.switch_to(cases[each], sealed=True)
        b.return_([_call(b, helpers, call, args[: call.argument_count])])
    b.switch_to(unknown, sealed=True)
    b.trap_if(b.ult(number, _UNASSIGNED), _SIGSYS)
    return [b.const(I64, -_ENOSYS)]


_Make = Callable[[list[Value]], Value]


def _duplicate(b: Builder, helpers: Helpers, args: list[Value], make: _Make) -> Value:
    """Unlike `dup3`, `dup2` takes the same descriptor twice."""

    def check() -> Value:
        flags = call_by_name(b, helpers, "fcntl", [args[0], _F_GETFD, 0])
        return b.select(b.slt(flags, 0), flags, b.zext(b.trunc(args[0], I32), I64))

    is_same = b.eq(b.trunc(args[0], I32), b.trunc(args[1], I32))
    return choose(b, is_same, check, lambda: make([*args, b.const(I64, 0)]))


def _alarm(b: Builder, helpers: Helpers, args: list[Value], make: _Make) -> Value:
    new, old = b.slot(32, "timer"), b.slot(32, "old_timer")
    for at in (0, 8, 24):
        b.store(b.add(new, at), b.const(I64, 0))
    b.store(b.add(new, 16), b.zext(b.trunc(args[0], I32), I64))
    make([b.const(I64, 0), new, old])
    seconds, microseconds = b.load(I64, b.add(old, 16)), b.load(I64, b.add(old, 24))
    least = b.select(b.eq(seconds, 0), b.const(I64, 1), 500_000)
    return b.add(seconds, b.zext(b.ule(least, microseconds), I64))


def _time(b: Builder, helpers: Helpers, args: list[Value], make: _Make) -> Value:
    time = b.slot(16, "time")
    make([b.const(I64, 0), time])
    with when(b, b.ne(args[0], 0)):
        copy(b, I64, args[0], 0, time, 0)
    return b.load(I64, time)


def _set_action(b: Builder, helpers: Helpers, args: list[Value]) -> Value:
    """A handler must return into real code, which the C library has and lifted code has not."""
    signal, new, old, mask_size = args
    given, found = b.slot(_ACTION_SIZE, "action"), b.slot(_ACTION_SIZE, "old_action")

    def convert() -> Value:
        for at in range(0, _ACTION_SIZE, 8):
            b.store(b.add(given, at), b.const(I64, 0))
        for type, offset, at in _ACTION_FIELDS:
            copy(b, type, given, at, new, offset)
        b.store(b.add(given, 136), b.and_(b.load(I32, b.add(new, 8)), ~_SA_RESTORER))
        return given

    def convert_back() -> Value:
        with when(b, b.ne(old, 0)):
            for at in (8, 16):
                b.store(b.add(old, at), b.const(I64, 0))
            for type, at, offset in _ACTION_FIELDS:
                copy(b, type, old, at, found, offset)
        return b.const(I64, 0)

    def call() -> Value:
        action = choose(b, b.ne(new, 0), convert, lambda: new)
        function = helpers.module.imported("sigaction")
        failed = b.call(function, [signal, action, found], Signature([I64] * 3, [I32], C))[0]
        return choose(
            b,
            b.eq(failed, 0),
            convert_back,
            lambda: b.neg(b.zext(b.load(I32, errno_address(b, helpers)), I64)),
        )

    return choose(b, b.eq(mask_size, 8), call, lambda: b.const(I64, -_EINVAL))


def _return_from_signal(b: Builder, helpers: Helpers, args: list[Value]) -> Value:
    """Handlers return through the C library, so a program gets here only without a signal."""
    b.trap(ops.SIGSEGV)
    return b.const(I64, 0)


_ON_AARCH64: Final[dict[str, Callable[[Builder, Helpers, list[Value], _Make], Value]]] = {
    "fcntl": lambda b, _, args, make: file_control(b, args, make),
    "dup2": _duplicate,
    "alarm": _alarm,
    "time": _time,
}
_ON_BOTH: Final[dict[str, Callable[[Builder, Helpers, list[Value]], Value]]] = {
    "rt_sigaction": _set_action,
    "rt_sigreturn": _return_from_signal,
    # The child of a real `vfork` would return from its parent's frames.
    "vfork": lambda b, helpers, _: call_by_name(b, helpers, "fork", []),
}
