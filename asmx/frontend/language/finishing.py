"""Once every function's own instructions are known: frames, calls with arguments, and warnings."""

from itertools import pairwise
from typing import Final, final

from librt.vecs import extend
from mypy_extensions import i64

from asmx.diagnostics import Problem
from asmx.frontend.language import effects as does
from asmx.frontend.language.arguments import CALL, RETURN, Transfer
from asmx.frontend.language.effects import Effects
from asmx.frontend.language.flow import NO_DEPTH, Facts, Flow, State
from asmx.frontend.language.frames import Frame
from asmx.frontend.language.model import Body
from asmx.frontend.language.moves import UNKNOWN, Emitter, Expansion, register_bits, registers_in
from asmx.frontend.language.names import AsmxUnit
from asmx.frontend.language.warnings import warn_of_mistakes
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
    effects = Effects(unit.program, transfers, placeholder)
    facts = Facts(unit)
    flows = {body: Flow(unit, effects, facts, body) for body in bodies}
    misaligned = _follow(unit, flows)
    rewriter = _Rewriter(unit, effects)
    for body, flow in flows.items():
        _save_for_calls(effects, body, flow)
        warn_of_mistakes(unit, body, flow)
        rewriter.add_function(body, flow, body in misaligned)
    rewriter.finish()


def _follow(unit: AsmxUnit, flows: dict[Body, Flow]) -> set[Body]:
    """Follows each function, and finds those that may be entered with a misaligned stack."""
    following = {body: after for body, after in pairwise(flows)}
    # A naked function that is not exported need not keep to any convention.
    misaligned = {
        body
        for body in flows
        if unit.text(body.name) == "_start"
        or (not body.function.framed and unit.symbols.binding[body.symbol] != GLOBAL)
    }
    waiting = dict.fromkeys(flows)
    while waiting:
        body, _ = waiting.popitem()
        flow = flows[body]
        is_misaligned = body in misaligned
        misalignment = 0 if flow.is_framed else UNKNOWN if is_misaligned else _AFTER_CALL
        flow.follow(State(misalignment, _must_keep(unit, body), 0, 0))
        if len(misaligned) == len(flows):
            continue
        suspects = _misaligned_callees(unit, flow, is_misaligned)
        falls_through = not flow.is_framed and flow.reaches_end and body in following
        if falls_through and flow.misalignment_at(flow.end_row) != _AFTER_CALL:
            suspects.append(following[body])
        for suspect in suspects:
            if suspect not in misaligned:
                misaligned.add(suspect)
                waiting[suspect] = None
    return misaligned


def _misaligned_callees(unit: AsmxUnit, flow: Flow, is_misaligned: bool) -> list[Body]:
    """The functions that one may call, or jump to, with a misaligned stack."""
    callees: list[Body] = []
    for row in flow.departures:
        control = flow.effects.of(row).control
        if control == does.BARE_CALL or control == does.INDIRECT_CALL:
            is_right = flow.misalignment_at(row) == 0
        else:
            is_right = not is_misaligned if flow.is_framed else flow.misalignment_at(row) == _AFTER_CALL
        if is_right or control == does.RET or control == does.TRANSFER:
            continue
        if control == does.INDIRECT_CALL or control == does.INDIRECT_JUMP:
            return list(unit.bodies.values())
        if (callee := unit.bodies.get(unit.program.symbol(row))) is not None:
            callees.append(callee)
    return callees


def _must_keep(unit: AsmxUnit, body: Body) -> i64:
    if body.is_main or unit.symbols.binding[body.symbol] != GLOBAL or unit.text(body.name) == "_start":
        return 0
    saved = register_bits([*body.saved, RBP]) if body.function.framed else 0
    return register_bits(body.function.convention.callee_saved) & ~saved


def _save_for_calls(effects: Effects, body: Body, flow: Flow) -> None:
    """A win64 function must keep registers that a System V callee or a system call's arguments do not."""
    if body.function.convention is not WIN64 or not body.function.framed:
        return
    changed = [each for each in WIN64.callee_saved if each not in SYSTEM_V.callee_saved]
    for row in flow.calls:
        if effects.of(row).control == does.TRANSFER and effects.transfer(row).convention is not WIN64:
            saved = changed if effects.transfer(row).kind == CALL else changed[:2]
            body.saved = [*dict.fromkeys([*body.saved, *saved])]
            flow.lost_at_exit &= ~register_bits(saved)


@final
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
        program.row_statement = extend(program.row_statement, program.row_statement[self.copied : end])
        program.row_position = extend(program.row_position, program.row_position[self.copied : end])
        self.copied = end

    def finish(self) -> None:
        program = self.program
        self._copy_to(self.old_end)
        program.row_statement = program.row_statement[self.old_end :]
        program.row_position = program.row_position[self.old_end :]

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
        for row in flow.departures:
            control = self.effects.of(row).control
            is_transfer = control == does.TRANSFER
            if not is_transfer and (
                frame is None or control == does.BARE_CALL or control == does.INDIRECT_CALL
            ):
                continue
            self._copy_to(row)
            self.copied = row + 1
            self.emitter.position = i64(self.program.row_position[row])
            try:
                is_last = row == flow.end_row - 1
                if frame is not None:
                    frame.depth = _depth_at(flow, row)
                if is_transfer:
                    self._add_transfer(self.effects.transfer(row), flow.misalignment_at(row), frame, is_last)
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
        has_left = control in (does.JUMP, does.INDIRECT_JUMP, does.RET) or self.effects.is_return(last)
        self.emitter.position = body.closing
        if not has_left:
            if body.is_main:
                self.emitter.emit("xor", _EAX, _EAX)
            frame.depth = _depth_at(flow, flow.end_row)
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
        if effect.control == does.BRANCH:
            stays = self.unit.symbols.add(0, TEMPORARY, position)
            opposite = _OPPOSITES.get(effect.mnemonic)
            if opposite:
                self.emitter.emit(opposite, Memory(None, 0, stays))
            else:
                leaves = self.unit.symbols.add(0, TEMPORARY, position)
                self.program.add_instruction(instruction.with_operands([Memory(None, 0, leaves)]), position)
                self.emitter.emit("jmp", Memory(None, 0, stays))
                self.unit.program.add_label(leaves, position)
            self._leave(Instruction("jmp", instruction.operands, intel=instruction.intel), frame, False)
            self.unit.program.add_label(stays, position)
            return
        if effect.control == does.INDIRECT_JUMP and _is_released(instruction.operands[0], frame):
            operands = [instruction.operands[0], _R11]
            move = Instruction(
                "mov", operands[::-1] if instruction.intel else operands, intel=instruction.intel
            )
            self.program.add_instruction(move, position)
            instruction = instruction.with_operands([_R11])
        self._leave(instruction, frame, is_last)


def _depth_at(flow: Flow, row: i64) -> int | None:
    return int(flow.depth_at(row)) if flow.changes_rbp and flow.depth_at(row) != NO_DEPTH else None


def _is_released(operand: Operand, frame: Frame) -> bool:
    """Whether releasing the frame changes what an operand reads."""
    return registers_in(operand) & register_bits([*frame.slots, RBP, RSP]) != 0
