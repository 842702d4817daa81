"""What the readers of objects and shared libraries have in common. Nothing in a file is trusted."""

import os
import stat
from typing import Final

from librt.strings import read_u32_le, read_u64_le
from mypy_extensions import i64

from asmx.diagnostics import Problem
from asmx.elf import format as elf

MAX_FILE_SIZE: Final = (1 << 31) - 1
# Names may share their tails, but only a hostile file has far more of them than it has bytes.
_NAME_BYTES_PER_FILE_BYTE: Final = 16


class SectionHeader:
    def __init__(self, table: bytes, at: i64) -> None:
        self.name_offset = int(read_u32_le(table, at))
        self.type = int(read_u32_le(table, at + 4))
        self.flags = int(read_u64_le(table, at + 8))
        self.offset = int(read_u64_le(table, at + 24))
        self.size = int(read_u64_le(table, at + 32))
        self.link = int(read_u32_le(table, at + 40))
        self.info = int(read_u32_le(table, at + 44))
        self.alignment = int(read_u64_le(table, at + 48))
        self.entry_size = int(read_u64_le(table, at + 56))


class Names:
    """One pass over the string table of a file of some size, which reads each name at most a few times."""

    def __init__(self, file: str, file_size: int, table: bytes) -> None:
        self.table = table
        self._file = file
        self._budget = file_size * _NAME_BYTES_PER_FILE_BYTE

    def at(self, offset: int) -> bytes:
        end = self.table.find(b"\0", offset) if 0 <= offset < len(self.table) else -1
        if end < 0:
            raise damaged(self._file, "a name lies outside its string table")
        self._budget -= end - offset
        if self._budget < 0:
            raise damaged(self._file, "its names overlap")
        return self.table[offset:end]


def damaged(file: str, reason: str) -> Problem:
    return Problem(f"`{file}` is damaged: {reason}")


def map_file(path: str) -> memoryview:
    """The contents of a file, of which only the pages that are touched are read."""
    import mmap

    try:
        descriptor = os.open(path, os.O_RDONLY | os.O_NONBLOCK)
        try:
            status = os.fstat(descriptor)
            if not stat.S_ISREG(status.st_mode):
                raise Problem(f"cannot read `{path}`: it is not a regular file")
            if status.st_size > MAX_FILE_SIZE:
                raise Problem(f"`{path}` is larger than the limit of 2 GiB")
            return memoryview(mmap.mmap(descriptor, 0, access=mmap.ACCESS_READ) if status.st_size else b"")
        finally:
            os.close(descriptor)
    except OSError as error:
        raise Problem(f"cannot read `{path}`: {error.strerror}") from None


def machine_of(data: memoryview) -> str:
    """The machine of an ELF file, or "" if it is not one of ours."""
    if bytes(data[: len(elf.IDENTITY)]) == elf.IDENTITY:
        for machine, number in elf.MACHINE_NUMBERS.items():
            if int.from_bytes(data[18:20], "little") == number:
                return machine
    return ""


class ElfInput:
    """An ELF file whose header and section table have been checked."""

    def __init__(self, name: str, data: memoryview) -> None:
        self.name = name
        self.data = data
        if bytes(data[:4]) == b"BC\xc0\xde":
            raise Problem(f"`{name}` holds LLVM bitcode, not machine code", "compile it without `-flto`")
        if bytes(data[:4]) != elf.MAGIC:
            raise Problem(f"`{name}` is not an ELF object, an archive, a shared library or a linker script")
        header = elf.FILE_HEADER.unpack(self.span(0, elf.FILE_HEADER.size, "its header"))
        self.machine = machine_of(data)
        if not self.machine:
            raise Problem(f"`{name}` is not a 64-bit ELF file for x86-64 or AArch64")
        self.type: int = header[1]
        table, entry_size, count, names = header[6], header[11], header[12], header[13]
        if table == 0 or entry_size != elf.SECTION_HEADER.size:
            raise damaged(name, "it has no section table")
        first = SectionHeader(self.span(table, entry_size, "its section table"), 0)
        rows = self.span(table, (count or first.size) * entry_size, "its section table")
        self.sections = [SectionHeader(rows, at) for at in range(0, len(rows), 64)]
        self.names_section: int = first.link if names == elf.SHN_XINDEX else names

    def span(self, offset: int, size: int, what: str) -> bytes:
        if offset + size > len(self.data):
            raise damaged(self.name, f"the file ends before {what} does")
        return bytes(self.data[offset : offset + size])

    def contents(self, section: SectionHeader, entry_size: int = 1) -> bytes:
        if section.size % entry_size:
            raise damaged(self.name, "a table ends inside an entry")
        return self.span(section.offset, section.size, "one of its sections")

    def first_of_type(self, type: int) -> SectionHeader | None:
        return next((section for section in self.sections[1:] if section.type == type), None)

    def table(self, type: int, entry_size: int) -> bytes:
        """The contents of the section of a type, or nothing if there is none."""
        header = self.first_of_type(type)
        return self.contents(header, entry_size) if header else b""

    def names(self, number: int) -> Names:
        if not 0 < number < len(self.sections) or self.sections[number].type != elf.SHT_STRTAB:
            raise damaged(self.name, "a string table is missing")
        return Names(self.name, len(self.data), self.contents(self.sections[number]))
