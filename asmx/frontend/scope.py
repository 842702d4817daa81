"""What each name stands for. The arrays are indexed by a name's number."""

from collections.abc import Iterator
from typing import Final

from librt.vecs import append, pop, vec
from mypy_extensions import i32, i64

from asmx.ir.names import Names
from asmx.ir.types import Type

# Sorts. Statements of one shape whose names have the same sorts share a template.
UNDEFINED: Final = 0
PENDING: Final = 1  # its detail is a Definition that has not been worked out yet
POISONED: Final = 2  # an error has been reported for it
UNUSUAL: Final = 3  # its detail is a Value that does not fit the arrays, or a Type
HERE: Final = 4  # `.`
CONSTANT: Final = 5  # from here on, a name is its symbol plus its number
SYMBOL: Final = 6  # of which nothing more is known: one of GNU as, or an `@extern`
LABEL: Final = 7
FUNCTION: Final = 8  # its detail is a Prototype or None, as for SYMBOL and IMPORTED_FUNCTION
IMPORTED_FUNCTION: Final = 9
# The sort of a variable is its storage, SCALAR if it is one, and the bit length of its element's size.
# Its detail is its Type.
STATIC: Final = 16
FRAME: Final = 32
IMPORTED: Final = 48
STORAGE_MASK: Final = 48
SCALAR: Final = 8
SORT_BITS: Final = 6


def variable_sort(storage: i64, type: Type) -> i64:
    element = type
    while element.element is not None:
        element = element.element
    size: i64 = element.size.bit_length() if element.is_scalar else 0
    return storage | (SCALAR if type.is_scalar else 0) | size


def element_size(sort: i64) -> i64:
    return (1 << (sort & 7)) >> 1 if sort >= STATIC else 0


class Scope:
    """Names bound after `enter` hide outer ones until `leave`."""

    def __init__(self, names: Names) -> None:
        self.names = names
        self.sort = vec[i32]()
        self.symbol = vec[i32]()
        self.number = vec[i64]()
        self.position = vec[i32]()
        self.details: list[object] = []
        self.is_local = False
        self._hidden = vec[i64]()
        self._hidden_details: list[object] = []

    def fit(self) -> None:
        """Makes room for the names that are new since the last call."""
        for _ in range(len(self.sort), len(self.names)):
            self.sort = append(self.sort, UNDEFINED)
            self.symbol = append(self.symbol, 0)
            self.number = append(self.number, 0)
            self.position = append(self.position, 0)
            self.details.append(None)

    def name(self, text: str) -> i64:
        name = self.names.number(text)
        self.fit()
        return name

    def set(self, name: i64, sort: i64, symbol: i64, number: i64, detail: object) -> None:
        self.sort[name] = i32(sort)
        self.symbol[name] = i32(symbol)
        self.number[name] = number
        self.details[name] = detail

    def bind(self, name: i64, position: i64, sort: i64, symbol: i64, number: i64, detail: object) -> None:
        if self.is_local:
            hidden = append(self._hidden, name << 32 | i64(self.position[name]))
            hidden = append(hidden, i64(self.symbol[name]) << SORT_BITS | i64(self.sort[name]))
            self._hidden = append(hidden, self.number[name])
            self._hidden_details.append(self.details[name])
        self.position[name] = i32(position)
        self.set(name, sort, symbol, number, detail)

    def enter(self) -> None:
        self.is_local = True

    def leave(self) -> None:
        hidden = self._hidden
        while len(hidden) > 0:
            hidden, number = pop(hidden)
            hidden, binding = pop(hidden)
            hidden, place = pop(hidden)
            self.position[place >> 32] = i32(place & 0x7FFFFFFF)
            sort = binding & (1 << SORT_BITS) - 1
            self.set(place >> 32, sort, binding >> SORT_BITS, number, self._hidden_details.pop())
        self._hidden = hidden
        self.is_local = False

    def known_names(self) -> Iterator[str]:
        for name in range(len(self.sort)):
            if self.sort[name] not in (UNDEFINED, POISONED):
                yield self.names.text(name)
