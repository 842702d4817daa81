"""Every feature at two sizes. Linear work takes at most ten times as long on ten times the input."""

from functools import partial

from benchmarks import programs
from benchmarks.harness import Bench, asmx, gnu_as, write

OBJECT = "--emit obj -o out"
# Ten, and a fifth more for caches that the larger input no longer fits.
TARGET = 12
# What is measured, the kind of file, its generator, the larger size, and the options.
CASES = [
    ("AT&T dialect", ".asmx", programs.ordinary, 500_000, OBJECT),
    ("Intel dialect", ".asmx", partial(programs.ordinary, intel=True), 500_000, OBJECT),
    (".s", ".s", programs.ordinary_gas, 500_000, OBJECT),
    (".s, Intel syntax", ".s", partial(programs.ordinary_gas, intel=True), 500_000, OBJECT),
    ("macros", ".asmx", programs.macro_uses, 200_000, OBJECT),
    (".s, macros", ".s", programs.gas_macro_uses, 200_000, OBJECT),
    ("frames and calls", ".asmx", programs.calls, 50_000, OBJECT),
    ("data", ".asmx", programs.data, 200_000, OBJECT),
    (".s, data", ".s", programs.gas_data, 200_000, OBJECT),
    ("one huge function", ".asmx", programs.huge_function, 1_000_000, OBJECT),
    ("labels", ".asmx", programs.labels, 1_000_000, OBJECT),
    ("a chain of jumps that each just overflow", ".s", programs.gas_jump_chain, 200_000, OBJECT),
    ("lines that all differ in shape", ".s", programs.gas_distinct_shapes, 100_000, OBJECT),
    ("-g", ".asmx", programs.ordinary, 500_000, "-g " + OBJECT),
    ("--release", ".asmx", programs.ordinary, 500_000, "--release"),
    ("run", ".asmx", programs.ordinary, 500_000, ""),
    ("--emit shared", ".asmx", programs.ordinary, 500_000, "--emit shared"),
    ("--emit listing", ".asmx", programs.ordinary, 500_000, "--emit listing"),
    ("--emit ir", ".asmx", programs.ordinary, 30_000, "--emit ir"),
    ("--emit c", ".asmx", programs.ordinary, 30_000, "--emit c"),
    ("--emit llvm", ".asmx", programs.ordinary, 30_000, "--emit llvm"),
    ("--emit c, one huge function", ".asmx", programs.huge_function, 30_000, "--emit c"),
    ("--emit llvm, one huge function", ".asmx", programs.huge_function, 30_000, "--emit llvm"),
    ("--backend c", ".asmx", programs.ordinary, 5_000, "--backend c --release"),
    ("--backend llvm", ".asmx", programs.ordinary, 5_000, "--backend llvm --release"),
    ("--march aarch64", ".asmx", programs.ordinary, 20_000, "--march aarch64 --release"),
    ("--march aarch64, one huge function", ".asmx", programs.huge_function, 20_000, "-m aarch64 " + OBJECT),
    ("--verify", ".asmx", programs.ordinary, 5_000, "--verify"),
    ("Brainfuck", ".b", programs.brainfuck, 2_000, "--release"),
]
# GNU as takes quadratic time on this one, which would be minutes.
_WITHOUT_PEER = [programs.gas_jump_chain]


def run(bench: Bench) -> None:
    texts = {}
    for title, extension, make, size, options in CASES:
        size = bench.size(size)
        if (make, size) not in texts:
            texts = {(make, each): make(each) for each in (size // 10, size)}
        paths = [write(f"size{each}{extension}", text) for (_, each), text in texts.items()]
        with bench.attempt(title):
            small, large = bench.best(*[asmx(path, "--quiet", *options.split()) for path in paths], seconds=1)
            bench.row(f"{title}: {size:,}", large, "a tenth of the size", small, TARGET)
            if extension == ".s" and make not in _WITHOUT_PEER:
                bench.row("  the same", large, "GNU as", *bench.best(gnu_as(paths[1]), seconds=0.5))
