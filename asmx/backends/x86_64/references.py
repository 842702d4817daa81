"""Gives the fields that name symbols their values, once all places are known."""

from typing import Final

from librt.strings import BytesWriter
from mypy_extensions import i64

from asmx.backends.x86_64.layout import ABSOLUTE, DERIVED, UNDEFINED, Layout, Stream
from asmx.backends.x86_64.patterns import Slot, store
from asmx.backends.x86_64.terms import FINALLY, Evaluator
from asmx.backends.x86_64.values import does_not_fit, fits
from asmx.diagnostics import Problem, suggest
from asmx.ir.arithmetic import to_field
from asmx.ir.symbols import LOCAL

_MAX_CANDIDATES: Final = 5000


class Resolver:
    """Works out what a field refers to. A subclass says in `refer` what becomes of that."""

    def __init__(self, layout: Layout) -> None:
        self.layout = layout
        self._evaluator: Evaluator | None = None

    def evaluator(self) -> Evaluator:
        if self._evaluator is None:
            self._evaluator = Evaluator(self.layout, FINALLY)
        return self._evaluator

    def resolve(self, stream: Stream, code: BytesWriter, row: i64, slot: Slot, start: i64) -> None:
        """`start` is the offset of the row in `code`."""
        layout = self.layout
        symbol = layout.program.symbol(row, slot.field)
        addend = int(layout.program.addend(row, slot.field))
        place = start + slot.offset
        relative = slot.hole.pc_relative
        if relative:
            addend -= int(slot.to_end)
        try:
            section = layout.symbol_section[symbol]
            minuend = self._exported_minuend(symbol) if section < UNDEFINED and symbol != 0 else i64(0)
            if section == DERIVED or minuend != 0:
                value = self.evaluator().of_symbol(symbol, i64(layout.program.row_position[row]))
                if value is None:
                    return
                symbol = value.plus
                addend += value.number
                if value.minus != 0:
                    self._check_subtraction(stream, slot, value.minus)
                    addend += int(place) - int(layout.value(value.minus))
                    relative = True
                elif symbol == 0 and layout.symbol_section[minuend] == ABSOLUTE:
                    symbol = minuend
                    addend -= int(layout.value(minuend))
            self.refer(stream, code, row, slot, place, symbol, addend, relative)
        except Problem as problem:
            layout.fail(row, problem)

    def _exported_minuend(self, symbol: i64) -> i64:
        """The `n` of `n - m`, if it is not local. GNU as leaves it to the linker even if it is a number."""
        symbols = self.layout.program.symbols
        term = symbols.terms.get(symbol)
        if term is None or term.left is None or term.operator != "-" or symbols.name_of[symbol] != 0:
            return 0
        return term.left.symbol if symbols.binding[term.left.symbol] != LOCAL else i64(0)

    def refer(
        self,
        stream: Stream,
        code: BytesWriter,
        row: i64,
        slot: Slot,
        place: i64,
        symbol: i64,
        addend: int,
        relative: bool,
    ) -> None:
        """The field at `place` is to hold `symbol` + `addend`, less its own address if `relative`."""
        raise NotImplementedError

    def put(self, code: BytesWriter, slot: Slot, place: i64, number: int) -> None:
        hole = slot.hole
        value: i64 = to_field(number)
        if slot.size > 0 and not fits(value, slot.size, hole.signed or hole.pc_relative):
            if hole.pc_relative:
                raise _out_of_reach(value, slot)
            raise does_not_fit(value, slot.size, hole.signed)
        store(code, place, slot.size, value)

    def undefined(self, symbol: i64) -> Problem:
        layout = self.layout
        symbols = layout.program.symbols
        name = symbols.name(symbol)
        candidates = range(1, min(len(symbols), _MAX_CANDIDATES))
        defined = [symbols.name(other) for other in candidates if layout.symbol_section[other] >= 0]
        return Problem(f"`{name}` is not defined", suggest(name, defined), name)

    def _check_subtraction(self, stream: Stream, slot: Slot, minus: i64) -> None:
        """A relocation can subtract only its own address, and so any other in the same section."""
        layout = self.layout
        name = layout.program.symbols.name(minus) or "."
        section = i64(layout.symbol_section[minus])
        if section < 0:
            raise Problem(f"`{name}` cannot be subtracted, since this file does not place it", word=name)
        if section != stream.number:
            other = layout.streams[section].section.name
            raise Problem(
                f"`{name}` cannot be subtracted here: it is in section `{other}`",
                "subtract a label of this section, or two labels of one section from each other",
                name,
            )
        if slot.hole.pc_relative or not slot.plain:
            raise Problem(f"`{name}` cannot be subtracted in an operand that is already relative", word=name)


def _out_of_reach(distance: int, slot: Slot) -> Problem:
    limit = 1 << 8 * int(slot.size) - 1
    return Problem(
        f"the target is {distance} bytes away, and this instruction reaches {-limit} to {limit - 1}",
        "branch to a `jmp` nearby, which can go further" if slot.size == 1 else "",
    )
