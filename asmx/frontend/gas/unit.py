"""The state of a file for GNU as, which is read in one pass: a name is a symbol from its first use."""

from collections.abc import Callable
from typing import final

from mypy_extensions import i64, u8

from asmx.diagnostics import Problem
from asmx.frontend import scope as sorts
from asmx.frontend.gas.distances import Distances
from asmx.frontend.gas.macro_text import USE_COUNT, squeezed_operands
from asmx.frontend.macros import Body, Expander, Span
from asmx.frontend.options import SourceOptions
from asmx.frontend.syntax import nodes
from asmx.frontend.syntax.shapes import Shapes
from asmx.frontend.unit import Unit
from asmx.ir.program import ALIGN, FENCE, Program
from asmx.ir.sources import NOWHERE
from asmx.ir.symbols import LOCAL, TEMPORARY, UNTYPED
from asmx.isa.registers import Register


@final
class Macro:
    """Hole 0 is `\\@`, and the parameters follow."""

    def __init__(self, body: Body, text: bytes) -> None:
        self.body = body
        self.text = text
        self.holes = {USE_COUNT: 0}
        self.defaults = [b""]
        self.required: list[bytes] = []
        self.takes_rest = False
        self.counts_uses = b"\\@" in text
        self.recent_values: dict[bytes, list[bytes]] = {}  # of the holes, by the text of a use
        self.alternate_body: Body | None = None  # for uses after `.altmacro`
        self.local_count: i64 = 0


@final
class GasUnit(Unit):
    """A name has a position in the scope only once it is defined."""

    def __init__(self, program: Program, shapes: Shapes, options: SourceOptions) -> None:
        super().__init__(program, shapes, options)
        self.spans: list[Span] = []
        self._expander: Expander | None = None
        self.macros: dict[str, Macro] = {}
        self.macro_uses = 0
        self.alternate_macros = False
        self.local_names = 0  # made for `LOCAL`
        self.register_names: dict[int, Register] = {}
        self.weak_references: dict[int, int] = {}  # the symbols of each `.weakref`
        self.weak_targets: dict[int, int] = {}  # the symbol of each name that only `.weakref` has used
        self.reserved: set[int] = set()  # the common symbols that this file makes room for
        self.assigned: dict[int, int] = {}  # the symbol of each name that `.set` has defined
        self.unshared: set[int] = set()  # those of them that no row can have named
        self.declared_local: set[int] = set()
        self.kinds_if_exported: dict[int, int] = {}  # of temporary symbols
        # By name, group, `unique` number and the symbol of the flag `o`.
        self.sections: dict[tuple[str, int, int, int], int] = {}
        self.section_starts: dict[int, int] = {}
        self.section = -1
        self.subsection = 0
        self.previous_section = (-1, 0)  # with its subsection, as on the stack
        self.section_stack: list[tuple[int, int]] = []
        self.subsection_starts: list[tuple[int, int]] = []  # a subsection and a row, once one is not 0
        self.versions: dict[str, tuple[int, int]] = {}  # from `.symver`: a symbol, and its twin of that name
        self._distances: Distances | None = None

    @property
    def expander(self) -> Expander:
        """Made only when needed: it refers back to the unit, which then waits for the garbage collector."""
        if self._expander is None:
            self._expander = Expander(self, self.spans)
        return self._expander

    def look_up(self, name: i64, row: i64) -> None:
        if self.look_up_numbered(name, row):
            return
        if self.register_names and name in self.register_names:
            raise Problem(f"`{self.text(name)}` stands for a register here", "", self.text(name))
        if self.weak_targets and name in self.weak_targets:
            target = self.weak_targets.pop(name)
            self.symbols.binding[target] = LOCAL
            self.scope.set(name, sorts.SYMBOL, target, 0, None)
            return
        names = self.scope.names
        start = i64(names.starts[name])
        length = i64(names.starts[name + 1]) - start
        is_dotted = names.pool[start] == ord(".")
        if is_dotted and length == 1:
            self.scope.set(name, sorts.HERE, 0, 0, None)
            return
        is_temporary = is_dotted and (names.pool[start + 1] == ord("L") or names.pool[start + 1] == ord("."))
        kind = TEMPORARY if is_temporary else UNTYPED
        symbol = self.symbols.add(name, kind, self.scanner.position(row))
        self.scope.set(name, sorts.SYMBOL if self.gas else sorts.LABEL, symbol, 0, None)

    def known_number(self, symbol: int) -> int | None:
        if symbol not in self.symbols.terms:
            return None
        distances = self._distances
        if distances is None:
            distances = self._distances = Distances(self.program)
        return distances.number(symbol)

    def symbol_of(self, name: i64, row: i64) -> i64:
        if self.sort_of(name, row) == sorts.HERE:
            raise Problem("`.` is not a symbol")
        return (
            self.assigned[name] if self.assigned and name in self.assigned else i64(self.scope.symbol[name])
        )

    def define(self, name: i64, row: i64) -> i64:
        """The symbol of a name that must not have been defined yet, or 0 if it has."""
        symbol = self.symbol_of(name, row)
        position = self.scanner.position(row)
        if self.scope.position[name] != NOWHERE:
            self.fail_twice(name, position, i64(self.scope.position[name]))
            return 0
        self.scope.position[name] = self.symbols.position[symbol] = self.scanner.row_position[row]
        return symbol

    def set_kind(self, symbol: int, kind: int) -> None:
        if self.symbols.kind[symbol] == TEMPORARY:
            self.kinds_if_exported[symbol] = kind
        else:
            self.symbols.kind[symbol] = u8(kind)

    def arguments(self, row: i64, fewest: i64 = 0, most: i64 = -1) -> list[nodes.Expression]:
        statement = self.statement(row)
        assert isinstance(statement, nodes.Directive)
        count = len(statement.arguments)
        if count < fewest or 0 <= most < count:
            limit = fewest if count < fewest else most
            bound = "" if fewest == most else "at least " if count < fewest else "at most "
            noun = "argument" if limit == 1 else "arguments"
            raise Problem(f"`{self.scanner.shape(row).head}` takes {bound}{limit} {noun}, not {count}")
        return statement.arguments

    def add_fence(self, position: i64) -> None:
        """No distance across this place is known while reading."""
        self.program.add_numbers(ALIGN, [1, 0, 0], position, 0, FENCE)

    def operands_text(self, row: i64) -> bytes:
        """The text of a statement after its first word, as a macro gets it."""
        position = self.scanner.position(row)
        source = self.program.sources.source_at(position)
        return squeezed_operands(source.text, position - source.base)


Handler = Callable[[GasUnit, int], None]


def given(arguments: list[nodes.Expression], at: int) -> nodes.Expression | None:
    """An argument, unless it was left out."""
    argument = arguments[at] if at < len(arguments) else None
    return None if isinstance(argument, nodes.Tag) and not argument.key else argument


def word_in(unit: Unit, expression: nodes.Expression, row: i64) -> str:
    """A word that may be written `word`, `@word`, `%word` or `"word"`."""
    if isinstance(expression, nodes.Tag):
        return expression.key
    if isinstance(expression, nodes.Name):
        return unit.text(unit.scanner.value(row, expression.slot))
    if isinstance(expression, nodes.Literal):
        text = unit.scanner.literals[unit.scanner.value(row, expression.slot)]
        if isinstance(text, bytes):
            return text.decode(errors="replace")
    raise Problem("expected a name or a string")
