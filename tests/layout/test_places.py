"""An Assembly knows where each row went, and the listing shows it."""

import random
import re

from asmx.backends.x86_64.assembler import assemble
from asmx.backends.x86_64.listing import render
from tests.support.loading import load_text
from tests.support.object_comparison import assert_same_as_gas, gas_object, section_bytes

MIXED = """\
start: jmp end
.data
.long 7
.text
.p2align 3
call elsewhere
.skip 200
.data
.ascii "abc"
.text
end: ret
"""


def test_rows_cover_their_sections_exactly():
    assembly = assemble(load_text(MIXED, name="x.s"))
    joined = {}
    for row in range(len(assembly.program)):
        section, offset, size = assembly.place(row)
        assert all(assembly.row_at(section, at) == row for at in range(offset, offset + size))
        name = assembly.object.sections[section].name
        joined[name] = joined.get(name, b"") + assembly.row_bytes(row)
    expected = section_bytes(gas_object(MIXED))
    assert (joined[".text"], joined[".data"]) == (expected[".text"], expected[".data"])
    assert assembly.row_at(1, 1 << 20) is None


def test_the_linker_is_told_where_a_relocation_was_written():
    target = assemble(load_text(MIXED, name="x.s")).object
    [(number, text)] = [each for each in enumerate(target.sections) if each[1].name == ".text"]
    assert str(target.locate_use(number, text.relocation_offset[0], "elsewhere")) == "x.s:6:6"
    assert target.locate_definition(target.symbols.names().index(b"end")).line == 11


def test_a_long_program_that_repeats_itself():
    """It is long enough for the table of recent instructions."""
    rng = random.Random(3)
    values = [0, 1, -1, 127, 128, -128, -129, 1 << 24, (1 << 24) + 1, -(1 << 31)]
    shapes = ["addl ${}, {}(%rsp)", "movq ${}, {}(%rax)", "mov {}(%rbp), %rcx", "push ${}", "ret"]
    assert_same_as_gas(
        "".join(rng.choice(shapes).format(*rng.choices(values, k=2)) + "\n" for _ in range(21_000))
    )


def listing(text, name):
    """Its lines, with runs of spaces made one."""
    return [re.sub(" +", " ", line).strip() for line in render(load_text(text, name=name)).splitlines()]


def test_listing_shows_every_line_and_abbreviates_data():
    assert listing("# \x1b note\nstart:\nmov $1, %eax\n.data\n.skip 100, 1\n.bss\n.skip 64\n", "x.s") == [
        "file x.s",
        "1 # \ufffd note",
        "section .text",
        "00000000 2 start:",
        "00000000 b8 01 00 00 00 3 mov $1, %eax",
        "4 .data",
        "section .data",
        "00000000 01 01 01 01 01 01 01 01 5 .skip 100, 1",
        "00000008 01 01 01 01 01 01 01 01",
        "00000010 01 01 01 01 01 01 01 01",
        "00000018 01 01 01 01 01 01 01 01",
        "00000020 ... 68 more bytes",
        "6 .bss",
        "section .bss",
        "00000000 64 zero bytes 7 .skip 64",
    ]


def test_listing_shows_what_a_line_became():
    text = "@macro two() {\n@nop\n@nop\n}\n@fn naked f {\n@mov &f, %rsi\n@two\n@ret\n}\n"
    lines = listing(text, "x.asmx")
    assert lines[lines.index("6 @mov &f, %rsi") :][1:6] == [
        "00000000 48 8d 35 f9 ff ff ff + lea f(%rip), %rsi",
        "7 @two",
        "00000007 90 + nop",
        "00000008 90 + nop",
        "00000009 c3 8 @ret",
    ]
