"""Opens what the linker takes: objects, archives and shared libraries."""

from asmx.diagnostics import problems_as_errors
from asmx.elf import format as elf
from asmx.elf.archives import Archive, is_archive
from asmx.elf.object_reader import parse_object
from asmx.elf.objects import ObjectFile
from asmx.elf.parsing import ElfInput, map_file
from asmx.elf.shared_objects import SharedObject

Input = ObjectFile | Archive | SharedObject


def read_input(path: str) -> Input:
    """The contents decide what a file is, not its name."""
    with problems_as_errors():
        return parse_input(path, map_file(path))


def read_object(name: str, data: bytes) -> ObjectFile:
    with problems_as_errors():
        return parse_object(ElfInput(name, memoryview(data)))


def parse_input(name: str, data: memoryview) -> Input:
    if is_archive(data):
        # A mapping holds a descriptor, and a program may have more archives than a process has of those.
        return Archive(name, data if isinstance(data.obj, bytes) else memoryview(bytes(data)))
    file = ElfInput(name, data)
    return SharedObject(file) if file.type == elf.ET_DYN else parse_object(file)
