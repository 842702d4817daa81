"""From a mnemonic as written, with its suffix or as an alias, to the forms that it may mean."""

from typing import Final

from asmx.isa import forms
from asmx.isa.forms import Form
from asmx.isa.table import FORMS, SPELLINGS, forms_of

_ATT_SUFFIXES: Final = ["b", "w", "l", "q", "s", "t", "x", "y", "z", "ll"]
_INTEL_SUFFIXES: Final = {"b": "b", "w": "w", "d": "l", "q": "q"}
# AT&T syntax keeps Intel's order of operands for these.
_SAME_ORDER: Final = frozenset([
    "enter", "invlpga", "invlpgb", "monitor", "monitorx", "mwait", "mwaitx", "pvalidate", "rmpadjust",
    "rmpquery", "rmpupdate",
])  # fmt: skip
# An old slip that AT&T syntax keeps: with %st(i) as the destination, these have each other's names.
_SWAPPED: Final = {
    "fsub": "fsubr", "fsubr": "fsub", "fsubp": "fsubrp", "fsubrp": "fsubp",
    "fdiv": "fdivr", "fdivr": "fdiv", "fdivp": "fdivrp", "fdivrp": "fdivp",
}  # fmt: skip


class Rule:
    """Forms, and how their operands come from the written ones; see scripts/instruction_tables.

    `written` and `arranged` are None when the operands are those of the form. `suffix` is the
    size suffix that was written, if any.
    """

    def __init__(
        self, choices: list[Form], written: list[str] | None, arranged: list[str] | None, suffix: str
    ) -> None:
        self.forms = choices
        self.written = written
        self.arranged = arranged
        self.suffix = suffix


def rules_of(name: str, intel: bool) -> list[Rule]:
    """Empty if there is no such mnemonic. Earlier rules are preferred."""
    rules = _rules(name, intel, "")
    stem, suffix = split_suffix(name, intel)
    if suffix:
        suffixed = _rules(stem, intel, suffix)
        if intel and rules:  # `movsd` is also `movs` of a dword, but `shld` is no `shl`
            suffixed = [rule for rule in suffixed if rule.forms[0].traits & forms.STRING]
        rules += suffixed
        if name.endswith("ll") and not intel:
            rules += _rules(name[:-2], intel, "ll")
    return rules


def split_suffix(name: str, intel: bool) -> tuple[str, str]:
    """The name without a last letter that could be a suffix, and that suffix as AT&T writes it."""
    last = name[-1:]
    if intel:
        # Intel's x87 names end in such letters for other reasons.
        return (
            (name[:-1], _INTEL_SUFFIXES[last]) if last in _INTEL_SUFFIXES and name[0] != "f" else (name, "")
        )
    return (name[:-1], last) if last in _ATT_SUFFIXES else (name, "")


def _rules(name: str, intel: bool, suffix: str) -> list[Rule]:
    # Rules that name a register are exceptions to the others, so they come first.
    special: list[Rule] = []
    rules: list[Rule] = []
    own = _with_suffix(_forms_called(name, intel), suffix)
    if own:
        rules.append(Rule(own, None, None, suffix))
    for row in SPELLINGS.rows(name):
        _, syntax, written, mnemonic, arranged, part, fixed = row.split("\t")
        if syntax == ("att" if intel else "intel") or (fixed and suffix):
            continue
        wanted = suffix or fixed.strip("-")
        choices = [form for form in _forms_called(mnemonic, intel) if part in form.operand_text]
        choices = _with_suffix(choices, wanted)
        if choices and written == "*":
            rules.append(Rule(choices, None, None, wanted))
        elif choices:
            names = written.split(", ") if written else []
            places = arranged.split(", ") if arranged else []
            rule = Rule([form for form in choices if len(form.slots) == len(places)], names, places, wanted)
            if rule.forms:
                (special if any(len(each) > 1 for each in names) else rules).append(rule)
    return special + rules


def _forms_called(mnemonic: str, intel: bool) -> list[Form]:
    own = forms_of(mnemonic)
    if intel or mnemonic not in _SWAPPED:
        return own
    kept = [form for form in own if form.operand_text != "st(i), st"]
    return kept + [form for form in forms_of(_SWAPPED[mnemonic]) if form.operand_text == "st(i), st"]


def _with_suffix(choices: list[Form], suffix: str) -> list[Form]:
    if not suffix:
        return choices
    return [form for form in choices if form.suffix == suffix or suffix in form.suffix.split()]


def is_reversed(form: Form, intel: bool) -> bool:
    """Whether the written operands are in the opposite order to the form's."""
    return not intel and form.mnemonic not in _SAME_ORDER


def att_name(form: Form) -> str:
    """The form's mnemonic in AT&T syntax, before any suffix."""
    return _SWAPPED.get(form.mnemonic, form.mnemonic) if form.operand_text == "st(i), st" else form.mnemonic


def is_mnemonic(name: str, intel: bool = False) -> bool:
    return bool(rules_of(name, intel))


def is_branch(name: str, intel: bool = False) -> bool:
    """Whether a bare name after this mnemonic is a target, not a place in memory."""
    if not name.startswith(("j", "call", "loop", "xbegin")):
        return False
    slots = [slot for rule in rules_of(name, intel) for form in rule.forms for slot in form.slots]
    return any(slot.place == forms.RELATIVE for slot in slots)


def all_mnemonics(intel: bool = False) -> list[str]:
    """Every name, and in AT&T syntax with every suffix, for suggestions. This reads the whole table."""
    names = FORMS.names() + SPELLINGS.names()
    if not intel:
        names += [row[0] + suffix for row in FORMS.columns() for suffix in row[6].split()]
    return list(dict.fromkeys(names))
