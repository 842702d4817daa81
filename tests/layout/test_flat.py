"""Bare bytes at an address equal what GNU as and ld make there."""

import subprocess

import pytest

from asmx.backends.x86_64.flat import flat_bytes
from asmx.diagnostics import AsmxError
from tests.support.loading import load_text
from tests.support.object_comparison import gas_object


def flat(text, address=0):
    return flat_bytes(load_text(text + "\n", name="x.s"), address)


@pytest.mark.parametrize("address", [0x401000, 0xFFFFFFFF81000000])
def test_labels_have_their_addresses(address, tmp_path):
    text = """
        .globl start
        start: lea table(%rip), %rax
        mov $table, %rcx
        call start
        jne start
        .p2align 4
        table: .quad start, table+8
        .long start-table
    """
    (tmp_path / "x.o").write_bytes(gas_object(text))
    command = ["ld", "--oformat=binary", "-e", "start", f"-Ttext={address:#x}", "x.o", "-o", "x"]
    subprocess.run(command, cwd=tmp_path, check=True)
    assert flat(text, address) == (tmp_path / "x").read_bytes()


@pytest.mark.parametrize("distance", [-200, -127, -126, 0, 129, 130, 0x1000])
@pytest.mark.parametrize("mnemonic", ["jmp", "jne", "call"])
def test_an_absolute_target_is_like_a_label_there(mnemonic, distance):
    assert flat(f"{mnemonic} {0x400000 + distance}", 0x400000) == flat(f"1: {mnemonic} 1b{distance:+}")


def test_alignment_follows_the_address():
    assert len(flat(".p2align 4", 0x1003)) == 13


@pytest.mark.parametrize(
    ("text", "address", "words"),
    [
        ("call missing", 0, "`missing` is not defined"),
        ("jmp 0x100000000", 0, "bytes away"),
        ("a: mov $a, %eax", 1 << 32, "does not fit"),
        ("a: mov a@GOTPCREL(%rip), %rax", 0, "needs a linker"),
        ("nop\n.data\n.byte 1", 0, "separate section `.data`"),
        ("nop", -1, "not between"),
    ],
)
def test_refusals(text, address, words):
    with pytest.raises(AsmxError, match=words):
        flat(text, address)
