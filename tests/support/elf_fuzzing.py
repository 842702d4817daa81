"""Damages objects, archives and shared libraries at random, and takes them through the linker."""

from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory

from asmx.diagnostics import AsmxError, problems_as_errors
from asmx.elf.combine import combine
from asmx.elf.linker import LinkOptions, link
from asmx.elf.reader import parse_input
from asmx.elf.writer import write_object
from tests.support.linking import assembled, object_bytes, tool

_SOURCE = """
    inline int next() { static int count; return ++count; }
    thread_local int local = 1;
    int zeroed[10], *pointer = zeroed;
    extern "C" int entry() { return next() + local + *pointer; }
    __attribute__((constructor(200))) static void early() { zeroed[1] = entry(); }
    __asm__(".comm tentative, 8, 8");
"""
_USERS = {
    "x86_64": ".globl _start; _start: call entry; mov zeroed(%rip), %eax",
    "aarch64": ".globl _start; _start: bl entry; adrp x0, zeroed",
}
_EDGES = [
    0,
    1,
    2,
    8,
    24,
    0x7F,
    0xFF,
    0xFFF1,
    0xFFF2,
    0xFFFF,
    1 << 20,
    (1 << 31) - 1,
    1 << 63,
    (1 << 63) - 1,
    -1,
]


@cache
def seeds():
    """Pairs of a machine and a sound file."""
    options = {"language": "c++", "compiler": "clang"}
    plain = object_bytes(_SOURCE, "-O1", **options)
    movable = object_bytes(_SOURCE, "-fPIC", "-g", "-gz", **options)
    with TemporaryDirectory() as name:
        directory = Path(name)
        (directory / "a_member_with_a_long_name.o").write_bytes(plain)
        (directory / "movable.o").write_bytes(movable)
        tool("ar", "rcs", directory / "a.a", directory / "a_member_with_a_long_name.o")
        flags = "-Wl,-z,noseparate-code,-z,norelro,--default-symver"
        tool("gcc", "-shared", "-s", "-nostdlib", flags, directory / "movable.o", "-o", directory / "a.so")
        files = [plain, movable, (directory / "a.a").read_bytes(), (directory / "a.so").read_bytes()]
    arm = object_bytes(_SOURCE, "-O1", "-fPIC", machine="aarch64", **options)
    return [*(("x86_64", data) for data in files), ("aarch64", arm)]


def try_mutation(generator, sound_files):
    """Any exception that escapes is a fault of ours."""
    machine, sound = generator.choice(sound_files)
    data = bytearray(sound)
    for _ in range(generator.choice([1, 1, 2, 4, 8])):
        size = generator.choice([1, 1, 2, 4, 8])
        at = generator.randrange(len(data) - size) // size * size
        value = generator.choice(
            [generator.choice(_EDGES), generator.randrange(40), generator.getrandbits(64)]
        )
        flipped = int.from_bytes(data[at : at + size], "little") ^ 1 << generator.randrange(8 * size)
        data[at : at + size] = (generator.choice([value, flipped]) % 256**size).to_bytes(size, "little")
    product = generator.choice(["pie", "fixed", "shared", "object"])
    try:
        with problems_as_errors():
            inputs = [assembled(_USERS[machine], machine), parse_input("damaged", memoryview(bytes(data)))]
        if product == "object":
            write_object(combine(inputs, machine))
        else:
            link(inputs, LinkOptions(machine, pie=product != "fixed", shared=product == "shared"))
    except AsmxError as error:
        assert str(error)
        return "refused"
    return "linked"
