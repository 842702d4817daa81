"""System calls, and the functions that carry out `trap` and `syscall`, in IR that all backends share."""

from collections.abc import Sequence
from typing import Final

from asmx.diagnostics import AsmxError, Problem
from asmx.ir.portable import ops
from asmx.ir.portable.builder import Builder
from asmx.ir.portable.model import C, Function, Module, Signature, Value
from asmx.ir.portable.types import I32, I64
from asmx.isa.system_calls import system_call_named

_UNBLOCK: Final = 1
_SIGNAL_SET_SIZE: Final = 8
SYSCALL_ARGS: Final = 7


def system_call(b: Builder, name: str, args: Sequence[Value | int]) -> Value:
    """One whose arguments are the same on both machines."""
    call = system_call_named(name)
    number = b.select(b.on_aarch64(), b.const(I64, call.aarch64_number), call.number)
    return b.syscall(number, [b.operand(I64, arg) for arg in args])


def add_trap_function(module: Module) -> Function:
    """Takes the signal as an i64, and never returns."""
    b = Builder(module.add_function("die_of_signal", Signature([I64], [])))
    b.function.cold = True
    signal = b.function.parameters[0]
    signal.name = "number"
    thread = system_call(b, "gettid", [])
    system_call(b, "tkill", [thread, signal])
    default_action = b.slot(32, "default_action")
    for offset in range(0, 32, 8):
        b.store(b.add(default_action, offset), b.const(I64, 0))
    system_call(b, "rt_sigaction", [signal, default_action, 0, _SIGNAL_SET_SIZE])
    signals = b.slot(_SIGNAL_SET_SIZE, "signals")
    b.store(signals, b.shl(b.const(I64, 1), b.sub(signal, 1)))
    system_call(b, "rt_sigprocmask", [_UNBLOCK, signals, 0, _SIGNAL_SET_SIZE])
    system_call(b, "tkill", [thread, signal])
    b.unreachable()
    b.finish()
    return b.function


def _add_syscall_function(module: Module) -> Function:
    """Undoes what libc's `syscall` does to the result and to errno."""
    for symbol in module.symbols():
        if symbol.exported and symbol.name in ("syscall", "__errno_location"):
            message = f"`{symbol.name}` cannot be exported: this backend needs libc's for system calls"
            raise AsmxError(module.sources.diagnose(symbol.position, Problem(message, "rename it")))
    b = Builder(module.add_function("system_call", Signature([I64] * SYSCALL_ARGS, [I64])))
    for parameter, name in zip(b.function.parameters, ["number", *"abcdef"], strict=True):
        parameter.name = name
    [errno] = b.call(module.imported("__errno_location"), [], Signature([], [I64], C))
    saved = b.load(I32, errno)
    [result] = b.call(module.imported("syscall"), b.function.parameters, Signature([I64], [I64], C, True))
    error = b.load(I32, errno)
    errno.name, saved.name, result.name, error.name = "error_address", "saved", "result", "error"
    b.store(errno, saved)
    b.return_([b.select(b.eq(result, -1), b.neg(b.zext(error, I64)), result)])
    b.finish()
    return b.function


class Hosted:
    """A module as a backend without machine instructions needs it: `module` is a copy with two more
    functions, if they are used. `syscall` takes all seven args.
    """

    def __init__(self, original: Module) -> None:
        self.module = module = Module(original.name, original.sources)
        module.functions = original.functions.copy()
        module.imports = original.imports.copy()
        module.data, module.aliases = original.data, original.aliases
        module.constructors, module.destructors = original.constructors, original.destructors
        module.x86_level = original.x86_level
        used = original.used_ops()
        self.trap = add_trap_function(module) if ops.TRAP in used else None
        self.syscall = _add_syscall_function(module) if self.trap or ops.SYSCALL in used else None
