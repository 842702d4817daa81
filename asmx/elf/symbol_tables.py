"""The rows of `.symtab` and `.dynsym`."""

from asmx.elf import format as elf
from asmx.elf.model import DEFINED, Link, Symbol
from asmx.elf.objects import ABSOLUTE, UNDEFINED, SymbolTable
from asmx.ir.arithmetic import wrapped


def program_symbols(link: Link) -> SymbolTable:
    table = SymbolTable()
    for unit in link.units:
        for symbol in unit.symbols:
            if symbol.binding == elf.STB_LOCAL and symbol.name and not symbol.name.startswith(b".L"):
                _add(link, table, symbol, elf.STB_LOCAL)
    for symbol in link.globals.values():
        is_hidden = symbol.state == DEFINED and not symbol.is_visible_definition()
        _add(link, table, symbol, elf.STB_LOCAL if is_hidden else symbol.binding)
    return table


def exported_symbols(link: Link) -> list[Symbol]:
    """A program shows only what its libraries use, or what replaces something of theirs."""
    used = {name for library in link.needed for name in library.references}
    return [
        symbol
        for symbol in link.globals.values()
        if symbol.is_visible_definition()
        and (link.shared or symbol.name in used or any(each.lookup(symbol.name) for each in link.needed))
    ]


def home_and_value(link: Link, symbol: Symbol) -> tuple[int, int]:
    piece = symbol.piece
    if piece is None or piece.output is None:
        return (ABSOLUTE, symbol.value) if symbol.state == DEFINED else (UNDEFINED, 0)
    value = symbol.definition_address() - (link.tls_start if symbol.is_thread_local() else 0)
    return piece.output.number, wrapped(value)


def symbol_kind(symbol: Symbol) -> int:
    """Hand-written code often gives a thread-local variable no type, which the loader needs."""
    return elf.STT_TLS if symbol.is_thread_local() else symbol.kind


def _add(link: Link, table: SymbolTable, symbol: Symbol, binding: int) -> None:
    if symbol.piece is None or symbol.piece.kept:
        home, value = home_and_value(link, symbol)
        size = symbol.size if symbol.state == DEFINED else 0
        table.add(symbol.name, symbol_kind(symbol), binding, home, value, size, symbol.visibility)
