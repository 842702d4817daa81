"""Random instances of the forms and spellings in the table, and damaged copies of them."""

from collections.abc import Iterator
from functools import cache
from random import Random

from asmx.isa import forms, registers
from asmx.isa.forms import Form, Slot
from asmx.isa.instruction import Field, Immediate, Instruction, Memory
from asmx.isa.prefixes import PREFIX_WORDS
from asmx.isa.printing import SIZE_WORDS, format_instruction
from asmx.isa.registers import ALL_REGISTERS, REGISTERS, Operand, Register
from asmx.isa.selection import ROUNDING_MODES
from asmx.isa.spellings import att_name, is_reversed, rules_of
from asmx.isa.table import SPELLINGS, all_forms

SYMBOL = 1
BOUNDARIES = sorted(
    {0, 2, 3, 4, 5, 15, 16, 1 << 40, (1 << 63) - 1, -(1 << 63)}
    | {
        sign * (1 << bits) + step
        for bits in (0, 7, 8, 15, 16, 31, 32)
        for sign in (1, -1)
        for step in (-1, 0, 1)
    }
    | {(1 << bits) - step for bits in (16, 32) for step in (128, 129)}
)
_FAMILIES: dict[tuple[int, int], list[Register]] = {}
for _each in ALL_REGISTERS:
    _kind = registers.GENERAL if _each.kind == registers.HIGH_BYTE else _each.kind
    _FAMILIES.setdefault((_kind, _each.size), []).append(_each)
_PREFIX_TRAITS = {
    forms.LOCKABLE: [("lock",), ("xacquire", "lock"), ("lock", "xrelease")],
    forms.REPEATABLE: [("rep",), ("repz",), ("repne",)],
    forms.BOUNDED: [("bnd",)],
    forms.UNTRACKABLE: [("notrack",)],
    forms.RELEASING: [("xrelease",)],
}


def _register(random: Random, kind: int, size: int, form: Form) -> Register:
    family = _FAMILIES[kind, size]
    if kind == registers.VECTOR and (form.mode.scheme != forms.EVEX or random.random() < 0.3):
        family = family[:16]
    return family[0] if random.random() < 0.1 else random.choice(family)


def _displacement(random: Random) -> int:
    unit = 1 << random.randrange(7)
    scaled = unit * random.choice([-129, -128, -1, 1, 127, 128, random.randrange(-128, 128)])
    return random.choice(
        [0, scaled, scaled, scaled + 1, random.choice([-(1 << 31), (1 << 31) - 1, 0x12345678])]
    )


def random_address(random: Random, index: Register | None = None) -> Memory:
    size = 4 if random.random() < 0.1 else 8
    general = _FAMILIES[registers.GENERAL, size]
    base = random.choice([*general, None, None, REGISTERS["rip" if size == 8 else "eip"]])
    if base is not None and base.kind == registers.POINTER:
        base = base if index is None else None
    elif index is None and random.random() < 0.5:
        index = random.choice([each for each in general if each.number != 4])
    scale = 1 if index is None else random.choice([1, 2, 4, 8])
    segment = random.choice(_FAMILIES[registers.SEGMENT, 2]) if random.random() < 0.1 else None
    return Memory(base, _displacement(random), int(random.random() < 0.05), index, scale, segment)


def _memory(random: Random, slot: Slot, form: Form, intel: bool) -> Memory:
    if isinstance(slot.only, Memory):
        assert slot.only.base is not None
        memory = Memory(slot.only.base)
        if random.random() < 0.5:
            memory.segment = REGISTERS[
                "es" if memory.base is REGISTERS["rdi"] else random.choice(["ds", "fs"])
            ]
    elif slot.place == forms.ABSOLUTE:
        memory = Memory(None, random.choice(BOUNDARIES))
    else:
        vector = _register(random, registers.VECTOR, slot.index_size, form) if slot.index_size else None
        memory = random_address(random, vector)
    if intel and form.mode.scheme == forms.EVEX and memory.base is memory.index is memory.segment is None:
        memory.segment = REGISTERS["ds"]  # without it GNU as takes `[8]{k1}` for an immediate
    size = slot.memory_size
    if slot.broadcast_size and random.random() < 0.4:
        size = slot.broadcast_size
        memory.broadcast = -1 if intel and random.random() < 0.3 else slot.memory_size // size
    known = size in SIZE_WORDS and (size != 64 or form.mode.scheme == forms.EVEX)
    if intel and known and (memory.broadcast < 0 or random.random() < 0.85):
        memory.size = size
    return memory


def random_operand(random: Random, slot: Slot, form: Form, intel: bool) -> Operand:
    if slot.place == forms.RELATIVE:
        return Memory(None, 0, SYMBOL)
    if slot.memory_size != forms.NO_MEMORY and (slot.kind == forms.NO_REGISTER or random.random() < 0.6):
        return _memory(random, slot, form, intel)
    if slot.only is not None:
        return slot.only
    if slot.kind != forms.NO_REGISTER:
        return _register(random, slot.kind, slot.size, form)
    if slot.width and random.random() < 0.05:
        return Immediate(0, SYMBOL)
    highest = slot.highest if slot.size == 8 else max(slot.highest, (1 << slot.width * 8) - 1)
    return Immediate(random.choice([value for value in BOUNDARIES if slot.lowest <= value <= highest]))


def _decorated(random: Random, form: Form, name: str, operands: list[Operand], intel: bool) -> Instruction:
    """`operands` are in Intel's order."""
    instruction = Instruction(name, operands[::-1] if is_reversed(form, intel) else operands, intel=intel)
    in_memory = [isinstance(operand, Memory) for operand in operands]
    instruction.indirect = bool(form.traits & forms.INDIRECT) and (not intel or any(in_memory))
    if form.traits & forms.NEEDS_MASK or (form.traits & forms.MASKABLE and random.random() < 0.5):
        instruction.mask = REGISTERS[f"k{random.randrange(1, 8)}"]
        instruction.zeroing = (
            bool(form.traits & forms.ZEROABLE) and not in_memory[0] and random.random() < 0.5
        )
    if form.traits & (forms.ROUNDS | forms.SUPPRESSES) and not any(in_memory) and random.random() < 0.6:
        instruction.rounding = random.choice(ROUNDING_MODES) if form.traits & forms.ROUNDS else "sae"
    choices = [words for trait, options in _PREFIX_TRAITS.items() if form.traits & trait for words in options]
    if choices and random.random() < 0.25:
        instruction.prefixes = random.choice(choices)
    elif form.traits & forms.LATE_VEX:
        instruction.prefixes = ("{vex}",)
    elif random.random() < 0.15 and not form.traits & forms.BARE_PREFIX:
        schemes = {forms.LEGACY: ["{rex}"], forms.EVEX: ["{evex}"]}.get(form.mode.scheme, ["{vex}", "{vex3}"])
        others = ["{disp8}", "{disp32}"] if any(in_memory) or len(operands) < 2 else ["{load}", "{store}"]
        instruction.prefixes = (random.choice([*schemes, *others]),)
    return instruction


def random_instance(random: Random, form: Form, intel: bool) -> Instruction:
    """Mostly valid, but not always: a draw may put %ah beside %r8, or leave out a size that is needed."""
    operands = [random_operand(random, slot, form, intel) for slot in form.slots]
    name = form.mnemonic if intel else att_name(form)
    has_register = any(isinstance(operand, Register) for operand in operands)
    suffix = random.choice(form.suffix.split() or [""])
    if not intel and random.random() < (0.5 if has_register else 0.9):
        name += suffix
    elif intel and not operands and random.random() < 0.7:
        name += suffix.replace("l", "d")
    return _decorated(random, form, name, operands, intel)


def spelling_instances(random: Random, intel: bool) -> Iterator[Instruction]:
    """Aliases, pseudo-ops and the spellings that leave operands out."""
    for name in SPELLINGS.names():
        for rule in rules_of(name, intel):
            form = random.choice(rule.forms)
            operands = [random_operand(random, slot, form, intel) for slot in form.slots]
            if rule.written is not None and rule.arranged is not None:
                filled = dict(zip(rule.arranged, operands, strict=True))
                operands = [REGISTERS.get(each) or filled[each] for each in rule.written]
            suffix = form.suffix.rpartition(" ")[2] if not rule.suffix and random.random() < 0.5 else ""
            if intel:
                suffix = "" if operands else suffix.replace("l", "d")
            yield _decorated(random, form, name + suffix, operands, intel)


def every_instance(random: Random, intel: bool) -> list[Instruction]:
    """One of each form and spelling, and two more of the general-purpose forms, which have most rules."""
    general = [form for form in all_forms() if all(slot.kind < registers.MMX for slot in form.slots)]
    instances = [random_instance(random, form, intel) for form in all_forms() + general * 2]
    return instances + list(spelling_instances(random, intel))


@cache
def instruction_lines(intel: bool) -> list[str]:
    """Forms without vectors are few and common, so they are drawn more often."""
    lines = [format_instruction(each, str) for each in every_instance(Random(0), intel)]
    return lines + [line for line in lines if "mm" not in line] * 3


def _any_operand(random: Random, intel: bool) -> Operand:
    draw = random.random()
    if draw < 0.55:
        return random.choice(random.choice(list(_FAMILIES.values())))
    if draw < 0.75:
        return Immediate(random.choice(BOUNDARIES))
    memory = random_address(random)
    memory.size = random.choice([0, *SIZE_WORDS]) if intel else 0
    return memory


def _damaged_field(random: Random, field: Field, intel: bool) -> Field:
    damaged = field.with_value(field.symbol, field.addend)
    part = random.choice(["value", "value", "base", "index", "scale", "broadcast", "size"])
    if part == "value" or not isinstance(damaged, Memory):
        return field.with_value(0, random.choice(BOUNDARIES))
    if part in ("base", "index"):
        setattr(damaged, part, random.choice(random.choice([ALL_REGISTERS, ALL_REGISTERS[:32]])))
    elif part == "scale" and damaged.index is not None:
        damaged.scale = random.choice([3, 16])
    elif part == "size" and intel:
        damaged.size = random.choice(list(SIZE_WORDS))
    else:
        damaged.broadcast = random.choice([2, 3, 4, 8, 16, 32])
    return damaged


def mutated(random: Random, original: Instruction) -> Instruction:
    """A copy with one thing changed, which is usually invalid."""
    copy = original.with_operands(list(original.operands))
    operands, intel = copy.operands, copy.intel
    change = random.choice(
        ["replace", "field", "field", "drop", "add", "swap", "suffix", "prefix", "decorate"]
    )
    at = random.randrange(len(operands)) if operands else 0
    if change == "suffix" and not intel:
        stem = copy.mnemonic[:-1] if random.random() < 0.5 and rules_of(copy.mnemonic[:-1], False) else ""
        copy.mnemonic = (stem or copy.mnemonic) + random.choice("bwlqsxy")
    elif change == "prefix":
        word = random.choice([*sorted(PREFIX_WORDS), *["lock", "rep", "data16", "addr32"] * 4])
        if not ("." in word and copy.mnemonic.endswith("s")):  # GNU as 2.40 reads `rex.w fstps` as `fsts`
            copy.prefixes += (word,)
    elif change == "add" or not operands:
        operands.insert(at, _any_operand(random, intel))
    elif change == "drop":
        del operands[at]
    elif change == "swap":
        operands.insert(random.randrange(len(operands)), operands.pop(at))
    elif change == "decorate":
        choices = {"mask": REGISTERS[random.choice(["k0", "k3"])], "zeroing": True, "indirect": not intel}
        choices["rounding"] = random.choice(["sae", "rz-sae"])
        setattr(copy, *random.choice(list(choices.items())))
    elif change == "field" and copy.fields():
        field = random.choice(copy.fields())
        operands[operands.index(field)] = _damaged_field(random, field, intel)
    else:
        operands[at] = _any_operand(random, intel)
    if not operands:
        copy.mask, copy.zeroing, copy.indirect = None, False, False
    return copy
