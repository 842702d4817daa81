"""Frames, expansions, warnings, and our code among gcc's."""

import ctypes
import subprocess
import sys
import zlib

import pytest

import asmx
from tests.support.linking import run, tool
from tests.support.loading import load_text

DATA = '@include libc\n@section data { s: str("abc") }\n'
WARNINGS = {
    "@fn pub f { @mov %rdi, %rbx }": "changes %rbx",
    "@fn pub f { @cpuid }": "changes %rbx",
    "@fn pub win64 f { @xorps %xmm6, %xmm6 }": "changes %xmm6",
    "@fn pub f uses(%rbx) { @mov %rdi, %rbx }": "",
    "@fn pub f { @push %rbx; @mov %rdi, %rbx; @pop %rbx }": "",
    "@fn pub f { @mov %edi, %ebx; @call exit(%ebx) }": "",
    "@fn pub f { @mov %edi, %ebx; @mov $60, %eax; @syscall }": "",
    "@fn pub win64 f { @mov &s, %rdi; @call puts(%rdi) }": "",
    "@fn pub main { @mov %rdi, %rbx }": "",
    "@fn f { @push %rax; @call puts }": "8 bytes off",
    "@fn pub naked f { @call puts; @ret }": "8 bytes off",
    "@fn f { @push %rax; @push %rax; @call puts }": "",
    "@fn f { @sub %rdi, %rsp; @call puts }": "",
    "@fn f { @syscall(1, 1, &s, 5) }": "writes 5 bytes",
    "@fn f { @call write(1, &s + 2, 3) }": "writes 3 bytes",
    "@fn f { @mov $1, %eax; @mov &s, %rsi; @mov $9, %edx; @syscall }": "writes 9 bytes",
    "@fn f { @syscall(1, 1, &s, sizeof(s)) }": "",
}


def command(*arguments, cwd):
    return subprocess.run([sys.executable, "-m", "asmx", *arguments], cwd=cwd, capture_output=True, text=True)


@pytest.mark.parametrize(("source", "words"), WARNINGS.items())
def test_warnings(source, words):
    found = [warning.message for warning in load_text(DATA + source).warnings]
    assert [words in message for message in found] == [True] * bool(words), found


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        ("@fn main { @push %rax; @mov $7, %ebp; @return %ebp }", (7, "")),
        ("@fn main { @xor %ebp, %ebp }", (0, "")),
        ('@include libc\n@fn pub _start { @call printf("%g", 1.5); @call exit(0) }', (0, "1.5")),
        (
            "@include libc\n@include libm\n@section data { x: f32(4.0) }\n"
            '@fn main { @call sqrt($x); @call printf("%g", %xmm0) }',
            (0, "2"),
        ),
    ],
)
def test_runs(source, expected, tmp_path):
    assert run(asmx.compile(source), tmp_path) == expected


def test_a_swap_is_one_instruction(tmp_path):
    (tmp_path / "f.o").write_bytes(asmx.compile("@fn f { @call f(%rsi, %rdi, 0) }", "obj"))
    lines = tool("objdump", "-d", "--no-show-raw-insn", tmp_path / "f.o").splitlines()
    mnemonics = [line.split()[1] for line in lines if "\t" in line]
    assert sorted(mnemonics) == sorted(["push", "mov", "xor", "xchg", "call", "leave", "ret"])


def test_shared_library(tmp_path):
    source = "@include libc\n@fn pub out -> i32 { @call fileno($libc::stdout) }"
    (tmp_path / "libours.so").write_bytes(asmx.compile(source, "shared"))
    assert ctypes.CDLL(str(tmp_path / "libours.so")).out() == 1
    text = "int out(void); int main(void) { return out() - 1; }"
    flags = [f"-L{tmp_path}", f"-Wl,-rpath,{tmp_path}", "-lours"]
    tool("gcc", "-x", "c", "-", *flags, "-o", tmp_path / "program", text=text)
    tool(tmp_path / "program")


def test_gcc_objects_and_static_zlib(tmp_path):
    text = '#include <zlib.h>\nlong sum(void) { return crc32(0, (const Bytef *)"abc", 3); }'
    tool("gcc", "-c", "-x", "c", "-", "-o", tmp_path / "sum.o", text=text)
    (tmp_path / "names.asmx").write_text("@include libc\n@extern sum\n")
    (tmp_path / "m.asmx").write_text(
        '@include "names.asmx"\n@fn main { @call sum(); @call printf("%ld", %rax) }'
    )
    archive = tool("gcc", "-print-file-name=libz.a").strip()
    assert command("m.asmx", "sum.o", archive, "-r", "-MD", "-o", "m", cwd=tmp_path).stderr == ""
    assert tool(tmp_path / "m") == str(zlib.crc32(b"abc"))
    assert "names.asmx" in (tmp_path / "m.d").read_text()
    assert command("m.asmx", "-r", cwd=tmp_path).stderr.startswith("m.asmx:2:")
    (tmp_path / "twice.asmx").write_text("\n\n@fn pub sum {}")
    assert "twice.asmx:3:" in command("m.asmx", "twice.asmx", "sum.o", archive, "-r", cwd=tmp_path).stderr


def test_impossible_relocation():
    with pytest.raises(asmx.AsmxError, match=r"(?s):2:.*--no-pie"):
        asmx.compile("@section data { t: u64[2] }\n@fn main { @mov t(, %rax, 8), %rax }")
