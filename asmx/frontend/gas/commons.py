"""The directives that ask for zeroed room under a name: `.comm`, `.lcomm` and `.largecomm`."""

from typing import Final

from asmx.diagnostics import Problem
from asmx.frontend.evaluation import integer, name_in
from asmx.frontend.gas.sections import section_named
from asmx.frontend.gas.unit import GasUnit, Handler
from asmx.ir import symbols as kinds
from asmx.ir.arithmetic import SMALL
from asmx.ir.program import ALIGN, FILL
from asmx.ir.symbols import GLOBAL, LOCAL, TEMPORARY, WEAK, Term


def _natural_alignment(size: int, head: str, is_local: bool) -> int:
    if head == ".lcomm":
        return min(1 << max(size.bit_length() - 1, 0), 8)
    return 1 if is_local else min(1 << max(size - 1, 0).bit_length(), 16)


def _common(unit: GasUnit, row: int) -> None:
    head = unit.scanner.shape(row).head
    symbols = unit.symbols
    arguments = unit.arguments(row, 2, 3)
    name = name_in(unit, arguments[0], row)
    size = integer(unit, arguments[1], row)
    symbol = unit.symbol_of(name, row)
    is_local = head == ".lcomm" or symbol in unit.declared_local
    stated = integer(unit, arguments[2], row) if len(arguments) == 3 else 0
    if not 0 <= size < SMALL or not 0 <= stated <= 1 << 30 or stated & stated - 1:
        raise Problem(
            "a common symbol needs a size that is not negative, and an alignment that is a power of two"
        )
    if not is_local and symbols.binding[symbol] == WEAK:
        raise Problem("a symbol cannot be both weak and common")
    alignment = stated or _natural_alignment(size, head, is_local)
    is_repeated = (
        not is_local and symbol not in unit.reserved and symbols.commons.get(symbol, (-1, 0))[0] == size
    )
    if head == ".largecomm":
        _add_large(unit, name, size, alignment, row)
    elif is_repeated or unit.define(name, row):
        symbols.commons[symbol] = (size, alignment)
        if not is_local or symbols.kind[symbol] <= kinds.UNTYPED:
            unit.set_kind(symbol, kinds.VARIABLE)
        if is_local:
            unit.reserved.add(symbol)
        else:
            symbols.binding[symbol] = GLOBAL


def export_reserved(unit: GasUnit) -> None:
    """An `.lcomm` that is global lies in this file all the same, so it becomes a name for a local one."""
    symbols = unit.symbols
    if all(symbols.binding[symbol] == LOCAL for symbol in unit.reserved):
        return
    commons, symbols.commons = symbols.commons, {}
    for symbol, room in commons.items():
        if symbol in unit.reserved and symbols.binding[symbol] != LOCAL:
            if room[0] == 0:
                problem = Problem(
                    "GNU as leaves a global `.lcomm` of no size undefined", "write a label in `.bss`"
                )
                unit.fail_at(int(symbols.position[symbol]), problem)
            twin = symbols.add(0, TEMPORARY, int(symbols.position[symbol]))
            symbols.terms[symbol] = Term(twin)
            symbols.commons[twin] = room
        else:
            symbols.commons[symbol] = room


def _add_large(unit: GasUnit, name: int, size: int, alignment: int, row: int) -> None:
    """A local variable of the medium code model, which may lie beyond the reach of 32 bits."""
    if unit.symbol_of(name, row) not in unit.declared_local:
        raise Problem("a large common symbol must be `.local`", "compile with -fno-common")
    program = unit.program
    position = unit.scanner.position(row)
    if symbol := unit.define(name, row):
        unit.symbols.kind[symbol] = kinds.VARIABLE
        unit.symbols.sizes[symbol] = Term(0, size)
        program.switch_section(section_named(unit, ".lbss"), position)
        program.add_numbers(ALIGN, [alignment, 0, 0], position)
        unit.program.add_label(symbol, position)
        program.add_numbers(FILL, [size, 0], position, 1)
        program.switch_section(unit.section, position)


HANDLERS: Final[dict[str, Handler]] = {".comm": _common, ".lcomm": _common, ".largecomm": _common}
