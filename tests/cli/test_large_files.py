"""A large source is scanned a block at a time, and read again where its text is needed."""

import subprocess
import tracemalloc
from random import Random

import pytest

from asmx import AsmxError, driver
from asmx.frontend.files import is_large
from asmx.options import Options

PADDING = ";; " + "x" * (2 << 20) + "\n"


def run(tmp_path, text):
    path = tmp_path / "large.asmx"
    path.write_bytes(("\ufeff" + PADDING + text).replace("\n", "\r\n").encode())
    return subprocess.run(["asmx", path], capture_output=True, text=True)


def test_its_macros_expand(tmp_path):
    assert run(tmp_path, "@macro give(n) { @return n }\n@fn main { @give 7 }\n").returncode == 7


def test_its_errors_show_their_lines(tmp_path):
    errors = run(tmp_path, "@fn main {\n  @mvo $1, %eax\n}\n").stderr
    assert "large.asmx:3:4: error: unknown instruction `mvo`\n   3 |   @mvo $1, %eax\n" in errors


def test_a_change_during_the_build_is_an_error(tmp_path):
    path = tmp_path / "large.asmx"
    path.write_text(PADDING + "@fn main {}\n")
    files = driver.read_files([str(path)], lazily=True)
    path.write_text(PADDING + "@fn main { @nop }\n")
    with pytest.raises(AsmxError, match="changed while it was being built"):
        driver.build(files, Options())


@pytest.mark.parametrize("line_end", ["\n", "\r\n", "\r"])
def test_statements_that_cross_blocks_give_the_bytes_of_gnu_as(tmp_path, line_end):
    random = Random(1)
    pieces = [
        "vpmaddubsw 0x{:x}(%rdi,%rcx,2), %ymm12, %ymm13\n",
        "a{0}: nop; .long {0} /* .byte 1\n.byte 2\n" + " " * 60 + "\n*/ .byte 3\n",
        ".byte '\n, {} & 7\n",
        "jmp 1f; .skip {} & 255\n1:\n",
    ]
    lines = [random.choice(pieces).format(number) for number in range(60_000)]
    lines[30_000] = "/*\n" + "ret\n" * 200_000 + "*/\n"
    text = "".join(lines) + "ret"
    (tmp_path / "plain.s").write_text(text + "\n")
    (tmp_path / "large.s").write_bytes(text.replace("\n", line_end).encode())
    assert is_large(str(tmp_path / "large.s"))
    for command in (
        "as plain.s -o theirs.o", "asmx large.s --emit obj -o ours.o",
        "objcopy -O binary theirs.o", "objcopy -O binary ours.o",
    ):  # fmt: skip
        subprocess.run(command.split(), cwd=tmp_path, check=True)
    assert (tmp_path / "ours.o").read_bytes() == (tmp_path / "theirs.o").read_bytes()


def test_a_list_goes_on_across_blocks(tmp_path):
    data = "@section data {\n  table: u8[5001](\n" + ("1," + " " * 70 + "\n") * 5000 + "9)\n}\n"
    assert run(tmp_path, data + "@fn main { @movzbl table+5000(%rip), %ecx; @return %rcx }\n").returncode == 9


def test_its_text_is_never_held_whole(tmp_path):
    path = tmp_path / "large.s"
    path.write_text(("nop # " + "x" * 1000 + "\n") * 40_000)
    files = driver.read_files([str(path)], lazily=True)
    tracemalloc.start()
    try:
        driver.build(files, Options(emit="obj"))
        assert tracemalloc.get_traced_memory()[1] < path.stat().st_size / 2
    finally:
        tracemalloc.stop()


def test_utf_16_is_named(tmp_path):
    path = tmp_path / "large.asmx"
    path.write_text(PADDING + "@fn main {}\n", encoding="utf-16")
    with pytest.raises(AsmxError, match="is UTF-16"):
        driver.build(driver.read_files([str(path)], lazily=True), Options())
