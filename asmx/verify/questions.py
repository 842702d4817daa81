"""Turns each assembled instruction into a line without names, which another assembler can take alone."""

from collections.abc import Iterator
from typing import Final, NamedTuple

from asmx.backends.x86_64.assembler import Assembly
from asmx.backends.x86_64.encoder import encode
from asmx.backends.x86_64.encoding import Encoding, Hole
from asmx.diagnostics import Problem
from asmx.elf.objects import ABSOLUTE
from asmx.ir.arithmetic import wrapped
from asmx.ir.program import INSTRUCTION
from asmx.isa.instruction import Field, Instruction, Memory
from asmx.isa.matcher import match
from asmx.isa.printing import format_instruction

# Takes the place of a value that only the linker knows, or that GNU as would not know when choosing a form.
_STAND_IN: Final = 0x1234_5678_1234_5678
_DOT: Final = 1  # as a symbol, the address of the line itself
_SUFFIXES: Final = ("", "b", "w", "l", "q", "s", "t", "ll", "x", "y", "z")


class Question(NamedTuple):
    line: str
    intel: bool
    code: bytes


def questions(assembly: Assembly) -> Iterator[tuple[int, Question]]:
    """The row of each instruction, with what to ask about it."""
    program = assembly.program
    relocated = [set(section.relocation_offset) for section in assembly.object.sections]
    mnemonics: dict[int, str] = {}
    for row in range(len(program)):
        if program.template(row).kind != INSTRUCTION:
            continue
        instruction = program.instruction(row)
        code = assembly.row_bytes(row)
        if instruction.fields():
            code = _remove_names(assembly, row, instruction, relocated)
            if instruction.intel:
                _show_intel_size(instruction)
            else:
                template = program.template_number(row)
                if template not in mnemonics:
                    mnemonics[template] = _with_suffix(instruction)
                instruction.mnemonic = mnemonics[template]
        yield row, Question(format_instruction(instruction, lambda _: "."), instruction.intel, code)


def _remove_names(assembly: Assembly, row: int, instruction: Instruction, relocated: list[set[int]]) -> bytes:
    """Puts numbers in the instruction's fields, and returns our bytes for those numbers."""
    section, offset, size = assembly.place(row)
    code = bytearray(assembly.row_bytes(row))
    holes = {hole.field: hole for hole in _holes(encode(instruction), bytes(code))}
    for number, field in enumerate(instruction.fields()):
        hole = holes.get(number)
        if field.symbol == 0 and not (hole and hole.branch):
            continue
        value = 0 if hole and offset + hole.offset in relocated[section] else _value(assembly, field)
        if hole is not None:
            if hole.pc_relative and offset + hole.offset not in relocated[section]:
                value -= offset + size
            # A jump's size is in question too, so it keeps its distance if that is known.
            is_jump = hole.branch and offset + hole.offset not in relocated[section]
            if hole.size > 1 and not (is_jump and not -128 - size <= value < 128):
                value = _substitute(code, hole, value)
        field.symbol, field.addend, field.modifier = 0, value, ""
        if hole is not None and hole.branch:
            # Neither judge takes `.` in Intel syntax, and a direct branch is spelled alike in both.
            instruction.operands, instruction.intel = [Memory(None, value + size, _DOT)], False
    return bytes(code)


def _holes(encoding: Encoding, code: bytes) -> list[Hole]:
    """No holes if the bytes are of another form: then the names were constants, known in time."""
    for candidate in filter(None, [encoding, encoding.short]):
        blanked = bytearray(code)
        for hole in candidate.holes:
            blanked[hole.offset : hole.offset + hole.size] = bytes(hole.size)
        if blanked == candidate.code or (len(code) == len(candidate.code) and _is_branch(candidate)):
            return candidate.holes
    return []


def _is_branch(encoding: Encoding) -> bool:
    return any(hole.branch for hole in encoding.holes)


def _value(assembly: Assembly, field: Field) -> int:
    plus, minus, number = assembly.meaning(field.symbol) if field.symbol else (0, 0, 0)
    first, second = (assembly.symbol_place(each) if each else (ABSOLUTE, 0) for each in (plus, minus))
    return wrapped(first[1] - second[1] + number + int(field.addend))


def _substitute(code: bytearray, hole: Hole, value: int) -> int:
    """Moves a hole's contents by as much as the value, so that wrong contents stay wrong."""
    place = slice(hole.offset, hole.offset + hole.size)
    modulus = 1 << 8 * int(hole.size)
    stand_in = _STAND_IN % modulus
    moved = int.from_bytes(code[place], "little") + stand_in - value
    code[place] = (moved % modulus).to_bytes(hole.size, "little")
    return stand_in


def _with_suffix(instruction: Instruction) -> str:
    """The mnemonic that says in AT&T what only a variable's type has said."""
    sized = [each for each in instruction.operands if isinstance(each, Memory) and each.size != 0]
    if not sized:
        return instruction.mnemonic
    form = match(instruction).form
    for memory in sized:
        memory.size = 0
    trial = instruction.with_operands(instruction.operands)
    for suffix in _SUFFIXES:
        trial.mnemonic = instruction.mnemonic + suffix
        try:
            if match(trial).form is form:
                return trial.mnemonic
        except Problem:
            continue
    return instruction.mnemonic


def _show_intel_size(instruction: Instruction) -> None:
    found = match(instruction)
    if found.form.mnemonic == "movsxd":
        instruction.mnemonic = "movsxd"  # gcc writes `movsx`, which only GNU as takes
    sizes = [
        slot.memory_size
        for slot, each in zip(found.form.slots, found.operands, strict=True)
        if isinstance(each, Memory)
    ]
    for operand in instruction.operands:
        if isinstance(operand, Memory) and operand.size < 0:
            operand.size = sizes[0] if sizes and not operand.broadcast else 0
