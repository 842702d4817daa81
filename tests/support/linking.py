"""Objects from gcc and GNU as, linked by our linker, judged by readelf and pyelftools, and run."""

import io
import subprocess
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory

from elftools.elf.elffile import ELFFile

from asmx.elf.linker import LinkOptions, link
from asmx.elf.reader import read_object

MACHINES = ("x86_64", "aarch64")
_RUNNERS = {"x86_64": [], "aarch64": ["qemu-aarch64", "-L", "/usr/aarch64-linux-gnu"]}
_LIBC_START = {
    "x86_64": """
        mov %rdx, %r9; pop %rsi; mov %rsp, %rdx; and $-16, %rsp; push %rax; push %rsp
        xor %r8d, %r8d; xor %ecx, %ecx; lea main(%rip), %rdi; call __libc_start_main
    """,
    "aarch64": """
        mov x5, x0; ldr x1, [sp]; add x2, sp, 8; mov x6, sp; mov x3, 0; mov x4, 0
        adrp x0, main; add x0, x0, :lo12:main; bl __libc_start_main
    """,
}
_BARE_START = {
    "x86_64": "call main; mov %eax, %edi; mov $60, %eax; syscall",
    "aarch64": "bl main; mov x8, 93; svc 0",
}


def tool(*command, text=""):
    """The output of a command that must succeed without a word on standard error."""
    done = subprocess.run(list(map(str, command)), input=text, capture_output=True, text=True, timeout=120)
    assert (done.returncode, done.stderr) == (0, ""), done.stderr
    return done.stdout


@cache
def object_bytes(text, *flags, machine="x86_64", language="c", compiler="gcc"):
    command = (
        [f"{machine}-linux-gnu-gcc"] if compiler == "gcc" else [compiler, f"--target={machine}-linux-gnu"]
    )
    with TemporaryDirectory() as directory:
        path = Path(directory, "out.o")
        tool(*command, "-c", "-x", language, *flags, "-", "-o", path, text=text + "\n")
        return path.read_bytes()


def compiled(text, *flags, name="input.o", **options):
    return read_object(name, object_bytes(text, *flags, **options))


def assembled(text, machine="x86_64", name="input.o"):
    return compiled(text, name=name, machine=machine, language="assembler")


def start(machine="x86_64", libc=True):
    return assembled(".globl _start; _start: " + (_LIBC_START if libc else _BARE_START)[machine], machine)


def program(inputs, machine="x86_64", libraries=("c",), **options):
    first = start(machine, libc="c" in libraries)
    return link([first, *inputs], LinkOptions(machine, libraries=libraries, **options))


def checked(image, path):
    """Writes a file that readelf and pyelftools read in full, and whose pages are safe."""
    path.write_bytes(image)
    path.chmod(0o755)
    assert "<corrupt" not in tool("readelf", "-a", "-W", "--debug-dump=frames,info,decodedline", path)
    file = ELFFile(io.BytesIO(image))
    for section in file.iter_sections():
        section.data() if section["sh_type"] != "SHT_NOBITS" else None
    assert all(segment["p_flags"] & 3 != 3 for segment in file.iter_segments())
    if file["e_type"] != "ET_REL":
        assert [segment["p_flags"] for segment in file.iter_segments("PT_GNU_STACK")] == [6]
    return path


def run(image, directory, machine="x86_64"):
    """The exit status and output of an executable."""
    path = checked(image, directory / "program")
    done = subprocess.run([*_RUNNERS[machine], path], capture_output=True, text=True, timeout=60)
    return done.returncode, done.stdout
