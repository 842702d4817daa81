"""Compares our object files with those of GNU as, by what they mean to a linker."""

import io
import subprocess
import tempfile
from pathlib import Path
from typing import NamedTuple

from elftools.elf.elffile import ELFFile

from asmx.backends.x86_64.assembler import assemble
from asmx.elf.writer import write_object
from tests.support.loading import load_text

_TABLES = ("SHT_NULL", "SHT_RELA", "SHT_SYMTAB", "SHT_STRTAB")
_FREE_IN_FORM = (".debug_line", ".debug_line_str", ".note.GNU-stack", ".comment")


class Contents(NamedTuple):
    sections: dict[str, tuple]
    relocations: dict[str, list[tuple]]
    symbols: dict[str, tuple]
    signatures: set[str]  # of groups


def gas_object(text: str) -> bytes:
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "gas.o")
        subprocess.run(["as", "-o", path], input=text.encode(), check=True)
        return path.read_bytes()


def gas_object_if_accepted(text: str) -> bytes | None:
    """Also None if GNU as never ends, as on some damaged macros, or warns that it drops a value."""
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "gas.o")
        command = ["timeout", "5", "as", "-o", path]
        result = subprocess.run(command, input=text.encode(), stderr=subprocess.PIPE)
        drops = b"out of range, ignored" in result.stderr or b"bignum; integer 0 assumed" in result.stderr
        return None if result.returncode or drops else path.read_bytes()


def our_object(text: str, name: str = "x.s", debug: bool = False) -> bytes:
    return write_object(assemble(load_text(text, name=name), debug).object)


def section_bytes(data: bytes) -> dict[str, bytes]:
    return {section.name: section.data() for section in ELFFile(io.BytesIO(data)).iter_sections()}


def contents(data: bytes) -> Contents:
    """Leaves out empty sections, comments, and the line table, which has many right forms."""
    file = ELFFile(io.BytesIO(data))
    sections = list(file.iter_sections())
    found = Contents({}, {}, {}, set())
    names = []
    for symbol in [each for table in file.iter_sections("SHT_SYMTAB") for each in table.iter_symbols()]:
        index, kind = symbol["st_shndx"], symbol["st_info"]["type"]
        place = sections[index].name if isinstance(index, int) else index
        names.append(place if kind == "STT_SECTION" else symbol.name)
        if kind not in ("STT_SECTION", "STT_FILE") and symbol.name not in ("", "_GLOBAL_OFFSET_TABLE_"):
            attributes = (kind, symbol["st_info"]["bind"], symbol["st_other"]["visibility"])
            found.symbols[symbol.name] = (place, symbol["st_value"], symbol["st_size"], *attributes)
    for section in sections:
        if section.name.removeprefix(".rela") in _FREE_IN_FORM or not section["sh_size"]:
            continue
        if section["sh_type"] == "SHT_RELA":
            found.relocations[section.name] = sorted(
                (each["r_offset"], each["r_info_type"], names[each["r_info_sym"]], each["r_addend"])
                for each in section.iter_relocations()
            )
        elif section["sh_type"] == "SHT_GROUP":
            found.signatures.add(names[section["sh_info"]])
        elif section["sh_type"] not in _TABLES:
            held = section["sh_size"] if section["sh_type"] == "SHT_NOBITS" else section.data()
            traits = [section[field] for field in ("sh_flags", "sh_addralign", "sh_type", "sh_entsize")]
            found.sections[section.name] = (*traits, sections[section["sh_link"]].name, held)
    return found


def assert_same_as_gas(text: str) -> None:
    ours, theirs = contents(our_object(text)), contents(gas_object(text))
    assert ours.sections == theirs.sections
    assert ours.relocations == theirs.relocations
    assert ours.symbols == theirs.symbols
    assert ours.signatures == theirs.signatures


def line_entries(data: bytes) -> list[str]:
    """The line table as binutils decodes it: file, line, address, view and whether it is a statement."""
    with tempfile.NamedTemporaryFile() as file:
        file.write(data)
        file.flush()
        dump = subprocess.run(["readelf", "-wL", "-W", file.name], capture_output=True, text=True, check=True)
    # readelf cannot apply the thread-local relocations of `.debug_info`, whoever made them.
    assert all("reloc type 21" in warning for warning in dump.stderr.splitlines()), dump.stderr
    rows = [line.split() for line in dump.stdout.splitlines()]
    return [
        " ".join([Path(row[0]).name, *row[1:]]) for row in rows if len(row) > 2 and row[2].startswith("0")
    ]
