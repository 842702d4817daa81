"""One instruction, as a line of a `.s` file and as a snippet. What we accept has the bytes of GNU as.

The first byte of an input chooses the syntax.
"""

import re
from contextlib import suppress
from random import Random

import asmx
from tests.fuzzing.text import OPERAND_MARKS, mutated_tokens
from tests.support.instances import instruction_lines
from tests.support.object_comparison import contents, gas_object_if_accepted, our_object

_SYNTAXES = (b"A", b"I")
_SEEDS_PER_SYNTAX = 100
_NOT_ONE_INSTRUCTION = r"[\n\r;]|^\W*\."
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
    text = ".intel_syntax noprefix\n" * intel + line + "\n"
    in_file = snippet = None
    with suppress(asmx.AsmxError):
        in_file = contents(our_object(text))
    with suppress(asmx.AsmxError):
        snippet = asmx.assemble(line, "intel" if intel else "att")
    if in_file is None and snippet is None:
        return "refused"
    if re.search(_NOT_ONE_INSTRUCTION, line):
        return "accepted"
    if (theirs := gas_object_if_accepted(text)) is None:
        return "refused only by GNU as"
    theirs = contents(theirs)
    if in_file is not None:
        assert (in_file.sections, in_file.relocations) == (theirs.sections, theirs.relocations), line
    # A snippet has an address, so it settles what an object leaves to the linker.
    if snippet is not None and not theirs.relocations and not re.search(_OWN_IN_SNIPPETS, line):
        assert snippet == b"".join(section[-1] for section in theirs.sections.values()), line
    return "same as GNU as"
