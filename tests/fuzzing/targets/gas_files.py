"""Files for GNU as. Where both accept one, the sections, relocations and symbols are the same."""

import re
import subprocess
from fractions import Fraction
from functools import cache
from pathlib import Path

import asmx
from tests.fuzzing.building import small_limits
from tests.fuzzing.expressions import random_expression
from tests.fuzzing.text import mutated_text, samples
from tests.support.loading import load_text
from tests.support.object_comparison import contents, gas_object_if_accepted, our_object
from tests.support.unwind_tables import registers_with_first_rules, unwind_tables

_PROJECT = Path(__file__).resolve().parents[2] / "gas/project"
_COMPILATIONS = ["gcc -O2 -fPIC parts.c", "gcc -O1 -masm=intel main.c", "clang -O2 -fno-addrsig main.c"]
_USES = [
    ".quad {}", ".long {}", ".byte ({}) & 63", ".sleb128 {}", ".uleb128 {}", ".octa {}", "x = {}; .quad x",
    "mov ${}, %rax", "lea {}(%rax), %rax", "jmp {}", ".skip ({}) & 7", ".if {}; nop; .endif", ".size a, {}",
    ".intel_syntax noprefix; mov rax, {}", ".intel_syntax noprefix; mov rax, [rbx + {}]",
    "add ${}, %eax", "push ${}", ".intel_syntax noprefix; add eax, {}", ".fill ({}) & 3, 2, 1",
    "x = {}; add $x, %rax", "x = {}; lea x(%rax), %rax", "x = {}; jmp x", "add $x, %eax; x = {}",
    ".intel_syntax noprefix; x = {}; add edx, x", ".intel_syntax noprefix; x = {}; mov edx, [rax + x]",
    '.macro m p, q, r, s; .ascii "\\p|\\q|\\r|\\s"; .endm; m {}', '.irp p, {}; .ascii "\\p|"; .endr',
]  # fmt: skip
_AROUND = "n = 5\na: nop\nb: jmp c\n{}\nc: ret\nlater = 3\n"
_NAMES = ("a", "b", "c", "n", "later", "outside", ".", "(b - a)", "(c - a)")
_WITH_A_STATE = r"\.(macro|rept|irp|if|intel|cfi|end)"
_SHORT_NAME = r"(?<![\w.%\\'\"])[a-z](?!\w)"
# GNU as 2.40 leaves such a symbol out if one of its terms is defined later.
_SET_TO_A_SUM = r"([^\s;:,=]+)[ \t]*[=,](?=[^;\n]*[-+])"
_OTHER_ON_PURPOSE = (
    r"\.intel_syntax(?![ \t]+noprefix)",
    r"\.(fill|skip|space|zero)\b.*\.sleb128[^;\n]*[a-z.] *- *[a-z.]",  # a distance across a fill
    r"\.(if|else|end|macro|rep|irp)[\w.$]*\s*[:=]",  # a name that GNU as takes for a block's directive
    r'(\.t(data|bss)|"\w*T\w*").*@(gottpoff|tlsgd|tlsld|tlsdesc)',  # code among thread-local variables
)
# As in `[rax + 0*n]`, written there or set to a name.
_MAY_CANCEL_A_NAME = r"(\[|noprefix; x =)[^\]\n]*([&!^<>=]|\*(?![1248]\b)|\b0 *\*)"
_MINUS_ITSELF = r"\b(?P<name>[a-z]\w*) *- *(?P=name)\b"
_COMPUTED_JUMP = r"\([a-z.] *- *[a-z.]\)[^\n]*; jmp x|jmp [^\n]*\([a-z.] *- *[a-z.]\)"
_SET_NAME = r"(?i)([\w.$]+)[ \t]*=(?!=)|\.(?:set|equ|equiv)[ \t]+([\w.$]+)"
_DESCRIBED = r"(?i)\.(?:type|size|hidden|internal|protected)[ \t]+([\w.$]+)"
_DESCRIBED_LATE = r"(?is)(=|\.set|\.equ).*\.(type|size|l?comm)|tls_object"
_RESTORE = r"(?i)\.cfi_restore\b"
# The bits of the significand, and the least power of two that has them all.
_PRECISIONS = {"hfloat": (11, -14), "float": (24, -126), "single": (24, -126), "double": (53, -1022)}
_PRECISIONS["tfloat"] = (64, -16382)
_FLOAT = r"(?i)(?:\b0[a-z][+-]?)?(\d+\.?\d*(?:e[+-]?\d{1,4})?|\.\d+(?:e[+-]?\d{1,4})?)"
_PC32, _PLT32 = 2, 4
_MANY_ROWS = ".rept 300; nop; .endr"  # from there on, rows that are alike share their work
_MOST_OBJECT_BYTES = 1 << 22
_TEMPORARY = r"\.[L.]|L0\x01|\d+f|$"
_MADE_UP_NAME = r"^(L0\x01|\.L\d+\x02\d+|\d+f)$"  # of `.` or `1:`
_SECTION_NAME = r"(?i)section[ \t]+\"?([\w.$]+)"  # GNU as may take a symbol of that name for the section
_VERSIONED_NAME = r"(?i)\.symver[ \t]+([\w.$]+)"
_UNIQUE = "STB_LOOS"
_FREE_IN_FORM = (".eh_frame", ".debug_")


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
    if random.random() < 0.5:
        chosen += [_MANY_ROWS, *[each for each in chosen if ":" not in each] * 2]
    random.shuffle(chosen)
    return re.sub(_SHORT_NAME, lambda _: random.choice("aabbn"), "\n".join(chosen))


def _mixed_rules(random):
    (cases,) = samples("tests/gas/directive_cases.txt")
    rules = re.findall(r"\.cfi_(?!startproc|endproc)[^;\n]*", cases.decode())
    body = random.choices([*rules, *["nop", ".skip 300"] * 5], k=random.randint(1, 8))
    return "\n".join([".cfi_startproc", *body, "ret", ".cfi_endproc"])


def mutate(random, data):
    kind = random.random()
    if kind < 0.2:
        expression = random_expression(random, random.choice([(), _NAMES]))
        return _AROUND.format(random.choice(_USES).format(expression)).encode()
    if kind < 0.25:
        return _mixed_rules(random).encode()
    if kind < 0.45:
        return _mixed_statements(random).encode()
    # A damaged file stays refused under most changes, so a sound one often takes its place.
    return mutated_text(random, random.choice(seeds()) if kind < 0.8 else data, seeds())


def _symbols(found):
    referred_to = {name for entries in found.relocations.values() for _, _, name, _ in entries}
    for name, (place, value, size, kind, binding, visibility) in found.symbols.items():
        is_defined = place != "SHN_UNDEF"
        is_stand_in = re.match(_TEMPORARY, name) or name in found.signatures or name == place
        if (is_defined or name in referred_to) and not (binding == "STB_LOCAL" and is_stand_in):
            yield (
                name,
                (place, value, size * is_defined, kind, binding.replace(_UNIQUE, "STB_WEAK"), visibility),
            )


def _comparable(data, restored):
    """Without the differences that docs/gas.md states."""
    found = contents(data)
    parts = {("symbol", name): traits for name, traits in _symbols(found)}
    defined = {name for name, (place, *_) in found.symbols.items() if place != "SHN_UNDEF"}
    for entries in found.relocations.values():
        for at, (offset, type, name, addend) in enumerate(entries):
            is_direct = type == _PLT32 and (addend != -4 or name in defined)
            entries[at] = offset, _PC32 if is_direct else type, re.sub(_MADE_UP_NAME, "", name), addend
    for name, held in (found.sections | found.relocations).items():
        if not name.removeprefix(".rela").startswith(_FREE_IN_FORM):
            parts["section", name] = held
    if ".eh_frame" in found.sections:
        parts["unwind", "tables"] = unwind_tables(data, restored)
    return parts


def _renames_a_computed_value(text):
    """As in `n = b - a; x = n + 1`, where GNU as 2.40 takes `n` for 0."""
    symbols = load_text(text, "x.s").symbols
    targets = {name: term.symbol for name, term in symbols.terms.items() if symbols.name_of[name]}
    computed = {name for name, target in targets.items() if target and not symbols.name_of[target]}
    return not computed.isdisjoint(targets.values())


def _has_float_near_a_tie(text):
    """GNU as rounds from a few more bits than it keeps, and half of the last place goes up."""
    for directive, operands in re.findall(rf"(?i)\.({'|'.join(_PRECISIONS)})\b([^;\n]*)", text):
        for digits in re.findall(_FLOAT, operands):
            if (value := Fraction(digits)) > 0:
                power = value.numerator.bit_length() - value.denominator.bit_length()
                power -= value < Fraction(2) ** power
                precision, least_power = _PRECISIONS[directive.lower()]
                places = value / Fraction(2) ** (max(power, least_power) + 1 - precision)
                if abs(places % 1 - Fraction(1, 2)) < Fraction(1, 256):
                    return True
    return False


def _set_names(text):
    return [first or second for first, second in re.findall(_SET_NAME, text)]


def _sets_an_exported_name_twice(text):
    exported = re.findall(r"(?i)\.(?:globa?l|weak|symver)[ \t]+([\w.$]+)", text)
    return any(_set_names(text).count(name) > 1 for name in exported)


def _forget_traits_that_follow_the_order(parts, text):
    """GNU as gives an alias the type and size that its target has at that statement."""
    aliases = {*_set_names(text), *(name for _, name in parts if "@" in name)}
    if not re.search(_DESCRIBED_LATE, text):
        aliases &= set(re.findall(_DESCRIBED, text))
    for key in parts.keys() & {("symbol", name) for name in aliases}:
        place, value, _, _, binding, _ = parts[key]
        parts[key] = place, value, binding


def check(data):
    text = data.decode(errors="replace") + "\n"
    try:
        with small_limits():
            ours = our_object(text)
    except asmx.AsmxError as error:
        first = error.diagnostics[0]
        assert first.location is not None or "x.s" in first.message, f"no place: {error}"
        return "refused"
    if len(ours) > _MOST_OBJECT_BYTES:
        return "large"
    if re.search("|".join(_OTHER_ON_PURPOSE), text, re.I | re.S):
        return "accepted"
    if {*re.findall(_VERSIONED_NAME, text), *_set_names(text)} & set(re.findall(_SECTION_NAME, text)):
        return "accepted"
    if (theirs := gas_object_if_accepted(text)) is None:
        return "refused only by GNU as"
    restored = registers_with_first_rules(theirs) if re.search(_RESTORE, text) else set()
    ours, theirs = _comparable(ours, restored), _comparable(theirs, restored)
    for each in (ours, theirs):
        _forget_traits_that_follow_the_order(each, text)
    code = [each.get(("section", ".text"), [b""])[-1] for each in (ours, theirs)]
    if len(code[0]) > len(code[1]) and re.search(
        f"{_MAY_CANCEL_A_NAME}|{_MINUS_ITSELF}|{_COMPUTED_JUMP}", text
    ):
        return "accepted"
    lost = {
        ("symbol", name) for name in re.findall(_SET_TO_A_SUM, text) + re.findall(_SECTION_NAME, text)
    } - theirs.keys()
    differing = sorted(key for key in (ours | theirs).keys() - lost if ours.get(key) != theirs.get(key))
    known_cases = (_renames_a_computed_value, _has_float_near_a_tie, _sets_an_exported_name_twice)
    if differing and any(is_known(text) for is_known in known_cases):
        return "accepted"
    assert not differing, f"{differing} are not those of GNU as"
    return "same as GNU as"
