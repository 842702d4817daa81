"""The program's code as runs: instructions that execute one after another, and how each run ends."""

from typing import Final

from asmx.isa.instruction import NO_SYMBOL
from asmx.lift import actions
from asmx.lift.actions import Action
from asmx.lift.image import Place

# Endings. `following` is where control goes on after a call or a branch that is not taken.
GO: Final = 0  # to `target`
BRANCH: Final = 1
CALL: Final = 2
LIBRARY_CALL: Final = 3  # to the import `symbol` or, if that is 0, to the pointer
SYSTEM_CALL: Final = 4
RETURN: Final = 5
COMPUTED_JUMP: Final = 6  # to its operand, which becomes the pointer, or without one to the pointer
# The pointer, or the run's operand, is looked up: `target` if it is lifted code, else `following`.
LOOKUP: Final = 7
DISPATCH: Final = 8  # to the one of `cases` that the lookup found
TRANSFER: Final = 9  # to a `target` that starts a routine: a tail call, if the stack is as it was
FAULT: Final = 10  # its last instruction traps
NOWHERE: Final = 11  # there is no code here
DATA: Final = 12


class Region:
    """The code from one function's name to the next, and its cold part."""

    def __init__(self) -> None:
        self.labels: dict[Place, Run] = {}  # where its computed jumps may go
        self.has_computed_jump = False
        self.has_computed_call = False
        self.has_doubtful_labels = False  # they might be functions, and are found by a lookup
        # It has a size and unwind directives and is not AsmX, so it keeps to the System V convention.
        self.is_compiled = False
        self.is_framed = False
        self.has_size = False


class Run:
    """Runs without instructions stand for the steps of a transfer: a lookup, a call and its return."""

    def __init__(self, number: int, region: Region, ending: int, row: int) -> None:
        self.number = number
        self.region = region
        self.ending = ending
        self.row = row  # of its last instruction, or of the one that it is a step of
        self.rows: list[int] = []
        self.actions: list[Action] = []
        self.name = ""
        self.label = 0
        self.target: Run | None = None
        self.following: Run | None = None
        self.cases: list[Run] = []
        self.symbol = 0
        self.is_tail = False  # of a library call: the return address is already on the stack
        self.is_entry = False
        self.is_past_end = False  # of a transfer: it leaves a function of a stated size by falling out
        self.reads = 0

    def computes_its_jump(self) -> bool:
        """A `ret` right after a push is a jump too."""
        kinds = [action.kind for action in self.actions[-2:]]
        is_indirect = kinds[-1:] == [actions.JUMP] and self.actions[-1].symbol == NO_SYMBOL
        return is_indirect or kinds == [actions.PUSH, actions.RETURN]


class Table:
    """Constant data that is only code addresses or, with entries of 4 bytes, distances from its start."""

    def __init__(self, entry_size: int, runs: list[Run]) -> None:
        self.entry_size = entry_size
        self.runs = runs
