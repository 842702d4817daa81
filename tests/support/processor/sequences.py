"""Random runs of instructions on a few registers. They test what the state carries from one to the next."""

import re
from random import Random

from asmx.isa import forms, registers
from asmx.isa.forms import Form
from asmx.isa.instruction import Instruction
from tests.support.processor.cases import STACK, Case, instance, lifted_forms, states_for
from tests.support.processor.comparison import flag_use, undefined_after

# These fault, need their registers prepared, or have results that processors need not agree on.
_UNFIT = re.compile(
    r"i?div|ud\d|int\d?|hlt|sh[lr]d|v?(rcp|rsqrt|dp)..|.*gather.*|v?maskmovdqu|bt.?|.*str[im]"
)
_FLAG_SETTERS = re.compile(r"cmp|sub|add|adc|sbb|test|and|inc|dec|neg|sh[lr]|imul|u?comis.")
_ARITHMETIC = r"v?(add|sub|mul|div|sqrt|min|max|round|f\w+[123]|movu|mova?|xor|unpck.|shuf|cvts.2)[ps]"


def _is_vector(form: Form) -> bool:
    return any(slot.kind == registers.VECTOR for slot in form.slots) or form.mnemonic.startswith("vzero")


def _case(random: Random, choices: list[list[Form]], state_count: int, seed: int, rounds: int) -> Case:
    """It has an instruction from each list of choices, unless that would read an undefined flag."""
    numbers = random.sample(range(16), 3)
    instructions: list[Instruction] = []
    undefined = 0
    for forms_to_try in choices:
        instruction = instance(random, random.choice(forms_to_try), random.random() < 0.2, numbers)
        if not flag_use(instruction)[0] & undefined:
            instructions.append(instruction)
            undefined = undefined_after(instruction, undefined)
    cuts = frozenset(index for index in range(len(instructions)) if random.random() < 0.3 and rounds != 3)
    return Case(instructions, states_for(random, instructions, state_count, seed), cuts, rounds)


def sequence_cases(seed: int, count: int, state_count: int) -> list[Case]:
    random = Random(seed)
    fit = [
        form
        for form in lifted_forms()
        if not (_UNFIT.fullmatch(form.mnemonic) or form.mnemonic in STACK or form.traits & forms.STRING)
    ]
    integers = [form for form in fit if not _is_vector(form)]
    vectors = [form for form in fit if _is_vector(form)]
    setters = [form for form in fit if _FLAG_SETTERS.fullmatch(form.mnemonic)]
    readers = [form for form in fit if form.mnemonic.startswith(("set", "cmov"))]
    moves = [form for form in vectors if re.match("v?mov|vzero|vinsert|vextract", form.mnemonic)]
    floats = [[form for form in vectors if re.fullmatch(_ARITHMETIC + lane, form.mnemonic)] for lane in "sd"]
    basic = r"v(add|sub|mul|div|f\w+[123])ps"
    packed = [form for form in vectors if re.fullmatch(basic, form.mnemonic) and form.slots[0].size == 32]
    stores = [form for form in vectors if form.mnemonic == "vmovntps" and form.slots[1].size == 32]
    plans = [
        ([setters, readers, setters, readers, readers], [1]),
        ([integers] * 8, [1]),
        ([vectors, moves] * 4, [1, 2]),
        ([packed, packed, stores], [3]),
        ([floats[0]] * 6, [1, 2, 3]),
        ([floats[1]] * 6, [1, 2, 3]),
    ]
    return [
        _case(random, choices, state_count, seed, random.choice(rounds))
        for choices, rounds in (plans * count)[:count]
    ]
