"""Makes sound ELF files, damages them field by field, and takes them through the linker."""

import struct
from contextlib import suppress
from functools import cache, partial
from pathlib import Path
from tempfile import TemporaryDirectory

from asmx.diagnostics import AsmxError, Problem
from asmx.elf import format as elf
from asmx.elf.archives import Archive
from asmx.elf.combine import combine
from asmx.elf.libraries import names_in
from asmx.elf.linker import LinkOptions, link
from asmx.elf.reader import parse_input, read_object
from asmx.elf.writer import write_object
from tests.support.linking import MACHINES, assembled, object_bytes, tool

_SOURCE = """
    inline int next() { static int count; return ++count; }
    thread_local int local = 1;
    int zeroed[10], *pointer = zeroed;
    const char *text = "some text", *again = "more text";
    extern "C" int entry() { return next() + local + *pointer + *text; }
    __attribute__((constructor(200))) static void early() { zeroed[1] = entry(); }
    __asm__(".comm tentative, 8, 8");
"""
# Its COMDAT group, its strings and its common symbol meet those of the damaged file.
_USER = """
    .section .text._Z4nextv, "axG", %progbits, _Z4nextv, comdat; .weak _Z4nextv; _Z4nextv: ret
    .section .debug_str, "MS", %progbits, 1; .asciz "entry"
    .comm tentative, 4, 4
    .data; .quad pointer
    .text; .globl _start, __tls_get_addr; _start: __tls_get_addr:
"""
_USES = {
    "x86_64": "call entry; push zeroed@GOTPCREL(%rip); push local@GOTTPOFF(%rip); push text(%rip)",
    "aarch64": "bl entry; adrp x0, :got:zeroed; adrp x0, :gottprel:local; adrp x0, text",
}
_EDGES = [(1 << bits) + step for bits in (0, 3, 7, 8, 16, 20, 30, 31, 32, 63, 64) for step in (-1, 0)]
_EDGES += [24, elf.SHN_LORESERVE, elf.SHN_ABS, elf.SHN_COMMON]


def sound_object(*flags, machine="x86_64"):
    return object_bytes(_SOURCE, *flags, machine=machine, language="c++", compiler="clang")


def made_by(*command, members):
    """The file `made`, which a command makes from objects that are given by name."""
    with TemporaryDirectory() as directory:
        for name, data in members.items():
            Path(directory, name).write_bytes(data)
        tool("env", "-C", directory, *command, *members)
        return Path(directory, "made").read_bytes()


def sound_library(*flags, machine="x86_64"):
    members = {"a.o": sound_object("-O1", "-fPIC", machine=machine)}
    small = ["-s", "-z", "noseparate-code", "-z", "norelro", "-z", "max-page-size=4096"]
    return made_by(f"{machine}-linux-gnu-ld", "-shared", *small, *flags, "-o", "made", members=members)


def _regions(data):
    """The start and size of the header, the section table and each section, as far as they can be found."""
    start = max(data.find(elf.MAGIC), 0)
    regions = [(start, elf.FILE_HEADER.size)]
    with suppress(struct.error):
        header = elf.FILE_HEADER.unpack_from(data, start)
        table, size = start + header[6], header[12] * elf.SECTION_HEADER.size
        rows = list(elf.SECTION_HEADER.iter_unpack(data[table : table + size]))
        regions += [(table, size)] * (len(rows) // 2) + [(start + row[4], row[5]) for row in rows]
    return [(start, size) for start, size in regions if size and start + size <= len(data)] or [(0, 1)]


def still_readable(random, data, seeds):
    """More damage to a file that is refused already would never reach the linker."""
    try:
        parse_input("damaged", memoryview(data))
    except Problem:
        return random.choice(seeds)
    return data


def mutated_fields(random, data):
    """Each change hits one aligned field, in a part of the file that is chosen whatever its size."""
    regions = _regions(data)
    changed = bytearray(data)
    for _ in range(random.choice([1, 1, 2, 4, 8])):
        start, length = random.choice(regions)
        size = random.choice([1, 1, 2, 4, 8])
        at = start + random.randrange(length) // size * size
        old = int.from_bytes(changed[at : at + size], "little")
        near = [old ^ 1 << random.randrange(8 * size), old + random.randrange(-9, 9), random.randrange(44)]
        value = random.choice([*near, random.choice(_EDGES), random.getrandbits(64)])
        changed[at : at + size] = (value % 256**size).to_bytes(size, "little")
    return bytes(changed)


@cache
def _user(machine):
    return assembled(_USER + _USES[machine], machine, name="user.o")


def _combined(inputs, machine):
    data = write_object(combine(inputs, machine))
    try:
        read_object("combined.o", data)
    except AsmxError as error:
        raise AssertionError("we wrote an object that we cannot read") from error


def linked_in_every_way(files, machine):
    """The outcome for inputs that a sound object uses: "linked" if any product can be made of them."""
    machine = machine if machine in MACHINES else MACHINES[0]
    inputs = [_user(machine), *files]
    products = [LinkOptions(machine), LinkOptions(machine, pie=False), LinkOptions(machine, shared=True)]
    outcome = "not linked"
    for make in [partial(_combined, inputs, machine), *[partial(link, inputs, each) for each in products]]:
        with suppress(AsmxError):
            make()
            outcome = "linked"
    return outcome


def check_input(name, data):
    """A file that cannot be read must be named in the error."""
    try:
        file = parse_input(name, memoryview(data))
        names_in(file)
    except Problem as problem:
        assert f"`{name}" in problem.message, problem.message
        return "refused"
    return linked_in_every_way([file], file.machine() if isinstance(file, Archive) else file.machine)
