#!/usr/bin/env python3
"""Writes golden/expected/ without asmx: each output comes from coreutils, zlib or Python.

With --check it only compares.
"""

import ctypes
import errno
import math
import os
import re
import stat
import subprocess
import sys
import zlib
from collections import Counter
from pathlib import Path

sys.path.append(str(Path(__file__).resolve().parents[1]))

from tests.support.golden import DIRECTORY, PROGRAMS

TEXT_PATH = DIRECTORY / "input" / "text.txt"
TEXT = TEXT_PATH.read_bytes()


def tool(*command: str) -> bytes:
    return subprocess.run(command, input=TEXT, capture_output=True, check=True).stdout


def lines(*items: object) -> bytes:
    """A tuple is one line, with spaces between its parts."""
    texts = [" ".join(map(str, item)) if isinstance(item, tuple) else str(item) for item in items]
    return "".join(text + "\n" for text in texts).encode()


def sieve() -> bytes:
    factored = [line.split() for line in tool("sh", "-c", "seq 2 199999 | factor").splitlines()]
    primes = [int(words[1]) for words in factored if len(words) == 2]
    return lines(len(primes), sum(primes), primes[-1])


def heapsort() -> bytes:
    numbers = [1]
    for _ in range(1000):
        numbers.append(ctypes.c_int32(numbers[-1] * 1664525 + 1013904223).value)
    return lines(*sorted(numbers[1:])[::50])


def fibonacci(n: int) -> int:
    older, newer = 0, 1
    for _ in range(n):
        older, newer = newer, older + newer
    return older


def strings() -> bytes:
    pangram, variant = "Sphinx of black quartz, judge my vow", "Sphinx of black quasars"
    common = len(os.path.commonprefix([pangram, variant]))  # noqa: RUF071
    repeated = "****" + pangram[:3] * 5 + pangram[15:]
    return lines(len(pangram), (common, int(pangram > variant)), pangram, "****" + pangram, repeated)


def shade(column: int, row: int) -> str:
    point = complex(column * 0.045 - 2.1, row * 0.11 - 1.1)
    z, turns = 0j, 0
    while turns < 36 and z.real * z.real + z.imag * z.imag <= 4:
        z, turns = z * z + point, turns + 1
    return " .:-=+*%#@"[turns // 4]


def structs() -> bytes:
    class Node(ctypes.Structure):
        _fields_ = (
            ("key", ctypes.c_uint8),
            ("left", ctypes.c_void_p),
            ("count", ctypes.c_uint16),
            ("right", ctypes.c_void_p),
        )

    counts = sorted(Counter(n * n % 31 for n in range(1, 51)).items())
    return lines(ctypes.sizeof(Node), Node.count.offset, *[f"{key}:{count}" for key, count in counts])


def chain_length(n: int) -> int:
    length = 1
    while n != 1:
        n, length = 3 * n + 1 if n % 2 else n // 2, length + 1
    return length


def hanoi(discs: int, start: str, end: str, spare: str) -> list[str]:
    if discs == 0:
        return []
    move = f"{discs - 1}: {start} to {end}"
    return [*hanoi(discs - 1, start, spare, end), move, *hanoi(discs - 1, spare, end, start)]


def printf_mixed() -> bytes:
    mixed = "-5 0.25 asmx 65535 -1 1e10 x -70000 7 22 text 0x123456789abc"
    floats = "1.5 2.5 3.5 4.5 5.5 6.5 7.5 0 0.25 9 -1"
    return (
        tool("printf", r"%d %.2f %s %u %ld %g %c %d %.1f %ld %s %lx\n", *mixed.split())
        + tool("printf", r"%g %g %g %g %g %g %g %g %g %d %g\n", *floats.split())
        + lines((33, 22, 11))
    )


def expected_outputs() -> dict[str, bytes]:
    collatz = max(range(1, 10_000), key=chain_length)
    fraction, exponent = math.frexp(math.hypot(3, 4) * 2**10)
    folded = [3, -1, 4, 15, -9, 2]
    carried = [int(number) for number in re.findall(r"\d+", "12, 345 and 6789.")]
    status = TEXT_PATH.stat()
    return {
        "empty": b"",
        "hello": lines("Hello, wörld!"),
        "cat": tool("cat"),
        "wc": b" ".join(tool("env", "LC_ALL=C.UTF-8", "wc").split()) + b"\n",
        "sieve": sieve(),
        "crc32": lines(f"{zlib.crc32(TEXT):08x}"),
        "jump_table": lines(7 * 6 - 100, (7 * 6 - 100) ** 2, int((7 * 6 - 100) ** 2 / -5), 3, 2, 1),
        "simd": lines(sum(TEXT), TEXT.count(b" ")) + TEXT[:64].upper(),
        "heapsort": heapsort(),
        "big_numbers": lines(math.factorial(100), fibonacci(1000)),
        "strings": strings(),
        "mandelbrot": lines(*["".join(shade(column, row) for column in range(64)) for row in range(21)]),
        "structs": structs(),
        "intel": lines((collatz, chain_length(collatz)), math.gcd(1_234_567_890, 987_654_321)),
        "printf_mixed": printf_mixed(),
        "swapped": lines("2 1 4 3 6 5", "6 1 2 3 4 5", "2 2 1 1 5 3", "30 20 1 10 4 40", "2 3 1"),
        "recursion": lines((fibonacci(24), 2 ** (4 + 3) - 3), *hanoi(3, "A", "C", "B")),
        "qsort": lines(
            *sorted([31, -4, 15, 9, -26, 5, 2**31 - 1, -(2**31), 0]),
            *sorted(PROGRAMS["qsort"].arguments),
            "sorted",
        ),
        "realpath": tool("realpath", "/dev/../dev/./null") + lines((0, errno.ENOTDIR)),
        "stdout": lines("through stdout", "descriptor 1", "direct", ""),
        "libm": lines(f"{2**0.5:.12f}", f"{1:.12f}", f"{fraction:.6f} {exponent}"),
        "threads": lines((4 * 20_000, (1 + 2 + 3 + 4) * 20_000, (1 + 2 + 3 + 4) * 100)),
        "grep": tool("grep", "-n", *PROGRAMS["grep"].arguments),
        "piped": tool("seq", "1200").replace(b"\n", b" "),
        "win64": lines("3 1.5 -2 0.25 5000000000 100", (3 * 1.5 + 100, 222 - 77, 77, 111, 222, 111)),
        "tail_calls": lines("1 0 1234"),
        "fall_through": lines(*[3 * 8 * 2 * 4 + turn for turn in (1, 2, 3)]),
        "carried": lines((sum(carried), sum(number % 2 for number in carried))),
        "function_pointers": lines(sum(folded), math.prod(folded), max(folded), abs(6 * -7)),
        "files": lines(-errno.ENOTDIR, (status.st_size, stat.S_IFMT(status.st_mode) >> 12))
        + tool("tail", "-1"),
    }


def main() -> None:
    outputs = expected_outputs()
    for name, program in PROGRAMS.items():
        if sys.argv[1:] != ["--check"]:
            program.output_path.write_bytes(outputs[name])
        elif program.output_path.read_bytes() != outputs[name]:
            sys.exit(f"{program.output_path} is out of date")


if __name__ == "__main__":
    main()
