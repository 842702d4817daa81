"""AsmX in both dialects, and scripts. Each error that keeps a file from being an object has a place."""

import re
import warnings
from functools import cache
from pathlib import Path

import asmx
from tests.fuzzing.building import build_a_product, small_limits
from tests.fuzzing.text import mutated_text, samples

_NAME = str(Path(__file__).resolve().parents[3] / "golden/damaged.asmx")
_EXAMPLE = re.compile(rb"^```asmx.*?\n(.*?)^```", re.MULTILINE | re.DOTALL)
_STATEMENT = re.compile(rb"@[^;{}\n]*")
_OPERAND = re.compile(rb"(?<=[ (\[=])(?:[^ (),;{}\n\[\]]|\([^()\n]*\)|\[[^\[\]\n]*\])+(?=[,);\n\]]| })")
_WRAPPERS = [
    b"@repeat i, 2 { %s }",
    b"@if 1 { %s }",
    b"@if 0 { } @else { %s }",
    b"@macro own() { %s }\n@own",
    b"@label own { %s }\n@goto own",
    b"@section data { %s }",
]
_MOST_OBJECT_BYTES = 1 << 15


@cache
def seeds():
    (dense,) = samples("tests/language/samples.txt")
    examples = [text for page in samples("docs/*.md") for text in _EXAMPLE.findall(page)]
    return [*dense.split(b"\n\n"), *samples("golden/*.asmx", "examples/*.asmx"), *examples]


def _with_part_changed(random, data, pattern):
    """A whole statement or operand gives way to another, which leaves the syntax sound."""
    parts = list(pattern.finditer(data))
    if not parts:
        return data
    part = random.choice(parts)
    other = random.choice(pattern.findall(data + random.choice(seeds())))
    choices = [other, other, part[0] + b", " + other, part[0] + b" + " + other]
    if pattern is _STATEMENT:
        choices = [other, part[0] + b"\n" + other, random.choice(_WRAPPERS) % part[0]]
    return data[: part.start()] + random.choice(choices) + data[part.end() :]


def mutate(random, data):
    # A damaged file stays refused under most changes, so a sound one often takes its place.
    data = random.choice(seeds()) if random.random() < 0.7 else data
    if random.random() < 0.4:
        return mutated_text(random, data, seeds())
    return _with_part_changed(random, data, random.choice([_STATEMENT, _OPERAND, _OPERAND]))


def check(data):
    with small_limits(), warnings.catch_warnings(action="ignore"):
        try:
            size = len(asmx.compile(data, "obj", name=_NAME))
        except asmx.AsmxError as error:
            first = error.diagnostics[0]
            assert first.location is not None or _NAME in first.message, f"no place: {error}"
            assert str(error)
            return "refused"
        return build_a_product(data, _NAME) if size < _MOST_OBJECT_BYTES else "large"
