"""The types of variables, parameters and results."""

from typing import Final

UNSIGNED: Final = 0
SIGNED: Final = 1
FLOAT: Final = 2
POINTER: Final = 3
ARRAY: Final = 4
STRUCT: Final = 5


class Type:
    """An array has an `element` and a `length`; a struct has `members`, each an offset and a type."""

    def __init__(self, name: str, kind: int, size: int, alignment: int) -> None:
        self.name = name
        self.kind = kind
        self.size = size
        self.alignment = alignment
        self.element: Type | None = None
        self.length = 1
        self.members: dict[str, tuple[int, Type]] = {}

    @property
    def is_scalar(self) -> bool:
        return self.kind < ARRAY


def array_of(element: Type, length: int) -> Type:
    array = Type(f"{element.name}[{length}]", ARRAY, element.size * length, element.alignment)
    array.element = element
    array.length = length
    return array


SCALARS: Final = {
    f"{letter}{size * 8}": Type(f"{letter}{size * 8}", kind, size, size)
    for letter, kind, sizes in [
        ("u", UNSIGNED, [1, 2, 4, 8]),
        ("i", SIGNED, [1, 2, 4, 8]),
        ("f", FLOAT, [4, 8]),
    ]
    for size in sizes
} | {"ptr": Type("ptr", POINTER, 8, 8)}
