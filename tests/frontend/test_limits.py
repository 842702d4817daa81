"""Just below each limit a program builds, and past it comes an error with a place.

scripts/sweep_limits.py also tries the slow cases, and measures time and memory.
"""

import os

import pytest

import asmx
from asmx.driver import read_files
from asmx.frontend.unit import MAX_HELD_BYTES
from asmx.ir.sources import MAX_SOURCE_BYTES
from tests.support.limit_cases import QUICK, data, lines, main


def build(path, text):
    path.write_text(text)
    return asmx.compile(text, "obj", name=str(path), debug=True)


@pytest.mark.parametrize("name", [name for name, case in QUICK.items() if not case.refusal])
def test_much_is_built(name, tmp_path):
    assert build(tmp_path / name, QUICK[name].text()).startswith(b"\x7fELF")


@pytest.mark.parametrize("name", [name for name, case in QUICK.items() if case.refusal])
def test_too_much_is_refused_at_its_line(name, tmp_path):
    with pytest.raises(asmx.AsmxError) as caught:
        build(tmp_path / name, QUICK[name].text())
    (error,) = caught.value.diagnostics
    assert QUICK[name].refusal in error.message
    assert error.location.file == str(tmp_path / name)


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.asmx", '@include "pipe"'),
        ("a.asmx", data('a: embed("pipe")')),
        ("a.s", '.include "pipe"'),
        ("a.s", '.incbin "pipe"'),
    ],
)
def test_a_source_cannot_wait_for_a_pipe(name, text, tmp_path):
    os.mkfifo(tmp_path / "pipe")
    with pytest.raises(asmx.AsmxError, match=r":\d+: error: .* is not a regular file"):
        build(tmp_path / name, text)


def test_embedded_files_are_counted_as_they_are_read(tmp_path):
    with (tmp_path / "large").open("wb") as file:
        file.truncate(MAX_HELD_BYTES // 2 + 1)
    with pytest.raises(asmx.AsmxError, match=":3:4: error: strings and embedded files pass the limit"):
        build(tmp_path / "a.asmx", data('a: embed("large")\nb: embed("large")'))


def test_the_errors_of_one_line_share_its_text(tmp_path):
    with pytest.raises(asmx.AsmxError) as caught:
        build(tmp_path / "a.asmx", main("@mov $1 / 0, %eax; @mov $2 / 0, %eax"))
    first, second = caught.value.diagnostics
    assert first.location.text is second.location.text


def test_a_cycle_is_found_through_constants_that_are_settled_in_passing(tmp_path):
    with pytest.raises(asmx.AsmxError, match="A -> C2 -> A"):
        build(tmp_path / "a.asmx", "@const A = C0 + C1 + C2\n" + lines("@const C# = 1", 2) + "@const C2 = A")


def test_a_huge_file_is_refused_unread(tmp_path):
    with (tmp_path / "huge.s").open("wb") as file:
        file.truncate(MAX_SOURCE_BYTES + 1)
    with pytest.raises(asmx.AsmxError, match="limit of 1 GiB"):
        read_files([file.name])
