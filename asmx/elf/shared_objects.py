"""Shared libraries, as the linker sees them: names looked up through the library's own hash table."""

import os
from struct import Struct
from struct import error as StructError
from typing import Final

from asmx.diagnostics import Problem
from asmx.elf import format as elf
from asmx.elf.parsing import ElfInput, damaged, string_at

_WORD: Final = Struct("<I")
_HASH_HEADER: Final = Struct("<III")
_VERSION_DEFINITION: Final = Struct("<4xH6xII")
_DYNAMIC_ENTRY: Final = Struct("<qQ")
_FIRST_NAMED_VERSION: Final = 2
_MAX_COPY_ALIGNMENT: Final = 4096


class Export:
    """A symbol that a library defines. `version` is empty if it has none."""

    def __init__(self, name: bytes, kind: int, size: int) -> None:
        self.name = name
        self.kind = elf.STT_FUNC if kind == elf.STT_GNU_IFUNC else kind
        self.size = size
        self.version = b""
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
        self._sections = file.sections
        symbols = file.first_of_type(elf.SHT_DYNSYM)
        if symbols is None:
            raise Problem(f"`{file.name}` is not a shared library: it exports nothing")
        self._symbols = file.contents(symbols, elf.SYMBOL.size)
        self._count = len(self._symbols) // elf.SYMBOL.size
        self._strings = file.string_table(symbols.link)
        self._hash = file.table(elf.SHT_GNU_HASH, 4)
        self._version_numbers = file.table(elf.SHT_GNU_VERSYM, 2)
        self._versions = self._read_versions(file)
        self._by_name: dict[bytes, list[int]] = {}
        self.references: list[bytes] = []  # the names that it leaves for others to define
        self._read_unhashed(file)
        tags: dict[int, int] = dict(_DYNAMIC_ENTRY.iter_unpack(file.table(elf.SHT_DYNAMIC, 16)))
        if tags.get(elf.DT_FLAGS_1, 0) & elf.DF_1_PIE:
            raise Problem(f"`{file.name}` is an executable, not a shared library")
        self.run_path, self.needed_name = os.path.split(os.path.abspath(file.name))
        soname = os.fsdecode(self._string(tags.get(elf.DT_SONAME, 0)))
        # A library that is not installed under its own name can be found only by the name of its file.
        if soname and os.path.isfile(os.path.join(self.run_path, soname)):
            self.needed_name = soname

    def lookup(self, name: bytes) -> Export | None:
        """The default version of a name, or the one that it asks for as `name@VERSION`."""
        name, _, version = name.partition(b"@")
        for number in self._candidates(name):
            export = self._export(number)
            if export is None or export.name != name:
                continue
            if export.version == version if version else self._is_default(number):
                return export
        return None

    def aliases(self, export: Export) -> list[Export]:
        """All names of a variable, such as `environ` and `__environ`."""
        found = []
        address = export.address.to_bytes(8, "little", signed=True)
        at = self._symbols.find(address)
        while at >= 0:
            number, field = divmod(at, elf.SYMBOL.size)
            alias = self._export(number) if field == 8 and self._is_default(number) else None
            if alias is not None and alias.kind == export.kind:
                found.append(alias)
            at = self._symbols.find(address, at + 1)
        return found

    def names(self) -> list[bytes]:
        """All that `lookup` finds without a version."""
        exports = [self._export(number) for number in range(1, self._count) if self._is_default(number)]
        return [export.name for export in exports if export is not None]

    def _string(self, offset: int) -> bytes:
        return string_at(self.name, self._strings, offset)

    def _record(self, record: Struct, table: bytes, offset: int) -> tuple[int, ...]:
        try:
            return record.unpack_from(table, offset)
        except StructError:
            raise damaged(self.name, "one of its tables is cut short") from None

    def _read_versions(self, file: ElfInput) -> dict[int, bytes]:
        table = file.table(elf.SHT_GNU_VERDEF, 1)
        versions = {}
        offset = 0
        step = len(table)
        while step:
            number, name_record, step = self._record(_VERSION_DEFINITION, table, offset)
            if number >= _FIRST_NAMED_VERSION:
                (name,) = self._record(_WORD, table, offset + name_record)
                versions[number] = file.string(self._strings, name)
            offset += step
        return versions

    def _read_unhashed(self, file: ElfInput) -> None:
        """A GNU hash table leaves out the symbols at the start; an old library has no such table."""
        count = self._record(_HASH_HEADER, self._hash, 0)[1] if self._hash else self._count
        for number in range(1, min(count, self._count)):
            offset, _, _, section, _, _ = elf.SYMBOL.unpack_from(self._symbols, number * elf.SYMBOL.size)
            name = file.string(self._strings, offset)
            if section == 0:
                self.references.append(name)
            else:
                self._by_name.setdefault(name, []).append(number)

    def _candidates(self, name: bytes) -> list[int]:
        if not self._hash:
            return self._by_name.get(name, [])
        bucket_count, first, bloom_words = self._record(_HASH_HEADER, self._hash, 0)
        if bucket_count == 0:
            return []
        wanted = elf.gnu_hash(name)
        buckets = 16 + 8 * bloom_words
        (number,) = self._record(_WORD, self._hash, buckets + 4 * (wanted % bucket_count))
        found = []
        while number and first <= number < self._count:
            (chained,) = self._record(_WORD, self._hash, buckets + 4 * (bucket_count + number - first))
            if chained | 1 == wanted | 1:
                found.append(number)
            number = 0 if chained & 1 else number + 1
        return found

    def _version_number(self, number: int) -> int:
        return int.from_bytes(self._version_numbers[2 * number : 2 * number + 2], "little")

    def _is_default(self, number: int) -> bool:
        return not self._version_number(number) & elf.VERSYM_HIDDEN

    def _export(self, number: int) -> Export | None:
        row = elf.SYMBOL.unpack_from(self._symbols, number * elf.SYMBOL.size)
        name, info, other, section, address, size = row
        if section == 0 or info >> 4 == elf.STB_LOCAL:
            return None
        export = Export(self._string(name), info & 15, max(size, 0))
        export.version = self._versions.get(self._version_number(number) & ~elf.VERSYM_HIDDEN, b"")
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
