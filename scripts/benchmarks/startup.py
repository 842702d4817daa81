"""Hello world, which is all start-up."""

import sys
from pathlib import Path

from benchmarks.harness import Bench, asmx, command, write

HELLO = Path(__file__).parents[2] / "examples" / "hello.asmx"
PRINTF_HELLO = '@include libc\n@fn main {\n  @call printf("Hello %s\\n", "World")\n}\n'
OTHER_WAYS = [
    "-g -o out",
    "--emit listing",
    "--emit c",
    "--emit llvm",
    "--march aarch64 -o out",
    "--backend llvm",
    "--backend c",
    "--verify",
]


def run(bench: Bench) -> None:
    lark = ("python -c 'import lark'", command(sys.executable, "-c", "import lark"))
    build = asmx(HELLO, "--release", "-o", "hello")
    bench.compare("hello world, built", build, *lark, 1)
    bench.compare("hello world, run", asmx(HELLO, expect=b"Hello World\n"), *lark, 1)
    with_libc = asmx(write("printf.asmx", PRINTF_HELLO), "--release", "-o", "hello")
    bench.compare("printf hello world, built", with_libc, "the one without libc", build, 1.3)
    for options in OTHER_WAYS:
        title = f"hello world {options.removesuffix(' -o out')}"
        bench.compare(title, asmx(HELLO, *options.split()), "built natively", build)
