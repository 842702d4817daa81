"""Files for GNU as. Where both accept one, the sections, relocations and symbols are the same."""

import re
import subprocess
from functools import cache
from pathlib import Path

import asmx
from tests.fuzzing.expressions import random_expression
from tests.fuzzing.text import mutated_text, samples
from tests.support.object_comparison import contents, gas_object_if_accepted, our_object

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
_WITH_A_STATE = r"\.(macro|rept|irp|if|intel|cfi|end)"
_SHORT_NAME = r"(?<![\w.%\\'\"])[a-z](?!\w)"
# GNU as 2.40 leaves such a symbol out if one of its terms is defined later.
_SET_TO_A_SUM = r"([^\s;:,=]+)[ \t]*[=,](?=[^;\n]*[-+][^;\n]*[^\W\d])"
_UNIQUE = "STB_LOOS"
# These have many right forms. tests/elf compares what they mean.
_DEBUGGING = (".eh_frame", ".debug_")
_REGISTERS_NEED_PREFIX = r"(?i)\.intel_syntax(?![ \t]+noprefix)"


@cache
def seeds():
    (cases,) = samples("tests/gas/directive_cases.txt")
    commands = [[*each.split(), "-S", "-o", "-"] for each in _COMPILATIONS]
    compiled = [subprocess.check_output(command, cwd=_PROJECT) for command in commands]
    return [*cases.splitlines(keepends=True), *samples("tests/gas/samples/*.s"), *compiled]


@cache
def _statements():
    """Those of the cases that open or close no block."""
    (cases,) = samples("tests/gas/directive_cases.txt")
    lines = [line for line in cases.decode().splitlines() if not re.search(_WITH_A_STATE, line)]
    return [statement for line in lines for statement in line.split("; ")]


def _mixed_statements(random):
    """They share few names, so that each name meets many directives."""
    chosen = [*random.choices(_statements(), k=random.randint(1, 6)), "a:", "b: nop"]
    random.shuffle(chosen)
    return re.sub(_SHORT_NAME, lambda _: random.choice("aabbn"), "\n".join(chosen))


def mutate(random, data):
    kind = random.random()
    if kind < 0.2:
        expression = random_expression(random, random.choice([(), _NAMES]))
        return _AROUND.format(random.choice(_USES).format(expression)).encode()
    if kind < 0.45:
        return _mixed_statements(random).encode()
    # A damaged file stays refused under most changes, so a sound one often takes its place.
    return mutated_text(random, random.choice(seeds()) if kind < 0.8 else data, seeds())


def _comparable(data):
    """Without the differences that docs/gas.md states."""
    found = contents(data)
    referred_to = {name for entries in found.relocations.values() for _, _, name, _ in entries}
    for name, (place, value, size, kind, binding, visibility) in list(found.symbols.items()):
        is_unused = place == "SHN_UNDEF" and name not in referred_to
        if is_unused or (binding == "STB_LOCAL" and (name.startswith(".L") or name in found.signatures)):
            del found.symbols[name]
        else:
            size *= place != "SHN_UNDEF"
            found.symbols[name] = (place, value, size, kind, binding.replace(_UNIQUE, "STB_WEAK"), visibility)
    return {
        (part, name): held
        for part in ("sections", "relocations", "symbols")
        for name, held in getattr(found, part).items()
        if not name.removeprefix(".rela").startswith(_DEBUGGING)
    }


def check(data):
    text = data.decode(errors="replace") + "\n"
    try:
        ours = _comparable(our_object(text))
    except asmx.AsmxError:
        return "refused"
    if re.search(_REGISTERS_NEED_PREFIX, text):
        return "accepted"
    if (theirs := gas_object_if_accepted(text)) is None:
        return "refused only by GNU as"
    theirs = _comparable(theirs)
    lost = {("symbols", name) for name in re.findall(_SET_TO_A_SUM, text)} - theirs.keys()
    differing = sorted(key for key in (ours | theirs).keys() - lost if ours.get(key) != theirs.get(key))
    assert not differing, f"{differing} are not those of GNU as"
    return "same as GNU as"
