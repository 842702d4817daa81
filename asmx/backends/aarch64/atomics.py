"""Atomic operations as loops of exclusive accesses, which every Armv8 processor has.

They are made after registers are allocated, since a spill inside such a loop could make it fail for ever.
The barrier after each makes it a full fence, as a locked instruction is on x86-64.
"""

from collections.abc import Callable
from typing import Final

from asmx.backends.aarch64 import fields
from asmx.backends.aarch64.code import Code
from asmx.backends.aarch64.target import SCRATCH, TEMPORARY
from asmx.backends.codegen.machine import Instruction


def _exchange(code: Code, instruction: Instruction) -> None:
    (old,), (address, new), size = instruction.defs, instruction.uses, instruction.size
    start = len(code.words)
    code.put("ldaxr", size, old, address)
    if instruction.name == "atomic_add":
        code.put("add", 8, SCRATCH, old, new)
        new = SCRATCH
    code.put("stlxr", size, TEMPORARY, new, address)
    _retry(code, start)


def _compare_swap(code: Code, instruction: Instruction) -> None:
    """As on x86-64, a failure stores the old value back."""
    (old,), (address, expected, desired), size = instruction.defs, instruction.uses, instruction.size
    start = len(code.words)
    code.put("ldaxr", size, old, address)
    code.put("cmp", max(4, size), old, expected)
    code.put("csel", 8, SCRATCH, desired, old, fields.EQ)
    code.put("stlxr", size, TEMPORARY, SCRATCH, address)
    _retry(code, start)


def _compare_swap_pair(code: Code, instruction: Instruction) -> None:
    """The load was atomic only if the store succeeds."""
    (low, high, spare), (address, *halves) = instruction.defs, instruction.uses
    start = len(code.words)
    code.put("ldaxp", 8, low, high, address)
    code.put("cmp", 8, low, halves[0])
    code.put("ccmp", 8, high, halves[1], fields.EQ)
    code.put("csel", 8, SCRATCH, halves[2], low, fields.EQ)
    code.put("csel", 8, spare, halves[3], high, fields.EQ)
    code.put("stlxp", 8, TEMPORARY, SCRATCH, spare, address)
    _retry(code, start)


def _retry(code: Code, start: int) -> None:
    code.put("cbnz", 4, TEMPORARY, 4 * (start - len(code.words)))
    code.put("dmb", 8)


ATOMICS: Final[dict[str, Callable[[Code, Instruction], None]]] = {
    "atomic_swap": _exchange,
    "atomic_add": _exchange,
    "compare_swap": _compare_swap,
    "compare_swap_pair": _compare_swap_pair,
}
