"""Reads a relocatable ELF file into an ObjectFile."""

from typing import Final

from librt.strings import read_i32_le, read_i64_le
from mypy_extensions import i64

from asmx.diagnostics import Problem
from asmx.elf import format as elf
from asmx.elf.objects import ABSOLUTE, COMMON, UNDEFINED, ObjectFile, Section, SymbolTable
from asmx.elf.parsing import MAX_FILE_SIZE, ElfInput, SectionHeader, damaged

_MAX_ALIGNMENT: Final = 1 << 30
# These describe other sections by number, so they do not outlive the file's own numbering.
_TABLES: Final = (
    elf.SHT_NULL, elf.SHT_SYMTAB, elf.SHT_STRTAB, elf.SHT_RELA, elf.SHT_GROUP, elf.SHT_SYMTAB_SHNDX,
    elf.SHT_LLVM_ADDRSIG,
)  # fmt: skip
_BINDINGS: Final = (elf.STB_LOCAL, elf.STB_GLOBAL, elf.STB_WEAK, elf.STB_GNU_UNIQUE)
_COMPRESSION_HEADER_SIZE: Final = 24
_ZLIB: Final = 1


def parse_object(file: ElfInput) -> ObjectFile:
    if file.type != elf.ET_REL:
        raise Problem(f"`{file.name}` is not an object file", "an executable cannot be linked again")
    if sum([header.size for header in file.sections[1:] if header.type != elf.SHT_NOBITS]) > len(file.data):
        raise damaged(file.name, "its sections are larger than the file")
    result = ObjectFile(file.name, file.machine)
    numbers = _read_sections(file, result)
    _read_symbols(file, result, numbers)
    for header in file.sections[1:]:
        if header.type == elf.SHT_GROUP:
            _read_group(file, header, result, numbers)
        elif header.type == elf.SHT_RELA:
            if header.info >= len(numbers) or numbers[header.info] == 0:
                raise damaged(file.name, "relocations apply to a section that does not exist")
            _read_relocations(file, header, result.sections[numbers[header.info]], len(result.symbols))
    return result


def _read_sections(file: ElfInput, result: ObjectFile) -> list[int]:
    """Returns the new number of each section of the file, which is 0 for its tables."""
    names = file.names(file.names_section)
    numbers = [0]
    for header in file.sections[1:]:
        if header.type in _TABLES:
            numbers.append(0)
            continue
        if header.type == elf.SHT_REL:
            raise Problem(f"`{file.name}` has relocations without addends, which {file.machine} does not use")
        name = names.at(header.name_offset).decode("utf-8", "surrogateescape")
        flags = header.flags & ~(elf.SHF_GROUP | elf.SHF_COMPRESSED)
        section = Section(name, header.type, flags, header.alignment)
        section.entry_size = header.entry_size
        section.link = header.link if flags & elf.SHF_LINK_ORDER else 0
        if header.type == elf.SHT_NOBITS:
            section.reserved = header.size
        else:
            section.data = file.contents(header)
        if header.flags & elf.SHF_COMPRESSED or name.startswith(".zdebug_"):
            _decompress(file, section)
        section.alignment = _alignment(file, section.alignment)
        numbers.append(result.add_section(section))
    for section in result.sections:
        if section.link >= len(numbers):
            raise damaged(file.name, "a section describes another that does not exist")
        section.link = numbers[section.link]
    return numbers


def _alignment(file: ElfInput, alignment: int) -> int:
    if alignment & (alignment - 1) or not 0 <= alignment <= _MAX_ALIGNMENT:
        raise damaged(file.name, f"the alignment {alignment} is not a power of two up to 1 GiB")
    return max(alignment, 1)


def _decompress(file: ElfInput, section: Section) -> None:
    import zlib

    data = section.data
    if len(data) < _COMPRESSION_HEADER_SIZE or read_i32_le(data, 0) != _ZLIB:
        raise Problem(
            f"the section `{section.name}` of `{file.name}` is compressed in a way that asmx does not read",
            "compile it with `-gz=zlib` or `-gz=none`",
        )
    size = int(read_i64_le(data, 8))
    section.alignment = read_i64_le(data, 16)
    if not 0 < size <= MAX_FILE_SIZE:
        raise damaged(file.name, "a compressed section has an impossible size")
    try:
        section.data = zlib.decompressobj().decompress(data[_COMPRESSION_HEADER_SIZE:], size)
    except zlib.error:
        raise damaged(file.name, "a compressed section cannot be unpacked") from None
    if len(section.data) != size:
        raise damaged(file.name, "a compressed section is cut short")


def _read_symbols(file: ElfInput, result: ObjectFile, numbers: list[int]) -> None:
    header = file.first_of_type(elf.SHT_SYMTAB)
    if header is None:
        return
    rows = file.contents(header, elf.SYMBOL.size)
    names = file.names(header.link)
    wide = file.table(elf.SHT_SYMTAB_SHNDX, 4)
    if names.table[:1] != b"\0":
        raise damaged(file.name, "its string table does not start with the empty name")
    symbols = result.symbols = SymbolTable(names.table)
    for at in range(24, len(rows), 24):
        name_offset = int(read_i32_le(rows, at))
        name = names.at(name_offset)
        symbols.known_names.append(name)
        binding = rows[at + 4] >> 4
        value = read_i64_le(rows, at + 8)
        size = read_i64_le(rows, at + 16)
        section = rows[at + 6] | rows[at + 7] << 8
        if section == elf.SHN_ABS:
            section = ABSOLUTE
        elif section in (elf.SHN_COMMON, elf.SHN_X86_64_LCOMMON) and binding != elf.STB_LOCAL:
            section = COMMON
            value = _alignment(file, value)
        elif section != UNDEFINED:
            if section == elf.SHN_XINDEX and at // 6 < len(wide):
                section = read_i32_le(wide, at // 6)
            elif section >= elf.SHN_LORESERVE:
                raise Problem(f"`{file.name}` has a symbol in the unsupported special section {section:#x}")
            if not 0 < section < len(numbers):
                raise damaged(file.name, "a symbol lies in a section that does not exist")
            # Only the signature of a group lies in a table, and its value means nothing.
            section = numbers[section] or ABSOLUTE
        if binding not in _BINDINGS or size < 0:
            raise damaged(file.name, "a symbol has an impossible binding or size")
        if name == b"__gnu_lto_slim":
            raise Problem(
                f"`{file.name}` holds gcc's bytecode, not machine code", "compile it without `-flto`"
            )
        symbols.add_row(name_offset, rows[at + 4] & 15, binding, section, value, size, rows[at + 5] & 3)


def _read_relocations(file: ElfInput, header: SectionHeader, section: Section, symbol_count: i64) -> None:
    rows = file.contents(header, elf.RELOCATION.size)
    size: i64 = len(section.data)
    section.expect_relocations(len(rows) // 24)
    for at in range(0, len(rows), 24):
        offset = read_i64_le(rows, at)
        symbol = i64(read_i32_le(rows, at + 12))
        if not 0 <= symbol < symbol_count:
            raise damaged(file.name, "a relocation names a symbol that does not exist")
        if not 0 <= offset <= size:
            raise damaged(file.name, "a relocation lies outside its section")
        section.add_relocation(offset, i64(read_i32_le(rows, at + 8)), symbol, read_i64_le(rows, at + 16))


def _read_group(file: ElfInput, header: SectionHeader, result: ObjectFile, numbers: list[int]) -> None:
    words = file.contents(header, 4)
    if not words or not 0 < header.info < len(result.symbols):
        raise damaged(file.name, "a section group has no name")
    # Other groups only tell a linker that collects garbage what to keep together.
    if read_i32_le(words, 0) & elf.GRP_COMDAT:
        for at in range(4, len(words), 4):
            member = int(read_i32_le(words, at))
            if not 0 < member < len(numbers):
                raise damaged(file.name, "a section group has a member that does not exist")
            if numbers[member]:
                result.sections[numbers[member]].group = header.info
