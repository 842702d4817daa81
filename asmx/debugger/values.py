"""Bytes as the values that a person reads and types."""

import struct
from collections.abc import Callable, Mapping
from typing import Final

from asmx.debugger.core import WATCH, ByteOrder, Span, Stop
from asmx.diagnostics import Problem
from asmx.ir.types import FLOAT, POINTER, SIGNED, Type

SHOWN_BYTES: Final = 128
_FLOATS: Final = {4: "<f", 8: "<d"}


def show(data: bytes, type: Type | None, order: ByteOrder = "little") -> str:
    """`data` may be only the start of an array or struct."""
    if type is None:
        return f"{int.from_bytes(data, order):#x}" if len(data) in (1, 2, 4, 8) else data.hex(" ")
    if type.element is not None:
        text = data.partition(b"\0")[0]
        if type.element.size == 1 and text and all(32 <= byte < 127 or byte in b"\t\n" for byte in text):
            return '"' + text.decode().encode("unicode_escape").decode() + '"'
        size = max(type.element.size, 1)
        return "[" + ", ".join(show(data[at:][:size], type.element) for at in range(0, len(data), size)) + "]"
    if not type.is_scalar:
        members = [
            f"{name}: {show(data[at:][: each.size], each)}" for name, (at, each) in type.members.items()
        ]
        return "{" + ", ".join(members) + "}"
    if len(data) < type.size:
        return "…"
    if type.kind == FLOAT:
        return f"{struct.unpack(_FLOATS[type.size], data)[0]:.{7 if type.size == 4 else 15}g}"
    value = int.from_bytes(data, order, signed=type.kind == SIGNED)
    return f"{value:#x}" if type.kind == POINTER else str(value)


def integer_bytes(value: int, size: int, order: ByteOrder) -> bytes:
    try:
        return value.to_bytes(size, order, signed=value < 0)
    except OverflowError:
        raise Problem(f"{value:#x} does not fit in {size * 8} bits") from None


def float_bytes(text: str, size: int) -> bytes:
    try:
        return struct.pack(_FLOATS[size], float(text))
    except (ValueError, OverflowError):
        raise Problem(f"`{text}` is not an f{size * 8}") from None


class Watches:
    """Named spans of memory, and what they held when last seen."""

    def __init__(self, read: Callable[[int, int], bytes], order: ByteOrder) -> None:
        self._read = read
        self._order: ByteOrder = order
        self.spans: Mapping[str, Span] = {}
        self._seen: dict[str, bytes] = {}

    def look(self) -> None:
        self._seen = {name: self._read(span.address, span.size) for name, span in self.spans.items()}

    def change(self) -> Stop | None:
        before = self._seen
        self.look()
        for name, span in self.spans.items():
            old, new = before[name], self._seen[name]
            if old == new:
                continue
            if span.type is None and len(old) == len(new) > 8:
                at = next(at for at in range(len(old)) if old[at] != new[at])
                name, old, new = f"byte {at} of {name}", old[at : at + 1], new[at : at + 1]
            was, now = (show(data, span.type, self._order) for data in (old, new))
            return Stop(WATCH, f"{name} changed from {was} to {now}")
        return None
