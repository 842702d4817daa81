"""Finds the form of an instruction, the one that GNU as would pick."""

from typing import Final

from librt.vecs import vec
from mypy_extensions import i64, mypyc_attr

from asmx.diagnostics import Problem
from asmx.isa import checks, forms, prefixes, ranges, registers
from asmx.isa.forms import Form
from asmx.isa.instruction import Instruction, Memory
from asmx.isa.prefixes import NO_PREFIXES, Prefixes, prefixes_of
from asmx.isa.registers import ALL_REGISTERS, REGISTERS, Operand, Register
from asmx.isa.selection import NOT_WRITTEN, ROUNDING_MODES, Reading, fitting, of_known_size, sizes_of
from asmx.isa.spellings import Rule, rules_of

_MAX_OPERANDS: Final = 5
_DX: Final = REGISTERS["dx"]
_PORT_MNEMONICS: Final = ("in", "out")
_MEMORY_SIZES: Final = b"\x01\x02\x04\x06\x08\x0a\x0e\x10\x1c\x20\x30\x40\x5e\x6c"
_BROADCASTS: Final = b"\x02\x04\x08\x10\x20"


@mypyc_attr(free_list_len=1)
class Match:
    """An instruction's form, with one operand for each of its slots: in Intel's order, none left out.

    `fields` gives each operand's number among the written fields, or -1. `short_form` is the form
    with a one-byte distance of a jump that has one.
    """

    def __init__(self, form: Form, operands: list[Operand], fields: list[int], words: Prefixes) -> None:
        self.form = form
        self.operands = operands
        self.fields = fields
        self.prefixes = words
        self.short_form: Form | None = None

    @property
    def lock(self) -> bool:
        return self.prefixes.lock

    @property
    def repeat(self) -> str:
        """One of "rep", "repne" and the empty string."""
        return self.prefixes.repeat

    @property
    def segment(self) -> Register | None:
        """From a word such as `fs` or `notrack`; an operand's own segment is in its `Memory`."""
        return self.prefixes.segment

    @property
    def raw_prefixes(self) -> bool:
        """Whether `data16`, `addr32` or a `rex` may make the processor see other operands than these."""
        return self.prefixes.operand16 or self.prefixes.address32 or self.prefixes.rex != 0


class _Selection:
    """The readings of one mnemonic with one shape of operands."""

    def __init__(self, readings: list[Reading], instruction: Instruction, wishes: Prefixes) -> None:
        self.readings = readings
        self.short_form: Form | None = None
        self.mirrored: Reading | None = None
        self.has_high_byte = False
        for operand in instruction.operands:
            if isinstance(operand, Register) and operand.kind == registers.HIGH_BYTE:
                self.has_high_byte = True
        if len(readings) < 2:
            return
        first, second = readings[0], readings[1]
        if first.position_in(forms.RELATIVE) >= 0 and first.form.slots[0].width < second.form.slots[0].width:
            self.short_form = first.form
            self.readings = readings[1:]
        elif _has_short_vex(first) and _has_short_vex(second):
            is_free = wishes.direction == prefixes.ANY and wishes.scheme != prefixes.WANTS_LONG_VEX
            self.mirrored = second if is_free else None


def _has_short_vex(reading: Reading) -> bool:
    mode = reading.form.mode
    return mode.scheme == forms.VEX and mode.space == 1 and not mode.wide and reading.memory is None


class _Mnemonic:
    def __init__(self, rules: list[Rule]) -> None:
        self.rules = rules
        self.selections: dict[int, _Selection] = {}


_ATT: Final[dict[str, _Mnemonic]] = {}
_INTEL: Final[dict[str, _Mnemonic]] = {}


def _register_shapes() -> vec[i64]:
    """A number below 32 for each register, the same for those that fit the same slots."""
    numbers: dict[int, int] = {}
    keys = [each.kind | each.size << 4 | each.number >> 4 << 16 for each in ALL_REGISTERS]
    return vec[i64]([numbers.setdefault(key, len(numbers)) for key in keys])


_REGISTER_SHAPES: Final = _register_shapes()
_IMMEDIATE_SHAPE: Final = 29
_MEMORY_SHAPE: Final = 30


def match(instruction: Instruction) -> Match:
    """Raises a Problem if no form fits, or if the processor would refuse the instruction."""
    wishes = prefixes_of(instruction.prefixes) if len(instruction.prefixes) else NO_PREFIXES
    written = instruction.operands
    memory: Memory | None = None
    memories: i64 = 0
    shape: i64 = 1
    if len(written) > _MAX_OPERANDS:
        raise _mismatch(instruction)
    for operand in written:
        if isinstance(operand, Register):
            shape = shape << 5 | _REGISTER_SHAPES[operand.index]
        elif isinstance(operand, Memory):
            if _is_misplaced(operand, instruction):
                return match(_rearranged(instruction, operand))
            checks.check_address(operand, instruction.intel)
            memory = operand
            memories += 1
            if memories > 1 and len(written) > 2:
                raise _mismatch(instruction)
            shape = (shape << 15 | _memory_shape(operand)) << 5 | _MEMORY_SHAPE
        else:
            shape = shape << 5 | _IMMEDIATE_SHAPE
    selection = _select(instruction, wishes, shape << 10 | wishes.choice << 5 | _decorations(instruction))
    for reading in selection.readings:
        if holds(reading, written) and (memory is None or reaches(reading, memory, wishes)):
            return _checked(_shortest(selection, reading, written), selection, instruction, wishes)
    raise _mismatch(instruction)


def _mismatch(instruction: Instruction) -> Problem:
    from asmx.isa.mismatch import explain

    return explain(instruction)


def _is_misplaced(memory: Memory, instruction: Instruction) -> bool:
    """AT&T writes a port as `(%dx)`, and Intel may write a base and an index in either order."""
    base, index = memory.base, memory.index
    if base is None:
        return False
    if not instruction.intel:
        if base is not _DX or index is not None or memory.segment is not None:
            return False
        is_bare = memory.addend == 0 and memory.symbol == 0 and memory.scale == 1 and memory.broadcast == 0
        return is_bare and instruction.mnemonic.startswith(_PORT_MNEMONICS)
    if memory.scale != 1 or (index is not None and index.kind != registers.GENERAL):
        return False
    if base.kind == registers.VECTOR:
        return True
    return index is not None and index.number == 4 and base.kind == registers.GENERAL and base.number != 4


def _rearranged(instruction: Instruction, memory: Memory) -> Instruction:
    replacement: Operand = _DX
    if instruction.intel:
        replacement = swapped = memory.with_value(memory.symbol, memory.addend)
        swapped.base, swapped.index = memory.index, memory.base
    return instruction.with_operands(
        [replacement if each is memory else each for each in instruction.operands]
    )


def _memory_shape(memory: Memory) -> i64:
    """Fifteen bits that tell apart the memory operands that `selection` treats differently."""
    index = memory.index
    shape: i64 = 31
    if index is not None and index.kind == registers.VECTOR:
        shape = _REGISTER_SHAPES[index.index]
    elif index is None and memory.base is None:
        shape = 30 if memory.segment is None else 29
    size = memory.size
    if size:
        magnitude = size if size > 0 else -size
        shape |= (17 if magnitude == 512 else _rank(_MEMORY_SIZES, magnitude)) << 5 | (
            1 << 10 if size < 0 else 0
        )
    if memory.broadcast:
        shape |= (15 if memory.broadcast < 0 else _rank(_BROADCASTS, memory.broadcast)) << 11
    return shape


def _rank(known: bytes, value: i64) -> i64:
    """From 1; all values that are not known get the same number."""
    rank: i64 = 0
    while rank < len(known) and known[rank] != value:
        rank += 1
    return rank + 1


def _decorations(instruction: Instruction) -> i64:
    bits: i64 = 1 if instruction.indirect else 0
    if instruction.mask is not None:
        bits |= 2
    if instruction.zeroing:
        bits |= 4
    if instruction.rounding:
        if instruction.rounding != "sae" and instruction.rounding not in ROUNDING_MODES:
            hint = "use {rn-sae}, {rd-sae}, {ru-sae}, {rz-sae} or {sae}"
            raise Problem(f"unknown rounding mode `{{{instruction.rounding}}}`", hint, instruction.rounding)
        bits |= 8 if instruction.rounding == "sae" else 16
    return bits


def _select(instruction: Instruction, wishes: Prefixes, shape: i64) -> _Selection:
    known = _INTEL if instruction.intel else _ATT
    mnemonic = known.get(instruction.mnemonic)
    if mnemonic is None:
        mnemonic = _Mnemonic(rules_of(instruction.mnemonic, instruction.intel))
        if not mnemonic.rules:
            raise _mismatch(instruction)
        known[instruction.mnemonic] = mnemonic
    selection = mnemonic.selections.get(shape)
    if selection is None:
        readings = of_known_size(fitting(mnemonic.rules, instruction, wishes), instruction)
        if len(sizes_of(readings)) != 1:
            raise _mismatch(instruction)
        selection = mnemonic.selections[shape] = _Selection(readings, instruction, wishes)
    return selection


def holds(reading: Reading, written: list[Operand]) -> bool:
    return all(condition.holds(written[condition.position]) for condition in reading.conditions)


def reaches(reading: Reading, memory: Memory, wishes: Prefixes) -> bool:
    """Whether the displacement fits."""
    kind = ranges.displacement_class(memory.symbol, memory.addend, 0)
    if kind <= ranges.LONG or kind == ranges.SYMBOLIC_DISPLACEMENT:
        return True
    place = reading.memory.place if reading.memory is not None else forms.IMPLIED
    if place == forms.RELATIVE or (place == forms.ABSOLUTE and not wishes.address32):
        return True
    return kind != ranges.WIDE and wraps(reading.form, memory, wishes)


def wraps(form: Form, memory: Memory, wishes: Prefixes) -> bool:
    """Whether only the low 32 bits of the address count."""
    if wishes.address32 or form.mode.address32 or checks.address_size(memory) == 4:
        return True
    return not form.mode.wide and form.mnemonic == "lea"


def _shortest(selection: _Selection, reading: Reading, written: list[Operand]) -> Reading:
    """A move between vector registers is turned round if that allows the two-byte VEX prefix."""
    mirrored = selection.mirrored
    if mirrored is None:
        return reading
    source = written[reading.position_in(forms.MODRM_RM)]
    destination = written[reading.position_in(forms.MODRM_REG)]
    assert isinstance(source, Register) and isinstance(destination, Register)
    return mirrored if source.number >= 8 > destination.number else reading


def _checked(reading: Reading, selection: _Selection, instruction: Instruction, wishes: Prefixes) -> Match:
    form, intel = reading.form, instruction.intel
    operands = reading.implied.copy()
    for index in range(len(operands)):
        position: i64 = reading.positions[index]
        if position != NOT_WRITTEN:
            operands[index] = instruction.operands[position]
    if instruction.mask is not None:
        checks.check_mask(instruction.mask, instruction, operands[0])
    if selection.has_high_byte:
        checks.check_high_byte(form, operands, wishes, intel)
    if form.traits & checks.CHECKED_TRAITS:
        checks.check_traits(form, operands, intel)
    if wishes is not NO_PREFIXES:
        wishes.check(form, operands)
        for operand in instruction.operands:
            if isinstance(operand, Memory):
                checks.check_prefixed_address(operand, form, wishes, intel)
    found = Match(form, operands, reading.fields, wishes)
    found.short_form = selection.short_form
    return found
