"""Files for GNU as. Where both accept one, the sections, relocations and symbols are the same."""

import subprocess
import tempfile
from functools import cache
from pathlib import Path

import asmx
from tests.fuzzing.expressions import random_expression
from tests.fuzzing.text import mutated_text, samples
from tests.support.object_comparison import Contents, contents

_PROJECT = Path(__file__).resolve().parents[2] / "gas/project"
_COMPILATIONS = ["gcc -O2 -fPIC parts.c", "gcc -O1 -masm=intel main.c", "clang -O2 -fno-addrsig main.c"]
_USES = [
    ".quad {}", ".long {}", ".byte ({}) & 63", ".sleb128 {}", ".uleb128 {}", ".octa {}", "x = {}; .quad x",
    "mov ${}, %rax", "lea {}(%rax), %rax", "jmp {}", ".skip ({}) & 7", ".if {}; nop; .endif", ".size a, {}",
    ".intel_syntax noprefix; mov rax, {}", ".intel_syntax noprefix; mov rax, [rbx + {}]",
    '.macro m p, q, r, s; .ascii "\\p|\\q|\\r|\\s"; .endm; m {}', '.irp p, {}; .ascii "\\p|"; .endr',
]  # fmt: skip
_AROUND = "n = 5\na: nop\nb: jmp c\n{}\nc: ret\nlater = 3\n"
_NAMES = ("a", "b", "c", "n", "later", "outside", ".", "(b - a)", "(c - a)")


@cache
def seeds():
    (cases,) = samples("tests/gas/directive_cases.txt")
    commands = [[*each.split(), "-S", "-o", "-"] for each in _COMPILATIONS]
    compiled = [subprocess.check_output(command, cwd=_PROJECT) for command in commands]
    return [*cases.splitlines(keepends=True), *samples("tests/gas/samples/*.s"), *compiled]


def mutate(random, data):
    kind = random.random()
    if kind < 0.2:
        expression = random_expression(random, random.choice([(), _NAMES]))
        return _AROUND.format(random.choice(_USES).format(expression)).encode()
    # A damaged file stays refused under most changes, so a sound one often takes its place.
    return mutated_text(random, random.choice(seeds()) if kind < 0.6 else data, seeds())


def check(data):
    text = data.decode(errors="replace") + "\n"
    try:
        ours = asmx.compile(text, "obj", name="x.s")
    except asmx.AsmxError:
        return "refused"
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "gas.o")
        if subprocess.run(["as", "-o", path], input=text.encode(), capture_output=True).returncode:
            return "refused only by GNU as"
        theirs = path.read_bytes()
    for part, our_part, their_part in zip(Contents._fields, contents(ours), contents(theirs), strict=True):
        differing = {name for name in our_part | their_part if our_part.get(name) != their_part.get(name)}
        # A function's first unwind rules may go in either of two places.
        differing -= {".eh_frame", ".rela.eh_frame"}
        assert not differing, f"{part} {sorted(differing)} are not those of GNU as"
    return "same as GNU as"
