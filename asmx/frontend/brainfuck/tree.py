"""A Brainfuck program as a tree.

The pointer does not move in straight code: nodes name cells by their offset in a frame. A loop's body has
its own frame, with the tested cell at 0. After a node that moves, the frame's 0 is the cell that it ended on.
"""

from collections.abc import Generator
from typing import Any, Final, NamedTuple, TypeAlias, TypeVar

from asmx.frontend.brainfuck.polynomials import Polynomial, cells_in

# No stretch spans more cells than this, and no unchecked access is further than this from a checked one.
REACH: Final = 512
# Sets of cells are cut off at this size, which keeps every pass linear.
MAX_TRACKED: Final = 64


class Span(NamedTuple):
    low: int
    high: int

    def joined(self, other: "Span") -> "Span":
        if self.low <= other.low:
            return self if other.high <= self.high else Span(self.low, other.high)
        return other if self.high <= other.high else Span(other.low, self.high)

    def moved(self, distance: int) -> "Span":
        return Span(self.low + distance, self.high + distance) if distance else self

    def holds(self, other: "Span") -> bool:
        return self.low <= other.low and other.high <= self.high

    def width(self) -> int:
        return self.high - self.low


class Add(NamedTuple):
    """A run of + and -. Only the parser makes these."""

    position: int
    offset: int
    amount: int


class Stretch(NamedTuple):
    """Straight code without I/O: all the cells take their new `values` at once.

    It is narrower than the tape, so it cannot leave by both ends, and the order of its touches is no matter.
    """

    position: int
    values: dict[int, Polynomial]
    touched: Span
    touched_if: dict[Polynomial, Span]

    def extent(self) -> Span:
        extent = self.touched
        for span in self.touched_if.values():
            extent = extent.joined(span)
        return extent


class Input(NamedTuple):
    position: int
    offset: int


class Output(NamedTuple):
    position: int
    offset: int


class Print(NamedTuple):
    """Output that is known at compile time."""

    position: int
    text: bytes


class Scan(NamedTuple):
    """Moves by `stride` until a cell is zero, adding `amount` to each cell that it leaves."""

    position: int
    offset: int
    stride: int
    amount: int


class Check(NamedTuple):
    """Fails if the cell is off the tape's left (side -1) or right (side 1).

    With `cases`, it fails only if one of their cells is off too while its condition is not zero.
    """

    position: int
    offset: int
    side: int
    cases: tuple[tuple[int, Polynomial], ...] = ()


class Footprint(NamedTuple):
    """The cells that one pass over a body may use."""

    reads: frozenset[int]
    writes: frozenset[int]
    extent: Span
    # It has no I/O and no repetition.
    brief: bool


class Loop:
    def __init__(self, position: int, closing: int, offset: int, body: "list[Node]", shift: int) -> None:
        # Of the two brackets.
        self.position = position
        self.closing = closing
        self.offset = offset
        self.body = body
        # The cell that the closing bracket tests.
        self.shift = shift
        # The body keeps one frame from start to end.
        self.rigid: bool = not any(moves(node) for node in body)
        self.moves: bool = shift != 0 or not self.rigid
        # The body runs at most once, at least once.
        self.once = False
        self.entered = False
        # Constants at the end of the body, by their offset from the tested cell.
        self.ending: dict[int, int] = {}
        # None if the body is not rigid, is too large, or has not been measured.
        self.footprint: Footprint | None = None
        # Checks that are made before the first pass over the body only.
        self.prelude: list[Check] = []


Node: TypeAlias = Add | Stretch | Input | Output | Print | Scan | Check | Loop


def moves(node: Node) -> bool:
    return isinstance(node, Scan) or (isinstance(node, Loop) and node.moves)


def measure(loop: Loop) -> Footprint | None:
    if not loop.rigid:
        return None
    reads = {0, loop.shift}
    writes: set[int] = set()
    extent = Span(0, 0)
    brief = True
    for node in loop.body:
        if isinstance(node, Stretch):
            writes.update(node.values)
            for value in (*node.values.values(), *node.touched_if):
                reads.update(cells_in(value))
            extent = extent.joined(node.extent())
        elif isinstance(node, Loop):
            inner = node.footprint
            if inner is None:
                return None
            reads.update([offset + node.offset for offset in inner.reads])
            writes.update([offset + node.offset for offset in inner.writes])
            extent = extent.joined(inner.extent.moved(node.offset))
            brief = brief and inner.brief and node.once
        elif isinstance(node, Input | Output | Print):
            brief = False
            if not isinstance(node, Print):
                reads.add(node.offset)
            if isinstance(node, Input):
                writes.add(node.offset)
        if len(reads) > MAX_TRACKED or len(writes) > MAX_TRACKED:
            return None
    return Footprint(frozenset(reads), frozenset(writes), extent, brief)


_Result = TypeVar("_Result")
Walk: TypeAlias = Generator[Any, Any, _Result]


def walk(root: Walk[_Result]) -> _Result:
    """Runs a recursive pass on a stack of its own: `result = yield callee(...)` stands for a call."""
    stack: list[Walk[Any]] = [root]
    result: Any = None
    while stack:
        try:
            stack.append(stack[-1].send(result))
            result = None
        except StopIteration as finished:
            stack.pop()
            result = finished.value
    answer: _Result = result
    return answer
