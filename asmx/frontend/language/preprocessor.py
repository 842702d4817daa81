"""What is decided while AsmX is read: blocks, macros, repetitions, conditions and included files."""

import os
from typing import Final

from mypy_extensions import i64

from asmx.diagnostics import Problem
from asmx.frontend.evaluation import integer, name_in, string
from asmx.frontend.language.bodies import Macro, read_macro, repeat
from asmx.frontend.language.definitions import arguments_of
from asmx.frontend.language.names import AsmxUnit
from asmx.frontend.macros import Expander, Span
from asmx.frontend.syntax import nodes, tokens
from asmx.frontend.syntax.shapes import CLOSE_BLOCK, OPEN_BLOCK

_COUNTLESS: Final = 1 << 28  # more than any limit
_NO_HEADERS: Final = "AsmX reads no C headers; `@include libc` gives the C library's names"


class Preprocessor:
    """A statement's method gets its row, and the span that holds the rows after it."""

    def __init__(self, unit: AsmxUnit) -> None:
        self.unit = unit
        self.expander = Expander(unit, [])
        self.macros: dict[str, Macro] = {}
        self._closings: dict[int, int] = {}
        self._included: set[str] = set()
        self._imported: list[tuple[int, int]] = []

    def opening(self, span: Span) -> i64:
        """Takes the `{` that must come next."""
        if span.row == span.end or self.unit.scanner.shape(span.row).role != OPEN_BLOCK:
            self.unit.abort(span.row - 1, Problem("expected `{` after this statement"))
        span.row += 1
        return span.row - 1

    def block(self, span: Span) -> tuple[i64, i64]:
        """Takes a whole block, and returns the rows of its braces."""
        opening = self.opening(span)
        if opening not in self._closings:
            scanner = self.unit.scanner
            open_rows = [int(opening)]
            row = span.row
            while open_rows:
                if row == span.end:
                    self.unit.abort(open_rows[-1], Problem("this `{` is never closed"))
                role = scanner.shape(row).role
                if role == OPEN_BLOCK:
                    open_rows.append(row)
                elif role == CLOSE_BLOCK:
                    self._closings[open_rows.pop()] = row
                row += 1
        span.row = self._closings[opening] + 1
        return opening, span.row - 1

    def skip_block(self, span: Span) -> None:
        if span.row < span.end and self.unit.scanner.shape(span.row).role == OPEN_BLOCK:
            self.block(span)

    def macro(self, row: i64, span: Span) -> None:
        unit = self.unit
        names = [name_in(unit, argument, row) for argument in arguments_of(unit, row)]
        word, *parameters = [unit.text(name) for name in names]
        opening, closing = self.block(span)
        if "@" + word.lower() in tokens.HEAD_KEYWORDS:
            raise Problem(f"`@{word}` is a keyword, so it cannot name a macro", "", word)
        if len(set(parameters)) < len(parameters):
            raise Problem("two parameters have the same name")
        if "@" + word in self.macros:
            unit.fail_twice(names[0], unit.scanner.position(row), self.macros["@" + word].position)
        self.macros["@" + word] = self._read_body(f"`@{word}`", parameters, opening, closing)

    def repetition(self, row: i64, span: Span) -> None:
        unit = self.unit
        arguments = arguments_of(unit, row)
        counters = [unit.text(name_in(unit, argument, row)) for argument in arguments[:-1]]
        count = integer(unit, arguments[-1], row)
        opening, closing = self.block(span)
        repeat(self.expander, self._read_body("`@repeat`", counters, opening, closing), count, row)

    def _read_body(self, title: str, parameters: list[str], opening: i64, closing: i64) -> Macro:
        """Counts what the body is certain to lead to, so that a huge nest is refused before it is made."""
        scanner = self.unit.scanner
        macro = read_macro(self.unit, title, parameters, opening, closing)
        times = [1]  # that the rows of each open block are read, at least
        for row in range(opening + 1, closing):
            shape = scanner.shape(row)
            if shape.role == CLOSE_BLOCK:
                times.pop()
            macro.inner_statements += times[-1] if len(times) > 1 else 0
            if shape.role == OPEN_BLOCK:
                is_repeat = scanner.shape(row - 1).head == "@repeat"
                macro.inner_uses += times[-1] if is_repeat else 0
                times.append(min(times[-1] * self._literal_count(row - 1), _COUNTLESS) if is_repeat else 0)
            elif shape.word.text in self.macros and shape.word.text[1:] not in parameters:
                inner = self.macros[shape.word.text]
                macro.inner_uses += times[-1] * min(1 + inner.inner_uses, _COUNTLESS)
                statements = int(inner.body.statements) + inner.inner_statements
                macro.inner_statements += times[-1] * min(statements, _COUNTLESS)
        return macro

    def _literal_count(self, row: i64) -> int:
        """That of a `@repeat`, or 0 if it is not a plain number."""
        spelled = self.unit.scanner.shape(row).tokens
        terminals = [int(token) & tokens.TERMINAL_MASK for token in spelled[1:]]
        if terminals == [tokens.NUMBER] or terminals == [tokens.NAME, tokens.COMMA, tokens.NUMBER]:
            return max(self.unit.scanner.value(row, len(terminals) // 2), 0)
        return 0

    def conditional(self, row: i64, span: Span) -> None:
        unit = self.unit
        branches = [(row, self.block(span))]
        while span.row < span.end and unit.scanner.shape(span.row).head == "@else":
            span.row += 1
            branches.append((span.row - 1, self.block(span)))
        for head, (opening, closing) in branches:
            try:
                conditions = arguments_of(unit, head)
                if not conditions and head != branches[-1][0]:
                    raise Problem("only the last `@else` can be without an `@if`")
                if not conditions or integer(unit, conditions[0], head) != 0:
                    self.expander.push(opening + 1, closing, row)
                    return
            except Problem as problem:
                unit.fail(head, problem)
                return

    def stray_else(self, row: i64, span: Span) -> None:
        raise Problem("this `@else` follows no `@if` block")

    def included_rows(self, row: i64) -> tuple[i64, i64]:
        """There are none for a library, or for a file that has been read before."""
        unit = self.unit
        argument = arguments_of(unit, row)[0]
        if isinstance(argument, nodes.Name) and not unit.scope.sort[name_in(unit, argument, row)]:
            name = unit.text(name_in(unit, argument, row))
            if not name.startswith("lib"):
                hint = _NO_HEADERS if name.endswith(".h") else f"write `lib{name}`, or a file in quotes"
                raise Problem(f"`{name}` is not a library", hint, name)
            unit.include_library(name[3:])
            return row, row
        written = string(unit, argument, row)
        try:
            path = unit.find(written, row)
        except Problem as problem:
            if written.startswith(b"lib") and written.isalnum():
                problem.hint = f"a library has no quotes: `@include {written.decode()}`"
            elif written.endswith(b".h"):
                problem.hint = _NO_HEADERS
            raise
        if not self.mark_included(path):
            return row, row
        first, end = unit.scan_file(path)
        if unit.scanner.shape(row).head == "@import":
            self._imported.append((first, end))
        return first, end

    def mark_included(self, path: str) -> bool:
        """False if the file has been read before."""
        real = os.path.realpath(path)
        is_new = real not in self._included
        self._included.add(real)
        return is_new

    def is_imported(self, row: i64) -> bool:
        return any(first <= row < end for first, end in self._imported)
