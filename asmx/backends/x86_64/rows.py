"""The one pass over all rows: writes what is known at once, and notes what must wait."""

from typing import Final, final

from librt.vecs import append, vec
from mypy_extensions import i32, i64

from asmx.backends.x86_64.layout import (
    COUNTED_FILL,
    DERIVED,
    GAP,
    MAX_ALIGNMENT,
    MAX_CONTENTS,
    MAX_RESERVED,
    PADDING,
    SHORT_JUMP,
    UNDEFINED,
    VARIABLE_NUMBER,
    Layout,
    Stream,
)
from asmx.backends.x86_64.patterns import NO_PATTERN, Pattern, datum_pattern, instruction_pattern, store
from asmx.backends.x86_64.recent import Recent
from asmx.backends.x86_64.terms import WHILE_READING, Evaluator
from asmx.backends.x86_64.values import check_fill, does_not_fit, fits, too_large, write_fill, write_number
from asmx.diagnostics import Problem
from asmx.elf.dwarf.leb128 import leb128_size, write_leb128
from asmx.ir.arithmetic import to_field
from asmx.ir.program import (
    ALIGN,
    BYTES,
    DATUM,
    FENCE,
    FILL,
    INSTRUCTION,
    LABEL,
    LEB128,
    LINE,
    SECTION,
    UNWIND,
    Template,
)
from asmx.ir.symbols import LOCAL, TEMPORARY, WEAK

_MANY_ROWS: Final = 20_000  # enough to pay for a table of recent rows


def read_rows(layout: Layout) -> None:
    reader = _Reader(layout)
    row: i64 = 0
    while row < len(layout.program.row_statement):
        try:
            reader.read_from(row)
            break
        except Problem as problem:
            layout.fail(reader.row, problem)
            row = reader.row + 1
    layout.row_at.put(len(layout.program.row_statement), len(reader.stream.code))
    _define_section_names(layout)


def _define_section_names(layout: Layout) -> None:
    """The name of a section stands for its start, unless a label has that name."""
    symbols = layout.program.symbols
    sections: dict[str, int] | None = None
    for symbol in range(1, len(symbols.kind)):
        if layout.symbol_section[symbol] == UNDEFINED and symbols.binding[symbol] == LOCAL:
            if sections is None:
                sections = {stream.section.name: stream.number for stream in reversed(layout.streams)}
            section = sections.get(symbols.name(symbol))
            if section is not None and symbol not in symbols.commons:
                layout.define(symbol, section, 0, 0)
                symbols.kind[symbol] = TEMPORARY


@final
class _Reader:
    def __init__(self, layout: Layout) -> None:
        self.layout = layout
        self.program = layout.program
        self.stream = layout.streams[0]
        self.row: i64 = 0
        self.recent = Recent(self.program) if len(self.program.row_statement) >= _MANY_ROWS else None
        self.evaluator: Evaluator | None = None
        if self.program.symbols.terms:
            self.evaluator = Evaluator(layout, WHILE_READING)
            for symbol in self.program.symbols.terms:
                layout.symbol_section[symbol] = DERIVED

    def read_from(self, first_row: i64) -> None:
        recent, row_at = self.recent, self.layout.row_at
        code = self.stream.code
        for row in range(first_row, len(self.program.row_statement)):
            start: i64 = len(code)
            row_at.put(row, start)
            if recent is None or not recent.write(code, row):
                if self._read(row) and recent is not None:
                    recent.remember(code, start)
                code = self.stream.code

    def _read(self, row: i64) -> bool:
        """Returns whether the row has bytes that are now complete, and rest on its fields alone."""
        program, stream = self.program, self.stream
        self.row = row
        statement = i64(program.row_statement[row])
        template = program.templates[i64(program.statement_template[statement])]
        first = i64(program.statement_fields[statement])
        if template.kind == LABEL:
            self.layout.define(
                i64(program.field_symbol[first]), stream.number, len(stream.kind), len(stream.code)
            )
        elif template.kind == DATUM:
            return self._datum(row, template)
        elif template.kind == LEB128:
            return self._leb128(row, template.detail == "s")
        elif template.kind != INSTRUCTION:
            self._directive(row, template)
        elif self.evaluator is not None and self._holds_term(first, template.field_count):
            self._instruction_with_terms(row, template)
        else:
            pattern = instruction_pattern(template, program.field_symbol, program.field_addend, first)
            return _place(stream, row, pattern, program.field_addend, first)
        return False

    def _holds_term(self, first: i64, count: i64) -> bool:
        for field in range(first, first + count):
            symbol = i64(self.program.field_symbol[field])
            if symbol != 0 and self.layout.symbol_section[symbol] < UNDEFINED:
                return True
        return False

    def _instruction_with_terms(self, row: i64, template: Template) -> None:
        """A Term that is already known to be a number may allow a shorter encoding."""
        assert template.instruction is not None
        symbols, addends = vec[i32](), vec[i64]()
        for field, operand in enumerate(template.instruction.fields()):
            number = None if operand.modifier else self._number(row, field)
            symbols = append(symbols, i32(self.program.symbol(row, field) if number is None else 0))
            addends = append(addends, self.program.addend(row, field) if number is None else i64(number))
        _place(self.stream, row, instruction_pattern(template, symbols, addends, 0), addends, 0)

    def _number(self, row: i64, field: i64) -> int | None:
        """The value of a field, if it is known by now."""
        program = self.program
        symbol = program.symbol(row, field)
        if symbol == 0:
            return program.addend(row, field)
        if self.evaluator is None or program.symbols.binding[symbol] == WEAK:
            return None
        value = self.evaluator.of_symbol(symbol, i64(program.row_position[row]))
        if value is None or not value.is_number():
            return None
        return to_field(value.number + int(program.addend(row, field)))

    def _required_number(self, row: i64, field: i64, what: str) -> i64:
        number = self._number(row, field)
        if number is None:
            raise Problem(f"{what} must be a number that is known at this point")
        return number

    def _directive(self, row: i64, template: Template) -> None:
        layout, kind = self.layout, template.kind
        if kind == SECTION:
            layout.switch_rows = append(layout.switch_rows, i32(row))
            self.stream = layout.streams[self.program.addend(row)]
        elif kind == UNWIND:
            layout.unwind_rows = append(layout.unwind_rows, i32(row))
        elif kind == LINE:
            layout.line_rows = append(layout.line_rows, i32(row))
        elif kind == ALIGN:
            self._align(row)
        elif kind == FILL:
            self._fill(row, template.size)
        elif kind == BYTES:
            blob = self.program.blobs[self.program.addend(row)]
            if layout.filled + len(blob) > MAX_CONTENTS:
                raise too_large(self.stream)
            layout.filled += len(blob)
            self.stream.code.write(blob)

    def _datum(self, row: i64, template: Template) -> bool:
        value = self.program.addend(row)
        if self.program.symbol(row) != 0:
            return _place(self.stream, row, datum_pattern(template), self.program.field_addend, 0)
        does_fit = fits(value, template.size, False)
        write_number(self.stream.code, value if does_fit else 0, template.size)
        if not does_fit:
            raise does_not_fit(value, template.size, False)
        return True

    def _align(self, row: i64) -> None:
        program, stream = self.program, self.stream
        if program.symbol(row, 0) or program.symbol(row, 1) or program.symbol(row, 2):
            raise Problem("an alignment cannot depend on labels")
        alignment, fill = program.addend(row), program.addend(row, 1)
        if alignment < 0 or alignment & (alignment - 1) or alignment > MAX_ALIGNMENT:
            raise Problem(f"an alignment must be a power of two up to 2**30, and this one is {alignment}")
        if not fits(fill, 1, False):
            raise does_not_fit(fill, 1, False)
        if alignment > 1 or program.template(row).detail == FENCE:
            stream.alignment = max(stream.alignment, alignment)
            stream.add_piece(PADDING, row, NO_PATTERN, 0)

    def _fill(self, row: i64, size: i64) -> None:
        stream = self.stream
        count = self._number(row, 0)
        value = self._required_number(row, 1, "the value to fill with")
        if count is None:
            stream.add_piece(COUNTED_FILL, row, NO_PATTERN, 0)
            stream.waits_for_terms = True
        elif stream.zeroed:
            check_fill(stream, count, size, value, MAX_RESERVED - stream.size())
            stream.add_piece(GAP, row, NO_PATTERN, i64(count) * size)
        else:
            check_fill(stream, count, size, value, MAX_CONTENTS - self.layout.filled)
            self.layout.filled += i64(count) * size
            write_fill(stream.code, count, size, value)

    def _leb128(self, row: i64, signed: bool) -> bool:
        value = self._number(row, 0)
        if value is None:
            self.stream.add_piece(VARIABLE_NUMBER, row, NO_PATTERN, 1)
            self.stream.waits_for_terms = True
        else:
            write_leb128(self.stream.code, value, signed, leb128_size(value, signed))
        return self.program.symbol(row) == 0


def _place(stream: Stream, row: i64, pattern: Pattern, addends: vec[i64], first: i64) -> bool:
    """Returns whether the row's bytes are complete."""
    short = pattern.short
    if short is not None:
        stream.add_piece(SHORT_JUMP, row, pattern, short.length)
        return False
    code = stream.code
    start = len(code)
    pattern.write(code)
    complete = True
    slot = pattern.slot
    while slot is not None:
        if slot.deferred:
            complete = False
            stream.reference_row = append(stream.reference_row, i32(row))
            stream.reference_slots.append(slot)
        else:
            store(code, start + slot.offset, slot.size, addends[first + slot.field] >> slot.shift)
        slot = slot.next
    return complete
