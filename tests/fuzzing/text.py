"""Damages text token by token and line by line."""

import re
from functools import cache
from pathlib import Path

_ROOT = Path(__file__).resolve().parents[2]
_TOKEN = re.compile(r'"(?:\\.|[^"\\\n])*"|[@%]?[\w.]+|[ \t]+|.|\n')
_LIMITS = [(1 << bits) + step for bits in (0, 3, 7, 8, 15, 16, 31, 32, 63, 64) for step in (-1, 0, 1)]
_NUMBERS = [f"{sign}{number:{base}}" for number in _LIMITS for sign in ("", "-") for base in ("d", "#x")]
OPERAND_MARKS = [*"()[],:$*+-~!&|^<>/% ", "<<", ">>", "==", "&&", "010", "0b11", "'a'", "1.5", "{z}", "1"]
MARKS = [*OPERAND_MARKS, *"{};#@\\\"'\n=.\0\té\u00a0", "/*", "1f", "1b", "1:", "1e999", "::", '""', "\\@"]


@cache
def samples(*patterns):
    """The project's own files that match."""
    return [path.read_bytes() for pattern in patterns for path in sorted(_ROOT.glob(pattern))]


def _sort_of(token):
    return "0" if token[0].isdigit() else "a" if token[0].isalpha() else token[0]


def mutated_tokens(random, text, other, marks):
    """Most changes put a token in place of one of its own sort, so that the parse gets far."""
    tokens, donors = _TOKEN.findall(text) or [" "], _TOKEN.findall(other)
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


def _mutated_lines(random, text, other):
    lines = text.splitlines(keepends=True) or [""]
    at = random.randrange(len(lines))
    moved = random.choice([[], [lines[at]] * 2, [random.choice(other.splitlines(keepends=True)), lines[at]]])
    return "".join(lines[:at] + moved + lines[at + 1 :] * (random.random() < 0.9))


def mutated_text(random, data, donors):
    """`data` with a few changes, which borrow from itself and from one of `donors`."""
    text, other = data.decode(errors="replace"), random.choice(donors).decode()
    if random.random() < 0.7:
        return mutated_tokens(random, text, text + other, MARKS).encode()
    return _mutated_lines(random, text, other).encode()
