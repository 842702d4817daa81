"""Random instances of the lifted forms, and states in which they touch only the record's memory."""

from random import Random
from typing import NamedTuple

from asmx.backends.x86_64.encoder import encode
from asmx.diagnostics import Problem
from asmx.ir.program import INSTRUCTION
from asmx.isa import forms, registers
from asmx.isa.forms import Form, Slot
from asmx.isa.instruction import Immediate, Instruction, Memory
from asmx.isa.matcher import Match, match
from asmx.isa.printing import format_instruction
from asmx.isa.registers import REGISTERS, Operand, Register, general, vector
from asmx.isa.spellings import att_name, is_reversed
from asmx.isa.table import all_forms
from asmx.lift.locations import RAX, RBP, RBX, RCX, RDI, RDX, RSI, RSP
from asmx.lift.meanings import meaning_of
from tests.support.holes import filled
from tests.support.loading import load_text
from tests.support.processor import states
from tests.support.processor.states import BASE, MIDDLE, VECTORS, get, put

# No two processors, or no two runs, need agree on these.
UNREPEATABLE = {"cpuid", "xgetbv", "rdtsc", "rdtscp", "rdrand", "rdseed"}
STACK = {"push", "pop", "pushf", "popf", "enter", "leave"}
_ALIGNED = ("vmovap", "vmovdqa", "vmovnt", "xchg")
_HIGH_BYTES = [REGISTERS[name] for name in ("ah", "ch", "dh", "bh")]


class Case(NamedTuple):
    """Instructions that run `rounds` times over. A new block starts before each whose index is in `cuts`."""

    instructions: list[Instruction]
    states: list[bytes]
    cuts: frozenset[int] = frozenset()
    rounds: int = 1

    def __str__(self) -> str:
        text = "; ".join(map(format_instruction, self.instructions))
        return text if self.rounds == 1 else f"{self.rounds} times: {text}"


def code_of(instruction: Instruction) -> bytes:
    return filled(encode(instruction), instruction)


def lifted_forms() -> list[Form]:
    return [form for form in all_forms() if meaning_of(form) and form.mnemonic not in UNREPEATABLE]


def _memory(random: Random, form: Form, slot: Slot, fixed: bool) -> Memory:
    segment = REGISTERS["gs"] if random.random() < 0.1 else None
    if isinstance(slot.only, Memory):
        return Memory(slot.only.base, segment=None if slot.only.base is general(RDI) else segment)
    size = slot.memory_size
    if fixed or slot.place == forms.ABSOLUTE:
        return Memory(None, MIDDLE + random.choice([0, 32]), size=size)
    on_stack = form.mnemonic in STACK
    base, index = random.sample(range(16), 2)
    width = 4 if random.random() < 0.1 and not on_stack else 8
    addend = random.choice(
        [0, 8, -32] if on_stack else [0, 0, 127, -128, random.randrange(-(1 << 31), 1 << 31)]
    )
    scale = random.choice([1, 2, 4, 8])
    if slot.index_size:
        return Memory(general(base, width), addend, 0, vector(index, slot.index_size), scale, segment)
    if index == RSP or on_stack or random.random() < 0.5:
        return Memory(general(base, width), addend, segment=None if on_stack else segment, size=size)
    return Memory(general(base, width), addend, 0, general(index, width), scale, segment, size)


def _operand(random: Random, form: Form, slot: Slot, numbers: list[int]) -> Operand:
    if slot.only is not None:
        return slot.only
    if slot.kind == registers.VECTOR:
        return vector(random.choice(numbers), slot.size)
    if slot.kind == registers.GENERAL:
        high = slot.size == 1 and random.random() < 0.2
        return random.choice(_HIGH_BYTES) if high else general(random.choice(numbers), slot.size)
    if form.mnemonic in ("enter", "int"):
        return Immediate(random.choice([0, 1, 3, 24, 34]))
    if slot.width == 1:
        value = random.choice([random.randrange(256), random.randrange(256), random.randrange(34), 1])
        return Immediate(value - 256 if value > slot.highest else value)
    return Immediate(random.choice([slot.lowest, slot.highest, random.randrange(slot.lowest, slot.highest)]))


def instance(random: Random, form: Form, in_memory: bool, numbers: list[int] | None = None) -> Instruction:
    """`numbers` are those of the registers to choose from. With them, an address needs no register."""
    for _ in range(1000):
        choices = numbers or random.sample(range(16), random.choice([1, 3, 16, 16, 16, 16]))
        operands = [
            _memory(random, form, slot, fixed=numbers is not None)
            if slot.memory_size != forms.NO_MEMORY and (in_memory or slot.kind == forms.NO_REGISTER)
            else _operand(random, form, slot, choices)
            for slot in form.slots
        ]
        prefixes: tuple[str, ...] = ()
        if form.traits & forms.LOCKABLE and isinstance(operands[0], Memory) and random.random() < 0.4:
            prefixes = ("lock",)
        elif form.traits & forms.STRING and form.traits & forms.REPEATABLE:
            prefixes = random.choice([(), ("rep",), ("repne",)])
        instruction = _spelt(form, operands, prefixes)
        if instruction is not None and _is_testable(match(instruction)):
            return instruction
    raise AssertionError(f"found no instance of {form}")


def _spelt(form: Form, operands: list[Operand], prefixes: tuple[str, ...]) -> Instruction | None:
    """In whichever syntax can name the form, or one that differs from it only in its encoding."""
    spellings = [Instruction(form.mnemonic, operands, prefixes, intel=True)]
    in_att = operands[::-1] if is_reversed(form, False) else operands
    spellings += [Instruction(att_name(form) + suffix, in_att, prefixes) for suffix in form.suffix.split()]
    for instruction in spellings:
        try:
            found = match(instruction).form
            encode(instruction)
        except Problem:
            continue
        same_size = found.mode.wide == form.mode.wide or not form.traits & forms.ON_REQUEST
        if (found.mnemonic, found.mode.operand16) == (form.mnemonic, form.mode.operand16) and same_size:
            return instruction
    return None


def _is_testable(found: Match) -> bool:
    """The offset of `bt` must stay small, so it cannot be part of the address too."""
    memory, offset = (*found.operands, None, None)[:2]
    if found.form.mnemonic.startswith("bt") and isinstance(memory, Memory) and isinstance(offset, Register):
        return all(each is None or each.number != offset.number for each in (memory.base, memory.index))
    return True


def _point(random: Random, state: bytearray, found: Match, memory: Memory, size: int) -> None:
    """Sets the base register so that the operand lies in the record."""
    if memory.base is None:
        return
    form = found.form
    aligned = size >= 16 and (
        form.mode.scheme == forms.LEGACY and form.mnemonic[:5] not in ("movup", "lddqu")
    )
    if aligned or found.lock or form.mnemonic.startswith(_ALIGNED) or random.random() < 0.7:
        target = MIDDLE + 32 * random.randrange(-2, 2)
    else:
        target = MIDDLE + random.randrange(-64, 64)
    target -= memory.addend + (states.GS_BASE if memory.segment else 0)
    if memory.index is not None and memory.index.kind == registers.GENERAL:
        target -= memory.scale * get(state, 8 * memory.index.number)
    put(state, 8 * memory.base.number, target, memory.base.size)


def _aim_gather(random: Random, state: bytearray, found: Match) -> None:
    """Lanes that are masked out keep their wild indices."""
    _, memory, mask = found.operands
    assert isinstance(memory, Memory) and isinstance(mask, Register) and memory.index is not None
    lane = found.form.slots[1].memory_size
    index_size = 4 if found.form.mnemonic.partition("gather")[2][0] == "d" else 8
    for number in range(min(mask.size // lane, memory.index.size // index_size)):
        if state[VECTORS + 32 * mask.number + lane * (number + 1) - 1] & 0x80:
            put(
                state,
                VECTORS + 32 * memory.index.number + index_size * number,
                random.randrange(-16, 16),
                index_size,
            )


def _prepare(random: Random, state: bytearray, found: Match) -> None:
    form, operands, name = found.form, found.operands, found.form.mnemonic
    if name in STACK:
        put(state, 8 * RSP, MIDDLE)
        put(state, 8 * RBP, MIDDLE + 8 * random.randrange(-2, 20))
    if name == "popf":
        put(state, MIDDLE - BASE, random.getrandbits(32) & ~0x24_4100)
    elif name.endswith("maskmovdqu"):
        put(state, 8 * RDI, MIDDLE)
    elif name in ("div", "idiv") and random.random() < 0.6:
        size = form.slots[0].size
        sign = -(get(state, 8 * RAX, size) >> 8 * size - 1) if name == "idiv" else 0
        put(state, 1 if size == 1 else 8 * RDX, sign + random.choice([0, 0, 1, -1]), size)
    elif found.repeat and form.traits & forms.STRING:
        put(
            state,
            8 * RCX,
            random.choice([0, 1, random.randrange(160 // max(slot.memory_size for slot in form.slots))]),
        )
    elif name.startswith("bt") and isinstance(operands[0], Memory) and isinstance(operands[1], Register):
        put(state, 8 * operands[1].number, random.randrange(-1000, 1000), operands[1].size)
    for operand, slot in zip(operands, form.slots, strict=True):
        if isinstance(operand, Memory) and name != "lea":
            _point(random, state, found, operand, slot.memory_size)
    if name == "xlat":
        put(state, 8 * RBX, get(state, 8 * RBX) - 128)
    elif "gather" in name:
        _aim_gather(random, state, found)
    elif name == "movs" and random.random() < 0.3:
        put(state, 8 * RDI, MIDDLE + random.randrange(-20, 20))
        put(state, 8 * RSI, MIDDLE - (states.GS_BASE if getattr(operands[1], "segment", None) else 0))
    elif name in ("cmpxchg8b", "cmpxchg16b") and random.random() < 0.6:
        size = form.slots[0].memory_size // 2
        pair = state[8 * RAX : 8 * RAX + size] + state[8 * RDX : 8 * RDX + size]
        state[states.MEMORY :] = pair * ((states.SIZE - states.MEMORY) // len(pair))


def _kinds(form: Form) -> list[str]:
    """What the lanes of a state should be, with the kinds that matter most given most often."""
    name = form.mnemonic
    if "str" in name:
        return ["text"]
    if "cvt" in name:
        name = name.partition("2")[0]
    floats = {"ps": "f32", "ss": "f32", "pd": "f64", "sd": "f64"}
    if name[-2:] in floats and not name.startswith(("p", "vp")):
        return [floats[name[-2:]]] * 7 + ["i32"]
    sizes = {slot.size for slot in form.slots if slot.kind == registers.GENERAL}
    return states.KINDS[:4] + [f"i{8 * size}" for size in sorted(sizes)] * 4


def states_for(random: Random, instructions: list[Instruction], count: int, seed: int) -> list[bytes]:
    matches = [match(instruction) for instruction in instructions]
    kinds = _kinds(matches[0].form)
    prepared = []
    for _ in range(count):
        state = bytearray(random.choice(states.pool(random.choice(kinds), seed)))
        for found in matches:
            _prepare(random, state, found)
        prepared.append(bytes(state))
    return prepared


def form_cases(seed: int, chosen: list[Form], state_count: int, every_shape: bool) -> list[Case]:
    """A case for each form; with `every_shape`, one in a register and one in memory where both exist."""
    random, cases = Random(seed), []
    for form in chosen:
        either = any(
            slot.memory_size != forms.NO_MEMORY and slot.kind != forms.NO_REGISTER for slot in form.slots
        )
        for in_memory in (False, True) if every_shape and either else (random.random() < 0.4,):
            instructions = [instance(random, form, in_memory)]
            cases.append(Case(instructions, states_for(random, instructions, state_count, seed)))
    return cases


def parsed(text: str) -> list[Instruction]:
    """From AT&T instructions between semicolons."""
    body = "".join(f"@{each.strip()}\n" for each in text.split(";") if each.strip())
    program = load_text(f"@fn naked case {{\n{body}}}", name="case.asmx")
    return [
        program.instruction(row) for row in range(len(program)) if program.template(row).kind == INSTRUCTION
    ]


def written_case(text: str, state_count: int) -> Case:
    instructions = parsed(text)
    return Case(instructions, states_for(Random(text), instructions, state_count, 0))
