"""Constants, structs, macros, includes and data, judged by ctypes, struct and Python's arithmetic."""

import ctypes
import random
import struct

import pytest

import asmx

SCALARS = ["u8", "i8", "u16", "i16", "u32", "i32", "u64", "i64", "f32", "f64", "ptr"]
FORMATS = dict(zip(SCALARS, "BbHhIiQqfdP", strict=True))
C_TYPES = {"u8": ctypes.c_uint8, "i16": ctypes.c_int16, "f32": ctypes.c_float, "ptr": ctypes.c_void_p}


def data_of(entries, rest=""):
    lib = asmx.jit(
        f"@section data {{ {entries} }}\n{rest}\n"
        "@fn pub start { @mov &x, %rax }\n@fn pub size { @mov $sizeof(x), %eax }"
    )
    return ctypes.string_at(lib.start(), lib.size())


def result_of(body, rest="", **settings):
    return asmx.jit(f"@fn pub f {{\n@xor %eax, %eax\n{body}\n}}\n{rest}", **settings).f()


def test_structs_have_the_layout_of_c():
    chance = random.Random(1)
    types, text, facts = dict(C_TYPES), "", {}
    for name in [f"S{number}" for number in range(20)]:
        members = [
            (f"m{at}", chance.choice(list(types)), chance.randint(1, 3)) for at in range(chance.randint(1, 4))
        ]
        text += f"@struct {name} {{ {', '.join(f'{m}: {type}[{count}]' for m, type, count in members)} }}\n"
        fields = [(member, types[type] * count) for member, type, count in members]
        types[name] = made = type(name, (ctypes.Structure,), {"_fields_": fields})
        facts[f"sizeof({name})"] = ctypes.sizeof(made)
        facts |= {f"{name}.{member}": getattr(made, member).offset for member, _ in fields}
    assert data_of(f"x: u64({', '.join(facts)})", text) == struct.pack(f"{len(facts)}Q", *facts.values())


@pytest.mark.parametrize("type", FORMATS)
def test_arrays(type):
    values = {"u": [1, 255], "i": [-128, 5], "f": [0.1, -1e-40, 3e38], "p": [0, 1 << 63]}[type[0]]
    packed = struct.pack(FORMATS[type] * len(values), *values)
    listed = ", ".join(map(str, values))
    assert data_of(f"x: {type}({listed})") == packed
    assert data_of(f"x: {type}[{2 * len(values)}]({listed})") == packed + bytes(len(packed))


def test_strings_and_files(tmp_path):
    assert data_of(r'x: str("a\n\x80\u00e9")') == b"a\n\x80" + "é\0".encode()
    (tmp_path / "blob").write_bytes(bytes(range(256)))
    assert data_of(f'x: embed("{tmp_path}/blob")') == bytes(range(256))


@pytest.mark.parametrize(
    ("body", "rest", "expected"),
    [
        ("@mov $A, %eax", "@const A = B * 2\n@const B = 1 + 2", 6),
        (
            "@repeat i, 5 { @repeat j, i { @add $i * j, %eax } }",
            "",
            sum(i * j for i in range(5) for j in range(i)),
        ),
        ("@if 1 > 2 { @mov $1, %eax } @else @if 2 > 1 { @mov $2, %eax } @else { @mov $3, %eax }", "", 2),
        ("@triple 1 + 1", "@macro triple(x) { @mov $x * 3, %eax }", 6),
        ("@m\n@m\n@jmp over\n@inc %eax\nover:", "@macro m { @jmp over\n@ud2\nover: @inc %eax }", 2),
        ("@down 10", "@macro down(n) { @if n > 0 { @add $n, %eax; @down n - 1 } }", 55),
    ],
)
def test_expansions(body, rest, expected):
    assert result_of(body, rest) == expected


def test_a_string_constant_fills_as_many_bytes_as_it_has():
    constants = '@const A = B + "c"\n@const B = "ab"\n@const N = sizeof(x)'
    assert data_of('x: u8(A, N, "d" + "e")', constants) == b"abc\x06de"


def test_a_recursion_may_count_through_hundreds_of_levels():
    macro = "@macro down(n, value) { @if n > -300 { @add value, %rax; @down n - 1, $n - 1 } }"
    assert result_of("@down 101, $101", macro) == sum(range(-299, 102))


@pytest.mark.parametrize(
    ("source", "hint"),
    [
        ('@include "libc"', "`@include libc`"),
        ("@include stdio.h", "no C headers"),
        ('@include "stdio.h"', "no C headers"),
        ("@fn main { @je nowhere }", "`nowhere:`"),
        ('@fn main { printf("hi") }', "`@call printf(...)`"),
        (".text", "ends in .s"),
        ("@global main", "`pub`"),
    ],
)
def test_habits_from_other_languages_get_a_hint(source, hint):
    with pytest.raises(asmx.AsmxError) as caught:
        asmx.compile(source, "obj")
    assert hint in caught.value.diagnostics[0].hint


def test_includes_are_read_once_and_see_definitions(tmp_path):
    (tmp_path / "a.asmx").write_text('@include "a.asmx"\n@const A = GIVEN + 1')
    settings = {"include_directories": [str(tmp_path)], "defines": {"GIVEN": 4}}
    assert result_of("@mov $A, %eax", '@include "a.asmx"\n@include "a.asmx"', **settings) == 5


def test_an_error_shows_the_chain_of_uses():
    with pytest.raises(asmx.AsmxError) as caught:
        asmx.compile("@macro a(x) { @inc x }\n@macro b { @a nowhere }\n@fn main { @b }")
    error = caught.value.diagnostics[0]
    assert [error.location.line, *(place.line for _, place in error.notes)] == [1, 2, 3]


def test_the_listing_shows_what_was_made():
    listing = asmx.compile("@fn main { @repeat i, 3 { @mov $i + 1, %al } }", "listing")
    assert all(f"b0 0{number}" in listing.lower() for number in (1, 2, 3))


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ("@macro m { @m }\n@fn main { @m }", "limit"),
        ("@fn main { @repeat 1 << 40 { @nop } }", "limit"),
        ("@const A = B\n@const B = A", "in terms of itself"),
        ("@struct S { s: S }", "in terms of itself"),
        ("@section data { x: u8(256) }", "256"),
        ("@section data { x: u8[1](1, 2) }", "more values"),
        ("@section data { x: u8, x: u8 }", "defined twice"),
    ],
)
def test_refusals(source, message):
    with pytest.raises(asmx.AsmxError, match=message):
        asmx.compile(source, "obj")
