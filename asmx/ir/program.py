"""The shared IR: a program is rows, and a row is a statement at a position.

A statement is a template with its fields filled in, and rows with the same text mostly share theirs.
Lines repeat a few thousand shapes, so everything that needs thought is done once per template, and
the rest is only numbers in flat arrays. Each field is a symbol (or 0) plus an addend.
"""

from typing import Final, final

from librt.vecs import append, extend, vec
from mypy_extensions import i32, i64

from asmx.diagnostics import Diagnostic, Problem
from asmx.ir.names import Names
from asmx.ir.sources import NOWHERE, Sources
from asmx.ir.symbols import Symbols
from asmx.ir.types import Type
from asmx.isa.conventions import SYSTEM_V, Convention
from asmx.isa.instruction import NO_SYMBOL, Field, Instruction, Memory
from asmx.isa.registers import Operand, Register

# Kinds of template, and the fields that their rows have.
INSTRUCTION: Final = 0  # one for each immediate or memory operand, in the order written
LABEL: Final = 1  # the symbol
DATUM: Final = 2  # a little-endian value of `size` bytes; `detail` is its relocation modifier
LEB128: Final = 3  # the value; `detail` is "u" or "s"
BYTES: Final = 4  # an index into `blobs`
FILL: Final = 5  # a count; the value of each of the `size`-byte units
ALIGN: Final = 6  # the alignment in bytes; the fill byte, or -1 for nops in code; the most to skip, or 0
SECTION: Final = 7  # an index into `sections`, for the rows that follow
UNWIND: Final = 8  # two arguments; `detail` is a `.cfi_` directive, such as "def_cfa_offset"
LINE: Final = 9  # a `.loc`: file, line, column, discriminator, view (a symbol); `detail` has its flags

FENCE: Final = "fence"  # the `detail` of an ALIGN row that stands for a size which GNU as learns late
_FIELD_COUNTS: Final = [0, 1, 1, 1, 1, 2, 3, 1, 2, 5]
_SIZES: Final = 9
_NO_TEMPLATES: Final = vec[i32]([-1] * (len(_FIELD_COUNTS) * _SIZES))

# Section types and flags, numbered as in ELF.
PROGBITS: Final = 1
NOBITS: Final = 8
WRITABLE: Final = 1
ALLOCATED: Final = 2
EXECUTABLE: Final = 4


@final
class Template:
    """What rows share. The values in the operands of `instruction` mean nothing."""

    def __init__(
        self, kind: i64, instruction: Instruction | None = None, size: i64 = 0, detail: str = ""
    ) -> None:
        self.kind = kind
        self.instruction = instruction
        self.size = size
        self.detail = detail
        self.patterns: object = None  # the assembler keeps its encodings here
        self.field_count: i64 = _FIELD_COUNTS[kind]
        if instruction is not None:
            for operand in instruction.operands:
                if isinstance(operand, Field):
                    self.field_count += 1


class Section:
    def __init__(self, name: str, flags: int, type: int = PROGBITS, entry_size: int = 0) -> None:
        self.name = name
        self.flags = flags
        self.type = type
        self.entry_size = entry_size
        self.group = NO_SYMBOL  # the signature of its COMDAT group
        self.described = NO_SYMBOL  # the linker keeps it only with the section of this symbol


class Variable:
    """A parameter or local, at `offset` from %rbp."""

    def __init__(self, name: str, type: Type, offset: int, position: int) -> None:
        self.name = name
        self.type = type
        self.offset = offset
        self.position = position


class Function:
    """An AsmX function: the rows from `first_row`, its label, up to `end_row`.

    Frames and calls are already plain instructions there. `parameters` is None if it has no list.
    Files for GNU as declare no functions; they have only labels.
    """

    def __init__(self, symbol: i64, framed: bool) -> None:
        self.symbol = symbol
        self.framed = framed
        self.first_row: i64 = 0
        self.end_row: i64 = 0
        self.convention: Convention = SYSTEM_V
        self.parameters: list[Variable] | None = None
        self.locals: list[Variable] = []
        self.result: Type | None = None


@final
class Program:
    """One translation unit. Its first row is a SECTION row."""

    def __init__(self, name: str, sources: Sources, names: Names) -> None:
        self.name = name
        self.identity = object()  # stands for it in caches, which should not keep it alive
        self.sources = sources
        self.symbols = Symbols(names)
        self.sections: list[Section] = []
        self.functions: list[Function] = []
        self.blobs: list[bytes] = []
        self.libraries: list[str] = []  # "c" for libc, as after -l
        self.dependencies: list[str] = []  # every file that was read
        self.line_files: dict[int, tuple[str, str, int | None]] = {}  # `.file N`: directory, name, MD5
        self.warnings: list[Diagnostic] = []
        self.templates: list[Template] = []
        self.row_statement = vec[i32]()
        self.row_position = vec[i32]()
        self.statement_template = vec[i32]()
        self.statement_fields = vec[i32]()  # where they start in the next two arrays
        self.field_symbol = vec[i32]()
        self.field_addend = vec[i64]()
        self._instruction_templates: dict[object, int] = {}
        # The numbers of the other templates, by kind and size.
        self._plain_templates = _NO_TEMPLATES[:]
        self._detailed_templates: dict[str, vec[i32]] = {}

    def __len__(self) -> i64:
        return len(self.row_statement)

    def template_number(self, row: i64) -> i64:
        return i64(self.statement_template[i64(self.row_statement[row])])

    def template(self, row: i64) -> Template:
        return self.templates[self.template_number(row)]

    def first_field(self, row: i64) -> i64:
        return i64(self.statement_fields[i64(self.row_statement[row])])

    def symbol(self, row: i64, field: i64 = 0) -> i64:
        return i64(self.field_symbol[self.first_field(row) + field])

    def addend(self, row: i64, field: i64 = 0) -> i64:
        return self.field_addend[self.first_field(row) + field]

    def instruction(self, row: i64) -> Instruction:
        """The object view of an INSTRUCTION row."""
        pattern = self.template(row).instruction
        assert pattern is not None
        at = self.first_field(row)
        operands: list[Operand] = []
        for operand in pattern.operands:
            if isinstance(operand, Field):
                operands.append(operand.with_value(i64(self.field_symbol[at]), self.field_addend[at]))
                at += 1
            else:
                operands.append(operand)
        return pattern.with_operands(operands)

    def diagnose(self, row: i64, problem: Problem) -> Diagnostic:
        return self.sources.diagnose(self.row_position[row], problem)

    def add_template(self, template: Template) -> i64:
        self.templates.append(template)
        return len(self.templates) - 1

    def plain_template(self, kind: i64, size: i64 = 0, detail: str = "") -> i64:
        """`size` is at most 8."""
        numbers = self._plain_templates
        if detail:
            if detail not in self._detailed_templates:
                self._detailed_templates[detail] = _NO_TEMPLATES[:]
            numbers = self._detailed_templates[detail]
        at = kind * _SIZES + size
        if numbers[at] < 0:
            numbers[at] = i32(self.add_template(Template(kind, None, size, detail)))
        return i64(numbers[at])

    def expect(self, rows: i64, statements: i64) -> None:
        """Makes room for as many more, with about one field to a statement."""
        self.row_statement = with_room(self.row_statement, rows)
        self.row_position = with_room(self.row_position, rows)
        if _is_far_more(statements, len(self.field_addend)):
            self.statement_template = with_room(self.statement_template, statements)
            self.statement_fields = with_room(self.statement_fields, statements)
            self.field_symbol = with_room(self.field_symbol, statements)
            room = vec[i64](capacity=len(self.field_addend) + statements)
            self.field_addend = extend(room, self.field_addend)

    def add_statement(self, template: i64, first_field: i64) -> i64:
        self.statement_template = append(self.statement_template, i32(template))
        self.statement_fields = append(self.statement_fields, i32(first_field))
        return len(self.statement_template) - 1

    def add_row_of(self, statement: i64, position: i64) -> None:
        self.row_statement = append(self.row_statement, i32(statement))
        self.row_position = append(self.row_position, i32(position))

    def add_row(self, template: i64, position: i64) -> None:
        """Starts a row of a new statement; `add_field` must follow once for each of its fields."""
        self.add_row_of(self.add_statement(template, len(self.field_addend)), position)

    def add_field(self, symbol: i64, addend: i64) -> None:
        self.field_symbol = append(self.field_symbol, i32(symbol))
        self.field_addend = append(self.field_addend, addend)

    def add_numbers(
        self, kind: i64, numbers: list[int], position: i64 = NOWHERE, size: i64 = 0, detail: str = ""
    ) -> None:
        """A row whose fields hold no symbols."""
        self.add_row(self.plain_template(kind, size, detail), position)
        for number in numbers:
            self.add_field(NO_SYMBOL, number)

    def add_instruction(self, instruction: Instruction, position: i64 = NOWHERE) -> None:
        key = _structure(instruction)
        if key not in self._instruction_templates:
            self._instruction_templates[key] = self.add_template(Template(INSTRUCTION, instruction))
        self.add_row(self._instruction_templates[key], position)
        for field in instruction.fields():
            self.add_field(field.symbol, field.addend)

    def add_label(self, symbol: i64, position: i64 = NOWHERE) -> None:
        self.add_row(self.plain_template(LABEL), position)
        self.add_field(symbol, 0)

    def add_datum(
        self, size: i64, symbol: i64, addend: i64, position: i64 = NOWHERE, modifier: str = ""
    ) -> None:
        self.add_row(self.plain_template(DATUM, size, modifier), position)
        self.add_field(symbol, addend)

    def add_bytes(self, data: bytes, position: i64 = NOWHERE) -> None:
        self.blobs.append(data)
        self.add_row(self.plain_template(BYTES), position)
        self.add_field(NO_SYMBOL, len(self.blobs) - 1)

    def add_section(self, section: Section) -> int:
        self.sections.append(section)
        return len(self.sections) - 1

    def switch_section(self, section: int, position: i64 = NOWHERE) -> None:
        self.add_numbers(SECTION, [section], position)


def with_room(items: vec[i32], more: i64) -> vec[i32]:
    """Spares an array the copies of growing."""
    return extend(vec[i32](capacity=len(items) + more), items) if _is_far_more(more, len(items)) else items


def _is_far_more(more: i64, present: i64) -> bool:
    return more > 4 * present + 1000


def _structure(instruction: Instruction) -> tuple[object, ...]:
    """Everything about an instruction but its values."""
    parts: list[object] = [
        instruction.mnemonic, instruction.prefixes, instruction.intel, instruction.indirect,
        instruction.mask, instruction.zeroing, instruction.rounding,
    ]  # fmt: skip
    for operand in instruction.operands:
        if isinstance(operand, Memory):
            address = (operand.segment, operand.base, operand.index, operand.scale)
            parts.append((address, operand.size, operand.broadcast, operand.modifier))
        elif isinstance(operand, Field):
            parts.append(operand.modifier)
        elif isinstance(operand, Register):
            parts.append(operand)
    return tuple(parts)
