"""The listing: source lines in their order, beside offsets and bytes.

Under a line that became other instructions, or several, stand the ones that it became, marked `+`.
Bytes that the linker will fill are zero.
"""

from typing import Final, final

from librt.strings import BytesWriter
from librt.vecs import append, vec
from mypy_extensions import i32, i64, u8

from asmx.backends.x86_64.assembler import Assembly, assemble
from asmx.backends.x86_64.layout import Stream
from asmx.backends.x86_64.offsets import count_below
from asmx.diagnostics import printable
from asmx.ir.program import ALIGN, INSTRUCTION, LABEL, LINE, SECTION, UNWIND, Program
from asmx.ir.sources import NOWHERE, Source
from asmx.isa.instruction import Memory
from asmx.isa.printing import format_instruction

_DIGITS: Final = b"0123456789abcdef"
_SPACE: Final = 32
_TEXT_COLUMN: Final = 40
_NUMBER_WIDTH: Final = 6
_DATA_PER_LINE: Final = 8
_DATA_LINES: Final = 4
_MADE: Final = b"     +      "
_NO_ROW: Final = -1


def render(program: Program) -> str:
    return _Listing(assemble(program)).render()


@final
class _Lines:
    """The lines of all real files, numbered through, each with the chain of rows that it made.

    Line 0 is no line: it has the rows that come before any with a position.
    """

    def __init__(self, program: Program) -> None:
        self.files = [source for source in program.sources.all if source.use == NOWHERE]
        starts = vec[i32]([NOWHERE])
        for source in self.files:
            text = source.text
            base: i64 = source.base
            starts = append(starts, i32(base))
            for at in range(i64(len(text)) - 1):
                if text[at] == 10:
                    starts = append(starts, i32(base + at + 1))
        self.starts = starts
        self.first_row = vec[i32]([_NO_ROW] * len(starts))
        self.next_row = vec[i32]([_NO_ROW] * len(program.row_statement))
        self._link_rows(program)

    def _link_rows(self, program: Program) -> None:
        has_made_text = len(self.files) < len(program.sources.all)
        last_row = vec[i32]([_NO_ROW] * len(self.starts))
        line: i64 = 0
        for row in range(len(program.row_statement)):
            position = i64(program.row_position[row])
            if position != NOWHERE:
                line = self._find(program.sources.outermost(position) if has_made_text else position, line)
            kind = program.template(row).kind
            is_nameless = kind == LABEL and program.symbols.name_of[program.symbol(row)] == 0
            if kind in (SECTION, UNWIND, LINE) or is_nameless:
                continue
            if last_row[line] == _NO_ROW:
                self.first_row[line] = i32(row)
            else:
                self.next_row[i64(last_row[line])] = i32(row)
            last_row[line] = i32(row)

    def _find(self, position: i64, likely: i64) -> i64:
        for line in range(likely, min(likely + 2, len(self.starts) - 1)):
            if i64(self.starts[line]) <= position < i64(self.starts[line + 1]):
                return line
        return count_below(self.starts, position + 1) - 1


@final
class _Listing:
    def __init__(self, assembly: Assembly) -> None:
        self.assembly = assembly
        self.program = assembly.program
        self.layout = assembly.layout
        self.lines = _Lines(self.program)
        self.out = BytesWriter()
        self.line_start: i64 = 0  # in `out`
        self.stream: Stream | None = None
        self.data = b""
        self.source = Source("", b"", NOWHERE)
        self.text: bytes | None = None  # the source line, until it has been shown
        self.number: i64 = 0
        self._words: dict[int, list[bytes]] = {}
        self._spellings: dict[tuple[int, ...], bytes] = {}

    def render(self) -> str:
        starts = self.lines.starts
        self._show_line(0)
        line: i64 = 1
        for source in self.lines.files:
            self.source, self.number = source, 0
            self._heading(f"file {source.name}")
            while line < len(starts) and int(starts[line]) <= source.base + len(source.text):
                start = int(starts[line]) - source.base
                end = int(starts[line + 1]) - source.base if line + 1 < len(starts) else len(source.text)
                self.text = source.text[start:end]
                self.number += 1
                self._show_line(line)
                line += 1
        return self.out.getvalue().decode()

    def _show_line(self, line: i64) -> None:
        row = i64(self.lines.first_row[line])
        expanded = self._is_expanded(row)
        if expanded:
            if self.program.template(row).kind == LABEL and self._is_written_here(row):
                self._show_offset(self._enter(row))
                row = i64(self.lines.next_row[row])
            self._end_line()
        while row != _NO_ROW:
            kind = self.program.template(row).kind
            following = i64(self.lines.next_row[row])
            offset = self._enter(row)
            if kind == INSTRUCTION:
                self._show_bytes(offset, self._end(row))
                self._end_line(self._spelling(row) if expanded else b"")
            elif kind != LABEL:
                while kind != ALIGN and following == row + 1 and self._is_data(following):
                    row, following = following, i64(self.lines.next_row[following])
                self._show_data(offset, self._end(row), kind == ALIGN and following != _NO_ROW)
            elif expanded or (following == _NO_ROW and self.text is not None):
                self._show_offset(offset)
                self._end_line(
                    _shown(self.assembly.symbol_text(self.program.symbol(row)) + ":") if expanded else b""
                )
            row = following
        if self.text is not None:
            self._end_line()

    def _is_data(self, row: i64) -> bool:
        return self.program.template(row).kind not in (INSTRUCTION, LABEL, ALIGN)

    def _is_written_here(self, row: i64) -> bool:
        return 0 <= int(self.program.row_position[row]) - self.source.base <= len(self.source.text)

    def _is_expanded(self, row: i64) -> bool:
        """Whether the line's rows hold any instruction but the one that the line spells."""
        seen = False
        while row != _NO_ROW:
            if self.program.template(row).kind == INSTRUCTION:
                if seen or self.text is None or not self._is_written_here(row):
                    return True
                for word in self._telling_words(row):
                    if self.text.find(word) < 0 and self.text.lower().find(word) < 0:
                        return True
                seen = True
            row = i64(self.lines.next_row[row])
        return False

    def _telling_words(self, row: i64) -> list[bytes]:
        """A variable that became `name(%rip)` or `-8(%rbp)` shows in the base, `&name` in the mnemonic."""
        template = int(self.program.template_number(row))
        if template not in self._words:
            instruction = self.program.instruction(row)
            words = [instruction.mnemonic.encode()]
            for operand in instruction.operands:
                if isinstance(operand, Memory) and operand.base is not None:
                    words.append(operand.base.name.encode())
            self._words[template] = words
        return self._words[template]

    def _spelling(self, row: i64) -> bytes:
        program = self.program
        parts = [int(program.template_number(row))]
        for field in range(program.template(row).field_count):
            parts += [int(program.symbol(row, field)), int(program.addend(row, field))]
        key = tuple(parts)
        if key not in self._spellings:
            self._spellings[key] = _shown(
                format_instruction(program.instruction(row), self.assembly.symbol_text)
            )
        return self._spellings[key]

    def _enter(self, row: i64) -> i64:
        """Returns the row's offset, after a heading if its section is not the last one's."""
        stream = self.layout.stream_of(row)
        if stream is not self.stream:
            self.stream = stream
            self.data = self.assembly.object.sections[stream.number + 1].data
            self._heading(f"section {stream.section.name}")
        return self.layout.offset(stream, row)

    def _end(self, row: i64) -> i64:
        assert self.stream is not None
        return self.layout.offset(self.stream, row + 1)

    def _heading(self, text: str) -> None:
        self.out.write(_shown(text) + b"\n")
        self.line_start = len(self.out)

    def _show_data(self, start: i64, end: i64, is_padding: bool) -> None:
        """Padding before a line's own bytes stands above the line."""
        text = self.text
        if is_padding:
            self.text = None
        shown_end = min(end, start + _DATA_LINES * _DATA_PER_LINE, len(self.data))
        for offset in range(start, shown_end, _DATA_PER_LINE):
            self._show_bytes(offset, min(offset + _DATA_PER_LINE, end))
            self._end_line()
        if end > max(start, shown_end):
            self._show_offset(max(start, shown_end))
            note = f"... {end - shown_end} more" if shown_end > start else f"{end - start} zero"
            self.out.write(f" {note} bytes".encode())
            self._end_line()
        if is_padding:
            self.text = text

    def _show_offset(self, offset: i64) -> None:
        digits: i64 = 8
        while offset >> 4 * digits:
            digits += 1
        for digit in range(digits - 1, -1, -1):
            self.out.append(u8(_DIGITS[offset >> 4 * digit & 15]))
        self.out.append(_SPACE)

    def _show_bytes(self, start: i64, end: i64) -> None:
        self._show_offset(start)
        for at in range(start, min(end, len(self.data))):
            byte = i64(self.data[at])
            self.out.append(_SPACE)
            self.out.append(u8(_DIGITS[byte >> 4]))
            self.out.append(u8(_DIGITS[byte & 15]))

    def _end_line(self, made: bytes = b"") -> None:
        """Ends with the source line if that is still to be shown, or with an instruction that it made."""
        out = self.out
        if self.text is not None or made:
            for _ in range(max(self.line_start + _TEXT_COLUMN - len(out), 1)):
                out.append(_SPACE)
        if self.text is not None:
            number = str(self.number).encode()
            for _ in range(_NUMBER_WIDTH - i64(len(number))):
                out.append(_SPACE)
            out.write(number)
            _write_source(out, self.text)
            self.text = None
        elif made:
            out.write(_MADE)
            out.write(made)
        out.append(10)
        self.line_start = len(out)


def _shown(text: str) -> bytes:
    return printable(text).encode(errors="replace")


def _write_source(out: BytesWriter, text: bytes) -> None:
    end: i64 = len(text)
    while end > 0 and text[end - 1] <= _SPACE:
        end -= 1
    if end > 0:
        out.write(b"  ")
    for at in range(end):
        byte = i64(text[at])
        if _SPACE <= byte < 127:
            out.append(u8(byte))
        elif byte == 9:
            out.write(b"  ")
        else:
            out.write(_shown(text[at:end].decode("utf-8-sig", "replace")))
            return
