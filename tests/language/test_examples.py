"""The programs in examples/, judged by Python."""

import hashlib
import math
import random
import subprocess
import sys
from pathlib import Path

import asmx

EXAMPLES = Path(__file__).parents[2] / "examples"


def built(name, directory, **settings):
    path = directory / name
    path.write_bytes(asmx.compile((EXAMPLES / f"{name}.asmx").read_text(), **settings))
    path.chmod(0o755)
    return path


def output(*command, given=b""):
    return subprocess.run(command, input=given, capture_output=True, check=True, timeout=60).stdout.decode()


def test_sha256(tmp_path):
    program = built("sha256", tmp_path)
    for size in (0, 3, 55, 56, 63, 64, 65, 100_000):
        data = random.Random(size).randbytes(size)
        assert output(program, given=data) == hashlib.sha256(data).hexdigest() + "\n"


def test_factorial(tmp_path):
    assert output(built("factorial", tmp_path)) == "".join(
        f"{n}! = {math.factorial(n)}\n" for n in range(1, 11)
    )


def shade(c):
    z = c
    for each in " .,:;-=+*o%#":
        if z.real * z.real + z.imag * z.imag > 4:
            return each
        z = z * z + c
    return "@"


def test_mandelbrot(tmp_path):
    rows = [[complex(x * (3.0 / 60) - 2.1, y * (2.4 / 20) - 1.2) for x in range(60)] for y in range(21)]
    picture = output(built("mandelbrot", tmp_path, defines={"WIDTH": 60}))
    assert picture.splitlines() == ["".join(map(shade, row)) for row in rows]


def test_dot_product():
    _, ours, _, theirs = output(sys.executable, EXAMPLES / "dot_product.py").split()
    assert ours == theirs
