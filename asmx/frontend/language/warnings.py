"""Warnings about mistakes that are certain, and that the assembler's bytes alone would hide."""

from typing import Final

from mypy_extensions import i64

from asmx.diagnostics import MAX_ERRORS, Problem
from asmx.frontend.language import effects as does
from asmx.frontend.language.arguments import SYSTEM_CALL
from asmx.frontend.language.effects import Effects
from asmx.frontend.language.flow import Flow
from asmx.frontend.language.model import Body
from asmx.frontend.language.moves import register_bit
from asmx.frontend.language.names import AsmxUnit
from asmx.frontend.operands import Address
from asmx.isa.instruction import Immediate, Memory
from asmx.isa.registers import RAX, RBP, REGISTERS, RIP, Operand, Register

_WRITE: Final = 1
_RSI: Final = REGISTERS["rsi"]
_RDX: Final = REGISTERS["rdx"]


def warn_of_mistakes(unit: AsmxUnit, body: Body, flow: Flow) -> None:
    if len(unit.report.warnings) < MAX_ERRORS:
        _warn_of_lost_registers(unit, body, flow)
        _warn_of_misaligned_calls(unit, flow.effects, flow)
        _warn_of_long_writes(unit, flow.effects, flow)


def _warn(unit: AsmxUnit, row: i64, problem: Problem) -> None:
    if len(unit.report.warnings) < MAX_ERRORS:
        unit.report.add(unit.program.sources.diagnose(unit.program.row_position[row], problem, "warning"))


def _warn_of_lost_registers(unit: AsmxUnit, body: Body, flow: Flow) -> None:
    # A naked function that sets %rsp is switching stacks, and means to bring other values back.
    if flow.moves_stack and not body.function.framed:
        return
    for register in body.function.convention.callee_saved if flow.lost_at_exit else ():
        rows = [row for bits, row in flow.losses.items() if bits & register_bit(register) & flow.lost_at_exit]
        if rows:
            message = (
                f"`{unit.text(body.name)}` changes %{register.name}, which its caller expects it to keep"
            )
            hint = (
                f"add `uses(%{register.name})` to the function"
                if body.function.framed
                else "save and restore it"
            )
            _warn(unit, min(rows), Problem(message, hint, register.name))


def _warn_of_misaligned_calls(unit: AsmxUnit, effects: Effects, flow: Flow) -> None:
    for row in flow.calls:
        misalignment = flow.misalignment_at(row)
        if (
            effects.of(row).control == does.BARE_CALL
            and misalignment > 0
            and unit.program.symbol(row) in unit.origins
        ):
            name = unit.symbols.name(unit.program.symbol(row))
            message = (
                f"the stack is {misalignment} bytes off 16-byte alignment here, which can crash `{name}`"
            )
            _warn(unit, row, Problem(message, f"write `@call {name}(...)`, which aligns it"))


def _warn_of_long_writes(unit: AsmxUnit, effects: Effects, flow: Flow) -> None:
    """Follows the constants that straight-line code puts in registers, as far as each `write`."""
    program = unit.program
    library_write = unit.imports.get("write", -1)
    for row in [*flow.system_calls, *flow.calls]:
        effect = effects.of(row)
        if effect.control == does.TRANSFER:
            transfer = effects.transfer(row)
            given: list[Operand | None] = [argument.source for argument in transfer.arguments]
            if transfer.kind != SYSTEM_CALL:
                given.insert(0, Immediate(_WRITE) if transfer.target_symbol() == library_write else None)
        elif effect.mnemonic == "syscall" or (
            effect.control == does.BARE_CALL and program.symbol(row) == library_write
        ):
            known = _loaded_before(unit, effects, row, flow.first_row)
            number = known.get(register_bit(RAX)) if effect.mnemonic == "syscall" else Immediate(_WRITE)
            given = [number, None, known.get(register_bit(_RSI)), known.get(register_bit(_RDX))]
        else:
            continue
        if len(given) == 4 and isinstance(given[0], Immediate) and given[0].addend == _WRITE:
            _check_write(unit, flow, row, given[2], given[3])


def _loaded_before(unit: AsmxUnit, effects: Effects, row: i64, first_row: i64) -> dict[int, Operand]:
    known: dict[int, Operand] = {}
    changed = 0
    for earlier in range(row - 1, max(first_row, row - 32) - 1, -1):
        effect = effects.of(earlier)
        if effect.control != does.PLAIN or effect.mnemonic == "syscall":
            break
        if effect.writes & ~changed and effect.mnemonic in ("mov", "lea"):
            instruction = unit.program.instruction(earlier)
            source, destination = instruction.operands[:: -1 if instruction.intel else 1]
            if isinstance(destination, Register) and destination.size >= 4:
                if effect.mnemonic == "lea" and isinstance(source, Memory):
                    source = Address(source, 0, False)
                known[effect.writes] = source
        changed |= effect.writes
    return known


def _check_write(
    unit: AsmxUnit, flow: Flow, row: i64, buffer: Operand | None, length: Operand | None
) -> None:
    if not isinstance(buffer, Address) or not isinstance(length, Immediate) or length.symbol != 0:
        return
    memory = buffer.memory
    function = unit.bodies[unit.program.symbol(flow.first_row - 1)].function
    type = unit.symbols.types[memory.symbol] if memory.base is RIP else None
    name, offset = unit.symbols.name(memory.symbol), int(memory.addend)
    for local in function.locals if memory.base is RBP and memory.index is None else []:
        if local.offset <= memory.addend < local.offset + local.type.size:
            type, name, offset = local.type, local.name, memory.addend - local.offset
    if type is not None and 0 <= offset < type.size < offset + length.addend:
        message = f"this writes {length.addend} bytes, but `{name}` has only {type.size - offset}"
        hint = f"use `len({name})` or `sizeof({name})`"
        _warn(unit, row, Problem(message + (" from there" if offset else ""), hint))
