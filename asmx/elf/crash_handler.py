"""Puts runtime/crash.asmx in front of a program that is about to run."""

import os
import struct
import sys
from typing import Final

from asmx.elf.format import SHF_ALLOC, SHF_EXECINSTR, SHT_PROGBITS
from asmx.elf.linker import Image
from asmx.elf.objects import ObjectFile, Section
from asmx.resources import resource_path

CRASH_SIGNALS: Final = (4, 5, 6, 7, 8, 11)
_ENTRY_FIELD: Final = 24
_ENTRY_OFFSET: Final = 1
_JUMP_SIZE: Final = 5
_PACKAGE_PARENT: Final = resource_path(os.pardir)
_SETTINGS: Final = (
    "debug", "pie", "definitions", "include_directories", "libraries", "library_directories",
    "tape_size", "eof",
)  # fmt: skip


def report_script(paths: list[str], options: object) -> str:
    """Python that reports a crash of the program which these files and options make."""
    settings = {name: getattr(options, name) for name in _SETTINGS}
    return (
        f"import sys; sys.path[:] = {[_PACKAGE_PARENT, *sys.path]!a}\n"
        "from asmx.debugger.native.postmortem import report\n"
        f"report({paths!a}, {os.path.realpath(os.curdir)!a}, {settings!a})"
    )


class CrashHandler:
    """On a crash, `script` is run by this Python, in a child of the program."""

    def __init__(self, code: bytes, script: str) -> None:
        self._code = code
        python = os.fsencode(sys.executable) + b"\0"
        tail = struct.pack("<BiI", 0xE9, 0, len(python)) + b"-Ic\0" + python + script.encode() + b"\0"
        self.object = ObjectFile("<crash handler>")
        section = Section(".text", SHT_PROGBITS, SHF_ALLOC | SHF_EXECINSTR, 1, self._code + tail)
        self._section = self.object.add_section(section)

    def install(self, image: Image) -> bytes:
        """The image, linked with `object`, made to start there and to go on to its own entry."""
        address = image.section_address(self.object, self._section)
        assert address is not None
        data = bytearray(image.data)
        jump = data.rindex(self.object.sections[self._section].data) + len(self._code)
        struct.pack_into("<i", data, jump + 1, image.entry - (address + len(self._code) + _JUMP_SIZE))
        struct.pack_into("<Q", data, _ENTRY_FIELD, address + _ENTRY_OFFSET)
        return bytes(data)
