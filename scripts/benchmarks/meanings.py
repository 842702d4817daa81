"""Times short vector loops over data in the first-level cache, lifted and native. They are the worst case."""

import ctypes
import subprocess
import tempfile
import time
from array import array
from pathlib import Path

from asmx.backends.x86_64.assembler import assemble
from asmx.elf.writer import write_object
from asmx.frontend.load import load_text
from asmx.lift import lift
from tests.support.processor.backends import BACKENDS

SIZE = 8192
ROUNDS = 4000
# Loop bodies. A and B are 32 bytes of two arrays, and %ymm7 holds a float in every lane.
KERNELS = {
    "scalar dot product": "vmovsd A, %xmm1; vfmadd231sd B, %xmm1, %xmm0",
    "scalar sum of arrays": "vmovsd A, %xmm1; vaddsd B, %xmm1, %xmm1; vmovsd %xmm1, B",
    "dot product": "vmovups A, %ymm1; vfmadd231ps B, %ymm1, %ymm0",
    "a * x + y": "vmovups A, %ymm1; vfmadd213ps B, %ymm7, %ymm1; vmovups %ymm1, B",
    "sum of arrays": "vmovups A, %ymm1; vaddps B, %ymm1, %ymm1; vmovups %ymm1, B",
    "shift, xor": "vmovdqu A, %ymm1; vpslld $3, %ymm1, %ymm1; vpxor B, %ymm1, %ymm1; vmovdqu %ymm1, B",
    "pmovmskb": "vmovdqu A, %ymm1; vpcmpeqb B, %ymm1, %ymm1; vpmovmskb %ymm1, %r8d; add %r8d, %eax",
    "pshufb": "vmovdqu A, %ymm1; vpshufb B, %ymm1, %ymm1; vpaddb %ymm1, %ymm0, %ymm0",
    "packuswb": "vmovdqu A, %ymm1; vpackuswb B, %ymm1, %ymm1; vpaddb %ymm1, %ymm0, %ymm0",
    "pmaddwd": "vmovdqu A, %ymm1; vpmaddwd B, %ymm1, %ymm1; vpaddd %ymm1, %ymm0, %ymm0",
    "psadbw": "vmovdqu A, %ymm1; vpsadbw B, %ymm1, %ymm1; vpaddq %ymm1, %ymm0, %ymm0",
}


def source(number: int, body: str) -> str:
    loop = body.replace("A", "(%rdi, %rcx)").replace("B", "(%rsi, %rcx)").replace("; ", "\n@")
    return f"""
        @fn pub naked kernel{number} {{
          @vbroadcastss (%rdi), %ymm7; @vpxor %xmm0, %xmm0, %xmm0; @xor %eax, %eax
        round:
          @xor %ecx, %ecx
        step:
          @{loop}
          @add $32, %rcx; @cmp ${SIZE}, %rcx; @jne step
          @dec %edx; @jnz round
          @vmovdqu %ymm0, (%rsi); @vzeroupper; @ret
        }}"""


def library(backend: str, directory: Path) -> ctypes.CDLL:
    program = load_text("".join(map(source, range(len(KERNELS)), KERNELS.values())), name="kernels.asmx")
    assembly, path = assemble(program), directory / f"{backend}.o"
    if backend == "native":
        path.write_bytes(write_object(assembly.object))
    else:
        BACKENDS[backend].write_object(lift(program, assembly), path)
    subprocess.run(["gcc", "-shared", path, "-lm", "-o", path.with_suffix(".so")], check=True)
    return ctypes.CDLL(str(path.with_suffix(".so")))


def seconds(kernels: ctypes.CDLL, number: int) -> float:
    arrays = [array("f", [0.25 + index % 7 for index in range(SIZE // 4 + 8)]) for _ in range(2)]
    pointers = [ctypes.c_void_p(each.buffer_info()[0] + 31 & -32) for each in arrays]
    started = time.process_time()
    kernels[f"kernel{number}"](*pointers, ROUNDS)
    return time.process_time() - started


def main() -> None:
    with tempfile.TemporaryDirectory() as directory:
        libraries = [library(backend, Path(directory)) for backend in ("native", "c", "llvm")]
    print(f"{'time, as a multiple of native':32}{'C':>8}{'LLVM':>8}")
    for number, name in enumerate(KERNELS):
        native, *lifted = (min(seconds(each, number) for _ in range(30)) for each in libraries)
        print(f"{name:32}" + "".join(f"{each / native:8.2f}" for each in lifted))


if __name__ == "__main__":
    main()
