"""What the front end knows of the C library."""

import math
import subprocess
import sys

import pytest

import asmx


def test_constants_become_the_floats_that_libm_takes():
    library = asmx.jit("""
        @include libm
        @fn pub root -> f64 { @call sqrt(2) }
        @fn pub sine -> f32 { @call sinf(1.0) }
        @fn pub scaled -> f64 { @call ldexp(3, 4) }
        @fn pub widened(x: f32) -> f64 { @call sqrt($x) }
    """)
    assert library.root() == math.sqrt(2)
    assert library.sine() == pytest.approx(math.sin(1), rel=1e-6)
    assert library.scaled() == 48
    assert library.widened(6.25) == 2.5


def test_an_integer_register_is_not_passed_as_a_float():
    with pytest.raises(asmx.AsmxError, match="an integer where `f64` is wanted"):
        asmx.compile("@include libm\n@fn main { @call sqrt(%rax) }")


def test_a_name_of_a_library_that_is_not_included_names_the_library():
    with pytest.raises(asmx.AsmxError, match="add `@include libm`"):
        asmx.compile("@include libc\n@fn main { @call sqrt(2.0) }")


def test_a_shared_library_loads_imported_data(tmp_path):
    source = """
        @include libc
        @section rodata { text: str("hi") }
        @fn pub hello { @mov $libc::stdout, %rsi; @mov &text, %rdi; @call fputs }
    """
    path = tmp_path / "libhello.so"
    path.write_bytes(asmx.compile(source, emit="shared"))
    caller = "import ctypes, sys; ctypes.CDLL(sys.argv[1]).hello()"
    assert subprocess.run([sys.executable, "-c", caller, path], capture_output=True).stdout == b"hi"
