"""Lifted code has the shape of compiled code."""

import asmx
from asmx.ir.portable import ops
from asmx.ir.portable.model import INTERNAL
from asmx.isa.system_calls import system_calls
from tests.support.lifted_runs import lifted
from tests.support.linking import tool


def function(text, name="f"):
    module = lifted(".globl f\n" + text)
    return next(
        each for each in module.functions if each.name == name and each.signature.convention == INTERNAL
    )


def values(function, *wanted):
    return [each for block in function.blocks for each in block.instructions if each.op in wanted]


def test_only_live_registers_cross_a_call():
    callee = function("f: call g; mov %r9, %rax; ret\ng: lea (%r8,%r10), %r9; mov $1, %ecx; ret", "g")
    assert [each.name for each in callee.parameters] == ["r8", "r10"]
    assert len(callee.signature.results) == 1


def test_saves_and_spills_are_values():
    f = function(
        """f: push %rbp; mov %rsp, %rbp; push %rbx; sub $24, %rsp; mov %rdi, -24(%rbp); mov %esi, -28(%rbp)
        call rand; mov -28(%rbp), %ebx; add -24(%rbp), %rbx; add %rbx, %rax; mov -8(%rbp), %rbx; leave; ret"""
    )
    assert [each.name for each in f.parameters] == ["rdi", "rsi"]
    assert values(f, ops.LOAD, ops.STORE) == []


def test_a_jump_table_is_a_switch_on_the_index():
    f = function(
        """f: lea .Lt(%rip), %rdx; movslq (%rdx,%rdi,4), %rax; add %rdx, %rax; jmp *%rax
        .La: mov $5, %eax; ret
        .Lb: mov $9, %eax; ret
        .section .rodata; .Lt: .long .La-.Lt, .Lb-.Lt, .La-.Lt"""
    )
    assert [each.numbers for each in values(f, ops.SWITCH)] == [[0, 1, 2]]
    assert values(f, ops.LOAD) == []


def test_a_format_tells_the_arguments():
    f = function('f: lea .Ls(%rip), %rdi; jmp printf\n.section .rodata; .Ls: .string "%-*s 100%% %.2f"')
    assert [each.type.name for each in values(f, ops.CALL)[0].args[1:]] == ["i64", "i64", "i64", "f64"]


def test_a_divisor_that_the_compiler_knows_to_be_zero_gives_no_warning():
    text = """.globl f; f: lea a(%rip), %rax; lea b+8(%rip), %rdx; xor %ecx, %ecx; cmp %rax, %rdx; sete %cl
        mov $1, %eax; xor %edx, %edx; div %ecx; mov %edx, %eax; ret
        .data; a: .quad 1; b: .quad 1, 2"""
    tool("gcc", "-Wall", "-Werror", "-fsyntax-only", "-x", "c", "-", text=asmx.compile(text, "c", name="f.s"))


def test_system_call_numbers_are_those_of_the_kernel():
    calls = system_calls().values()
    for machine, pairs in [
        ("x86_64", [(each.name, each.number) for each in calls]),
        ("aarch64", [(each.aarch64_name, each.aarch64_number) for each in calls]),
    ]:
        checks = [f'_Static_assert(__NR_{name} == {number}, "{name}");' for name, number in pairs]
        text = "\n".join(["#include <asm/unistd.h>", *checks, ""])
        tool(f"{machine}-linux-gnu-gcc", "-fsyntax-only", "-x", "c", "-", text=text)
