"""The numbers of registers and flags, and sets of them as masks."""

from collections.abc import Iterable
from typing import Final

from asmx.isa.conventions import SYSCALL, SYSTEM_V
from asmx.isa.registers import VECTOR, Register, general
from asmx.lift.flags import TEST_NAMES

REGISTER_COUNT: Final = 16

# Locations, numbered as the bits of a mask. The general registers come first; each name is the first
# of its kind.
XMM_LOCATIONS: Final = 16
UPPER_LOCATIONS: Final = 32  # the upper halves of %ymm0 and on
FLAG_LOCATIONS: Final = 48  # in the order of `flags`: CF, PF, AF, ZF, SF, OF
DIRECTION_LOCATION: Final = 54
LOCATION_COUNT: Final = 55

NONE: Final = -1
RAX: Final = 0
RCX: Final = 1
RDX: Final = 2
RBX: Final = 3
RSP: Final = 4
RBP: Final = 5
RSI: Final = 6
RDI: Final = 7
R11: Final = 11
XMM0: Final = XMM_LOCATIONS
XMM1: Final = XMM_LOCATIONS + 1


def location_of(register: Register) -> int:
    return XMM_LOCATIONS + register.number if register.kind == VECTOR else register.number


def mask_of(locations: Iterable[int]) -> int:
    mask = 0
    for location in locations:
        mask |= 1 << location
    return mask


INTEGER_ARGUMENTS: Final = [location_of(register) for register in SYSTEM_V.integer_arguments]
FLOAT_ARGUMENTS: Final = [location_of(register) for register in SYSTEM_V.float_arguments]
SYSCALL_ARGUMENTS: Final = [location_of(register) for register in SYSCALL.integer_arguments[1:]]
SAVED_REGISTERS: Final = [location_of(register) for register in SYSTEM_V.callee_saved]

# %rsp is in none of these: how it crosses a call is settled by the analysis of the stack.
EVERYTHING: Final = (1 << LOCATION_COUNT) - 1 & ~(1 << RSP)
CALLEE_SAVED: Final = mask_of(SAVED_REGISTERS)
CHANGED_BY_C: Final = EVERYTHING & ~CALLEE_SAVED & ~(1 << DIRECTION_LOCATION)
CHANGED_BY_KERNEL: Final = mask_of([RAX, RCX, R11])
RESULTS: Final = mask_of([RAX, RDX, XMM0, XMM1])

# Parameters in this order need no moves when they are passed on to C.
_ORDER: Final = INTEGER_ARGUMENTS + [each for each in range(LOCATION_COUNT) if each not in INTEGER_ARGUMENTS]


def parameters_in(mask: int) -> list[int]:
    return [location for location in _ORDER if mask >> location & 1]


def locations_in(mask: int) -> list[int]:
    locations: list[int] = []
    while mask:
        lowest = mask & -mask
        locations.append(lowest.bit_length() - 1)
        mask ^= lowest
    return locations


def location_name(location: int) -> str:
    if location < XMM_LOCATIONS:
        return general(location).name
    if location < UPPER_LOCATIONS:
        return f"xmm{location - XMM_LOCATIONS}"
    if location < FLAG_LOCATIONS:
        return f"ymm{location - UPPER_LOCATIONS}_high"
    return "df" if location == DIRECTION_LOCATION else TEST_NAMES[location - FLAG_LOCATIONS]
