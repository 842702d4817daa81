"""Once every function's own instructions are known: frames, calls with arguments, and warnings."""

from itertools import pairwise
from typing import Final

from librt.vecs import extend
from mypy_extensions import i64

from asmx.diagnostics import Problem
from asmx.frontend.language import flow as flows
from asmx.frontend.language.arguments import CALL, RETURN, Transfer
from asmx.frontend.language.flow import Effects, Flow, State
from asmx.frontend.language.frames import Frame
from asmx.frontend.language.model import Body
from asmx.frontend.language.moves import UNKNOWN, Emitter, Expansion, register_bits, registers_in
from asmx.frontend.language.names import AsmxUnit
from asmx.frontend.language.warnings import (
    warn_of_long_writes,
    warn_of_lost_registers,
    warn_of_misaligned_calls,
)
from asmx.ir.symbols import GLOBAL, TEMPORARY
from asmx.isa.conventions import SYSTEM_V, WIN64
from asmx.isa.instruction import Instruction, Memory
from asmx.isa.registers import RBP, REGISTERS, RSP, Operand

_EAX: Final = REGISTERS["eax"]
_R11: Final = REGISTERS["r11"]
_AFTER_CALL: Final = 8  # how far the return address leaves %rsp from alignment
_OPPOSITES: Final = {
    "jo": "jno",
    "jb": "jae",
    "je": "jne",
    "jbe": "ja",
    "js": "jns",
    "jp": "jnp",
    "jl": "jge",
    "jle": "jg",
}
_OPPOSITES.update({second: first for first, second in _OPPOSITES.items()})


def finish(unit: AsmxUnit, bodies: list[Body], transfers: list[Transfer], placeholder: i64) -> None:
    effects = Effects(unit, transfers, placeholder)
    flows_of, misaligned = _follow(unit, effects, bodies)
    for body in bodies:
        _save_for_calls(effects, body, flows_of[body.symbol])
        warn_of_lost_registers(unit, body, flows_of[body.symbol])
        warn_of_misaligned_calls(unit, effects, flows_of[body.symbol])
        warn_of_long_writes(unit, effects, flows_of[body.symbol])
    rewriter = _Rewriter(unit, effects)
    for body in bodies:
        rewriter.add_function(body, flows_of[body.symbol], body.symbol in misaligned)
    rewriter.finish()


def _follow(unit: AsmxUnit, effects: Effects, bodies: list[Body]) -> tuple[dict[int, Flow], set[int]]:
    """The flow of each function, and which functions may be entered with a misaligned stack."""
    program = unit.program
    flows_of: dict[int, Flow] = {}
    following = {body.symbol: after.symbol for body, after in pairwise(bodies)}
    # A naked function that is not exported need not keep to any convention.
    misaligned = {
        int(body.symbol)
        for body in bodies
        if unit.text(body.name) == "_start"
        or (not body.function.framed and unit.symbols.binding[body.symbol] != GLOBAL)
    }
    waiting = list(bodies)
    calls_anything = False
    while waiting:
        body = waiting.pop()
        is_misaligned = body.symbol in misaligned
        framed = body.function.framed
        entry = State(
            0 if framed else UNKNOWN if is_misaligned else _AFTER_CALL, _must_keep(unit, body), 0, 0
        )
        flows_of[body.symbol] = flow = Flow(unit, effects, body, entry)
        suspects: list[int] = []
        for row in [*flow.calls, *flow.exits]:
            control = effects.of(row).control
            is_call = control in (flows.BARE_CALL, flows.INDIRECT_CALL)
            if is_call or not framed:
                is_right = flow.misalignments.get(row, UNKNOWN) == (0 if is_call else _AFTER_CALL)
            else:
                is_right = not is_misaligned
            if is_right or control in (flows.RET, flows.TRANSFER):
                continue
            if control not in (flows.INDIRECT_CALL, flows.INDIRECT_JUMP):
                suspects.append(program.symbol(row))
            elif not calls_anything:
                calls_anything = True
                suspects += unit.bodies
        if not framed and flow.reaches_end and flow.misalignments[flow.end_row] != _AFTER_CALL:
            suspects.append(following.get(body.symbol, 0))
        for symbol in suspects:
            if symbol in unit.bodies and symbol not in misaligned:
                misaligned.add(symbol)
                waiting.append(unit.bodies[symbol])
    return flows_of, misaligned


def _must_keep(unit: AsmxUnit, body: Body) -> int:
    if body.is_main or unit.text(body.name) == "_start" or unit.symbols.binding[body.symbol] != GLOBAL:
        return 0
    saved = register_bits([*body.saved, RBP]) if body.function.framed else 0
    return register_bits(body.function.convention.callee_saved) & ~saved


def _save_for_calls(effects: Effects, body: Body, flow: Flow) -> None:
    """A win64 function must keep registers that a System V callee or a system call's arguments do not."""
    if body.function.convention is not WIN64 or not body.function.framed:
        return
    changed = [each for each in WIN64.callee_saved if each not in SYSTEM_V.callee_saved]
    for row in flow.calls:
        if effects.of(row).control == flows.TRANSFER and effects.transfer(row).convention is not WIN64:
            saved = changed if effects.transfer(row).kind == CALL else changed[:2]
            body.saved = [*dict.fromkeys([*body.saved, *saved])]
            flow.lost_at_exit &= ~register_bits(saved)


class _Rewriter:
    """Lays the program's rows out afresh, with the expansions among them."""

    def __init__(self, unit: AsmxUnit, effects: Effects) -> None:
        self.unit = unit
        self.effects = effects
        self.program = program = unit.program
        self.emitter = Emitter(program)
        # New rows go after the old ones, which stay readable until `finish` drops them.
        self.old_end: i64 = len(program)
        self.copied: i64 = 0

    def _copy_to(self, end: i64) -> None:
        program = self.program
        program.row_template = extend(program.row_template, program.row_template[self.copied : end])
        program.row_position = extend(program.row_position, program.row_position[self.copied : end])
        program.row_fields = extend(program.row_fields, program.row_fields[self.copied : end])
        self.copied = end

    def finish(self) -> None:
        program = self.program
        self._copy_to(self.old_end)
        program.row_template = program.row_template[self.old_end :]
        program.row_position = program.row_position[self.old_end :]
        program.row_fields = program.row_fields[self.old_end :]

    def add_function(self, body: Body, flow: Flow, is_misaligned: bool) -> None:
        unit = self.unit
        function = body.function
        self._copy_to(function.first_row)
        first_row = len(self.program) - self.old_end
        self._copy_to(flow.first_row)
        frame = None
        self.emitter.position = unit.scanner.position(body.row)
        try:
            if function.framed:
                frame = Frame(
                    self.emitter, body, is_misaligned and (bool(flow.calls) or body.locals_size > 0)
                )
                frame.enter()
            elif body.saved:
                raise Problem("`uses` needs a frame, and a naked function has none", "", "uses")
        except Problem as problem:
            unit.fail(body.row, problem)
        exits = set(flow.exits)
        for row in sorted([*flow.calls, *flow.exits]):
            is_transfer = self.effects.of(row).control == flows.TRANSFER
            if not is_transfer and (frame is None or row not in exits):
                continue
            self._copy_to(row)
            self.copied = row + 1
            self.emitter.position = i64(self.program.row_position[row])
            try:
                is_last = row == flow.end_row - 1
                if frame is not None and flow.changes_rbp:
                    frame.depth = flow.depths.get(row)
                if is_transfer:
                    self._add_transfer(
                        self.effects.transfer(row), flow.misalignments.get(row, UNKNOWN), frame, is_last
                    )
                elif frame is not None:
                    self._add_exit(row, frame, is_last)
            except Problem as problem:
                unit.fail_at(self.emitter.position, problem)
        self._copy_to(flow.end_row)
        if frame is not None:
            self._close(body, flow, frame)
        function.first_row = first_row
        function.end_row = len(self.program) - self.old_end

    def _close(self, body: Body, flow: Flow, frame: Frame) -> None:
        last = flow.end_row - 1
        control = self.effects.of(last).control
        has_left = control in (flows.JUMP, flows.INDIRECT_JUMP, flows.RET) or (
            control == flows.TRANSFER and self.effects.transfer(last).kind == RETURN
        )
        self.emitter.position = body.closing
        if not has_left:
            if body.is_main:
                self.emitter.emit("xor", _EAX, _EAX)
            frame.depth = flow.depths.get(flow.end_row) if flow.changes_rbp else None
            frame.release(True)
            self.emitter.emit("ret")
        frame.unwind("endproc")

    def _add_transfer(
        self, transfer: Transfer, misalignment: int, frame: Frame | None, is_last: bool
    ) -> None:
        Expansion(self.emitter, transfer, misalignment).expand()
        if transfer.kind == RETURN:
            self._leave(Instruction("ret", []), frame, is_last)

    def _leave(self, instruction: Instruction, frame: Frame | None, is_last: bool) -> None:
        if frame is not None:
            frame.release(is_last)
        self.program.add_instruction(instruction, self.emitter.position)
        if frame is not None and not is_last:
            frame.resume()

    def _add_exit(self, row: i64, frame: Frame, is_last: bool) -> None:
        instruction = self.program.instruction(row)
        effect = self.effects.of(row)
        position = self.emitter.position
        if effect.control == flows.BRANCH:
            stays = self.unit.symbols.add(0, TEMPORARY, position)
            opposite = _OPPOSITES.get(effect.mnemonic)
            if opposite:
                self.emitter.emit(opposite, Memory(None, 0, stays))
            else:
                leaves = self.unit.symbols.add(0, TEMPORARY, position)
                self.program.add_instruction(instruction.with_operands([Memory(None, 0, leaves)]), position)
                self.emitter.emit("jmp", Memory(None, 0, stays))
                self.unit.add_label(leaves, position)
            self._leave(Instruction("jmp", instruction.operands, intel=instruction.intel), frame, False)
            self.unit.add_label(stays, position)
            return
        if effect.control == flows.INDIRECT_JUMP and _is_released(instruction.operands[0], frame):
            operands = [instruction.operands[0], _R11]
            move = Instruction(
                "mov", operands[::-1] if instruction.intel else operands, intel=instruction.intel
            )
            self.program.add_instruction(move, position)
            instruction = instruction.with_operands([_R11])
        self._leave(instruction, frame, is_last)


def _is_released(operand: Operand, frame: Frame) -> bool:
    """Whether releasing the frame changes what an operand reads."""
    return registers_in(operand) & register_bits([*frame.slots, RBP, RSP]) != 0
