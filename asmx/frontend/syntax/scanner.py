"""Cuts text into rows: per statement a shape, the numbers and names blanked from it, and a position.

The scanner knows words, numbers, strings, comments and where a statement ends, and no grammar. It
never fails: what it cannot read becomes a BAD token, which is an error only if it is ever parsed.
"""

from typing import Final, final

from librt.vecs import append, vec
from mypy_extensions import i32, i64

from asmx.diagnostics import Problem
from asmx.frontend.syntax import characters, tokens
from asmx.frontend.syntax.characters import (
    NEWLINE,
    SPACE,
    TAB,
    class_at,
    decorator_end,
    line_end,
    peek,
    quoted_end,
    skip_blanks,
    starts_label,
    word_end,
)
from asmx.frontend.syntax.literals import read_character, read_number, read_string
from asmx.frontend.syntax.recent_lines import LONGEST, RecentLines
from asmx.frontend.syntax.shapes import INSTRUCTION, Shape, Shapes
from asmx.frontend.syntax.tokens import ASMX, GAS, SNIPPET, TERMINAL_MASK, WORD_SHIFT
from asmx.ir.arithmetic import to_field
from asmx.ir.names import Names
from asmx.ir.program import with_room
from asmx.ir.sources import Source
from asmx.isa.spellings import is_mnemonic

LARGE: Final = 1 << 18
_MANY_ROWS: Final = 200
_SAMPLE: Final = 1024  # bytes in every 64 KiB, from which the number of rows is guessed
_PAIRS: Final = (b"<<", b">>", b"<=", b">=", b"==", b"!=", b"<>", b"&&", b"||", b"->")
_NAMING_A_SECTION: Final = (".section", ".pushsection")
_NAMING_SYMBOLS: Final = (
    ".globl", ".global", ".weak", ".local", ".hidden", ".protected", ".type", ".size", ".comm", ".lcomm",
    ".set", ".equ", ".quad", ".long", ".addrsig_sym",
)  # fmt: skip
_HEX_DIGITS: Final = bytes(
    [int(chr(code), 16) if chr(code) in "0123456789abcdefABCDEF" else 16 for code in range(256)]
)
# What `_mark` returns in place of a token.
_SKIPPED: Final = -1
_ENDED: Final = -2


@final
class Scanner:
    """A row is a line at a position. Rows with the same text mostly share their line.

    A number of 2**63 or more is held in `values` as the negative one with the same bits.
    """

    def __init__(self, shapes: Shapes, names: Names) -> None:
        self.shapes = shapes
        self.names = names
        self.row_line = vec[i32]()
        self.row_position = vec[i32]()
        self.line_shape = vec[i32]()
        self.line_values = vec[i32]()  # where they start
        # For `repeats.py`, and 0 at first. A small program has no notes for shapes.
        self.line_note = vec[i64]()
        self.shape_note = vec[i64]()
        self.values = vec[i64]()
        self.literals: list[object] = []
        self._language = shapes.language
        self._vocabulary = shapes.vocabulary
        self._name_tokens = vec[i32]()
        self._pending = shapes.pending
        self._spans: list[int] | None = None
        self._is_one_line = True  # whether the last statement was read without a look at another line
        self._end: i64 = 0  # of the token just read

    def __len__(self) -> i64:
        return len(self.row_line)

    def shape(self, row: i64) -> Shape:
        return self.shapes.all[i64(self.line_shape[i64(self.row_line[row])])]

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
        text = source.text
        base: i64 = source.base
        size: i64 = len(text)
        at: i64 = line_end(text, 0) if text.startswith(b"#!") else 0
        if size >= LARGE:
            at = self._scan_large(text, at, base)
        while at < size:
            at = self._statement(text, at, base)
        if len(self.row_line) > _MANY_ROWS:
            for _ in range(len(self.shape_note), len(self.shapes.roles)):
                self.shape_note = append(self.shape_note, 0)

    def forget_notes(self) -> None:
        self.line_note = vec[i64]([0] * len(self.line_note))
        self.shape_note = vec[i64]([0] * len(self.shape_note))

    def release(self) -> None:
        """Frees the rows at once, for the assembler to use their memory."""
        self.row_line = self.row_position = self.line_shape = self.line_values = vec[i32]()
        self.line_note = self.values = vec[i64]()
        if self._language != SNIPPET:
            self.shapes.all.clear()

    def _scan_large(self, text: bytes, at: i64, base: i64) -> i64:
        """Scans all but the last few bytes, and each recent line only once."""
        recent = RecentLines()
        end: i64 = len(text) - LONGEST
        sampled = sum(
            [text.count(b"\n", start, start + _SAMPLE) for start in range(0, len(text), _SAMPLE * 64)]
        )
        self.row_line = with_room(self.row_line, sampled * 66)
        self.row_position = with_room(self.row_position, sampled * 66)
        while at < end:
            known = recent.find(text, at)
            if known != 0:
                self.row_line = append(self.row_line, i32(known >> 16))
                self.row_position = append(self.row_position, i32(base + at + (known >> 8 & 255)))
                at += known & 255
                continue
            start = at
            row = len(self.row_line)
            self._is_one_line = True
            at = self._statement(text, at, base)
            if peek(text, at - 1) == NEWLINE:
                if self._is_one_line and at - start <= LONGEST and len(self.row_line) > row:
                    indent = self.position(row) - base - start
                    recent.remember(i64(self.row_line[row]) << 16 | indent << 8 | at - start)
            elif peek(text, at) == NEWLINE:
                at += 1
            else:
                while at < end and peek(text, at - 1) != NEWLINE:
                    at = self._statement(text, at, base)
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
                    if token == _SKIPPED:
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
        if count > 0 and self._spans is None:
            self.row_line = append(self.row_line, i32(len(self.line_shape)))
            self.row_position = append(self.row_position, i32(base + start))
            self.line_shape = append(self.line_shape, i32(self.shapes.intern(self._pending, count)))
            self.line_values = append(self.line_values, i32(first_value))
            self.line_note = append(self.line_note, 0)
        return at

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

    def _starts_register(self, text: bytes, at: i64) -> bool:
        """`%` is also the remainder, when it touches the value before it."""
        is_remainder = (
            class_at(text, at - 1) <= characters.DIGIT and self._end == at and self._follows_value(text, at)
        )
        return class_at(text, at + 1) == characters.LETTER and not is_remainder

    def _follows_value(self, text: bytes, at: i64) -> bool:
        while class_at(text, at - 1) <= characters.DIGIT:
            at -= 1
        return peek(text, at - 1) != ord("@")

    def _leading_word(self, text: bytes, at: i64) -> i64:
        end = word_end(text, at + 1)
        if peek(text, end) == ord(",") and text[end : end + 3] in (b",pt", b",pn"):
            end += 3
        elif peek(text, end) == ord("-") and text[at:end].lstrip(b"@").lower() in (b"xcrypt", b"xstore"):
            end = word_end(text, end + 1)
        self._end = end
        return self._vocabulary.token(text, at, end)

    def _word(self, text: bytes, at: i64, count: i64, leading: bool) -> i64:
        end = word_end(text, at + 1)
        if leading and (count > 0 or self._language != ASMX):
            after = peek(text, skip_blanks(text, end))
            if count > 0 or (after != ord(":") and after != ord("=")):
                return self._leading_word(text, at)
        while peek(text, end) == ord(":") and peek(text, end + 1) == ord(":"):
            end = word_end(text, end + 2)
        if end - at == 3 and text[at] == ord(".") and text[at:end] == b"...":
            return self._leading_word(text, at)
        if count == 1 and self._pending[0] & TERMINAL_MASK == tokens.DIRECTIVE:  # noqa: SIM102
            if self._vocabulary.words[self._pending[0] >> WORD_SHIFT].key in _NAMING_A_SECTION:
                while peek(text, end) == ord("-") or peek(text, end) == ord("+"):
                    end = word_end(text, end + 1)
        return self._name(text, at, end)

    def _name(self, text: bytes, at: i64, end: i64) -> i64:
        self._end = end
        name = self.names.intern(text, at, end)
        self.values = append(self.values, name)
        if end - at > tokens.LONGEST_KEYWORD or text[at] == ord("."):
            return tokens.NAME
        while len(self._name_tokens) <= name:
            self._name_tokens = append(self._name_tokens, 0)
        if self._name_tokens[name] == 0:
            self._name_tokens[name] = i32(self._vocabulary.name_token(text[at:end]))
        return i64(self._name_tokens[name])

    def _number(self, text: bytes, at: i64, count: i64) -> i64:
        value: i64 = 0
        end = at
        if text[at] == ord("0") and peek(text, at + 1) == ord("x"):
            end += 2
            while (digit := i64(_HEX_DIGITS[peek(text, end)])) < 16 and end - at < 18:
                value = (value - (value >> 59 << 60)) * 16 + digit
                end += 1
            plain = end > at + 2
        else:
            while (digit := peek(text, end) - ord("0")) >= 0 and digit <= 9 and end - at < 18:
                value = value * 10 + digit
                end += 1
            plain = end == at + 1 or text[at] != ord("0")
        if not plain or class_at(text, end) <= characters.DIGIT:
            return self._unusual_number(text, at)
        self._end = end
        # A scale or the N of `%st(N)` decides the encoding, so it stays in the shape.
        after = peek(text, end)
        if (
            end == at + 1
            and count > 0
            and (after == ord(")") or after == ord("*") or text[at - 1] == ord("*"))
        ):
            return value << WORD_SHIFT | tokens.DIGIT
        self.values = append(self.values, value)
        return tokens.NUMBER

    def _unusual_number(self, text: bytes, at: i64) -> i64:
        end = word_end(text, at)
        last = text[end - 1 : end]
        if last in b"bf" and text[at : end - 1].isdigit():
            return self._name(text, at, end)
        if last in b"eE" and text[at + 1 : at + 2] not in b"xX" and peek(text, end) in (ord("+"), ord("-")):
            end = word_end(text, end + 1)
        try:
            return self._literal(read_number(text[at:end], self._language == GAS), end)
        except Problem as problem:
            return self._literal(problem, end)

    def _literal(self, value: object, end: i64) -> i64:
        self._end = end
        if isinstance(value, int) and value < 1 << 64:
            self.values = append(self.values, to_field(value))
            return tokens.NUMBER
        self.values = append(self.values, len(self.literals))
        self.literals.append(value)
        return tokens.BAD if isinstance(value, Problem) else tokens.LITERAL

    def _mark(self, text: bytes, at: i64, count: i64, leading: bool) -> i64:
        """Punctuation, strings and comments."""
        char = peek(text, at)
        after = peek(text, at + 1)
        kind = class_at(text, at)
        self._end = at + 1
        if kind == characters.BLANK or (char == ord("@") and after == ord("{") and leading):
            return _SKIPPED
        if char == ord("/") and after == ord("*"):
            self._is_one_line = False
            end = text.find(b"*/", at + 2)
            if end < 0:
                return self._literal(Problem("this comment has no closing `*/`"), len(text))
            self._end = end + 2
            return _ENDED if self._language == GAS and text.find(b"\n", at, end) >= 0 else _SKIPPED
        if self._language != ASMX and (
            char == ord("#") or (char == ord("/") and (count == 0 or after == char))
        ):
            self._end = line_end(text, at)
            return _SKIPPED
        if kind == characters.PUNCTUATION:
            if class_at(text, at + 1) == characters.PUNCTUATION and text[at : at + 2] in _PAIRS:
                self._end = at + 2
            return self._vocabulary.token(text, at, self._end)
        if char == ord(";"):
            return _ENDED if self._language == GAS else self._semicolon(text, at)
        if char == ord('"') or char == ord("'"):
            return self._quoted(text, at, count)
        if char == ord("{") and (end := decorator_end(text, at)) > 0:
            self._end = end
            return self._vocabulary.token(text, at, end)
        if self._language == ASMX and (char == ord("{") or char == ord("}")):
            if count == 0:
                return tokens.OPEN_BLOCK if char == ord("{") else tokens.CLOSE_BLOCK
            self._end = at
            return _ENDED
        hint = "a comment starts with `;`" if char == ord("#") else ""
        return self._literal(Problem(f"unexpected character {chr(char)!r}", hint), at + 1)

    def _quoted(self, text: bytes, at: i64, count: i64) -> i64:
        gas = self._language == GAS
        is_string = text[at] == ord('"')
        if gas and not is_string:  # its closing quote is optional
            self._is_one_line = False
            end = characters.character_end(text, at)
            after = end + 1 if peek(text, end) == ord("'") else end
            if class_at(text, at - 1) <= characters.DIGIT:
                return self._literal(Problem("GNU as would join this character's number to the word"), after)
        else:
            end = quoted_end(text, at)
            after = end + 1
            if peek(text, end) == NEWLINE:
                return self._literal(Problem("this string has no closing quote"), end)
        body = text[at + 1 : end]
        if gas and is_string and self._quotes_names(count) and body[:1] not in b"0123456789":
            if b"\\" in body:
                return self._literal(Problem("a name cannot hold a backslash"), after)
            self._name(text, at + 1, end)
            self._end = after
            return tokens.NAME
        try:
            return self._literal(read_string(body, gas) if is_string else read_character(body, gas), after)
        except Problem as problem:
            return self._literal(problem, after)

    def _quotes_names(self, count: i64) -> bool:
        """GNU as takes a quoted word for a symbol, except where a directive wants text."""
        first = i64(self._pending[0])
        if count == 0 or first & TERMINAL_MASK < tokens.DIRECTIVE:
            return True
        return self._vocabulary.words[first >> WORD_SHIFT].key in _NAMING_SYMBOLS

    def _semicolon(self, text: bytes, at: i64) -> i64:
        before = at
        while class_at(text, before - 1) == characters.BLANK:
            before -= 1
        following = skip_blanks(text, at + 1)
        char = peek(text, following)
        if peek(text, before - 1) != NEWLINE and peek(text, at + 1) != ord(";"):
            certain = char == ord("@") or char == ord("}") or self._starts_snippet_statement(text, following)
            if before == at and (certain or starts_label(text, following)):
                return _ENDED
            if certain:
                hint = "to separate statements, remove the space before it; for a comment, write `;;`"
                problem = Problem("this `;` could separate two statements or start a comment", hint)
                return self._literal(problem, at + 1)
            if before == at and self._language == SNIPPET:
                return _ENDED
        self._end = line_end(text, at)
        return _SKIPPED

    def _starts_snippet_statement(self, text: bytes, at: i64) -> bool:
        if self._language != SNIPPET:
            return False
        word = text[at : word_end(text, at)].decode(errors="replace").lower()
        known = is_mnemonic(word, False) or is_mnemonic(word, True)
        return known or (word.startswith(".") and word[1:].isalnum()) or starts_label(text, at)
