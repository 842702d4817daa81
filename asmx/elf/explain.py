"""Puts link errors into words: at the source line for our own objects, by file and function for others."""

from typing import Final

from asmx.diagnostics import Diagnostic, Location, Problem, suggest
from asmx.elf import faults
from asmx.elf import format as elf
from asmx.elf.libraries import find_library, names_in
from asmx.elf.model import DEFINED, MISSING, Link, Piece, Symbol, Unit
from asmx.elf.targets import description as d

# Each suggestion compares a name with every other, so only the first errors get one.
_MAX_SUGGESTIONS: Final = 5
_MAX_NAME: Final = 200

_MESSAGES: Final = {
    faults.UNKNOWN_TYPE: "relocation type {number} against `{name}` is not supported",
    faults.OUTSIDE_SECTION: "the relocation against `{name}` runs past the end of its section",
    faults.UNDEFINED: "`{name}` is not defined",
    faults.DISCARDED: "`{name}` lies in a section that is left out of the program",
    faults.NOT_LOADED: "`{name}` lies in a section that is not loaded into memory",
    faults.THREAD_LOCAL_MISMATCH: "`{name}` {is_or_not} thread-local, but is used as if it {were_or_not}",
    faults.THREAD_OFFSET_UNKNOWN: "the place of the thread-local `{name}` is not known until run time",
    faults.FIXED_ADDRESS: "the distance to the fixed address `{name}` is not known in {product}",
    faults.ABSOLUTE: "the absolute address of `{name}` is not known in {product}",
    faults.DISTANCE_TO_IMPORT: "`{name}` is outside this shared library, so its distance is not known",
    faults.CANNOT_COPY: "`{name}` must stay inside its shared library, so its distance is not known",
    faults.OUT_OF_RANGE: "`{name}` is out of range: {type} holds {lowest:#x} to {highest:#x}, not {value:#x}",
    faults.MISALIGNED: "`{name}` is not aligned to the {alignment} bytes that {type} needs",
}
_THROUGH_GOT: Final = "load its address with `{got_form}`"
_RECOMPILE: Final = "compile it with `-fPIC`"
# The hint for source that we assembled, and for a compiler's object.
_HINTS: Final = {
    faults.DISCARDED: ("", "another file's copy of its COMDAT group was kept: build both in the same way"),
    faults.NOT_LOADED: ('give the section the flag "a", as in `.section NAME, "a"`', ""),
    faults.THREAD_LOCAL_MISMATCH: ("declare it alike in every file", "declare it alike in every file"),
    faults.THREAD_OFFSET_UNKNOWN: ("load its offset with `mov {name}@GOTTPOFF(%rip), %rax`", _RECOMPILE),
    faults.FIXED_ADDRESS: ("put the address in a register and use that{no_pie}", _RECOMPILE + "{no_pie}"),
    faults.ABSOLUTE: ("get it with `{relative_form}` and use that register{no_pie}", _RECOMPILE + "{no_pie}"),
    faults.DISTANCE_TO_IMPORT: (_THROUGH_GOT, _RECOMPILE),
    faults.CANNOT_COPY: (_THROUGH_GOT, _RECOMPILE),
    faults.OUT_OF_RANGE: ("put very large variables last, or " + _THROUGH_GOT, "try `-mcmodel=large`"),
    faults.MISALIGNED: ("align its definition", "align its definition"),
}
_POINTER_HINT: Final = "give the address 8 bytes{no_pie}"


def relocation_fault(link: Link, fault: int, piece: Piece, row: int, value: int) -> Diagnostic:
    section = piece.section
    source = piece.unit.source
    offset = int(section.relocation_offset[row])
    number = int(section.relocation_type[row])
    symbol = piece.unit.symbols[section.relocation_symbol[row]]
    type = link.target.relocations.get(number) or link.target.relocations[0]
    is_code = section.flags & elf.SHF_EXECINSTR
    # In x86 code a displacement counts from the end of its field.
    bias = type.field.size if is_code and type.origin == d.PLACE and source.machine == "x86_64" else 0
    name = _target_name(symbol, int(section.relocation_addend[row]) + bias)
    is_library = link.shared or link.in_process
    words = {
        "name": name,
        "number": number,
        "type": type.name,
        "value": value,
        "lowest": type.field.lowest,
        "highest": type.field.highest,
        "alignment": type.field.alignment,
        "is_or_not": "is" if symbol.is_thread_local() else "is not",
        "were_or_not": "were not" if symbol.is_thread_local() else "were",
        "product": "code that is loaded anywhere" if is_library else "a position-independent executable",
        "no_pie": "" if is_library else ", or link with `--no-pie`",
        "relative_form": link.target.relative_form.replace("NAME", name),
        "got_form": link.target.got_form.replace("NAME", name),
    }
    location = source.locate_use(piece.number, offset, name) if source.locate_use else None
    message = _MESSAGES[fault].format_map(words)
    hint = _HINTS.get(fault, ("", ""))[location is None]
    if fault == faults.ABSOLUTE and location is not None and not is_code:
        hint = _POINTER_HINT
    hint = _undefined_hint(link, symbol) if fault == faults.UNDEFINED else hint.format_map(words)
    if fault == faults.UNDEFINED and symbol.name == b"main":
        return Diagnostic("the program has no `main`", hint=hint or "add `@fn main { ... }`")
    if location is None:
        user = _symbol_around(piece, offset)
        where = f"`{_text(user.name)}`" if user else f"`{section.name}`+{offset:#x}"
        message = f"{source.name}: in {where}: {message}"
    return Diagnostic(message, location, hint)


def defined_twice(symbol: Symbol, unit: Unit, number: int) -> Diagnostic:
    assert symbol.unit is not None
    first, second = _definition(symbol.unit, symbol.number), _definition(unit, number)
    message = f"`{_text(symbol.name)}` is defined twice"
    if first is None or second is None:
        message += f", in `{symbol.unit.source.name}` and in `{unit.source.name}`"
    notes = (("the first definition is here", first),) if first else ()
    hint = "rename one, or keep it to its file: not `pub`, or `static` in C"
    return Diagnostic(message, second, hint, notes)


def no_entry(link: Link, symbol: Symbol) -> Diagnostic:
    name = _text(symbol.name)
    if symbol.unit is None:
        hint = _undefined_hint(link, symbol) or f"define `main`, or a global `{name}`"
        return Diagnostic(f"the program has no entry point: `{name}` is not defined", hint=hint)
    location = _definition(symbol.unit, symbol.number)
    return Diagnostic(f"the entry point `{name}` is not in a section of code", location, "put it in `.text`")


def _definition(unit: Unit, number: int) -> Location | None:
    locate = unit.source.locate_definition
    return locate(number) if locate else None


def _text(name: bytes) -> str:
    return name[:_MAX_NAME].decode(errors="replace")


def _symbol_around(piece: Piece, offset: int) -> Symbol | None:
    """The named symbol whose extent holds an offset or, if it has no size, that comes last before it."""
    candidates = [
        symbol
        for symbol in piece.unit.symbols
        if symbol.piece is piece
        and symbol.name[:1] not in (b"", b"$")
        and symbol.value <= offset
        and (symbol.size == 0 or offset < symbol.value + symbol.size)
    ]
    return max(candidates, key=lambda symbol: (symbol.size > 0, symbol.value), default=None)


def _target_name(symbol: Symbol, addend: int) -> str:
    """Assemblers refer to a local symbol by its section and an addend."""
    if symbol.name:
        return _text(symbol.name)
    if symbol.piece is None:
        return f"{symbol.value + addend:#x}"
    meant = _symbol_around(symbol.piece, max(symbol.value + addend, 0))
    return _text(meant.name) if meant else symbol.piece.section.name


def _undefined_hint(link: Link, symbol: Symbol) -> str:
    if len(link.report.errors) >= _MAX_SUGGESTIONS:
        return ""
    name = _text(symbol.name)
    for unit in link.units:
        if any(other.name == symbol.name and other.state == DEFINED for other in unit.symbols):
            return f"`{unit.source.name}` keeps it to itself: mark it `pub` or `.globl`, or drop C's `static`"
    if any(library.lookup(symbol.name) for library in link.needed):
        return "it is declared hidden, so the one in a shared library cannot be used"
    for library in ("c", "m"):
        try:
            if find_library(library, link.options.directories, link.options.machine).lookup(name):
                return f"it is in lib{library}: add `@include lib{library}`, or link with `-l {library}`"
        except Problem:
            continue
    known = [other.name for other in link.globals.values() if other.state != MISSING]
    if symbol.name not in (b"main", link.entry):
        known += [exported for library in link.needed for exported in names_in(library)]
    return suggest(name, map(_text, known))
