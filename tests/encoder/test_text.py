"""Through the front end: the faults that other assemblers are known for, and what errors say."""

from random import Random

import pytest

import asmx
from tests.support.encoding_check import against_gas
from tests.support.gas_lines import gas_bytes
from tests.support.instances import every_instance

KINDS_OF_FAULT = {
    "an address without a base stays absolute": [
        "add %gs:16, %r10",
        "movl $3, 0x2000",
        "mov %fs:0x2d0, %eax",
    ],
    "decimal is not hexadecimal": ["push $64", "mov 100(%rax), %bl", "ret $16"],
    "a one-byte displacement counts elements where the form says so": [
        "vpcompressb %ymm3, 32(%rsi){%k1}",
        "vpexpandw -64(%r8), %zmm4",
        "vcompresspd %zmm0, 1016(%rax)",
        "vmovups 128(%rdi), %zmm9",
        "vaddsd 24(%rax), %xmm1, %xmm2",
    ],
    "the accumulator has short forms": [
        "xor $7, %al",
        "test $0x1234, %ax",
        "sub $1000, %rax",
        "and $1, %eax",
    ],
    "the stack moves by eight unless a suffix says otherwise": [
        "push 16(%rbx)",
        "pop (%r9)",
        "push $0x7000",
        "pushw $0x7000",
        "push %fs",
        "pushf",
        "call *(%rax)",
    ],
    "REX.W is kept in both directions": [
        "movq %r8, %xmm9",
        "movq %xmm9, %r8",
        "movq %mm1, %rcx",
        "movd %rax, %xmm0",
    ],
    "conversions have their prefix and their W": [
        "vcvtsd2si %xmm1, %r9",
        "vcvttss2si (%rax), %rdx",
        "vcvtss2si %xmm1, %edx",
        "vcvtsi2ssq (%rax), %xmm1, %xmm2",
    ],
    "only an exchange that changes nothing is a nop": [
        "xchg %eax, %eax",
        "xchg %ax, %ax",
        "xchg %rax, %rax",
        "xchg %r8d, %eax",
    ],
    "AT&T's own names are known": [
        "lretw",
        "lretq $8",
        "cqto",
        "movswq %ax, %rax",
        "ljmp *(%rax)",
        "fistpll (%rax)",
    ],
    "compilers' padding and prefixes": [
        "rep ret",
        "data16 lea 0(%rip), %rdi",
        "rex64",
        "notrack jmp *%rdx",
        "outb %al, (%dx)",
    ],
}


@pytest.mark.parametrize("kind", KINDS_OF_FAULT)
def test_known_kinds_of_fault(kind):
    lines = KINDS_OF_FAULT[kind]
    assert [asmx.assemble(line) for line in lines] == gas_bytes(lines)


@pytest.mark.parametrize(
    "source",
    [
        *("jl done\n" + "nop\n" * count + "done: ret" for count in (126, 127, 128)),
        *("again: " + "nop\n" * count + "jmp again" for count in (126, 127)),
        "cmpw $300, next(%rip)\nnext: ret",
        "roundps $1, next(%rip), %xmm0\nnext: ret",
    ],
    ids=range(7),
)
def test_distances_count_from_the_end_of_the_instruction(source):
    assert [asmx.assemble(source)] == gas_bytes([source.replace("\n", ";")])


@pytest.mark.parametrize("syntax", ["att", "intel"])
def test_every_form_as_text(syntax):
    intel = syntax == "intel"
    outcome = against_gas(every_instance(Random(7), intel), intel)
    cases = [case for case in outcome.identical if "symbol" not in case.line]
    code = asmx.assemble("\n".join(case.line for case in cases), syntax=syntax)
    for case in cases:
        ours, code = code[: len(case.theirs)], code[len(case.theirs) :]
        assert ours == case.theirs, case.line
    assert code == b""


def test_intel_syntax_finds_the_index_wherever_it_stands():
    lines = ["lea rax, [rbx+rsp]", "vgatherdps xmm0, [xmm1+rax], xmm2", "vgatherdps xmm0, [xmm1+8], xmm2"]
    assert [asmx.assemble(line, syntax="intel") for line in lines] == gas_bytes(lines, intel=True)


def refusal(line, syntax="att"):
    with pytest.raises(asmx.AsmxError) as caught:
        asmx.assemble(line, syntax=syntax)
    (diagnostic,) = caught.value.diagnostics
    return f"{diagnostic.message}\n{diagnostic.hint}"


@pytest.mark.parametrize(
    "line, words",
    [
        ("mvo %eax, %ebx", "did you mean `mov`?"),
        ("vpadddd %xmm0, %xmm1, %xmm2", "did you mean `vpaddd`?"),
        ("pusha", "does not exist in 64-bit mode"),
        ("rdrandl %eax", "does not take the suffix `l`"),
        ("addb $1, %rdx", "means 8 bits, but `%rdx` has 64"),
        ("add %ax, %ecx", "differ in size"),
        ("addl $0x1ffffffff, %edx", "between -0x80000000 and 0xffffffff"),
        ("movb $256, (%rax)", "between -0x80 and 0xff"),
        ("and $0xffffffff, %rax", "sign-extended from 32 bits"),
        ("mov 0x80000000(%rax), %ebx", "does not fit in 32 signed bits"),
        ("inc (%rax)", "write `incb`, `incw`, `incl` or `incq`"),
        ("mov $0xffffffff, (%rax)", "nothing gives the size"),
        ("vcvtpd2ps (%rax), %xmm0", "`vcvtpd2psx` or `vcvtpd2psy`"),
        ("mov %rip, %rax", "can only be the base"),
        ("xor $3, $4", "cannot be an immediate"),
        ("mov (%rax), (%rbx)", "two operands in memory"),
        ("vpsrad %xmm3, %xmm4", "takes 3 operands, not 2\nthe valid forms are:\n  vpsrad xmm/m128, xmm, xmm"),
        ("push %eax", "the valid forms are:\n  push"),
        ("shl %bl, %eax", "always `%cl`"),
        ("mov %rax, %xmm0", "use `mov"),
        ("mov %ah, (%r8)", "`%ah` cannot be used with `%r8`, which needs a REX prefix"),
        ("movzbq %ch, %rax", "a 64-bit operation"),
        ("lea (%rax, %rsp), %rbx", "`%rsp` cannot be an index"),
        ("lea (%rax, %ebx), %rbx", "not the size of the base"),
        ("lea (%rip, %rax), %rbx", "cannot be used with an index"),
        ("lea (%rax, %rbx, 3), %rbx", "1, 2, 4 or 8"),
        ("lock add %eax, %ebx", "the destination must be in memory"),
        ("rep add %eax, (%rbx)", "a string instruction"),
        ("lodsb (%rdi)", "always `(%rsi)`"),
        ("addps %xmm16, %xmm0", "needs an AVX-512 form"),
        ("vaddps (%rax){1to8}, %zmm1, %zmm2", "write `{1to16}`"),
        ("vaddps %zmm0, %zmm1, %zmm2{%k0}", "cannot be a mask"),
        ("vaddps %zmm0, %zmm1, %zmm2{z}", "needs a mask"),
        ("vaddps {rz-sae}, %ymm0, %ymm1, %ymm2", "512 bits"),
        ("vmovaps %zmm0, (%rax){%k1}{z}", "the destination is in memory"),
        ("vpgatherdd (%rax, %zmm1), %zmm2", "needs a mask"),
        ("vpgatherdd %xmm1, (%rax, %xmm1), %xmm2", "is used twice"),
        ("xrelease lock addq $0x1000, %fs:0x1000(%eax, %ebx)", "the processor's limit is 15"),
    ],
)
def test_errors_name_the_cause(line, words):
    assert words in refusal(line)


@pytest.mark.parametrize(
    "line, words",
    [
        ("inc [rax]", "write `byte`, `word`, `dword` or `qword` before the address"),
        ("mov eax, qword [rax]", "write `dword`"),
        ("addl eax, 1", "a suffix of AT&T syntax"),
        ("add 1, eax", "Intel syntax puts it first"),
        ("shld [rax], 1", "shld r32/m32, r32, imm8"),
        ("mov ah, sil", "`ah` cannot be used with `sil`"),
    ],
)
def test_errors_speak_intel_syntax(line, words):
    assert words in refusal(line, "intel")


def test_intel_branches_through_memory_are_near_or_far_by_their_size():
    sizes = ["", "word ptr", "dword ptr", "fword ptr", "qword ptr"]
    lines = [f"{branch} {size} [rax]" for branch in ("jmp", "call") for size in sizes]
    assert [asmx.assemble(line, syntax="intel") for line in lines] == gas_bytes(lines, intel=True)
