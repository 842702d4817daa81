"""Explains a statement of AsmX that cannot stand where it does."""

from collections.abc import Iterable

from asmx.diagnostics import Problem, suggest
from asmx.frontend.macros import Span
from asmx.frontend.syntax import shapes, tokens
from asmx.frontend.syntax.explain import foreign_start
from asmx.frontend.unit import Unit
from asmx.ir.types import SCALARS
from asmx.isa.spellings import is_mnemonic

_EXPORTING = ("global", "globl", "public", "export")


def why_misplaced(unit: Unit, row: int, span: Span, macros: Iterable[str]) -> Problem:
    shape = unit.scanner.shape(row)
    if shape.role == shapes.INSTRUCTION and not is_mnemonic(shape.head) and not is_mnemonic(shape.head, True):
        word = shape.word.text
        hint = suggest(word, [*tokens.HEAD_KEYWORDS, *macros])
        if shape.head in _EXPORTING:
            hint = "a function is exported with `pub`, as in `@fn pub name { ... }`"
        return Problem(f"unknown statement `{word}`", hint, word)
    if shape.role == shapes.INSTRUCTION or shape.head == "@return":
        return Problem("an instruction must be inside a function", "put it in `@fn main { ... }`")
    if shape.role != shapes.OTHER:
        entry = unit.scanner.shape(span.row) if span.row < span.end else shape
        if entry.role == shapes.OTHER and not entry.head:  # which would be a second error
            span.row += 1
        return Problem("a label must be inside a function, and a variable inside a `@section`")
    unit.statement(row)
    word = unit.text(unit.scanner.value(row, 0))
    if is_mnemonic(word.lower(), unit.intel):
        return Problem("an instruction starts with `@`", f"write `@{word}`", word)
    return Problem(f"a statement cannot start with `{word}`", _hint_for(word, shape), word)


def _hint_for(word: str, shape: shapes.Shape) -> str:
    if hint := foreign_start(word, tokens.ASMX):
        return hint
    if len(shape.tokens) > 1 and shape.tokens[1] == tokens.OPEN and word not in (*SCALARS, "str", "embed"):
        return f"a call is written `@call {word}(...)`"
    return "data goes in a `@section`, and a function's own variables are declared with `@local`"
