"""The real process as a Core."""

from collections.abc import Mapping
from contextlib import suppress
from statistics import mode
from threading import Event

from asmx.debugger.core import CRASHED, ByteOrder, Code, Line, Picture, Region, Register, Span, State, Stop
from asmx.debugger.native import ptrace, stack
from asmx.debugger.native.anatomy import MAX_LENGTH
from asmx.debugger.native.code_map import CodeMap, Row
from asmx.debugger.native.control import Control
from asmx.debugger.native.regions import is_program, region_at, regions_of, short_name
from asmx.debugger.native.registers import (
    FLAG_BITS,
    SHOWN,
    general_value,
    vector_bytes,
    with_general,
    with_vector,
)
from asmx.debugger.native.terminal import Terminal
from asmx.debugger.native.tracee import Tracee
from asmx.debugger.native.unwinding import own_frame
from asmx.diagnostics import AsmxError, Problem
from asmx.driver import Built
from asmx.ir.arithmetic import to_field
from asmx.isa import registers as isa

_LANE_TYPES = {"ps": "f32", "ss": "f32", "pd": "f64", "sd": "f64"}


class NativeCore:
    byte_order: ByteOrder = "little"
    radix = 10
    word_size = 8

    def __init__(self, built: Built, argv: list[str]) -> None:
        self._built = built
        self._argv = argv
        self._vectors, self.lane_type = _vectors_used(built)
        self._has_crashed = False
        self._last_state = State(0, None, 0, [], {}, {}, [], [])
        self.picture: Picture | None = None
        self.breakpoints: set[int] = set()
        self.pausing = Event()

    def start(self) -> Stop:
        self._terminal = Terminal()
        try:
            self._tracee = Tracee(self._built.image.data, self._argv, self._terminal.device)
        except AsmxError:
            self._terminal.close()
            raise
        self._map = CodeMap(self._built, regions_of(self._tracee.pid))
        self._control = Control(self._tracee, self._map, self.breakpoints, self.pausing)
        entry = self._map.symbols.get("_start") or self._map.symbols.get("main")
        return self._note(self._control.start(entry and entry.address))

    def close(self) -> None:
        self._tracee.close()
        self._terminal.close()

    def _note(self, stop: Stop) -> Stop:
        self._has_crashed = stop.kind == CRASHED
        return stop

    def step(self) -> Stop:
        return self._note(self._control.step())

    def step_over(self) -> Stop:
        return self._note(self._control.step_over())

    def step_back(self) -> Stop:
        return self._note(self._control.step_back())

    def resume(self) -> Stop:
        return self._note(self._control.resume())

    def state(self) -> State:
        with suppress(ProcessLookupError, FileNotFoundError):  # SIGKILL leaves nothing to look at
            self._last_state = self._state()
        return self._last_state

    def _state(self) -> State:
        process = self._control.stopped()
        values = process.registers
        frame = own_frame(self._map, process)
        row = frame and frame.row
        if self._has_crashed and not self._map.is_own(values["rip"]):
            region = region_at(process.regions, values["rip"])
            if region is None or "x" not in region.permissions:
                row = self._control.jump_to_nowhere() or row
        registers = [
            Register(name, values[name], 8, self._meaning(values[name], process.regions)) for name in SHOWN
        ]
        flags = {name: bool(values["rflags"] >> bit & 1) for name, bit in FLAG_BITS.items()}
        extended = ptrace.extended_state(self._tracee.thread)
        vectors = {each.name: data for each in self._vectors if (data := vector_bytes(extended, each))}
        slots = stack.slots(self._map, process, frame, lambda value: self._stack_note(value, process.regions))
        others = [each for each in process.regions if each.permissions[0] == "r" and not is_program(each)]
        regions = self._map.regions + [each._replace(name=short_name(each)) for each in others]
        place = (row.address, row.line, row.column) if row else (values["rip"], None, 0)
        return State(*place, registers, flags, vectors, slots, regions)

    def _meaning(self, value: int, regions: list[Region]) -> str:
        if name := self._map.name_at(value):
            return name
        if region := region_at(regions, value):
            return short_name(region)
        signed = to_field(value)
        return str(signed) if value and abs(signed) < 10**12 else ""

    def _stack_note(self, value: int, regions: list[Region]) -> str:
        call = self._map.call_before(value)
        if call is not None and call.line is not None:
            return f"→ line {call.line.number}"
        return self._meaning(value, regions) if value > 9 else ""

    def addresses_of(self, line: Line) -> list[int]:
        return self._map.line_addresses.get(line, [])

    def find(self, name: str) -> Span | None:
        frame = own_frame(self._map, self._control.stopped())
        regions = {
            each.name: Span(each.start, each.end - each.start) for each in self._last_state.regions[::-1]
        }
        return stack.variables(frame).get(name) or self._map.symbols.get(name) or regions.get(name)

    def register(self, name: str) -> Register | None:
        values = self._tracee.registers()
        name = name.lower()
        if name.upper() in FLAG_BITS:
            return Register(name.upper(), values["rflags"] >> FLAG_BITS[name.upper()] & 1, 0)
        if name in ("rip", "rflags"):
            return Register(name, values[name], 8)
        register = isa.REGISTERS.get(name)
        if register is not None and register.kind in (isa.GENERAL, isa.HIGH_BYTE):
            return Register(name, general_value(values, register), register.size)
        if register is not None and register.kind in (isa.VECTOR, isa.MASK):
            data = vector_bytes(ptrace.extended_state(self._tracee.thread), register)
            return Register(name, int.from_bytes(data, "little"), len(data)) if data else None
        return None

    def set_register(self, name: str, value: int) -> None:
        self._control.before_edit([])
        tracee = self._tracee
        values = tracee.registers()
        if name in FLAG_BITS:
            bit = FLAG_BITS[name]
            tracee.set_registers(values | {"rflags": values["rflags"] & ~(1 << bit) | value << bit})
        elif name in values:
            tracee.set_registers(values | {name: value})
        elif (register := isa.REGISTERS[name]).kind in (isa.VECTOR, isa.MASK):
            state = with_vector(ptrace.extended_state(tracee.thread), register, value.to_bytes(64, "little"))
            ptrace.set_extended_state(tracee.thread, state)
        else:
            tracee.set_registers(with_general(values, register, value))

    def write(self, address: int, data: bytes) -> None:
        there = len(self.read(address, len(data)))
        if there < len(data):
            raise Problem(f"nothing is at the address {address + there:#x}")
        self._control.before_edit([(address, len(data))])
        self._tracee.write(address, data)
        if self.read(address, len(data)) != data:
            self._control.history.undo()
            raise Problem(f"the memory at {address:#x} cannot be changed")

    def watch(self, spans: Mapping[str, Span]) -> None:
        self._tracee.watch([(span.address, span.size) for span in spans.values()])
        self._control.watches.spans = spans

    def send(self, data: bytes) -> None:
        self._terminal.send(data)

    def interrupt(self) -> None:
        self.pausing.set()
        self._tracee.interrupt()

    def read(self, address: int, size: int) -> bytes:
        return self._tracee.read(address, size)

    def output(self) -> bytes:
        return self._terminal.output()

    def source(self, file: str) -> list[str]:
        return self._map.source(file)

    def code_around(self, address: int, before: int, after: int) -> list[Code]:
        return [self._code(row) for row in self._map.rows_around(address, before, after)]

    def _code(self, row: Row) -> Code:
        return self._map.code(row, self.read(row.address, min(row.size, MAX_LENGTH)))


def _vectors_used(built: Built) -> tuple[list[isa.Register], str]:
    """The widest name by which the program knows each vector register, and the likeliest type of lane."""
    widest: dict[tuple[int, int], isa.Register] = {}
    lane_types = []
    for instruction in (each.instruction for program, _ in built.units for each in program.templates):
        if instruction is None:
            continue
        for operand in [*instruction.operands, instruction.mask]:
            if isinstance(operand, isa.Register) and operand.kind in (isa.VECTOR, isa.MASK):
                key = (operand.kind, operand.number)
                widest[key] = max(widest.get(key, operand), operand, key=lambda each: each.size)
                name = instruction.mnemonic.removeprefix("v")
                if not name.startswith(("mov", "xor", "broadcast")):
                    lane_types.append("i32" if name.startswith("p") else _LANE_TYPES.get(name[-2:], "i32"))
    return [widest[key] for key in sorted(widest)], mode(lane_types or ["i32"])
