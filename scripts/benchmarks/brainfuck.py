"""Our Brainfuck executables beside plain C, and our code generator beside LLVM's.

The programs are other people's, and are not part of this project. Most are in the folder `progs` of
github.com/matslina/bfoptimization; hanoi is in `testing` of github.com/rdebath/Brainfuck.
"""

import subprocess
from pathlib import Path

from benchmarks.harness import Bench, Cost, allowance, asmx, command, mean, write

GENERAL = ["mandelbrot", "factor", "dbfi", "awib"]
LOOP_NESTS = ["hanoi", "long"]
PLAIN_HEAD = r"""
#include <stdio.h>
#include <stdlib.h>
static unsigned char tape[65536];
static _Noreturn void fail(long p) {
  fputs(p < 0 ? "error: cannot access negative memory index\n" : "error: out of memory\n", stderr);
  exit(1);
}
#define CELL tape[(unsigned long)p < sizeof tape ? p : (fail(p), 0)]
int main(void) {
long p = 0;
int byte;
"""
PLAIN_STATEMENTS = {
    ">": "p++;",
    "<": "p--;",
    "+": "CELL++;",
    "-": "CELL--;",
    ".": "putchar(CELL);",
    ",": "byte = getchar(); CELL = byte == EOF ? CELL : byte;",
    "[": "while (CELL) {",
    "]": "}",
}


def _measure(bench: Bench, source: Path, target: float | None) -> list[Cost]:
    """Prints one program's rows, and gives the costs of running ours and plain C's."""
    builds = [asmx(source, "--backend", backend, "-o", backend) for backend in ("native", "llvm")]
    ours, llvm = bench.best(*builds)
    statements = [PLAIN_STATEMENTS[c] for c in source.read_text(errors="replace") if c in PLAIN_STATEMENTS]
    plain = write("plain.c", "\n".join([PLAIN_HEAD, *statements, "}"]))
    subprocess.run(["gcc", "-O2", plain, "-o", "plain"], check=True)  # slow on awib, so with no time limit
    streams = {"stdin": source.with_suffix(".in"), "expect": source.with_suffix(".out").read_bytes()}
    runs = bench.best(command("./native", **streams), command("./plain", **streams), seconds=5)
    bench.row(f"{source.stem}, run", runs[0], "plain C, gcc -O2", runs[1], target)
    bench.row("  built", ours, "--backend llvm", llvm, 1)
    bench.row("  built", ours, "2 s", allowance(2), 1)
    return runs


def run(bench: Bench) -> None:
    if bench.brainfuck is None:
        print("not measured: name the folder of programs with --brainfuck")
        return
    general = [_measure(bench, bench.brainfuck / f"{name}.b", None) for name in GENERAL]
    ours, plain = map(mean, zip(*general, strict=True))
    bench.row("geometric mean of these four runs", ours, "plain C, gcc -O2", plain, 1 / 3)
    for name in LOOP_NESTS:
        _measure(bench, bench.brainfuck / f"{name}.b", 1 / 50)
