"""Many objects to an executable, beside GNU ld."""

from pathlib import Path

from asmx import compile
from benchmarks.harness import Bench, asmx, command

FUNCTIONS = 40
CALLS = 5


def _objects(count: int) -> list[Path]:
    """Each function calls its namesake in the next object."""
    paths = [Path(f"{count}_{index}.o") for index in range(count)]
    for index, path in enumerate(paths):
        text = ".globl _start\n_start:\n" * (index == 0)
        for function in range(FUNCTIONS):
            name, callee = f"f{index}_{function}", f"f{(index + 1) % count}_{function}"
            text += f".globl {name}\n{name}:\n" + f"call {callee}\n" * CALLS + "ret\n.skip 174\n"
        path.write_bytes(compile(text, "obj", name="part.s"))
    return paths


def run(bench: Bench) -> None:
    costs = []
    for count in (bench.size(100), bench.size(1000)):
        paths = _objects(count)
        ours, peer = bench.best(asmx(*paths, "-o", "ours"), command("ld", "-pie", *paths, "-o", "peer"))
        bench.row(f"{count:,} objects of {FUNCTIONS} functions", ours, "GNU ld", peer)
        costs.append(ours)
    bench.row("  growth", costs[1], "a tenth as many", costs[0], 10)
