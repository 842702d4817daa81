"""Times our Brainfuck executables beside plain C, and our code generator beside LLVM's.

The programs are other people's, and are not part of this project. Most are in the folder `progs` of
github.com/matslina/bfoptimization; hanoi is in `testing` of github.com/rdebath/Brainfuck.
"""

import argparse
import os
import subprocess
import sys
import tempfile
from pathlib import Path
from statistics import geometric_mean

GENERAL = ["mandelbrot", "factor", "dbfi", "awib"]
LOOP_NESTS = ["hanoi", "long"]
RUNS = 3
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


def cpu_seconds(command: list[str | Path], input: Path, output: Path) -> float:
    """The least of a few runs, whole process."""
    times = []
    for _ in range(RUNS):
        with input.open("rb") as stdin, output.open("wb") as stdout:
            process = subprocess.Popen(command, stdin=stdin, stdout=stdout)
            _, process.returncode, usage = os.wait4(process.pid, 0)
        if process.returncode:
            sys.exit(f"{command[0]} failed")
        times.append(usage.ru_utime + usage.ru_stime)
    return min(times)


def time_run(executable: Path, source: Path) -> float:
    output = executable.with_suffix(".out")
    seconds = cpu_seconds([executable], source.with_suffix(".in"), output)
    if output.read_bytes() != source.with_suffix(".out").read_bytes():
        sys.exit(f"{executable.name} gives the wrong output for {source.name}")
    return seconds


def time_build(executable: Path, source: Path, backend: str) -> float:
    command: list[str | Path] = ["asmx", source, "--release", "--backend", backend, "-o", executable]
    return cpu_seconds(command, Path(os.devnull), Path(os.devnull))


def build_plain(executable: Path, source: Path) -> None:
    statements = [PLAIN_STATEMENTS[c] for c in source.read_text(errors="replace") if c in PLAIN_STATEMENTS]
    text = "\n".join([PLAIN_HEAD, *statements, "}"])
    subprocess.run(["gcc", "-O2", "-x", "c", "-", "-o", executable], input=text, text=True, check=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="holds NAME.b, NAME.in and NAME.out for each program")
    folder = parser.parse_args().folder
    headings = ["plain C ms", "ours ms", "times as fast", "our build s", "LLVM build s"]
    print(f"{'':12}" + "".join(f"{heading:>15}" for heading in headings))
    speedups = {}
    with tempfile.TemporaryDirectory() as directory:
        plain, ours, llvm = [Path(directory, name) for name in ("plain", "ours", "llvm")]
        for name in GENERAL + LOOP_NESTS:
            source = folder / f"{name}.b"
            build_plain(plain, source)
            builds = [time_build(ours, source, "native"), time_build(llvm, source, "llvm")]
            plain_seconds, our_seconds = time_run(plain, source), time_run(ours, source)
            speedups[name] = plain_seconds / our_seconds
            figures = [plain_seconds * 1000, our_seconds * 1000, speedups[name], *builds]
            print(f"{name:12}" + "".join(f"{figure:15.2f}" for figure in figures), flush=True)
    mean = geometric_mean([speedups[name] for name in GENERAL])
    print(f"geometric mean of {', '.join(GENERAL)}: {mean:.2f} times as fast")


if __name__ == "__main__":
    main()
