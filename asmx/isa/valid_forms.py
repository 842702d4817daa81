"""The list of an instruction's forms that an error shows when its operands fit none."""

from typing import Final

from asmx.isa import forms
from asmx.isa.forms import Form, Slot
from asmx.isa.instruction import Instruction, Memory
from asmx.isa.printing import format_form
from asmx.isa.registers import Register
from asmx.isa.spellings import Rule

_MAX_SHOWN: Final = 12


def valid_forms(instruction: Instruction, rules: list[Rule]) -> str:
    """If there are many, those that have most in common with what was written."""
    whole = [rule for rule in rules if rule.written is None]
    shown = {
        format_form(form, instruction.mnemonic if whole else form.mnemonic, instruction.intel): form
        for rule in whole or rules
        for form in sorted(rule.forms, key=_order)
        if not any(_covers(other, form) for other in rule.forms)
    }
    best = sorted(shown, key=lambda text: -_likeness(shown[text], instruction))[:_MAX_SHOWN]
    lines = ["  " + text for text in shown if text in best]
    if len(shown) > len(best):
        lines.append(f"  and {len(shown) - len(best)} more")
    return "\n".join(["the valid forms are:", *lines])


def _order(form: Form) -> tuple[int, list[int], list[int]]:
    kinds = [max(int(slot.kind), 0) * 16 + int(slot.place) for slot in form.slots]
    return form.mode.scheme, kinds, [slot.size or slot.memory_size for slot in form.slots]


def _covers(wide: Form, narrow: Form) -> bool:
    """Whether `narrow` is only a shorter encoding for some of the operands of `wide`."""
    if wide.operand_text == narrow.operand_text or len(wide.slots) != len(narrow.slots):
        return False
    return wide.traits | narrow.traits == wide.traits and all(map(_includes, wide.slots, narrow.slots))


def _includes(wide: Slot, narrow: Slot) -> bool:
    if wide.only is not None and wide.only is not narrow.only:
        return False
    if narrow.place == forms.RELATIVE:
        return wide.place == forms.RELATIVE and wide.width >= narrow.width
    if narrow.kind != forms.NO_REGISTER and (wide.kind, wide.size) != (narrow.kind, narrow.size):
        return False
    if narrow.memory_size != forms.NO_MEMORY:
        alike = (wide.memory_size, wide.index_size) == (narrow.memory_size, narrow.index_size)
        return alike and wide.place != forms.ABSOLUTE
    return wide.classes | narrow.classes == wide.classes


def _likeness(form: Form, instruction: Instruction) -> int:
    written = instruction.operands if instruction.intel else instruction.operands[::-1]
    score = 0
    for slot, operand in zip(form.slots, written, strict=False):
        if isinstance(operand, Register):
            score += 2 * ((slot.kind, slot.size) == (operand.kind, operand.size))
        else:
            score += slot.memory_size >= 0 if isinstance(operand, Memory) else slot.classes != 0
    return score
