"""The registers, conventions and conditions of x86-64, as the code generator numbers them."""

from typing import Final

from asmx.backends.codegen.machine import FIRST_VECTOR, Convention, Registers, Target
from asmx.ir.portable import model
from asmx.isa import conventions
from asmx.isa.registers import REGISTERS, VECTOR, Register


def _numbers(registers: tuple[Register, ...]) -> list[int]:
    return [each.number + (FIRST_VECTOR if each.kind == VECTOR else 0) for each in registers]


def _named(names: str) -> list[int]:
    return _numbers(tuple([REGISTERS[name] for name in names.split()]))


def _convention(described: conventions.Convention, results: str) -> Convention:
    return Convention(
        (_numbers(described.integer_arguments), _numbers(described.float_arguments)),
        (_named(results), _named("xmm0 xmm1")),
        _numbers(described.callee_saved),
        described.positional,
        described.shadow_space,
    )


RAX: Final = 0
RCX: Final = 1
RDX: Final = 2
RBX: Final = 3
RSP: Final = 4
RBP: Final = 5
R10: Final = 10
SCRATCH: Final = 11

_GENERAL: Final = Registers(_named("rax rcx rdx rsi rdi r8 r9 r10"), _named("rbx r12 r13 r14 r15"), SCRATCH)
_VECTOR: Final = Registers(list(range(FIRST_VECTOR, FIRST_VECTOR + 15)), [], FIRST_VECTOR + 15)
_INTERNAL: Final = (_GENERAL.volatile, _VECTOR.volatile)

TARGET: Final = Target(
    _GENERAL,
    _VECTOR,
    {
        model.C: _convention(conventions.SYSTEM_V, "rax rdx"),
        model.WIN64: _convention(conventions.WIN64, "rax rdx"),
        model.INTERNAL: Convention(_INTERNAL, _INTERNAL, _GENERAL.kept),
    },
    syscall=_convention(conventions.SYSCALL, "rax rcx"),
    tail_register=R10,
    hoisted_leaves=4,
)

# Conditions, numbered as in an instruction. Flipping the low bit negates one.
CONDITION_NAMES: Final = [
    name for pair in ("o no", "b ae", "e ne", "be a", "s ns", "p np", "l ge", "le g") for name in pair.split()
]
BELOW: Final = 2
ABOVE_OR_EQUAL: Final = 3
EQUAL: Final = 4
NOT_EQUAL: Final = 5
BELOW_OR_EQUAL: Final = 6
ABOVE: Final = 7
PARITY: Final = 10
LESS: Final = 12
GREATER_OR_EQUAL: Final = 13
LESS_OR_EQUAL: Final = 14
GREATER: Final = 15
