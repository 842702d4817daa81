"""Modules of the portable IR through our own code generator and linker, and run."""

import subprocess

from asmx.backends.aarch64 import compile_module
from asmx.backends.aarch64.start import start_object
from asmx.backends.codegen.x86_64 import select
from asmx.backends.x86_64.assembler import assemble
from asmx.elf.linker import LinkOptions, link
from asmx.ir.portable.passes import optimize
from asmx.ir.portable.verifier import verify
from tests.support import linking

RUNNERS = {"x86_64": [], "aarch64": ["qemu-aarch64", "-L", "/usr/aarch64-linux-gnu"]}


def own_object(module, machine, optimized=True):
    verify(module)
    if optimized:
        optimize(module, machine)
    return compile_module(module) if machine == "aarch64" else assemble(select(module)).object


def executable(module, machine, directory, others=(), libc=False, optimized=True):
    start = start_object(libc) if machine == "aarch64" else linking.start(libc=libc)
    inputs = [start, own_object(module, machine, optimized), *others]
    path = directory / "program"
    path.write_bytes(link(inputs, LinkOptions(machine, libraries=["c"] if libc else [])))
    path.chmod(0o755)
    return path


def run(module, machine, directory, arguments=(), **options):
    command = [*RUNNERS[machine], executable(module, machine, directory, **options), *arguments]
    return subprocess.run(command, capture_output=True, timeout=60, cwd=directory)


def check(case, machine, directory, **options):
    """Runs a case of `random_ir`."""
    done = run(case.module, machine, directory, **options)
    assert done.returncode == 0, f"{case.module.name} ended with {done.returncode}"
    case.check(done.stdout)
