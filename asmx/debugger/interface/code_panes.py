"""The source, and the instructions that it became."""

import os

from rich.text import Text

from asmx.debugger.core import Code, Line
from asmx.debugger.interface import colours
from asmx.debugger.interface.pane import Pane
from asmx.diagnostics import printable


def _gutter(has_breakpoint: bool, is_current: bool) -> Text:
    return Text.assemble(
        ("●" if has_breakpoint else " ", colours.RED), ("▶" if is_current else " ", colours.GREEN)
    )


class SourcePane(Pane):
    heading = "Source"
    file = ""

    def follow(self) -> None:
        if line := self.session.state.line:
            self.file, self.cursor = line.file, line.number - 1

    def rows(self, width: int, height: int) -> list[Text]:
        state = self.session.state
        lines = self.session.core.source(self.file)
        extension = self.file.rpartition(".")[2]
        digits = len(str(len(lines)))
        room = max(width - digits - 3, 1)
        rows = []
        for index in self.window(len(lines), height):
            line = Line(self.file, index + 1)
            is_current = line == state.line
            # Brainfuck has many commands to a line, so the current one is shown too.
            column = state.column - 1 if is_current and extension in ("b", "bf") else -1
            start = max(column, 0) // room * room
            shown = lines[index][start : start + room]
            text = colours.highlight(shown if column >= 0 else shown.expandtabs(4), extension)
            if column >= 0:
                text = text.copy()
                text.stylize("reverse", column - start, column - start + 1)
            gutter = _gutter(line in self.session.marked_lines, is_current)
            row = Text.assemble(gutter, (f"{line.number:{digits}} ", colours.DIM), text)
            rows.append(self.mark(row, index == self.cursor, is_current))
        self.describe(printable(os.path.basename(self.file)) + ("" if state.line else " (no line here)"))
        return rows


class InstructionPane(Pane):
    heading = "Instructions"
    address = 0

    def follow(self) -> None:
        self.address = self.session.state.address

    def selected(self) -> Code | None:
        return next(iter(self.session.core.code_around(self.address, 0, 0)), None)

    def action_move(self, rows: int) -> None:
        with self.session.lock:
            if codes := self.session.core.code_around(self.address, max(-rows, 0), max(rows, 0)):
                self.address = codes[0 if rows < 0 else -1].address
        self.redraw()

    def rows(self, width: int, height: int) -> list[Text]:
        core, state = self.session.core, self.session.state
        codes = core.code_around(self.address, height // 3, height)
        if not codes:
            return [Text(f"{self.address:#x} is in code that has no source", colours.DIM)]
        digits = 6 if core.word_size == 8 else 4
        room = min(14 if width < 60 else 20, 2 * max(len(code.data) for code in codes))
        rows = []
        for code in codes:
            if code.label:
                rows.append(Text.assemble("  ", (printable(code.label) + ":", colours.YELLOW)))
            if code.address == self.address:
                self.first, self.cursor = 0, len(rows)
            is_current = code.address == state.address
            row = _gutter(code.address in core.breakpoints, is_current)
            # The instructions of the current line stand out: they are what it became.
            is_of_line = code.line is not None and code.line == state.line
            row.append(f"{code.address % 16**digits:0{digits}x}", colours.TEXT if is_of_line else colours.DIM)
            row.append("┃" if is_of_line else " ", colours.BLUE)
            data = Text.assemble(
                *((f"{b:02x}", colours.PARTS[p]) for b, p in zip(code.data, code.parts, strict=True))
            )
            data.truncate(room, overflow="ellipsis", pad=True)
            row = Text.assemble(row, data, " ", colours.highlight(code.text, "s" if digits == 6 else "vvmc"))
            rows.append(self.mark(row, code.address == self.address, is_current))
        return rows[:height]
