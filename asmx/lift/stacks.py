"""Whole stacks, for the routines whose need has no bound.

Each entry from C takes one and gives it back, so threads and signal handlers need nothing more. One spare
is kept, which makes a callback cost two atomic exchanges.
"""

from typing import Final

from asmx.ir.portable import Builder, Value, ops
from asmx.ir.portable.control import choose, when
from asmx.ir.portable.types import I64
from asmx.lift.context import Context
from asmx.lift.system_calls import call_by_name

STACK_SIZE: Final = 64 << 20
_GUARD: Final = 1 << 20
_SLACK: Final = 1 << 16  # above the top, for calls that read more arguments than there are
_WHOLE: Final = _GUARD + STACK_SIZE + _SLACK
_READ_AND_WRITE: Final = 3
_PRIVATE_ANONYMOUS_UNRESERVED: Final = 0x4022


def take_stack(b: Builder, context: Context) -> Value:
    """Gives its top."""
    helpers = context.helpers

    def body(b: Builder, _: list[Value]) -> list[Value]:
        def map_new() -> Value:
            start = call_by_name(b, helpers, "mmap", [0, _WHOLE, 0, _PRIVATE_ANONYMOUS_UNRESERVED, -1, 0])
            failed = call_by_name(
                b, helpers, "mprotect", [b.add(start, _GUARD), _WHOLE - _GUARD, _READ_AND_WRITE]
            )
            b.trap_if(b.ne(failed, 0), ops.SIGSEGV)
            return b.add(start, _GUARD + STACK_SIZE)

        spare = b.atomic(ops.ATOMIC_SWAP, helpers.scratch(b, "spare_stack"), b.const(I64, 0))
        return [choose(b, b.eq(spare, 0), map_new, lambda: spare)]

    return helpers.call(b, "take_stack", [], [I64], body)[0]


def release_stack(b: Builder, context: Context, top: Value) -> None:
    helpers = context.helpers

    def body(b: Builder, args: list[Value]) -> list[Value]:
        spare = b.atomic(ops.ATOMIC_SWAP, helpers.scratch(b, "spare_stack"), args[0])
        start = b.sub(spare, _GUARD + STACK_SIZE)
        with when(b, b.ne(spare, 0)):
            call_by_name(b, helpers, "munmap", [start, _WHOLE])
        return []

    helpers.call(b, "release_stack", [top], [], body)
