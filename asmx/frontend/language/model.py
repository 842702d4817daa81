"""What the first pass over an AsmX file finds, for the second to lower."""

from typing import Final

from librt.vecs import append, vec
from mypy_extensions import i64

from asmx.frontend.syntax.nodes import Signature
from asmx.ir.program import Function
from asmx.ir.types import Type
from asmx.isa.conventions import SYSTEM_V, Convention
from asmx.isa.registers import Register

TEXT: Final = 0
SECTION_NAMES: Final = ["text", "rodata", "data", "bss"]
RODATA: Final = 1


class Item:
    """Something that takes room in a section."""

    def __init__(self, row: i64, section: i64) -> None:
        self.row = row
        self.section = section


class Alignment(Item):
    pass


class Definition(Item):
    """A name whose meaning may depend on others, wherever they are defined. It is settled on first use."""

    def __init__(self, name: i64, row: i64, section: i64 = TEXT) -> None:
        super().__init__(row, section)
        self.name = name
        self.is_active = False
        self.starts = 0


class Constant(Definition):
    pass


class Struct(Definition):
    """`members` are rows: a label and then an entry, for each."""

    def __init__(self, name: i64, row: i64, members: list[int]) -> None:
        super().__init__(name, row)
        self.members = members


class Data(Definition):
    """A label in a section, and the rows of the entries after it."""

    def __init__(self, name: i64, row: i64, section: i64, symbol: i64) -> None:
        super().__init__(name, row, section)
        self.symbol = symbol
        self.entries: list[int] = []
        self.types: list[Type] = []


class Block(Item):
    """A `@label` block, whose statements are the rows from `first` up to `end`."""

    def __init__(self, name: i64, row: i64, first: i64, end: i64) -> None:
        super().__init__(row, TEXT)
        self.name = name
        self.first = first
        self.end = end


class Prototype:
    """`parameters` is None where the function has no list, so that any call fits."""

    def __init__(self, convention: Convention = SYSTEM_V) -> None:
        self.convention = convention
        self.parameters: list[Type] | None = None
        self.variadic = False
        self.result: Type | None = None


class Routine(Item):
    """A function or an `@extern`, as declared."""

    def __init__(self, name: i64, row: i64, signature: Signature, symbol: i64) -> None:
        super().__init__(row, TEXT)
        self.name = name
        self.signature = signature
        self.symbol = symbol


class Body(Routine):
    """`runs` holds the first row and the end of each stretch of statements, in the order they take effect."""

    def __init__(self, name: i64, row: i64, signature: Signature, symbol: i64, intel: bool) -> None:
        super().__init__(name, row, signature, symbol)
        self.intel = intel
        self.is_main = False
        self.blocks: list[Body] = []  # its copies of the `@label` blocks that it runs
        self.function = Function(symbol, "naked" not in signature.attributes)
        self.runs = vec[i64]()
        self.labels = vec[i64]()  # symbols
        self.declarations: list[Item] = []  # its constants, and the rows of its `@local`s
        self.closing: i64 = 0  # the position of its `}`
        self.saved: list[Register] = signature.uses
        self.locals_size = 0

    def add_run(self, first: i64, end: i64) -> None:
        self.runs = append(append(self.runs, first), end)
