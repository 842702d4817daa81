"""Loops that are equal to straight code. Each function gives that code in the loop's frame, or None."""

from math import gcd
from typing import Final

from asmx.frontend.brainfuck.polynomials import (
    ONE,
    ZERO,
    Polynomial,
    TooComplex,
    add,
    as_constant,
    cell,
    lookup,
    multiply,
    nonzero,
    size,
    substitute,
    subtract,
)
from asmx.frontend.brainfuck.trace import MAX_VALUE_SIZE
from asmx.frontend.brainfuck.tree import Add, Loop, Span, Stretch

_TESTED: Final = cell(0)
_ENTERED: Final = nonzero(_TESTED)
_HERE: Final = Span(0, 0)
_PAIRS: Final = bytes([count * (count - 1) // 2 & 255 for count in range(256)])
_MAX_ITERATED_SIZE: Final = 3 * MAX_VALUE_SIZE
# Past these, a branch around the work is cheaper than always doing it.
_MAX_BRANCHLESS_SIZE: Final = 20
_MAX_BRANCHLESS_CONDITIONS: Final = 3
_MIN_RUNGS: Final = 3
_MAX_LADDER_CELLS: Final = 6

_State = dict[int, Polynomial]


def without_branch(position: int, body: Stretch) -> Stretch | None:
    """A body that runs at most once, as arithmetic on the test's outcome."""
    if len(body.touched_if) > _MAX_BRANCHLESS_CONDITIONS:
        return None
    if any(size(value) > _MAX_BRANCHLESS_SIZE for value in (*body.values.values(), *body.touched_if)):
        return None
    values = {
        offset: add(cell(offset), multiply(_ENTERED, subtract(value, cell(offset))))
        for offset, value in body.values.items()
    }
    if sum(map(size, values.values())) > _MAX_BRANCHLESS_SIZE:
        return None
    return Stretch(position, values, _HERE, _first_touches(body))


def counted(position: int, body: Stretch) -> Stretch | None:
    """A loop whose tested cell changes by a constant, so that its count of passes is known.

    An even step misses zero from some values. The loop is then endless, and the cell is left non-zero.
    """
    step = as_constant(subtract(body.values.get(0, _TESTED), _TESTED))
    if not step or (step % 2 == 0 and body.touched_if):
        return None
    count = add(ZERO, _TESTED, pow(-step, -1, 256)) if step % 2 else lookup(_counts(step), _TESTED)
    changes = {offset: as_constant(subtract(value, cell(offset))) for offset, value in body.values.items()}
    try:
        passes = _Passes(body)
        values = {
            offset: passes.final(offset, count) if change is None else add(cell(offset), count, change)
            for offset, change in changes.items()
        }
        touched_if = _first_touches(body)
        for condition, span in body.touched_if.items():
            later = passes.after(1, condition)
            if later != passes.after(2, condition):
                return None
            if later != condition:
                again = multiply(_ENTERED, nonzero(subtract(count, ONE)))
                _note_touch(touched_if, multiply(again, later), span)
    except TooComplex:
        return None
    if any(size(value) > _MAX_ITERATED_SIZE for value in (*values.values(), *touched_if)):
        return None
    return Stretch(position, values, _HERE, touched_if)


def _counts(step: int) -> bytes:
    """For each starting value, the steps that it takes to zero, or 0 if it never gets there."""
    counts = bytearray(256)
    for count in range(1, 256 // gcd(step, 256)):
        counts[-count * step & 255] = count
    return bytes(counts)


class _Passes:
    """The state after each of the first passes over a body, in terms of the state before them.

    What holds between passes 1 and 2 for every starting state holds between all later passes too.
    """

    def __init__(self, body: Stretch) -> None:
        self._states: list[_State] = [{}, body.values]

    def after(self, passes: int, value: Polynomial) -> Polynomial:
        while len(self._states) <= passes:
            last = len(self._states) - 1
            self._states.append({offset: self.after(last, new) for offset, new in self._states[1].items()})
        state = self._states[passes]
        result = substitute(value, lambda offset: state[offset] if offset in state else cell(offset))
        if size(result) > _MAX_ITERATED_SIZE:
            raise TooComplex
        return result

    def final(self, offset: int, count: Polynomial) -> Polynomial:
        """A cell whose change, from the second pass on, is steady or grows steadily."""
        change = subtract(self._states[1][offset], cell(offset))
        second, third = self.after(1, change), self.after(2, change)
        growth = subtract(third, second)
        if growth and subtract(self.after(3, change), third) != growth:
            raise TooComplex
        regular_first = subtract(second, growth)
        total = add(multiply(count, regular_first), multiply(lookup(_PAIRS, count), growth))
        return add(add(cell(offset), total), multiply(_ENTERED, subtract(change, regular_first)))


def ladder(loop: Loop, reach: int) -> tuple[Stretch, Loop] | None:
    """Loops like `[->+<[->+<[->--<[...]]]]`, which only add and test the same cell again.

    How far they get depends on that cell alone, so each effect is a table. The innermost loop is left to run.
    """
    tables: dict[int, list[tuple[int, int]]] = {}
    totals = {0: 0}
    # The number of rungs that each starting value climbs, unless it climbs all.
    climbed: dict[int, int] = {}
    rungs: list[Span] = []
    extent = _HERE
    rest = loop
    while rung := _rung(rest):
        adds, inner = rung
        offsets = {node.offset for node in adds} | totals.keys()
        extent = Span(min(offsets), max(offsets))
        if len(offsets) > _MAX_LADDER_CELLS or extent.width() > reach:
            break
        start = -totals[0] & 255
        if start not in climbed:
            climbed[start] = len(rungs)
            for offset, total in totals.items():
                tables.setdefault(offset, []).append((start, total))
        for node in adds:
            totals[node.offset] = (totals.get(node.offset, 0) + node.amount) & 255
        rungs.append(extent)
        rest = inner
    if len(rungs) < _MIN_RUNGS:
        return None
    values = {}
    for offset, total in totals.items():
        early = dict.fromkeys(climbed, 0) | dict(tables.get(offset, ()))
        amounts = [early.get(start, total) for start in range(256)]
        if offset == 0:
            values[0] = lookup(bytes([(start + amounts[start]) & 255 for start in range(256)]), _TESTED)
        else:
            values[offset] = add(cell(offset), lookup(bytes(amounts), _TESTED))
    touched_if: dict[Polynomial, Span] = {}
    for span in dict.fromkeys(rungs):
        first = rungs.index(span)
        reaches = bytes([climbed.get(start, len(rungs)) > first for start in range(256)])
        _note_touch(touched_if, lookup(reaches, _TESTED) if first else _TESTED, span)
    return Stretch(loop.position, values, _HERE, touched_if), rest


def _rung(loop: Loop) -> tuple[list[Add], Loop] | None:
    if not loop.body or loop.shift:
        return None
    inner = loop.body[-1]
    adds = [node for node in loop.body if isinstance(node, Add)]
    if isinstance(inner, Loop) and inner.offset == 0 and len(adds) == len(loop.body) - 1:
        return adds, inner
    return None


def _first_touches(body: Stretch) -> dict[Polynomial, Span]:
    touched_if = {_TESTED: body.touched}
    for condition, span in body.touched_if.items():
        _note_touch(touched_if, multiply(_ENTERED, condition), span)
    return touched_if


def _note_touch(touched_if: dict[Polynomial, Span], condition: Polynomial, span: Span) -> None:
    touched_if[condition] = span.joined(touched_if.get(condition, span))
