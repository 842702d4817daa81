"""Holes against the relocations of GNU as, and what a match tells the lifter."""

import subprocess

import pytest
from elftools.elf.elffile import ELFFile

from asmx.backends.x86_64.encoder import encode
from asmx.diagnostics import Problem
from asmx.isa.instruction import Immediate, Instruction, Memory
from asmx.isa.matcher import match
from asmx.isa.printing import format_instruction
from asmx.isa.registers import RAX, REGISTERS, RIP
from tests.support.gas_lines import gas_bytes
from tests.support.holes import filled

AX, EAX, AL, R9, XMM1 = (REGISTERS[name] for name in ("ax", "eax", "al", "r9", "xmm1"))
NAME = Immediate(0, 1)
GOT = Memory(RIP, 0, 1, modifier="GOTPCREL")
SYMBOLIC = [
    Instruction("mov", [NAME, RAX]), Instruction("mov", [NAME, EAX]), Instruction("mov", [NAME, AX]),
    Instruction("mov", [NAME, AL]), Instruction("movabs", [NAME, R9]), Instruction("push", [NAME]),
    Instruction("add", [NAME, R9]), Instruction("shl", [NAME, EAX]),
    Instruction("movabs", [Memory(None, 0, 1), AL]), Instruction("mov", [Memory(None, 0, 1), AL]),
    Instruction("lea", [Memory(R9, 0, 1), EAX]), Instruction("lea", [Memory(R9, 0, 1), RAX]),
    Instruction("mov", [Memory(EAX, 0, 1), RAX]), Instruction("movl", [Immediate(7), Memory(RIP, 0, 1)]),
    Instruction("movq", [NAME, Memory(RIP, 0, 1)]),
    Instruction("pshufd", [Immediate(1), Memory(RIP, 0, 1), XMM1]),
    Instruction("pfadd", [Memory(RIP, 0, 1), REGISTERS["mm0"]]),
    *(Instruction(name, [GOT, each]) for name in ("mov", "test", "sub", "lea") for each in (R9, EAX, AX)),
    Instruction("test", [RAX, GOT]), Instruction("sub", [RAX, GOT]), Instruction("movq", [GOT, XMM1]),
    Instruction("cmpq", [Immediate(0), GOT]), Instruction("push", [GOT]),
    Instruction("call", [GOT], indirect=True), Instruction("jmp", [GOT], indirect=True),
]  # fmt: skip
# The numbers of R_X86_64_8, 16, 32, 32S and 64, by size and sign; and of R_X86_64_PC32.
ABSOLUTE = {(1, False): 14, (2, False): 12, (4, False): 10, (4, True): 11, (8, False): 1}
PC32 = 2


def test_holes_are_where_gnu_as_puts_relocations(tmp_path):
    ours, start = [], 0
    for instruction in SYMBOLIC:
        encoding = encode(instruction)
        for hole in encoding.holes:
            field = instruction.fields()[hole.field]
            if hole.pc_relative:
                kind = hole.got_relocation if field.modifier else PC32
                ours.append((start + hole.offset, kind, hole.offset - len(encoding.code)))
            elif field.symbol:
                ours.append((start + hole.offset, ABSOLUTE[hole.size, hole.signed], 0))
        start += len(encoding.code)
    source = "".join(format_instruction(instruction) + "\n" for instruction in SYMBOLIC)
    subprocess.run(["as", "-o", tmp_path / "x.o"], input=source.encode(), check=True)
    with (tmp_path / "x.o").open("rb") as file:
        relocations = ELFFile(file).get_section_by_name(".rela.text").iter_relocations()
        assert sorted(ours) == sorted((r["r_offset"], r["r_info_type"], r["r_addend"]) for r in relocations)


@pytest.mark.parametrize("prefixes, name", [((), "jmp"), ((), "jnz"), (("bnd",), "jle"), (("ds",), "jc")])
def test_a_jump_has_both_lengths(prefixes, name):
    jump = Instruction(name, [Memory(None, 0x1000)], prefixes)
    encoding = encode(jump)
    near, far = gas_bytes([f"{' '.join(prefixes)} {name} .+{distance}" for distance in (0x10, 0x1000)])
    assert (filled(encoding.short, jump, 0xFF0), filled(encoding, jump)) == (near, far)


@pytest.mark.parametrize(
    "prefixes, name", [((), "call"), ((), "loop"), ((), "jrcxz"), (("{disp32}",), "jmp")]
)
def test_other_branches_have_one(prefixes, name):
    assert encode(Instruction(name, [Memory(None, 0, 1)], prefixes)).short is None


def test_a_descriptor_call_has_a_relocation_and_no_displacement():
    call = Instruction("call", [Memory(RAX, 0, 1, modifier="TLSCALL")], indirect=True)
    encoding = encode(call)
    assert [encoding.code] == gas_bytes([format_instruction(call)])
    assert [hole.size for hole in encoding.holes] == [0]


@pytest.mark.parametrize(
    "instruction, meaning",
    [
        (Instruction("sall", [EAX]), "shl eax, 1"),
        (Instruction("shld", [RAX, R9]), "shld r9, rax, cl"),
        (Instruction("movzbl", [AL, EAX]), "movzx eax, al"),
        (Instruction("imul", [Immediate(5), R9]), "imul r9, r9, 5"),
        (Instruction("cmplesd", [XMM1, XMM1]), "cmpsd xmm1, xmm1, 2"),
        (Instruction("stosq", []), "stos [rdi], rax"),
        (Instruction("fsubp", []), "fsubrp st(1), st(0)"),
        (Instruction("setnae", [AL]), "setb al"),
        (Instruction("inb", [Memory(REGISTERS["dx"])]), "in al, dx"),
        (Instruction("inc", [Memory(None, 0, index=RAX, size=-4)], intel=True), "inc [rax*1]"),
        (Instruction("lea", [R9, Memory(RAX, index=REGISTERS["rsp"])], intel=True), "lea r9, [rsp+rax*1]"),
    ],
)
def test_a_match_has_no_trace_of_the_spelling(instruction, meaning):
    found = match(instruction)
    assert format_instruction(Instruction(found.form.mnemonic, found.operands, intel=True)) == meaning


@pytest.mark.parametrize(
    "name, operands, intel, line",
    [
        ("inc", [Memory(RAX, size=2)], False, "incw (%rax)"),
        ("incq", [Memory(RAX, size=2)], False, "incq (%rax)"),
        ("mov", [Memory(RAX, size=8), EAX], False, "mov (%rax), %eax"),
        ("movzx", [Memory(RAX, size=2), EAX], False, "movzwl (%rax), %eax"),
        ("fld", [Memory(RAX, size=8)], False, "fldl (%rax)"),
        ("movups", [Memory(RAX, size=4), XMM1], False, "movups (%rax), %xmm1"),
        ("inc", [Memory(RAX, size=-2)], True, "incw (%rax)"),
        ("mov", [EAX, Memory(RAX, size=-8)], True, "mov (%rax), %eax"),
    ],
)
def test_a_variables_type_gives_the_size_when_nothing_else_does(name, operands, intel, line):
    assert [encode(Instruction(name, operands, intel=intel)).code] == gas_bytes([line])


def test_a_variable_of_a_size_that_has_no_form_is_refused():
    with pytest.raises(Problem, match="no form for a variable of 4 bytes"):
        match(Instruction("push", [Memory(RAX, size=4)]))
