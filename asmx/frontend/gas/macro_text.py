"""The text of macros and their arguments.

GNU as drops comments and most blanks before a macro sees its text, and a blank that is left separates
arguments. So `m a b` has two, `m a + b` has one, and so has `m (a) b`. We drop the same blanks.
"""

from typing import Final

from librt.strings import BytesWriter
from mypy_extensions import i64

from asmx.diagnostics import Problem
from asmx.frontend.macros import Body
from asmx.frontend.syntax import characters
from asmx.frontend.syntax.characters import NEWLINE, SPACE, class_at, peek, quoted_end, skip_blanks, word_end
from asmx.frontend.syntax.literals import read_character

USE_COUNT: Final = b"@"  # the name of the hole `\@`

# A blank stays between two of these.
_WORDY: Final = bytes(
    [characters.CLASSES[code] <= characters.DOLLAR or chr(code) in "*%-([{}" for code in range(256)]
)
_QUOTE: Final = ord('"')
_APOSTROPHE: Final = ord("'")
_BACKSLASH: Final = ord("\\")
_AMPERSAND: Final = ord("&")


def squeezed_operands(text: bytes, at: i64) -> bytes:
    """What follows the first word of the statement at `at`."""
    out = BytesWriter()
    end = word_end(text, at)
    start = _skip_spaces(text, end)
    _squeeze(out, text, start, start == end)
    return out.getvalue()


def squeezed_statements(text: bytes, at: i64, end: i64) -> bytes:
    """Each stays on its line."""
    out = BytesWriter()
    while (at := skip_blanks(text, at)) < end:
        char = peek(text, at)
        if char == NEWLINE or char == ord(";"):
            out.append(char)
            at += 1
        elif char == ord("/") and peek(text, at + 1) == ord("*"):
            after = _comment_end(text, at)
            out.write(b"\n" * text.count(b"\n", at, after))
            at = after
        elif char == ord("/") or char == ord("#"):
            at = characters.line_end(text, at)
        else:
            at = _squeeze(out, text, at, True)
    return out.getvalue().rstrip()


def _skip_spaces(text: bytes, at: i64) -> i64:
    while peek(text, at) == SPACE or peek(text, at) == characters.TAB:
        at += 1
    if class_at(text, at) == characters.BLANK:
        raise Problem("GNU as does not take a form feed or a vertical tab for a blank here", "write a space")
    return at


def _squeeze(out: BytesWriter, text: bytes, at: i64, in_first_word: bool) -> i64:
    """Copies up to the end of a statement or a label, and returns where that is."""
    after_word = False
    while not _ends_statement(text, at):
        char = peek(text, at)
        if class_at(text, at) == characters.BLANK:
            at = _skip_spaces(text, at)
            following = peek(text, at)
            if following == ord(":"):
                continue
            if (in_first_word or (after_word and _keeps_blank(following))) and not _ends_statement(text, at):
                out.append(SPACE)
            in_first_word = after_word = False
        elif char == _QUOTE:
            end = quoted_end(text, at)
            end += i64(peek(text, end) == _QUOTE)
            out.write(text[at:end])
            at, after_word = end, True
        elif char == _APOSTROPHE:
            at, after_word = _write_character(out, text, at), False
        elif char == ord("/") and peek(text, at + 1) == ord("*"):
            at, after_word = _comment_end(text, at), False
        elif char == 0:
            raise Problem("unexpected character '\\x00'")
        else:
            out.append(char)
            at, after_word = at + 1, _WORDY[char] != 0
            if char == ord(":") and in_first_word:
                break
    return at


def _keeps_blank(following: i64) -> bool:
    return _WORDY[following] != 0 or following in (_QUOTE, _APOSTROPHE, _BACKSLASH)


def _ends_statement(text: bytes, at: i64) -> bool:
    char = peek(text, at)
    if char != ord("/"):
        return char == NEWLINE or char == ord(";") or char == ord("#")
    if peek(text, at + 1) == ord("*"):
        return text.find(b"\n", at, _comment_end(text, at)) >= 0
    if peek(text, at + 1) == char and class_at(text, at - 1) != characters.BLANK:
        raise Problem("this `//` could start a comment", "put a space before it, or quotes around it", "//")
    return peek(text, at + 1) == char


def _comment_end(text: bytes, at: i64) -> i64:
    end = text.find(b"*/", at + 2)
    if end < 0:
        raise Problem("this comment has no closing `*/`")
    return end + 2


def _write_character(out: BytesWriter, text: bytes, at: i64) -> i64:
    """A character constant becomes its number."""
    end = characters.character_end(text, at)
    out.write(str(read_character(text[at + 1 : end], True)).encode())
    return end + i64(peek(text, end) == _APOSTROPHE)


def name_end(text: bytes, at: i64) -> i64:
    return at if class_at(text, at) == characters.DIGIT else word_end(text, at)


def cut_holes(body: Body, text: bytes, holes: dict[bytes, int], alternate: bool) -> None:
    """Fills a body from squeezed text. A hole is `\\name` or `&name&`; after `.altmacro`, also `name`.

    An apostrophe after a name is dropped, as is `&` after `.altmacro`. `\\(text)` stands for its text.
    """
    piece = BytesWriter()
    at: i64 = 0
    while at < len(text):
        char = peek(text, at)
        following = peek(text, at + 1)
        if char == _BACKSLASH and following == ord("("):
            end: i64 = text.find(b")", at)
            if end < 0:
                raise Problem("a `\\(` in this block has no `)`")
            piece.write(text[at + 2 : end])
            at = end + 1
            continue
        start = at + i64(char == _BACKSLASH or char == _AMPERSAND)
        if char == _BACKSLASH and (following == ord("@") or following == _AMPERSAND):
            end = after = start + 1
        elif start > at or (alternate and name_end(text, at) > at):
            end = name_end(text, start)
            after = end + i64(alternate and peek(text, end) == _AMPERSAND)
            after += i64(peek(text, after) == (_AMPERSAND if char == _AMPERSAND else _APOSTROPHE))
        else:
            piece.append(char)
            at += 1
            continue
        hole = holes.get(text[start:end])
        if hole is None:
            piece.write(text[at : end + i64(char == _AMPERSAND and after > end)])
        else:
            body.add(piece.getvalue(), hole)
            piece.truncate(0)
        at = after
    body.add(piece.getvalue())
