"""What the functions of the C library take and give, and which registers and stack words a call passes."""

import re
from functools import cache
from typing import Final

from asmx.ir.portable.types import F32, F64, I64, Type, vector
from asmx.isa.conventions import SYSTEM_V, Convention, assign_registers
from asmx.isa.libc import fixed_count, letters_of
from asmx.lift.adapters import ADAPTED
from asmx.lift.locations import FLOAT_ARGUMENTS, INTEGER_ARGUMENTS, NONE, RAX, RDX, XMM0, XMM1, location_of

WHOLE_VECTOR: Final = vector(F64, 2)

_TYPES: Final = {"i": I64, "d": F64, "f": F32}
_CONVERSION: Final = re.compile(rb"%[-+ #0'I]*(\*|\d*)(?:\.(\*|\d*))?(?:hh|ll|[hljztqZ])?(.?)", re.DOTALL)
# Lifted code keeps its stack and its place in the code where these cannot see them.
REFUSED: Final = (
    "getcontext", "setcontext", "makecontext", "swapcontext", "__pthread_register_cancel", "fesetround",
    "fesetenv", "feenableexcept", "__tls_get_addr", "__cxa_throw", "_Unwind_Resume",
)  # fmt: skip
SET_JUMPS: Final = ("setjmp", "_setjmp", "__sigsetjmp")
LONG_JUMPS: Final = ("longjmp", "_longjmp", "siglongjmp", "__longjmp_chk")

Argument = tuple[int, Type]  # a location, or NONE for the next word of the stack


class Prototype:
    def __init__(self, result: str, parameters: str) -> None:
        self.returns = result != "!"
        self.results = [_TYPES[letter] for letter in result.strip("v!")]
        self.parameters = [_TYPES[letter] for letter in parameters if letter in _TYPES]
        self.fixed = fixed_count(parameters)
        self.is_variadic = self.fixed < len(parameters)
        self.is_open = parameters.endswith(("*", "%"))
        self.has_format = parameters.endswith("%")


class CallPlan:
    """One call of a function that is not lifted. If it is not `exact`, it passes all that might be meant."""

    def __init__(self, prototype: Prototype | None, arguments: list[Argument], exact: bool) -> None:
        self.prototype = prototype
        self.arguments = arguments
        self.exact = exact
        self.words = sum(1 for location, _ in arguments if location == NONE)

    def results(self) -> list[Argument]:
        return place_results(self.prototype.results) if self.prototype is not None else []


@cache
def prototype_of(name: str) -> Prototype | None:
    letters = letters_of(name)
    return Prototype(*letters) if letters is not None else None


def needs_own_call(name: str) -> bool:
    """Whether a call through a pointer must be told from others to be right on every machine."""
    prototype = prototype_of(name)
    if prototype is None:
        return False
    return name in ADAPTED or name in LONG_JUMPS or prototype.results not in ([], [I64])


def plan_call(prototype: Prototype | None, format: bytes | None, float_count: int) -> CallPlan:
    """`float_count` is the number in %al, if that is known."""
    if prototype is None:
        unknown = [I64] * len(INTEGER_ARGUMENTS) + [WHOLE_VECTOR] * len(FLOAT_ARGUMENTS)
        return CallPlan(None, place_arguments(unknown), False)
    more = [] if not prototype.is_open else None if format is None else _formatted(format)
    if more is not None:
        return CallPlan(prototype, place_arguments(prototype.parameters + more), True)
    if not prototype.has_format:
        float_count = 0
    elif not 0 <= float_count <= len(FLOAT_ARGUMENTS):
        float_count = len(FLOAT_ARGUMENTS)
    return CallPlan(prototype, place_arguments([I64] * len(INTEGER_ARGUMENTS) + [F64] * float_count), False)


def place_arguments(types: list[Type], convention: Convention = SYSTEM_V) -> list[Argument]:
    registers = assign_registers(convention, [type.is_float for type in types])
    return [(location_of(each) if each else NONE, type) for each, type in zip(registers, types, strict=True)]


def place_results(types: list[Type]) -> list[Argument]:
    integers, floats = iter([RAX, RDX]), iter([XMM0, XMM1])
    return [(next(floats if type.is_float else integers), type) for type in types]


def likeliest_results(sure: int, possible: int) -> list[Type]:
    """C has room for two of the four result registers. The masks say which are wanted."""
    chosen: list[int] = []
    for mask in (sure, possible):
        for needed in ([RAX], [XMM0], [RAX, RDX], [XMM0, XMM1]):
            merged = sorted({*chosen, *needed})
            if mask >> needed[-1] & 1 and len(merged) <= 2:
                chosen = merged
        if chosen == [XMM0]:
            # AArch64 would return a pair of an integer and a float in other registers.
            return [WHOLE_VECTOR]
    return [I64 if location < XMM0 else F64 for location in chosen]


def _formatted(format: bytes) -> list[Type] | None:
    types: list[Type] = []
    for width, precision, conversion in _CONVERSION.findall(format):
        types += [I64] * [width, precision].count(b"*")
        if conversion and conversion in b"aAeEfFgG":
            types.append(F64)
        elif conversion and conversion in b"diouxXbBcCsSpn":
            types.append(I64)
        elif conversion not in (b"%", b"m"):
            return None
    return types
