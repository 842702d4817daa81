"""Compiled C through the C and LLVM backends: how fast it runs beside gcc's executable, and is translated."""

from functools import cache
from pathlib import Path

from benchmarks.harness import Bench, Cost, Failure, allowance, asmx, command, mean
from tests.support.real_programs import PROGRAMS

KERNELS = Path(__file__).parents[2] / "tests" / "support" / "programs" / "kernels.c"
BACKENDS = ["c", "llvm"]
TARGET = 1.25
LINES_A_SECOND = 10_000


@cache
def _assembly(source: Path, *flags: str) -> Path:
    path = Path(source.stem + ".s")
    command("gcc", "-O2", "-w", *flags, "-S", source, "-o", path)()
    return path


def _executables(assembly: Path) -> list[str]:
    """gcc's, then one for each backend."""
    command("gcc", assembly, "-lm", "-o", "native")()
    for backend in BACKENDS:
        asmx(assembly, "--release", "--backend", backend, "-o", backend)()
    return [f"./{name}" for name in ["native", *BACKENDS]]


def _report(bench: Bench, costs: dict[str, list[Cost]]) -> None:
    for column, backend in enumerate(BACKENDS, 1):
        for name, row in costs.items():
            bench.row(f"  {name}, --backend {backend}", row[column], "native", row[0])
        ours, native = [mean([row[each] for row in costs.values()]) for each in (column, 0)]
        bench.row(f"geometric mean, --backend {backend}", ours, "native", native, TARGET)


def kernels(bench: Bench) -> None:
    """Each kernel times itself, by its thread's CPU clock, and prints a checksum."""
    costs, checksums = {}, {}
    for executable in _executables(_assembly(KERNELS, "-march=x86-64-v3")):
        command(executable)()
        for name, checksum, nanoseconds in map(str.split, Path("stdout").read_text().splitlines()):
            if checksums.setdefault(name, checksum) != checksum:
                raise Failure(f"{name} is wrong in {executable}")
            costs.setdefault(name, []).append(Cost(int(nanoseconds) / 1e9, int(nanoseconds) / 1e9))
    _report(bench, costs)


def real_programs(bench: Bench) -> None:
    costs = {}
    for name, (source, short_run, long_run) in PROGRAMS.items():
        arguments = short_run if bench.quick else long_run
        executables = _executables(_assembly(source))
        command(executables[0], *arguments)()
        expected = Path("stdout").read_bytes()
        runs = [command(each, *arguments, expect=expected) for each in executables]
        costs[name] = bench.best(*runs, seconds=6)
    _report(bench, costs)


def translation(bench: Bench) -> None:
    assembly = _assembly(PROGRAMS["images"][0])
    lines = assembly.read_bytes().count(b"\n")
    for emit in BACKENDS:
        [cost] = bench.best(asmx(assembly, "--emit", emit), seconds=4)
        title = f"--emit {emit}, stb_image: {lines / cost.wall:,.0f} lines a second"
        bench.row(title, cost, f"{LINES_A_SECOND:,} lines a second", allowance(lines / LINES_A_SECOND), 1)
