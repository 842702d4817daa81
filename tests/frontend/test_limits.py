"""Past each limit of docs/limits.md comes an error with a place."""

import pytest

import asmx
from asmx.driver import read_files
from asmx.ir.sources import MAX_SOURCE_BYTES


def in_main(body):
    return f"@fn main {{\n{body}\n}}\n"


DOUBLINGS = "".join(f"@const S{at + 1} = S{at} + S{at}\n" for at in range(60))
TOO_MUCH = {
    "nested.asmx": (in_main(f"@mov ${'-' * 500}1, %eax"), "limit of 200"),
    "shift.asmx": (in_main("@mov $1 << (1 << 40), %eax"), "between 0 and 4096"),
    "product.asmx": (in_main("@mov $(1 << 4000) * (1 << 4000), %eax"), "limit of 4096 bits"),
    "digits.asmx": (in_main(f"@mov ${'9' * 5000}, %eax"), "at most 4096 digits"),
    "blocks.asmx": (in_main("@if 1 {\n" * 1100 + "}\n" * 1100), "limit of 1000"),
    "recursion.asmx": ("@macro m() { @m }\n" + in_main("@m"), "limit of 1000"),
    "count.asmx": (in_main("@repeat i, 1 << 40 { @nop }"), "10,000,000 statements"),
    "cycle.asmx": ("@const A = B\n@const B = A\n" + in_main("@mov $A, %eax"), "A -> B -> A"),
    "string.asmx": (f'@const S0 = "a"\n{DOUBLINGS}@section data {{ s: str(S60) }}', "limit of 1 MiB"),
    "data.asmx": ("@section data { s: u8[2000000000](1) }", "limit of 512 MiB"),
    "recursion.s": (".macro m\nm\n.endm\nm\n", "limit of 1000"),
    "deep.s": (".if 1\n" * 16 + ".rept 100001\n.rept 0\n.endr\n.endr\n" + ".endif\n" * 16, "100,000 uses"),
    "growing.s": (".if 1\n" * 16 + f".rept 9000\nnop /*{' ' * 1000}*/\n.endr\n" + ".endif\n" * 16, "8 MiB"),
    "count.s": (".rept 1 << 40\nnop\n.endr\n", "10,000,000 statements"),
    "blocks.s": (".if 1\n" * 5000 + ".endif\n" * 5000, "limit of 1000"),
    "fill.s": (".fill 1 << 40, 8, 1\n", "limit of 512 MiB"),
    "cycle.s": ("a = b\nb = a\n.long a\n", "depends on itself"),
    "prefixes.s": ("rep " * 1000 + "ret", "more than 14 prefixes"),
}


@pytest.mark.parametrize("name", TOO_MUCH)
def test_too_much_is_refused_at_its_line(name):
    text, words = TOO_MUCH[name]
    with pytest.raises(asmx.AsmxError) as caught:
        asmx.compile(text, "obj", name=name)
    (error,) = caught.value.diagnostics
    assert words in error.message
    assert error.location.file == name


def test_a_huge_file_is_refused_unread(tmp_path):
    with (tmp_path / "huge.s").open("wb") as file:
        file.truncate(MAX_SOURCE_BYTES + 1)
    with pytest.raises(asmx.AsmxError, match="limit of 1 GiB"):
        read_files([file.name])
