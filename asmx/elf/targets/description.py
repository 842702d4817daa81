"""The terms in which a machine is described.

A relocation stores `subject + addend - origin` in a field. The subject is something about its symbol,
and the origin is the place that it is measured from.
"""

from typing import Final, NamedTuple

from mypy_extensions import i64

# Subjects.
NOTHING: Final = 0
ADDRESS: Final = 1
CALLEE: Final = 2  # the address, or that of a PLT entry that leads there
SIZE: Final = 3
GOT_START: Final = 4
ADDRESS_SLOT: Final = 5  # a GOT slot that holds the address
# The subjects from here on are for thread-local variables.
THREAD_OFFSET: Final = 6  # from the thread pointer
MODULE_OFFSET: Final = 7  # from the start of this module's block
THREAD_OFFSET_SLOT: Final = 8
VARIABLE_SLOTS: Final = 9  # the module and the offset in it, for `__tls_get_addr`
MODULE_SLOTS: Final = 10  # this module and offset 0
DESCRIPTOR_SLOTS: Final = 11  # a function that returns the thread offset, and its argument

# Origins. A page is 4 KiB here, as for AArch64's `adrp`.
ZERO: Final = 0
OWN_PAGE: Final = 1  # the page that holds the subject, so the result is the same wherever the file is loaded
PLACE: Final = 2
PLACE_PAGE: Final = 3  # and the subject is rounded down to its page too
GOT: Final = 4
GOT_PAGE: Final = 5


class Field:
    """Bits `shift` to `shift + width` of a value, put at bit `position` of a word of `size` bytes.

    Without a width it is the whole word. The whole value must lie in `lowest..highest`, if these differ.
    An `exact` field has no room for low bits; a `split` one keeps its lowest two bits at bit 29.
    """

    def __init__(
        self,
        size: int,
        lowest: int = 0,
        highest: int = 0,
        *,
        shift: int = 0,
        width: int = 0,
        position: int = 0,
        exact: bool = False,
        split: bool = False,
    ) -> None:
        self.size: i64 = size
        self.lowest = lowest
        self.highest = highest
        self.shift: i64 = shift
        self.mask: i64 = (1 << width) - 1
        self.position: i64 = position
        self.alignment: i64 = 1 << shift if exact else 1
        self.split = split


class RelocationType:
    def __init__(self, name: str, subject: int, origin: int, field: Field) -> None:
        self.name = name
        self.subject = subject
        self.origin = origin
        self.field = field


class Stub:
    """Code that the linker adds. Its relocations are an offset, a type, a symbol's name and an addend."""

    def __init__(self, code: bytes, relocations: list[tuple[int, int, bytes, int]]) -> None:
        self.code = code
        self.relocations = relocations


class LoadTypes(NamedTuple):
    """The relocations that are left for the dynamic loader."""

    pointer: int
    copy: int
    address_slot: int
    jump_slot: int
    relative: int
    module: int
    module_offset: int
    thread_offset: int
    descriptor: int
    resolved: int


class Target(NamedTuple):
    interpreter: str
    page_size: int  # the largest that its kernels use
    thread_header: int  # the bytes between the thread pointer and the variables; 0 if they lie below it
    slots_hold_addends: bool  # an addend belongs to the address in a GOT slot, not to the slot's own
    relocations: dict[int, RelocationType]
    load_types: LoadTypes
    plt_entry: Stub  # jumps through the slot b""
    # Applies the relocations from `__rela_start` to `__rela_end`, which are all relative, protects
    # `__relro_start` to `__relro_end`, and jumps to `_start`.
    self_relocation: Stub
    wrappers: dict[int, Stub]  # each jumps to b"" with `__dso_handle` as that argument, counted from 0
    # For hints: how code gets the address of NAME from its own address, and from the GOT.
    relative_form: str
    got_form: str
