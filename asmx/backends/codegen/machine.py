"""The machine IR: a target's instructions on virtual registers, in basic blocks.

A register is a number. Below `FIRST_VIRTUAL` it is physical: general from 0, vector from `FIRST_VECTOR`.
A virtual register is set once, unless it stands for a phi: then a copy on each edge sets it. An
instruction that needs a certain register names it, with a copy before or after it in the same block.
"""

from typing import Final

from asmx.ir.arithmetic import align_up
from asmx.ir.portable.model import Symbol, Value
from asmx.ir.sources import NOWHERE

FIRST_VECTOR: Final = 32
FIRST_VIRTUAL: Final = 65  # AArch64's stack pointer is 64

# Kinds of instruction: what the allocator and the block order must know of one.
PLAIN: Final = 0  # reads all its uses and then writes its defs
TIED: Final = 1  # its first use is moved to its first def, and then the other uses are read
COMMUTING: Final = 2  # like TIED, but its two uses may change places
EARLY: Final = 3  # may write its defs before it has read its uses
COPY: Final = 4  # sets each def to the matching use, all at once
CALL: Final = 5  # destroys every register that a callee need not keep
BRANCH: Final = 6  # ends a block: to successor 0 if its condition holds, else to successor 1
TABLE: Final = 7  # ends a block: to the successor that its use counts to
# These are what remains of copies and spills, once registers are physical.
MOVE: Final = 8
SPILL: Final = 9  # stores its use at its place
RELOAD: Final = 10  # loads its def from its place
LEAF: Final = 11  # sets its def to a constant or an address; it keeps the flags unless its size is 0

# What a place is counted from.
REGISTER: Final = 0
SYMBOL: Final = 1
OUTGOING: Final = 2  # the stack arguments and results of calls
SPILLS: Final = 3
SLOTS: Final = 4
INCOMING: Final = 5  # the function's own stack arguments and results

NO_NUMBERS: Final[list[int]] = []


class Place:
    """A place in memory. Its base register and then its index, if it has them, are the last uses."""

    def __init__(self, area: int, offset: int, scale: int = 0, symbol: Symbol | None = None) -> None:
        self.area = area
        self.offset = offset
        self.scale = scale  # of the index; 0 if there is none
        self.symbol = symbol


class Instruction:
    """`name`, `size` and `numbers` mean what the target's selector and emitter agree on."""

    def __init__(self, kind: int, name: str, size: int, defs: list[int], uses: list[int]) -> None:
        self.kind = kind
        self.name = name
        self.size = size
        self.defs = defs
        self.uses = uses
        self.numbers = NO_NUMBERS
        self.place: Place | None = None
        self.leaf: Value | None = None  # a direct callee, or what a LEAF gives
        self.position = NOWHERE


class Block:
    """A block with one successor jumps there without an instruction that says so."""

    def __init__(self, frequency: int, cold: bool) -> None:
        self.id = 0  # its index in the function's blocks
        self.code: list[Instruction] = []
        self.successors: list[Block] = []
        self.frequency = frequency
        self.cold = cold
        self.is_edge = False  # it holds only the copies of an edge
        self.aligned = False  # an innermost loop starts here


class Convention:
    """Where arguments and results go. Each pair has the general registers and then the vector registers."""

    def __init__(
        self,
        arguments: tuple[list[int], list[int]],
        results: tuple[list[int], list[int]],
        kept: list[int],
        positional: bool = False,
        shadow_space: int = 0,
        unmixed_results: bool = False,
    ) -> None:
        self.arguments = arguments
        self.results = results
        self.kept = kept  # by the callee
        self.positional = positional  # argument N uses up register N of both classes
        self.shadow_space = shadow_space
        self.unmixed_results = unmixed_results  # results of different types all go in general registers


class Registers:
    """One class of a target's registers, each list in the order of preference."""

    def __init__(self, volatile: list[int], kept: list[int], scratch: int) -> None:
        self.volatile = volatile
        self.kept = kept  # by callees of every convention
        self.scratch = scratch  # never allocated: it is for copies
        self.all = volatile + kept
        self.kept_first = kept + volatile


class Target:
    def __init__(
        self,
        general: Registers,
        vector: Registers,
        conventions: dict[str, Convention],
        syscall: Convention,
        tail_register: int,
        hoisted_leaves: int,
    ) -> None:
        self.general = general
        self.vector = vector
        self.conventions = conventions
        self.syscall = syscall  # its first argument is the number
        self.tail_register = tail_register  # holds the callee of an indirect tail call
        self.hoisted_leaves = hoisted_leaves  # how many constants may stay in registers for loops' sake


class Frame:
    """From the stack pointer up: outgoing arguments, spills, slots, saved registers, the frame pointer."""

    def __init__(self) -> None:
        self.outgoing = 0
        self.spills = 0
        self.slots = 0
        self.alignment = 16
        self.slot_offsets: dict[int, int] = {}  # by the id of the value
        self.saved: list[int] = []
        self.calls = False
        self.has_incoming = False

    def start_of(self, area: int) -> int:
        """The distance of OUTGOING, SPILLS or SLOTS from the stack pointer."""
        if area == OUTGOING:
            return 0
        return self.outgoing if area == SPILLS else align_up(self.outgoing + self.spills, self.alignment)

    def saved_offsets(self) -> list[int]:
        """Where each saved register is, from the frame pointer."""
        offsets: list[int] = []
        offset = 0
        for register in self.saved:
            offset -= 16 if register >= FIRST_VECTOR else 8
            offsets.append(offset)
        return offsets

    def size(self) -> int:
        """The distance between the two pointers, before the stack pointer is aligned to more than 16."""
        return align_up(self.start_of(SLOTS) + self.slots - min(self.saved_offsets(), default=0), 16)

    def is_needed(self) -> bool:
        return self.calls or self.has_incoming or self.size() > 0


class Routine:
    """A function in the machine IR. Block 0 is the entry."""

    def __init__(self, target: Target, convention: Convention) -> None:
        self.target = target
        self.convention = convention
        self.blocks: list[Block] = []
        self.frame = Frame()
        self.is_vector = [register >= FIRST_VECTOR for register in range(FIRST_VIRTUAL)]  # by register
        # Registers that no instruction sets: each stands for a leaf, and is made anew where it is needed.
        self.leaves: dict[int, Value] = {}
        self.returns_twice = False  # it makes such a call

    def new_register(self, is_vector: bool) -> int:
        self.is_vector.append(is_vector)
        return len(self.is_vector) - 1

    def registers_like(self, register: int) -> Registers:
        return self.target.vector if self.is_vector[register] else self.target.general


def is_better_negated(block: Block) -> bool:
    """Whether a BRANCH should test the opposite, and so take successor 1 and fall or jump to successor 0."""
    first, second = block.successors[0], block.successors[1]
    return first.id == block.id + 1 or (second.id != block.id + 1 and second.frequency > first.frequency)
