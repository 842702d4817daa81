"""What the interface needs of a machine."""

from collections.abc import Mapping
from threading import Event
from typing import Final, Literal, NamedTuple, Protocol

from asmx.ir.types import Type

# Why a program is not running.
PAUSED: Final = "paused"
BREAKPOINT: Final = "breakpoint"
WATCH: Final = "watch"
CRASHED: Final = "crashed"
ENDED: Final = "ended"

KEPT_OUTPUT: Final = 1 << 14

ByteOrder = Literal["little", "big"]


class Stop(NamedTuple):
    kind: str = PAUSED
    message: str = ""


class Line(NamedTuple):
    file: str
    number: int


class Span(NamedTuple):
    """Some memory: a variable if it has a type."""

    address: int
    size: int
    type: Type | None = None


class Region(NamedTuple):
    name: str
    start: int
    end: int
    permissions: str = "rw-p"


class Register(NamedTuple):
    name: str
    value: int
    size: int
    note: str = ""


class Slot(NamedTuple):
    """A row of the stack. `name` is a variable's; `note` says what any other row is."""

    address: int
    value: str
    name: str = ""
    note: str = ""


class Code(NamedTuple):
    """An instruction. `parts` names the role of each of its bytes."""

    address: int
    data: bytes
    parts: list[str]
    text: str
    line: Line | None
    label: str = ""


class Picture(NamedTuple):
    name: str
    address: int
    width: int
    height: int
    format: str = "palette"


class State(NamedTuple):
    """`address` is the next instruction's or, inside a library, that of the call that led there."""

    address: int
    line: Line | None
    column: int
    registers: list[Register]
    flags: dict[str, bool]
    vectors: dict[str, bytes]
    stack: list[Slot]
    regions: list[Region]


class Core(Protocol):
    """One thread drives a core. Any other may call `send` and what follows it, even while the program runs.

    What a core cannot do, it refuses with a Problem.
    """

    byte_order: ByteOrder
    radix: int  # of numbers that have no prefix
    word_size: int
    lane_type: str  # what the program seems to keep in its vectors
    picture: Picture | None
    breakpoints: set[int]
    pausing: Event

    def start(self) -> Stop: ...

    def close(self) -> None: ...

    def step(self) -> Stop: ...

    def step_over(self) -> Stop: ...

    def step_back(self) -> Stop: ...

    def resume(self) -> Stop: ...

    def state(self) -> State: ...

    def addresses_of(self, line: Line) -> list[int]:
        """Where the code of a line begins; in several places if it is in a macro."""

    def find(self, name: str) -> Span | None:
        """A variable, label or region."""

    def register(self, name: str) -> Register | None:
        """Any register or flag."""

    def set_register(self, name: str, value: int) -> None: ...

    def write(self, address: int, data: bytes) -> None: ...

    def watch(self, spans: Mapping[str, Span]) -> None:
        """From now on, stops when any of these changes."""

    def send(self, data: bytes) -> None:
        """Gives the program input."""

    def interrupt(self) -> None:
        """Sets `pausing`, and makes the running method return soon."""

    def read(self, address: int, size: int) -> bytes:
        """As many of the bytes as exist."""

    def output(self) -> bytes: ...

    def source(self, file: str) -> list[str]: ...

    def code_around(self, address: int, before: int, after: int) -> list[Code]: ...
