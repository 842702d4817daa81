"""How a call loads its arguments."""

import pytest

import asmx
from tests.support.linking import run


def test_arguments_that_hold_each_other_up_are_all_loaded(tmp_path):
    text = """
        @include libc
        @section rodata { cells: i64(10, 20, 30, 40) }
        @fn main {
          @mov &cells, %rdx; @mov $1, %esi; @mov $2, %edi
          @call printf("%ld %ld %ld\\n", (%rdx, %rdi, 8), %esi, (%rdx, %rsi, 8))
          @mov &cells, %rdx; @mov $1, %esi; @mov $2, %edi
          @call show((%rdx, %rsi, 8), (%rdx, %rdi, 8), %esi, (%rdx))
        }
        @fn show(a: i64, b: i64, c: i64, d: i64) { @call printf("%ld %ld %ld %ld\\n", $a, $b, $c, $d) }
    """
    assert run(asmx.compile(text), tmp_path) == (0, "30 1 20\n20 30 1 10\n")


def test_a_part_of_the_stack_pointer_is_passed_as_it_was(tmp_path):
    text = """
        @include libc
        @fn main { @mov %rsp, %rbx; @call printf("%lu %lu %lu %d %d %d", %rbx, %esp, %sp, 1, 2, 3) }
    """
    _, printed = run(asmx.compile(text), tmp_path)
    whole, *parts = map(int, printed.split())
    assert parts == [whole % 2**32, whole % 2**16, 1, 2, 3]


@pytest.mark.parametrize("statement", ["@mov &x(%rip), %rax", "@call main(&x(, %rax, 8))"])
def test_an_address_with_registers_is_not_taken_for_its_memory(statement):
    with pytest.raises(asmx.AsmxError, match="ambiguous"):
        asmx.compile(f"@section data {{ x: u64(1) }}\n@fn main {{ {statement} }}", pie=False)
