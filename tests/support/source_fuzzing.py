"""Damages valid sources token by token. We must refuse the result, or agree with GNU as on it."""

import re
import subprocess
import tempfile
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from pathlib import Path
from random import Random

import asmx
from asmx.frontend.syntax.scanner import LARGE
from asmx.isa.printing import format_instruction
from asmx.vvm.assembler import assemble as assemble_bytecode
from asmx.vvm.disassembler import listing
from tests.support.gas_lines import gas_bytes
from tests.support.instances import every_instance
from tests.support.object_comparison import contents, our_object, section_bytes

_ROOT = Path(__file__).resolve().parents[2]
_SAMPLES = ["golden/*.asmx", "examples/*.asmx", "examples/*.b", "examples/*.vvmc", "tests/gas/samples/*.s"]
_TOKEN = re.compile(r'"(?:\\.|[^"\\\n])*"|[@%]?[\w.]+|[ \t]+|.|\n')
_LIMITS = [(1 << bits) + step for bits in (0, 3, 7, 8, 15, 16, 31, 32, 63, 64) for step in (-1, 0, 1)]
_NUMBERS = [f"{sign}{number:{base}}" for number in _LIMITS for sign in ("", "-") for base in ("d", "#x")]
_OPERAND_MARKS = [*"()[],:$*+-~!&|^<>/% ", "<<", ">>", "==", "&&", "010", "0b11", "'a'", "1.5", "{z}", "1"]
_MARKS = [*_OPERAND_MARKS, *"{};#@\\\"'\n=.\0\té\u00a0", "/*", "1f", "1b", "1:", "1e999", "::", '""', "\\@"]


@cache
def _samples() -> list[tuple[Path, str]]:
    return [(path, path.read_text()) for pattern in _SAMPLES for path in sorted(_ROOT.glob(pattern))]


@cache
def instruction_lines(intel: bool) -> list[str]:
    """Forms without vectors are few and common, so they are drawn more often."""
    lines = [format_instruction(each, str) for each in every_instance(Random(0), intel)]
    return lines + [line for line in lines if "mm" not in line] * 3


def _sort_of(token: str) -> str:
    return "0" if token[0].isdigit() else "a" if token[0].isalpha() else token[0]


def _mutated(random: Random, text: str, other: str, marks: list[str]) -> str:
    """Most changes put a token in place of one of its own sort, so that the parse gets far."""
    tokens, donors = _TOKEN.findall(text), _TOKEN.findall(other)
    for _ in range(random.choice([1, 1, 1, 2, 3])):
        at = random.choice([at for at, token in enumerate(tokens) if token.strip(" \t")] or [0])
        token = tokens[at] or " "
        alike = [each for each in donors if _sort_of(each) == _sort_of(token)] or donors
        swapped = random.choice(_NUMBERS if token[0].isdigit() and random.random() < 0.6 else alike)
        mark = random.choice(marks)
        changes = ["", mark, mark + token, token + mark, token.upper(), random.choice(donors), f"({token})"]
        changes += [token + mark + swapped, *[swapped] * 8]
        tokens[at] = random.choice(changes)
    return "".join(tokens)


def mutated_file(random: Random) -> tuple[Path, str]:
    path, text = random.choice(
        random.choice([_samples(), [each for each in _samples() if each[0].suffix == ".s"]])
    )
    other = random.choice([each for name, each in _samples() if name.suffix == path.suffix])
    lines = text.splitlines(keepends=True)
    at = random.randrange(len(lines))
    if random.random() < 0.7:
        return path, _mutated(random, "".join(lines), text + other, _MARKS)
    moved = random.choice([[], [lines[at]] * 2, [random.choice(other.splitlines(keepends=True)), lines[at]]])
    return path, "".join(lines[:at] + moved + lines[at + 1 :] * (random.random() < 0.9))


def try_file(random: Random, path: Path, text: str) -> str:
    """Compiles a file, and never runs it."""
    emit = random.choice(["obj"] * 12 + ["exe", "listing", "listing", "ir"])
    try:
        if path.suffix == ".vvmc":
            listing(assemble_bytecode(text))
        else:
            asmx.compile(text, emit, name=str(path), debug=emit == "exe")
    except asmx.AsmxError as error:
        assert str(error)
        return "refused"
    if path.suffix == ".s" and (theirs := _gas_object(text)) is not None:
        assert _code_and_data(our_object(text, str(path))) == _code_and_data(theirs), "not as GNU as"
        return "same as GNU as"
    return "accepted"


def try_large_file(random: Random, path: Path, text: str) -> str:
    """The scanner of a large file remembers lines, which must change nothing. Some are repeated for it."""
    lines = text.splitlines()
    for _ in range(random.randrange(4)):
        first = random.randrange(len(lines) + 1)
        at = random.randrange(first, len(lines) + 1)
        lines[at:at] = [line for line in lines[first : first + 3] if ":" not in line]
    text = "\n".join(lines) + "\n"
    assert _result(path, text) == _result(path, text + " " * LARGE + "\n"), "not as in a small file"
    return "same when large"


def _result(path: Path, text: str) -> object:
    try:
        return asmx.compile(text, "obj", name=str(path))
    except asmx.AsmxError as error:
        return str(error)


def _code_and_data(data: bytes) -> dict[str, object]:
    """Unwind tables are left out, since a function's first rules may go in either of two places."""
    found = contents(data)
    return {
        name: each for name, each in (found.sections | found.relocations).items() if "eh_frame" not in name
    }


def _gas_object(text: str) -> bytes | None:
    with tempfile.NamedTemporaryFile(delete=False) as file:
        path = Path(file.name)
    result = subprocess.run(["as", "-o", path], input=text.encode(), capture_output=True, timeout=60)
    data = path.read_bytes() if result.returncode == 0 and not result.stderr else None
    path.unlink(missing_ok=True)
    return data


def _our_bytes(line: str, intel: bool) -> bytes | None:
    """As a line of a `.s` file. A snippet ranks its operators as C does, so it only has to be safe."""
    with suppress(asmx.AsmxError):
        asmx.assemble(line, "intel" if intel else "att")
    with suppress(asmx.AsmxError):
        return section_bytes(our_object(".intel_syntax noprefix\n" * intel + line)).get(".text", b"")
    return None


def try_instructions(random: Random, count: int) -> Iterator[str]:
    """The lines, of `count` damaged ones, that we and GNU as both accept with different bytes."""
    intel = random.random() < 0.5
    lines = instruction_lines(intel)
    accepted = {}
    for _ in range(count):
        line = _mutated(random, random.choice(lines), " ".join(random.choices(lines, k=6)), _OPERAND_MARKS)
        try:
            if "/*" not in line and (ours := _our_bytes(line, intel)) is not None:
                accepted[line] = ours
        except Exception as error:
            error.add_note(line)
            raise
    for (line, ours), theirs in zip(accepted.items(), gas_bytes(list(accepted), intel), strict=True):
        if theirs is not None and ours != theirs:
            yield f"{line}: ours {ours.hex()}, GNU as {theirs.hex()}"
