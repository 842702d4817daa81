"""Symbols, Terms and relocations come out as they do from GNU as."""

import io
import itertools

import pytest
from elftools.elf.elffile import ELFFile

from tests.support.object_comparison import (
    assert_same_as_gas,
    contents,
    gas_object,
    our_object,
    section_bytes,
)

SYMBOLS = """
.globl exported, hidden, protected, shared, exported_alias
.weak weak, weak_undefined
.hidden hidden
.protected protected
.type chosen, @gnu_indirect_function
.type exported, @function
.comm common, 24, 8
.data
.quad 0
variable: shared: .quad 0
.size variable, 8
.section .rodata.str1.1, "aMS", @progbits, 1
.byte 0
merged: .string "ab"
.section .tbss, "awT", @nobits
.zero 4
per_thread: .zero 4
.text
nop
exported: hidden: protected: weak: local: chosen: .Ltemporary: nop
.size exported, .-exported
.set alias, local+1
.set alias_of_global, exported
.set alias_of_undefined, undefined
.set exported_alias, local
"""
NAMES = [
    "exported", "hidden", "protected", "weak", "weak_undefined", "local", "chosen", ".Ltemporary",
    "undefined", "variable", "shared", "merged", "common", "alias", "alias_of_global", "alias_of_undefined",
    "exported_alias",
]  # fmt: skip


@pytest.mark.parametrize(
    "use",
    [
        "jmp {}", "jne {}", "call {}", "lea {}(%rip), %rax", "movl $7, {}(%rip)", "mov ${}, %eax",
        "mov ${}, %rax", "mov {}(,%rcx,8), %rax", "movabs ${}, %rax", ".quad {}", ".long {}", ".word {}",
        ".byte {}", ".long {}-.", ".quad {}-.",
    ],
)  # fmt: skip
def test_every_use_of_every_kind_of_symbol(use):
    lines = [use.format(name + offset) for name, offset in itertools.product(NAMES, ["", "+1"])]
    assert_same_as_gas(SYMBOLS + "\n".join(lines) + "\n")


@pytest.mark.parametrize(
    "use",
    [
        "jmp {}@PLT", "call {}@PLT", "mov {}@GOTPCREL(%rip), %rax", "mov {}@GOTPCREL(%rip), %eax",
        "call *{}@GOTPCREL(%rip)", "lea {}@GOTPCREL(%rip), %rax", "cmpq $0, {}@GOTPCREL(%rip)",
        "movabs ${}@GOTOFF, %rax", ".quad {}@GOTOFF", ".long {}@GOTPCREL",
    ],
)  # fmt: skip
def test_modifiers(use):
    names = [name for name in NAMES if name != "merged" or "@PLT" not in use]  # nothing branches to a string
    assert_same_as_gas(SYMBOLS + "\n".join(use.format(name) for name in names) + "\n")


CASES = {
    "thread-local": SYMBOLS + """
        mov %fs:per_thread@tpoff, %eax
        movabs $per_thread@tpoff, %rax
        mov per_thread@gottpoff(%rip), %rax
        add elsewhere@gottpoff(%rip), %rax
        lea per_thread@tlsgd(%rip), %rdi
        lea per_thread@tlsld(%rip), %rdi
        mov per_thread@dtpoff+4(%rax), %eax
        lea per_thread@tlsdesc(%rip), %rax
        call *per_thread@tlscall(%rax)
        .quad per_thread@dtpoff
        .long per_thread@dtpoff, undefined
    """,
    "the large model": SYMBOLS + """
        .Lhere: lea .Lhere(%rip), %rbx
        movabs $_GLOBAL_OFFSET_TABLE_-.Lhere, %r11
        lea _GLOBAL_OFFSET_TABLE_(%rip), %rbx
        add $_GLOBAL_OFFSET_TABLE_, %rbx
        movabs $undefined@GOT, %rax
        movabs $undefined@PLTOFF, %rax
        movabs $undefined@GOTPLT, %rax
        mov $undefined@SIZE, %eax
        mov $variable@SIZE, %eax
    """,
    "local commons": ".local a, b\n.comm a, 3, 1\n.comm b, 16, 16\n.quad a, b+1\n.bss\n.skip 5\n",
    "local commons alone": ".local a\n.comm a, 8, 8\nincl a(%rip)\n",
    "sections by name": ".data\n.byte 1\n.quad .text+1, .data\n.text\nnop\nnop\n",
    "absolute targets": "call 0x1000\njmp 0x1000\nje 0x1000\n",
    "short branches": "1: loop 1b\njrcxz 2f\n.skip 127\n2: loop elsewhere\n",
    "a jump table": """
        .text
        .La: jmp .Lc
        .Lb: .skip 200
        .Lc: ret
        .section .rodata
        .Ltable: .long .La-.Ltable, .Lb-.Ltable, .Lc-.Ltable
        .long (.Lc-.La)/4, (.Lc-.Lb)*2+1, .Lb-.La-(.Lc-.Lb)
    """,
    "distances that are known early": """
        .data
        too_early = end - text
        text: .ascii "abc"
        end:
        length = . - text
        .skip 5
        fixed: .p2align 2
        aligned:
        .bss
        buffer: .skip 100
        room = . - buffer
        .text
        cmp $length, %eax
        cmp $too_early, %eax
        cmp $too_late, %eax
        cmp $room, %eax
        cmp $fixed-text, %eax
        cmp $aligned-text, %eax
        cmp $(end-text)/2, %eax
        mov length(%rax), %eax
        mov too_early(%rax), %eax
        1: call elsewhere
        cmp $.-1b, %eax
        jmp elsewhere
        cmp $.-1b, %eax
        too_late = end - text
    """,
    "sizes that depend on labels": """
        start: jmp middle
        .uleb128 end-start
        .sleb128 start-end
        .skip 100-(.-start), 0xcc
        middle: jne start
        .fill (middle-start)/10, 4, 7
        jne start
        .skip 510-(.-start)
        end: .word 0xaa55
        .data
        .uleb128 end-start, middle-start, 0xffffffffffffffff
        .sleb128 -64, -65, 63, 64
        .skip end-middle
    """,
    "fills": ".byte 1\n.p2align 3,0x90\n.byte 2\n.p2align 3,0xcc\n.data\n.byte 3\n.p2align 3\n.byte 4\n",
}  # fmt: skip


@pytest.mark.parametrize("name", CASES)
def test_same_as_gas(name):
    assert_same_as_gas(CASES[name])


def test_a_long_chain_of_definitions():
    chain = "".join(f".set a{number}, a{number + 1}+1\n" for number in range(3000))
    text = f".data\nstart: .long a0-start\n{chain}a3000:\n"
    assert section_bytes(our_object(text))[".data"] == (3004).to_bytes(4, "little")


def test_a_huge_zeroed_section_takes_no_memory():
    found = contents(our_object(".bss\n.skip 0x10000000000\nlast: .skip 8\n"))
    assert found.sections[".bss"][-1] == (1 << 40) + 8
    assert found.symbols["last"][1] == 1 << 40


def test_groups_are_named_by_their_signatures():
    text = '.section .text.f,"axG",@progbits,f,comdat\n.weak f\nf: ret\n.section .b,"aG",@progbits,g,comdat\n'
    file = ELFFile(io.BytesIO(our_object(text)))
    table = file.get_section_by_name(".symtab")
    signatures = [table.get_symbol(group["sh_info"]) for group in file.iter_sections("SHT_GROUP")]
    assert [symbol.name for symbol in signatures] == ["f", "g"]
    assert all(symbol["st_shndx"] != "SHN_UNDEF" for symbol in signatures)


def test_functions_and_variables_have_sizes():
    text = "@section data { primes: u16(2, 3, 5) }\n@fn naked f {\n@nop\n@ret\n}\n@fn naked g {\n@ret\n}\n"
    symbols = contents(our_object(text, "x.asmx")).symbols
    assert [symbols[name][2] for name in ("primes", "f", "g")] == [6, 2, 1]


def test_a_variables_type_does_not_size_a_record():
    lines = [
        f"{name}v(%rip)\n" for name in ("fldenv ", "fnstenv ", "fnsave ", "frstor ", "ljmp *", "lcall *")
    ]
    ours = our_object("@section data { v: u32 }\n@fn naked f {\n@" + "@".join(lines) + "}\n", "x.asmx")
    assert section_bytes(ours)[".text"] == section_bytes(gas_object("".join(lines)))[".text"]
