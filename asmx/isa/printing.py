"""Writes instructions and forms as text that GNU as reads."""

from collections.abc import Callable
from typing import Final

from asmx.isa import forms
from asmx.isa.checks import spelled
from asmx.isa.forms import Form
from asmx.isa.instruction import Field, Immediate, Instruction, Memory
from asmx.isa.registers import GENERAL, Operand, Register
from asmx.isa.selection import is_target
from asmx.isa.spellings import is_branch, is_reversed

SIZE_WORDS: Final = {
    1: "byte", 2: "word", 4: "dword", 6: "fword", 8: "qword", 10: "tbyte", 16: "xmmword", 32: "ymmword",
    64: "zmmword",
}  # fmt: skip


def _numbered(symbol: int) -> str:
    return f"symbol{symbol}"


def format_instruction(instruction: Instruction, name_of_symbol: Callable[[int], str] = _numbered) -> str:
    """In the syntax it was written in; Intel's is that of `.intel_syntax noprefix`.

    A size that only a variable's type gives is not shown: see `explicit` for that.
    """
    intel = instruction.intel
    texts = [_operand(operand, instruction, name_of_symbol) for operand in instruction.operands]
    if texts:
        mask = "" if instruction.mask is None else "{" + spelled(instruction.mask, intel) + "}"
        texts[0 if intel else -1] += mask + ("{z}" if instruction.zeroing else "")
        if instruction.indirect and not intel:
            texts[0] = "*" + texts[0]
    if instruction.rounding:
        texts.insert(_rounding_position(instruction), "{" + instruction.rounding + "}")
    return " ".join([*instruction.prefixes, instruction.mnemonic, ", ".join(texts)]).rstrip()


def _rounding_position(instruction: Instruction) -> int:
    """It stands next to the last vector source: an immediate or an integer source lies beyond it."""
    operands = instruction.operands
    if not operands:
        return 0
    last = operands[-1 if instruction.intel else 0]
    beyond = int(isinstance(last, Immediate) or (isinstance(last, Register) and last.kind == GENERAL))
    return len(operands) - beyond if instruction.intel else beyond


def format_number(value: int) -> str:
    return str(value) if -10 < value < 10 else hex(value)


def _value(field: Field, name_of_symbol: Callable[[int], str]) -> str:
    if not field.symbol:
        return format_number(field.addend)
    name = name_of_symbol(field.symbol) + ("@" + field.modifier if field.modifier else "")
    return name + ("+" if field.addend > 0 else "") + (format_number(field.addend) if field.addend else "")


def _operand(operand: Operand, instruction: Instruction, name_of_symbol: Callable[[int], str]) -> str:
    if isinstance(operand, Register):
        return spelled(operand, instruction.intel)
    assert isinstance(operand, Field)
    value = _value(operand, name_of_symbol)
    if is_target(operand, instruction) and is_branch(instruction.mnemonic, instruction.intel):
        return value
    if isinstance(operand, Memory):
        text = _intel_memory(operand, value) if instruction.intel else _att_memory(operand, value)
        return text + (f"{{1to{operand.broadcast}}}" if operand.broadcast > 0 else "")
    if instruction.intel:
        return "offset " + value if operand.symbol else value
    return "$" + value


def _att_memory(memory: Memory, value: str) -> str:
    segment = "" if memory.segment is None else f"%{memory.segment.name}:"
    inside = "" if memory.base is None else f"%{memory.base.name}"
    if memory.index is not None:
        inside += f", %{memory.index.name}, {memory.scale}"
    if not inside:
        return segment + value
    return f"{segment}{'' if value == '0' else value}({inside})"


def _intel_memory(memory: Memory, value: str) -> str:
    terms = [] if memory.base is None else [memory.base.name]
    if memory.index is not None:
        terms.append(f"{memory.index.name}*{memory.scale}")
    if value != "0" or not terms:
        terms.append(value)
    size = SIZE_WORDS.get(memory.size, "")
    prefix = size and size + (" bcst " if memory.broadcast < 0 else " ptr ")
    segment = "" if memory.segment is None else memory.segment.name + ":"
    return f"{prefix}{segment}[{'+'.join(terms).replace('+-', '-')}]"


def format_form(form: Form, name: str, intel: bool) -> str:
    """A form as a pattern under the given mnemonic, such as `add imm8, r32/m32`."""
    texts = [_slot_text(slot, intel) for slot in form.slots]
    if texts and form.traits & forms.MASKABLE:
        texts[0] += "{k}{z}" if form.traits & forms.ZEROABLE else "{k}"
    if form.traits & forms.INDIRECT and not intel:
        texts[0] = "*" + texts[0]
    if is_reversed(form, intel):
        texts.reverse()
    return f"{name} {', '.join(texts)}".rstrip()


def _slot_text(slot: forms.Slot, intel: bool) -> str:
    if slot.place == forms.RELATIVE:
        return "label"
    if slot.only is not None:
        return _operand(slot.only, Instruction("", [], intel=intel), _numbered)
    if slot.place == forms.IMMEDIATE:
        return ("" if intel else "$") + slot.text.partition("s")[0]
    return slot.text.replace("moffs", "m")
