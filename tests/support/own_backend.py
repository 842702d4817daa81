"""Modules of the portable IR through our own code generator and linker, and run."""

import subprocess

from asmx.backends.aarch64 import compile_module
from asmx.backends.aarch64.start import start_object
from asmx.backends.codegen.x86_64 import select
from asmx.backends.x86_64.assembler import assemble
from asmx.elf.linker import LinkOptions, link
from asmx.ir.portable import Builder, Module, Signature
from asmx.ir.portable.model import C
from asmx.ir.portable.passes import optimize
from asmx.ir.portable.types import I1, I8, I32, I64
from asmx.ir.portable.verifier import verify
from tests.support import linking

RUNNERS = {"x86_64": [], "aarch64": ["qemu-aarch64", "-L", "/usr/aarch64-linux-gnu"]}
_BARE_START = ".globl _start; _start: mov (%rsp), %edi; call main; mov %eax, %edi; mov $231, %eax; syscall"


def own_object(module, machine, optimized=True):
    verify(module)
    if optimized:
        optimize(module, machine)
    return compile_module(module) if machine == "aarch64" else assemble(select(module)).object


def executable(module, machine, directory, others=(), libc=False, optimized=True):
    if machine == "aarch64":
        start = start_object(libc)
    else:
        start = linking.start() if libc else linking.assembled(_BARE_START)
    inputs = [start, own_object(module, machine, optimized), *others]
    path = directory / "program"
    path.write_bytes(link(inputs, LinkOptions(machine, libraries=["c"] if libc else [])))
    path.chmod(0o755)
    return path


def run(module, machine, directory, arguments=(), **options):
    command = [*RUNNERS[machine], executable(module, machine, directory, **options), *arguments]
    return subprocess.run(command, capture_output=True, timeout=20, cwd=directory)


def check(case, machine, directory, **options):
    """Runs a case of `random_ir`."""
    done = run(case.module, machine, directory, **options)
    assert done.returncode == 0, f"{case.module.name} ended with {done.returncode}"
    case.check(done.stdout)


def new_main():
    """A module, and the builder of its `main`."""
    module = Module("test")
    return module, Builder(module.add_function("main", Signature([I32, I64], [I32], C), exported=True))


def finish(b, *results):
    b.return_(list(results))
    b.finish()
    return b.function


def write_out(module, b, values):
    """Ends `main` by writing the bytes of the values to standard output."""
    output = module.add_data("output", 0)
    for value in values:
        b.store(b.address(output, output.size), b.zext(value, I8) if value.type is I1 else value)
        output.size += value.type.size
    write = b.select(b.on_aarch64(), b.const(I64, 64), 1)
    b.syscall(write, [b.const(I64, 1), b.address(output), b.const(I64, output.size)])
    finish(b, b.const(I32, 0))
