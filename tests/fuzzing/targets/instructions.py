"""One instruction, as a line of a `.s` file and as a snippet. What we accept has the bytes of GNU as.

The first byte of an input chooses the syntax.
"""

import re
from contextlib import suppress
from random import Random

import asmx
from tests.fuzzing.text import OPERAND_MARKS, mutated_tokens
from tests.support.gas_lines import gas_bytes
from tests.support.instances import instruction_lines
from tests.support.object_comparison import our_object, section_bytes

_SYNTAXES = (b"A", b"I")
_SEEDS_PER_SYNTAX = 100
_NOT_ONE_INSTRUCTION = r"[\n\r;=]|/\*|^\W*[.#/]|^\s*[\w.$]+\s*:"
# A snippet ranks and computes these as C does. It also takes `dword [rax]` for `dword ptr [rax]`.
_OWN_IN_SNIPPETS = r"(?i)[&|^!<>/]|%\W|%\d|(byte|word)\b(?!\s+(ptr|bcst))"


def seeds():
    return [
        mark + line.encode()
        for intel, mark in enumerate(_SYNTAXES)
        for line in Random(0).sample(instruction_lines(bool(intel)), _SEEDS_PER_SYNTAX)
    ]


def _parts(data):
    return data[:1] == _SYNTAXES[True], data[1:].decode(errors="replace")


def mutate(random, data):
    intel, line = _parts(data)
    lines = instruction_lines(intel)
    if random.random() < 0.7:
        line = random.choice(lines)
    others = " ".join(random.choices(lines, k=6))
    return _SYNTAXES[intel] + mutated_tokens(random, line, others, OPERAND_MARKS).encode()


def check(data):
    intel, line = _parts(data)
    ours = {}
    with suppress(asmx.AsmxError):
        ours["file"] = section_bytes(our_object(".intel_syntax noprefix\n" * intel + line)).get(".text", b"")
    with suppress(asmx.AsmxError):
        snippet = asmx.assemble(line, "intel" if intel else "att")
        # A snippet has an address, so it resolves a jump to a number, which an object leaves to the linker.
        if not re.search(_OWN_IN_SNIPPETS, line) and ours.get("file", b"")[-4:] != bytes(4):
            ours["snippet"] = snippet
    if not ours or re.search(_NOT_ONE_INSTRUCTION, line.replace("==", "")):
        return "refused"
    (theirs,) = gas_bytes([line], intel)
    if theirs is None:
        return "refused only by GNU as"
    for place, code in ours.items():
        assert code == theirs, f"{line}: in a {place} {code.hex()}, from GNU as {theirs.hex()}"
    return "same as GNU as"
