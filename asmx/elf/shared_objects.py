"""Shared libraries, as the linker sees them: names looked up through the library's own hash table."""

import os
from typing import Final

from librt.strings import read_u16_le, read_u32_le

from asmx.diagnostics import Problem
from asmx.elf import format as elf
from asmx.elf.parsing import ElfInput, Names, damaged

_SYMBOL_SIZE: Final = 24
_FIRST_NAMED_VERSION: Final = 2
_MAX_COPY_ALIGNMENT: Final = 4096


class Export:
    """A symbol that a library defines. `version` is empty if it has none."""

    def __init__(self, name: bytes, kind: int, size: int) -> None:
        self.name = name
        self.kind = elf.STT_FUNC if kind == elf.STT_GNU_IFUNC else kind
        self.size = size
        self.version = b""
        self.is_default = True  # among the versions of its name
        self.address = 0
        self.alignment = 1
        self.protected = False

    @property
    def is_function(self) -> bool:
        return self.kind == elf.STT_FUNC

    @property
    def is_thread_local(self) -> bool:
        return self.kind == elf.STT_TLS


class SharedObject:
    """`needed_name` is what the dynamic loader is told to find, in `run_path` if that is not empty."""

    def __init__(self, file: ElfInput) -> None:
        self.name = file.name
        self.machine = file.machine
        self.as_needed = False  # it is linked only if it is used
        self._size = len(file.data)
        self._sections = file.sections
        symbols = file.first_of_type(elf.SHT_DYNSYM)
        if symbols is None:
            raise Problem(f"`{file.name}` is not a shared library: it exports nothing")
        self._symbols = file.contents(symbols, _SYMBOL_SIZE)
        self._count = len(self._symbols) // _SYMBOL_SIZE
        names = file.names(symbols.link)
        self._strings = names.table
        self._hash = file.table(elf.SHT_GNU_HASH, 4)
        self._version_numbers = file.table(elf.SHT_GNU_VERSYM, 2)
        self._versions = self._read_versions(file.table(elf.SHT_GNU_VERDEF, 1), names)
        self._by_name: dict[bytes, list[int]] = {}
        self.references: dict[bytes, bool] = {}  # the names that it leaves to others, and if each is weak
        self._read_unhashed(names)
        tags: dict[int, int] = dict(elf.DYNAMIC_TAG.iter_unpack(file.table(elf.SHT_DYNAMIC, 16)))
        if tags.get(elf.DT_FLAGS_1, 0) & elf.DF_1_PIE:
            raise Problem(f"`{file.name}` is an executable, not a shared library")
        self.run_path, self.needed_name = os.path.split(os.path.abspath(file.name))
        soname = os.fsdecode(names.at(tags.get(elf.DT_SONAME, 0)))
        # A library that is not installed under its own name can be found only by the name of its file.
        if soname and os.path.isfile(os.path.join(self.run_path, soname)):
            self.needed_name = soname

    def lookup(self, name: bytes) -> Export | None:
        """The default version of a name, or the one that it asks for as `name@VERSION`."""
        name, _, version = name.partition(b"@")
        for export in self._exports(self._candidates(name)):
            if export.name == name and (export.version == version if version else export.is_default):
                return export
        return None

    def aliases(self, export: Export) -> list[Export]:
        """All names of a variable, such as `environ` and `__environ`."""
        numbers = []
        address = export.address.to_bytes(8, "little", signed=True)
        at = self._symbols.find(address)
        while at >= 0:
            if at % _SYMBOL_SIZE == 8:
                numbers.append(at // _SYMBOL_SIZE)
            at = self._symbols.find(address, at + 1)
        return [alias for alias in self._exports(numbers) if alias.is_default and alias.kind == export.kind]

    def names(self) -> list[bytes]:
        """All that `lookup` finds without a version."""
        return [export.name for export in self._exports(list(range(1, self._count))) if export.is_default]

    def _word(self, table: bytes, offset: int) -> int:
        if offset + 4 > len(table):
            raise damaged(self.name, "one of its tables is cut short")
        return int(read_u32_le(table, offset))

    def _read_versions(self, table: bytes, names: Names) -> dict[int, bytes]:
        """A record has its number at 4, and the distances to its name's record and to the next at 12."""
        versions = {}
        offset = 0
        step = len(table)
        while step:
            number = self._word(table, offset + 4) & 0xFFFF
            if number >= _FIRST_NAMED_VERSION:
                versions[number] = names.at(self._word(table, offset + self._word(table, offset + 12)))
            step = self._word(table, offset + 16)
            offset += step
        return versions

    def _read_unhashed(self, names: Names) -> None:
        """A GNU hash table leaves out the symbols at the start; an old library has no such table."""
        count = self._word(self._hash, 4) if self._hash else self._count
        for number in range(1, min(count, self._count)):
            name = names.at(self._word(self._symbols, number * _SYMBOL_SIZE))
            if read_u16_le(self._symbols, number * _SYMBOL_SIZE + 6) == 0:
                self.references[name] = self._symbols[number * _SYMBOL_SIZE + 4] >> 4 == elf.STB_WEAK
            else:
                self._by_name.setdefault(name, []).append(number)

    def _candidates(self, name: bytes) -> list[int]:
        table = self._hash
        if not table:
            return self._by_name.get(name, [])
        bucket_count, first, bloom_words = self._word(table, 0), self._word(table, 4), self._word(table, 8)
        if bucket_count == 0:
            return []
        wanted = elf.gnu_hash(name)
        buckets = 16 + 8 * bloom_words
        number = self._word(table, buckets + 4 * (wanted % bucket_count))
        found = []
        while number and first <= number < self._count:
            chained = self._word(table, buckets + 4 * (bucket_count + number - first))
            if chained | 1 == wanted | 1:
                found.append(number)
            number = 0 if chained & 1 else number + 1
        return found

    def _exports(self, numbers: list[int]) -> list[Export]:
        """Those of some symbols that the library defines."""
        names = Names(self.name, self._size, self._strings)
        return [export for number in numbers if (export := self._export(number, names)) is not None]

    def _export(self, number: int, names: Names) -> Export | None:
        name, info, other, section, address, size = elf.SYMBOL.unpack_from(
            self._symbols, number * _SYMBOL_SIZE
        )
        if section == 0 or info >> 4 == elf.STB_LOCAL:
            return None
        export = Export(names.at(name), info & 15, max(size, 0))
        version = int.from_bytes(self._version_numbers[2 * number : 2 * number + 2], "little")
        export.version = self._versions.get(version & ~elf.VERSYM_HIDDEN, b"")
        export.is_default = not version & elf.VERSYM_HIDDEN
        if export.version == export.name and section == elf.SHN_ABS:
            return None  # it only marks that the version exists
        export.address = address
        export.protected = other & 3 == elf.STV_PROTECTED
        if section < len(self._sections):
            home = self._sections[section]
            bits = address | home.alignment | _MAX_COPY_ALIGNMENT
            export.alignment = bits & -bits
            # Hand-written libraries often give their symbols no type.
            if export.kind == elf.STT_NOTYPE:
                export.kind = elf.STT_FUNC if home.flags & elf.SHF_EXECINSTR else elf.STT_OBJECT
        return export
