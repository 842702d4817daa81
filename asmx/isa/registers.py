"""The registers of x86-64, by name and by number."""

from typing import Final

from asmx.diagnostics import Problem

GENERAL: Final = 0
HIGH_BYTE: Final = 1  # %ah, %ch, %dh and %bh, numbered 4 to 7 as in an instruction
SEGMENT: Final = 2
CONTROL: Final = 3
DEBUG: Final = 4
X87: Final = 5
MMX: Final = 6
VECTOR: Final = 7
MASK: Final = 8
BOUND: Final = 9
TILE: Final = 10
POINTER: Final = 11  # %rip and %eip, which are only ever a base


class Operand:
    """A register, an immediate or a place in memory."""


class Register(Operand):
    """There is one object per register, so `is` compares them. `size` is in bytes."""

    def __init__(self, name: str, kind: int, number: int, size: int, index: int) -> None:
        self.name = name
        self.kind = kind
        self.number = number
        self.size = size
        self.index = index  # in ALL_REGISTERS

    def __repr__(self) -> str:
        return "%" + self.name


def _numbered(pattern: str, start: int, stop: int) -> list[str]:
    return [pattern.format(number) for number in range(start, stop)]


_WORDS: Final = ["ax", "cx", "dx", "bx", "sp", "bp", "si", "di"]
# Kind, size, first number, names.
_FAMILIES: Final = [
    (GENERAL, 8, 0, ["r" + name for name in _WORDS] + _numbered("r{}", 8, 16)),
    (GENERAL, 4, 0, ["e" + name for name in _WORDS] + _numbered("r{}d", 8, 16)),
    (GENERAL, 2, 0, _WORDS + _numbered("r{}w", 8, 16)),
    (GENERAL, 1, 0, ["al", "cl", "dl", "bl", "spl", "bpl", "sil", "dil", *_numbered("r{}b", 8, 16)]),
    (HIGH_BYTE, 1, 4, ["ah", "ch", "dh", "bh"]),
    (SEGMENT, 2, 0, ["es", "cs", "ss", "ds", "fs", "gs"]),
    (CONTROL, 8, 0, _numbered("cr{}", 0, 16)),
    (DEBUG, 8, 0, _numbered("dr{}", 0, 16)),
    (X87, 10, 0, _numbered("st({})", 0, 8)),
    (MMX, 8, 0, _numbered("mm{}", 0, 8)),
    (VECTOR, 16, 0, _numbered("xmm{}", 0, 32)),
    (VECTOR, 32, 0, _numbered("ymm{}", 0, 32)),
    (VECTOR, 64, 0, _numbered("zmm{}", 0, 32)),
    (MASK, 8, 0, _numbered("k{}", 0, 8)),
    (BOUND, 16, 0, _numbered("bnd{}", 0, 4)),
    (TILE, 1024, 0, _numbered("tmm{}", 0, 8)),
    (POINTER, 8, 5, ["rip"]),
    (POINTER, 4, 5, ["eip"]),
]


def _all_registers() -> list[Register]:
    registers: list[Register] = []
    for kind, size, first, names in _FAMILIES:
        for number, name in enumerate(names, first):
            registers.append(Register(name, kind, number, size, len(registers)))
    return registers


ALL_REGISTERS: Final = _all_registers()
REGISTERS: Final = {register.name: register for register in ALL_REGISTERS}
REGISTERS["st"] = REGISTERS["st(0)"]
REGISTERS.update({f"db{number}": REGISTERS[f"dr{number}"] for number in range(16)})
_BY_NUMBER: Final = {(each.kind, each.number, each.size): each for each in ALL_REGISTERS}

RAX: Final = REGISTERS["rax"]
RSP: Final = REGISTERS["rsp"]
RBP: Final = REGISTERS["rbp"]
RIP: Final = REGISTERS["rip"]

# DWARF numbers the first general registers in another order.
_DWARF_GENERAL: Final = [0, 2, 1, 3, 7, 6, 4, 5, 8, 9, 10, 11, 12, 13, 14, 15]
_DWARF_FIRST: Final = {VECTOR: 17, X87: 33, MMX: 41, SEGMENT: 50, MASK: 118}


def dwarf_number(register: Register) -> int:
    if register.kind == GENERAL and register.size == 8:
        return _DWARF_GENERAL[register.number]
    if register is RIP:
        return 16
    if register.kind not in _DWARF_FIRST:
        raise Problem(f"unwind tables have no number for `{register.name}`", "", register.name)
    return register.number + (67 - 16 if register.number >= 16 else _DWARF_FIRST[register.kind])


def general(number: int, size: int = 8) -> Register:
    return _BY_NUMBER[GENERAL, number, size]


def vector(number: int, size: int = 16) -> Register:
    return _BY_NUMBER[VECTOR, number, size]
