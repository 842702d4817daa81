"""Writing and combining relocatable objects, judged by GNU's tools."""

import pytest

from asmx.elf import format as elf
from asmx.elf.combine import combine
from asmx.elf.objects import ObjectFile, Section
from asmx.elf.reader import read_object
from asmx.elf.writer import write_object
from tests.support.linking import MACHINES, checked, compiled, object_bytes, program, run, tool

SHARED = """
    extern "C" int puts(const char *);
    inline int next() { static int count; return ++count; }
    static int local = 10;
"""
FIRST = SHARED + 'int other(); int main() { puts("first"); next(); return other() + local + next(); }'
SECOND = SHARED + 'int other() { puts("second"); local += 10; return next() + local; }'


@pytest.mark.parametrize("machine", MACHINES)
def test_combined_objects_link_with_gcc_and_with_us(tmp_path, machine):
    inputs = [
        compiled(text, "-g", machine=machine, language="c++", compiler="clang") for text in (FIRST, SECOND)
    ]
    combined = combine(inputs, machine)
    path = checked(write_object(combined), tmp_path / "combined.o")
    tool(f"{machine}-linux-gnu-gcc", path, "-o", tmp_path / "gccs")
    for image in ((tmp_path / "gccs").read_bytes(), program([combined], machine)):
        assert run(image, tmp_path, machine) == (35, "first\nsecond\n")


def test_an_object_survives_reading_and_writing(tmp_path):
    original = object_bytes(FIRST, "-g", machine="x86_64", language="c++", compiler="clang")
    views = []
    for data in (original, write_object(read_object("first.o", original))):
        path = checked(data, tmp_path / "first.o")
        views.append((tool("objdump", "-dr", "--dwarf=info", path), tool("nm", "-S", path)))
    assert views[0] == views[1]


def test_symbols_in_any_order_and_more_sections_than_a_header_can_count(tmp_path):
    source = ObjectFile("many.o")
    for _ in range(elf.SHN_LORESERVE):
        source.add_section(Section(".bss", elf.SHT_NOBITS, elf.SHF_ALLOC | elf.SHF_WRITE))
    code = bytes.fromhex("e900000000 b807000000 c3")  # jmp seven; seven: mov $7, %eax; ret
    text = Section(".text", elf.SHT_PROGBITS, elf.SHF_ALLOC | elf.SHF_EXECINSTR, 1, code)
    home = source.add_section(text)
    source.symbols.add(b"main", elf.STT_FUNC, elf.STB_GLOBAL, home)
    text.add_relocation(1, 4, source.symbols.add(b"seven", elf.STT_FUNC, elf.STB_LOCAL, home, 5), -4)
    data = write_object(source)
    (tmp_path / "many.o").write_bytes(data)
    rows = [line.split() for line in tool("readelf", "-sW", tmp_path / "many.o").splitlines()[-2:]]
    assert [(row[4], row[6], row[7]) for row in rows] == [
        ("LOCAL", "65281", "seven"),
        ("GLOBAL", "65281", "main"),
    ]
    assert run(program([read_object("many.o", data)], libraries=()), tmp_path)[0] == 7
