"""Hints, fences, faults, and what a program may ask about its processor."""

from typing import Final

from asmx.diagnostics import Problem
from asmx.ir.portable import Builder, Value, ops
from asmx.ir.portable.system import system_call
from asmx.ir.portable.types import I8, I32, I64
from asmx.lift.flags import CF, Known
from asmx.lift.locations import RAX, RBX, RCX, RDX
from asmx.lift.meanings.step import Meaning, Step

# For each leaf of `cpuid` and each register, the bits of the features that are lifted.
FEATURE_BITS: Final = {
    (1, RCX): {
        "SSE3": 0, "PCLMULQDQ": 1, "SSSE3": 9, "FMA": 12, "CMPXCHG16B": 13, "SSE4_1": 19, "SSE4_2": 20,
        "MOVBE": 22, "POPCNT": 23, "AES": 25, "OSXSAVE": 27, "AVX": 28, "F16C": 29, "RDRAND": 30,
    },
    (1, RDX): {"TSC": 4, "CX8": 8, "CMOV": 15, "CLFSH": 19, "SSE": 25, "SSE2": 26},
    (7, RBX): {
        "BMI1": 3, "AVX2": 5, "BMI2": 8, "RDSEED": 18, "ADX": 19, "CLFLUSHOPT": 23, "CLWB": 24, "SHA": 29,
    },
    (7, RCX): {"VAES": 9, "VPCLMULQDQ": 10},
    (0x8000_0001, RCX): {"LAHF": 0, "LZCNT": 5, "PREFETCHW": 8},
    (0x8000_0001, RDX): {"SYSCALL": 11, "RDTSCP": 27, "X64": 29},
}  # fmt: skip
_VENDOR: Final = b"AsmX  Lifted"
_BRAND: Final = b"AsmX portable x86-64".ljust(48, b"\0")
_ENABLED_STATE: Final = 0b111  # in XCR0: x87, whose bit is always set, SSE and AVX
_LEGACY_SYSTEM_CALL: Final = 0x80
_CLOCK_MONOTONIC: Final = 1


def _word(text: bytes, index: int) -> int:
    return int.from_bytes(text[4 * index : 4 * index + 4], "little")


_IDENTITY: Final = {
    (0, RAX): 7,
    **{(0, register): _word(_VENDOR, index) for index, register in enumerate([RBX, RDX, RCX])},
    (1, RAX): 0x600,  # family 6
    (1, RBX): 0x800,  # cache lines of 64 bytes
    (0x8000_0000, RAX): 0x8000_0004,
    **{
        (0x8000_0002 + index // 4, [RAX, RBX, RCX, RDX][index % 4]): _word(_BRAND, index)
        for index in range(12)
    },
    **{place: sum(1 << bit for bit in bits.values()) for place, bits in FEATURE_BITS.items()},
}


def _identity(b: Builder, args: list[Value]) -> list[Value]:
    leaf, subleaf = args
    results = [b.const(I32, 0)] * 4
    for (number, register), value in _IDENTITY.items():
        asked = b.and_(b.eq(leaf, number), b.eq(subleaf, 0)) if number == 7 else b.eq(leaf, number)
        results[register] = b.select(asked, b.const(I32, value), results[register])
    return results


def _identify(x: Step) -> None:
    args = [x.implicit(RAX, I32), x.implicit(RCX, I32)]
    x.b.fence()
    for register, value in enumerate(x.state.helpers.call(x.b, "cpuid", args, [I32] * 4, _identity)):
        x.set_implicit(register, value)


def _set_halves(x: Step, value: Value) -> None:
    x.set_implicit(RAX, x.b.trunc(value, I32))
    x.set_implicit(RDX, x.b.trunc(x.b.lshr(value, 32), I32))


def _enabled_state(x: Step) -> None:
    x.b.trap_if(x.b.ne(x.implicit(RCX, I32), 0), ops.SIGSEGV)
    _set_halves(x, x.b.const(I64, _ENABLED_STATE))


def _nanoseconds(b: Builder, _: list[Value]) -> list[Value]:
    time = b.slot(16, "time")
    system_call(b, "clock_gettime", [_CLOCK_MONOTONIC, time])
    return [b.add(b.mul(b.load(I64, time), 1_000_000_000), b.load(I64, b.add(time, 8)))]


def _processor_number(b: Builder, _: list[Value]) -> list[Value]:
    place = b.slot(8, "place")
    system_call(b, "getcpu", [place, b.add(place, 4), 0])
    return [b.or_(b.load(I32, place), b.shl(b.load(I32, b.add(place, 4)), 12))]


def _read_time(x: Step) -> None:
    _set_halves(x, x.state.helpers.call(x.b, "rdtsc", [], [I64], _nanoseconds)[0])


def _read_time_and_processor(x: Step) -> None:
    _read_time(x)
    x.set_implicit(RCX, x.state.helpers.call(x.b, "processor_number", [], [I32], _processor_number)[0])


def _random_bytes(b: Builder, _: list[Value]) -> list[Value]:
    random = b.slot(8, "random")
    b.store(random, b.const(I64, 0))
    count = system_call(b, "getrandom", [random, 8, 0])
    return [b.load(I64, random), count]


def _read_random(x: Step) -> None:
    random, count = x.state.helpers.call(x.b, "rdrand", [], [I64, I64], _random_bytes)
    x.write(0, x.b.trunc(random, x.type(0)))
    x.state.set_flags(Known({CF: x.b.eq(count, 8)}))


def _hint(x: Step) -> None:
    """It changes only how long a program takes."""


def _flush(x: Step) -> None:
    """A flush faults like a load."""
    x.b.load(I8, x.address(0), volatile=True)


def _fence(strength: int) -> Meaning:
    return lambda x: x.b.fence(strength)


def _fault(signal: int) -> Meaning:
    return lambda x: x.b.trap(signal)


def _interrupt(x: Step) -> None:
    if x.immediate() == _LEGACY_SYSTEM_CALL:
        raise Problem("the 32-bit system calls of `int $0x80` cannot be lifted", "use `syscall`")
    x.b.trap(ops.SIGTRAP if x.immediate() == 3 else ops.SIGSEGV)


MEANINGS: Final[dict[str, Meaning]] = {
    **dict.fromkeys(["nop", "endbr32", "endbr64", "prefetch", "prefetchw", "prefetchnta"], _hint),
    **dict.fromkeys(["prefetcht0", "prefetcht1", "prefetcht2"], _hint),
    **dict.fromkeys(["clflush", "clflushopt", "clwb"], _flush),
    # The fence of `pause` makes a loop that waits read its memory again.
    **dict.fromkeys(["lfence", "sfence", "pause"], _fence(ops.LIGHT_FENCE)),
    "mfence": _fence(ops.FULL_FENCE),
    **dict.fromkeys(["ud0", "ud1", "ud2"], _fault(ops.SIGILL)),
    **dict.fromkeys(["int1", "int3"], _fault(ops.SIGTRAP)),
    "hlt": _fault(ops.SIGSEGV),
    "int": _interrupt,
    "cpuid": _identify,
    "xgetbv": _enabled_state,
    "rdtsc": _read_time,
    "rdtscp": _read_time_and_processor,
    "rdrand": _read_random,
    "rdseed": _read_random,
}
