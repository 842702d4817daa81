"""Variables, and the constants that calls need, as rows of the data sections."""

from collections.abc import Iterator
from typing import Final

from mypy_extensions import i64

from asmx.diagnostics import Problem
from asmx.frontend.evaluation import evaluate, field_number, integer
from asmx.frontend.floats import float_bits, real
from asmx.frontend.language.definitions import arguments_of, entry_at
from asmx.frontend.language.model import RODATA, SECTION_NAMES, TEXT, Data
from asmx.frontend.operands import is_scalar
from asmx.frontend.syntax.nodes import Expression
from asmx.frontend.unit import Unit
from asmx.ir import program as rows
from asmx.ir.arithmetic import align_up, to_field
from asmx.ir.program import ALLOCATED, EXECUTABLE, NOBITS, PROGBITS, WRITABLE, Section
from asmx.ir.symbols import TEMPORARY
from asmx.ir.types import FLOAT, Type

MAX_ALIGNMENT: Final = 1 << 21
_FLAGS: Final = [ALLOCATED | EXECUTABLE, ALLOCATED, ALLOCATED | WRITABLE, ALLOCATED | WRITABLE]


class Sections:
    def __init__(self, unit: Unit, embedded: dict[int, bytes]) -> None:
        self.unit = unit
        self._embedded = embedded
        self._numbers: dict[int, int] = {}
        self._current: i64 = -1
        self._sizes = [0] * len(SECTION_NAMES)
        self._alignments = [1] * len(SECTION_NAMES)
        self._datum_templates: list[int] = [-1] * 9
        self._pool: dict[bytes, tuple[int, int, int]] = {}

    def switch(self, section: i64) -> None:
        if section != self._current:
            program = self.unit.program
            if section not in self._numbers:
                name = SECTION_NAMES[section]
                made = Section("." + name, _FLAGS[section], NOBITS if name == "bss" else PROGBITS)
                self._numbers[section] = program.add_section(made)
            program.switch_section(self._numbers[section])
            self._current = section

    def add_alignment(self, row: i64) -> None:
        alignment = integer(self.unit, arguments_of(self.unit, row)[0], row)
        if not 0 < alignment <= MAX_ALIGNMENT or alignment & alignment - 1:
            raise Problem(f"an alignment is a power of two up to {MAX_ALIGNMENT}, not {alignment}")
        self._align(alignment, self.unit.scanner.position(row))

    def _align(self, alignment: int, position: i64) -> None:
        section = self._current
        if section == TEXT or self._sizes[section] % alignment or alignment > self._alignments[section]:
            self.unit.program.add_numbers(rows.ALIGN, [alignment, -1 if section == TEXT else 0, 0], position)
            self._sizes[section] = align_up(self._sizes[section], alignment)
            self._alignments[section] = max(self._alignments[section], alignment)

    def add_variable(self, data: Data) -> None:
        unit = self.unit
        whole = unit.symbols.types[data.symbol]
        if whole is None:
            return
        position = unit.scanner.position(data.row)
        self._align(whole.alignment, position)
        unit.program.add_label(data.symbol, position)
        self._sizes[data.section] += whole.size
        for at, row in enumerate(data.entries):
            try:
                self._add_entry(data.types[at], row)
            except Problem as problem:
                unit.fail(row, problem)

    def _add_entry(self, type: Type, row: i64) -> None:
        program = self.unit.program
        position = self.unit.scanner.position(row)
        initial = entry_at(self.unit, row).initial or []
        filled = 0
        if self._embedded and row in self._embedded:
            program.add_bytes(self._embedded[row], position)
            return
        if (type.element or type).is_scalar:
            element = type.element or type
            for expression in initial:
                filled += self._add_scalar(element, expression, row)
        else:
            places = _scalars(type)
            for expression in initial:
                offset, element = next(places, (type.size, type))
                if offset == type.size:
                    raise Problem(f"there are more values than `{type.name}` holds")
                self._add_zeros(offset - filled, position)
                filled = offset + self._add_scalar(element, expression, row)
                for _ in range(offset + element.size, filled):
                    next(places, None)
        if filled > type.size:
            raise Problem(f"there are more values than `{type.name}` holds")
        self._add_zeros(type.size - filled, position)

    def _add_zeros(self, count: int, position: i64) -> None:
        if count:
            self.unit.program.add_numbers(rows.FILL, [count, 0], position, 1)

    def _add_scalar(self, type: Type, expression: Expression, row: i64) -> int:
        """Returns the size of what it added: a string fills as many bytes as it has."""
        unit = self.unit
        program = unit.program
        position = unit.scanner.position(row)
        symbol: i64 = 0
        if type.kind == FLOAT:
            number: i64 = to_field(float_bits(real(unit, expression, row), type.size))
        else:
            value = evaluate(unit, expression, row)
            if value.text is not None and type.size == 1:
                program.add_bytes(value.text, position)
                return len(value.text)
            if value.text is not None and type.name == "ptr":
                symbol, number = self.pooled(value.text + b"\0", 1, position), 0
            else:
                symbol, number = value.symbol, field_number(value)
            if value.name != 0 and not value.addressed and is_scalar(i64(unit.scope.sort[value.name])):
                name = unit.text(value.name)
                raise Problem(f"the value of `{name}` is not a constant", f"its address is `&{name}`", name)
        if self._datum_templates[type.size] < 0:
            self._datum_templates[type.size] = program.plain_template(rows.DATUM, type.size)
        program.add_row(self._datum_templates[type.size], position)
        program.add_field(symbol, number)
        return type.size

    def pooled(self, data: bytes, alignment: int, position: i64) -> i64:
        """The label of a constant that `add_pool` will put after the read-only variables."""
        symbol, known, first = self._pool.get(data) or (
            self.unit.symbols.add(0, TEMPORARY, position),
            1,
            position,
        )
        self._pool[data] = (symbol, max(alignment, known), first)
        return symbol

    def add_pool(self) -> None:
        for data, (symbol, alignment, position) in self._pool.items():
            self.switch(RODATA)
            self._align(alignment, position)
            self.unit.program.add_label(symbol, position)
            self.unit.program.add_bytes(data, position)
            self._sizes[RODATA] += len(data)


def _scalars(whole: Type) -> Iterator[tuple[int, Type]]:
    """The offset and type of each scalar in an aggregate, in order."""
    stack = [iter([(0, whole)])]
    while stack:
        offset, type = next(stack[-1], (-1, whole))
        if offset < 0:
            stack.pop()
        elif type.is_scalar:
            yield offset, type
        elif type.size > 0:
            stack.append(_parts(type, offset))


def _parts(type: Type, start: int) -> Iterator[tuple[int, Type]]:
    if type.element is not None:
        for offset in range(start, start + type.size, type.element.size):
            yield offset, type.element
    for offset, member in type.members.values():
        yield start + offset, member
