"""The distances between labels that GNU as knows while it reads, as in `length = . - message`.

It knows one if nothing between the two labels waits for the layout: no padding, and no jump.
"""

from typing import Final

from mypy_extensions import i64

from asmx.backends.x86_64.encoder import encode
from asmx.diagnostics import Problem
from asmx.ir import program as rows
from asmx.ir.program import Program
from asmx.ir.symbols import Term

_UNKNOWN: Final = -1
_MAX_DEPTH: Final = 100
# A run of rows of fixed size and an offset into it. A plain number is in run 0.
Spot = tuple[int, int]


class Distances:
    """Measures rows only when asked, since most files never ask."""

    def __init__(self, program: Program) -> None:
        self._program = program
        self._measured: i64 = 0
        self._section: i64 = 0
        self._ends: dict[int, Spot] = {}
        self._spots: dict[int, Spot] = {}

    def number(self, symbol: int) -> int | None:
        self._measure()
        spot = self._spot(symbol, 0)
        return spot[1] if spot is not None and spot[0] == 0 else None

    def _spot(self, symbol: int, depth: int) -> Spot | None:
        if symbol == 0:
            return 0, 0
        term = self._program.symbols.terms.get(symbol)
        if symbol not in self._spots and term is not None and depth < _MAX_DEPTH:
            spot = self._term(term, depth + 1)
            if spot is not None:
                self._spots[symbol] = spot
        return self._spots.get(symbol)

    def _term(self, term: Term, depth: int) -> Spot | None:
        if term.left is None or term.right is None:
            spot = self._spot(term.symbol, depth)
            return None if spot is None else (spot[0], spot[1] + term.addend)
        left = self._term(term.left, depth)
        right = None if left is None else self._term(term.right, depth)
        if left is None or right is None:
            return None
        if left[0] == right[0] and (left[0] == 0 or term.operator == "-"):
            return 0, self._program.symbols.apply(term.operator, left[1], right[1])
        return None

    def _measure(self) -> None:
        program = self._program
        while self._measured < len(program):
            row = self._measured
            self._measured += 1
            kind = program.template(row).kind
            if kind == rows.SECTION:
                self._section = program.addend(row)
                continue
            run, offset = self._ends.get(self._section, (row, 0))
            if kind == rows.LABEL:
                self._spots[program.symbol(row)] = (run, offset)
            size = self._size(row)
            self._ends[self._section] = (row + 1, 0) if size < 0 else (run, offset + size)

    def _size(self, row: i64) -> int:
        program = self._program
        template = program.template(row)
        kind = template.kind
        if kind == rows.INSTRUCTION:
            return self._instruction_size(row)
        if kind == rows.BYTES:
            return len(program.blobs[program.addend(row)])
        if kind == rows.FILL:
            count = self._spot(program.symbol(row), 0)
            if count is None or count[0] != 0:
                return _UNKNOWN
            return (count[1] + int(program.addend(row))) * int(template.size)
        return _UNKNOWN if kind == rows.ALIGN or kind == rows.LEB128 else template.size

    def _instruction_size(self, row: i64) -> int:
        program = self._program
        if program.template(row).instruction is None:
            return 0
        try:
            encoding = encode(program.instruction(row))
        except Problem:  # it is reported when it is assembled
            return 0
        return len(encoding.code) if encoding.short is None else _UNKNOWN
