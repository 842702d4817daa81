"""The text of AsmX: layout, comments, numbers and strings, and what errors say about them."""

import struct

import pytest

import asmx
from tests.support.gas_lines import gas_bytes
from tests.support.object_comparison import our_object, section_bytes

PLAIN = "@fn naked f {\n  @mov $1, %eax\nagain:\n  @lea 8(%rax, %rbx), %rcx\n  @jmp again\n}\n"
ONE_LINE = "@fn naked f { @mov $1, %eax; again: @lea 8(%rax, %rbx), %rcx; @jmp again; }"
LAYOUTS = {
    "byte order mark": "\ufeff" + PLAIN,
    "CRLF": PLAIN.replace("\n", "\r\n"),
    "tabs": PLAIN.replace(" ", "\t"),
    "no final newline": PLAIN.rstrip(),
    "brace on the next line": PLAIN.replace(" {", "\n{"),
    "open parenthesis": PLAIN.replace("(%rax, ", "(%rax, ; the base\n\n      "),
    "first line for the shell": "#!/usr/bin/env asmx\n" + PLAIN,
    "capitals": PLAIN.replace("@mov", "@MOV").replace("%eax", "%EAX").replace("%rbx", "%Rbx"),
    "comments in any script": PLAIN.replace("\n", ' ; привет 你好 שלום 🙂 " {\n'),
    "comments that touch": PLAIN.replace("%eax", "%eax; one").replace("%rcx", "%rcx;; @ret"),
    "block comments": PLAIN.replace("$1,", "/* ; */ $1, /* } */").replace("again:", "/*\n@ret\n*/ again:"),
    "one line": ONE_LINE,
}
VALUES = {
    "1_000": 1000, "0xFF_ff": 65535, "0b1010": 10, "0o17": 15, "'A'": 65, "'\\n'": 10, "'é'": 0xE9, "0": 0,
    "1 + 2 * 3": 7, "1 << 2 + 1": 8, "1 | 2 & 0": 1, "6 & 2 == 2": 0, "1 ^ 3 | 4": 6, "-7 / 2": -3,
    "10 - 3 - 2": 5, "2 > 1": 1, "!5 || ~0 && 2": 1, "(1 << 200) >> 198": 4, "-8 >> 1": -4, 'len("é")': 2,
    "-7 % 2": -1, "sizeof(u16)": 2, "-0x8000_0000_0000_0000": -(1 << 63),
}  # fmt: skip
# The statement, the text at which the caret starts, and words of the message or its hint.
MISTAKES = [
    ("mov $1, %rax", "mov", "write `@mov`"),
    ("local x: u8", "local", "write `@local`"),
    (".byte 1", ".byte", "ends in .s"),
    ("@mvo $1, %rax", "mvo", "did you mean `mov`?"),
    ("@mov $1, %rxa", "%rxa", "did you mean `%rax`?"),
    ("@mov $1 %rax", "%rax", "expected `,` or the end of the statement"),
    ("@mov $1, rax", "rax", "written `%rax`"),
    ("@mov [rax], %rbx", "[", "`@function` takes Intel's"),
    ("@mov $010, %eax", "010", "`0o10` for octal"),
    ("@mov $10h, %al", "10h", "write `0x10`"),
    ("@mov $1_, %al", "1_", "not a number"),
    ("@mov $256, %al", "@mov", "out of range"),
    ("@nop ; @ret", ";", "could separate two statements"),
    ("@nop ; }", ";", "could separate two statements"),
    ("@nop # note", "#", "a comment starts with `;`"),
    ("@mov $1, %eax // note", "//", "a comment starts with `;`"),
    ('@syscall(1, 1, "abc', '"abc', "no closing quote"),
    ('@syscall(1, "a\\q")', "\\q", "unknown escape"),
    ('@syscall(1, "\\ud800")', "\\ud800", "not a Unicode character"),
    ("@mov $\u20131, %eax", "\u2013", "en dash"),
    ("@mov (%rax+8), %ebx", "+", "`8(%rbx, %rcx, 4)`"),
    ("@local n: i32 = 5", "=", "`@local sum: u64`"),
    ("@include <stdio.h>", "<", "`@include libc`"),
    ("n: u32 5", "5", "`count: u64(7)`"),
    ('@print "hi"', "print", "unknown instruction `print`"),
    ("@db 0x90", "db", "only in a `@section`"),
    ("@mov %xmm0, %rax", "mov", "use `movq`"),
    ("@mov 1, 2", "@mov", "a number has `$`"),
    ("again: @jmp Again", "Again", "did you mean `again`?"),
    ("@mov $status.size, %eax", "status", "not defined"),
    ('"x": @ret', '"x"', "expected a name"),
]


def section_of(text, name):
    return section_bytes(our_object(text, "x.asmx"))[name]


def errors_in(text):
    with pytest.raises(asmx.AsmxError) as caught:
        asmx.compile(text, "obj")
    return caught.value.diagnostics


@pytest.mark.parametrize("name", LAYOUTS)
def test_layout_does_not_change_the_bytes(name):
    expected = gas_bytes(["mov $1, %eax; 1: lea 8(%rax, %rbx), %rcx; jmp 1b"])
    assert [section_of(LAYOUTS[name], ".text")] == expected


def test_numbers_and_expressions_are_those_of_c():
    data = section_of(f"@section data {{ values: i64({', '.join(VALUES)}) }}", ".data")
    assert dict(zip(VALUES, struct.unpack(f"<{len(VALUES)}q", data), strict=True)) == VALUES


def test_floats():
    data = section_of("@section data { values: f64(1.5, -2e-3, 1_0.2_5, 3) }", ".data")
    assert data == struct.pack("<4d", 1.5, -2e-3, 10.25, 3)


def test_escapes():
    data = section_of(r"""@section data { s: str("\n\t\r\0\\\"\'\xff1\u00e9\U0001F642; /*") }""", ".data")
    assert data == b"\n\t\r\0\\\"'\xff1" + "é🙂; /*\0".encode()


@pytest.mark.parametrize(("statement", "place", "words"), MISTAKES)
def test_a_mistake_is_one_error_at_its_place(statement, place, words):
    (error,) = errors_in(
        f"@fn main {{\n{statement}\n}}\n" if "}" not in statement else f"@fn main {{\n{statement}"
    )
    assert words in f"{error.message} {error.hint}"
    assert (error.location.line, error.location.column) == (2, statement.index(place) + 1)


@pytest.mark.parametrize(
    ("statement", "words"), [("@mov $eax, $-1", "needs no `$`"), ("@push qword 5", "a size before a number")]
)
def test_an_intel_number_is_never_taken_for_memory(statement, words):
    (error,) = errors_in(f"@function main {{\n{statement}\n}}\n")
    assert words in f"{error.message} {error.hint}"


def test_independent_errors_are_all_reported_without_what_follows_from_them():
    text = '@section data { s: str("\\q") }\n@fn main {\n@mov &s, %rax\n@add $1\n@mov $1 %al\n@jmp gone\n}\n'
    assert [error.location.line for error in errors_in(text)] == [1, 4, 5, 6]


def test_the_caret_stands_under_the_word_after_tabs_and_wide_characters():
    (error,) = errors_in("@fn main {\n\t/* 你 */ @mov $1, %rxa\n}\n")
    assert str(error).splitlines()[1:3] == ["   2 |  /* 你 */ @mov $1, %rxa", "     | " + " " * 19 + "^^^^"]
