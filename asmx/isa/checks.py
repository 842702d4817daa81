"""The rules about particular registers that a form's slots cannot state."""

from typing import Final

from asmx.diagnostics import Problem
from asmx.isa import forms, registers
from asmx.isa.forms import Form
from asmx.isa.instruction import Instruction, Memory
from asmx.isa.prefixes import Prefixes
from asmx.isa.registers import REGISTERS, Operand, Register

CHECKED_TRAITS: Final = (
    forms.DISTINCT | forms.DISTINCT_DESTINATION | forms.NO_RIP | forms.ADDRESS_REGISTER | forms.STRING
    | forms.WIDE_ADDRESS
)  # fmt: skip


def spelled(register: Register, intel: bool) -> str:
    return register.name if intel else "%" + register.name


def _about(register: Register, intel: bool, fault: str, hint: str = "") -> Problem:
    name = spelled(register, intel)
    return Problem(f"`{name}` {fault}", hint, name)


def check_address(memory: Memory, intel: bool) -> None:
    base, index, segment = memory.base, memory.index, memory.segment
    if base is not None and not (base.kind == registers.POINTER or _holds_address(base)):
        raise _about(base, intel, "cannot be the base of an address", "use a 64-bit general register")
    if index is not None:
        if index.kind != registers.VECTOR:
            if not _holds_address(index):
                raise _about(index, intel, "cannot be an index", "use a 64-bit general register")
            if index.number == 4:
                raise _about(index, intel, "cannot be an index", "the stack pointer can only be the base")
            if base is not None and base.size != index.size:
                raise _about(index, intel, f"is not the size of the base, `{spelled(base, intel)}`")
        if base is not None and base.kind == registers.POINTER:
            hint = "load the address into a register with `lea`, and use that as the base"
            raise _about(base, intel, "cannot be used with an index", hint)
    scale = memory.scale
    if scale != 1 and scale != 2 and scale != 4 and scale != 8:
        raise Problem(f"the scale must be 1, 2, 4 or 8, and this one is {scale}")
    if scale != 1 and index is None:
        raise Problem("a scale needs an index register")
    if segment is not None and segment.kind != registers.SEGMENT:
        raise _about(segment, intel, "is not a segment register")


def _holds_address(register: Register) -> bool:
    return register.kind == registers.GENERAL and register.size >= 4


def address_size(memory: Memory) -> int:
    """4 or 8, or 0 if no register tells."""
    base, index = memory.base, memory.index
    if base is not None:
        return base.size
    return index.size if index is not None and index.kind == registers.GENERAL else 0


def overriding_segment(memory: Memory) -> Register | None:
    """The segment that needs a prefix: GNU as leaves out one that the address has anyway."""
    segment, base = memory.segment, memory.base
    if segment is None:
        return None
    on_stack = base is not None and base.kind == registers.GENERAL and base.number in (4, 5)
    return None if segment.name == ("ss" if on_stack else "ds") else segment


def check_mask(mask: Register, instruction: Instruction, destination: Operand) -> None:
    if mask.kind != registers.MASK or mask.number == 0:
        raise _about(mask, instruction.intel, "cannot be a mask", "use one of k1 to k7")
    if instruction.zeroing and isinstance(destination, Memory):
        raise Problem("`{z}` cannot be used when the destination is in memory", word="{z}")


def check_high_byte(form: Form, operands: list[Operand], wishes: Prefixes, intel: bool) -> None:
    """%ah, %ch, %dh and %bh give their numbers to %spl, %bpl, %sil and %dil under a REX prefix."""
    cause = "a 64-bit operation" if form.mode.wide else "`rex`" if wishes.rex else ""
    named = _registers_of(operands)
    for register in named:
        low_byte = register.kind == registers.GENERAL and register.size == 1 and register.number >= 4
        if low_byte or register.number >= 8:
            cause = f"`{spelled(register, intel)}`"
    for register in named:
        if cause and register.kind == registers.HIGH_BYTE:
            hint = "copy it to the low byte of a register first"
            raise _about(register, intel, f"cannot be used with {cause}, which needs a REX prefix", hint)


def _registers_of(operands: list[Operand]) -> list[Register]:
    named: list[Register] = []
    for operand in operands:
        if isinstance(operand, Register):
            named.append(operand)
        elif isinstance(operand, Memory):
            named += [each for each in (operand.base, operand.index) if each is not None]
    return named


def check_traits(form: Form, operands: list[Operand], intel: bool) -> None:
    addresses = [operand for operand in operands if isinstance(operand, Memory)]
    if form.traits & (forms.DISTINCT | forms.DISTINCT_DESTINATION):
        named = [each for each in _registers_of(operands) if each.kind in (registers.VECTOR, registers.TILE)]
        for at, register in enumerate(named):
            others = named[:at] if form.traits & forms.DISTINCT else named[: min(at, 1)]
            if any(other.number == register.number for other in others):
                fault = f"is used twice, and the processor refuses that in `{form.mnemonic}`"
                raise _about(register, intel, fault, "use another register")
    if form.traits & forms.NO_RIP:
        base = addresses[0].base
        if base is not None and base.kind == registers.POINTER:
            raise _about(base, intel, f"cannot be the base in `{form.mnemonic}`")
    if form.traits & forms.WIDE_ADDRESS and addresses and address_size(addresses[0]) == 4:
        raise Problem(f"`{form.mnemonic}` cannot have a 32-bit address")
    if form.traits & forms.ADDRESS_REGISTER:
        pointer = _registers_of(operands)[0]
        if address_size(addresses[0]) not in (0, pointer.size):
            raise _about(pointer, intel, "holds an address, so it must be as wide as the other address")
    if form.traits & forms.STRING:
        for slot, operand in zip(form.slots, operands, strict=True):
            if isinstance(operand, Memory) and isinstance(slot.only, Memory):
                _check_string(form, operand, slot.only, intel)
        if address_size(addresses[0]) != address_size(addresses[-1]):
            raise Problem("both addresses must be of one size")


def _check_string(form: Form, memory: Memory, wanted: Memory, intel: bool) -> None:
    base, pointer, segment = memory.base, wanted.base, memory.segment
    assert pointer is not None
    plain = memory.index is None and memory.addend == 0 and memory.symbol == 0
    if not plain or base is None or base.kind != registers.GENERAL or base.number != pointer.number:
        address = f"[{pointer.name}]" if intel else f"(%{pointer.name})"
        raise Problem(
            f"this operand of `{form.mnemonic}` is always `{address}`", "the operands may be left out"
        )
    if pointer.name == "rdi" and segment is not None and segment is not REGISTERS["es"]:
        raise _about(segment, intel, f"cannot be used: `{form.mnemonic}` always has `es` there")


def check_prefixed_address(memory: Memory, form: Form, wishes: Prefixes, intel: bool) -> None:
    if wishes.address32 and address_size(memory) == 8:
        raise Problem("`addr32` cannot be used with 64-bit registers in the address", word="addr32")
    segment = overriding_segment(memory)
    if segment is not None and wishes.segment is not None and segment is not wishes.segment:
        is_fixed = form.traits & forms.STRING and memory.base is not None and memory.base.number == 7
        if not is_fixed:
            raise _about(segment, intel, "cannot be used, as the instruction has a segment prefix already")
