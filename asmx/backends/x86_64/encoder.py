"""Turns an instruction into bytes with holes.

The parts, in order: legacy prefixes; one of REX, VEX, XOP and EVEX; the opcode; ModRM; SIB; the
displacement; immediates. A register's number is spread over them: three bits go in ModRM, SIB or
the opcode, the fourth in the R, X or B bit of the prefix, and the fifth in a bit that only EVEX has.
"""

from typing import Final, final

from librt.strings import BytesWriter
from mypy_extensions import i64, mypyc_attr, u8

from asmx.backends.x86_64.encoding import GOTPCRELX, REX_GOTPCRELX, Encoding, Hole
from asmx.diagnostics import Problem
from asmx.isa import forms, prefixes, ranges, registers
from asmx.isa.checks import address_size, overriding_segment
from asmx.isa.forms import Form, Mode
from asmx.isa.instruction import Field, Instruction, Memory
from asmx.isa.matcher import Match, match, wraps
from asmx.isa.prefixes import SEGMENT_BYTES, Prefixes
from asmx.isa.registers import Register
from asmx.isa.selection import ROUNDING_MODES

_MAX_LENGTH: Final = 15
_REX: Final = 0x40
_W: Final = 8
_R: Final = 4
_X: Final = 2
_B: Final = 1
_SIB: Final = 4  # as ModRM.rm: a SIB byte follows; as an index: there is none
_NO_BASE: Final = 5  # as ModRM.rm with no displacement: %rip; as a base in SIB: none


@final
@mypyc_attr(free_list_len=1)
class _Placed:
    """The operands of an instruction, by where they go."""

    def __init__(self, found: Match, form: Form) -> None:
        self.reg: i64 = form.digit if form.digit >= 0 else 0
        self.rm: i64 = 0
        self.vvvv: i64 = 0
        self.last_byte: i64 = -1
        self.has_modrm = False
        self.in_opcode = False
        self.has_high_byte = False
        self.memory: Memory | None = None
        self.memory_field: i64 = 0
        self.segment: Register | None = found.prefixes.segment
        self.address32 = form.mode.address32 or found.prefixes.address32
        self.rex: i64 = _W if form.mode.wide else 0
        self.shift: i64 = 0
        slots = form.slots
        for index in range(len(slots)):
            operand = found.operands[index]
            place = slots[index].place
            if isinstance(operand, Register):
                self._place_register(operand, place)
            elif isinstance(operand, Memory):
                self._note_address(operand, place)
                if place == forms.MODRM_RM:
                    self.memory = operand
                    self.memory_field = found.fields[index]
                    self.shift = _log2(slots[index].broadcast_size) if operand.broadcast else form.mode.shift
            if place == forms.MODRM_REG or place == forms.MODRM_RM:
                self.has_modrm = True
        self.rex |= (self.reg & 8) >> 1 | (self.rm & 8) >> 3

    def _place_register(self, register: Register, place: i64) -> None:
        number: i64 = register.number
        if place == forms.MODRM_REG:
            self.reg = number
        elif place == forms.MODRM_RM:
            self.rm = number
        elif place == forms.VVVV:
            self.vvvv = number
        elif place == forms.IN_OPCODE:
            self.rm = number
            self.in_opcode = True
        elif place == forms.IN_IMMEDIATE:
            self.last_byte = number << 4
        if register.kind == registers.HIGH_BYTE:
            self.has_high_byte = True
        elif number >= 4 and register.size == 1:
            self.rex |= _REX

    def _note_address(self, memory: Memory, place: i64) -> None:
        base, index = memory.base, memory.index
        if address_size(memory) == 4:
            self.address32 = True
        if base is not None and base.number >= 8:
            self.rex |= _B
        if index is not None and index.number & 8:
            self.rex |= _X
        # The destination of a string instruction is always in %es.
        if memory.segment is not None and not (
            place == forms.IMPLIED and base is not None and base.number == 7
        ):
            self.segment = overriding_segment(memory) or self.segment


def _log2(size: i64) -> i64:
    """Of 1, 2, 4 or 8."""
    return 3 if size == 8 else size >> 1


def encode(instruction: Instruction) -> Encoding:
    """Raises a Problem if the instruction is not valid."""
    found = match(instruction)
    encoding = _encode(instruction, found, found.form)
    if found.short_form is not None and found.prefixes.displacement_size != 4:
        encoding.short = _encode(instruction, found, found.short_form)
    return encoding


def _encode(instruction: Instruction, found: Match, form: Form) -> Encoding:
    mode, words = form.mode, found.prefixes
    placed = _Placed(found, form)
    code = BytesWriter()
    holes: list[Hole] = []
    if mode.waits:
        code.append(0x9B)
    if placed.segment is not None:
        code.append(u8(SEGMENT_BYTES[placed.segment.number]))
    if placed.address32:
        code.append(0x67)
    if mode.scheme == forms.LEGACY:
        _legacy_prefixes(code, mode, words, placed)
    elif mode.scheme == forms.EVEX:
        _evex(code, mode, placed, instruction)
    else:
        _vex(code, mode, placed, words.scheme == prefixes.WANTS_LONG_VEX)
    opcode = form.opcode
    last: i64 = len(opcode) - 1
    for index in range(last):
        code.append(u8(opcode[index]))
    if not mode.opcode_last:
        code.append(u8(opcode[last] + (placed.rm & 7 if placed.in_opcode else 0)))
    if placed.memory is not None:
        _address(code, holes, placed, placed.memory, form, words)
    elif placed.has_modrm:
        code.append(u8(0xC0 | (placed.reg & 7) << 3 | placed.rm & 7))
    if mode.opcode_last:
        code.append(u8(opcode[last]))
    _trailing_fields(code, holes, placed, found, form)
    if len(code) > _MAX_LENGTH:
        message = f"this instruction takes {len(code)} bytes, and the processor's limit is {_MAX_LENGTH}"
        raise Problem(message, "use fewer prefixes")
    return Encoding(code.getvalue(), holes, placed.shift)


def _legacy_prefixes(code: BytesWriter, mode: Mode, words: Prefixes, placed: _Placed) -> None:
    if mode.operand16 or words.operand16 or mode.mandatory == 0x66:
        code.append(0x66)
    if mode.mandatory >= 0xF2:
        code.append(u8(mode.mandatory))
    elif words.repeat_byte:
        code.append(u8(words.repeat_byte))
    if words.lock:
        code.append(0xF0)
    if placed.rex & words.rex & 15:
        raise Problem("the instruction sets a bit of this `rex` prefix already")
    placed.rex |= words.rex
    if words.wants_rex and not placed.has_high_byte:
        placed.rex |= _REX
    if placed.rex:
        code.append(u8(_REX | placed.rex))


def _prefix_bits(mode: Mode) -> i64:
    mandatory = mode.mandatory
    return 1 if mandatory == 0x66 else 2 if mandatory == 0xF3 else 3 if mandatory == 0xF2 else 0


def _vex(code: BytesWriter, mode: Mode, placed: _Placed, long: bool) -> None:
    rex = placed.rex
    tail = (~placed.vvvv & 15) << 3 | mode.length << 2 | _prefix_bits(mode)
    if mode.space == 1 and not rex & (_W | _X | _B) and not long:
        code.append(0xC5)
        code.append(u8((~rex & _R) << 5 | tail))
    else:
        code.append(u8(0x8F if mode.scheme == forms.XOP else 0xC4))
        code.append(u8((~rex & 7) << 5 | mode.space))
        code.append(u8((rex & _W) << 4 | tail))


def _evex(code: BytesWriter, mode: Mode, placed: _Placed, instruction: Instruction) -> None:
    rex = placed.rex | (placed.rm & 16) >> 3
    fifth_v = placed.vvvv & 16
    length = mode.length
    broadcasts_or_rounds = False
    memory = placed.memory
    if memory is not None:
        broadcasts_or_rounds = memory.broadcast != 0
        if memory.index is not None:
            fifth_v |= memory.index.number & 16
    elif instruction.rounding:
        broadcasts_or_rounds = True
        length = 0 if instruction.rounding == "sae" else ROUNDING_MODES.index(instruction.rounding)
    mask: i64 = 0 if instruction.mask is None else instruction.mask.number
    flags: i64 = (0x80 if instruction.zeroing else 0) | (0x10 if broadcasts_or_rounds else 0)
    code.append(0x62)
    code.append(u8((~rex & 7) << 5 | ~placed.reg & 16 | mode.space))
    code.append(u8((rex & _W) << 4 | (~placed.vvvv & 15) << 3 | 4 | _prefix_bits(mode)))
    code.append(u8(flags | length << 5 | (~fifth_v & 16) >> 1 | mask))


def _address(
    code: BytesWriter, holes: list[Hole], placed: _Placed, memory: Memory, form: Form, words: Prefixes
) -> None:
    """ModRM, SIB and the displacement."""
    base, index = memory.base, memory.index
    reg = (placed.reg & 7) << 3
    relative = base is not None and base.kind == registers.POINTER
    size: i64 = 4
    mod: i64 = 0
    low_base: i64 = _NO_BASE
    if base is not None and not relative:
        low_base = base.number & 7
        size = _displacement_size(memory, low_base, placed.shift, words)
        mod = 0x80 if size == 4 else size << 6
    if index is not None:
        code.append(u8(mod | reg | _SIB))
        code.append(u8(_log2(memory.scale) << 6 | (index.number & 7) << 3 | low_base))
    elif base is None or low_base == _SIB or form.traits & forms.NEEDS_SIB:
        code.append(u8(mod | reg | _SIB))
        code.append(u8(_SIB << 3 | low_base))
    else:
        code.append(u8(mod | reg | low_base))
    if size == 0 and memory.symbol == 0:
        return
    hole = _hole(code, holes, placed.memory_field, size, True)
    if size == 1:
        hole.shift = placed.shift
    if memory.symbol != 0:
        hole.pc_relative = relative
        hole.signed = relative or not wraps(form, memory, words)
        if relative and memory.modifier == "GOTPCREL" and _linker_may_rewrite(form, words):
            hole.got_relocation = REX_GOTPCRELX if placed.rex else GOTPCRELX


def _displacement_size(memory: Memory, low_base: i64, shift: i64, words: Prefixes) -> i64:
    kind = ranges.displacement_class(memory.symbol, memory.addend, shift)
    if kind == ranges.SYMBOLIC_DISPLACEMENT:
        return 0 if memory.modifier == "TLSCALL" and low_base != _NO_BASE else 4
    if words.displacement_size == 4:
        return 4
    if kind == ranges.ZERO:
        return 1 if low_base == _NO_BASE or words.displacement_size == 1 else 0
    return 1 if kind == ranges.SHORT or kind == ranges.WRAPPED_SHORT else 4


def _linker_may_rewrite(form: Form, words: Prefixes) -> bool:
    """The psABI's list: `call`, `jmp`, and `mov`, `test` and arithmetic with a register."""
    mode, opcode = form.mode, form.opcode[0]
    if mode.scheme != forms.LEGACY or mode.operand16 or words.operand16:
        return False
    return opcode in (0x8B, 0x85) or opcode & ~0x38 == 3 or (opcode == 0xFF and form.digit in (2, 4))


def _trailing_fields(code: BytesWriter, holes: list[Hole], placed: _Placed, found: Match, form: Form) -> None:
    last_byte = placed.last_byte
    slots = form.slots
    for index in range(len(slots)):
        slot = slots[index]
        if slot.place < forms.IMMEDIATE:
            continue
        field: i64 = found.fields[index]
        operand = found.operands[index]
        assert isinstance(operand, Field)
        if slot.place == forms.ABSOLUTE:
            _hole(code, holes, field, 4 if placed.address32 else 8, False)
        elif slot.place == forms.RELATIVE:
            hole = _hole(code, holes, field, slot.width, True)
            hole.pc_relative = hole.branch = True
        elif slot.width == 0:
            last_byte |= operand.addend
        elif field < 0:  # a pseudo-op's
            code.append(u8(operand.addend))
        else:
            _hole(code, holes, field, slot.width, slot.width < slot.size)
    if last_byte >= 0:
        code.append(u8(last_byte))


def _hole(code: BytesWriter, holes: list[Hole], field: i64, size: i64, signed: bool) -> Hole:
    hole = Hole(field, len(code), size, signed)
    holes.append(hole)
    for _ in range(size):
        code.append(0)
    return hole
