"""What cannot be lifted is an error at its line."""

import pytest

from asmx.diagnostics import AsmxError
from tests.support.lifted_runs import lifted


def errors(body):
    with pytest.raises(AsmxError) as raised:
        lifted(f".globl main\nmain:\n{body}\n")
    return [(each.location.line - 2, each.message) for each in raised.value.diagnostics]


@pytest.mark.parametrize(
    ("body", "line", "words"),
    [
        ("nop\nfldpi\nret", 2, "x87"),
        ("ret\nunused: fldpi", 2, "x87"),
        ("nop\n.byte 0x0f, 0x31\nret", 2, "data that is run"),
        ("jmp 0x1000", 1, "fixed address"),
        ("jmp 1f+1\n1: mov $1, %eax", 1, "no instruction starts"),
        ("jmp table\n.data\ntable: .quad 0", 1, "no instruction starts"),
        ("nop\nlea 8(%rip), %rax\nret", 2, "%rip"),
        ("nop\nmov %gs:0, %rax\nret", 2, "%gs"),
        ("nop\nmov %fs:0x10, %rax\nret", 2, "%fs"),
        ("mov $158, %eax\nsyscall\nret", 2, "system call 158"),
        ("push %rax\ncall swapcontext\npop %rcx\nret", 2, "swapcontext"),
        ("ret\n.data\n.long main", 3, "64-bit addresses"),
        ("lea puts@GOTPCREL(%rip), %rax\nret", 1, "GOTPCREL"),
        ("lretq", 1, "cannot be lifted"),
    ],
)
def test_refusal(body, line, words):
    [(found_line, message)] = errors(body)
    assert found_line == line
    assert words in message


def test_copies_of_shared_code_are_bounded():
    calls = "".join(f"call f{n}\n" for n in range(400))
    functions = "".join(f"f{n}: jmp .Lshared\n" for n in range(400))
    [(_, message)] = errors(f"{calls}ret\n{functions}.Lshared:\n" + "jz 1f\n1:\n" * 400 + "ret")
    assert "too many functions share" in message


def test_independent_errors_are_all_reported():
    assert [line for line, _ in errors("fldpi\nnop\nemms\nfldpi\nret")] == [1, 3, 4]
