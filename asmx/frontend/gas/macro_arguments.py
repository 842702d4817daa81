"""Cuts the squeezed text after the name of a macro into arguments."""

from typing import Final, final

from librt.strings import BytesWriter
from mypy_extensions import i64

from asmx.diagnostics import Problem
from asmx.frontend.gas.macro_text import name_end
from asmx.frontend.syntax.characters import SPACE, peek

_QUOTE: Final = ord('"')
_COMMA: Final = ord(",")


@final
class Arguments:
    """A comma always ends an argument that has no quotes; a blank does so outside brackets.

    After `.altmacro`, `<...>` quotes too, `!` escapes a character, and double quotes stay.
    """

    def __init__(self, text: bytes, alternate: bool) -> None:
        self._text = text
        self._alternate = alternate
        self._at: i64 = 0

    def has_more(self) -> bool:
        return self._at < len(self._text)

    def takes(self, char: i64) -> bool:
        found = peek(self._text, self._at) == char
        self._at += i64(found)
        return found

    def skip_separator(self) -> None:
        self.takes(SPACE)
        self.takes(_COMMA)
        self.takes(SPACE)

    def name(self) -> bytes:
        return self._up_to(name_end(self._text, self._at))

    def keyword(self) -> bytes:
        """The `name` of `name=value`, if that comes next."""
        if self._alternate or peek(self._text, name_end(self._text, self._at)) != ord("="):
            return b""
        name = self.name()
        self._at += i64(len(name) > 0)
        return name

    def rest(self) -> bytes:
        return self._up_to(len(self._text))

    def expression(self) -> bytes | None:
        """The text of `%expression`, if that comes next."""
        if not self._alternate or not self.takes(ord("%")):
            return None
        comma = self._text.find(b",", self._at)
        return self.rest() if comma < 0 else self._up_to(comma)

    def value(self) -> bytes:
        first = peek(self._text, self._at)
        if not self._opens_quotes(first):
            return self._unquoted()
        out = BytesWriter()
        while self._opens_quotes(peek(self._text, self._at)):
            if self._next() == _QUOTE:
                self._string(out)
            else:
                self._angled(out)
        return b'"' + out.getvalue() + b'"' if self._alternate and first == _QUOTE else out.getvalue()

    def _up_to(self, end: i64) -> bytes:
        part = self._text[self._at : end]
        self._at = end
        return part

    def _opens_quotes(self, char: i64) -> bool:
        return char == _QUOTE or (self._alternate and char == ord("<"))

    def _unquoted(self) -> bytes:
        text = self._text
        at = self._at
        closers = BytesWriter()
        while at < len(text):
            char = peek(text, at)
            depth: i64 = len(closers)
            if char == _COMMA or (char == SPACE and depth == 0) or (self._alternate and char == ord("<")):
                break
            if char == _QUOTE:
                closing = text.find(b'"', at + 1)
                at = closing if closing >= 0 else len(text) - 1
            elif char == ord("(") or char == ord("["):
                closers.append(ord(")") if char == ord("(") else ord("]"))
            elif depth > 0 and char == i64(closers[depth - 1]):
                closers.truncate(depth - 1)
            at += 1
        return self._up_to(at)

    def _next(self) -> i64:
        if not self.has_more():
            raise Problem("an argument has no closing quote" + " or `>`" * self._alternate)
        self._at += 1
        return peek(self._text, self._at - 1)

    def _string(self, out: BytesWriter) -> None:
        """Two quotes stand for one, and a backslash stays."""
        is_escaped = False
        while (char := self._next()) != _QUOTE or is_escaped or self.takes(_QUOTE):
            if self._alternate and char == ord("!"):
                char = self._next()
            out.append(char)
            is_escaped = char == ord("\\") and not is_escaped

    def _angled(self, out: BytesWriter) -> None:
        depth: i64 = 0
        while (char := self._next()) != ord(">") or depth > 0:
            depth += i64(char == ord("<")) - i64(char == ord(">"))
            out.append(self._next() if char == ord("!") else char)
