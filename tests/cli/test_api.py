"""The arguments of `assemble` and `compile`, as a first-time caller passes them."""

import subprocess
from pathlib import Path

import pytest

import asmx
from tests.support.object_comparison import gas_object

ABSOLUTE_ADDRESSES = {
    "att": "movabs $x, %rax; mov $x+8, %rcx; mov $x, %edx; push $x; cmp $x, %rax; movq $x, (%rax); x:",
    "intel": "movabs rax, offset x; mov rcx, offset x+8; mov edx, offset x; push offset x; x:",
}


@pytest.mark.parametrize("syntax", ABSOLUTE_ADDRESSES)
def test_a_label_as_an_immediate_gets_the_bytes_of_gnu_as(syntax, tmp_path):
    text = ABSOLUTE_ADDRESSES[syntax]
    (tmp_path / "x.o").write_bytes(gas_object(".intel_syntax noprefix\n" * (syntax == "intel") + text + "\n"))
    command = ["ld", "--oformat=binary", "-e", "0", "-Ttext=0x401000", "x.o", "-o", "x"]
    subprocess.run(command, cwd=tmp_path, check=True)
    assert asmx.assemble(text.encode(), syntax, 0x401000) == (tmp_path / "x").read_bytes()


def test_movabs_stays_itself_at_a_fixed_address():
    source = "@fn naked main { @movabs &main, %rax }"
    assert "48 b8" in asmx.compile(source, "listing", pie=False)


@pytest.mark.parametrize(
    ("line", "syntax", "other"),
    [
        ("mov eax, 1", "att", "intel"),
        ("push rbp ; save it", "att", "intel"),
        ("mov $1, %eax", "intel", "att"),
        ("mov %eax, $1", "att", None),
        ("inc [rax]", "intel", None),
        ("nop; inc (%rax)", "att", None),
    ],
)
def test_a_line_in_the_other_syntax_gets_a_hint(line, syntax, other):
    with pytest.raises(asmx.AsmxError) as caught:
        asmx.assemble(line, syntax)
    hint = caught.value.diagnostics[0].hint
    assert f'syntax="{other}"' in hint if other else "syntax=" not in hint


def test_paths_and_single_values_are_taken_as_they_are_meant(tmp_path):
    (tmp_path / "part.asmx").write_text("@fn main { @return SIZE }")
    source, defines = '@include "part.asmx"', {"SIZE": 0x55}
    for where in (
        {"name": tmp_path / "x.asmx"},
        {"include_directories": tmp_path},
        {"include_directories": str(tmp_path)},
        {"include_directories": iter([tmp_path])},
    ):
        assert "b8 55 00 00 00" in asmx.compile(source, "listing", defines=defines, **where)


def test_bytecode_is_listed():
    assert "INC EAX" in asmx.compile("INC EAX", "listing", name="x.vvmc")


@pytest.mark.parametrize(
    ("source", "settings", "message"),
    [
        (Path("x.asmx"), {}, "read_bytes"),
        ("", {"define": {}}, "did you mean `defines`"),
        ("", {"defines": ["A=1"]}, "maps names to values"),
    ],
)
def test_a_wrong_argument_is_named(source, settings, message):
    with pytest.raises(TypeError, match=message):
        asmx.compile(source, **settings)


def test_a_warning_points_at_the_caller():
    with pytest.warns(asmx.AsmxWarning) as caught:
        asmx.compile("@fn pub f { @mov $1, %ebx }", "obj")
    assert caught[0].filename == __file__
