"""What cannot be laid out is an error at its line."""

import pytest

from asmx.backends.x86_64.assembler import assemble
from asmx.diagnostics import AsmxError
from tests.support.loading import load_text

FAULTS = [
    ("1: .skip 127\nloop 1b", 2, "-129 bytes away"),
    ("jrcxz 1f\n.skip 128\n1:", 1, "128 bytes away"),
    ("1: .skip 256\n2: .byte 2b-1b", 2, "256 does not fit in 8 bits"),
    ("movb $2f-1f, %al\n1: .skip 300\n2:", 1, "does not fit in 8 bits"),
    ("add $2f-1f, %rax\n.bss\n1: .skip 0x80000000\n2:", 1, "does not fit in 32 bits"),
    ("nop\njmp .Lnowhere", 2, "`.Lnowhere` is not defined"),
    (".set a, b+1\n.set b, a+1\n.long a, b", None, "depends on itself"),
    ("a: b: nop\n.quad a+b", 2, "cannot be added"),
    ("a: nop\n.quad a*2", 2, "`*` needs numbers"),
    (".long 1/(2f-1f)\n1: 2:", 1, "division by zero"),
    ("a: nop\n.data\nb: .section .rodata\n.long a-b", 4, "cannot be subtracted"),
    ("a: .long a-elsewhere", 1, "cannot be subtracted"),
    (".uleb128 elsewhere", 1, "needs a number"),
    (".skip elsewhere", 1, "needs a number"),
    ("1: .skip 20\njmp 1b\n.skip 10-(.-1b)", 3, "negative"),
    ("1: .skip 2f-1b+1\n2:", 1, "does not settle"),
    (".bss\n.long 0\n.long 1", 3, "only zeros"),
    (".bss\n.quad elsewhere", 2, "only zeros"),
    (".bss\n.skip 4, 1", 2, "only zeros"),
    (".bss\n.skip 1<<50", 2, "limit of 64 TiB"),
    (".data\n.skip 1<<40", 2, "limit of 512 MiB"),
    (".data\n.skip (2f-1f)<<40\n1: .byte 0\n2:", 2, "limit of 512 MiB"),
    ("mov x@tpoff(%rip), %eax", 1, "not relative to %rip"),
    ("mov $x@GOTOFF, %eax", 1, "needs a field of 64 bits"),
    ("x: mov %fs:x@tpoff, %eax", 1, "needs a thread-local variable"),
    ("nop\n.cfi_def_cfa_offset 16", 2, "needs a `.cfi_startproc`"),
    (".cfi_startproc\nnop", 1, "has no `.cfi_endproc`"),
    (".cfi_startproc\n.cfi_offset 6, -3\n.cfi_endproc", 2, "not a multiple of 8"),
    (".cfi_startproc\n.cfi_restore_state\n.cfi_endproc", 2, "no `.cfi_remember_state`"),
    ('.file 1 "a.c"\n.loc 2 1\nnop', 2, "file number 2"),
]


def errors(text):
    with pytest.raises(AsmxError) as caught:
        assemble(load_text(text + "\n", name="x.s"))
    return caught.value.diagnostics


@pytest.mark.parametrize(("text", "line", "words"), FAULTS)
def test_fault(text, line, words):
    [error] = errors(text)
    assert words in error.message
    assert error.location.line == (line or error.location.line)


def test_independent_errors_are_all_reported_once():
    found = errors("movb $1, %rax\njmp .La\nmovl $.Lb, .Lc(%rip)\nloop 1f\n.skip 200\n1:")
    assert [error.location.line for error in found] == [1, 2, 3, 4]
