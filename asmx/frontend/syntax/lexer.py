"""Reads one token: a word, a number, a string or a mark. The scanner says which kind comes next.

It never fails: what it cannot read becomes a BAD token, which is an error only if it is ever parsed.
"""

from typing import Final

from librt.vecs import append, vec
from mypy_extensions import i32, i64

from asmx.diagnostics import Problem
from asmx.frontend.syntax import characters, tokens
from asmx.frontend.syntax.characters import (
    NEWLINE,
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
from asmx.frontend.syntax.shapes import Shapes
from asmx.frontend.syntax.tokens import ASMX, GAS, SNIPPET, TERMINAL_MASK, WORD_SHIFT
from asmx.ir.arithmetic import to_field
from asmx.ir.names import Names
from asmx.isa.spellings import is_mnemonic

_PAIRS: Final = (b"<<", b">>", b"<=", b">=", b"==", b"!=", b"<>", b"&&", b"||", b"->")
_NAMING_A_SECTION: Final = {".section", ".pushsection"}
_NAMING_SYMBOLS: Final = {
    ".globl", ".global", ".weak", ".local", ".hidden", ".protected", ".type", ".size", ".comm", ".lcomm",
    ".set", ".equ", ".quad", ".long", ".addrsig_sym",
}  # fmt: skip
_HEX_DIGITS: Final = bytes(
    [int(chr(code), 16) if chr(code) in "0123456789abcdefABCDEF" else 16 for code in range(256)]
)
# What `_mark` returns in place of a token.
SKIPPED: Final = -1
ENDED: Final = -2


class Lexer:
    """Its methods take the offset of a token in a text, return the token, and leave its end in `_end`.

    `count` is the number of tokens that the statement has so far, in `_pending`. The value of a name, a
    number or a literal goes to `values`, where a number of 2**63 or more is the negative one with the
    same bits.
    """

    def __init__(self, shapes: Shapes, names: Names) -> None:
        self.names = names
        self.values = vec[i64]()
        self.literals: list[object] = []
        self._language = shapes.language
        self._vocabulary = shapes.vocabulary
        self._name_tokens = vec[i32]()
        self._pending = shapes.pending
        self._is_one_line = True  # whether the last statement was read without a look at another line
        self._end: i64 = 0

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
        while (peek(text, end) == ord("-") or peek(text, end) == ord("+")) and self._names_section(count):
            end = word_end(text, end + 1)
        return self._name(text, at, end)

    def _names_section(self, count: i64) -> bool:
        first = i64(self._pending[0])
        is_first_argument = count == 1 and first & TERMINAL_MASK == tokens.DIRECTIVE
        return is_first_argument and self._vocabulary.words[first >> WORD_SHIFT].key in _NAMING_A_SECTION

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
        if self._language == GAS and peek(text, end) == ord(":") and text[at] == ord("0"):
            return self._literal(Problem("the number of a label is decimal, and starts with no 0"), end)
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
            return SKIPPED
        if char == ord("/") and after == ord("*"):
            self._is_one_line = False
            end = text.find(b"*/", at + 2)
            if end < 0:
                return self._literal(Problem("this comment has no closing `*/`"), len(text))
            self._end = end + 2
            return ENDED if self._language == GAS and text.find(b"\n", at, end) >= 0 else SKIPPED
        if self._language != ASMX and (
            char == ord("#") or (char == ord("/") and (count == 0 or after == char))
        ):
            self._end = line_end(text, at)
            return SKIPPED
        if kind == characters.PUNCTUATION:
            if class_at(text, at + 1) == characters.PUNCTUATION and text[at : at + 2] in _PAIRS:
                self._end = at + 2
            return self._vocabulary.token(text, at, self._end)
        if char == ord(";"):
            return ENDED if self._language == GAS else self._semicolon(text, at)
        if char == ord('"') or char == ord("'"):
            return self._quoted(text, at, count)
        if char == ord("{") and (end := decorator_end(text, at)) > 0:
            self._end = end
            return self._vocabulary.token(text, at, end)
        if self._language == ASMX and (char == ord("{") or char == ord("}")):
            if count == 0:
                return tokens.OPEN_BLOCK if char == ord("{") else tokens.CLOSE_BLOCK
            self._end = at
            return ENDED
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
            if gas and count == 1 and class_at(text, at - 1) <= characters.DIGIT:
                return self._literal(Problem("GNU as needs a space before this string"), after)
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
                return ENDED
            if certain:
                hint = "to separate statements, remove the space before it; for a comment, write `;;`"
                problem = Problem("this `;` could separate two statements or start a comment", hint)
                return self._literal(problem, at + 1)
            if before == at and self._language == SNIPPET:
                return ENDED
        self._end = line_end(text, at)
        return SKIPPED

    def _starts_snippet_statement(self, text: bytes, at: i64) -> bool:
        if self._language != SNIPPET:
            return False
        word = text[at : word_end(text, at)].decode(errors="replace").lower()
        known = is_mnemonic(word, False) or is_mnemonic(word, True)
        return known or (word.startswith(".") and word[1:].isalnum()) or starts_label(text, at)
