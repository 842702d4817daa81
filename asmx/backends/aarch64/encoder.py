"""Encoding AArch64 instructions from the table in `forms.txt`.

A row has a name; the sizes in bytes that it comes in, after the way that they are encoded; the opcode with
every field zero; and the syntax. In the syntax `<Rd>` is a register (a kind and a place from `fields`), and
`<imm12>` a number. `<bh>`, `<bhw>` and `<log>` only spell the size.
"""

import re
from functools import cache
from typing import Final

from asmx.backends.aarch64.fields import MISFIT, NUMBERS, REGISTER_KINDS, REGISTER_PLACES, Field
from asmx.resources import read_resource

_SIZE_BITS: Final[dict[str, dict[int, int]]] = {
    "fixed": {},
    "wide": {8: 1 << 31},
    "field": {8: 1 << 31 | 1 << 22},
    "reverse": {8: 1 << 31 | 1 << 10},
    "double": {8: 1 << 22},
    "quad": {8: 1 << 30},
    "lane": {2: 1 << 22, 4: 2 << 22, 8: 3 << 22},
    "element": {1: 1 << 16, 2: 2 << 16, 4: 4 << 16, 8: 8 << 16},
    "access": {2: 1 << 30, 4: 2 << 30, 8: 3 << 30, 16: 1 << 23},
}


class Form:
    def __init__(self, sizes: str, opcode: str, syntax: str) -> None:
        scheme, listed = sizes.split(":")
        self.opcodes = {
            int(size): int(opcode, 16) | _SIZE_BITS[scheme].get(int(size), 0) for size in listed.split(",")
        }
        self.syntax = syntax
        self.registers: list[tuple[dict[int, int], int]] = []
        self.numbers: list[Field] = []
        for name in re.findall(r"<(\w+)>", syntax):
            if name in NUMBERS:
                self.numbers.append(NUMBERS[name])
            elif name[0] in REGISTER_KINDS:
                self.registers.append((REGISTER_KINDS[name[0]], REGISTER_PLACES[name[1]]))


@cache
def forms() -> dict[str, Form]:
    lines = read_resource("backends/aarch64/forms.txt").decode().splitlines()
    rows = [line.split(None, 3) for line in lines if line and line[0] != "#"]
    return {name: Form(sizes, opcode, syntax) for name, sizes, opcode, syntax in rows}


def encode(name: str, size: int, operands: list[int]) -> int:
    """The instruction word. `operands` has the registers and then the numbers, each in the syntax's order.

    Operands that do not fit are a fault of the caller's, and raise ValueError.
    """
    form = forms()[name]
    word = form.opcodes.get(size, MISFIT)
    if len(operands) != len(form.registers) + len(form.numbers):
        word = MISFIT
    else:
        at = 0
        for allowed, place in form.registers:
            word |= allowed.get(operands[at], MISFIT) << place
            at += 1
        for field in form.numbers:
            word |= field(operands[at], size)
            at += 1
    if word < 0:
        raise ValueError(f"`{form.syntax}` of size {size} cannot hold {operands}")
    return word
