"""A relocatable object in memory: what assemblers make, and what the writer, linker and loader take.

Symbols and relocations are rows of flat arrays. Types, flags and kinds are the numbers in `format`.
"""

from collections.abc import Callable
from typing import Final

from librt.strings import BytesWriter
from librt.vecs import append, vec
from mypy_extensions import i32, i64, u8

from asmx.diagnostics import Location
from asmx.elf.format import SHT_NOBITS, SHT_NULL, STB_LOCAL, STT_NOTYPE, STT_SECTION

# What a symbol has in place of a section number.
UNDEFINED: Final = 0
ABSOLUTE: Final = -1
COMMON: Final = -2  # its value is its alignment


class Section:
    """Contents and their relocations. A section of type SHT_NOBITS has only a `reserved` size."""

    def __init__(self, name: str, type: int, flags: int, alignment: int = 1, data: bytes = b"") -> None:
        self.name = name
        self.type = type
        self.flags = flags
        self.alignment = alignment
        self.data = data
        self.reserved = 0
        self.entry_size = 0
        self.group = 0  # the symbol that names its COMDAT group
        self.link = 0  # the section that it describes, under SHF_LINK_ORDER
        self.relocation_offset = vec[i64]()
        self.relocation_type = vec[i32]()
        self.relocation_symbol = vec[i32]()
        self.relocation_addend = vec[i64]()

    @property
    def size(self) -> int:
        return self.reserved if self.type == SHT_NOBITS else len(self.data)

    def expect_relocations(self, count: i64) -> None:
        if len(self.relocation_type) == 0:
            self.relocation_offset = vec[i64](capacity=count)
            self.relocation_type = vec[i32](capacity=count)
            self.relocation_symbol = vec[i32](capacity=count)
            self.relocation_addend = vec[i64](capacity=count)

    def add_relocation(self, offset: i64, type: i64, symbol: i64, addend: i64) -> None:
        self.relocation_offset = append(self.relocation_offset, offset)
        self.relocation_type = append(self.relocation_type, i32(type))
        self.relocation_symbol = append(self.relocation_symbol, i32(symbol))
        self.relocation_addend = append(self.relocation_addend, addend)


class SymbolTable:
    """Symbol 0 is the null symbol. Local and global symbols may be added in any order."""

    def __init__(self, strings: bytes = b"\0") -> None:
        self.strings = BytesWriter()
        self.strings.write(strings)
        self.known_names = [b""]  # what `names` gives, unless symbols have been added since
        self.name_offset = vec[i32]([0])
        self.kind = vec[u8]([STT_NOTYPE])
        self.binding = vec[u8]([STB_LOCAL])
        self.visibility = vec[u8]([0])
        self.section = vec[i32]([UNDEFINED])
        self.value = vec[i64]([0])
        self.size = vec[i64]([0])

    def __len__(self) -> i64:
        return len(self.kind)

    def add(
        self,
        name: bytes,
        kind: i64,
        binding: i64,
        section: i64,
        value: i64 = 0,
        size: i64 = 0,
        visibility: i64 = 0,
    ) -> i64:
        """Returns the number that relocations use. A section's own symbol has the empty name."""
        return self.add_row(self.add_string(name), kind, binding, section, value, size, visibility)

    def add_string(self, text: bytes) -> i64:
        if not text:
            return 0
        offset: i64 = len(self.strings)
        self.strings.write(text)
        self.strings.append(0)
        return offset

    def add_row(
        self, name_offset: i64, kind: i64, binding: i64, section: i64, value: i64, size: i64, visibility: i64
    ) -> i64:
        self.name_offset = append(self.name_offset, i32(name_offset))
        self.kind = append(self.kind, u8(kind))
        self.binding = append(self.binding, u8(binding))
        self.visibility = append(self.visibility, u8(visibility))
        self.section = append(self.section, i32(section))
        self.value = append(self.value, value)
        self.size = append(self.size, size)
        return len(self.kind) - 1

    def names(self) -> list[bytes]:
        """The name of every symbol, by number."""
        if len(self.known_names) != len(self.kind):
            strings = self.strings.getvalue()
            self.known_names = [strings[int(at) : strings.find(b"\0", int(at))] for at in self.name_offset]
        return self.known_names


class ObjectFile:
    """Section 0 is the null section. The writer adds the tables, the groups and `.note.GNU-stack`.

    An assembler may set the two hooks, which are called only to explain an error:
    `locate_use(section, offset, name)` gives the statement that made the bytes at an offset, with the
    caret under `name` if it is there, and `locate_definition(symbol)` the place that defines a symbol.
    """

    def __init__(self, name: str, machine: str = "x86_64") -> None:
        self.name = name
        self.machine = machine
        self.sections = [Section("", SHT_NULL, 0, 0)]
        self.symbols = SymbolTable()
        self.locate_use: Callable[[int, int, str], Location | None] | None = None
        self.locate_definition: Callable[[int], Location | None] | None = None

    def add_section(self, section: Section) -> int:
        self.sections.append(section)
        return len(self.sections) - 1

    def add_section_symbol(self, section: int) -> i64:
        return self.symbols.add(b"", STT_SECTION, STB_LOCAL, section)

    def global_definitions(self) -> list[bytes]:
        """The names that it defines for other files."""
        symbols = self.symbols
        return [
            name
            for number, name in enumerate(symbols.names())
            if symbols.binding[number] != STB_LOCAL and symbols.section[number] != UNDEFINED
        ]

    def defines(self, name: bytes) -> bool:
        return name in self.symbols.names() and name in self.global_definitions()


def without_default_version(name: bytes) -> bytes:
    """`.symver` can name a definition `name@@VERSION`, and that is what `name` then means."""
    at = name.find(b"@@")
    return name if at < 0 else name[:at]
