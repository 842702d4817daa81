"""What the readers of objects and shared libraries have in common. Nothing in a file is trusted."""

import os
import stat
from typing import Final

from asmx.diagnostics import Problem
from asmx.elf import format as elf

MAX_FILE_SIZE: Final = (1 << 31) - 1
# Names may share their tails, but only a hostile file has far more of them than it has bytes.
_NAME_BYTES_PER_FILE_BYTE: Final = 16


class SectionHeader:
    def __init__(self, row: tuple[int, ...]) -> None:
        self.name_offset, self.type, self.flags, _, self.offset, self.size = row[:6]
        self.link, self.info, self.alignment, self.entry_size = row[6:]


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
            raise Problem(f"`{name}` is not an ELF object, an archive or a shared library")
        header = elf.FILE_HEADER.unpack(self.span(0, elf.FILE_HEADER.size, "its header"))
        self.machine = machine_of(data)
        if not self.machine:
            raise Problem(f"`{name}` is not a 64-bit ELF file for x86-64 or AArch64")
        self.type: int = header[1]
        table, entry_size, count, names = header[6], header[11], header[12], header[13]
        if table == 0 or entry_size != elf.SECTION_HEADER.size:
            raise damaged(name, "it has no section table")
        first = SectionHeader(elf.SECTION_HEADER.unpack(self.span(table, entry_size, "its section table")))
        rows = self.span(table, (count or first.size) * entry_size, "its section table")
        self.sections = [SectionHeader(row) for row in elf.SECTION_HEADER.iter_unpack(rows)]
        self.names_section: int = first.link if names == elf.SHN_XINDEX else names
        self._name_budget = len(data) * _NAME_BYTES_PER_FILE_BYTE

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

    def string_table(self, number: int) -> bytes:
        if not 0 < number < len(self.sections) or self.sections[number].type != elf.SHT_STRTAB:
            raise damaged(self.name, "a string table is missing")
        return self.contents(self.sections[number])

    def string(self, table: bytes, offset: int) -> bytes:
        """For reading each name of the file once."""
        text = string_at(self.name, table, offset)
        self._name_budget -= len(text)
        if self._name_budget < 0:
            raise damaged(self.name, "its names overlap")
        return text


def string_at(file: str, table: bytes, offset: int) -> bytes:
    end = table.find(b"\0", offset) if 0 <= offset < len(table) else -1
    if end < 0:
        raise damaged(file, "a name lies outside its string table")
    return table[offset:end]
