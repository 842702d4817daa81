"""Lines made by `@repeat`, beside the same lines written out."""

from benchmarks import programs
from benchmarks.harness import Bench, asmx, write


def run(bench: Bench) -> None:
    lines = bench.size(1_000_000)
    made, written = [
        asmx(write(f"{make.__name__}.asmx", make(lines)), "--emit", "obj")
        for make in (programs.repeated, programs.written_out)
    ]
    bench.compare(f"{lines:,} lines by @repeat", made, "written out", written, 3)
