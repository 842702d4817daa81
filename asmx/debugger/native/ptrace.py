"""The ptrace system call, and the layout of what it transfers on x86-64."""

import ctypes
import os
import signal
import struct
from contextlib import suppress
from typing import Final, NamedTuple

TRACEME: Final = 0
POKEUSER: Final = 6
CONT: Final = 7
SINGLESTEP: Final = 9
SYSCALL: Final = 24
SETOPTIONS: Final = 0x4200
_GETREGS: Final = 12
_SETREGS: Final = 13
_GETEVENTMSG: Final = 0x4201
_GETSIGINFO: Final = 0x4202
_GETREGSET: Final = 0x4204
_SETREGSET: Final = 0x4205
_GET_RSEQ_CONFIGURATION: Final = 0x420F

EVENT_FORK: Final = 1
EVENT_VFORK: Final = 2
EVENT_CLONE: Final = 3
EVENT_EXEC: Final = 4
EVENT_EXIT: Final = 6
# Report those events, mark system call stops, and kill the program if its tracer dies.
OPTIONS: Final = 0b1011111 | 1 << 20
# Wait for threads too, but only for the calling thread's own.
WAIT_FLAGS: Final = 0x40000000 | 0x20000000
DEBUG_REGISTERS: Final = 848  # their offset in `struct user`
SI_KERNEL: Final = 0x80  # the cause of `int3` and of protection faults, which have no address

_NAMES: Final = (
    "r15", "r14", "r13", "r12", "rbp", "rbx", "r11", "r10", "r9", "r8", "rax", "rcx", "rdx", "rsi", "rdi",
    "orig_rax", "rip", "cs", "rflags", "rsp", "ss", "fs_base", "gs_base", "ds", "es", "fs", "gs",
)  # fmt: skip
_REGISTERS: Final = struct.Struct(f"<{len(_NAMES)}Q")
_SIGNAL_INFO: Final = struct.Struct("<i4xi4xQ")
_NT_X86_XSTATE: Final = 0x202
_MAX_XSTATE: Final = 1 << 14
_ADDR_NO_RANDOMIZE: Final = 0x40000

_libc = ctypes.CDLL(None, use_errno=True)
_libc.ptrace.argtypes = [ctypes.c_long, ctypes.c_long, ctypes.c_void_p, ctypes.c_void_p]
_libc.ptrace.restype = ctypes.c_long


class SignalInfo(NamedTuple):
    """From a `siginfo_t`: the signal, the code for its cause, and the address at fault."""

    number: int
    code: int
    address: int


def request(kind: int, thread: int, address: int = 0, data: object = 0) -> None:
    if _libc.ptrace(kind, thread, address, data) == -1:
        raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))


def fix_addresses() -> None:
    """The next program of this process lies at the same addresses in every run."""
    _libc.personality(_ADDR_NO_RANDOMIZE)


def stop_thread(process: int, thread: int) -> None:
    _libc.tgkill(process, thread, signal.SIGSTOP)


def _fetch(kind: int, thread: int, size: int) -> bytes:
    buffer = ctypes.create_string_buffer(size)
    request(kind, thread, 0, buffer)
    return buffer.raw


def registers(thread: int) -> dict[str, int]:
    return dict(zip(_NAMES, _REGISTERS.unpack(_fetch(_GETREGS, thread, _REGISTERS.size)), strict=True))


def set_registers(thread: int, values: dict[str, int]) -> None:
    request(_SETREGS, thread, 0, _REGISTERS.pack(*[values[name] for name in _NAMES]))


def extended_state(thread: int) -> bytes:
    """The floating-point and vector registers, as XSAVE lays them out."""
    buffer = ctypes.create_string_buffer(_MAX_XSTATE)
    vector = (ctypes.c_size_t * 2)(ctypes.addressof(buffer), _MAX_XSTATE)
    request(_GETREGSET, thread, _NT_X86_XSTATE, vector)
    return ctypes.string_at(buffer, vector[1])


def set_extended_state(thread: int, state: bytes) -> None:
    buffer = ctypes.create_string_buffer(state)
    request(_SETREGSET, thread, _NT_X86_XSTATE, (ctypes.c_size_t * 2)(ctypes.addressof(buffer), len(state)))


def scheduling_area(thread: int) -> tuple[int, int]:
    """The address and size of the memory where the kernel notes which processor runs the thread (rseq)."""
    buffer = ctypes.create_string_buffer(12)
    with suppress(OSError):  # before Linux 5.13
        request(_GET_RSEQ_CONFIGURATION, thread, len(buffer), buffer)
    address, size = struct.unpack("<QI", buffer.raw)
    return address, size


def event_message(thread: int) -> int:
    return int.from_bytes(_fetch(_GETEVENTMSG, thread, 8), "little")


def signal_info(thread: int) -> SignalInfo:
    return parse_signal_info(_fetch(_GETSIGINFO, thread, 128))


def parse_signal_info(data: bytes) -> SignalInfo:
    return SignalInfo(*_SIGNAL_INFO.unpack_from(data))
