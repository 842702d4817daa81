"""Encodings in the form that the loop over rows wants, kept on their template by class of values."""

from typing import Final, final

from librt.strings import BytesWriter, read_i64_le, write_i64_le
from librt.vecs import vec
from mypy_extensions import i32, i64, u8

from asmx.backends.x86_64.encoder import encode
from asmx.backends.x86_64.encoding import Encoding, Hole
from asmx.ir.program import Template
from asmx.isa.instruction import Field, Memory
from asmx.isa.ranges import displacement_class, immediate_class
from asmx.isa.registers import Operand


@final
class Slot:
    """A hole. If it is `deferred`, it is filled or relocated only when all places are known."""

    def __init__(self, hole: Hole, modifier: str, deferred: bool, length: i64) -> None:
        self.field = hole.field
        self.offset = hole.offset if hole.size else i64(0)  # `@TLSCALL` marks the whole instruction
        self.size = hole.size
        self.shift = hole.shift
        self.deferred = deferred
        self.next: Slot | None = None
        self.hole = hole
        self.modifier = modifier.upper()
        self.plain = not modifier
        self.through_plt = self.modifier == "PLT"
        self.to_end = length - hole.offset


@final
class Pattern:
    """The encoding for the classes of values in `key`. A template's patterns form a chain."""

    def __init__(self, code: bytes) -> None:
        self.key: i64 = 0
        self.next: Pattern | None = None
        self.memory_fields: i64 = 0  # a bit for each field that is a displacement
        self.shift: i64 = 0
        self.length: i64 = len(code)
        padded = code + bytes(16)
        self.low = read_i64_le(padded, 0)
        self.high = read_i64_le(padded, 8)
        self.slot: Slot | None = None
        self.short: Pattern | None = None

    def write(self, code: BytesWriter) -> None:
        # Two words and a cut take the same time for every length; a copy of `length` bytes does not.
        end = len(code) + self.length
        write_i64_le(code, self.low)
        write_i64_le(code, self.high)
        code.truncate(end)


NO_PATTERN: Final = Pattern(b"")
# Most slots are the last of their pattern and take a plain number. Only their place matters, so few differ.
_LAST_SLOTS: Final[dict[int, Slot]] = {}


def store(code: BytesWriter, offset: i64, size: i64, value: i64) -> None:
    for at in range(offset, offset + size):
        code[at] = u8(value & 0xFF)
        value >>= 8


def instruction_pattern(template: Template, symbols: vec[i32], addends: vec[i64], first: i64) -> Pattern:
    """The pattern for the fields that start at `first`. Raises Problem if there is none."""
    head = template.patterns
    if isinstance(head, Pattern):
        key = _key(head, template.field_count, symbols, addends, first)
        pattern: Pattern | None = head
        while pattern is not None:
            if pattern.key == key:
                return pattern
            pattern = pattern.next
    return _learn(template, symbols, addends, first)


def datum_pattern(template: Template) -> Pattern:
    """The pattern of a DATUM that holds a symbol."""
    pattern = template.patterns
    if not isinstance(pattern, Pattern):
        pattern = Pattern(bytes(template.size))
        pattern.slot = Slot(Hole(0, 0, template.size, False), template.detail, True, template.size)
        template.patterns = pattern
    return pattern


def _key(head: Pattern, count: i64, symbols: vec[i32], addends: vec[i64], first: i64) -> i64:
    key: i64 = 0
    for field in range(count):
        symbol, value = i64(symbols[first + field]), addends[first + field]
        if head.memory_fields >> field & 1:
            key = key << 4 | displacement_class(symbol, value, head.shift)
        else:
            key = key << 4 | immediate_class(symbol, value)
    return key


def _learn(template: Template, symbols: vec[i32], addends: vec[i64], first: i64) -> Pattern:
    instruction = template.instruction
    assert instruction is not None
    operands: list[Operand] = []
    fields: list[Field] = []
    memory_fields: i64 = 0
    for operand in instruction.operands:
        if isinstance(operand, Field):
            field: i64 = len(fields)
            if isinstance(operand, Memory):
                memory_fields |= 1 << field
            fields.append(operand.with_value(i64(symbols[first + field]), addends[first + field]))
            operands.append(fields[field])
        else:
            operands.append(operand)
    pattern = _pattern(encode(instruction.with_operands(operands)), fields)
    pattern.memory_fields = memory_fields
    pattern.key = _key(pattern, template.field_count, symbols, addends, first)
    # Threads may share the template. A race can lose a whole pattern, which is then made again.
    last = template.patterns
    if isinstance(last, Pattern):
        while last.next is not None:
            last = last.next
        last.next = pattern
    else:
        template.patterns = pattern
    return pattern


def _pattern(encoding: Encoding, fields: list[Field]) -> Pattern:
    pattern = Pattern(encoding.code)
    pattern.shift = encoding.shift
    for hole in reversed(encoding.holes):
        pattern.slot = _slot(hole, fields[hole.field], pattern)
    if encoding.short is not None:
        pattern.short = _pattern(encoding.short, fields)
    return pattern


def _slot(hole: Hole, field: Field, pattern: Pattern) -> Slot:
    """One to go before the slots that the pattern has."""
    deferred = field.symbol != 0 or hole.pc_relative
    is_shared = not deferred and pattern.slot is None
    key = hole.field << 24 | hole.offset << 16 | hole.size << 8 | hole.shift
    if is_shared and key in _LAST_SLOTS:
        return _LAST_SLOTS[key]
    slot = Slot(hole, field.modifier, deferred, pattern.length)
    slot.next = pattern.slot
    if is_shared:
        _LAST_SLOTS[key] = slot
    return slot
