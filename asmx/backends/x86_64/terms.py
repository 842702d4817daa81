"""The values of Terms: a number, a symbol plus a number, or the difference of two symbols."""

from typing import Final, final

from mypy_extensions import i64, mypyc_attr

from asmx.backends.x86_64.layout import ABSOLUTE, DERIVED, Layout
from asmx.diagnostics import Problem
from asmx.ir.arithmetic import to_field
from asmx.ir.sources import NOWHERE
from asmx.ir.symbols import INDIRECT_FUNCTION, Term

# When an Evaluator works. In the first two stages it knows only distances that cannot change.
WHILE_READING: Final = 0
BEFORE_RELAXING: Final = 1
WHILE_RELAXING: Final = 2
FINALLY: Final = 3

_HINT: Final = "the difference of two labels in one section is a number"


@final
@mypyc_attr(free_list_len=1)
class Value:
    """`plus` - `minus` + `number`. Either symbol may be 0."""

    def __init__(self, plus: i64, minus: i64, number: int) -> None:
        self.plus = plus
        self.minus = minus
        self.number = number

    def is_number(self) -> bool:
        return self.plus == 0 and self.minus == 0


class _Unknown(Exception):
    """A Term rests on one that has no value, at least yet."""


@final
class Evaluator:
    """Evaluates each symbol's Term once. Only in the last stage is a Term without a value an error."""

    def __init__(self, layout: Layout, stage: i64) -> None:
        self.layout = layout
        self.stage = stage
        self.symbols = layout.program.symbols
        self._values: dict[int, Value | None] = {}

    def of_symbol(self, symbol: i64, position: i64) -> Value | None:
        if self.layout.symbol_section[symbol] != DERIVED:
            return self._plain(symbol)
        return self._difference(symbol) or self.of_term(Term(symbol), position)

    def _difference(self, symbol: i64) -> Value | None:
        """A short way to the commonest Term by far: `end - start`, both labels of one section."""
        term = self.symbols.terms[symbol]
        left, right = term.left, term.right
        if left is None or right is None or term.operator != "-" or self.symbols.name_of[symbol] != 0:
            return None
        section = self.layout.symbol_section[left.symbol]
        if section < 0 or section != self.layout.symbol_section[right.symbol]:
            return None
        distance = self._distance(left.symbol, right.symbol)
        if distance is None:
            return Value(left.symbol, right.symbol, left.addend - right.addend)
        if self.stage == WHILE_READING:
            position = i64(self.symbols.position[symbol])
            if self._is_defined_after(left.symbol, position) or self._is_defined_after(
                right.symbol, position
            ):
                return None
        return Value(0, 0, distance + left.addend - right.addend)

    def number(self, row: i64, field: i64) -> i64:
        """The value of a field that no relocation can supply. It is 0 if its Term is in error."""
        program = self.layout.program
        value = self.of_symbol(program.symbol(row, field), i64(program.row_position[row]))
        if value is None:
            return 0
        if not value.is_number():
            name = self.symbols.name(value.plus or value.minus) or "."
            raise Problem(f"this needs a number, and the address of `{name}` is not one", _HINT, name)
        return to_field(value.number + int(program.addend(row, field)))

    def of_term(self, term: Term, position: i64) -> Value | None:
        """`position` is that of the statement which uses the term."""
        # The symbols being evaluated, outermost first, and where each one's statement is.
        active: dict[int, int] = {0: position}
        try:
            return self._evaluate(term, active)
        except _Unknown:
            pass
        except Problem as problem:
            if self.stage == FINALLY:
                self.layout.fail_at(list(active.values())[-1], problem)
        for symbol in active:
            self._values[symbol] = None
        return None

    def _evaluate(self, root: Term, active: dict[int, int]) -> Value:
        """Walks with its own stack, since chains of definitions are as long as the user likes."""
        results: list[Value] = []
        positions = [active[0]]
        pending = [(root, False)]
        while pending:
            term, has_operands = pending.pop()
            symbol = term.symbol
            if term.left is not None and term.right is not None:
                if has_operands:
                    right = results.pop()
                    results.append(self._combine(term.operator, results.pop(), right))
                else:
                    pending += [(term, True), (term.right, False), (term.left, False)]
                continue
            if has_operands:
                value = self._settle(symbol, results.pop())
                del active[symbol]
                positions.pop()
            elif self.stage == WHILE_READING and self._is_defined_after(symbol, positions[-1]):
                raise _Unknown
            elif self.layout.symbol_section[symbol] != DERIVED:
                value = self._plain(symbol)
            elif symbol in self._values:
                known = self._values[symbol]
                if known is None:
                    raise _Unknown
                value = known
            elif symbol in active:
                name = self.symbols.name(symbol) or "this expression"
                raise Problem(f"the value of `{name}` depends on itself", word=name)
            else:
                active[symbol] = int(self.symbols.position[symbol]) or positions[-1]
                positions.append(active[symbol])
                pending += [(term, True), (self.symbols.terms[symbol], False)]
                continue
            results.append(Value(value.plus, value.minus, value.number + term.addend))
        return results[0]

    def _plain(self, symbol: i64) -> Value:
        if self.layout.symbol_section[symbol] == ABSOLUTE:
            return Value(0, 0, self.layout.symbol_at[symbol])
        return Value(symbol, 0, 0)

    def _is_defined_after(self, symbol: i64, position: int) -> bool:
        """GNU as reads once, so what is defined further on cannot shorten an instruction."""
        if self.symbols.known_late and symbol in self.symbols.known_late:
            return True
        definition = int(self.symbols.position[symbol])
        if self.symbols.name_of[symbol] == 0 or definition == NOWHERE or position == NOWHERE:
            return False
        sources = self.layout.program.sources
        if len(sources.all) > 1 and sources.source_at(definition) is not sources.source_at(position):
            definition, position = sources.outermost(definition), sources.outermost(position)
        if definition <= position:
            return False
        source = sources.source_at(position)
        start, end = position - source.base, definition - source.base
        text = source.text
        return end <= len(text) and (text.find(b"\n", start, end) >= 0 or text.find(b";", start, end) >= 0)

    def _settle(self, symbol: i64, value: Value) -> Value:
        """Makes a symbol an ordinary one if it stands for a number, or is a name for a place."""
        layout = self.layout
        if self.stage != WHILE_RELAXING and value.minus == 0:
            section = i64(layout.symbol_section[value.plus])
            if value.plus == 0:
                layout.define(symbol, ABSOLUTE, 0, to_field(value.number))
            elif section >= 0 and self.symbols.name_of[symbol] != 0:
                at = to_field(int(layout.symbol_at[value.plus]) + value.number)
                layout.define(symbol, section, i64(layout.symbol_piece[value.plus]), at)
                return Value(symbol, 0, 0)
        self._values[symbol] = value
        return value

    def _combine(self, operator: str, left: Value, right: Value) -> Value:
        if left.is_number() and right.is_number():
            return Value(0, 0, self.symbols.apply(operator, left.number, right.number))
        if operator == "+":
            return self._sum([left.plus, right.plus], [left.minus, right.minus], left.number + right.number)
        if operator == "-":
            return self._sum([left.plus, right.minus], [left.minus, right.plus], left.number - right.number)
        if operator in ("==", "!=", "<", "<=", ">", ">="):
            if self.stage == WHILE_READING:
                raise _Unknown  # by then GNU as only subtracts labels
            difference = self._combine("-", left, right)
            if difference.is_number():
                return Value(0, 0, self.symbols.apply(operator, difference.number, 0))
        name = self.symbols.name(left.plus or left.minus or right.plus or right.minus) or "."
        raise Problem(
            f"`{operator}` needs numbers, and the address of `{name}` is not known until link time",
            _HINT,
            name,
        )

    def _sum(self, added: list[int], subtracted: list[int], number: int) -> Value:
        added = [symbol for symbol in added if symbol]
        remaining: list[int] = []
        for minus in subtracted:
            for plus in added:
                distance = self._distance(plus, minus)
                if distance is not None:
                    number += distance
                    added.remove(plus)
                    break
            else:
                if minus:
                    remaining.append(minus)
        if len(added) > 1 or len(remaining) > 1:
            first, second = [self.symbols.name(each) or "." for each in max(added, remaining, key=len)]
            raise Problem(f"the addresses of `{first}` and `{second}` cannot be added together", word=second)
        return Value(added[0] if added else 0, remaining[0] if remaining else 0, number)

    def _distance(self, plus: i64, minus: i64) -> int | None:
        layout = self.layout
        if plus == minus:
            return 0
        section = i64(layout.symbol_section[plus])
        if section < 0 or section != i64(layout.symbol_section[minus]):
            return None
        if self.symbols.kind[plus] == INDIRECT_FUNCTION:
            return None  # its address is that of the function that it will choose
        stream = layout.streams[section]
        first, second = i64(layout.symbol_piece[plus]), i64(layout.symbol_piece[minus])
        only_gaps_between = stream.zeroed and stream.region[first] == stream.region[second]
        if self.stage < WHILE_RELAXING and first != second and not only_gaps_between:
            return None
        return int(layout.value(plus)) - int(layout.value(minus))
