"""The registers and flags of the machine while one function is lifted, as values of the portable IR.

General registers are variables of the builder. Flags and vector registers are recipes and contents, which
become values only where they are read. When that is in a later block, the block gets a phi of just the
test or the lanes that it wants, and `finish` has each predecessor work that out at its end.
"""

from typing import Final

from mypy_extensions import mypyc_attr

from asmx.diagnostics import Problem
from asmx.ir.portable import Block, Builder, Value, ops
from asmx.ir.portable.types import I1, I8, I32, I64, INTEGERS, Type, vector
from asmx.isa.instruction import NO_SYMBOL, Field, Memory
from asmx.isa.registers import HIGH_BYTE, POINTER, Register
from asmx.lift import flags
from asmx.lift.contents import XMM_SIZE, ZEROS, Content, Held, Upper, part, whole
from asmx.lift.flags import ALL_FLAGS, FLAG_COUNT, Known, Recipe, Unless
from asmx.lift.helpers import Helpers
from asmx.lift.locations import (
    DIRECTION_LOCATION,
    FLAG_LOCATIONS,
    REGISTER_COUNT,
    RSP,
    UPPER_LOCATIONS,
    XMM_LOCATIONS,
    location_name,
)

_HALF: Final = vector(I64, 2)
_GENERAL_NAMES: Final = [location_name(number) for number in range(REGISTER_COUNT)]
_MAX_RECIPE_DEPTH: Final = 32


def location_type(location: int) -> Type:
    return I64 if location < XMM_LOCATIONS else _HALF if location < FLAG_LOCATIONS else I1


class _Snapshot:
    def __init__(self, low: list[Content], high: list[Content], recipes: list[Recipe]) -> None:
        self.low = low
        self.high = high
        self.recipes = recipes


@mypyc_attr(allow_interpreted_subclasses=True)
class State:
    """All is zero at the entry. A subclass says what symbols and segments are, and may watch memory."""

    def __init__(self, builder: Builder, helpers: Helpers) -> None:
        self.b = builder
        self.helpers = helpers
        self._general = [builder.variable(I64, name) for name in _GENERAL_NAMES]
        self._direction = builder.variable(I1, "df")
        self._low: list[Content] = [ZEROS] * REGISTER_COUNT
        self._high: list[Content] = [ZEROS] * REGISTER_COUNT
        self._recipes: list[Recipe] = [Known({})] * FLAG_COUNT
        self._ends: dict[Block, _Snapshot] = {}
        self._open_phis: list[tuple[Block, Value, int]] = []

    # Hooks.

    def address_of(self, symbol: int, addend: int, modifier: str) -> Value:
        """The value of `symbol@modifier + addend`, in an immediate or an address (with %rip or without)."""
        raise Problem("a symbol has no address here")

    def segment_base(self, segment: Register) -> Value:
        """Only asked for %fs and %gs."""
        raise Problem(f"%{segment.name} has no base address here")

    def load(self, address: Value, type: Type) -> Value:
        return self.b.load(type, address)

    def store(self, address: Value, value: Value) -> None:
        self.b.store(address, value)

    # Blocks.

    def switch_to(self, block: Block, sealed: bool = False) -> None:
        """Goes on in another block. Its predecessors must be left by this method too, or by `finish`.

        The builder's own `switch_to` is for detours that change no flag and no vector register.
        """
        self._ends[self.b.block] = _Snapshot(self._low, self._high, self._recipes)
        self.b.switch_to(block, sealed)
        before = self._ends.get(block.predecessors[0]) if sealed and len(block.predecessors) == 1 else None
        if before is not None:
            self._low, self._high, self._recipes = before.low.copy(), before.high.copy(), before.recipes
        else:
            self._low = [_IncomingContent(self, block, number) for number in range(REGISTER_COUNT)]
            self._high = self._low.copy()
            self._recipes = [_IncomingFlags(self, block)] * FLAG_COUNT

    def finish(self) -> None:
        """Finishes the builder too."""
        b = self.b
        self._ends[b.block] = _Snapshot(self._low, self._high, self._recipes)
        while self._open_phis:
            block, phi, which = self._open_phis.pop()
            if not block.predecessors:
                phi.replacement = b.const(phi.type, 0)
            for source in block.predecessors:
                end = self._ends[source]
                b.switch_to(source)
                terminator = source.instructions.pop()
                b.position = terminator.position
                if phi.type is I1:
                    phi.args.append(flags.evaluate(b, end.recipes, which))
                else:
                    phi.args.append(whole(b, end.low[which], end.high[which], phi.type))
                source.instructions.append(terminator)
        b.finish()

    def open_phi(self, block: Block, type: Type, which: int, name: str) -> Value:
        """The test `which` if the type is I1, else the start of that vector register, as `block` finds it."""
        phi = self.b.function.new_value(ops.PHI, type, [])
        phi.name = name
        block.phis.append(phi)
        self._open_phis.append((block, phi, which))
        return phi

    # Locations.

    def get(self, location: int) -> Value:
        if location < XMM_LOCATIONS:
            return self.general(location)
        if location < UPPER_LOCATIONS:
            return self.vector(location - XMM_LOCATIONS, _HALF)
        if location < FLAG_LOCATIONS:
            return self.upper_content(location - UPPER_LOCATIONS).upper(self.b, _HALF)
        return self.test(location - FLAG_LOCATIONS) if location < DIRECTION_LOCATION else self.direction()

    def set(self, location: int, value: Value) -> None:
        """An %xmm location also takes a scalar or any vector of 16 bytes; zeros follow a scalar."""
        if location < XMM_LOCATIONS:
            self.set_general(location, value)
        elif location < UPPER_LOCATIONS:
            self.set_content(location - XMM_LOCATIONS, Held(value))
        elif location < FLAG_LOCATIONS:
            self.set_upper_content(location - UPPER_LOCATIONS, Upper(value))
        elif location < DIRECTION_LOCATION:
            self.set_flag(location - FLAG_LOCATIONS, value)
        else:
            self.set_direction(value)

    # General registers.

    def general(self, number: int) -> Value:
        return self.b.get(self._general[number])

    def set_general(self, number: int, value: Value) -> None:
        self.b.set(self._general[number], value)

    def read(self, register: Register) -> Value:
        if register.kind == HIGH_BYTE:
            return self.b.trunc(self.b.lshr(self.general(register.number - 4), 8), I8)
        value = self.general(register.number)
        return value if register.size == 8 else self.b.trunc(value, INTEGERS[register.size * 8])

    def write(self, register: Register, value: Value) -> None:
        """A write of 32 bits clears the upper half; narrower ones keep the rest."""
        b = self.b
        if register.size >= 4:
            if not value.name and value.op is not ops.CONST:
                value.name = register.name
            self.set_general(register.number, b.zext(value, I64))
        elif register.kind == HIGH_BYTE:
            rest = b.and_(self.general(register.number - 4), ~0xFF00)
            self.set_general(register.number - 4, b.or_(rest, b.shl(b.zext(value, I64), 8)))
        else:
            rest = b.and_(self.general(register.number), ~value.type.mask)
            self.set_general(register.number, b.or_(rest, b.zext(value, I64)))

    # Vector registers.

    def content(self, number: int) -> Content:
        return self._low[number]

    def upper_content(self, number: int) -> Content:
        return self._high[number]

    def set_content(self, number: int, content: Content) -> None:
        self._low[number] = content

    def set_upper_content(self, number: int, content: Content) -> None:
        self._high[number] = content

    def vector(self, number: int, type: Type) -> Value:
        """The first bytes of a vector register as any type: F64 for a double, 32 bytes for all of a %ymm."""
        if type.size <= XMM_SIZE:
            return self.content(number).low(self.b, type)
        return whole(self.b, self.content(number), self.upper_content(number), type)

    def set_vector(self, number: int, value: Value) -> None:
        """Zeros follow the value, up to the end of the %ymm register."""
        content = Held(value)
        self.set_content(number, content)
        self.set_upper_content(number, content)

    # Flags.

    def test(self, test: int) -> Value:
        return flags.evaluate(self.b, self._recipes, test)

    def condition(self, code: str) -> Value:
        """`code` is what follows the `j` of a canonical mnemonic, such as "le"."""
        test, negated = flags.CONDITIONS[code]
        return self.b.not_(self.test(test)) if negated else self.test(test)

    def set_flags(self, recipe: Recipe, which: tuple[int, ...] = ALL_FLAGS) -> None:
        if which is ALL_FLAGS:
            self._recipes = [recipe] * FLAG_COUNT
        else:
            self._recipes = [recipe if flag in which else old for flag, old in enumerate(self._recipes)]

    def set_flag(self, flag: int, value: Value) -> None:
        self.set_flags(Known({flag: value}), (flag,))

    def set_flags_unless_zero(self, count: Value, recipe: Recipe, which: tuple[int, ...] = ALL_FLAGS) -> None:
        if count.op is not ops.CONST:
            recipe = Unless(count, self._recipes, recipe)
            if recipe.depth > _MAX_RECIPE_DEPTH:
                recipe = Known({flag: recipe.flag(self.b, flag) for flag in which})
        elif count.number == 0:
            return
        self.set_flags(recipe, which)

    def direction(self) -> Value:
        return self.b.get(self._direction)

    def set_direction(self, value: Value) -> None:
        self.b.set(self._direction, value)

    # Operands and the stack.

    def field(self, field: Field, type: Type = I64) -> Value:
        if field.symbol == NO_SYMBOL:
            return self.b.const(type, field.addend)
        return self.b.trunc(self.address_of(field.symbol, field.addend, field.modifier), type)

    def offset(self, memory: Memory, type: Type = I64) -> Value:
        """The low bits of an address within its segment, as `lea` gives them."""
        b = self.b
        base, index = memory.base, memory.index
        narrow = (base is not None and base.size == 4) or (index is not None and index.size == 4)
        sum_type = I32 if narrow or type is not I64 else I64
        total: Value | None = None
        if base is not None and base.kind != POINTER:
            total = b.trunc(self.general(base.number), sum_type)
        elif base is not None and memory.symbol == NO_SYMBOL:
            raise Problem("a distance from %rip cannot be lifted", "name the place with a label", "%rip")
        if index is not None:
            scaled = b.trunc(self.general(index.number), sum_type)
            if memory.scale != 1:
                scaled = b.mul(scaled, memory.scale)
            total = scaled if total is None else b.add(total, scaled)
        if total is None:
            total = self.field(memory, sum_type)
        elif memory.addend or memory.symbol != NO_SYMBOL:
            total = b.add(total, self.field(memory, sum_type))
        return total if sum_type is type else b.resize(total, type)

    def address(self, memory: Memory) -> Value:
        return self.in_segment(memory.segment, self.offset(memory))

    def in_segment(self, segment: Register | None, offset: Value) -> Value:
        if segment is None or segment.name not in ("fs", "gs"):
            return offset
        return self.b.add(self.segment_base(segment), offset)

    def push(self, value: Value) -> None:
        top = self.b.add(self.general(RSP), -value.type.size)
        self.set_general(RSP, top)
        self.store(top, value)

    def pop(self, type: Type = I64) -> Value:
        top = self.general(RSP)
        value = self.load(top, type)
        self.set_general(RSP, self.b.add(top, type.size))
        return value


class _IncomingFlags(Recipe):
    def __init__(self, state: State, block: Block) -> None:
        self.state = state
        self.block = block
        self.phis: dict[int, Value] = {}

    def flag(self, b: Builder, flag: int) -> Value:
        return self.test(b, flag)

    def test(self, b: Builder, test: int) -> Value:
        if test not in self.phis:
            self.phis[test] = self.state.open_phi(self.block, I1, test, flags.TEST_NAMES[test])
        return self.phis[test]


class _IncomingContent(Content):
    def __init__(self, state: State, block: Block, number: int) -> None:
        self.state = state
        self.block = block
        self.number = number
        self.widest: Value | None = None

    def low(self, b: Builder, type: Type) -> Value:
        if self.widest is None or self.widest.type.size < type.size:
            name = f"{'y' if type.size > XMM_SIZE else 'x'}mm{self.number}"
            self.widest = self.state.open_phi(self.block, type, self.number, name)
        return part(b, self.widest, type)

    def upper(self, b: Builder, type: Type) -> Value:
        return part(b, self.low(b, vector(type.lane, 2 * type.lanes)), type, 1)
