"""Writes an ObjectFile as a relocatable ELF file, with the parts that linked files share."""

from io import BytesIO

from librt.strings import BytesWriter, write_i32_le, write_i64_le
from librt.vecs import vec
from mypy_extensions import i32, i64, u8

from asmx.elf import format as elf
from asmx.elf.objects import ABSOLUTE, COMMON, ObjectFile, Section, SymbolTable
from asmx.ir.arithmetic import align_up


class FileWriter:
    """A file under construction: its bytes after the file header, and its section headers."""

    def __init__(self) -> None:
        self._parts: list[tuple[int, bytes]] = []
        self._size = elf.FILE_HEADER.size
        self._headers: list[bytes] = []
        self._names = bytearray(b"\0.shstrtab\0")
        self._name_offsets = {"": 0, ".shstrtab": 1}

    def write(self, data: bytes, alignment: int = 1) -> int:
        """Returns the offset of the data."""
        offset = align_up(self._size, alignment)
        self.write_at(offset, data)
        return offset

    def write_at(self, offset: int, data: bytes) -> None:
        self._parts.append((offset, data))
        self._size = offset + len(data)

    def describe(self, section: Section, address: int, offset: int, size: int, link: int, info: int) -> None:
        if section.name not in self._name_offsets:
            self._name_offsets[section.name] = len(self._names)
            self._names += section.name.encode("utf-8", "surrogateescape") + b"\0"
        flags = section.flags | (elf.SHF_GROUP if section.group else 0)
        self._headers.append(
            elf.SECTION_HEADER.pack(
                self._name_offsets[section.name], section.type, flags, address, offset, size,
                link, info, section.alignment, section.entry_size,
            )
        )  # fmt: skip

    def add(self, section: Section, link: int = 0, info: int = 0) -> None:
        # Nothing is mapped from such a section's place in the file, so word alignment is enough.
        offset = self.write(section.data, min(section.alignment, 8))
        self.describe(section, 0, offset, section.size, link, info)

    def add_symbols(self, symbols: SymbolTable, order: vec[i64]) -> None:
        """Adds `.symtab` and then `.strtab`."""
        number = len(self._headers) + 1
        packed = table_section(".symtab", elf.SHT_SYMTAB, 24, pack_symbols(symbols, order))
        self.add(packed, number + 1, _count_locals(symbols))
        self.add(Section(".strtab", elf.SHT_STRTAB, 0, 1, symbols.strings.getvalue()))
        if number > elf.SHN_LORESERVE:
            wide = BytesWriter()
            for symbol in order:
                section = symbols.section[symbol]
                write_i32_le(wide, section if section >= elf.SHN_LORESERVE else 0)
            self.add(table_section(".symtab_shndx", elf.SHT_SYMTAB_SHNDX, 4, wide.getvalue()), number)

    def finish(self, file_type: int, machine: str, gnu: bool, entry: int = 0, segments: int = 0) -> bytes:
        self.add(Section(".shstrtab", elf.SHT_STRTAB, 0, 1, bytes(self._names)))
        count = len(self._headers) + 1
        # Counts that do not fit in the file header go into the null section's header.
        many = count >= elf.SHN_LORESERVE
        null = elf.SECTION_HEADER.pack(0, 0, 0, 0, 0, count if many else 0, count - 1 if many else 0, 0, 0, 0)
        table_offset = self.write(null + b"".join(self._headers), 8)
        header = elf.FILE_HEADER.pack(
            elf.IDENTITY + (b"\x03" if gnu else b""), file_type, elf.MACHINE_NUMBERS[machine], 1, entry,
            elf.FILE_HEADER.size if segments else 0, table_offset, 0, elf.FILE_HEADER.size,
            elf.PROGRAM_HEADER.size if segments else 0, segments, elf.SECTION_HEADER.size,
            0 if many else count, elf.SHN_XINDEX if many else count - 1,
        )  # fmt: skip
        return with_gaps(self._size, [(0, header), *self._parts])


def with_gaps(size: int, parts: list[tuple[int, bytes]]) -> bytes:
    """Parts at their offsets. The zeros between are never touched, so a huge alignment takes no memory."""
    stream = BytesIO(bytes(size))
    for offset, data in parts:
        stream.seek(offset)
        stream.write(data)
    return stream.getvalue()


def write_object(source: ObjectFile) -> bytes:
    sections = source.sections[1:]
    if not any(section.name == ".note.GNU-stack" for section in sections):
        sections.append(Section(".note.GNU-stack", elf.SHT_PROGBITS, 0))
    groups: dict[int, list[int]] = {section.group: [] for section in sections if section.group}
    # A group's header must come before those of its members, so groups shift all section numbers.
    shift = len(groups)
    relocated: list[int] = []
    for index, section in enumerate(sections):
        members = groups.get(section.group, [])
        members.append(1 + shift + index)
        if len(section.relocation_type):
            members.append(1 + shift + len(sections) + len(relocated))
            relocated.append(index)
    symtab = 1 + shift + len(sections) + len(relocated)
    order = locals_first(source.symbols)
    numbers = vec[i32]([0] * len(order))
    for position in range(len(order)):
        numbers[order[position]] = i32(position)

    file = FileWriter()
    for signature, members in groups.items():
        words = b"".join([word.to_bytes(4, "little") for word in [elf.GRP_COMDAT, *members]])
        file.add(table_section(".group", elf.SHT_GROUP, 4, words), symtab, numbers[signature])
    for section in sections:
        file.add(section, section.link + shift if section.link else 0)
    for index in relocated:
        file.add(_relocation_section(sections[index], numbers), symtab, 1 + shift + index)
    file.add_symbols(_with_shifted_sections(source.symbols, shift) if shift else source.symbols, order)
    retained = any(section.flags & elf.SHF_GNU_RETAIN for section in sections)
    return file.finish(elf.ET_REL, source.machine, retained or has_gnu_symbols(source.symbols))


def table_section(name: str, type: int, entry_size: int, data: bytes = b"", flags: int = 0) -> Section:
    section = Section(name, type, flags, min(entry_size, 8), data)
    section.entry_size = entry_size
    return section


def has_gnu_symbols(symbols: SymbolTable) -> bool:
    """Such symbols have their meaning only in a file that is marked as GNU's."""
    return elf.STT_GNU_IFUNC in symbols.kind or elf.STB_GNU_UNIQUE in symbols.binding


def locals_first(symbols: SymbolTable) -> vec[i64]:
    """The symbols in the order that ELF demands."""
    order = vec[i64]([0] * len(symbols))
    next_local: i64 = 0
    next_global = _count_locals(symbols)
    for symbol in range(len(order)):
        if symbols.binding[symbol] == elf.STB_LOCAL:
            order[next_local] = symbol
            next_local += 1
        else:
            order[next_global] = symbol
            next_global += 1
    return order


def pack_symbols(symbols: SymbolTable, order: vec[i64]) -> bytes:
    packed = BytesWriter()
    for symbol in order:
        section = i64(symbols.section[symbol])
        if section == ABSOLUTE:
            section = elf.SHN_ABS
        elif section == COMMON:
            section = elf.SHN_COMMON
        elif section >= elf.SHN_LORESERVE:
            section = elf.SHN_XINDEX
        write_i32_le(packed, symbols.name_offset[symbol])
        packed.append(symbols.binding[symbol] << 4 | symbols.kind[symbol])
        packed.append(symbols.visibility[symbol])
        packed.append(u8(section & 0xFF))
        packed.append(u8(section >> 8))
        write_i64_le(packed, symbols.value[symbol])
        write_i64_le(packed, symbols.size[symbol])
    return packed.getvalue()


def _count_locals(symbols: SymbolTable) -> i64:
    count: i64 = 0
    for binding in symbols.binding:
        if binding == elf.STB_LOCAL:
            count += 1
    return count


def _with_shifted_sections(symbols: SymbolTable, shift: i64) -> SymbolTable:
    shifted = SymbolTable()
    shifted.strings = symbols.strings
    for symbol in range(1, len(symbols)):
        section = i64(symbols.section[symbol])
        shifted.add_row(
            i64(symbols.name_offset[symbol]), i64(symbols.kind[symbol]), i64(symbols.binding[symbol]),
            section + shift if section > 0 else section,
            symbols.value[symbol], symbols.size[symbol], i64(symbols.visibility[symbol]),
        )  # fmt: skip
    return shifted


def _relocation_section(section: Section, numbers: vec[i32]) -> Section:
    packed = BytesWriter()
    for row in range(len(section.relocation_type)):
        write_i64_le(packed, section.relocation_offset[row])
        write_i32_le(packed, section.relocation_type[row])
        write_i32_le(packed, numbers[i64(section.relocation_symbol[row])])
        write_i64_le(packed, section.relocation_addend[row])
    table = table_section(".rela" + section.name, elf.SHT_RELA, 24, packed.getvalue(), elf.SHF_INFO_LINK)
    table.group = section.group
    return table
