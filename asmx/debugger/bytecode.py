"""The core of the bytecode machine. It steps back by running again from an earlier copy of memory."""

from bisect import bisect_right
from collections import deque
from collections.abc import Mapping
from itertools import islice
from threading import Event
from typing import Final, NamedTuple

from asmx.debugger.core import (
    BREAKPOINT,
    CRASHED,
    ENDED,
    KEPT_OUTPUT,
    PAUSED,
    ByteOrder,
    Code,
    Line,
    Picture,
    Region,
    Register,
    Slot,
    Span,
    State,
    Stop,
)
from asmx.debugger.values import Watches
from asmx.diagnostics import Problem
from asmx.vvm import machine as states
from asmx.vvm.assembler import Bytecode
from asmx.vvm.disassembler import Decoded, decode
from asmx.vvm.instructions import (
    CODE_START,
    EIP,
    ESP,
    FLAGS,
    INTF,
    OPERAND_NAMES,
    REGISTERS,
    SCREEN_SIDE,
    STATE,
    ZF,
)
from asmx.vvm.machine import Machine
from asmx.vvm.memory import Fault

_SLICE: Final = 4096
_STEPS_BETWEEN_COPIES: Final = 256
_KEPT_COPIES: Final = 1024
_FLAG_BITS: Final = {"ZF": ZF, "INTF": INTF}
_PLACES: Final = {name: (offset + 1, 1) for name, (_, offset) in OPERAND_NAMES.items()} | REGISTERS
_PARTS: Final = {"A": ["mode", "address", "address"], "I": ["immediate"] * 2, "W": ["immediate"]}
_STATE_NAMES: Final = {
    states.INITIAL: "initial", states.RUNNING: "running", states.PAUSED: "paused", states.FAILED: "error",
    states.ENDED: "ended",
}  # fmt: skip


class _Copy(NamedTuple):
    steps: int
    memory: bytes
    output: bytes
    precedes_edit: bool


class BytecodeCore:
    byte_order: ByteOrder = "big"
    radix = 16
    word_size = 2
    lane_type = "u16"

    def __init__(self, bytecode: Bytecode) -> None:
        self._bytecode = bytecode
        self._machine = Machine(bytecode.code)
        self._memory = self._machine.memory
        self._starts = [each.address for each in decode(bytecode.code)]
        self._address_of = {line: address for address, line in bytecode.line_of.items()}
        self._labels = {address: label for label, address in bytecode.labels.items()}
        self._regions = [Region(c.name, c.offset, c.offset + c.size) for c in self._memory.containers]
        self._copies: deque[_Copy] = deque(maxlen=_KEPT_COPIES)
        self._watches = Watches(self.read, "big")
        self._output = b""
        self.picture: Picture | None = Picture("video", self._machine.video.offset, SCREEN_SIDE, SCREEN_SIDE)
        self.breakpoints: set[int] = set()
        self.pausing = Event()

    def start(self) -> Stop:
        return Stop()

    def close(self) -> None:
        self._copies.clear()

    def step(self) -> Stop:
        self._watches.look()
        return self._advance(1) or Stop()

    def step_over(self) -> Stop:
        """The machine has no calls, and each line is one instruction."""
        return self.step()

    def resume(self) -> Stop:
        self._watches.look()
        slices, length = (_SLICE, 1) if self._watches.spans else (1, _SLICE)
        # The wait lets the interface's thread have the interpreter.
        while not self.pausing.wait(0.001):
            for _ in range(slices):
                if stop := self._advance(length):
                    return stop
        return Stop()

    def _advance(self, steps: int) -> Stop | None:
        machine = self._machine
        if not self._copies or machine.steps - self._copies[-1].steps >= _STEPS_BETWEEN_COPIES:
            self._copy()
        self._run(steps, self.breakpoints)
        if machine.state == states.FAILED:
            return Stop(CRASHED, machine.failure)
        if machine.state == states.ENDED:
            return Stop(ENDED, f"the program ended after {machine.steps:,} steps")
        if change := self._watches.change():
            return change
        if self._memory.read(EIP, 2) in self.breakpoints:
            return Stop(BREAKPOINT)
        return Stop(PAUSED, "the program paused itself") if machine.state == states.PAUSED else None

    def _run(self, steps: int, breakpoints: set[int]) -> None:
        self._machine.run(steps, breakpoints or None)
        if self._machine.output:
            self._output = (self._output + self._machine.output)[-KEPT_OUTPUT:]
            self._machine.output.clear()

    def _copy(self, precedes_edit: bool = False) -> None:
        memory = self.read(0, self._memory.end)
        self._copies.append(_Copy(self._machine.steps, memory, self._output, precedes_edit))

    def _restore(self, copy: _Copy) -> None:
        self._machine.steps = copy.steps
        self._memory.data[: len(copy.memory)] = copy.memory
        self._output = copy.output

    def step_back(self) -> Stop:
        goal = self._machine.steps - 1
        while self._copies and self._copies[-1].steps > goal:
            self._restore(copy := self._copies.pop())
            if copy.precedes_edit:
                return Stop(PAUSED, "undid an edit")
        if not self._copies:
            reason = "this is the start of the program" if goal < 0 else "older steps are not kept"
            raise Problem(f"cannot step back: {reason}")
        self._restore(self._copies[-1])
        while self._machine.steps < goal:
            self._run(goal - self._machine.steps, set())
        return Stop()

    def state(self) -> State:
        values = self._machine.registers()
        registers = [
            Register(name, value, REGISTERS[name][1], self._note(name, value))
            for name, value in values.items()
        ]
        flags = {name: bool(values["FLAGS"] & bit) for name, bit in _FLAG_BITS.items()}
        top = self._memory.read(ESP, 2)
        stack = [
            Slot(address, f"{self._memory.read(address, 2):04x}", note="ESP" if address == top else "")
            for address in range(top, min(self._machine.video.offset, top + 256), 2)
        ]
        address = values["EIP"]
        return State(address, self._line(address), 0, registers, flags, {}, stack, self._regions)

    def _note(self, name: str, value: int) -> str:
        if name == "STATE":
            return _STATE_NAMES.get(value, "")
        if name == "EIP":
            return f"step {self._machine.steps:,}"
        pixel = value - self._machine.video.offset
        if name != "ESP" and REGISTERS[name][1] == 2 and 0 <= pixel < self._machine.video.size:
            return f"{value} pixel {pixel % SCREEN_SIDE},{pixel // SCREEN_SIDE}"
        return str(value)

    def _line(self, address: int) -> Line | None:
        number = self._bytecode.line_of.get(address)
        return None if number is None else Line(self._bytecode.name, number)

    def addresses_of(self, line: Line) -> list[int]:
        return [self._address_of[line.number]] if line.number in self._address_of else []

    def find(self, name: str) -> Span | None:
        if name in self._bytecode.labels:
            return Span(self._bytecode.labels[name], 1)
        return next((Span(r.start, r.end - r.start) for r in self._regions if r.name == name), None)

    def register(self, name: str) -> Register | None:
        name = name.upper()
        if name in _FLAG_BITS:
            return Register(name, int(self._memory.read(FLAGS, 1) & _FLAG_BITS[name] != 0), 0)
        if name not in _PLACES:
            return None
        offset, size = _PLACES[name]
        return Register(name, self._memory.read(offset, size), size)

    def set_register(self, name: str, value: int) -> None:
        if name in _FLAG_BITS:
            bit = _FLAG_BITS[name]
            name, value = "FLAGS", self._memory.read(FLAGS, 1) & ~bit | bit * value
        offset, size = _PLACES[name]
        self.write(offset, value.to_bytes(size))

    def write(self, address: int, data: bytes) -> None:
        if len(self.read(address, len(data))) < len(data):
            raise Problem(f"memory ends at {self._memory.end - 1:04X}")
        self._copy(precedes_edit=True)
        if self._machine.state == states.FAILED:
            self._memory.write(STATE, 1, states.RUNNING)  # the edit may be the cure
        try:
            for at, byte in enumerate(data, address):
                self._memory.write(at, 1, byte)
        except Fault as fault:
            self._restore(self._copies.pop())
            raise Problem(str(fault)) from None
        self._copy()

    def watch(self, spans: Mapping[str, Span]) -> None:
        self._watches.spans = spans

    def send(self, data: bytes) -> None:
        raise Problem("the bytecode machine has no input")

    def interrupt(self) -> None:
        self.pausing.set()

    def read(self, address: int, size: int) -> bytes:
        return bytes(self._memory.data[address : min(address + size, self._memory.end)])

    def output(self) -> bytes:
        return self._output

    def source(self, file: str) -> list[str]:
        return self._bytecode.lines

    def code_around(self, address: int, before: int, after: int) -> list[Code]:
        """Decodes memory as it is now, from the starts that the assembler knew, and afresh at `address`."""
        start = min(address, self._starts[max(bisect_right(self._starts, address) - 1 - before, 0)])
        code_end = CODE_START + len(self._bytecode.code)
        earlier = list(decode(self.read(start, address - start), start))[-before:] if before else []
        end = code_end if address < code_end else self._memory.end
        later = islice(decode(self.read(address, end - address), address), after + 1)
        return [self._code(each) for each in [*earlier, *later]]

    def _code(self, decoded: Decoded) -> Code:
        address = decoded.address
        parts = ["opcode", *(part for kind in decoded.operands for part in _PARTS[kind])]
        text = decoded.text
        if text.startswith("J") and decoded.operands == "A" and decoded.code[1] == 0:
            mnemonic, _, target = text.partition(" ")
            text = f"{mnemonic} {self._labels.get(int.from_bytes(decoded.code[2:]), target)}"
        return Code(address, decoded.code, parts, text, self._line(address), self._labels.get(address, ""))
