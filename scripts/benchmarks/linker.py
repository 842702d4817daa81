"""Times the object writer, the linker at two sizes beside GNU ld, and the in-process loader."""

import resource
import subprocess
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

from asmx.elf import format as elf
from asmx.elf.linker import LinkOptions, link
from asmx.elf.loader import load
from asmx.elf.objects import UNDEFINED, ObjectFile, Section
from asmx.elf.reader import read_input
from asmx.elf.writer import write_object

PLT32 = 4
FUNCTION_SIZE = 200
CALLS = 5


def make_object(index: int, objects: int, functions: int) -> ObjectFile:
    """Each of its functions calls its namesake in the next object."""
    result = ObjectFile(f"{index}.o")
    code = (b"\xe8\0\0\0\0" * CALLS + b"\xc3").ljust(FUNCTION_SIZE, b"\x90")
    text = Section(".text", elf.SHT_PROGBITS, elf.SHF_ALLOC | elf.SHF_EXECINSTR, 16, code * functions)
    home = result.add_section(text)
    if index == 0:
        result.symbols.add(b"_start", elf.STT_FUNC, elf.STB_GLOBAL, home)
    for function in range(functions):
        start = function * FUNCTION_SIZE
        name = b"f%d_%d" % (index, function)
        callee = result.symbols.add(name, elf.STT_FUNC, elf.STB_GLOBAL, home, start, FUNCTION_SIZE)
        if objects > 1:
            name = b"f%d_%d" % ((index + 1) % objects, function)
            callee = result.symbols.add(name, elf.STT_NOTYPE, elf.STB_GLOBAL, UNDEFINED)
        for call in range(CALLS):
            text.add_relocation(start + 5 * call + 1, PLT32, callee, -4)
    return result


def cpu_seconds() -> float:
    children = resource.getrusage(resource.RUSAGE_CHILDREN)
    return time.process_time() + children.ru_utime + children.ru_stime


def report(title: str, work: Callable[[], object]) -> None:
    times = []
    for _ in range(3):
        started = cpu_seconds()
        work()
        times.append(cpu_seconds() - started)
    print(f"{title:60} {min(times) * 1000:8.2f} ms")


def time_linking(count: int) -> None:
    with tempfile.TemporaryDirectory() as directory:
        paths = [f"{directory}/{index}.o" for index in range(count)]
        for index, path in enumerate(paths):
            Path(path).write_bytes(write_object(make_object(index, count, 40)))
        report(f"read and link {count} objects", lambda: link(list(map(read_input, paths)), LinkOptions()))
        report(
            "  GNU ld", lambda: subprocess.run(["ld", "-pie", *paths, "-o", f"{directory}/out"], check=True)
        )


def main() -> None:
    large = make_object(0, 1, 40_000)
    report("write 8 MB with 40,000 symbols and 200,000 relocations", lambda: write_object(large))
    report("link the same", lambda: link([large], LinkOptions()))
    for count in (100, 1000):
        time_linking(count)
    small = make_object(0, 1, 1)
    report("link one function", lambda: link([small], LinkOptions()))
    report("  with libc", lambda: link([small], LinkOptions(libraries=["c"])))
    report("load one function into this process", lambda: load([small], LinkOptions()))
    report("  with libc", lambda: load([small], LinkOptions(libraries=["c"])))


if __name__ == "__main__":
    main()
