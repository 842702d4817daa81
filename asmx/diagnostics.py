"""Errors and warnings, and how they are shown."""

from collections.abc import Iterable
from itertools import islice
from typing import Final, NamedTuple

MAX_ERRORS: Final = 100
MAX_REPEATED_ERRORS: Final = 1000  # a repetition can make the same one millions of times
# A hint or a caret is not worth a long search.
_LONGEST_WORD: Final = 100
_MOST_CANDIDATES: Final = 10_000
_MOST_COMPARED: Final = 200
_CONTEXT: Final = 80
# Control and direction characters in a user's text must not steer the terminal.
_UNPRINTABLE: Final = dict.fromkeys(
    [*range(9), *range(10, 32), *range(127, 160), *range(0x2028, 0x202F), *range(0x2066, 0x206A)], "\ufffd"
) | {9: " "}


class Location(NamedTuple):
    """A place in a file. Lines and columns count characters from 1."""

    file: str
    line: int
    column: int
    text: str = ""
    width: int = 1

    def __str__(self) -> str:
        return f"{self.file}:{self.line}:{self.column}"


class Diagnostic(NamedTuple):
    message: str
    location: Location | None = None
    hint: str = ""
    notes: tuple[tuple[str, Location], ...] = ()
    severity: str = "error"

    def __str__(self) -> str:
        lines = _block(self.severity, self.message, self.location)
        if self.hint:
            first, *rest = self.hint.split("\n")
            lines += [f"  help: {first}", *(f"        {line}" for line in rest)]
        for message, location in self.notes:
            lines += _block("note", message, location)
        return "\n".join(map(printable, lines))


class AsmxError(Exception):
    """The input is wrong. `diagnostics` holds every independent error."""

    def __init__(self, *diagnostics: Diagnostic) -> None:
        super().__init__(*diagnostics)
        self.diagnostics = [
            each._replace(hint=_pasted_character(each.location) or each.hint) for each in diagnostics
        ]

    def __str__(self) -> str:
        return "\n".join(map(str, self.diagnostics))


class AsmxWarning(UserWarning):
    """How the Python API passes on a warning; its one argument is the Diagnostic."""


class Problem(Exception):
    """A fault found by code that does not know its place; the caller that does makes it a Diagnostic.

    The caret goes under `word` if the statement holds it.
    """

    def __init__(self, message: str, hint: str = "", word: str = "") -> None:
        super().__init__(message)
        self.message = message
        self.hint = hint
        self.word = word


class _ProblemsAsErrors:
    """A class, since `contextmanager` would add a tenth to the time of `asmx.assemble`."""

    def __enter__(self) -> None:
        pass

    def __exit__(self, kind: object, problem: BaseException | None, traceback: object) -> None:
        if isinstance(problem, Problem):
            raise AsmxError(Diagnostic(problem.message, hint=problem.hint)) from None


def problems_as_errors() -> _ProblemsAsErrors:
    """A context for faults that have no line, as in a binary or a missing file."""
    return _ProblemsAsErrors()


class Report:
    """Collects the diagnostics of a stage, so that all independent errors are shown together."""

    def __init__(self) -> None:
        self.errors: list[Diagnostic] = []
        self.warnings: list[Diagnostic] = []
        self._repeats = 0

    def add(self, diagnostic: Diagnostic) -> None:
        if diagnostic.severity != "error":
            self.warnings.append(diagnostic)
        elif diagnostic not in self.errors:
            self.errors.append(diagnostic)
            if len(self.errors) == MAX_ERRORS:
                raise AsmxError(*self._in_order(), Diagnostic(f"stopped after {MAX_ERRORS} errors"))
        else:
            self._repeats += 1
            if self._repeats == MAX_REPEATED_ERRORS:
                self.raise_errors()

    def raise_errors(self) -> None:
        if self.errors:
            raise AsmxError(*self._in_order())

    def _in_order(self) -> list[Diagnostic]:
        return sorted(self.errors, key=lambda error: error.location or Location("", 0, 0))


def printable(text: str) -> str:
    return text.translate(_UNPRINTABLE)


def find_word(text: str, word: str, start: int = 0) -> int:
    """Where a whole word is, in any case if it must be; or -1."""
    import re

    if not word or len(word) > _LONGEST_WORD:
        return text.find(word, start) if word else -1
    pattern = r"(?<!\w)" * word[0].isalnum() + re.escape(word) + r"(?!\w)" * word[-1].isalnum()
    found = re.compile(pattern).search(text, start) or re.compile(pattern, re.I).search(text, start)
    return found.start() if found else -1


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'s' * (number != 1)}"


def suggest(word: str, candidates: Iterable[str], sigil: str = "") -> str:
    """A hint that names the candidate nearest to a misspelt word, or "" if none is near."""
    from difflib import get_close_matches
    from heapq import nsmallest

    if len(word) > _LONGEST_WORD:
        return ""
    by_lowercase = {
        name.lower(): name for name in islice(candidates, _MOST_CANDIDATES) if abs(len(name) - len(word)) <= 3
    }
    letters = set(word.lower())
    likeliest = nsmallest(_MOST_COMPARED, by_lowercase, key=lambda name: len(letters ^ set(name)))
    near = get_close_matches(word.lower(), likeliest, n=8, cutoff=0.6)
    # Swapped letters are the commonest slip, and difflib undervalues them.
    near.sort(key=lambda name: sorted(name) != sorted(word.lower()))
    return f"did you mean `{sigil}{by_lowercase[near[0]]}`?" if near else ""


def lookalike(text: str) -> str:
    """Names a character of a word processor's or a web page's, which looks like a plain one or like none."""
    from unicodedata import category, name

    for char in text:
        if not char.isascii() and category(char).startswith(("Z", "P", "Sm", "Cc", "Cf")):
            called = name(char, "a control character").lower()
            return f"there is a U+{ord(char):04X} ({called}) here; type plain ASCII in its place"
    return ""


def _pasted_character(location: Location | None) -> str:
    """Such a character at the caret or just before it, and outside a string, is the real cause."""
    if location is None or location.text.isascii():
        return ""
    start = max(0, location.column - 2)
    pieces = location.text[start : location.column - 1 + location.width].split('"')
    return lookalike("".join(pieces[location.text.count('"', 0, start) % 2 :: 2]))


def _block(severity: str, message: str, location: Location | None) -> list[str]:
    if location is None:
        return [f"asmx: {severity}: {message}"]
    heading = f"{location}: {severity}: {message}"
    if not location.text:
        return [heading]
    start = max(0, location.column - 1 - _CONTEXT)
    before = location.text[start : location.column - 1]
    after = location.text[location.column - 1 : location.column - 1 + _CONTEXT]
    number = f"{location.line:4}"
    carets = "^" * max(1, min(location.width, len(after)))
    return [heading, f"{number} | {before}{after}", f"{' ' * len(number)} | {' ' * _cells(before)}{carets}"]


def _cells(text: str) -> int:
    from unicodedata import combining, east_asian_width

    return sum(2 if east_asian_width(char) in "WF" else 0 if combining(char) else 1 for char in text)
