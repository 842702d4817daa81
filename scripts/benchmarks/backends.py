"""The C and LLVM backends: how fast they print, and how fast lifted kernels run beside the native ones."""

import math
import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

ROOT = Path(__file__).resolve().parents[2]
sys.path.insert(0, str(ROOT))

from tests.support import lifted_runs, real_programs  # noqa: E402

KERNELS = ROOT / "tests" / "support" / "programs" / "kernels.c"
WAYS = ["gcc", "clang", "llvm"]


def kernel_results(command: list[Path]) -> dict[str, tuple[str, int]]:
    """The checksum and the time of each kernel."""
    rows = [line.split() for line in subprocess.check_output(command, text=True).splitlines()]
    return {name: (checksum, int(nanoseconds)) for name, checksum, nanoseconds in rows}


def time_kernels(directory: Path) -> None:
    text = lifted_runs.compiled(KERNELS, "gcc", "-O2", "-march=x86-64-v3")
    native = kernel_results(lifted_runs.reference_command(text, directory))
    ratios: dict[str, list[float]] = {name: [] for name in native}
    for way in WAYS:
        for name, (checksum, taken) in kernel_results(lifted_runs.command_for(text, way, directory)).items():
            assert checksum == native[name][0], f"{name} is wrong on {way}"
            ratios[name].append(taken / native[name][1])
    ratios["geometric mean"] = [
        math.prod(column) ** (1 / len(native)) for column in zip(*ratios.values(), strict=True)
    ]
    print(f"{'time beside native':20}", *[f"{way:>6}" for way in WAYS])
    for name, row in ratios.items():
        print(f"{name:20}", *[f"{ratio:6.2f}" for ratio in row])


def long_function(lines: int) -> str:
    step = "a{0}: mov {1}(%rdi), %eax\n add %eax, %edx\n cmp %esi, %edx\n jl a{2}\n mov %edx, {1}(%rdi)\n"
    body = "".join([step.format(n, n % 512 * 4, n + 1) for n in range(lines // 5)])
    return f".globl f\nf:\n{body}a{lines // 5}: mov %edx, %eax\n ret\n"


def time_printing(directory: Path) -> None:
    inputs = {
        "stb_image": real_programs.assembly_of(real_programs.PROGRAMS["images"][0], "gcc-O2"),
        "one function, 1x": long_function(10_000),
        "one function, 10x": long_function(100_000),
    }
    print(f"{'lines a second':20} {'c':>6} {'llvm':>6}   (whole process)")
    for name, text in inputs.items():
        (directory / "input.s").write_text(text)
        rates = []
        for form in ("c", "llvm"):
            started = time.perf_counter()
            subprocess.run(["asmx", "input.s", "--emit", form, "-o", "output"], cwd=directory, check=True)
            rates.append(text.count("\n") / (time.perf_counter() - started))
        print(f"{name:20}", *[f"{rate:6.0f}" for rate in rates])


def main() -> None:
    with TemporaryDirectory() as directory:
        time_kernels(Path(directory))
        time_printing(Path(directory))


if __name__ == "__main__":
    main()
