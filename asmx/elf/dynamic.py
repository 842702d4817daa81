"""What the dynamic loader reads: libraries, symbols, versions, relocations, and the section that lists them.

Everything is bound before the program starts, so the whole GOT can then be made read-only.
"""

import os
from struct import Struct
from typing import Final

from librt.vecs import vec
from mypy_extensions import i32, i64

from asmx.elf import format as elf
from asmx.elf.gathering import reserve
from asmx.elf.model import BY_NAME, DEFINED, IMPORTED, Link, Output, Piece, Symbol, Word
from asmx.elf.objects import Section, SymbolTable
from asmx.elf.output_sections import add_piece
from asmx.elf.relocation import word_value
from asmx.elf.symbol_tables import exported_symbols, home_and_value, symbol_kind
from asmx.elf.writer import pack_symbols, table_section

_NEEDED_FILE: Final = Struct("<HHIII")
_NEEDED_VERSION: Final = Struct("<IHHII")
_BLOOM_SHIFT: Final = 26
_UNVERSIONED: Final = 1
# A section, and the tags that give its address and its size.
_STRINGS: Final = (".dynstr", elf.DT_STRTAB, elf.DT_STRSZ)
_LISTED: Final = [
    (".preinit_array", elf.DT_PREINIT_ARRAY, elf.DT_PREINIT_ARRAYSZ),
    (".init_array", elf.DT_INIT_ARRAY, elf.DT_INIT_ARRAYSZ),
    (".fini_array", elf.DT_FINI_ARRAY, elf.DT_FINI_ARRAYSZ),
    (".gnu.hash", elf.DT_GNU_HASH, 0),
    _STRINGS,
    (".dynsym", elf.DT_SYMTAB, 0),
    (".gnu.version", elf.DT_VERSYM, 0),
    (".gnu.version_r", elf.DT_VERNEED, 0),
    (".rela.dyn", elf.DT_RELA, elf.DT_RELASZ),
    (".rela.plt", elf.DT_JMPREL, elf.DT_PLTRELSZ),
    (".got", elf.DT_PLTGOT, 0),
]


def copy_variables(link: Link) -> None:
    """Moves into the program each imported variable whose distance its code has built in.

    The loader copies the first value, and binds the library to the copy, under all of its names.
    """
    for symbol in link.nearby:
        library, export = symbol.library, symbol.export
        if symbol.state != IMPORTED or library is None or export is None:
            continue
        reserve(link, symbol, export.alignment)
        assert symbol.piece is not None
        link.load_words.append(Word(symbol.piece, 0, link.target.load_types.copy, BY_NAME, symbol, 0))
        for alias in library.aliases(export):
            other = link.globals.setdefault(alias.name, Symbol(alias.name, elf.STB_WEAK))
            if other.state != DEFINED and other.library in (None, library):
                other.state, other.piece = DEFINED, symbol.piece
                other.kind, other.size = alias.kind, alias.size
                other.library, other.export = library, alias


class DynamicTables:
    """Made before the layout, with the right sizes; `fill` puts the addresses in.

    A program that relocates itself gets only its relocations, and what `file`, `ldd` and `strip` look for.
    """

    def __init__(self, link: Link) -> None:
        self._link = link
        self._table = SymbolTable()
        self._symbols: list[Symbol] = []
        self._tags: list[tuple[int, int]] = []
        self.version_files = 0
        if link.dynamic:
            self._add_loader_tables()
        else:
            self._tags.append((elf.DT_FLAGS_1, elf.DF_1_PIE))
        self._add(Section(".dynstr", elf.SHT_STRTAB, 0, 1, self._table.strings.getvalue()))
        self._relocations = [
            (self._add(table_section(name, elf.SHT_RELA, 24, bytes(24 * len(words)))), words)
            for name, words in ((".rela.dyn", link.load_words), (".rela.plt", link.plt_words))
            if words
        ]
        self._listed: list[tuple[Output, int, int]] = []
        for name, address_tag, size_tag in _LISTED if link.dynamic else [_STRINGS]:
            output = link.output_named(name)
            if output is not None and any(piece.section.size for piece in output.pieces):
                self._listed.append((output, address_tag, size_tag))
        flags = elf.SHF_WRITE if link.dynamic else 0
        self._dynamic = self._add(table_section(".dynamic", elf.SHT_DYNAMIC, 16, self._pack_tags(), flags))

    def fill(self) -> None:
        link = self._link
        self._dynamic.section.data = self._pack_tags()
        for piece, words in self._relocations:
            piece.section.data = b"".join([_pack_relocation(link, word) for word in words])
        table = self._table
        for number, symbol in enumerate(self._symbols, 1):
            home, value = home_and_value(link, symbol)
            if _stands_at_its_plt_entry(link, symbol):
                value = symbol.address
                if symbol.state == DEFINED and link.plt.output is not None:
                    home = link.plt.output.number
            table.section[number] = i32(home)
            table.value[number] = value
        if link.dynamic:
            self._dynsym.section.data = pack_symbols(table, vec[i64](range(len(table))))

    def _add(self, section: Section) -> Piece:
        section.flags |= elf.SHF_ALLOC
        return add_piece(self._link, self._link.own_piece(section))

    def _add_string_tag(self, tag: int, text: str) -> int:
        offset: int = self._table.add_string(os.fsencode(text))
        self._tags.append((tag, offset))
        return offset

    def _add_loader_tables(self) -> None:
        link = self._link
        if not link.shared:
            self._add(Section(".interp", elf.SHT_PROGBITS, 0, 1, link.target.interpreter.encode() + b"\0"))
            self._tags.append((elf.DT_DEBUG, 0))
        files = {
            file.needed_name: self._add_string_tag(elf.DT_NEEDED, file.needed_name) for file in link.needed
        }
        if run_path := ":".join(dict.fromkeys([file.run_path for file in link.needed if file.run_path])):
            self._add_string_tag(elf.DT_RUNPATH, run_path)
        if link.options.soname:
            self._add_string_tag(elf.DT_SONAME, link.options.soname)
        self._add_symbols()
        self._add_versions(files)
        if link.load_words:
            self._tags.append((elf.DT_RELAENT, elf.RELOCATION.size))
        if link.plt_words:
            self._tags.append((elf.DT_PLTREL, elf.DT_RELA))
        self._add_flags()

    def _add_symbols(self) -> None:
        link = self._link
        words = link.load_words + link.plt_words
        chosen = dict.fromkeys([word.symbol for word in words if word.form == BY_NAME])
        chosen.update(dict.fromkeys(exported_symbols(link)))
        hashes = {
            symbol: elf.gnu_hash(_plain_name(symbol))
            for symbol in chosen
            if symbol.state == DEFINED or symbol.plt_is_address
        }
        bucket_count = len(hashes) // 4 + 1
        hashed = sorted(hashes, key=lambda symbol: hashes[symbol] % bucket_count)
        self._symbols = [symbol for symbol in chosen if symbol not in hashes] + hashed
        for symbol in self._symbols:
            kind = elf.STT_FUNC if _stands_at_its_plt_entry(link, symbol) else symbol_kind(symbol)
            size = symbol.size if symbol.state == DEFINED else 0
            symbol.dynamic_number = self._table.add(
                _plain_name(symbol), kind, symbol.binding, 0, 0, size, _visibility(link, symbol)
            )
        first = len(self._table) - len(hashed)
        table = _hash_table([hashes[symbol] for symbol in hashed], first, bucket_count)
        self._add(Section(".gnu.hash", elf.SHT_GNU_HASH, 0, 8, table))
        self._dynsym = self._add(table_section(".dynsym", elf.SHT_DYNSYM, 24, bytes(24 * len(self._table))))
        self._tags.append((elf.DT_SYMENT, elf.SYMBOL.size))

    def _add_versions(self, files: dict[str, int]) -> None:
        """Without these records the loader binds the oldest version of a function, not the current one."""
        by_file: dict[str, dict[bytes, int]] = {}
        numbers = [0]
        last = _UNVERSIONED
        for symbol in self._symbols:
            if symbol.library is None or symbol.export is None or not symbol.export.version:
                numbers.append(_UNVERSIONED)
                continue
            versions = by_file.setdefault(symbol.library.needed_name, {})
            if symbol.export.version not in versions:
                last = versions[symbol.export.version] = last + 1
            numbers.append(versions[symbol.export.version])
        if not by_file:
            return
        records = []
        for position, (file, versions) in enumerate(by_file.items(), 1):
            step = 16 * (len(versions) + 1) if position < len(by_file) else 0
            records.append(_NEEDED_FILE.pack(1, len(versions), files[file], 16, step))
            for count, (version, number) in enumerate(versions.items(), 1):
                name = self._table.add_string(version)
                step = 16 if count < len(versions) else 0
                records.append(_NEEDED_VERSION.pack(_version_hash(version), 0, number, name, step))
        packed = b"".join([number.to_bytes(2, "little") for number in numbers])
        self._add(table_section(".gnu.version", elf.SHT_GNU_VERSYM, 2, packed))
        self._add(Section(".gnu.version_r", elf.SHT_GNU_VERNEED, 0, 8, b"".join(records)))
        self.version_files = len(by_file)
        self._tags.append((elf.DT_VERNEEDNUM, len(by_file)))

    def _add_flags(self) -> None:
        link = self._link
        thread_offset = link.target.load_types.thread_offset
        static_tls = link.shared and any(word.type == thread_offset for word in link.load_words)
        self._tags.append((elf.DT_FLAGS, elf.DF_BIND_NOW | (elf.DF_STATIC_TLS if static_tls else 0)))
        flags = elf.DF_1_NOW | (elf.DF_1_PIE if link.movable and not link.shared else 0)
        # A library that has left libc a function to call at exit must still be there then.
        if link.shared and b"__dso_handle" in link.globals:
            flags |= elf.DF_1_NODELETE
        self._tags.append((elf.DT_FLAGS_1, flags))

    def _pack_tags(self) -> bytes:
        tags = list(self._tags)
        for output, address_tag, size_tag in self._listed:
            tags.append((address_tag, output.address))
            if size_tag:
                tags.append((size_tag, output.size))
        return b"".join([elf.DYNAMIC_TAG.pack(tag, value) for tag, value in [*tags, (elf.DT_NULL, 0)]])


def _plain_name(symbol: Symbol) -> bytes:
    return symbol.name if symbol.export is None else symbol.export.name


def _stands_at_its_plt_entry(link: Link, symbol: Symbol) -> bool:
    return symbol.plt_is_address and (not link.shared or symbol.bound_here)


def _visibility(link: Link, symbol: Symbol) -> int:
    """A library would not see a program's copy of a variable that it reaches directly, so forbid copies."""
    piece = symbol.piece
    if link.shared and symbol.bound_here and piece is not None and piece.section.flags & elf.SHF_WRITE:
        return elf.STV_PROTECTED
    return symbol.visibility


def _pack_relocation(link: Link, word: Word) -> bytes:
    symbol = word.symbol.dynamic_number if word.form == BY_NAME else 0
    return elf.RELOCATION.pack(word.piece.address + word.offset, word.type, symbol, word_value(link, word))


def _hash_table(hashes: list[int], first: int, bucket_count: int) -> bytes:
    """A Bloom filter, the first symbol of each bucket, and each symbol's hash with bit 0 ending a bucket."""
    bloom = [0] * (1 << (len(hashes) // 8).bit_length())
    buckets = [0] * bucket_count
    chain = []
    for position, value in enumerate(hashes):
        bloom[value // 64 % len(bloom)] |= 1 << value % 64 | 1 << (value >> _BLOOM_SHIFT) % 64
        bucket = value % bucket_count
        buckets[bucket] = buckets[bucket] or first + position
        is_last = position + 1 == len(hashes) or hashes[position + 1] % bucket_count != bucket
        chain.append(value & ~1 | is_last)
    layout = Struct(f"<4I{len(bloom)}Q{bucket_count + len(chain)}I")
    return layout.pack(bucket_count, first, len(bloom), _BLOOM_SHIFT, *bloom, *buckets, *chain)


def _version_hash(name: bytes) -> int:
    value = 0
    for byte in name:
        value = (value << 4) + byte
        value = (value ^ (value & 0xF0000000) >> 24) & 0x0FFFFFFF
    return value
