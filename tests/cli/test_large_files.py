"""A large source is dropped from memory once it is scanned, and read again where its text is needed."""

import subprocess

import pytest

from asmx import AsmxError, driver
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
