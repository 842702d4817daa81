"""Says why an instruction has no form: it tries the instruction with one thing at a time taken away."""

from collections.abc import Iterator
from functools import cache
from typing import Final

from asmx.diagnostics import Problem, suggest
from asmx.isa import registers
from asmx.isa.checks import spelled
from asmx.isa.instruction import Immediate, Instruction, Memory
from asmx.isa.matcher import holds
from asmx.isa.prefixes import PREFIX_WORDS, prefixes_of
from asmx.isa.printing import SIZE_WORDS, format_number
from asmx.isa.registers import REGISTERS, Operand, Register
from asmx.isa.selection import Reading, fitting, of_known_size, sizes_of
from asmx.isa.spellings import Rule, all_mnemonics, rules_of, split_suffix
from asmx.isa.valid_forms import valid_forms

_REMOVED: Final = {
    "aaa", "aad", "aam", "aas", "arpl", "bound", "daa", "das", "into", "jcxz", "lds", "les", "popa", "popad",
    "popal", "popfd", "popfl", "pusha", "pushad", "pushal", "pushfd", "pushfl", "salc",
}  # fmt: skip
_DATA_WORDS: Final = ("db", "dw", "dd", "dq", "byte", "long", "quad")
_STACK_32: Final = {"pushl", "popl", "calll", "retl", "leavel", "jmpl"}
_ZERO_EXTENSION: Final = "a plain `mov` to a 32-bit register clears the upper half"
_known_names: Final = cache(all_mnemonics)
_SUFFIX_BITS: Final = {"b": 8, "w": 16, "l": 32, "q": 64}


def explain(instruction: Instruction) -> Problem:
    rules = rules_of(instruction.mnemonic, instruction.intel)
    if not rules:
        return unknown_mnemonic(instruction)
    readings = _readings(instruction)
    if readings:
        for fault in (_wrong_register, _unknown_size, _out_of_range):
            problem = fault(instruction, readings)
            if problem:
                return problem
    for simpler, problem in _simplifications(instruction):
        if any(_registers_hold(reading, simpler) for reading in _readings(simpler)):
            return problem
    return _wrong_operands(instruction, rules)


def _readings(instruction: Instruction) -> list[Reading]:
    rules = rules_of(instruction.mnemonic, instruction.intel)
    return fitting(rules, instruction, prefixes_of(instruction.prefixes))


def _registers_hold(reading: Reading, instruction: Instruction) -> bool:
    operands = instruction.operands
    return all(each.slot.classes or each.holds(operands[each.position]) for each in reading.conditions)


def _either(choices: list[str]) -> str:
    *others, last = dict.fromkeys(choices)
    return f"{', '.join(others)} or {last}" if others else last


def unknown_mnemonic(instruction: Instruction) -> Problem:
    name, intel = instruction.mnemonic, instruction.intel
    if name in _REMOVED or name in _STACK_32:
        hint = f"use `{name[:-1]}` with 64-bit operands" if name in _STACK_32 else ""
        return Problem(f"`{name}` does not exist in 64-bit mode", hint, name)
    if name.lstrip(".") in _DATA_WORDS:
        hint = "AsmX has data only in a `@section`; a .s file has `.byte` and `.long`, also among the code"
        return Problem(f"unknown instruction `{name}`", hint, name)
    if name == "movzlq":
        return Problem(f"unknown instruction `{name}`", _ZERO_EXTENSION, name)
    if name in PREFIX_WORDS:
        return Problem(f"`{name}` needs an instruction after it", word=name)
    stem, suffix = split_suffix(name, False)
    if suffix and rules_of(stem, intel):
        if intel:
            hint = f"write `{stem}`: a register, or a word such as `qword`, gives the size"
            return Problem(f"`{name}` has a suffix of AT&T syntax, and this is Intel syntax", hint, name)
        suffixes = [
            each for rule in rules_of(stem, intel) for form in rule.forms for each in form.suffix.split()
        ]
        hint = "write " + _either([f"`{stem}{each}`" for each in ["", *suffixes]])
        return Problem(f"`{stem}` does not take the suffix `{suffix}`", hint, name)
    return Problem(f"unknown instruction `{name}`", suggest(name, _known_names(intel)), name)


def _wrong_register(instruction: Instruction, readings: list[Reading]) -> Problem | None:
    if any(_registers_hold(reading, instruction) for reading in readings):
        return None
    for condition in readings[0].conditions:
        written, wanted = instruction.operands[condition.position], condition.slot.only
        if isinstance(written, Register) and isinstance(wanted, Register) and written is not wanted:
            word = spelled(written, instruction.intel)
            message = f"this operand of `{instruction.mnemonic}` cannot be `{word}`"
            return Problem(
                message, f"the register here is always `{spelled(wanted, instruction.intel)}`", word
            )
    return None


def _unknown_size(instruction: Instruction, readings: list[Reading]) -> Problem | None:
    narrowed = of_known_size(readings, instruction)
    if len(sizes_of(narrowed)) == 1:
        return None
    name = instruction.mnemonic
    choices = sorted(
        sizes_of(narrowed or readings), key=lambda each: each.memory.memory_size if each.memory else 0
    )
    sizes = [each.memory.memory_size for each in choices if each.memory]
    memories = [operand for operand in instruction.operands if isinstance(operand, Memory)]
    if memories and memories[0].broadcast:
        counts = [each.memory.memory_size // each.memory.broadcast_size for each in choices if each.memory]
        hint = "write " + _either([f"`{{1to{count}}}`" for count in counts]) + " after the address"
    elif memories and instruction.intel:
        hint = (
            "write " + _either([f"`{SIZE_WORDS.get(size, size)}`" for size in sizes]) + " before the address"
        )
    else:
        suffixes = [each.form.suffix.rpartition(" ")[2] for each in choices]
        hint = "write " + _either([f"`{_with_suffix(instruction, suffix)}`" for suffix in suffixes])
    if narrowed:
        return Problem(f"nothing gives the size of this `{name}`", hint, name)
    size = next(abs(memory.size) for memory in memories if memory.size)
    return Problem(f"`{name}` has no form for a variable of {size} bytes", hint, name)


def _with_suffix(instruction: Instruction, suffix: str) -> str:
    return instruction.mnemonic + ("d" if instruction.intel and suffix == "l" else suffix)


def _out_of_range(instruction: Instruction, readings: list[Reading]) -> Problem | None:
    readings = [each for each in of_known_size(readings, instruction) if _registers_hold(each, instruction)]
    if not readings:
        return None
    operands = instruction.operands
    if any(holds(reading, operands) for reading in readings):
        address = next(operand for operand in operands if isinstance(operand, Memory))
        message = f"the displacement {format_number(address.addend)} does not fit in 32 signed bits"
        return Problem(
            message, "it must be between -0x80000000 and 0x7fffffff; put a larger one in a register"
        )
    failed = [
        condition
        for reading in readings
        for condition in reading.conditions
        if not condition.holds(operands[condition.position])
    ]
    widest = max(failed, key=lambda condition: condition.slot.highest)
    slot, value = widest.slot, operands[widest.position]
    assert isinstance(value, Immediate)
    if value.symbol:
        return Problem(f"this operand of `{instruction.mnemonic}` must be a number, not an address")
    hint = f"it must be between {format_number(slot.lowest)} and {format_number(slot.highest)}"
    if slot.size == 8:
        hint += ", as it is sign-extended from 32 bits\nonly `mov` to a register takes 64 bits: load it first"
    return Problem(
        f"the immediate {format_number(value.addend)} is out of range for `{instruction.mnemonic}`", hint
    )


def _copy(instruction: Instruction, **changes: object) -> Instruction:
    copy = instruction.with_operands(instruction.operands)
    for name, value in changes.items():
        setattr(copy, name, value)
    return copy


def _with_memory(instruction: Instruction, memory: Memory, **changes: object) -> Instruction:
    copy = memory.with_value(memory.symbol, memory.addend)
    for name, value in changes.items():
        setattr(copy, name, value)
    return instruction.with_operands([copy if each is memory else each for each in instruction.operands])


def _simplifications(instruction: Instruction) -> Iterator[tuple[Instruction, Problem]]:
    """Changed instructions, each with the fault that the original has if the changed one is valid."""
    name, intel = instruction.mnemonic, instruction.intel
    if instruction.zeroing:
        fault = (
            "needs a mask, such as `{k1}`"
            if instruction.mask is None
            else f"cannot be used with this `{name}`"
        )
        yield _copy(instruction, zeroing=False), Problem(f"`{{z}}` {fault}", word="{z}")
    if instruction.mask is not None:
        yield _copy(instruction, mask=None, zeroing=False), Problem(f"this `{name}` cannot be masked")
    else:
        mask = REGISTERS["k1"]
        hint = f"write `{{{spelled(mask, intel)}}}` after the destination"
        yield _copy(instruction, mask=mask), Problem(f"this `{name}` needs a mask", hint)
    if instruction.rounding:
        word = "{" + instruction.rounding + "}"
        hint = "it needs operands that are all registers, and vectors of 512 bits unless they are scalar"
        problem = Problem(f"`{word}` cannot be used with this `{name}`", hint, word)
        other = "rn-sae" if instruction.rounding == "sae" else "sae"
        yield _copy(instruction, rounding=other), Problem(problem.message, f"it takes `{{{other}}}`", word)
        yield _copy(instruction, rounding=""), problem
    for word in instruction.prefixes:
        others = tuple([each for each in instruction.prefixes if each != word])
        yield _copy(instruction, prefixes=others), Problem(f"this `{name}` has no `{word}` form", word=word)
    for operand in instruction.operands:
        if isinstance(operand, Register) and operand.number >= 16:
            word = spelled(operand, intel)
            low = [_low_register(each) for each in instruction.operands]
            message = f"`{word}` needs an AVX-512 form, and this `{name}` has none"
            yield instruction.with_operands(low), Problem(message, "use registers 0 to 15", word)
    if name in ("mov", "movzx"):
        for other in ("movaps", "movq", "movd") if name == "mov" else ("movsxd",):
            hint = f"use `{other}`" if name == "mov" else _ZERO_EXTENSION
            if all(isinstance(each, Register) for each in instruction.operands):
                yield _copy(instruction, mnemonic=other), Problem(_no_form(instruction), hint, name)
    if instruction.indirect and not intel:
        yield _copy(instruction, indirect=False), Problem(f"`{name}` cannot have a `*` operand", word="*")
    for operand in instruction.operands:
        if isinstance(operand, Memory):
            yield from _memory_simplifications(instruction, operand)
    stem, suffix = split_suffix(name, intel)
    sized = [
        each
        for each in instruction.operands
        if isinstance(each, Register) and each.kind <= registers.HIGH_BYTE
    ]
    if suffix in _SUFFIX_BITS and sized:
        register = next((each for each in reversed(sized) if each.size * 8 != _SUFFIX_BITS[suffix]), sized[0])
        word = spelled(register, intel)
        message = (
            f"the suffix of `{name}` means {_SUFFIX_BITS[suffix]} bits, but `{word}` has {register.size * 8}"
        )
        problem = Problem(message, f"write `{stem}`: the register gives the size", word)
        if register.size * 8 != _SUFFIX_BITS[suffix]:
            yield _copy(instruction, mnemonic=stem), problem


def _low_register(operand: Operand) -> Operand:
    if isinstance(operand, Register) and operand.number >= 16:
        return registers.vector(operand.number - 16, operand.size)
    return operand


def _memory_simplifications(
    instruction: Instruction, memory: Memory
) -> Iterator[tuple[Instruction, Problem]]:
    name = instruction.mnemonic
    if memory.broadcast:
        for count in (2, 4, 8, 16, 32):
            problem = Problem(f"this `{name}` has {count} elements", f"write `{{1to{count}}}`")
            yield _with_memory(instruction, memory, broadcast=count), problem
        yield (
            _with_memory(instruction, memory, broadcast=0, size=0),
            Problem(f"this `{name}` cannot broadcast"),
        )
    if instruction.intel and memory.size > 0:
        unsized = _with_memory(instruction, memory, size=0)
        slots = [reading.memory for reading in _readings(unsized) if reading.memory]
        sizes = sorted(slot.broadcast_size if memory.broadcast else slot.memory_size for slot in slots)
        words = [f"`{SIZE_WORDS[size]}`" for size in sizes if size in SIZE_WORDS]
        word = SIZE_WORDS.get(memory.size, "")
        hint = f"write {_either(words)}" if words else "leave the size out"
        yield unsized, Problem(f"this `{name}` cannot work on {memory.size * 8} bits of memory", hint, word)
    if memory.index is not None and memory.index.kind == registers.VECTOR:
        word = spelled(memory.index, instruction.intel)
        problem = Problem(f"`{word}` cannot be an index: `{name}` is not a gather or a scatter", word=word)
        yield _with_memory(instruction, memory, index=registers.RAX), problem


def _wrong_operands(instruction: Instruction, rules: list[Rule]) -> Problem:
    name, intel, operands = instruction.mnemonic, instruction.intel, instruction.operands
    counts = sorted(
        {len(form.slots if rule.written is None else rule.written) for rule in rules for form in rule.forms}
    )
    hint = valid_forms(instruction, rules)
    if len(operands) not in counts:
        wanted = _either([str(count) if count else "no" for count in counts])
        return Problem(f"`{name}` takes {wanted} operand{'s' * (counts != [1])}, not {len(operands)}", hint)
    for operand in operands:
        if isinstance(operand, Register) and operand.kind == registers.POINTER:
            word = spelled(operand, intel)
            example = "lea rax, [rip]" if intel else "lea (%rip), %rax"
            return Problem(f"`{word}` can only be the base of an address", f"`{example}` reads it", word)
    general = [each for each in operands if isinstance(each, Register) and each.kind <= registers.HIGH_BYTE]
    message = _no_form(instruction)
    if sum(isinstance(operand, Memory) for operand in operands) > 1:
        message = f"`{name}` cannot have two operands in memory"
        if not intel and not any(isinstance(each, Memory) and (each.base or each.index) for each in operands):
            hint = "this is AT&T syntax, where a register has `%` and a number has `$`: `mov $1, %eax`"
    elif len(operands) > 1 and isinstance(operands[0 if intel else -1], Immediate):
        order = "Intel syntax puts it first" if intel else "AT&T syntax puts it last"
        message = f"the destination of `{name}` cannot be an immediate: {order}"
    elif len(general) == 2 and general[0].size != general[1].size and not _readings(instruction):
        for one, other in (general, general[::-1]):
            resized = [
                registers.general(other.number, one.size) if each is other else each for each in operands
            ]
            changed = instruction.with_operands(resized)
            if any(_registers_hold(reading, changed) for reading in _readings(changed)):
                first, second = [f"`{spelled(each, intel)}` has {each.size * 8}" for each in general]
                message = f"the operands of `{name}` differ in size: {first} bits, and {second}"
    return Problem(message, hint)


def _no_form(instruction: Instruction) -> str:
    return f"`{instruction.mnemonic}` has no form that takes {', '.join(map(_kind, instruction.operands))}"


def _kind(operand: Operand) -> str:
    if isinstance(operand, Register):
        return (
            f"r{operand.size * 8}"
            if operand.kind <= registers.HIGH_BYTE
            else operand.name.rstrip("0123456789()")
        )
    return "memory" if isinstance(operand, Memory) else "an immediate"
