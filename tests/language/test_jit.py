"""`asmx.jit`, judged by what Python, NumPy and ctypes compute."""

import array
import ctypes
import gc
import mmap
import struct
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest

import asmx

INTEGERS = [f"{letter}{bits}" for letter in "ui" for bits in (8, 16, 32, 64)]


@pytest.fixture(scope="module")
def lib():
    same = [
        f"@fn pub same_{type}(x: {type}) -> {type} {{ @return x }}\n"
        for type in [*INTEGERS, "f32", "f64", "ptr"]
    ]
    return asmx.jit(
        "".join(same)
        + """
        @include libc
        @fn pub whole(x: i8) -> i64 { @mov %rdi, %rax }
        @fn pub poke(p: ptr, value: u8) { @mov %sil, (%rdi) }
        @fn pub length(text: ptr) -> u64 { @call strlen(text) }
        @fn pub apply(f: ptr, x: i64) -> i64 { @call f(x) }
        @fn pub naked bare { @lea (%rdi, %rsi), %rax; @ret }
        @fn hidden { }
        """
    )


def mappings():
    for line in Path("/proc/self/maps").read_text().splitlines():
        span, access = line.split()[:2]
        yield range(*(int(end, 16) for end in span.split("-"))), access


@pytest.mark.parametrize("type", INTEGERS)
def test_integers_are_range_checked(lib, type):
    same = getattr(lib, f"same_{type}")
    limits = np.iinfo(f"{'u' * (type[0] == 'u')}int{type[1:]}")
    for value in (limits.min, limits.max, np.int8(5), True):
        assert same(value) == value
    for value in (limits.min - 1, limits.max + 1, 10**5000):
        with pytest.raises(OverflowError, match=f"argument 1 of same_{type}"):
            same(value)


def test_a_narrow_argument_fills_its_register(lib):
    assert lib.whole(-3) == -3


def test_floats(lib):
    assert lib.same_f64(0.1) == 0.1
    assert lib.same_f32(0.1) == float(np.float32(0.1))
    assert lib.same_f64(3) == lib.same_f64(np.float32(3)) == 3.0
    with pytest.raises(OverflowError):
        lib.same_f32(1e300)


@pytest.mark.parametrize(
    ("name", "arguments", "message"),
    [
        ("same_i64", (), r"same_i64\(x: i64\) -> i64 takes 1 argument, not 0"),
        ("same_i64", (1.5,), "argument 1 .*float"),
        ("same_f64", ("1.5",), "expected a number, not str"),
        ("poke", (None, "x"), "argument 2 of poke"),
        ("same_ptr", ("text",), "encode it"),
        ("same_ptr", (np.float64(1),), "expected a buffer"),
        ("same_ptr", (np.zeros(8)[::2],), "not contiguous"),
        ("same_ptr", (np.zeros((2, 3)).T,), "not contiguous"),
        ("bare", (1,) * 7, "at most 6"),
    ],
)
def test_wrong_arguments(lib, name, arguments, message):
    with pytest.raises(TypeError, match=message):
        getattr(lib, name)(*arguments)


def test_buffers_are_passed_in_place(lib):
    buffers = [
        bytearray(4),
        array.array("i", [0]),
        np.zeros((2, 2), np.uint8),
        mmap.mmap(-1, 8),
        ctypes.c_int(),
    ]
    for buffer in [*buffers, memoryview(bytearray(9))[3:]]:
        assert lib.poke(buffer, 7) is None
        assert bytes(memoryview(buffer))[0] == 7
    buffers[0].append(1)  # no view of it is left


def test_other_pointers(lib):
    frozen = np.frombuffer(b"abc\0", np.uint8)
    number = ctypes.c_int()
    assert lib.length(frozen) == lib.length(b"abc") == 3
    assert lib.same_ptr(frozen) == frozen.ctypes.data
    assert lib.same_ptr(np.zeros(0)) != 0
    assert [lib.same_ptr(each) for each in (None, 5, np.uint64(6), ctypes.c_void_p(7))] == [0, 5, 6, 7]
    assert (
        lib.same_ptr(ctypes.pointer(number)) == lib.same_ptr(ctypes.byref(number)) == ctypes.addressof(number)
    )
    assert lib.apply(lib.same_i64, 9) == 9
    assert lib.apply(ctypes.CFUNCTYPE(ctypes.c_int64, ctypes.c_int64)(lambda x: x * x), 9) == 81


def test_a_function_without_a_list_takes_integers(lib):
    assert lib.bare(50, -92) == -42


@pytest.mark.parametrize("convention", ["", "win64"])
def test_many_mixed_arguments(convention):
    types = ["i8", "f32", "u16", "f64", "i32", "f64", "i64", "u8", "f32", "i16", "u32"]
    formats = dict(zip(types, "bfHdidqBfhI", strict=True))
    values = [-3, 1.5, 60000, -2.25, -70000, 1e100, -(1 << 60), 200, 0.75, -9, 1 << 31]
    listed = ", ".join(f"a{at}: {type}" for at, type in enumerate(types))
    copies = "".join(
        f"@mov &a{at}, %rax; @mov (%rax), %rax; @mov %rax, {8 * at}(%rdx)\n" for at in range(len(types))
    )
    lib = asmx.jit(
        f"@fn pub {convention} f({listed}, out: ptr) -> f64 {{ @mov out, %rdx\n{copies} @return a3 }}"
    )
    out = bytearray(8 * len(types))
    assert lib.f(*values, out) == -2.25
    assert [struct.unpack_from(formats[type], out, 8 * at)[0] for at, type in enumerate(types)] == values


def test_win64_arguments_arrive_in_its_registers():
    lib = asmx.jit("@fn pub naked win64 f(a: i64, b: i64) -> i64 { @mov %rcx, %rax; @sub %rdx, %rax; @ret }")
    assert lib.f(50, 8) == 42


def test_python_survives_functions_that_lose_its_registers():
    wreck = "".join(f"@mov $1, %{register}\n" for register in ("rbx", "r12", "r13", "r14", "r15"))
    assert asmx.jit(f"@fn main {{ {wreck} @return 5 }}").main() == 5
    with pytest.warns(asmx.AsmxWarning, match="changes %r"):
        lib = asmx.jit(f"@fn pub f(x: i64) -> i64 {{ {wreck} @return x }}")
    assert lib.f(6) == 6


def test_names(lib):
    assert "poke" in dir(lib)
    assert not {"hidden", "strlen"} & set(dir(lib))
    with pytest.raises(AttributeError, match="did you mean `length`"):
        lib.lenght(b"")
    with pytest.raises(AttributeError, match="`pub`"):
        lib.hidden()


def test_memory_lives_as_long_as_a_callable_and_is_never_writable_code():
    count = asmx.jit("@section data { n: u64(0) }\n@fn pub count() -> u64 { @inc n; @return n }").count
    gc.collect()
    assert [count(), count()] == [1, 2]
    address = count.address
    assert [access for span, access in mappings() if address in span] == ["r-xp"]
    del count
    assert not [access for span, access in mappings() if address in span and "x" in access]


def test_threads_compile_and_call_at_once():
    def work(number):
        lib = asmx.jit("@fn pub f(x: i64) -> i64 { @imul $K, %rdi, %rax }", defines={"K": number})
        return sum(lib.f(x) for x in range(100))

    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(work, range(24))) == [4950 * number for number in range(24)]


def test_gas_files_export_their_global_functions():
    assert asmx.jit(".globl f\nf: jmp labs@PLT\n", name="f.s").f(-4) == 4


@pytest.mark.parametrize(
    ("source", "settings", "message"),
    [
        ("@fn pub f { @mvo %eax, %ebx }", {}, "mov"),
        ("@extern g\n@fn pub f { @call g }", {}, "`g`"),
        ("", {"backend": "c"}, "native backend"),
        ("+", {"name": "a.b"}, "takes assembly"),
    ],
)
def test_errors(source, settings, message):
    with pytest.raises(asmx.AsmxError, match=message):
        asmx.jit(source, **settings)
