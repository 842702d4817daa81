"""The programs in golden/, with how each is run and what it must do."""

import subprocess
import tomllib
from pathlib import Path
from typing import NamedTuple

DIRECTORY = Path(__file__).parents[2] / "golden"


class Golden(NamedTuple):
    name: str
    arguments: list[str]
    stdin: bytes
    status: int

    @property
    def path(self):
        return DIRECTORY / f"{self.name}.asmx"

    @property
    def output_path(self):
        return DIRECTORY / "expected" / f"{self.name}.out"

    @property
    def expected(self):
        """The exit status, standard output and standard error."""
        return self.status, self.output_path.read_bytes(), b""

    def run(self, command):
        """What a command does with this program's arguments and input, in the form of `expected`."""
        done = subprocess.run(
            [*command, *self.arguments], input=self.stdin, capture_output=True, cwd=DIRECTORY, timeout=120
        )
        return done.returncode, done.stdout, done.stderr


def _load():
    cases = tomllib.loads((DIRECTORY / "cases.toml").read_text())
    for path in sorted(DIRECTORY.glob("*.asmx")):
        case = cases.get(path.stem, {})
        stdin = (DIRECTORY / case["stdin"]).read_bytes() if "stdin" in case else b""
        yield Golden(path.stem, case.get("arguments", []), stdin, case.get("status", 0))


PROGRAMS = {program.name: program for program in _load()}
