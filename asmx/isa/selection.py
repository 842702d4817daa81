"""Which forms fit the kinds of an instruction's operands. The matcher remembers the answer."""

from typing import Final, final

from mypy_extensions import i64

from asmx.isa import forms, prefixes, registers
from asmx.isa.forms import Form, Slot, slot_of
from asmx.isa.instruction import Field, Immediate, Instruction, Memory
from asmx.isa.prefixes import Prefixes
from asmx.isa.ranges import immediate_class
from asmx.isa.registers import REGISTERS, Operand, Register
from asmx.isa.spellings import Rule, is_reversed

NOT_WRITTEN: Final = -1
ROUNDING_MODES: Final = ["rn-sae", "rd-sae", "ru-sae", "rz-sae"]


@final
class Condition:
    """A written operand must be one particular register, or an immediate in range."""

    def __init__(self, position: i64, slot: Slot) -> None:
        self.position = position
        self.slot = slot

    def holds(self, operand: Operand) -> bool:
        if isinstance(operand, Immediate):
            return (self.slot.classes >> immediate_class(operand.symbol, operand.addend)) & 1 != 0
        return operand is self.slot.only


@final
class Reading:
    """A form whose operands are of the kinds written. Each list has an entry for each slot.

    `positions` says which written operand fills the slot; for NOT_WRITTEN it is the one in `implied`.
    `fields` numbers the written immediates and memory operands.
    """

    def __init__(self, form: Form, suffixed: bool) -> None:
        self.form = form
        self.suffixed = suffixed
        self.positions: list[int] = []
        self.implied: list[Operand] = []
        self.fields: list[int] = []
        self.conditions: list[Condition] = []
        self.memory: Slot | None = None  # the slot of the last memory operand

    def position_in(self, place: i64) -> i64:
        for index, slot in enumerate(self.form.slots):
            if slot.place == place:
                return self.positions[index]
        return NOT_WRITTEN


def fitting(rules: list[Rule], instruction: Instruction, wishes: Prefixes) -> list[Reading]:
    """The readings that fit, best first. This must depend only on what the matcher's shapes tell."""
    readings = []
    count = len(instruction.operands)
    for rule in rules:
        if rule.written is not None and len(rule.written) != count:
            continue
        for form in rule.forms:
            if rule.written is not None or len(form.slots) == count:
                reading = _read(rule, form, instruction)
                if reading is not None and _allows_decorations(form, instruction, wishes):
                    readings.append(reading)
    if wishes.choice:
        readings.sort(key=lambda reading: not _is_wished(reading, instruction, wishes))
    return readings


def _read(rule: Rule, form: Form, instruction: Instruction) -> Reading | None:
    operands = instruction.operands
    last: i64 = len(operands) - 1
    backwards = is_reversed(form, instruction.intel)
    written, arranged = rule.written, rule.arranged
    if written is None or arranged is None:
        # Most forms fail here, before anything is built.
        for index, slot in enumerate(form.slots):
            if not _fits(slot, operands[last - index if backwards else index], form, instruction):
                return None
    reading = Reading(form, rule.suffix != "")
    for index, slot in enumerate(form.slots):
        position: i64 = index
        if written is not None and arranged is not None:
            name = arranged[index]
            if name not in written:
                implied = _implied(name, slot)
                if implied is None or not _fits(slot, implied, form, instruction):
                    return None
                if _is_conditional(slot) and not Condition(0, slot).holds(implied):
                    return None
                _add(reading, slot, NOT_WRITTEN, implied, operands)
                continue
            position = written.index(name)
        position = last - position if backwards else position
        if written is not None and not _fits(slot, operands[position], form, instruction):
            return None
        _add(reading, slot, position, operands[position], operands)
    for index, name in enumerate(written or []):
        if len(name) > 1:
            position = last - index if backwards else index
            slot = slot_of(name, "-", "r")
            if not _fits(slot, operands[position], form, instruction):
                return None
            operand = operands[position]
            if isinstance(operand, Memory) and operand.size != slot.memory_size:
                return None
            if slot.only is not None:
                reading.conditions.append(Condition(position, slot))
    return reading


def _implied(name: str, slot: Slot) -> Operand | None:
    if name == "_":
        return slot.only
    return Immediate(int(name)) if name.isdigit() else REGISTERS[name]


def _is_conditional(slot: Slot) -> bool:
    return slot.classes != 0 or isinstance(slot.only, Register)


def _add(reading: Reading, slot: Slot, position: i64, operand: Operand, operands: list[Operand]) -> None:
    field: i64 = NOT_WRITTEN
    if position != NOT_WRITTEN:
        if isinstance(operand, Field):
            for before in range(position + 1):
                field += int(isinstance(operands[before], Field))
        if _is_conditional(slot):
            reading.conditions.append(Condition(position, slot))
    if isinstance(operand, Memory):
        reading.memory = slot
    reading.positions.append(position)
    # What was written here is never read: its place is taken from each instruction.
    reading.implied.append(operand)
    reading.fields.append(field)


def _fits(slot: Slot, operand: Operand, form: Form, instruction: Instruction) -> bool:
    if isinstance(operand, Register):
        kind = operand.kind
        if kind == registers.HIGH_BYTE:
            kind = registers.GENERAL
        if slot.kind != kind or slot.size != operand.size:
            return False
        return operand.number < 16 or form.mode.scheme == forms.EVEX
    if slot.place == forms.RELATIVE:
        return is_target(operand, instruction)
    if isinstance(operand, Memory):
        return _fits_memory(slot, operand, form, instruction)
    return slot.classes != 0


def is_target(operand: Operand, instruction: Instruction) -> bool:
    """Whether a branch with this operand is a direct one."""
    if instruction.indirect:
        return False
    if isinstance(operand, Memory):
        plain = operand.segment is None and operand.broadcast == 0
        return plain and is_absolute(operand) and not (instruction.intel and operand.size > 0)
    return instruction.intel and isinstance(operand, Immediate)


def _is_pointer(memory: Memory, instruction: Instruction) -> bool:
    """Whether a branch goes through this operand. As in GNU as, `jmp (%rax)` may lack its `*`."""
    if instruction.intel:
        return not is_target(memory, instruction)
    return instruction.indirect or not is_absolute(memory)


def is_absolute(memory: Memory) -> bool:
    return memory.base is None and memory.index is None


def _fits_memory(slot: Slot, memory: Memory, form: Form, instruction: Instruction) -> bool:
    if slot.memory_size == forms.NO_MEMORY or (slot.place == forms.ABSOLUTE and not is_absolute(memory)):
        return False
    if form.traits & forms.INDIRECT and not _is_pointer(memory, instruction):
        return False
    index = memory.index
    if index is not None and index.kind == registers.VECTOR:
        if index.size != slot.index_size or (index.number >= 16 and form.mode.scheme != forms.EVEX):
            return False
    elif slot.index_size:
        return False
    size = slot.memory_size
    if memory.broadcast:
        size = slot.broadcast_size
        if size == 0 or (memory.broadcast > 0 and memory.broadcast != slot.memory_size // size):
            return False
    return not instruction.intel or memory.size <= 0 or size == 0 or memory.size == size


def _allows_decorations(form: Form, instruction: Instruction, wishes: Prefixes) -> bool:
    traits = form.traits
    if instruction.indirect and not instruction.intel and not traits & forms.INDIRECT:
        return False
    if instruction.mask is None:
        if instruction.zeroing or traits & forms.NEEDS_MASK:
            return False
    elif not traits & forms.MASKABLE or (instruction.zeroing and not traits & forms.ZEROABLE):
        return False
    if instruction.rounding:
        if not traits & (forms.SUPPRESSES if instruction.rounding == "sae" else forms.ROUNDS):
            return False
        if any(isinstance(operand, Memory) for operand in instruction.operands):
            return False
    if wishes.scheme == prefixes.WANTS_EVEX:
        return form.mode.scheme == forms.EVEX
    return wishes.scheme == prefixes.ANY or form.mode.scheme in (forms.VEX, forms.XOP)


def _is_wished(reading: Reading, instruction: Instruction, wishes: Prefixes) -> bool:
    if reading.memory is not None:
        return wishes.absolute and reading.memory.place == forms.ABSOLUTE
    place = forms.MODRM_REG if wishes.direction == prefixes.WANTS_LOAD else forms.MODRM_RM
    destination = 0 if instruction.intel else len(instruction.operands) - 1
    both = reading.position_in(forms.MODRM_REG) >= 0 and reading.position_in(forms.MODRM_RM) >= 0
    return wishes.direction != prefixes.ANY and both and reading.position_in(place) == destination


def of_known_size(readings: list[Reading], instruction: Instruction) -> list[Reading]:
    """Narrows readings of several sizes by a variable's type, or else to those of the natural size."""
    natural = [each for each in readings if each.suffixed or not each.form.traits & forms.ON_REQUEST]
    if len(sizes_of(readings)) > 1:
        for operand in instruction.operands:
            if isinstance(operand, Memory) and operand.size and not operand.broadcast:
                is_stated = instruction.intel and operand.size > 0
                if is_stated or not _takes_a_record(natural):
                    return [each for each in readings if _has_size(each, abs(int(operand.size)))]
    return natural or readings


def _takes_a_record(readings: list[Reading]) -> bool:
    """A far pointer or a saved x87 state is no scalar, so a variable's type says nothing about it."""
    slot = readings[0].memory if len(sizes_of(readings)) == 1 else None
    return slot is not None and slot.memory_size & (slot.memory_size - 1) != 0


def _has_size(reading: Reading, size: int) -> bool:
    slot = reading.memory
    return slot is not None and (slot.memory_size == size or slot.place == forms.RELATIVE)


def sizes_of(readings: list[Reading]) -> list[Reading]:
    """One reading for each size of operation. With more than one, the instruction is ambiguous."""
    distinct: list[Reading] = []
    for reading in readings:
        if all(_differ(reading, other) for other in distinct):
            distinct.append(reading)
    return distinct


def _differ(one: Reading, other: Reading) -> bool:
    if one.memory is not None and other.memory is not None:
        return one.memory.memory_size != other.memory.memory_size
    return one.form.suffix != other.form.suffix and one.form.suffix != "" and other.form.suffix != ""
