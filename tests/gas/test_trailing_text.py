"""What follows a directive that takes nothing must not be dropped."""

import pytest

import asmx


@pytest.mark.parametrize(
    "text",
    [
        ".pushsection .data\n.popsection nop",
        ".data\n.previous nop",
        ".if 1\n.endif nop",
        ".rept 1\n.endr nop",
        ".macro m\n.endm nop",
        ".macro m\n.exitm nop\n.endm\nm",
    ],
)
def test_it_is_an_error(text):
    assert asmx.compile(text.replace(" nop", ""), "obj", name="x.s").startswith(b"\x7fELF")
    with pytest.raises(asmx.AsmxError):
        asmx.compile(text, "obj", name="x.s")
