"""Computes the final bytes of each piece, once everything has its address."""

from typing import Final

from librt.strings import BytesWriter
from mypy_extensions import i64, u8

from asmx.elf import faults
from asmx.elf import format as elf
from asmx.elf.model import (
    BLOCK_OFFSET,
    DEFINITION_ADDRESS,
    POINTER_OFFSET,
    SYMBOL_ADDRESS,
    Link,
    Piece,
    Symbol,
    Word,
)
from asmx.elf.needs import has_slots, slot_key
from asmx.elf.targets import description as d
from asmx.elf.targets.description import Field
from asmx.ir.arithmetic import wrapped

_PAGE_MASK: Final = -0x1000
_ALL_BITS: Final = (1 << 64) - 1


def assign_addresses(link: Link) -> None:
    for unit in link.units:
        for symbol in unit.symbols:
            symbol.address = symbol.definition_address()
    for symbol in link.plt_slots:
        if symbol.plt_is_address:
            symbol.address = _plt_address(link, symbol)


def word_value(link: Link, word: Word) -> int:
    """What the linker knows of a word: all of it, or the addend of its relocation."""
    symbol = word.symbol
    value = word.addend
    if word.form == SYMBOL_ADDRESS:
        value += symbol.address
    elif word.form == DEFINITION_ADDRESS:
        value += symbol.definition_address()
    elif word.form == BLOCK_OFFSET:
        value += symbol.address - link.tls_start
    elif word.form == POINTER_OFFSET:
        value += symbol.address - link.thread_pointer
    return value & _ALL_BITS


def fill_got_and_plt(link: Link) -> None:
    got = bytearray(link.got_size)
    for word in link.constants:
        got[word.offset : word.offset + 8] = word_value(link, word).to_bytes(8, "little")
    link.got.section.data = bytes(got)
    entry = link.target.plt_entry
    plt = BytesWriter()
    plt.write(link.plt.section.data)
    for symbol, slot in link.plt_slots.items():
        for offset, number, _, addend in entry.relocations:
            type = link.target.relocations[number]
            at = symbol.plt_entry * len(entry.code) + offset
            value = _measure(link, link.got.address + slot + addend, type.origin, link.plt.address + at)
            if _store(plt, at, type.field, value) != faults.NONE:
                raise faults.too_large(link)
    link.plt.section.data = plt.getvalue()


def relocated(link: Link, piece: Piece) -> bytes:
    section = piece.section
    if len(section.relocation_type) == 0:
        return section.data
    data = BytesWriter()
    data.write(section.data)
    types = link.target.relocations
    symbols = piece.unit.symbols
    for row in range(len(section.relocation_type)):
        type = types[section.relocation_type[row]]
        if type.subject == d.NOTHING:
            continue
        symbol = symbols[section.relocation_symbol[row]]
        offset: int = section.relocation_offset[row]
        home = symbol.piece
        if home is not None and not home.kept:
            # Readers take 0 for code that is gone, but two zeros would end a list of ranges early.
            value = 1 if section.name in (".debug_ranges", ".debug_loc") else 0
        else:
            value = _subject(link, symbol, type.subject, section.relocation_addend[row])
            if symbol.plt_is_address and home is not None and section.flags & elf.SHF_ALLOC == 0:
                value += symbol.definition_address() - symbol.address
            value = _measure(link, value, type.origin, piece.address + offset)
        fault = _store(data, offset, type.field, value)
        if fault != faults.NONE:
            faults.report(link, fault, piece, row, value)
    return data.getvalue()


def _plt_address(link: Link, symbol: Symbol) -> int:
    return link.plt.address + symbol.plt_entry * len(link.target.plt_entry.code)


def _subject(link: Link, symbol: Symbol, subject: int, addend: int) -> int:
    """With the addend added."""
    if subject == d.ADDRESS:
        # With a section's symbol it is the addend that picks one of the section's strings.
        if symbol.kind == elf.STT_SECTION and symbol.piece is not None:
            return symbol.piece.address_of(symbol.value + addend)
        return symbol.address + addend
    if subject == d.CALLEE:
        return (symbol.address if symbol.plt_entry < 0 else _plt_address(link, symbol)) + addend
    if has_slots(subject):
        slot = link.got.address + link.slots[slot_key(link, symbol, subject, addend)]
        return slot if link.target.slots_hold_addends else slot + addend
    if subject == d.THREAD_OFFSET:
        return symbol.address - link.thread_pointer + addend
    if subject == d.MODULE_OFFSET:
        return symbol.address - link.tls_start + addend
    return (symbol.size if subject == d.SIZE else link.got.address) + addend


def _measure(link: Link, value: int, origin: int, place: int) -> int:
    if origin == d.PLACE:
        return value - place
    if origin == d.ZERO:
        return value
    if origin == d.OWN_PAGE:
        return value & ~_PAGE_MASK
    if origin == d.PLACE_PAGE:
        return (value & _PAGE_MASK) - (place & _PAGE_MASK)
    return value - (link.got.address if origin == d.GOT else link.got.address & _PAGE_MASK)


def _store(data: BytesWriter, offset: i64, field: Field, value: int) -> int:
    """Returns the fault that kept the value out."""
    if field.lowest != field.highest and not field.lowest <= value <= field.highest:
        return faults.OUT_OF_RANGE
    bits: i64 = wrapped(value)
    if bits & (field.alignment - 1):
        return faults.MISALIGNED
    if field.mask:
        word: i64 = 0
        for byte in range(field.size):
            word |= i64(data[offset + byte]) << 8 * byte
        bits = word & ~_spread(field, field.mask) | _spread(field, bits >> field.shift & field.mask)
    for at in range(offset, offset + field.size):
        data[at] = u8(bits & 0xFF)
        bits >>= 8
    return faults.NONE


def _spread(field: Field, bits: i64) -> i64:
    return (bits & 3) << 29 | bits >> 2 << field.position if field.split else bits << field.position
