"""The words of one function, and the short sequences that reach any constant, offset or symbol."""

from typing import Final

from asmx.backends.aarch64 import fields
from asmx.backends.aarch64.encoder import encode
from asmx.backends.aarch64.fields import MISFIT, ZR
from asmx.backends.aarch64.target import TEMPORARY
from asmx.backends.codegen.selector import REACH
from asmx.ir.portable.model import Alias, Data, Import, Symbol

# Types of relocation.
_PAGE: Final = 275
_ADD_LOW: Final = 277
_ACCESS_LOW: Final = {1: 278, 2: 284, 4: 285, 8: 286, 16: 299}
_GOT_PAGE: Final = 311
_GOT_LOW: Final = 312
_THREAD_PAGE: Final = 541
_THREAD_LOW: Final = 542
_BRANCHES: Final = {"b": 282, "bl": 283}


class Code:
    """Any of these may change the register TEMPORARY. None changes the flags."""

    def __init__(self) -> None:
        self.words: list[int] = []
        self.relocations: list[tuple[int, int, Symbol, int]] = []

    def put(self, name: str, size: int, *operands: int) -> None:
        self.words.append(encode(name, size, list(operands)))

    def branch_to(self, name: str, symbol: Symbol) -> None:
        self._relocate(_BRANCHES[name], symbol, 0)
        self.put(name, 8, 0)

    def set_constant(self, register: int, bits: int) -> None:
        size = 8 if bits >> 32 else 4
        halves = [bits >> shift & 0xFFFF for shift in range(0, size * 8, 16)]
        background = 0xFFFF if halves.count(0xFFFF) > halves.count(0) else 0
        first, *rest = [at for at, half in enumerate(halves) if half != background] or [0]
        if rest and fields.bitmask(bits, size) != MISFIT:
            self.put("orr.imm", size, register, ZR, bits)
            return
        self.put("movn" if background else "movz", size, register, halves[first] ^ background, first * 16)
        for at in rest:
            self.put("movk", size, register, halves[at], at * 16)

    def add_constant(self, register: int, source: int, number: int) -> None:
        """Either register may be the stack pointer."""
        name, distance = ("add", number) if number >= 0 else ("sub", -number)
        if distance >> 24:
            self.set_constant(TEMPORARY, distance)
            self.put(name + ".sp", 8, register, source, TEMPORARY)
            return
        if distance >> 12:
            self.put(name + ".imm", 8, register, source, distance & ~0xFFF)
            source = register
        if distance & 0xFFF or register != source:
            self.put(name + ".imm", 8, register, source, distance & 0xFFF)

    def set_address(self, register: int, symbol: Symbol, offset: int) -> None:
        if symbol.thread_local:
            self._load_entry(register, symbol, _THREAD_PAGE, _THREAD_LOW)
            self.put("mrs.thread", 8, TEMPORARY)
            self.put("add", 8, register, register, TEMPORARY)
        elif isinstance(symbol, Import):
            self._load_entry(register, symbol, _GOT_PAGE, _GOT_LOW)
        else:
            addend = offset if abs(offset) <= REACH else 0
            self._relocate(_PAGE, symbol, addend)
            self.put("adrp", 8, register, 0)
            self._relocate(_ADD_LOW, symbol, addend)
            self.put("add.imm", 8, register, register, 0)
            offset -= addend
        self.add_constant(register, register, offset)

    def access(self, name: str, size: int, register: int, base: int, offset: int) -> None:
        if fields.scaled(offset, size) != MISFIT:
            self.put(name, size, register, base, offset)
        elif -256 <= offset < 256:
            self.put(name + ".near", size, register, base, offset)
        else:
            self.set_constant(TEMPORARY, offset & (1 << 64) - 1)
            self.put(name + ".index", size, register, base, TEMPORARY)

    def access_symbol(self, name: str, size: int, register: int, symbol: Symbol, offset: int) -> None:
        if _is_aligned(symbol, offset, size):
            self._relocate(_PAGE, symbol, offset)
            self.put("adrp", 8, TEMPORARY, 0)
            self._relocate(_ACCESS_LOW[size], symbol, offset)
        else:
            self.set_address(TEMPORARY, symbol, offset)
        self.put(name, size, register, TEMPORARY, 0)

    def _load_entry(self, register: int, symbol: Symbol, page: int, low: int) -> None:
        self._relocate(page, symbol, 0)
        self.put("adrp", 8, register, 0)
        self._relocate(low, symbol, 0)
        self.put("ldr", 8, register, register, 0)

    def _relocate(self, type: int, symbol: Symbol, addend: int) -> None:
        """For the next word."""
        self.relocations.append((len(self.words), type, symbol, addend))


def _is_aligned(symbol: Symbol, offset: int, size: int) -> bool:
    if isinstance(symbol, Alias) and not symbol.weak:
        return _is_aligned(symbol.target, offset + symbol.offset, size)
    return isinstance(symbol, Data) and not symbol.weak and symbol.alignment >= size and offset % size == 0
