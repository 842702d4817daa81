"""From a few hundred rows on, a shape is lowered by a note. The object is still that of GNU as."""

import pytest

from tests.support.object_comparison import assert_same_as_gas

MANY = "nop\n" * 300
CASES = {
    "a mnemonic becomes a macro": "ret\n.macro ret\nud2\n.endm\nret\n.purgem ret\nret",
    "a prefix becomes a macro": "lock incl (%rax)\n.macro lock a, b\nud2\n.endm\nlock incl (%rax)",
    "data": ".long 1\n.long -2\n.long -3\n.long a\n.long b\n.long a+4\n.long b+8\na: .long a\nb: .long b-1",
    "the widest data": ".quad 1\n.quad 0xffffffffffffffff\n.quad -1\n.quad -0x8000000000000000",
    "a name changes its value": "n = 1\n.byte n\n.byte n\nn = 2\n.byte n\nn = a\n.long n\n.long n\na:",
    "LEB128": ".uleb128 1\n.uleb128 300\n.uleb128 0xffffffffffffffff\n.sleb128 -1\n.sleb128 -300",
    "one operand in several places": "mov 8(%rax), %rbx\nimul $3, 16(%rax), %rbx\nmovl $5, 24(%rax)",
}


@pytest.mark.parametrize("case", CASES)
def test_the_object_is_that_of_gnu_as(case):
    assert_same_as_gas(MANY + CASES[case] + "\n")
