"""Programs without libraries."""

import io
import signal

import pytest
from elftools.elf.elffile import ELFFile

from asmx.elf.linker import LinkOptions, link, link_image
from tests.support.linking import MACHINES, assembled, checked, compiled, program, run, start, tool

HELLO = r"""
    .section .rodata
greeting: .asciz "Hello World\n"
    .text
    .globl main
main: .cfi_startproc
    push %rbp; .cfi_def_cfa_offset 16; .cfi_offset 6, -16; mov %rsp, %rbp; .cfi_def_cfa_register 6
    mov $1, %eax; mov $1, %edi; lea greeting(%rip), %rsi; mov $12, %edx; syscall
    xor %eax, %eax; leave; .cfi_def_cfa 7, 8; ret
    .cfi_endproc
"""
POINTERS = """
    static int one(void) { return 1; }
    int two(void) { return 2; }
    int (*const table[])(void) = {one, two};
    int value = 30, *volatile pointer = &value, zeroed[5000];
    extern int absent(void) __attribute__((weak));
    int main(void) {
        int (*const volatile *volatile functions)(void) = table;
        zeroed[4999] += 9;
        return functions[0]() + functions[1]() + *pointer + zeroed[4999] + (absent ? absent() : 0);
    }
"""


def segment_types(image):
    return [segment["p_type"] for segment in ELFFile(io.BytesIO(image)).iter_segments()]


@pytest.mark.parametrize("pie", [True, False])
def test_hello_world_is_small_and_repeatable(tmp_path, pie):
    image = program([assembled(HELLO)], libraries=(), pie=pie)
    assert run(image, tmp_path) == (0, "Hello World\n")
    assert len(image) < 1512
    assert image == program([assembled(HELLO)], libraries=(), pie=pie)
    assert ("Position-Independent Executable" in tool("readelf", "-h", tmp_path / "program")) == pie
    assert " T main" in tool("nm", tmp_path / "program")


@pytest.mark.parametrize("machine", MACHINES)
@pytest.mark.parametrize("pie", [True, False])
def test_pointers_work_without_an_interpreter(tmp_path, machine, pie):
    image = program([compiled(POINTERS, "-O1", "-fPIC", machine=machine)], machine, (), pie=pie)
    assert run(image, tmp_path, machine) == (42, "")
    assert "PT_INTERP" not in segment_types(image)


@pytest.mark.parametrize("libraries", [(), ("c",)])
def test_pointers_in_rodata_are_relocated_and_then_protected(tmp_path, libraries):
    table = ".section .rodata; table: .quad seven; .text; seven: mov $7, %eax; ret; .globl main; main: "
    assert run(program([assembled(table + "jmp *table(%rip)")], libraries=libraries), tmp_path)[0] == 7
    writer = assembled(table + "movb $0, table(%rip); ret")
    assert run(program([writer], libraries=libraries), tmp_path)[0] == -signal.SIGSEGV


@pytest.mark.parametrize("libraries", [(), ("c",)])
def test_ldd_and_strip_understand_a_program(tmp_path, libraries):
    path = checked(program([compiled(POINTERS, "-O1", "-fPIC")], libraries=libraries), tmp_path / "whole")
    assert ("libc.so.6" if libraries else "statically linked") in tool("ldd", path)
    tool("strip", path)
    assert run(path.read_bytes(), tmp_path) == (42, "")


@pytest.mark.parametrize("pie", [True, False])
def test_alignments_larger_than_a_page(tmp_path, pie):
    source = """
        .data; .byte 1; .balign 0x4000; a: .byte 2; .bss; .balign 0x8000; b: .zero 1
        .text; .globl main; main: lea a(%rip), %rax; lea b(%rip), %rcx; sub %rax, %rcx
        test $0x3fff, %ecx; setnz %al; add a(%rip), %al; movzbl %al, %eax; ret
    """
    assert run(program([assembled(source)], libraries=(), pie=pie), tmp_path)[0] == 2
    symbols = {line[-1]: int(line[:16], 16) for line in tool("nm", tmp_path / "program").splitlines()}
    assert symbols["a"] % 0x4000 == symbols["b"] % 0x8000 == 0


def test_zeroed_memory_takes_no_room_in_the_file(tmp_path):
    source = ".bss; big: .zero 1 << 30; .text; .globl main; main: mov big + (1 << 30) - 4(%rip), %eax; ret"
    image = program([assembled(source)], libraries=())
    assert len(image) < 1512
    assert run(image, tmp_path)[0] == 0


def test_absolute_addresses_without_pie(tmp_path):
    source = ".data; n: .long 1, 5; .text; .globl main; main: mov $1, %eax; mov n(, %rax, 4), %eax; ret"
    assert run(program([assembled(source)], libraries=(), pie=False), tmp_path)[0] == 5


def test_final_addresses_are_those_of_the_symbol_table(tmp_path):
    hello = assembled(HELLO)
    image = link_image([start(libc=False), hello], LinkOptions())
    lines = tool("nm", checked(image.data, tmp_path / "program")).splitlines()
    expected = {line.split()[2]: int(line[:16], 16) for line in lines}
    text = [section.name for section in hello.sections].index(".text")
    assert image.section_address(hello, text) == expected["main"]
    assert image.symbol_address(hello, hello.symbols.names().index(b"greeting")) == expected["greeting"]
    assert image.entry == expected["_start"]


def test_linking_leaves_its_inputs_unchanged():
    inputs = [start(), compiled(POINTERS, "-O1", "-fPIC")]
    options = LinkOptions(libraries=["c"])
    assert link(inputs, options) == link(inputs, options)
