"""Unwind tables and line tables say what those of GNU as say, and gdb can use them."""

import subprocess

import pytest

from asmx.backends.x86_64.assembler import assemble
from asmx.elf.writer import write_object
from tests.support.loading import load_file
from tests.support.object_comparison import assert_same_as_gas, gas_object, line_entries, our_object

C_PROGRAM = """\
#include <stdio.h>
static __thread int calls;
static int table[64];

__attribute__((noinline)) int weigh(int kind, int amount) {
    calls++;
    switch (kind) {
    case 0: return amount + table[amount & 63];
    case 1: return amount * 3;
    case 2: return printf("%d\\n", amount);
    case 3: table[kind] = amount; return 7;
    case 4: __builtin_abort();
    case 5: return amount / 5;
    }
    return 0;
}

int main(int count, char **words) {
    int total = 0;
    for (int i = 0; i < count * 3; i++)
        total += weigh(i % 4, total + 40 + !words);
    return total == calls;
}
"""

ASMX_PROGRAM = """\
@struct Point { x: i32, y: i32 }
@section data {
  primes: u16(2, 3, 5)
  origin: Point
}
@extern call_back

@fn pub inner(n: i64) -> i64 {
  @local twice: i64
  @lea (%rdi, %rdi), %rax
  @mov %rax, $twice
  @mov $twice, %rax
}

@fn pub main {
  @call call_back(&inner, 21)
  @xor %eax, %eax
}
"""

UNWINDING = """
.cfi_sections .eh_frame, .debug_frame
plain: .cfi_startproc
push %rbp
.cfi_def_cfa_offset 16
.cfi_offset 6, -16
.cfi_adjust_cfa_offset 8
.cfi_rel_offset 3, 0
.skip 100
.cfi_def_cfa_register 6
.cfi_remember_state
.skip 1000
.cfi_def_cfa 7, 8
.cfi_restore 3
.cfi_restore 70
.cfi_offset 70, -8
.cfi_offset 12, 16
.cfi_val_offset 13, -24
.skip 70000
.cfi_restore_state
.cfi_adjust_cfa_offset -8
.cfi_register 16, 2
.cfi_undefined 1
.cfi_same_value 14
.cfi_escape 0x2e, 0x10
ret
.cfi_endproc
"""
EXCEPTIONS = """
.cfi_startproc
.cfi_personality 0x9b, routine
.cfi_lsda 0x1b, table
nop
.cfi_endproc
.cfi_startproc simple
.cfi_signal_frame
.cfi_return_column 3
nop
.cfi_def_cfa 7, 8
.cfi_endproc
"""


def run(*command, folder=None):
    return subprocess.run(command, cwd=folder, capture_output=True, text=True, check=True, timeout=60).stdout


def compiled(folder, *command):
    (folder / "weigh.c").write_text(C_PROGRAM)
    return run(*command, "-S", "weigh.c", "-o", "-", folder=folder)


def gdb(folder, *commands):
    options = [word for command in commands for word in ("-ex", command)]
    return run("gdb", "-nx", "-batch", *options, "./program", folder=folder)


@pytest.mark.parametrize("text", [UNWINDING, EXCEPTIONS], ids=["instructions", "exceptions"])
def test_unwind_tables(text):
    assert_same_as_gas(text)


@pytest.mark.parametrize("options", ["-O0", "-O2 -fPIC", "-O2 -gdwarf-4"])
def test_gcc_output_with_debugging_information(options, tmp_path):
    text = compiled(tmp_path, "gcc", "-g", *options.split())
    assert_same_as_gas(text)
    assert line_entries(our_object(text)) == line_entries(gas_object(text)) != []


@pytest.mark.parametrize("compiler", ["gcc", "clang"])
def test_gdb_on_compiled_c(compiler, tmp_path):
    (tmp_path / "weigh.o").write_bytes(our_object(compiled(tmp_path, compiler, "-g", "-O0")))
    run("gcc", "weigh.o", "-o", "program", folder=tmp_path)
    session = gdb(tmp_path, "break weigh.c:9", "run", "backtrace")
    assert "weigh (kind=1, amount=80) at weigh.c:9" in session
    assert "weigh.c:21" in session


def test_gdb_on_asmx(tmp_path):
    (tmp_path / "main.asmx").write_text(ASMX_PROGRAM)
    (tmp_path / "back.c").write_text("long call_back(long (*f)(long), long n) { return f(n) + 1; }\n")
    assembly = assemble(load_file(str(tmp_path / "main.asmx")), debug=True)
    (tmp_path / "main.o").write_bytes(write_object(assembly.object))
    run("gcc", "-g", "main.o", "back.c", "-o", "program", folder=tmp_path)
    session = gdb(
        tmp_path, "break inner", "break main.asmx:11", "run", "continue", "next", "print twice",
        "print primes", "print origin", "backtrace",
    )  # fmt: skip
    assert "Breakpoint 1, inner (n=21)" in session
    assert "12\t  @mov $twice, %rax" in session
    assert "$1 = 42\n$2 = {2, 3, 5}\n$3 = {x = 0, y = 0}" in session
    frames = [line for line in session.splitlines() if line.startswith("#")]
    assert [frame.rpartition("/")[2].split()[-1] for frame in frames] == [
        "main.asmx:12",
        "back.c:1",
        "main.asmx:16",
    ]


def test_lines_of_a_macro_and_of_its_use():
    text = "@macro two() {\n@nop\n@nop\n}\n@fn naked f { @ret\n\n@two\n@ret }\n"
    entries = [entry.split()[1:3] for entry in line_entries(our_object(text, "x.asmx", True))]
    assert entries == [["5", "0"], ["7", "0x1"], ["2", "0x1"], ["3", "0x2"], ["8", "0x3"], ["-", "0x4"]]
