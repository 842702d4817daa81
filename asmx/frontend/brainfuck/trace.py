"""Symbolic execution of straight code, which merges it into as few stretches as it can."""

from typing import Final

from asmx.frontend.brainfuck import polynomials
from asmx.frontend.brainfuck.facts import Facts
from asmx.frontend.brainfuck.polynomials import Polynomial, TooComplex, as_constant, size, substitute
from asmx.frontend.brainfuck.tree import MAX_TRACKED, Node, Span, Stretch

MAX_VALUE_SIZE: Final = 12
_MAX_CONDITIONS: Final = 6


class Trace:
    """A body under construction: finished nodes, and then a stretch that is still open."""

    def __init__(self, facts: Facts, reach: int) -> None:
        self.nodes: list[Node] = []
        # As they are at the start of the open stretch.
        self.facts = facts
        self.reach = reach
        self._position = 0
        self._values: dict[int, Polynomial] = {}
        self._touched: Span | None = None
        self._touched_if: dict[Polynomial, Span] = {}
        self._extent = Span(0, 0)

    def value(self, offset: int) -> Polynomial:
        value = self._values.get(offset)
        return self._initial(offset) if value is None else value

    def is_nonzero(self, offset: int) -> bool:
        value = self.value(offset)
        tested = self.facts.nonzero
        return bool(as_constant(value)) or (tested is not None and value == polynomials.cell(tested))

    def facts_at(self, origin: int) -> Facts:
        """The facts at the end of the open stretch, in the frame whose 0 is the cell at `origin`."""
        facts = self.facts.seen_from(origin)
        for offset, value in self._values.items():
            facts.put(offset - origin, as_constant(value))
        return facts

    def touch(self, position: int, offset: int) -> None:
        if self._touched is None or not self._touched.low <= offset <= self._touched.high:
            span = Span(offset, offset)
            self._make_room(span)
            self._widen(position, span, span)

    def add(self, position: int, offset: int, amount: int) -> None:
        if len(self._values) >= MAX_TRACKED:
            self.seal()
        self.touch(position, offset)
        if not self._values:
            self._position = position
        self._values[offset] = polynomials.add_constant(self.value(offset), amount)

    def run(self, stretch: Stretch, origin: int) -> None:
        """Continues with a stretch whose 0 is the cell at `origin`."""
        extent = stretch.extent().moved(origin)
        self._make_room(extent)
        if len(self._values) >= MAX_TRACKED or len(self._touched_if) >= _MAX_CONDITIONS:
            self.seal()
        try:
            values, conditions = self._evaluate(stretch, origin)
        except TooComplex:
            self.seal()
            values, conditions = self._evaluate(stretch, origin)
        touched = stretch.touched.moved(origin)
        for condition, span in conditions:
            if as_constant(condition) is None:
                self._touched_if[condition] = span.joined(self._touched_if.get(condition, span))
            elif condition:
                touched = touched.joined(span)
        self._widen(stretch.position, touched, extent)
        if not self._values:
            self._position = stretch.position
        self._values.update(values)

    def append(self, node: Node) -> None:
        self.seal()
        self.nodes.append(node)

    def seal(self) -> None:
        touched = self._touched
        if touched is None:
            return
        values = {offset: value for offset, value in self._values.items() if value != self._initial(offset)}
        touched_if = {test: span for test, span in self._touched_if.items() if not touched.holds(span)}
        self.nodes.append(Stretch(self._position, values, touched, touched_if))
        for offset, value in values.items():
            self.facts.put(offset, as_constant(value))
        self._values, self._touched, self._touched_if = {}, None, {}

    def _initial(self, offset: int) -> Polynomial:
        number = self.facts.get(offset)
        return polynomials.cell(offset) if number is None else polynomials.constant(number)

    def _make_room(self, extent: Span) -> None:
        if self._touched is not None and self._extent.joined(extent).width() > self.reach:
            self.seal()

    def _widen(self, position: int, touched: Span, extent: Span) -> None:
        if self._touched is None:
            self._position, self._touched, self._extent = position, touched, extent
        else:
            self._touched, self._extent = self._touched.joined(touched), self._extent.joined(extent)

    def _evaluate(
        self, stretch: Stretch, origin: int
    ) -> tuple[dict[int, Polynomial], list[tuple[Polynomial, Span]]]:
        """A stretch in terms of the open one's start. It is too complex only after earlier writes."""

        def value_of(offset: int) -> Polynomial:
            return self.value(offset + origin)

        def evaluate(value: Polynomial) -> Polynomial:
            if as_constant(value) is not None:
                return value
            try:
                result = substitute(value, value_of)
                if self._values and size(result) > MAX_VALUE_SIZE:
                    raise TooComplex
            except TooComplex:
                if self._values:
                    raise
                return substitute(value, lambda offset: polynomials.cell(offset + origin))
            return result

        values = {offset + origin: evaluate(value) for offset, value in stretch.values.items()}
        return values, [(evaluate(test), span.moved(origin)) for test, span in stretch.touched_if.items()]
