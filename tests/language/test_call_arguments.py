"""The order in which a call loads its arguments."""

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
