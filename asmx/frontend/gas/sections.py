"""The directives that choose a section."""

from typing import Final

from asmx.diagnostics import Problem
from asmx.elf.format import SHF_MERGE
from asmx.frontend.evaluation import integer, name_in, string
from asmx.frontend.gas.unit import GasUnit, Handler, word_in
from asmx.frontend.syntax.nodes import Expression, Name, Number, Tag
from asmx.frontend.syntax.tokens import OPEN
from asmx.ir.program import ALIGN, FILL, NOBITS, PROGBITS, Section
from asmx.ir.sources import NOWHERE
from asmx.ir.symbols import TEMPORARY, Term

_FLAGS: Final = {
    "w": 1, "a": 2, "x": 4, "M": 0x10, "S": 0x20, "o": 0x80, "G": 0x200, "T": 0x400, "R": 1 << 21,
    "l": 1 << 28, "e": 1 << 31,
}  # fmt: skip
_TYPES: Final = {
    "progbits": PROGBITS, "nobits": NOBITS, "note": 7, "init_array": 14, "fini_array": 15,
    "preinit_array": 16, "unwind": 0x70000001,
}  # fmt: skip
# What a name, or that name with a suffix after a dot, implies.
_USUAL: Final = {
    ".text": ("ax", "progbits"), ".data": ("aw", "progbits"), ".rodata": ("a", "progbits"),
    ".bss": ("aw", "nobits"), ".tdata": ("awT", "progbits"), ".tbss": ("awT", "nobits"),
    ".init_array": ("aw", "init_array"), ".fini_array": ("aw", "fini_array"),
    ".preinit_array": ("aw", "preinit_array"), ".note": ("", "note"), ".ldata": ("awl", "progbits"),
    ".lrodata": ("al", "progbits"), ".lbss": ("awl", "nobits"), ".noinit": ("aw", "nobits"),
    ".persistent": ("aw", "progbits"),
}  # fmt: skip
_USUAL_WITHOUT_SUFFIX: Final = {
    ".init": ("ax", "progbits"), ".fini": ("ax", "progbits"), ".plt": ("ax", "progbits"),
    ".data1": ("aw", "progbits"), ".rodata1": ("a", "progbits"), ".got": ("aw", "progbits"),
    ".persistent.bss": ("aw", "nobits"), ".note.GNU-stack": ("", "progbits"),
}  # fmt: skip
_UNUSUAL: Final = ("", "progbits")
_TABLES: Final = (
    ".symtab",
    ".strtab",
    ".shstrtab",
    ".dynamic",
    ".dynsym",
    ".dynstr",
    ".hash",
    ".rel",
    ".rela",
)
_MAX_SUBSECTION: Final = (1 << 31) - 1
_POINTER_ARRAYS: Final = (14, 15, 16)


def enter(unit: GasUnit, section: int, position: int, subsection: int = 0) -> None:
    program = unit.program
    if subsection != 0 and program.sections[section].flags & SHF_MERGE:
        raise Problem("a section whose entries may be merged cannot have subsections")
    unit.previous_section = (unit.section, unit.subsection)
    unit.section, unit.subsection = section, subsection
    is_moved = subsection != 0 or len(unit.subsection_starts) > 0
    if is_moved:
        unit.subsection_starts.append((subsection, len(program)))
    program.switch_section(section, position)
    if is_moved:  # other rows may come to lie here, so no distance across this one is known
        program.add_numbers(ALIGN, [1, 0, 0], position)
    if section not in unit.section_starts and unit.gas and subsection == 0:
        unit.section_starts[section] = unit.new_label(position)


def order_subsections(unit: GasUnit) -> None:
    """Moves the rows of each subsection after those of the lower ones."""
    starts = unit.subsection_starts
    program = unit.program
    ends = [row for _, row in starts[1:]] + [len(program)]
    runs = sorted([(subsection, row, ends[at]) for at, (subsection, row) in enumerate(starts)])
    moved = [
        (program.row_statement[row], program.row_position[row])
        for _, first, end in runs
        for row in range(first, end)
    ]
    row = len(program) - len(moved)
    for statement, position in moved:
        program.row_statement[row] = statement
        program.row_position[row] = position
        row += 1


def section_named(
    unit: GasUnit,
    name: str,
    letters: str = "",
    type: str = "",
    entry_size: int = 0,
    group: int = 0,
    unique: int = -1,
    described: int = 0,
) -> int:
    key = (name, group, unique, described)
    if key not in unit.sections:
        usual_letters, usual_type = _usual(name)
        # Flags that go beyond the usual ones take their place.
        if set(letters) <= set(
            usual_letters + "Rleo" + ("" if name in _USUAL or name in _USUAL_WITHOUT_SUFFIX else "MS")
        ):
            letters += usual_letters
        section = Section(name, _flags(letters + "G" * (group != 0)), _TYPES[type or usual_type], entry_size)
        section.entry_size = 8 if section.type in _POINTER_ARRAYS else entry_size
        section.group = group
        section.described = described
        unit.sections[key] = unit.program.add_section(section)
    return unit.sections[key]


def _stem(name: str) -> str:
    end = name.find(".", 1)
    return name if end < 0 else name[:end]


def _usual(name: str) -> tuple[str, str]:
    if name.startswith(".gnu.linkonce.b."):
        return _USUAL[".bss"]
    return _USUAL_WITHOUT_SUFFIX.get(name) or _USUAL.get(_stem(name), _UNUSUAL)


def _flags(letters: str) -> int:
    for letter in letters:
        if letter not in _FLAGS:
            raise Problem(
                f"the section flag `{letter}` is not supported", f"the flags are {' '.join(_FLAGS)} ?"
            )
    return sum([_FLAGS[letter] for letter in set(letters)])


def pad_mergeable(unit: GasUnit) -> None:
    """The linker takes such a section apart by its entries, so the last one must be whole."""
    for number, start in unit.section_starts.items():
        section = unit.program.sections[number]
        size = section.entry_size & -section.entry_size
        if section.flags & _FLAGS["M"] and size > 1:
            position = int(unit.symbols.position[start])
            unit.program.switch_section(number, position)
            gap = unit.symbols.add(0, TEMPORARY, position)
            back = Term(0, 0, "-", Term(start), Term(unit.new_label(position)))
            unit.symbols.terms[gap] = Term(0, 0, "&", back, Term(0, size - 1))
            unit.program.add_row(unit.program.plain_template(FILL, 1), position)
            unit.program.add_field(gap, 0)
            unit.program.add_field(0, 0)


def _subsection(unit: GasUnit, expression: Expression, row: int) -> int:
    number = integer(unit, expression, row)
    if not 0 <= number <= _MAX_SUBSECTION:
        raise Problem(f"the number of a subsection cannot be negative, or more than {_MAX_SUBSECTION:,}")
    return number


def _usual_section(unit: GasUnit, row: int) -> None:
    head = unit.scanner.shape(row).head
    arguments = unit.arguments(row, int(head == ".subsection"), 1)
    subsection = _subsection(unit, arguments[0], row) if arguments else 0
    section = unit.section if head == ".subsection" else section_named(unit, head)
    enter(unit, section, unit.scanner.position(row), subsection)


def _section(unit: GasUnit, row: int) -> None:
    first, *rest = unit.arguments(row, 1)
    if unit.scanner.shape(row).tokens[1] == OPEN or isinstance(first, Tag):
        raise Problem("expected a section's name; an unusual one needs double quotes")
    name = word_in(unit, first, row)
    if _stem(name) in _TABLES:
        raise Problem(f"`{name}` is the name of one of ELF's own tables", "", name)
    pushes = unit.scanner.shape(row).head == ".pushsection"
    subsection = _subsection(unit, rest.pop(0), row) if pushes and rest and isinstance(rest[0], Number) else 0
    written = string(unit, rest.pop(0), row).decode(errors="replace") if rest else ""
    letters = written.replace("?", "")
    flags = _flags(letters)
    if name == ".note.GNU-stack" and "x" in letters:
        raise Problem("an executable stack is not supported", "nested functions in C need one")
    type = word_in(unit, rest.pop(0), row) if rest else ""
    if type and type not in _TYPES:
        raise Problem(f"unknown section type `{type}`", f"the types are {', '.join(_TYPES)}", type)
    entry_size = integer(unit, _next(rest, "its entries' size"), row) if "M" in letters else 0
    if not 0 <= entry_size < 1 << 31:
        raise Problem(f"{entry_size} cannot be the size of an entry")
    described = unit.symbol_of(name_in(unit, _next(rest, "its symbol"), row), row) if "o" in letters else 0
    group = unit.symbol_of(name_in(unit, _next(rest, "its group"), row), row) if "G" in letters else 0
    unique = _unique_number(unit, rest, group != 0, row)
    if (group or described) and any(token == OPEN for token in unit.scanner.shape(row).tokens):
        raise Problem("GNU as takes parentheses here for part of a name", "leave them out")
    if "?" in written and not group:
        group = unit.program.sections[unit.section].group
    number = section_named(unit, name, letters, type, entry_size, group, unique, described)
    section = unit.program.sections[number]
    is_resized = "M" in letters and entry_size != section.entry_size
    if flags & ~section.flags or is_resized or (type and _TYPES[type] != section.type):
        problem = Problem(f"`{name}` has other flags or another type already, and keeps them", "", name)
        if _usual(name) == _UNUSUAL:
            raise problem
        unit.report.add(unit.program.sources.diagnose(unit.scanner.position(row), problem, "warning"))
    if pushes:
        unit.section_stack += [unit.previous_section, (unit.section, unit.subsection)]
    enter(unit, number, unit.scanner.position(row), subsection)


def _unique_number(unit: GasUnit, rest: list[Expression], has_group: bool, row: int) -> int:
    """From the last arguments, `comdat` and `unique, N`."""
    unique = -1
    is_comdat = False
    while rest:
        argument = rest.pop(0)
        word = word_in(unit, argument, row) if isinstance(argument, Name) else ""
        if word == "unique":
            unique = integer(unit, _next(rest, "its number"), row)
        elif word == "comdat" and has_group:
            is_comdat = True
        else:
            raise Problem("this section has more arguments than its flags call for", "", word)
    if has_group and not is_comdat:
        raise Problem("only groups that are `comdat` are supported")
    return unique


def _next(arguments: list[Expression], what: str) -> Expression:
    if not arguments:
        raise Problem(f"this section lacks {what}")
    return arguments.pop(0)


def _pop(unit: GasUnit, row: int) -> None:
    unit.arguments(row, 0, 0)
    if not unit.section_stack:
        raise Problem("`.popsection` follows no `.pushsection`")
    section, subsection = unit.section_stack.pop()
    enter(unit, section, unit.scanner.position(row), subsection)
    unit.previous_section = unit.section_stack.pop()


def _previous(unit: GasUnit, row: int) -> None:
    unit.arguments(row, 0, 0)
    section, subsection = unit.previous_section
    if section < 0:
        raise Problem("there is no previous section")
    enter(unit, section, unit.scanner.position(row), subsection)


def _ident(unit: GasUnit, row: int) -> None:
    text = b"".join([string(unit, argument, row) + b"\0" for argument in unit.arguments(row)])
    is_first = (".comment", 0, -1, 0) not in unit.sections
    unit.program.switch_section(section_named(unit, ".comment", "MS", "", 1), NOWHERE)
    unit.program.add_bytes(b"\0" * is_first + text, unit.scanner.position(row))
    unit.program.switch_section(unit.section, NOWHERE)


HANDLERS: Final[dict[str, Handler]] = {
    ".text": _usual_section,
    ".data": _usual_section,
    ".bss": _usual_section,
    ".subsection": _usual_section,
    ".section": _section,
    ".pushsection": _section,
    ".popsection": _pop,
    ".previous": _previous,
    ".ident": _ident,
}
