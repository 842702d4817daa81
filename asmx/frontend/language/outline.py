"""The first pass over AsmX: it finds every definition, and the statements of each function."""

from collections.abc import Callable
from typing import Final

from librt.vecs import append
from mypy_extensions import i64

from asmx.diagnostics import Problem
from asmx.frontend import scope as sorts
from asmx.frontend.evaluation import name_in
from asmx.frontend.language.bodies import use_macro
from asmx.frontend.language.definitions import arguments_of
from asmx.frontend.language.model import (
    SECTION_NAMES,
    TEXT,
    Alignment,
    Block,
    Body,
    Constant,
    Data,
    Definition,
    Item,
    Routine,
    Struct,
)
from asmx.frontend.language.names import AsmxUnit
from asmx.frontend.language.preprocessor import Preprocessor
from asmx.frontend.macros import Span
from asmx.frontend.syntax import nodes, shapes
from asmx.frontend.syntax.shapes import CLOSE_BLOCK, INSTRUCTION, LABEL, OPEN_BLOCK, Shape
from asmx.frontend.unit import Reported
from asmx.ir.symbols import FUNCTION, GLOBAL, TEMPORARY, UNTYPED, VARIABLE

_HOISTED: Final = ("@const", "@macro", "@struct")


class Outline(Preprocessor):
    def __init__(self, unit: AsmxUnit) -> None:
        super().__init__(unit)
        self.items: list[Item] = []
        self.definitions: list[Definition] = []
        self.routines: list[Routine] = []
        self.blocks: list[Block] = []
        self.body: Body | None = None
        self._section: i64 = TEXT
        self._data: Data | None = None
        self._openings: list[int] = []  # the rows that opened the function and the section we are in
        self._hoisted: dict[int, int] = {}  # for each row already declared, the row after it

    def read(self, first: i64, end: i64) -> None:
        self._enter_file(first, end, first)
        self._read_spans()

    def read_into(self, body: Body, first: i64, end: i64, use: i64) -> None:
        """Reads rows as more statements of an Intel body."""
        self.body = body
        self.unit.intel = True
        self.unit.scope.enter()
        self.expander.push(first, end, use)
        self._read_spans()
        self.unit.scope.leave()
        self.unit.intel = False
        self.body = None

    def _read_spans(self) -> None:
        unit = self.unit
        spans = self.expander.spans
        while spans:
            span = spans[-1]
            body = self.body
            if body is not None and self._section == TEXT:
                self._take_run(span, body)
            row = span.row
            if row == span.end:
                spans.pop()
                continue
            span.row += 1
            try:
                self._statement(unit.scanner.shape(row), row, span)
            except Problem as problem:
                unit.fail(row, problem)
                self.skip_block(span)
        if self._openings:
            unit.abort(self._openings[-1], Problem("this `{` is never closed"))

    def _take_run(self, span: Span, body: Body) -> None:
        """Takes instructions and labels up to the next statement that needs thought."""
        scanner = self.unit.scanner
        symbols = self.unit.symbols
        is_plain = not self.macros
        row = span.row
        end = span.end
        while (row := scanner.skip_instructions(row, end) if is_plain else row) < end:
            shape = scanner.shape(row)
            if shape.role == LABEL:
                label = symbols.add(scanner.value(row, 0), TEMPORARY, scanner.position(row))
                body.labels = append(body.labels, label)
            elif shape.role != INSTRUCTION or not (is_plain or shape.word.text not in self.macros):
                break
            row += 1
        if row > span.row:
            body.add_run(span.row, row)
            span.row = row

    def _statement(self, shape: Shape, row: i64, span: Span) -> None:
        role = shape.role
        body = self.body
        if role == LABEL and self._section != TEXT:
            self._variable(row)
        elif role == shapes.OTHER and not shape.head.startswith("@") and self._section != TEXT:
            if self._data is None:
                raise Problem("an entry starts with a name", "write, for example, `count: u64(0)`")
            self._data.entries.append(row)
        elif role == CLOSE_BLOCK:
            self._close(row)
        elif self._hoisted and row in self._hoisted:
            span.row = self._hoisted[row]
        elif role == INSTRUCTION and shape.word.text in self.macros:
            use_macro(self.expander, self.macros[shape.word.text], row)
        elif shape.head in _HANDLERS:
            _HANDLERS[shape.head](self, row, span)
        elif (
            body is not None
            and self._section == TEXT
            and (role == shapes.NUMBERED_LABEL or shape.head == "@return")
        ):
            body.add_run(row, row + 1)
        elif role == OPEN_BLOCK:
            span.row = row
            raise Problem("this `{` belongs to no function, section or other block")
        else:
            from asmx.frontend.language.misplaced import why_misplaced

            raise why_misplaced(self.unit, row, span, self.macros)

    def _define(self, name: i64, row: i64, sort: i64, symbol: i64, detail: object) -> bool:
        """Binds a name of the whole file, even from inside a function."""
        scope = self.unit.scope
        position = self.unit.scanner.position(row)
        is_import = scope.sort[name] == sorts.IMPORTED_FUNCTION or scope.sort[name] >= sorts.IMPORTED
        if scope.sort[name] != sorts.UNDEFINED and not is_import:
            self.unit.fail_twice(name, position, i64(scope.position[name]))
            return False
        is_local = scope.is_local
        scope.is_local = is_local and isinstance(detail, Constant)
        scope.bind(name, position, sort, symbol, 0, detail)
        scope.is_local = is_local
        return True

    def _variable(self, row: i64) -> None:
        unit = self.unit
        name = unit.scanner.value(row, 0)
        symbol = unit.symbols.add(name, VARIABLE, unit.scanner.position(row))
        self._data = data = Data(name, row, self._section, symbol)
        if self._define(name, row, sorts.PENDING, symbol, data):
            self.items.append(data)
            self.definitions.append(data)

    def _close(self, row: i64) -> None:
        if not self._openings:
            raise Problem("this `}` closes nothing")
        self._openings.pop()
        body = self.body
        if self._section != TEXT:
            self._section = TEXT
        elif body is not None:
            body.closing = self.unit.scanner.position(row)
            self.body = None
            self.unit.scope.leave()
        self.unit.intel = self.body is not None and self.body.intel

    def _require_closed(self, row: i64) -> None:
        problem = Problem(
            "this `{` is never closed", f"a `}}` is missing before `{self.unit.scanner.shape(row).head}`"
        )
        self.unit.abort(self._openings[-1], problem)

    def function(self, row: i64, span: Span) -> None:
        unit = self.unit
        if self._openings:
            self._require_closed(row)
        if self.body is not None:
            raise Problem("a function cannot be inside a `@label` block")
        signature = unit.statement(row)
        assert isinstance(signature, nodes.Signature)
        name = unit.scanner.value(row, signature.name.slot)
        is_main = name == unit.scope.name("main")
        if is_main and self.is_imported(row):
            self.block(span)
            return
        self._openings.append(self.opening(span))
        symbol = unit.symbols.add(name, FUNCTION, unit.scanner.position(row))
        if is_main or "pub" in signature.attributes:
            unit.symbols.binding[symbol] = GLOBAL
        unit.intel = unit.scanner.shape(row).head == "@function"
        self.body = unit.bodies[symbol] = body = Body(name, row, signature, symbol, unit.intel)
        body.is_main = is_main
        self._define(name, row, sorts.FUNCTION, symbol, None)
        self.items.append(body)
        self.routines.append(body)
        unit.scope.enter()

    def label_block(self, row: i64, span: Span) -> None:
        name = name_in(self.unit, arguments_of(self.unit, row)[0], row)
        opening, closing = self.block(span)
        block = Block(name, row, opening + 1, closing)
        if self._define(name, row, sorts.PENDING, 0, block):
            self.blocks.append(block)

    def extern(self, row: i64, span: Span) -> None:
        unit = self.unit
        statement = unit.statement(row)
        assert isinstance(statement, nodes.Externs)
        for signature in statement.signatures:
            name = unit.scanner.value(row, signature.name.slot)
            if unit.scope.sort[name] != sorts.SYMBOL:
                symbol = unit.symbols.add(name, UNTYPED, unit.scanner.position(row))
                unit.symbols.binding[symbol] = GLOBAL
                if self._define(name, row, sorts.SYMBOL, symbol, None):
                    self.routines.append(Routine(name, row, signature, symbol))

    def section(self, row: i64, span: Span) -> None:
        unit = self.unit
        if self._section != TEXT:
            self._require_closed(row)
        name = unit.text(name_in(unit, arguments_of(unit, row)[0], row))
        if name.lstrip(".") not in SECTION_NAMES[1:]:
            raise Problem(f"there is no section `{name}`", "the sections are rodata, data and bss", name)
        self._openings.append(self.opening(span))
        self._section = SECTION_NAMES.index(name.lstrip("."))
        self._data = None
        unit.intel = False

    def align(self, row: i64, span: Span) -> None:
        body = self.body
        if body is not None and self._section == TEXT:
            body.add_run(row, row + 1)
        else:
            self.items.append(Alignment(row, self._section))
            self._data = None

    def local(self, row: i64, span: Span) -> None:
        if self.body is None or not self.body.function.framed:
            raise Problem("`@local` needs a function that has a frame")
        self.body.declarations.append(Item(row, TEXT))

    def constant(self, row: i64, span: Span) -> None:
        unit = self.unit
        constant = Constant(name_in(unit, arguments_of(unit, row)[0], row), row)
        if self._define(constant.name, row, sorts.PENDING, 0, constant):
            if self.body is not None:
                self.body.declarations.append(constant)
            else:
                self.definitions.append(constant)

    def struct(self, row: i64, span: Span) -> None:
        unit = self.unit
        name = name_in(unit, arguments_of(unit, row)[0], row)
        opening, closing = self.block(span)
        members = list(range(opening + 1, closing))
        for at, member in enumerate([*members, closing]):
            expected = shapes.OTHER if at % 2 else LABEL if member != closing else CLOSE_BLOCK
            if unit.scanner.shape(member).role != expected:
                unit.fail(member, Problem("a member of a struct is a name and a type, such as `x: i32`"))
                unit.scope.set(name, sorts.POISONED, 0, 0, None)
                raise Reported
        struct = Struct(name, row, members)
        if self._define(name, row, sorts.PENDING, 0, struct):
            self.definitions.append(struct)

    def include(self, row: i64, span: Span) -> None:
        first, end = self.included_rows(row)
        if first < end:
            self._enter_file(first, end, row)

    def _enter_file(self, first: i64, end: i64, use: i64) -> None:
        """Declares a file's constants, structs and macros first, so that they can be used anywhere in it."""
        scanner = self.unit.scanner
        self.expander.push(first, end, use)
        if not any(shape.head in _HOISTED for shape in scanner.shapes.with_role(shapes.OTHER)):
            return
        span = Span(first, end)
        while span.row < end:
            row = span.row
            shape = scanner.shape(row)
            if shape.role == OPEN_BLOCK:
                self.block(span)
                continue
            span.row += 1
            if shape.head in _HOISTED:
                try:
                    _HANDLERS[shape.head](self, row, span)
                except Problem as problem:
                    self.unit.fail(row, problem)
                    self.skip_block(span)
                self._hoisted[row] = span.row


_HANDLERS: Final[dict[str, Callable[[Outline, int, Span], None]]] = {
    "@fn": Outline.function,
    "@function": Outline.function,
    "@label": Outline.label_block,
    "@extern": Outline.extern,
    "@section": Outline.section,
    "@align": Outline.align,
    "@local": Outline.local,
    "@const": Outline.constant,
    "@struct": Outline.struct,
    "@macro": Outline.macro,
    "@repeat": Outline.repetition,
    "@if": Outline.conditional,
    "@else": Outline.stray_else,
    "@include": Outline.include,
    "@import": Outline.include,
}
