"""The symbols of a program. A symbol is a number that indexes the arrays here; 0 is no symbol."""

from typing import Final, final

from librt.vecs import append, vec
from mypy_extensions import i32, i64, u8

from asmx.ir.arithmetic import apply, apply_in_64_bits
from asmx.ir.names import Names
from asmx.ir.types import Type

# Kinds.
TEMPORARY: Final = 0  # a label that stays out of the object's symbol table
UNTYPED: Final = 1
FUNCTION: Final = 2
VARIABLE: Final = 3
THREAD_LOCAL: Final = 4
INDIRECT_FUNCTION: Final = 5

# Bindings, numbered as in ELF. A symbol that nothing defines is global whatever its binding says.
LOCAL: Final = 0
GLOBAL: Final = 1
WEAK: Final = 2


@final
class Term:
    """A value that waits for the layout: `symbol` + `addend`, or `left operator right`.

    The operators are those of `asmx.ir.arithmetic`.
    """

    def __init__(
        self,
        symbol: i64,
        addend: int = 0,
        operator: str = "",
        left: "Term | None" = None,
        right: "Term | None" = None,
    ) -> None:
        self.symbol = symbol
        self.addend = addend
        self.operator = operator
        self.left = left
        self.right = right


@final
class Symbols:
    """A symbol is defined by a LABEL row, by an entry in `terms` or `commons`, or by another file."""

    def __init__(self, names: Names) -> None:
        self.names = names
        self.name_of = vec[i32]([0])
        self.kind = vec[u8]([TEMPORARY])
        self.binding = vec[u8]([LOCAL])
        # Where it is defined or, if it is not, where it is first named.
        self.position = vec[i32]([0])
        # Aliases (`.set`), and nameless symbols that stand for an expression such as `end - start`.
        self.terms: dict[int, Term] = {}
        self.known_late: set[int] = set()  # those of them that count as defined at the end of the file
        self.terms_wrap = False  # at 64 bits, as in a file for GNU as
        # From `.size`. An AsmX variable has the size of its type, and an AsmX function that of its rows.
        self.sizes: dict[int, Term] = {}
        self.types: list[Type | None] = [None]
        self.commons: dict[int, tuple[int, int]] = {}  # size and alignment
        self.visibility: dict[int, int] = {}  # numbered as in ELF

    def __len__(self) -> i64:
        return len(self.kind)

    def add(self, name: i64, kind: i64, position: i64) -> i64:
        """A new local symbol. `name` is a number from `names`; 0 is the empty name."""
        self.name_of = append(self.name_of, i32(name))
        self.kind = append(self.kind, u8(kind))
        self.binding = append(self.binding, LOCAL)
        self.position = append(self.position, i32(position))
        self.types.append(None)
        return len(self.kind) - 1

    def add_named(self, name: str, kind: i64, position: i64) -> i64:
        return self.add(self.names.number(name), kind, position)

    def apply(self, operator: str, left: int, right: int) -> int:
        """An operator of a Term, on two numbers."""
        return apply_in_64_bits(operator, left, right) if self.terms_wrap else apply(operator, left, right)

    def name(self, symbol: i64) -> str:
        return self.names.text(i64(self.name_of[symbol]))
