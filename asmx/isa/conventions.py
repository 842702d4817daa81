"""The calling conventions of x86-64, as data."""

from typing import Final, NamedTuple

from asmx.isa.registers import REGISTERS, Register, vector


class Convention(NamedTuple):
    name: str
    integer_arguments: tuple[Register, ...]
    float_arguments: tuple[Register, ...]
    callee_saved: tuple[Register, ...]
    # Bytes that the caller leaves for the callee between the return address and the stack arguments.
    shadow_space: int
    # Whether argument N takes register N of its class, using up that of the other class too.
    positional: bool


def _named(names: str) -> tuple[Register, ...]:
    return tuple([REGISTERS[name] for name in names.split()])


def _vectors(start: int, stop: int) -> tuple[Register, ...]:
    return tuple([vector(number) for number in range(start, stop)])


SYSTEM_V: Final = Convention(
    "System V", _named("rdi rsi rdx rcx r8 r9"), _vectors(0, 8), _named("rbx rbp r12 r13 r14 r15"), 0, False
)
WIN64: Final = Convention(
    "win64",
    _named("rcx rdx r8 r9"),
    _vectors(0, 4),
    _named("rbx rbp rsi rdi r12 r13 r14 r15") + _vectors(6, 16),
    32,
    True,
)
SYSCALL: Final = Convention("syscall", _named("rax rdi rsi rdx r10 r8 r9"), (), (), 0, False)


def assign_registers(convention: Convention, floats: list[bool]) -> list[Register | None]:
    """The register of each argument, or None for one on the stack."""
    registers: list[Register | None] = []
    used = {False: 0, True: 0}
    for at, is_float in enumerate(floats):
        choices = convention.float_arguments if is_float else convention.integer_arguments
        number = at if convention.positional else used[is_float]
        registers.append(choices[number] if number < len(choices) else None)
        used[is_float] += 1
    return registers
