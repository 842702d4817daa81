"""What cannot be linked is explained."""

import pytest

from asmx.diagnostics import AsmxError, Location
from asmx.elf.combine import combine
from asmx.elf.linker import LinkOptions, link
from asmx.elf.reader import read_input, read_object
from tests.support.linking import assembled, compiled, object_bytes, program

MAIN = ".data; table: .quad 0; .text; .globl main; main: "


def error_of(inputs, **options):
    with pytest.raises(AsmxError) as raised:
        program(inputs, **options)
    return str(raised.value)


@pytest.mark.parametrize(
    ("source", "options", "words"),
    [
        ("call pritnf", {}, ["input.o: in `main`: `pritnf` is not defined", "did you mean `printf`?"]),
        ("call sqrt", {}, ["`sqrt` is not defined", "`@include libm`"]),
        ("call puts", {"libraries": ()}, ["`@include libc`"]),
        ("mov table(, %rax, 8), %rax", {}, ["absolute address of `table`", "`--no-pie`"]),
        ("movabs $table, %rax", {}, ["absolute address of `table`"]),
        ("ret", {"libraries": (":libc.a", "c")}, ["glibc cannot be linked statically"]),
        ("call 0x1000", {}, ["fixed address `0x1000`"]),
        ("mov stdout(%rip), %rax", {"shared": True}, ["`stdout` is outside this shared library"]),
        ("mov errno(%rip), %eax", {}, ["`errno` is thread-local"]),
        ("mov %fs:errno@tpoff, %eax", {}, ["not known until run time"]),
        ("lea far(%rip), %rax; .bss; .zero 1 << 32; far: .zero 1", {}, ["`far` is out of range", "PC32"]),
        ("mov $table, %al", {"pie": False}, ["`table` is out of range", "-0x80 to 0xff"]),
        ("lea note(%rip), %rax; .section notes; note: .byte 0", {}, ["not loaded into memory"]),
        ('.section both, "awx"; ret', {}, ["both writable and executable"]),
        ('.section .note.GNU-stack, "x"', {}, ["executable stack"]),
        ('ret; .section .ctors, "aw"; .quad main', {}, ["`.init_array`"]),
        ("ret; .bss; .zero 1 << 50", {}, ["larger than the limit", "`.bss` of `input.o`"]),
    ],
)
def test_faults(source, options, words):
    message = error_of([assembled(MAIN + source)], **options)
    assert all(word in message for word in words), message


def test_faults_of_aarch64():
    source = ".data; .byte 0; odd: .quad 0; .text; .globl main; main: ldr x0, [x0, :lo12:odd]"
    assert "`odd` is not aligned to the 8 bytes" in error_of(
        [assembled(source, "aarch64")], machine="aarch64"
    )
    assert "is for aarch64, and the program is for x86_64" in error_of([assembled(source, "aarch64")])


def test_each_undefined_name_is_reported_once_with_its_function():
    source = "void a(void), b(void); void f(void) { a(); a(); } int main(void) { b(); }"
    message = error_of([compiled(source), compiled("static void b(void) {}", name="b.o")], libraries=())
    errors = [line for line in message.splitlines() if "error" in line]
    assert errors == [
        "asmx: error: input.o: in `f`: `a` is not defined",
        "asmx: error: input.o: in `main`: `b` is not defined",
    ]
    assert "`b.o` keeps it to itself" in message


def test_an_assembler_can_give_the_source_line():
    first, second = assembled(MAIN + "mov table(, %rax, 8), %rax"), assembled(MAIN + "ret", name="b.o")
    assert "`main` is defined twice, in `input.o` and in `b.o`" in error_of([first, second])
    first.locate_use = lambda section, offset, name: Location(f"{name}.asmx", section, offset)
    first.locate_definition = lambda symbol: Location("a.asmx", 1, 2)
    second.locate_definition = lambda symbol: Location("b.asmx", 3, 4)
    message = error_of([first, second])
    assert "b.asmx:3:4: error: `main` is defined twice\n" in message
    assert "a.asmx:1:2: note: the first definition is here" in message
    assert "table.asmx:1:4: error: the absolute address of `table`" in message
    assert "`lea table(%rip), %rax`" in message


def test_a_program_needs_an_entry():
    assert "has no `main`\n  help: did you mean `mian`?" in error_of([assembled(".globl mian; mian: ret")])
    with pytest.raises(AsmxError, match=r"(?s)no entry point.*keeps it to itself"):
        link([assembled("_start: ret")], LinkOptions())


def test_files_that_are_not_inputs(tmp_path):
    (tmp_path / "empty.o").write_bytes(b"")
    (tmp_path / "thin.a").write_bytes(b"!<thin>\n")
    (tmp_path / "lto.o").write_bytes(object_bytes("int x;", "-flto"))
    (tmp_path / "old.o").write_bytes(object_bytes("int x;", "-g3", "-gz=zlib-gnu"))
    (tmp_path / "program.o").write_bytes(program([assembled(MAIN + "ret")]))
    for name, words in [
        ("empty.o", "not an ELF object"),
        ("absent.o", "No such file"),
        (".", "not a regular file"),
        ("thin.a", "thin archive"),
        ("lto.o", "without `-flto`"),
        ("old.o", "`-gz=zlib`"),
        ("program.o", "is an executable"),
    ]:
        with pytest.raises(AsmxError, match=words):
            read_input(str(tmp_path / name))


def test_every_truncation_is_refused():
    data = object_bytes("int main(void) { return 0; }")
    for size in range(len(data)):
        with pytest.raises(AsmxError, match=r"`cut\.o`"):
            read_object("cut.o", data[:size])


def test_combining_refuses_huge_padding():
    first, second = assembled("ret"), assembled("ret")
    next(section for section in second.sections if section.name == ".text").alignment = 1 << 30
    with pytest.raises(AsmxError, match=r"(?s)256 MiB of padding.*`\.text`"):
        combine([first, second])
