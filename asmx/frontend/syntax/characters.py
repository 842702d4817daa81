"""Runs of characters: words, blanks and comments."""

from typing import Final

from mypy_extensions import i64

TAB: Final = 9
NEWLINE: Final = 10
SPACE: Final = 32

# Classes. The first three go on a name.
LETTER: Final = 0
DIGIT: Final = 1
DOLLAR: Final = 2
BLANK: Final = 3
PUNCTUATION: Final = 4
OTHER: Final = 5


def _class_of(char: str) -> int:
    if not char.isascii() or char.isalpha() or char in "_.":
        return LETTER
    if char.isdigit():
        return DIGIT
    if char in " \t\f\v":
        return BLANK
    return DOLLAR if char == "$" else PUNCTUATION if char in "():*+-&!~[]=<>|^,/%" else OTHER


CLASSES: Final = bytes([_class_of(chr(code)) for code in range(256)])


def peek(text: bytes, at: i64) -> i64:
    """The byte at an offset; past either end, a text reads as line ends."""
    size: i64 = len(text)
    if at < 0 or at >= size:
        return NEWLINE
    return i64(text[at])


def class_at(text: bytes, at: i64) -> i64:
    return i64(CLASSES[peek(text, at)])


def word_end(text: bytes, at: i64) -> i64:
    size: i64 = len(text)
    classes = CLASSES
    while at < size and i64(classes[i64(text[at])]) <= DOLLAR:
        at += 1
    return at


def skip_blanks(text: bytes, at: i64) -> i64:
    while class_at(text, at) == BLANK:
        at += 1
    return at


def line_end(text: bytes, at: i64) -> i64:
    while peek(text, at) != NEWLINE:
        at += 1
    return at


def quoted_end(text: bytes, at: i64) -> i64:
    """The offset of the quote that closes the one at `at`, or of the end of the line."""
    quote = peek(text, at)
    at += 1
    while (char := peek(text, at)) != quote and char != NEWLINE:
        at += 2 if char == ord("\\") and peek(text, at + 1) != NEWLINE else 1
    return at


def character_end(text: bytes, at: i64) -> i64:
    """The end of a character constant of GNU as, before the closing quote that it may have."""
    return at + (3 if peek(text, at + 1) == ord("\\") else 2)


def decorator_end(text: bytes, at: i64) -> i64:
    """The end of `{%k1}`, `{z}` or `{rn-sae}` at `at`, or 0 if this brace opens a block."""
    end = at + 1
    while class_at(text, end) <= DOLLAR or peek(text, end) == ord("%") or peek(text, end) == ord("-"):
        end += 1
    return end + 1 if end > at + 1 and peek(text, end) == ord("}") else 0


def starts_label(text: bytes, at: i64) -> bool:
    end = word_end(text, at)
    return end > at and peek(text, end) == ord(":") and peek(text, end + 1) != ord(":")
