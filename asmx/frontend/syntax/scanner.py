"""Cuts text into rows: per statement a shape, the numbers and names blanked from it, and a position.

The scanner knows words, numbers, strings, comments and where a statement ends, and no grammar.
"""

from typing import Final, final

from librt.vecs import append, vec
from mypy_extensions import i32, i64

from asmx.frontend.syntax import characters, tokens
from asmx.frontend.syntax.characters import (
    NEWLINE,
    SPACE,
    TAB,
    class_at,
    line_end,
    peek,
    skip_blanks,
    word_end,
)
from asmx.frontend.syntax.lexer import SKIPPED, Lexer
from asmx.frontend.syntax.recent_lines import LONGEST, RecentLines
from asmx.frontend.syntax.shapes import INSTRUCTION, Shape, Shapes
from asmx.frontend.syntax.tokens import ASMX, GAS, TERMINAL_MASK, WORD_SHIFT
from asmx.ir.names import Names
from asmx.ir.program import with_room
from asmx.ir.sources import Source

LARGE: Final = 1 << 18
_MANY_ROWS: Final = 200
_NO_CUT: Final = 1 << 62


def _first(text: bytes) -> i64:
    """Where scanning starts: after a script's `#!` line."""
    return line_end(text, 0) if peek(text, 0) == ord("#") and peek(text, 1) == ord("!") else 0


@final
class Scanner(Lexer):
    """A row is a line at a position. Rows with the same text mostly share their line."""

    def __init__(self, shapes: Shapes, names: Names) -> None:
        super().__init__(shapes, names)
        self.shapes = shapes
        self.row_line = vec[i32]()
        self.row_position = vec[i32]()
        self.line_shape = vec[i32]()
        self.line_values = vec[i32]()  # where they start
        # For `repeats.py`, and 0 at first. A small program has no notes for shapes.
        self.line_note = vec[i64]()
        self.shape_note = vec[i64]()
        self.noted_heads: set[str] = set()
        self._spans: list[int] | None = None
        # A statement that reaches this offset may go on in the next block, and makes no row yet.
        self._cut: i64 = _NO_CUT

    def __len__(self) -> i64:
        return len(self.row_line)

    def shape(self, row: i64) -> Shape:
        return self.shapes.get(i64(self.line_shape[i64(self.row_line[row])]))

    def position(self, row: i64) -> i64:
        return i64(self.row_position[row])

    def value(self, row: i64, slot: i64) -> i64:
        return self.values[i64(self.line_values[i64(self.row_line[row])]) + slot]

    def skip_instructions(self, row: i64, end: i64) -> i64:
        """The first row from `row` on that is neither an instruction nor the use of a macro."""
        roles = self.shapes.roles
        while row < end and roles[i64(self.line_shape[i64(self.row_line[row])])] == INSTRUCTION:
            row += 1
        return row

    def scan(self, source: Source) -> None:
        if source.size >= LARGE:
            self._scan_large(source)
        else:
            self._scan_to_end(source.text, _first(source.text), source.base)
        self.fit_notes()

    def repeat_rows(self, first: i64, end: i64, shift: i64) -> None:
        """In place of a scan, for a text that is the same as an earlier one, `shift` positions further on."""
        for row in range(first, end):
            self.row_line = append(self.row_line, self.row_line[row])
            self.row_position = append(self.row_position, i32(i64(self.row_position[row]) + shift))
        self.fit_notes()

    def fit_notes(self) -> None:
        if len(self.line_note) == 0:
            self.line_note = vec[i64]([0] * len(self.line_shape))
        for _ in range(len(self.line_note), len(self.line_shape)):
            self.line_note = append(self.line_note, 0)
        if len(self.row_line) > _MANY_ROWS:
            for _ in range(len(self.shape_note), len(self.shapes.roles)):
                self.shape_note = append(self.shape_note, 0)

    def forget_notes(self, head: str) -> None:
        """For when a first word gets another meaning."""
        if head in self.noted_heads:
            self.noted_heads.clear()
            self.line_note = vec[i64]([0] * len(self.line_note))
            self.shape_note = vec[i64]([0] * len(self.shape_note))

    def release(self) -> None:
        """Frees the rows at once, for the assembler to use their memory."""
        self.row_line = self.row_position = self.line_shape = self.line_values = vec[i32]()
        self.line_note = self.values = vec[i64]()
        self.shapes.release()

    def _scan_to_end(self, text: bytes, at: i64, base: i64) -> None:
        while at < len(text):
            at = self._statement(text, at, base)

    def _scan_large(self, source: Source) -> None:
        """Holds only the blocks that the present statement lies in."""
        recent = RecentLines()
        lines = source.guess_lines()
        self.row_line = with_room(self.row_line, lines)
        self.row_position = with_room(self.row_position, lines)
        base: i64 = source.base
        at: i64 = 0
        parts = [b""]  # the first is what is left over, from the start of the line that `at` is in
        fresh = 0
        for block in source.blocks():
            parts.append(block)
            fresh += len(block)
            # A statement of many blocks is tried again only when the text has doubled.
            if fresh >= len(parts[0]):
                text = b"".join(parts) if parts[0] else block  # a text in memory is one large block
                at = self._scan_block(recent, text, at if base + at > source.base else _first(text), base)
                start = text.rfind(b"\n", 0, at) + 1
                parts, fresh = [text[start:]], 0
                base += start
                at -= start
        self._scan_to_end(b"".join(parts), at, base)

    def _scan_block(self, recent: RecentLines, text: bytes, at: i64, base: i64) -> i64:
        """Scans each recent line only once, and stops shortly before the end."""
        size: i64 = len(text)
        self._cut = size
        while at < size - LONGEST:
            starts_line = peek(text, at - 1) == NEWLINE
            known = recent.find(text, at) if starts_line else i64(0)
            if known != 0:
                self.row_line = append(self.row_line, i32(known >> 8))
                self.row_position = append(self.row_position, i32(base + at + (known & 255) - 1))
                at += recent.length
                continue
            row = len(self.row_line)
            self._is_one_line = True
            end = self._statement(text, at, base)
            if end >= size:
                break
            is_whole_line = starts_line and self._is_one_line and peek(text, end - 1) == NEWLINE
            if is_whole_line and end - at == recent.length and len(self.row_line) > row:
                column = self.position(row) - base - at + 1
                recent.remember(i64(self.row_line[row]) << 8 | column)
            at = end + 1 if peek(text, end) == NEWLINE else end
        self._cut = _NO_CUT
        return at

    def spans(self, row: i64, source: Source) -> list[int]:
        """The offsets in its source at which each token of a row starts and ends."""
        spans: list[int] = []
        self._spans = spans
        self._statement(source.text, self.position(row) - source.base, 0)
        self._spans = None
        return spans

    def _statement(self, text: bytes, at: i64, base: i64) -> i64:
        first_value = len(self.values)
        start = at
        count: i64 = 0
        depth: i64 = 0
        previous: i64 = tokens.END
        leading = True  # whether a word here is the mnemonic
        while True:
            char = peek(text, at)
            if char == SPACE or char == TAB:
                at += 1
                continue
            kind = i64(characters.CLASSES[char])
            token: i64
            if char == NEWLINE:
                at += 1
                if (depth > 0 or previous == tokens.COMMA) and self._goes_on(text, at):
                    continue
                break
            elif char == ord("%") and self._starts_register(text, at):
                self._end = word_end(text, at + 1)
                token = self._vocabulary.token(text, at, self._end)
            elif char == ord(","):
                self._end = at + 1
                if depth == 0 and count > 0 and self._is_entry():
                    at += 1
                    break
                token = tokens.COMMA
            elif char == ord("(") or char == ord(")") or char == ord("$"):
                self._end = at + 1
                token = tokens.DOLLAR
                if char == ord("("):
                    depth += 1
                    after = peek(text, skip_blanks(text, at + 1))
                    token = tokens.OPEN_ADDRESS if after == ord("%") or after == ord(",") else tokens.OPEN
                elif char == ord(")"):
                    depth -= 1
                    token = tokens.CLOSE
            elif char == ord("-") and peek(text, at + 1) != ord(">"):
                self._end = at + 1
                token = self._vocabulary.minus
            elif char == ord("@") and class_at(text, at + 1) == characters.LETTER:
                token = self._leading_word(text, at)
                if not leading or self._language == GAS:
                    token = token & ~TERMINAL_MASK | tokens.MODIFIER
            elif kind == characters.LETTER:
                token = self._word(text, at, count, leading)
            elif kind == characters.DIGIT:
                token = self._number(text, at, count)
            else:
                token = self._mark(text, at, count, leading)
                if token < 0:
                    at = self._end
                    if token == SKIPPED:
                        continue
                    break
            if count == 0:
                start = at
            if count + 1 >= len(self._pending):
                self._pending = append(self._pending, 0)
            self._pending[count] = i32(token)
            count += 1
            if self._spans is not None:
                self._note_span(at)
            at = self._end
            previous = token & TERMINAL_MASK
            if leading:
                if count == 1 and previous <= tokens.LAST_KEYWORD and self._ends_label(text, at):
                    self._pending[1] = tokens.LABEL
                    count = 2
                    at = skip_blanks(text, at) + 1
                    break
                if previous == tokens.OPEN_BLOCK or previous == tokens.CLOSE_BLOCK:
                    break
                leading = self._leads_on(token, count)
        if count > 0 and self._spans is None and at < self._cut:
            self.add_row(self.shapes.intern(self._pending, count), first_value, base + start)
        return at

    def add_row(self, shape: i64, first_value: i64, position: i64) -> None:
        self.row_line = append(self.row_line, i32(len(self.line_shape)))
        self.row_position = append(self.row_position, i32(position))
        self.line_shape = append(self.line_shape, i32(shape))
        self.line_values = append(self.line_values, i32(first_value))

    def _note_span(self, start: i64) -> None:
        assert self._spans is not None
        self._spans.append(start)
        self._spans.append(self._end)

    def _leads_on(self, token: i64, count: i64) -> bool:
        terminal = token & TERMINAL_MASK
        if terminal == tokens.MNEMONIC:
            return False
        if terminal == tokens.PREFIX or terminal == tokens.DECORATOR:
            return True
        return count == 1 and self._vocabulary.words[token >> WORD_SHIFT].key == "else"

    def _is_entry(self) -> bool:
        """Entries of data and of structs, which commas separate, are what starts with a name in AsmX."""
        return self._language == ASMX and self._pending[0] & TERMINAL_MASK <= tokens.LAST_KEYWORD

    def _goes_on(self, text: bytes, at: i64) -> bool:
        self._is_one_line = False
        char = peek(text, skip_blanks(text, at))
        return self._language == ASMX and at < len(text) and char != ord("@") and char != ord("}")

    def _ends_label(self, text: bytes, at: i64) -> bool:
        if peek(text, skip_blanks(text, at)) != ord(":"):
            return False
        first = i64(self._pending[0]) & TERMINAL_MASK
        return first != tokens.LITERAL and first != tokens.BAD
