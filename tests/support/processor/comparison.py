"""Compares what the processor did with what a backend did, but for what x86 leaves undefined."""

import math
import struct
from collections.abc import Iterator
from pathlib import Path

from iced_x86 import Decoder, RflagsBits

from asmx.isa.instruction import Immediate, Instruction
from asmx.isa.matcher import Match, match
from asmx.isa.registers import Register, general
from asmx.lift.locations import RCX
from tests.support.processor import programs
from tests.support.processor.backends import Backend
from tests.support.processor.cases import Case, code_of
from tests.support.processor.states import FLAGS, MEMORY, SIGNAL, SIZE, VECTORS, get

_CARRY, _OVERFLOW = 0x1, 0x800
_FLAG_BITS = {
    RflagsBits.CF: _CARRY, RflagsBits.PF: 0x4, RflagsBits.AF: 0x10, RflagsBits.ZF: 0x40, RflagsBits.SF: 0x80,
    RflagsBits.OF: _OVERFLOW,
}  # fmt: skip
_SHIFTS = {"shl", "shr", "sar", "rol", "ror", "rcl", "rcr", "shld", "shrd"}
_FIELDS = [
    *((general(number).name, 8 * number, 8) for number in range(16)),
    ("flags", FLAGS, 8),
    *((f"ymm{number}", VECTORS + 32 * number, 32) for number in range(16)),
    *((f"memory+{start - MEMORY}", start, 32) for start in range(MEMORY, SIZE, 32)),
]


def flag_use(instruction: Instruction) -> tuple[int, int, int]:
    """The bits of %rflags that it reads, that it may change, and that it may leave undefined."""
    decoded = Decoder(64, code_of(instruction)).decode()
    masks = decoded.rflags_read, decoded.rflags_modified, decoded.rflags_undefined
    reads, changes, undefined = (
        sum(bit for flag, bit in _FLAG_BITS.items() if mask & flag) for mask in masks
    )
    return reads, changes, undefined


def undefined_after(instruction: Instruction, undefined: int) -> int:
    """The flags that are undefined after it in some state, given those that were before."""
    _, changes, leaves = flag_use(instruction)
    form = match(instruction).form
    if form.mnemonic in _SHIFTS:
        return undefined | leaves | (_CARRY | _OVERFLOW if form.slots[0].size < 4 else 0)
    return undefined & ~changes | leaves


def _after_shift(instruction: Instruction, before: bytes) -> int | None:
    """The undefined flags depend on the count. None if the result is undefined too."""
    found, undefined = match(instruction), flag_use(instruction)[2]
    count, bits, name = found.operands[-1], 8 * found.form.slots[0].size, found.form.mnemonic
    places = (count.addend if isinstance(count, Immediate) else before[8 * RCX]) % max(bits, 32)
    if places > bits and name in ("shld", "shrd"):
        return None
    if places >= bits and name in ("shl", "shr"):
        return undefined | _CARRY
    return 0 if places == 0 else undefined & ~_OVERFLOW if places == 1 else undefined | _OVERFLOW


def _agree_loosely(found: Match, expected: bytes, actual: bytes) -> bool:
    """Reciprocals are approximations, and processors differ in which NaN a dot product passes on."""
    name = found.form.mnemonic.removeprefix("v")
    if not name.startswith(("rcp", "rsqrt", "dpp")):
        return False
    code = "d" if name == "dppd" else "f"
    size = struct.calcsize(code)
    for start in range(0, len(expected), size):
        (want,), (got,) = (struct.unpack_from(code, each, start) for each in (expected, actual))
        if name.startswith("dpp"):
            near = math.isnan(want) and math.isnan(got)
        else:
            near = math.isclose(want, got, rel_tol=1.5 * 2**-12, abs_tol=2**-126 * 1.001)
        if not near and expected[start : start + size] != actual[start : start + size]:
            return False
    return True


def _differences(case: Case, undefined: int, before: bytes, expected: bytes, actual: bytes) -> Iterator[str]:
    if get(expected, SIGNAL) or get(actual, SIGNAL):
        if get(expected, SIGNAL) != get(actual, SIGNAL):
            yield f"signal {get(actual, SIGNAL)}, not {get(expected, SIGNAL)}"
        return
    found = match(case.instructions[-1])
    if len(case.instructions) == 1 and found.form.mnemonic in _SHIFTS:
        by_count = _after_shift(case.instructions[0], before)
        if by_count is None:
            return
        undefined = by_count
    for name, start, size in _FIELDS:
        want, got = expected[start : start + size], actual[start : start + size]
        if want == got or (name == "flags" and not (get(want, 0) ^ get(got, 0)) & ~undefined):
            continue
        if not (name.startswith("ymm") and _agree_loosely(found, want, got)):
            yield f"{name} is {got[::-1].hex('_', 8)},\n    not {want[::-1].hex('_', 8)}"


def _inputs(case: Case, before: bytes) -> str:
    names = {"flags", "rax", "rcx", "rdx"}
    for instruction in case.instructions:
        for operand in instruction.operands:
            if isinstance(operand, Register):
                names.add(f"ymm{operand.number}" if operand.size > 8 else general(operand.number).name)
    fields = [(name, before[start : start + size]) for name, start, size in _FIELDS if name in names]
    return "\n    ".join(f"{name} was {value[::-1].hex('_', 8)}" for name, value in fields)


def mismatches(cases: list[Case], expected: list[bytes], backend: Backend, directory: Path) -> list[str]:
    """One report for each case that differs in any state. `expected` is from `run_natively`."""
    results = zip(expected, programs.run_lifted(cases, backend, directory), strict=True)
    reports = []
    for case in cases:
        undefined, report = 0, ""
        for instruction in case.instructions:
            undefined = undefined_after(instruction, undefined)
        for before, (want, got) in zip(case.states, results, strict=False):
            if (
                want != got
                and not report
                and (found := list(_differences(case, undefined, before, want, got)))
            ):
                report = "\n    ".join([str(case), *found, _inputs(case, before)])
        reports += [report] if report else []
    return reports
