"""Puts a syntax error into words."""

from typing import Final

from asmx.diagnostics import Diagnostic, Problem, lookalike
from asmx.frontend.syntax import tokens
from asmx.frontend.syntax.parser import UnexpectedToken
from asmx.frontend.syntax.scanner import Scanner
from asmx.ir.sources import Sources
from asmx.ir.types import SCALARS
from asmx.isa.spellings import is_mnemonic

_SPOKEN: Final = {
    "NUMBER": "a value", "REGISTER": "a register", "NAME": "a name", "MNEMONIC": "an instruction",
    "_COMMA": "`,`", "_CLOSE": "`)`", "_CLOSE_BRACKET": "`]`", "_COLON": "`:`", "_EQUALS": "`=`",
    "_AS": "`as`", "$END": "the end of the statement",
}  # fmt: skip
_ATT_MEMORY: Final = "this is AT&T syntax, where memory is written `8(%rbx, %rcx, 4)`"
_INTEL_MEMORY: Final = "this is Intel syntax, where memory is written `[rbx + rcx*4 + 8]`"
_EXAMPLES: Final = {
    "@call": "@call add(1, %rax)",
    "@const": "@const SIZE = 4 * 1024",
    "@extern": "@extern add(a: i64, b: i64) -> i64",
    "@fn": "@fn pub add(a: i64, b: i64) -> i64 { ... }",
    "@function": "@function pub add(a: i64, b: i64) -> i64 { ... }",
    "@if": "@if SIZE > 8 { ... }`, with constants; at run time, use `@cmp` and a jump such as `@jg",
    "@import": '@import "file.asmx" as name',
    "@include": '@include libc` or `@include "file.asmx"',
    "@local": "@local sum: u64` or `@local line: u8[80]",
    "@macro": "@macro swap(a, b) { ... }",
    "@repeat": "@repeat i, 4 { ... }",
    "@struct": "@struct Point { x: i32, y: i32 }",
}
_ENTRY_EXAMPLES: Final = 'data is written like `count: u64(7)`, `row: u8[8](1, 2)` or `text: str("hi")`'


def explain(error: UnexpectedToken, scanner: Scanner, row: int, sources: Sources, intel: bool) -> Diagnostic:
    source = sources.source_at(scanner.position(row))
    spelled = scanner.shape(row).tokens
    spans = scanner.spans(row, source)
    texts = [
        source.text[start:end].decode(errors="replace")
        for start, end in zip(spans[::2], spans[1::2], strict=True)
    ]
    expected = _listed(error.expected, texts[: error.index])
    if error.index >= len(texts):
        hint = _hint(texts, "", scanner.shapes.language, intel)
        problem = Problem(f"expected {expected} after `{texts[-1]}`", hint, texts[-1])
        return sources.diagnose(source.base + spans[-2], problem)
    found = texts[error.index]
    position = source.base + spans[2 * error.index]
    if spelled[error.index] == tokens.BAD:
        bad = scanner.literals[scanner.value(row, error.slot)]
        assert isinstance(bad, Problem)
        return sources.diagnose(position, Problem(bad.message, bad.hint, bad.word or found))
    if scanner.shapes.language == tokens.ASMX and is_mnemonic(texts[0].lower(), intel):
        problem = Problem("an instruction starts with `@`", f"write `@{texts[0]}`", texts[0])
        return sources.diagnose(scanner.position(row), problem)
    if foreign := foreign_start(texts[0], scanner.shapes.language):
        problem = Problem(f"a statement cannot start with `{texts[0]}`", foreign, texts[0])
        return sources.diagnose(scanner.position(row), problem)
    hint = _hint(texts, found, scanner.shapes.language, intel)
    return sources.diagnose(position, Problem(f"expected {expected}, found `{found}`", hint, found))


def _hint(texts: list[str], found: str, language: int, intel: bool) -> str:
    """How such a statement is written."""
    head = texts[0].lower()
    is_asmx = language == tokens.ASMX
    if pasted := lookalike("".join([text for text in texts if not text.startswith('"')])):
        return pasted
    if found == "/":
        return f"a comment starts with `{'#' if language == tokens.GAS else ';'}`"
    if is_asmx and not head.startswith("@"):
        return _ENTRY_EXAMPLES if head in SCALARS or not head.isidentifier() else ""
    if found == ("(" if intel else "[") and not head.startswith("."):
        other = "; `@fn` takes AT&T's" if intel else "; `@function` takes Intel's"
        return (_INTEL_MEMORY if intel else _ATT_MEMORY) + other * is_asmx
    if is_asmx and head in _EXAMPLES:
        return f"it is written like `{_EXAMPLES[head]}`"
    return _ATT_MEMORY if not intel and "(" in texts and found in ("(", "+", "-", "*") else ""


def foreign_start(word: str, language: int) -> str:
    """A hint, if a statement's first word belongs to another language."""
    if language == tokens.GAS:
        return "AsmX goes in a file whose name ends in .asmx" if word.startswith("@") else ""
    if language == tokens.ASMX and "@" + word.lower() in tokens.HEAD_KEYWORDS:
        return f"write `@{word}`"
    is_directive = language == tokens.ASMX and word.startswith(".")
    return "directives of GNU as go in a file whose name ends in .s" if is_directive else ""


def _listed(expected: list[str], before: list[str]) -> str:
    """An LALR state also expects what could follow it in other statements, which is left out here."""
    in_parentheses = before.count("(") > before.count(")")
    in_brackets = before.count("[") > before.count("]")
    wants_value = "OPERATOR" not in expected
    fits = {
        "NUMBER": wants_value,
        "REGISTER": wants_value,
        "NAME": wants_value and "NUMBER" not in expected,
        "_CLOSE": in_parentheses,
        "_CLOSE_BRACKET": in_brackets,
        "_COMMA": not in_brackets,
        "_AS": "@import" in before,
        "$END": not in_parentheses and not in_brackets,
    }
    spoken = [words for name, words in _SPOKEN.items() if name in expected and fits.get(name, True)]
    *others, last = spoken or ["`(`"]
    return f"{', '.join(others)} or {last}" if others else last
