"""Real programs lifted and built at -O2 beside the compiler's own executable, and the speed of lifting."""

import gc
import resource
import statistics
import sys
import tempfile
import time
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[2]))

from asmx.backends import c
from asmx.backends.x86_64.assembler import assemble
from asmx.frontend.load import load_text
from asmx.lift import lift
from tests.support.lifted_runs import command_for, outcome
from tests.support.real_programs import PROGRAMS, assembly_of, reference_of

RUNS = 5
SIZE = 1000
WORK = "@add %rdi, %rax\n@mov 8(%rsi), %rcx\n@xor %rcx, %rdx\n"
# One huge function each, or very many small ones.
SHAPES = {
    "one block": lambda n: WORK + f"@mov %rax, {8 * n}(%rsi)\n",
    "branches": lambda n: f"{WORK}@jl skip{n}\n@inc %r8\nskip{n}:\n",
    "loops": lambda n: f"again{n}:\n{WORK}@jl again{n}\n",
    "jumps to the start": lambda n: f"{WORK}@jl start\n",
    "calls": lambda n: f"{WORK}@call f\n@call unknown\n",
    "stack slots": lambda n: (
        f"{WORK}@mov %rax, {8 * ~n}(%rsp)\n@jl a{n}\n@add {8 * ~(n // 2)}(%rsp), %rdx\na{n}:\n"
    ),
    "functions": lambda n: f"{WORK}@call g{n}\n@ret\n}}\n@fn naked g{n} {{\n",
}


def user_time(command, directory, arguments):
    """The least of several runs, and the outcome."""
    times = []
    for _ in range(RUNS):
        before = resource.getrusage(resource.RUSAGE_CHILDREN).ru_utime
        result = outcome(command, directory, arguments)
        times.append(resource.getrusage(resource.RUSAGE_CHILDREN).ru_utime - before)
    return min(times), result


def run_times(directory):
    ratios = {"gcc": [], "llvm": []}
    print(f"{'time beside native':24}{'native':>10}{'C':>10}{'LLVM':>10}")
    for name, (source, _, arguments) in PROGRAMS.items():
        text = assembly_of(source, "gcc-O2")
        native, expected = user_time(reference_of(text, "gcc-O2", directory), directory, arguments)
        for way, found in ratios.items():
            seconds, result = user_time(command_for(text, way, directory), directory, arguments)
            assert result == expected
            found.append(seconds / native)
        print(f"{name:24}{native:8.2f} s" + "".join(f"{found[-1]:9.2f}x" for found in ratios.values()))
    print(
        f"{'geometric mean':34}"
        + "".join(f"{statistics.geometric_mean(each):9.2f}x" for each in ratios.values())
    )


def lines_per_second(text, name):
    """From the source to C, within a process that has started."""
    gc.collect()
    started = time.process_time()
    program = load_text(text, name)
    c.render(lift(program, assemble(program)))
    return text.count("\n") / (time.process_time() - started)


def lifting_speeds():
    print(f"{'lines a second, to C':24}{'1x':>10}{'10x':>10}")
    for name, piece in SHAPES.items():
        bodies = ["".join(map(piece, range(size))) for size in (SIZE, 10 * SIZE)]
        texts = [f"@extern unknown\n@fn pub naked f {{\nstart:\n{body}@ret\n}}\n" for body in bodies]
        print(
            f"{name:24}" + "".join(f"{lines_per_second(text, 'x.asmx'):10,.0f}" for text in texts), flush=True
        )
    for build in ("gcc-O0", "gcc-O2"):
        text = assembly_of(PROGRAMS["images"][0], build)
        print(f"{'images, ' + build:24}{lines_per_second(text, 'x.s'):10,.0f}")


if __name__ == "__main__":
    gc.disable()
    with tempfile.TemporaryDirectory() as folder:
        run_times(Path(folder))
    lifting_speeds()
