"""The entries of `.eh_frame`, which let exceptions, `backtrace` and debuggers pass through our frames."""

import struct
from typing import Final

from asmx.backends.aarch64.target import FRAME_POINTER, LINK
from asmx.backends.codegen.machine import Frame

# Instructions of DWARF's call frame information. Distances count words, and offsets -8 bytes.
_ADVANCE: Final = 0x40
_SAVED_AT: Final = 0x80
_FRAME_REGISTER: Final = 0x0D
_FRAME_OFFSET: Final = 0x0E

ADDRESS_FIELD: Final = 8  # where a function's entry has its relative address


def _entry(contents: bytes) -> bytes:
    padded = contents + bytes(-len(contents) % 4)
    return struct.pack("<I", len(padded)) + padded


# Version 1, those two factors, the return address in x30, relative 32-bit pointers, and the frame at sp.
COMMON_ENTRY: Final = _entry(b"\0\0\0\0\x01zR\0\x04\x78\x1e\x01\x1b\x0c\x1f\0")


def describe(frame: Frame, prologue_words: int) -> bytes:
    """The prologue pushes the frame record, points at it, and ends with the other registers saved."""
    if not frame.is_needed():
        return b""
    steps = [_ADVANCE | 1, _FRAME_OFFSET, 16, _SAVED_AT | FRAME_POINTER, 2, _SAVED_AT | LINK, 1]
    steps += [_ADVANCE | 1, _FRAME_REGISTER, FRAME_POINTER, _ADVANCE | prologue_words - 2]
    for register, offset in zip(frame.saved, frame.saved_offsets(), strict=True):
        steps += [_SAVED_AT | register, (16 - offset) // 8]
    return bytes(steps)


def function_entry(offset: int, code_size: int, description: bytes) -> bytes:
    """For a place that is `offset` bytes after the common entry's start."""
    return _entry(struct.pack("<IiIB", offset + 4, 0, code_size, 0) + description)
