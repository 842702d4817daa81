"""Registers, vectors and the stack, with what the last move changed."""

from rich.text import Text

from asmx.debugger.core import State
from asmx.debugger.interface import colours
from asmx.debugger.interface.pane import Pane
from asmx.debugger.session import Session
from asmx.debugger.values import show
from asmx.diagnostics import printable
from asmx.ir.types import SCALARS

_LANE_TYPES = ["i32", "u64", "f32", "f64", "u8", "u16"]
_LANE_WIDTHS = {1: 3, 2: 6, 4: 11, 8: 22}


class _ComparingPane(Pane):
    def __init__(self, session: Session) -> None:
        super().__init__(session)
        self.before: State = session.state
        self.now: State = session.state

    def follow(self) -> None:
        self.before, self.now = self.now, self.session.state


class RegisterPane(_ComparingPane):
    heading = "Registers"

    def rows(self, width: int, height: int) -> list[Text]:
        name_width = max((len(each.name) for each in self.now.registers), default=0)
        rows = []
        for register, old in zip(self.now.registers, self.before.registers, strict=False):
            digits = f"{register.value:x}"
            row = Text.assemble(
                (f"{register.name:{name_width}} " + "  " * (register.size == 1), colours.CYAN),
                ("0" * (2 * register.size - len(digits)), colours.DIM),
                (digits, colours.CHANGED if register.value != old.value else ""),
            )
            note = printable(register.note)
            if len(row) + min(len(note), 8) < width:
                row.append(" " + note, colours.GREEN)
            rows.append(row)
        flags = Text()
        for name, is_set in self.now.flags.items():
            colour = f"bold {colours.GREEN}" if is_set else colours.DIM
            flags.append(
                name if is_set else name.lower(),
                colours.CHANGED if is_set != self.before.flags[name] else colour,
            )
            flags.append(" ")
        rows.append(flags)
        return [self.mark(rows[at], at == self.cursor) for at in self.window(len(rows), height)]

    def edit_request(self) -> str:
        names = [each.name for each in self.now.registers]
        return f"{names[self.cursor] if self.cursor < len(names) else 'ZF'} = "


class VectorPane(_ComparingPane):
    heading = "Vectors"

    def __init__(self, session: Session) -> None:
        super().__init__(session)
        self.lane = SCALARS[session.core.lane_type]

    def next_lane_type(self) -> None:
        self.lane = SCALARS[_LANE_TYPES[(_LANE_TYPES.index(self.lane.name) + 1) % len(_LANE_TYPES)]]

    def rows(self, width: int, height: int) -> list[Text]:
        size, lane_width = self.lane.size, _LANE_WIDTHS[self.lane.size]
        per_row = 1 << (max((width - 5) // (lane_width + 1), 1).bit_length() - 1)
        rows = []
        for name, data in self.now.vectors.items():
            old = self.before.vectors.get(name, data)
            if len(data) == 8:
                rows.append(
                    Text.assemble((f"{name:6}", colours.CYAN), f"{int.from_bytes(data, 'little'):#b}")
                )
                continue
            for start in range(0, len(data), per_row * size):
                row = Text.assemble((f"{name if start == 0 else '':5}", colours.CYAN))
                for at in range(start, min(start + per_row * size, len(data)), size):
                    value = show(data[at : at + size], self.lane)
                    if len(value) > lane_width:  # a float with an exponent
                        value = f"{float(value):.5g}"
                    row.append(" " * max(lane_width + 1 - len(value), 1))
                    row.append(value, colours.CHANGED if data[at : at + size] != old[at : at + size] else "")
                rows.append(row)
        self.describe(f"{self.lane.name}, lane 0 first · v")
        rows = rows or [Text("the program uses no vector register", colours.DIM)]
        return [self.mark(rows[at], at == self.cursor) for at in self.window(len(rows), height)]


class StackPane(_ComparingPane):
    heading = "Stack"

    def rows(self, width: int, height: int) -> list[Text]:
        old = {slot.address: slot.value for slot in self.before.stack}
        rows = []
        for index in self.window(len(self.now.stack), height):
            slot = self.now.stack[index]
            changed = colours.CHANGED if old.get(slot.address, slot.value) != slot.value else ""
            row = Text.assemble(
                (f"{slot.address & 0xFFFF:04x} ", colours.DIM),
                (printable(slot.name) + " = " if slot.name else "", colours.YELLOW),
                (printable(slot.value), changed),
                (" " + printable(slot.note), colours.GREEN),
            )
            rows.append(self.mark(row, index == self.cursor))
        return rows or [Text("empty", colours.DIM)]

    def edit_request(self) -> str:
        return "".join(f"{each.name or hex(each.address)} = " for each in self.now.stack[self.cursor :][:1])
