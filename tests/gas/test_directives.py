"""Hand-written files: the object is that of GNU as, or the file is refused with the cause."""

from pathlib import Path

import pytest

import asmx
from tests.support.linking import object_bytes
from tests.support.object_comparison import assert_same_as_gas, contents, our_object, section_bytes

HERE = Path(__file__).parent
CASES = HERE.joinpath("directive_cases.txt").read_text().splitlines()
INTEL = ".intel_syntax noprefix; "
REFUSED = {
    ".globel main": "did you mean `.globl`",
    ".code16": "only 64-bit code",
    ".text -1": "cannot be negative",
    ".largecomm a, 8": "must be `.local`",
    ".byte 256": "does not fit",
    '.byte "a"': "a string cannot stand here",
    ".long 09": "octal",
    ".float 1e39": "too large",
    ".double 1 + 2": "not a float",
    ".quad !-0x10000000000000000": "at most 64 bits",
    ".quad 1 << 64": "between 0 and 63",
    ".octa 1 << 63": "sign is unsure",
    ".sleb128 0xffffffffffffffff": "does not fit",
    ".fill 1, , 0": "expected a value",
    ".code64 nop": "takes 0 arguments",
    ".section (.text)": "needs double quotes",
    "global _start": "NASM's syntax",
    "@fn main": "ends in .asmx",
    "a: nop; a: nop": "defined twice",
    ".equiv a, 1; .equiv a, 2": "defined twice",
    "jmp 1b": "there is no `1:` before",
    "a: .p2align 4; b: .rept b - a; .endr": "expected a constant integer",
    "a: jmp a; b: .if b - a; .endif": "expected a constant integer",
    ".rept 2; nop": "has no `.endr`",
    ".endif": "belongs to no block",
    ".macro m a:req; .endm; m": "needs a value for `a`",
    ".macro m a; .endm; m 1 2": "in double quotes",
    '.error "too old"': "too old",
    '.include "absent.s"': "cannot find `absent.s`",
    "nop; nop; .org 1": "negative",
    "1.5: nop": "expected",
    ".byte 1,": "expected a value",
    ".macro m a, b; .endm; m 1\f2": "a form feed",
    '.section t, "awT"; .cfi_startproc; .cfi_endproc': "thread-local section",
    '.section m, "aM", @progbits, 8; .subsection 1': "cannot have subsections",
    ".lcomm a, 0; .globl a": "of no size",
    INTEL + "a: nop; b: x = a + (b - a); add edx, x": "a value, or the memory",
    ".type a, @gnu_unique_object; .type a, @function": "an object already",
    ".fill 2,": "expected a value",
    ".sleb128 -2 * -1": "sign is unsure",
    ".uleb128": "at least 1 argument",
    '.section , "a"': "expected a section's name",
    ".comm a, 4; .local a": "has made global",
    ".weak a; .comm a, 4": "both weak and common",
    ".lcomm a, 4; .lcomm a, 4": "defined twice",
    ".long &a": "is AsmX",
    ".long sizeof(u8)": "is AsmX",
    '.ascii"a"': "needs a space",
    '.section .a, "ao", @progbits, f; nop': "`f` is not one",
    "010: nop": "starts with no 0",
    ".macro m a; .endm; m 1 \0": "unexpected character",
    ".long 1 || a": "needs numbers",
    "r = %rax; mov r r": "found `r`",
    ".symver a, f@V; .symver b, f@V": "another symbol already",
    ".quad !0x10000000000000000": "at most 64 bits",
    '.section .a, "aG", @progbits, (g), comdat': "part of a name",
    ".octa -0": "sign is unsure",
    ".octa -1 + 2": "sign is unsure",
    ".long 1 !! 2": "as `^`",
    ".quad 0x1_2_3_4": "no `_` in numbers",
    ".tfloat 1e99999": "too large",
    r".byte '\0'": "as the character `0`",
    r'.ascii "\19"': "neither octal nor hex",
    r'.ascii "\xg"': "neither octal nor hex",
    r'jmp "a\\b"': "backslash",
    "jbe'a' ==-2": "would join",
    "jmp %fs:8": "write `*`",
    ".balign 16,, 0x100000001": "most bytes to skip",
    ".section .symtab": "own tables",
    '.section .a, "a"; .section .a, "aw"': "other flags",
    '.section .a, "aG", @progbits, g': "comdat",
    ".if 0; a: .else; .endif": "overlooks",
    ".if 1; .else nop; .endif": "can follow this `.else`",
    ".macro m a; .endm; m b=1": "no parameter `b`",
    '.macro m a:req; .endm; m ""': "needs a value for `a`",
    ".macro m a; .endm; m http://a": "could start a comment",
    ".macro m 1a; .endm": "cannot be a parameter",
    ".irp; .endr": "takes a name",
    ".altmacro; .macro m a; .endm; m <1": "no closing quote or `>`",
    ".altmacro; .macro m a; .endm; m %b": "expected a constant integer",
    ".altmacro; .macro m; LOCAL a; nop; .endm; m": "cannot follow `LOCAL`",
    "r = %rax; .long r": "stands for a register",
    "push r; r = %rax": "has a meaning already",
    "b = 1; .eqv a, b": "with symbols is not supported",
    ".arch i386": "64-bit processor",
    ".arch .noavx512_vnni": "64-bit processor",
    ".nops -1": "from 0 to",
    "a = b + 1; b = 2; .nop a": "may overlook",
    INTEL + "mov eax, [offset a]": "in brackets is ambiguous",
    INTEL + "a: nop; b: mov eax, a + (b - a)": "or the memory at that address",
    INTEL + "mov eax, (n + 1) * 2; n = 1": "or the memory at that address",
    INTEL + "jmp far": "is a size, not a name",
    INTEL + ".long dword": "is a size, not a name",
    INTEL + "n = qword": "is a size, not a name",
    INTEL + "mov eax, not": "expected a value after `not`",
    INTEL + "mov eax, dword [rax]": "write `dword ptr`",
    INTEL + "push qword ptr 5": "a size before a number",
    INTEL + "mov eax, [rax - rbx]": "the register `rbx` cannot be part",
    INTEL + "mov eax, [$rdi]": "takes no `$`",
    INTEL + "push offset 1 & 3": "a number needs no `offset`",
    INTEL + "mov eax, ebx + 1": "the register `ebx` cannot be part",
    INTEL + "mov eax, [rax + dword]": "is a size, not a name",
}


@pytest.mark.parametrize("case", CASES, ids=lambda case: case[:40])
def test_directives_give_the_object_of_gnu_as(case):
    assert_same_as_gas(case + "\n")


@pytest.mark.parametrize("path", sorted(HERE.glob("samples/*.s")), ids=lambda path: path.stem)
def test_whole_files_give_the_object_of_gnu_as(path):
    assert_same_as_gas(path.read_text())


@pytest.mark.parametrize(("text", "cause"), REFUSED.items())
def test_a_refusal_is_one_located_error(text, cause):
    with pytest.raises(asmx.AsmxError) as caught:
        our_object(text)
    (error,) = caught.value.diagnostics
    assert cause in f"{error.message} {error.hint}"
    assert error.location.line == 1


@pytest.mark.parametrize(
    "text",
    [
        "n = b - a; p = n + 1; q = p; .long p, q; a: nop; b:\n",
        ".float 16777217, 16777219, 1.0000000596046447753906250000001; .double 9007199254740993\n",
    ],
)
def test_where_gnu_as_errs_the_bytes_are_those_of_clang(text):
    theirs = object_bytes(text, language="assembler", compiler="clang")
    assert section_bytes(our_object(text))[".text"] == section_bytes(theirs)[".text"]


@pytest.mark.parametrize("text", ["a: nop; n = a", "n = a + 1; a: nop"])
def test_another_name_has_the_traits_that_its_target_gets_later_as_with_clang(text):
    text += "; .type a, @function; .size a, 1\n"
    theirs = object_bytes(text, language="assembler", compiler="clang")
    assert contents(our_object(text)).symbols["n"] == contents(theirs).symbols["n"]


@pytest.mark.parametrize("strings", range(4))
def test_what_cannot_be_read_is_never_taken_for_the_name_of_a_register(strings):
    with pytest.raises(asmx.AsmxError, match="`1or` is not a number"):
        our_object('.ascii "text"\n' * strings + "v = %rax\npush 1or\n")


def test_included_text_and_bytes_are_found_beside_the_file(tmp_path):
    (tmp_path / "twice.inc").write_text(".macro twice v\n.byte \\v, \\v\n.endm\n")
    (tmp_path / "blob").write_bytes(b"abcdef")
    text = '.include "twice.inc"\ntwice 7\n.incbin "blob", 1, 3\n'
    assert section_bytes(our_object(text, str(tmp_path / "x.s")))[".text"] == b"\7\7bcd"


def test_a_count_of_zero_includes_the_rest_of_a_file(tmp_path):
    (tmp_path / "blob").write_bytes(b"abcdef")
    assert_same_as_gas(f'.incbin "{tmp_path}/blob", 2, 0\n')


def test_flags_that_a_usual_section_ignores_are_a_warning():
    with pytest.warns(asmx.AsmxWarning, match="other flags"):
        asmx.compile('.section .data, "awx"', "obj", name="x.s")


def test_a_file_for_the_preprocessor_is_not_assembled_without_it():
    with pytest.raises(asmx.AsmxError, match=r"x\.S:2:1: error: this file needs the C preprocessor"):
        our_object("nop\n#ifdef FAST\nret\n#endif\n", "x.S")
