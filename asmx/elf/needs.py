"""Finds what the relocations need: GOT slots, PLT entries, copies of variables, and work at load time.

Code is never rewritten, so every instruction stays as it was assembled.
"""

from asmx.elf import faults
from asmx.elf import format as elf
from asmx.elf.model import (
    BLOCK_OFFSET,
    BY_NAME,
    DEFINED,
    DEFINITION_ADDRESS,
    IMPORTED,
    JUST_ADDEND,
    MISSING,
    POINTER_OFFSET,
    SYMBOL_ADDRESS,
    UNWIND_TABLES,
    Link,
    Piece,
    Symbol,
    Unit,
    Word,
)
from asmx.elf.targets import description as d
from asmx.elf.targets.description import RelocationType


def scan(link: Link, unit: Unit) -> None:
    types = link.target.relocations
    undefined: set[Symbol] = set()
    for piece in unit.pieces:
        if not piece.kept:
            continue
        section = piece.section
        for row in range(len(section.relocation_type)):
            type = types.get(section.relocation_type[row])
            symbol = unit.symbols[section.relocation_symbol[row]]
            if type is None:
                fault = faults.UNKNOWN_TYPE
            elif type.subject == d.NOTHING:
                continue
            elif section.relocation_offset[row] + type.field.size > len(section.data):
                fault = faults.OUTSIDE_SECTION
            elif section.flags & elf.SHF_ALLOC == 0 and not has_slots(type.subject):
                continue
            elif symbol.state == MISSING and not _may_be_missing(link, symbol):
                fault = faults.NONE if symbol in undefined else faults.UNDEFINED
                undefined.add(symbol)
            else:
                fault = _meet(link, piece, row, type, symbol)
            if fault != faults.NONE:
                faults.report(link, fault, piece, row)


def has_slots(subject: int) -> bool:
    return subject == d.ADDRESS_SLOT or subject >= d.THREAD_OFFSET_SLOT


def slot_key(link: Link, symbol: Symbol, subject: int, addend: int) -> tuple[Symbol, int, int]:
    return symbol, subject, addend if link.target.slots_hold_addends else 0


def _may_be_missing(link: Link, symbol: Symbol) -> bool:
    return symbol.binding == elf.STB_WEAK or link.is_found_at_load(symbol)


def _meet(link: Link, piece: Piece, row: int, type: RelocationType, symbol: Symbol) -> int:
    """Notes what one relocation needs, and returns its fault."""
    subject = type.subject
    home = symbol.piece
    if home is not None and not home.kept:
        return faults.NONE if piece.section.name in UNWIND_TABLES else faults.DISCARDED
    if home is not None and home.section.flags & elf.SHF_ALLOC == 0:
        return faults.NOT_LOADED
    if subject in (d.GOT_START, d.SIZE):
        return faults.NONE
    if symbol.state != MISSING and symbol.is_thread_local() != (subject >= d.THREAD_OFFSET):
        return faults.THREAD_LOCAL_MISMATCH
    if symbol.kind == elf.STT_GNU_IFUNC:
        # Only its PLT entry has an address that is known before its resolver has run.
        _add_plt_entry(link, symbol)
        symbol.plt_is_address = True
    if has_slots(subject):
        key = slot_key(link, symbol, subject, piece.section.relocation_addend[row])
        if key not in link.slots:
            link.slots[key] = link.got_size
            link.got_size += 16 if subject >= d.VARIABLE_SLOTS else 8
        return faults.NONE
    if subject >= d.THREAD_OFFSET:
        is_fixed = symbol.state != IMPORTED and (subject == d.MODULE_OFFSET or not link.shared)
        return faults.NONE if is_fixed else faults.THREAD_OFFSET_UNKNOWN
    if subject == d.CALLEE:
        # A library calls its own functions, unless they are weak and so meant to be replaced.
        if symbol.state != DEFINED or (symbol.binding == elf.STB_WEAK and link.is_found_at_load(symbol)):
            _add_plt_entry(link, symbol)
            return faults.NONE
        return faults.FIXED_ADDRESS if home is None and link.movable else faults.NONE
    return _meet_address(link, piece, row, type, symbol)


def _meet_address(link: Link, piece: Piece, row: int, type: RelocationType, symbol: Symbol) -> int:
    section = piece.section
    is_foreign = symbol.state == IMPORTED or (symbol.state == MISSING and link.is_found_at_load(symbol))
    if symbol.piece is None and not is_foreign:
        return faults.FIXED_ADDRESS if link.movable and type.origin >= d.PLACE else faults.NONE
    if type.origin == d.ZERO:
        if type.field.size == 8 and section.flags & elf.SHF_EXECINSTR == 0:
            if link.movable or is_foreign:
                offset, addend = int(section.relocation_offset[row]), int(section.relocation_addend[row])
                link.pointers.append(
                    Word(piece, offset, link.target.load_types.pointer, BY_NAME, symbol, addend)
                )
            return faults.NONE
        if link.movable:
            return faults.ABSOLUTE
    if not is_foreign:
        # An unwind table describes this very code, whichever function the name comes to stand for.
        symbol.bound_here = symbol.bound_here or section.name != ".eh_frame"
    elif link.shared:
        return faults.DISTANCE_TO_IMPORT
    elif symbol.kind == elf.STT_FUNC:
        _add_plt_entry(link, symbol)
        symbol.plt_is_address = True
    elif link.in_process or (symbol.size > 0 and symbol.export is not None and not symbol.export.protected):
        link.nearby[symbol] = None
    else:
        return faults.CANNOT_COPY
    return faults.NONE


def _add_plt_entry(link: Link, symbol: Symbol) -> None:
    if symbol.plt_entry < 0:
        symbol.plt_entry = len(link.plt_slots)
        link.plt_slots[symbol] = link.got_size
        link.got_size += 8


def plan_words(link: Link) -> None:
    """Decides who fills in each slot and pointer: the linker, or the loader."""
    types = link.target.load_types
    for word in link.pointers:
        _plan_address(link, word)
    for (symbol, subject, addend), offset in link.slots.items():
        if subject == d.ADDRESS_SLOT:
            _plan_address(link, Word(link.got, offset, types.address_slot, BY_NAME, symbol, addend))
        else:
            _plan_thread_local(link, symbol, subject, addend, offset)
    resolved: list[Word] = []
    for symbol, offset in link.plt_slots.items():
        if symbol.kind == elf.STT_GNU_IFUNC:
            resolved.append(Word(link.got, offset, types.resolved, DEFINITION_ADDRESS, symbol, 0))
        elif link.is_found_at_load(symbol):
            link.plt_words.append(Word(link.got, offset, types.jump_slot, BY_NAME, symbol, 0))
        elif symbol.piece is not None and link.movable:
            link.load_words.append(Word(link.got, offset, types.relative, DEFINITION_ADDRESS, symbol, 0))
        else:
            link.constants.append(Word(link.got, offset, 0, DEFINITION_ADDRESS, symbol, 0))
    # Resolvers run last, since they may use any other slot.
    link.plt_words += resolved


def _plan_address(link: Link, word: Word) -> None:
    if not link.is_found_at_load(word.symbol):
        word.form = SYMBOL_ADDRESS
        moves = link.movable and not link.in_process and word.symbol.piece is not None
        word.type = link.target.load_types.relative if moves else 0
    if word.type:
        word.piece.written_at_load = True
        link.load_words.append(word)
    elif word.piece is link.got:
        link.constants.append(word)


def _plan_thread_local(link: Link, symbol: Symbol, subject: int, addend: int, offset: int) -> None:
    types = link.target.load_types
    named = subject != d.MODULE_SLOTS and link.is_found_at_load(symbol)
    form = BY_NAME if named else BLOCK_OFFSET
    got = link.got
    if subject == d.DESCRIPTOR_SLOTS:
        link.load_words.append(Word(got, offset, types.descriptor, form, symbol, addend))
    elif subject != d.THREAD_OFFSET_SLOT:
        link.load_words.append(Word(got, offset, types.module, BY_NAME if named else JUST_ADDEND, symbol, 0))
        if named:
            link.load_words.append(Word(got, offset + 8, types.module_offset, form, symbol, addend))
        elif subject == d.VARIABLE_SLOTS:
            link.constants.append(Word(got, offset + 8, 0, form, symbol, addend))
    elif named or link.shared:
        link.load_words.append(Word(got, offset, types.thread_offset, form, symbol, addend))
    else:
        link.constants.append(Word(got, offset, 0, POINTER_OFFSET, symbol, addend))
