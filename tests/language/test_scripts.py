"""Script forms, run on each backend. Expected output is computed by Python."""

import math
import subprocess

import pytest

import asmx

FORMS = """
@label factorial { @cmp $ecx, 1; @jle done; @mul $eax, $ecx; @dec $ecx; @jmp factorial
done: }
@label show { @system 4 }
@label down { @dec $esi; @jnz down; @inc $edi }
@label spin { @dec $rbx; @jnz spin }
@label leave { @return 7 }
@function seven { @goto leave }
@label outer { @call seven; @push $eax; @goto show; @push "back"; @goto show }
@function main(int argc, char[] argv) {
  @push $r13; @system 3; @push ""; @system 4
  @mov $ecx, 10; @mov $eax, 1; @goto factorial; @push $eax; @goto show
  @add 0x1ffffffff, 3; @push $eax; @push $edx; @system 4; @system 4
  @mov $ebx, 47; @div $ebx, 5; @push $edx; @push $ax; @system 3; @system 4
  @sub 100, $ebx, 3; @push $al; @push 1; @pop; @system 4
  @mov $esi, 1000; @goto down; @push $edi; @system 4
  @mov $rbx, 50000000; @goto spin
  @mov $imm1, 0x123456789; @mov $ax, $imm1; @push $ax; @system 4; @push $imm1; @system 4
  @cmp $eax, $eax; @push "kept "; @system 3; @jz outer
  @mode 2; @call sizeof(uint16); @push $eax; @system 4
  @system 1; @push "never"; @system 4
};
"""
PRINTED = (
    f"0\n{math.factorial(10):#010x}\n{2:#010x}\n{2:#010x}\n{47 // 5}{47 % 5:#010x}\n{50:#010x}\n"
    f"{1000:#010x}\n"
    f"{0x6789:#010x}\n0x123456789\nkept {7:#010x}\nback\n{2:#010x}\n"
)


def run(source, directory, **settings):
    path = directory / "script"
    path.write_bytes(asmx.compile(source, **settings))
    path.chmod(0o755)
    done = subprocess.run([path], capture_output=True, text=True, timeout=60)
    return done.returncode, done.stdout, done.stderr


@pytest.mark.parametrize("backend", ["native", "c", "llvm"])
def test_forms(backend, tmp_path):
    assert run(FORMS, tmp_path, backend=backend) == (0, PRINTED, "")


LEAVING = {
    "library": "@jmp labs",
    "qualified": "@lea $rax, [own]; @jmp libc::labs\nown:",
    "conditional": "@test $rdi, $rdi; @js labs",
    "register": "@jmp 1f; @ud2\n1: @lea $rax, [negate]; @jmp $rax",
    "variable": "@jmp pointer",
    "inside": "@lea $rax, [own]; @jmp $rax; @ud2\nown: @neg $rdi; @mov $rax, $rdi",
}


@pytest.mark.parametrize("backend", ["native", "llvm"])
def test_a_block_that_jumps_out_of_its_function_is_forgotten(backend, tmp_path):
    source = "@include libc\n@function naked negate { @mov $rax, $rdi; @neg $rax; @ret }\n"
    source += "@section data { pointer: ptr(&negate) }\n"
    calls = ""
    for number, (name, body) in enumerate(LEAVING.items(), 1):
        source += (
            f"@label {name}_block {{ {body}\n}}\n@function naked {name} {{ @goto {name}_block; @ret }}\n"
        )
        calls += f"@call {name}(-{number}); @push $rax; @system 3\n"
    source += f'@label all {{ {calls} }}\n@function main {{ @goto all; @push "."; @system 3; @system 1 }}'
    assert run(source, tmp_path, backend=backend) == (0, "123456.", "")


def test_built_in_calls_keep_other_registers(tmp_path):
    source = """@function main { @mov $ecx, 5; @call calloc(4, 8); @add $rcx, [$rax + 24]; @call free($rax)
      @call get_seconds(); @cmp $rax, 60; @adc $ecx, 0; @push $ecx; @system 3 }"""
    assert run(source, tmp_path) == (0, "6", "")


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ("@function main { @system 4 }", "nothing pushed"),
        ("@function main { @div 1, 0 }", "by zero"),
        ("@label f { @goto f; @nop }\n@function main { @goto f }", "nested deeper"),
    ],
)
def test_errors_at_run_time(source, message, tmp_path):
    status, _, errors = run(source, tmp_path)
    assert status == 1
    assert message in errors


@pytest.mark.parametrize(
    ("statement", "message"),
    [
        ("@store $mm0, uint8 [1]", "pinsrw"),
        ("@storeft $xmm0, float32 [1]", "movss"),
        ("@load $eax, $mm0", "pextrw"),
        ("@mode 1", "@syscall"),
        ("@system 9", "1, 3 or 4"),
        ("@goto nowhere", "`nowhere` is not defined"),
        ("@call free($ax)", "whole address"),
    ],
)
def test_refusals(statement, message):
    with pytest.raises(asmx.AsmxError, match=message) as caught:
        asmx.compile(f"@function main {{\n{statement}\n}}")
    assert caught.value.diagnostics[0].location.line == 2


def test_real_instructions_keep_their_meaning():
    source = "@function pub f(n: i64) -> i64 { @mov $rax, $rsp; @push $ax; @sub $rax, $rsp; @add $rax, n }"
    assert asmx.jit(source + "\n@function g { @pop }").f(40) == 42


def test_imported_and_nested_blocks_print_in_order_with_libc(tmp_path):
    (tmp_path / "a.asmx").write_text('@label a { @push "a"; @system 3 }\n@function main { @ud2 }')
    source = """@include libc
      @import "a.asmx" as a;
      @function main { @label b { @call printf("b"); @goto a }
        @goto b; @push true; @system 3; @call printf("c"); @system 1 }"""
    assert run(source, tmp_path, include_directories=[str(tmp_path)]) == (0, "ba1c", "")
