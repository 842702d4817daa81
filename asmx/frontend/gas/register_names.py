"""Symbols that stand for registers, as after `count = %rcx`.

A register changes how a statement parses, so one that has such a name is written out and read again.
"""

from mypy_extensions import i64

from asmx.frontend.gas.unit import GasUnit
from asmx.frontend.syntax import nodes
from asmx.frontend.syntax.places import register_of
from asmx.frontend.syntax.tokens import LAST_KEYWORD, NAME, TERMINAL_MASK
from asmx.isa.registers import Register


def register_in(unit: GasUnit, expression: nodes.Expression, row: i64) -> Register | None:
    register = register_of(expression) if unit.intel or isinstance(expression, nodes.RegisterAtom) else None
    if register is None and unit.register_names and isinstance(expression, nodes.Name):
        return unit.register_names.get(unit.scanner.value(row, expression.slot))
    return register


def registers_named(unit: GasUnit, row: i64) -> list[tuple[int, Register]]:
    """The tokens of a row that are such names, by index."""
    found: list[tuple[int, Register]] = []
    slot: i64 = 0
    for index, token in enumerate(unit.scanner.shape(row).tokens):
        terminal = i64(token) & TERMINAL_MASK
        if terminal <= LAST_KEYWORD:
            register = unit.register_names.get(unit.scanner.value(row, slot)) if terminal >= NAME else None
            if register is not None:
                found.append((index, register))
            slot += 1
    return found


def read_with_registers(unit: GasUnit, row: i64) -> None:
    source = unit.program.sources.source_at(unit.scanner.position(row))
    spans = unit.scanner.spans(row, source)
    pieces: list[bytes] = []
    done = spans[0]
    for index, register in registers_named(unit, row):
        pieces += [source.text[done : spans[2 * index]], b"%" + register.name.encode()]
        done = spans[2 * index + 1]
    unit.read_in_place(row, "a name for a register", b"".join(pieces) + source.text[done : spans[-1]])
