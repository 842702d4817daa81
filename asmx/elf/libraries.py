"""Finds a library by the name that follows `-l`, with or without its development package."""

import os
from collections.abc import Iterator, Sequence
from typing import Final

from asmx.diagnostics import Problem, suggest
from asmx.elf import format as elf
from asmx.elf.archives import Archive
from asmx.elf.linker_scripts import script_entries
from asmx.elf.objects import ObjectFile, without_default_version
from asmx.elf.parsing import machine_of, map_file
from asmx.elf.reader import Input, parse_input
from asmx.elf.shared_objects import Export, SharedObject
from asmx.elf.stubs import LIBC, LIBC_WRAPPERS

# Since glibc 2.34 these are empty, and their functions are in libc.
_MERGED_INTO_LIBC: Final = ("pthread", "dl", "rt", "util", "anl")
_MAX_LISTED_FILES: Final = 200


class Library:
    """The files that one name stands for."""

    def __init__(self) -> None:
        self.files: list[Input] = []

    def lookup(self, name: str) -> Export | None:
        symbol = name.encode()
        for file in self.files:
            if isinstance(file, SharedObject):
                if export := file.lookup(symbol):
                    return export
                if file.needed_name == LIBC and symbol in LIBC_WRAPPERS:
                    return Export(symbol, elf.STT_FUNC, 0)
            elif isinstance(file, ObjectFile):
                if export := _defined_in(file, symbol):
                    return export
            elif symbol in file.index:
                return _defined_in(file.member(file.index[symbol]), symbol)
        return None

    def names(self) -> list[str]:
        return [name.decode(errors="replace") for file in self.files for name in names_in(file)]


def names_in(file: Input) -> list[bytes]:
    """All that a file defines for others."""
    if isinstance(file, SharedObject):
        return file.names() + (list(LIBC_WRAPPERS) if file.needed_name == LIBC else [])
    return list(file.index) if isinstance(file, Archive) else file.global_definitions()


def find_library(name: str, directories: Sequence[str] = (), machine: str = "x86_64") -> Library:
    """`name` is "z" for libz, or ":libz.so.1" for an exact file name. Raises Problem."""
    search = _Search(directories, machine)
    search.add(name, as_needed=False)
    if name in _MERGED_INTO_LIBC:
        search.add("c", as_needed=True)
    return search.library


def inputs_in(name: str, data: bytes, directories: Sequence[str], machine: str) -> list[Input]:
    """A file that is given by its path or, if it is a linker script, the files that it lists."""
    entries = script_entries(memoryview(data))
    if not entries:
        return [parse_input(name, memoryview(data))]
    search = _Search(directories, machine)
    if not search.follow_script(name, entries, as_needed=False):
        raise Problem(f"the linker script `{name}` lists libraries that are not for {machine}")
    return search.library.files


class _Search:
    def __init__(self, directories: Sequence[str], machine: str) -> None:
        self.library = Library()
        self._machine = machine
        self._given = directories
        triple = f"{machine}-linux-gnu"
        self._system = [f"/lib/{triple}", f"/usr/lib/{triple}", f"/usr/{triple}/lib"]
        self._system += ["/lib64", "/usr/lib64", "/lib", "/usr/lib"]
        self._added: set[tuple[str, bool]] = set()
        self._files_left = _MAX_LISTED_FILES

    def add(self, name: str, as_needed: bool) -> None:
        foreign = ""
        for directory in self._directories():
            for path in _candidates(directory, name):
                if self._add_file(path, as_needed):
                    return
                foreign = foreign or path
        shown = name[1:] if name.startswith(":") else f"lib{name}"
        if foreign:
            raise Problem(f"cannot find `{shown}` for {self._machine}", f"`{foreign}` is for another machine")
        known = {file.partition(".")[0] for directory in self._directories() for file in _files_in(directory)}
        near = suggest(name, sorted(file[3:] for file in known - {shown} if file.startswith("lib")), "lib")
        hint = "install it, or name its directory with `-L`"
        raise Problem(f"cannot find the library `{shown}`", f"{near}\n{hint}" if near else hint, shown)

    def _directories(self) -> Iterator[str]:
        yield from self._given
        yield from filter(None, os.environ.get("LD_LIBRARY_PATH", "").split(":"))
        yield "/usr/local/lib"
        yield from self._system
        yield from _configured_directories("/etc/ld.so.conf", set())

    def _add_file(self, path: str, as_needed: bool) -> bool:
        """False if the file is for another machine."""
        data = map_file(path)
        if entries := script_entries(data):
            return self.follow_script(path, entries, as_needed)
        identity = os.path.realpath(path), as_needed
        if identity in self._added:
            return True
        if bytes(data[:4]) == elf.MAGIC and machine_of(data) != self._machine:
            return False
        file = parse_input(path, data)
        if isinstance(file, Archive) and file.machine() not in ("", self._machine):
            return False
        if isinstance(file, SharedObject):
            file.as_needed = as_needed
            if file.run_path in self._system:
                file.run_path = ""
        self.library.files.append(file)
        self._added.add(identity)
        return True

    def follow_script(self, path: str, entries: list[tuple[str, bool]], as_needed: bool) -> bool:
        """False if it lists a file for another machine."""
        self._files_left -= len(entries)
        if self._files_left < 0:
            raise Problem(f"the linker script `{path}` leads to itself, or to over {_MAX_LISTED_FILES} files")
        for entry, optional in entries:
            beside = os.path.join(os.path.dirname(path), entry)
            if entry.startswith("-l"):
                self.add(entry[2:], as_needed or optional)
            elif not os.path.isfile(beside):
                self.add(":" + os.path.basename(entry), as_needed or optional)
            elif not self._add_file(beside, as_needed or optional):
                return False
        return True


def _candidates(directory: str, name: str) -> Iterator[str]:
    def existing(file: str) -> list[str]:
        path = os.path.join(directory, file)
        return [path] if os.path.isfile(path) else []

    if name.startswith(":"):
        yield from existing(name[1:])
        return
    if name == "c":
        # Ahead of the script libc.so, so that libc's development files make no difference.
        yield from existing(LIBC)
    yield from existing(f"lib{name}.so")
    prefix = f"lib{name}.so."
    suffixes = [file[len(prefix) :].split(".") for file in _files_in(directory) if file.startswith(prefix)]
    versions = [suffix for suffix in suffixes if all(map(str.isdecimal, suffix))]
    for version in sorted(versions, key=lambda version: (-int(version[0]), len(version), version)):
        yield from existing(prefix + ".".join(version))
    yield from existing(f"lib{name}.a")


def _files_in(directory: str) -> list[str]:
    try:
        return os.listdir(directory)
    except OSError:
        return []


def _configured_directories(path: str, seen: set[str]) -> Iterator[str]:
    from glob import glob

    if os.path.realpath(path) in seen or not os.access(path, os.R_OK):
        return
    seen.add(os.path.realpath(path))
    for line in os.fsdecode(bytes(map_file(path))).splitlines():
        words = line.partition("#")[0].split()
        if words[:1] != ["include"]:
            yield from words
            continue
        for pattern in words[1:]:
            for included in sorted(glob(os.path.join(os.path.dirname(path), pattern))):
                yield from _configured_directories(included, seen)


def _defined_in(source: ObjectFile, name: bytes) -> Export | None:
    symbols = source.symbols
    for number, candidate in enumerate(symbols.names()):
        section = int(symbols.section[number])
        if (
            without_default_version(candidate) == name
            and section
            and symbols.binding[number] != elf.STB_LOCAL
        ):
            is_code = section > 0 and source.sections[section].flags & elf.SHF_EXECINSTR
            return Export(name, elf.STT_FUNC if is_code else symbols.kind[number], symbols.size[number])
    return None
