"""What an instruction reads and writes, found by applying its meaning to a state that takes notes."""

from typing import NamedTuple

from asmx.ir.portable import Builder, Module, Signature, Value
from asmx.ir.portable.types import I64
from asmx.isa.matcher import Match
from asmx.isa.registers import Register
from asmx.lift import meanings
from asmx.lift.contents import Content
from asmx.lift.flags import ALL_FLAGS, FLAGS_READ, Recipe
from asmx.lift.helpers import Helpers
from asmx.lift.locations import DIRECTION_LOCATION, FLAG_LOCATIONS, UPPER_LOCATIONS, XMM_LOCATIONS
from asmx.lift.state import State


class Effects(NamedTuple):
    """Masks of `locations`, whatever the immediates are. A partial write is a read too."""

    reads: int
    writes: int
    # Flags among `writes` that a count of 0 leaves as they were.
    keeps: int


def effects(match: Match) -> Effects:
    module = Module("effects")
    state = _Recorder(Builder(module.add_function("effects", Signature([], []))), Helpers(module))
    # In a block with unknown predecessors, no register is a constant that a meaning could fold away.
    state.switch_to(state.b.new_block())
    meanings.apply(state, match)
    return Effects(state.reads, state.writes, state.keeps)


class _Recorder(State):
    def __init__(self, builder: Builder, helpers: Helpers) -> None:
        super().__init__(builder, helpers)
        self.reads = 0
        self.writes = 0
        self.keeps = 0

    def _note_read(self, location: int) -> None:
        self.reads |= 1 << location & ~self.writes

    def address_of(self, symbol: int, addend: int, modifier: str) -> Value:
        return self.b.const(I64, 0)

    def segment_base(self, segment: Register) -> Value:
        return self.b.const(I64, 0)

    def general(self, number: int) -> Value:
        self._note_read(number)
        return super().general(number)

    def set_general(self, number: int, value: Value) -> None:
        self.writes |= 1 << number
        super().set_general(number, value)

    def content(self, number: int) -> Content:
        self._note_read(XMM_LOCATIONS + number)
        return super().content(number)

    def upper_content(self, number: int) -> Content:
        self._note_read(UPPER_LOCATIONS + number)
        return super().upper_content(number)

    def set_content(self, number: int, content: Content) -> None:
        self.writes |= 1 << XMM_LOCATIONS + number
        super().set_content(number, content)

    def set_upper_content(self, number: int, content: Content) -> None:
        self.writes |= 1 << UPPER_LOCATIONS + number
        super().set_upper_content(number, content)

    def test(self, test: int) -> Value:
        for flag in FLAGS_READ[test]:
            self._note_read(FLAG_LOCATIONS + flag)
        return super().test(test)

    def set_flags(self, recipe: Recipe, which: tuple[int, ...] = ALL_FLAGS) -> None:
        self.writes |= _flag_mask(which)

    def set_flags_unless_zero(self, count: Value, recipe: Recipe, which: tuple[int, ...] = ALL_FLAGS) -> None:
        self.writes |= _flag_mask(which)
        self.keeps |= _flag_mask(which)

    def direction(self) -> Value:
        self._note_read(DIRECTION_LOCATION)
        return super().direction()

    def set_direction(self, value: Value) -> None:
        self.writes |= 1 << DIRECTION_LOCATION
        super().set_direction(value)


def _flag_mask(flags: tuple[int, ...]) -> int:
    return sum(1 << FLAG_LOCATIONS + flag for flag in flags)
