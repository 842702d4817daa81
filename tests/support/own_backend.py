"""Modules of the portable IR through our own code generator and linker, and run."""

import subprocess
from contextlib import contextmanager

from asmx.backends.aarch64 import compile_module
from asmx.backends.aarch64.start import start_object
from asmx.backends.aarch64.target import TARGET as AARCH64
from asmx.backends.codegen.machine import Registers
from asmx.backends.codegen.x86_64 import select
from asmx.backends.codegen.x86_64.target import TARGET as X86_64
from asmx.backends.x86_64.assembler import assemble
from asmx.elf.linker import LinkOptions, link
from asmx.ir.portable import Builder, Module, Signature, ops
from asmx.ir.portable.model import C
from asmx.ir.portable.passes import optimize
from asmx.ir.portable.system import system_call
from asmx.ir.portable.types import I1, I8, I32, I64, VOID, vector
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
    path.write_bytes(link(inputs, LinkOptions(machine, libraries=["c", "m"] if libc else [])))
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
    system_call(b, "write", [1, b.address(output), output.size])
    finish(b, b.const(I32, 0))


@contextmanager
def few_registers(machine):
    """Makes the allocator spill at every turn."""
    target = AARCH64 if machine == "aarch64" else X86_64
    general, vectors = target.general, target.vector
    target.general = Registers(general.volatile[:4], general.kept[:1], general.scratch)
    target.vector = Registers(vectors.volatile[:4], [], vectors.scratch)
    try:
        yield
    finally:
        target.general, target.vector = general, vectors


def scatter_calls(module, rng):
    """Puts calls that overwrite every volatile register at random places, most often in cold blocks."""
    types = [I64] * 16 + [vector(I64, 2)] * 23
    functions = module.functions.copy()
    b = Builder(module.add_function("overwrite", Signature([], types)))
    finish(b, *[b.const(type, 0x5A5A_5A5A_5A5A_5A5A) for type in types])
    for function in functions:
        chance = rng.choice([0.02, 0.3])
        for block in function.blocks:
            at = rng.randrange(len(block.instructions))
            if (block.cold or rng.random() < chance) and block.instructions[at].op is not ops.RESULT:
                call = function.new_value(ops.CALL, VOID, [function.address(b.function)])
                call.signature = b.function.signature
                block.instructions.insert(at, call)
