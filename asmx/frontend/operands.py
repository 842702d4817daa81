"""What an operand means once its names are known: `$name`, `&name`, `name(%rip)` and the rest."""

from typing import Final

from mypy_extensions import i64

from asmx.diagnostics import Problem
from asmx.frontend import scope as sorts
from asmx.frontend.evaluation import Value, evaluate, field_number, integer
from asmx.frontend.syntax import nodes
from asmx.frontend.syntax.nodes import BARE, DOLLAR, MEMORY, OFFSET, Operation, Place
from asmx.frontend.syntax.tokens import SNIPPET
from asmx.frontend.unit import Unit
from asmx.isa.instruction import Field, Immediate, Instruction, Memory
from asmx.isa.registers import GENERAL, POINTER, RBP, RIP, Operand, Register, general
from asmx.isa.spellings import is_branch

_ZERO: Final = Value(0)
_MOVES: Final = ("mov", "movq", "movabs", "movabsq", "lea", "leaq")
_READERS: Final = ("push", "add", "sub", "cmp", "and", "or", "xor", "test", "adc", "sbb")
# The sizes that GNU as assumes, without a warning, for a source in memory.
_USUAL_SOURCES: Final = {"movzx": 1, "movsx": 1} | {
    f"{conversion}2s{kind}": 4 for conversion in ("cvtsi", "vcvtsi", "vcvtusi") for kind in "sdh"
}


class Address(Operand):
    """The address of a variable, function or label, as a value."""

    def __init__(self, memory: Memory, name: i64, may_be_far: bool) -> None:
        self.memory = memory
        self.name = name
        self.may_be_far = may_be_far  # another module may hold it, so it is read from the GOT

    def in_table(self) -> Memory:
        return Memory(RIP, 0, self.memory.symbol, modifier="GOTPCREL")


def resolve_instruction(unit: Unit, operation: Operation, row: i64) -> Instruction:
    operands: list[Operand] = []
    instruction = Instruction(
        operation.mnemonic, operands, operation.prefixes, operation.intel, operation.indirect,
        operation.mask, operation.zeroing, operation.rounding,
    )  # fmt: skip
    branches = len(operation.operands) == 1 and is_branch(operation.mnemonic, operation.intel)
    addressed = False
    for operand in operation.operands:
        if isinstance(operand, Place):
            value = value_of(unit, operand, row)
            if branches:
                operand = _branch_operand(unit, instruction, operand, value, row)
            else:
                operand = resolve_place(unit, operand, value, row)
                addressed = addressed or isinstance(operand, Address)
                if operation.intel and operation.mnemonic.startswith(("lcall", "ljmp")):
                    instruction.indirect = True
        elif branches and not operation.intel:
            instruction.indirect = True
        operands.append(operand)
    if addressed:
        _load_address(unit, instruction)
    if unit.gas and not operation.intel and operands and operation.mnemonic in _USUAL_SOURCES:
        source = operands[0]
        if isinstance(source, Memory):
            source.size = _USUAL_SOURCES[operation.mnemonic]
    return instruction


def value_of(unit: Unit, place: Place, row: i64) -> Value:
    expression = place.value
    return _ZERO if expression is None else evaluate(unit, expression, row)


def resolve_place(unit: Unit, place: Place, value: Value, row: i64) -> Operand:
    """An Immediate, Memory or Address."""
    form = place.form
    if value.name == 0 or unit.gas:
        is_number = value.name == 0 and unit.intel and form == BARE
        if is_number and value.symbol != 0 and unit.gas and may_be_address(unit, place.value, value, row):
            hint = "write `offset ...` or `[...]`, or define its constants before it"
            raise Problem("this could be a value, or the memory at that address", hint)
        if form == DOLLAR or form == OFFSET or is_number:
            return Immediate(field_number(value), value.symbol, value.modifier)
        return _memory(unit, place, value, row)
    sort = i64(unit.scope.sort[value.name])
    if form == MEMORY:
        return _memory(unit, place, value, row)
    if unit.shapes.language == SNIPPET and not value.addressed and (form == DOLLAR or form == OFFSET):
        return Immediate(field_number(value), value.symbol, value.modifier)  # as in GNU as
    if value.modifier:
        return (
            _memory(unit, place, value, row)
            if form == BARE
            else Immediate(value.number, value.symbol, value.modifier)
        )
    text = unit.text(value.name) if form == DOLLAR or unit.intel else ""
    if value.addressed or form == OFFSET or (form == DOLLAR and not is_scalar(sort)):
        if (
            sort == sorts.SYMBOL
            and not value.addressed
            and form == DOLLAR
            and unit.scope.details[value.name] is None
        ):
            memory = f"[{text}]" if unit.intel else text
            hint = f"write `&{text}` for its address, or `{memory}` for its memory"
            raise Problem(f"the type of `{text}` is not known here, so `${text}` is ambiguous", hint, text)
        return address_of(unit, place, value, row)
    if form == DOLLAR and not isinstance(place.value, nodes.Name):
        hint = "load it into a register to compute with it"
        raise Problem(f"`{text}` is a variable, so this is not a constant", hint, text)
    if unit.intel and not is_scalar(sort):
        raise Problem(
            f"`{text}` alone is ambiguous",
            f"write `&{text}` for its address, or `[{text}]` for its memory",
            text,
        )
    return _memory(unit, place, value, row)


def may_be_address(unit: Unit, expression: nodes.Expression | None, value: Value, row: i64) -> bool:
    """Of a value that is computed from symbols."""
    if unit.symbols.name_of[value.symbol] != 0:
        return value.may_be_address
    return _holds_address(unit, expression, row, False)


def _holds_address(unit: Unit, expression: nodes.Expression | None, row: i64, is_term: bool) -> bool:
    """GNU as reads an Intel operand as memory if it can reduce some whole sum in it to `symbol + number`."""
    if expression is None:
        return False
    is_sum = isinstance(expression, nodes.Chain) and expression.operators[0] in "+-"
    if is_sum and not is_term and _address_count(unit, expression, row) == 1:
        return True
    return any(_holds_address(unit, child, row, is_sum) for child in expression.children)


def _address_count(unit: Unit, expression: nodes.Expression, row: i64) -> int:
    """Those that a sum adds, less those that it subtracts."""
    if isinstance(expression, nodes.Chain) and expression.operators[0] in "+-":
        terms = zip(["+", *expression.operators], expression.children, strict=True)
        return sum([_address_count(unit, term, row) * (1 if sign == "+" else -1) for sign, term in terms])
    return int(
        isinstance(expression, (nodes.Name, nodes.Here)) and evaluate(unit, expression, row).symbol != 0
    )


def is_scalar(sort: i64) -> bool:
    return sort >= sorts.STATIC and sort & sorts.SCALAR != 0


def address_of(unit: Unit, place: Place, value: Value, row: i64) -> Address:
    sort = i64(unit.scope.sort[value.name])
    is_foreign = (
        sort in (sorts.SYMBOL, sorts.IMPORTED_FUNCTION) or sort & sorts.STORAGE_MASK == sorts.IMPORTED
    )
    memory = _memory(unit, place, value, row)
    memory.size = 0
    return Address(memory, value.name, is_foreign and not isinstance(place.value, nodes.Chain))


def _memory(unit: Unit, place: Place, value: Value, row: i64) -> Memory:
    if place.needs_name and value.name == 0:
        hint = "write `[...]` for memory; for an immediate, put the size on the other operand"
        raise Problem("a size before a number is ambiguous", hint)
    scale = 1 if place.scale is None else integer(unit, place.scale, row)
    if scale != 1 and scale != 2 and scale != 4 and scale != 8:
        raise Problem(f"a scale is 1, 2, 4 or 8, not {scale}")
    memory = Memory(
        place.base, field_number(value), value.symbol, place.index, scale, place.segment, place.size,
        place.broadcast, value.modifier,
    )  # fmt: skip
    if value.name != 0 and not unit.gas:
        if value.addressed and not unit.intel and (place.base is not None or place.index is not None):
            hint = "leave out the `&` for the memory there, and use `@lea` for its address"
            raise Problem("`&` before an operand with registers is ambiguous", hint, "&")
        _place_name(unit, memory, value.name)
    return memory


def _place_name(unit: Unit, memory: Memory, name: i64) -> None:
    """In AsmX a name is reached from %rip, or from %rbp if it is a local, and its type gives the size."""
    sort = i64(unit.scope.sort[name])
    if memory.size == 0:
        memory.size = -sorts.element_size(sort) if unit.intel else sorts.element_size(sort)
    base = memory.base
    if sort & sorts.STORAGE_MASK == sorts.FRAME:
        if base is not None and (base.kind == POINTER or base is RBP or memory.index is not None):
            text = unit.text(name)
            raise Problem(
                f"`{text}` is a local, so its base is already %rbp",
                f"write `{text}` with at most an index",
                text,
            )
        memory.index = memory.index or base
        memory.base = RBP
    elif base is None and memory.index is None:
        if memory.segment is None or not memory.modifier:
            memory.base = RIP
    elif (base is None or base.kind != POINTER) and unit.options.pie and not memory.modifier:
        text = unit.text(name)
        hint = (
            f"load the address first, as in `@lea $rdx, [{text}]` and then `[$rdx + $rax*8]`"
            if unit.intel
            else f"load the address first, as in `@lea {text}(%rip), %rdx` and then `(%rdx, %rax, 8)`"
        )
        message = f"this needs the absolute address of `{text}`, which a position-independent program lacks"
        raise Problem(message, hint + ";\nor build with --no-pie", text)


def _branch_operand(unit: Unit, instruction: Instruction, place: Place, value: Value, row: i64) -> Operand:
    sort = i64(unit.scope.sort[value.name]) if value.name != 0 else sorts.CONSTANT
    if not instruction.indirect and place.form != MEMORY and not is_scalar(sort):
        if sort >= sorts.STATIC:
            text = unit.text(value.name)
            raise Problem(f"`{text}` is data, not code", "", text)
        if place.form != DOLLAR or value.name != 0 or unit.intel:
            return Memory(None, field_number(value), value.symbol, modifier=value.modifier)
        return Immediate(field_number(value), value.symbol)
    if place.form == BARE and not instruction.indirect and not unit.intel:
        text = unit.text(value.name)
        raise Problem(f"`{text}` is a variable, not code", f"write `*{text}` to go where it points", text)
    if place.segment is not None and place.base is None and not instruction.indirect and not unit.intel:
        raise Problem("a direct jump takes no segment", "write `*` before it to go where the memory points")
    instruction.indirect = True
    return _memory(unit, place, value, row)


def _load_address(unit: Unit, instruction: Instruction) -> None:
    """Rewrites an instruction that takes an address as a value into one that can."""
    operands = instruction.operands
    at = len(operands) - 1 if instruction.intel else 0
    address = operands[at]
    other = operands[0 if instruction.intel else -1]
    if not isinstance(address, Address) or (len(operands) > 1 and isinstance(other, Address)):
        raise Problem(
            "an address is a value, and cannot be written to", "leave out the `&` or `$` to name the memory"
        )
    text = unit.text(address.name)
    memory = address.memory
    mnemonic = instruction.mnemonic
    to_register = isinstance(other, Register) and other.kind == GENERAL and other.size == 8
    replacement: Field
    is_absolute = memory.base is RIP and not unit.options.pie
    if mnemonic in _MOVES and to_register and not (is_absolute and mnemonic.startswith("movabs")):
        instruction.mnemonic = "mov" if address.may_be_far else "lea"
        replacement = address.in_table() if address.may_be_far else memory
    elif is_absolute:
        replacement = Immediate(memory.addend, memory.symbol)
    elif (
        memory.base is RIP and mnemonic.removesuffix("q") in _READERS and (to_register or len(operands) == 1)
    ):
        if memory.addend != 0:
            raise _needs_register(text)
        replacement = address.in_table()
    else:
        raise _needs_register(text)
    operands[at] = replacement


def load_import(unit: Unit, instruction: Instruction, position: i64) -> bool:
    """In a shared library, `@mov $libc::stdout, %rsi` must first find the variable in the GOT."""
    if instruction.mnemonic not in ("mov", "movq", "movl") or len(instruction.operands) != 2:
        return False
    order = -1 if instruction.intel else 1
    source, destination = instruction.operands[::order]
    if not isinstance(source, Memory) or source.base is not RIP or source.modifier:
        return False
    if not isinstance(destination, Register) or destination.kind != GENERAL or destination.size < 4:
        return False
    pointer = general(destination.number)
    unit.program.add_instruction(Instruction("mov", [Address(source, 0, True).in_table(), pointer]), position)
    operands: list[Operand] = [Memory(pointer, source.addend), destination]
    unit.program.add_instruction(instruction.with_operands(operands[::order]), position)
    return True


def _needs_register(text: str) -> Problem:
    hint = f"load it into a 64-bit register first, with `@mov` and `&{text}`"
    return Problem(f"no single instruction can do this with the address of `{text}`", hint, text)
