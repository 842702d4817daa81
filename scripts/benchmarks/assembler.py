"""Large programs to an object, beside GNU as, and as `.s` files beside their `.asmx` twins."""

from pathlib import Path

from benchmarks import programs
from benchmarks.harness import Bench, asmx, gnu_as, write

HUGE_LINES = 1_500_000
LARGE_LINES = 250_000
MOST_MEGABYTES = 400


def _sources(bench: Bench) -> list[Path]:
    if bench.corpus:
        return sorted(bench.corpus.glob("*.asmx"), key=lambda path: path.stat().st_size)
    sources = []
    for name, lines in (("large", 270_000), ("huge", 1_600_000)):
        write(f"{name}.s", programs.ordinary_gas(bench.size(lines)))
        sources.append(write(f"{name}.asmx", programs.ordinary(bench.size(lines))))
    return sources


def run(bench: Bench) -> None:
    for source in _sources(bench):
        lines = source.read_bytes().count(b"\n")
        is_huge, is_large = lines >= HUGE_LINES, lines >= LARGE_LINES
        twin = source.with_suffix(".s")
        with bench.attempt(source.name):
            builds = [asmx(path, "--emit", "obj", "-o", "ours.o") for path in (source, twin)]
            ours, ours_gas, peer = bench.best(*builds, gnu_as(twin), seconds=20 if is_huge else 5)
            target = 0.5 if is_huge else 1.5 if is_large else None
            bench.row(f"{source.name}, {lines:,} lines", ours, "GNU as", peer, target)
            bench.row(f"  {twin.name}", ours_gas, "its .asmx twin", ours, 1.2)
            if is_huge:
                bench.memory_row("  peak memory", ours.megabytes, "GNU as", peer.megabytes, 2)
                bench.memory_row("  peak memory", ours.megabytes, f"{MOST_MEGABYTES} MB", MOST_MEGABYTES, 1)
