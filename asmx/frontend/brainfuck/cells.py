"""The cells that are held in registers while code is generated."""

from collections.abc import Iterable
from typing import Final

from asmx.ir.portable import Block, Builder, Value
from asmx.ir.portable.types import I8, I64

MAX_HELD: Final = 9


class Cells:
    """Offsets count from `pointer`. Stores wait until a cell is let go."""

    def __init__(self, b: Builder, pointer: Value) -> None:
        self.b = b
        self.pointer = pointer
        # Least recently used first.
        self.held: dict[int, Value] = {}
        self.unsaved: set[int] = set()

    def read(self, offset: int) -> Value:
        value = self.held.pop(offset, None) or self.b.load(I8, self.b.add(self.pointer, offset))
        self.held[offset] = value
        return value

    def write(self, offset: int, value: Value) -> None:
        self.held.pop(offset, None)
        self.held[offset] = value
        self.unsaved.add(offset)
        self.make_room(set())

    def save(self, offsets: Iterable[int]) -> None:
        for offset in sorted(offsets):
            self.b.store(self.b.add(self.pointer, offset), self.held[offset])
            self.unsaved.remove(offset)

    def make_room(self, wanted: set[int]) -> None:
        """Lets go of other cells until these fit too."""
        excess = len(wanted.union(self.held)) - MAX_HELD
        if excess > 0:
            for offset in [offset for offset in self.held if offset not in wanted][:excess]:
                self.save(self.unsaved & {offset})
                del self.held[offset]

    def move(self, distance: int) -> None:
        if distance:
            self.pointer = self.b.add(self.pointer, distance)
            self.held = {offset - distance: value for offset, value in self.held.items()}
            self.unsaved = {offset - distance for offset in self.unsaved}

    def restart(self, pointer: Value) -> None:
        """All cells must have been saved."""
        self.pointer = pointer
        self.held = {}


class Join:
    """A block where paths meet, and what they agree on: which cells are held, and which may be unsaved."""

    def __init__(self, cells: Cells, block: Block, held: set[int], unsaved: set[int], moves: bool) -> None:
        self.block = block
        self._cells = cells
        self._variables = {offset: cells.b.variable(I8, "cell") for offset in sorted(held)}
        self._unsaved = unsaved & held
        self._fixed_pointer = cells.pointer
        self._moving_pointer = cells.b.variable(I64, "p") if moves else None

    def prepare(self) -> None:
        """Comes just before a jump to the block."""
        cells = self._cells
        cells.save(cells.unsaved - self._unsaved)
        for offset, variable in self._variables.items():
            cells.b.set(variable, cells.read(offset))
        if self._moving_pointer:
            cells.b.set(self._moving_pointer, cells.pointer)

    def enter(self) -> None:
        cells, b = self._cells, self._cells.b
        b.switch_to(self.block)
        cells.pointer = b.get(self._moving_pointer) if self._moving_pointer else self._fixed_pointer
        cells.held = {offset: b.get(variable) for offset, variable in self._variables.items()}
        cells.unsaved = set(self._unsaved)
