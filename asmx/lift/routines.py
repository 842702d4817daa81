"""A routine is what becomes one function: an entry, and the runs that it reaches without calling."""

from typing import Final

from asmx.lift.locations import NONE
from asmx.lift.prototypes import CallPlan
from asmx.lift.runs import Run

# What can be known of a register. A fact is a kind and two numbers.
STACK: Final = 0  # %rsp as it was on entry, plus an offset
CONSTANT: Final = 1  # a symbol, or none, plus a number
RETURN_ADDRESS: Final = 2
TABLE_ENTRY: Final = 3  # from the table at a symbol, loaded at a row
TABLE_TARGET: Final = 4  # where such an entry leads
Fact = tuple[int, int, int]

# What a stack slot can be known to hold, besides the value that a register had on entry.
OWN_RETURN: Final = 99

# How a node ends, now that the stack is known.
GOES: Final = 0  # to its one successor
BRANCHES: Final = 1  # to the first or the second
CALLS: Final = 2  # `callee`; it has a successor if that returns
ENTERS: Final = 3  # a callee that is lifted in place: it pushes its return address and jumps
TAIL_CALLS: Final = 4
CALLS_LIBRARY: Final = 5
CALLS_KERNEL: Final = 6
RETURNS: Final = 7
SWITCHES: Final = 8  # by an index into a table, which has a successor for each entry
SEEKS: Final = 9  # the pointer among `labels`; one more successor is for all other values
LOOKS_UP: Final = 10
DISPATCHES: Final = 11
FAULTS: Final = 12
CRASHES: Final = 13
POINTS: Final = 14  # it sets the pointer, and goes to a node that SEEKS

# Bits that describe an access.
LOADS: Final = 1
STORES: Final = 2
PUSHES: Final = 4
KEEPS: Final = 8  # it saves or restores what a register held on entry


class Access:
    """`position` is that of its instruction in the run. For KEEPS, `register` is the one whose entry value
    moves, and a restore puts that in `target`.
    """

    def __init__(self, offset: int, size: int, how: int, position: int) -> None:
        self.offset = offset
        self.size = size
        self.how = how
        self.position = position
        self.register = NONE
        self.target = NONE


class Node:
    """A run within one routine. Offsets are from %rsp as it was on the routine's entry."""

    def __init__(
        self, routine: "Routine", run: Run, facts: dict[int, Fact], intact: int, saved: dict[int, int]
    ):
        self.routine = routine
        self.run = run
        # At its start: facts by register, the locations that are as on entry, and the slots that keep such.
        self.facts = facts
        self.intact = intact
        self.saved = saved
        self.is_queued = False

        self.ending = CRASHES
        self.successors: list[Node] = []
        self.predecessors: list[Node] = []
        self.top: int | None = None  # %rsp before its last instruction transfers control
        self.frame_pointer: int | None = None
        self.lowest = 0
        self.is_dynamic = False
        self.accesses: list[Access] = []
        self.escapes: list[int] = []
        self.has_vague_escape = False  # an address of the stack is mixed with other values
        self.is_realigned = False
        self.rounded: dict[int, int] = {}  # by position: the offset that rounding down gave
        self.table_loads: dict[int, int] = {}  # by position: the symbol of the table
        self.callee: Routine | None = None
        self.plan: CallPlan | None = None
        self.words = 0  # of the stack, that it passes to a library
        self.number = NONE  # in %rax at a call or a system call, if that is known
        self.table: Fact | None = None
        self.labels: list[tuple[int, int]] = []
        self.may_return = False  # it SEEKS, and returns if the stack is back where it started

        # Liveness, in the form that `liveness` describes.
        self.reads = 0
        self.kills = 0
        self.restores: list[tuple[int, int]] = []
        self.live_in = 0
        self.live_before = 0  # before and after the call that ends it
        self.live_after = 0


class Routine:
    def __init__(self, entry: Run, number: int, is_start: bool) -> None:
        self.entry = entry
        self.number = number
        self.is_start = is_start
        self.is_compiled = entry.region.is_compiled
        self.by_run: dict[Run, Node] = {}
        self.nodes: list[Node] = []  # those that can be reached, the entry first
        self.callers: dict[Node, None] = {}
        self.return_points: dict[tuple[int, int], Run] = {}  # of the callees that are lifted in place
        self.seekers: dict[Node, None] = {}
        self.lost: set[int] = set()  # stack addresses that the analysis lost track of

        # What a call of it does.
        self.returns = False
        self.pops = 0  # how much higher it leaves %rsp
        self.changes = 0
        self.inputs = 0
        self.outputs = 0

        # Its frame. A borrower lives on its caller's stack, whose pointer it is given.
        self.is_borrower = False
        self.is_dynamic = False  # %rsp is not always a known distance from where it was
        self.is_unbounded = False  # there is no telling how much stack it needs
        self.is_open = False  # nor how far above its return address it reads
        self.reach = 0  # how many bytes from its return address upwards it may touch
        self.reads_return_address = False
        self.lowest = 0
        self.need = 0  # the bytes below its return address, with those of the borrowers that it calls
        self.escapes = False
        self.calls_setjmp = False
        self.untrusted: set[int] = set()  # slots that may change between a save and a restore
        self.promoted: dict[int, int] = {}  # the sizes of the slots that are values and not memory
        self.elided: set[int] = set()  # those of them that only keep a register for the caller
