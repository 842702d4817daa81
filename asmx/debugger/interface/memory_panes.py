"""Memory in hexadecimal and as a picture, and the program's terminal. These are live while it runs."""

import re
from typing import ClassVar

from rich.text import Text
from textual.binding import Binding, BindingType

from asmx.debugger.core import Picture, Region
from asmx.debugger.interface import colours
from asmx.debugger.interface.pane import Pane
from asmx.debugger.requests import PIXEL_SIZES
from asmx.diagnostics import printable
from asmx.vvm.screen import PALETTE

_ESCAPE = re.compile(r"\x1b\[[0-9;?]*[A-Za-z]|\r")


class MemoryPane(Pane):
    heading = "Memory"
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("left", "shift(-1)", show=False),
        Binding("right", "shift(1)", show=False),
    ]
    address: int | None = None  # None while it follows the current instruction
    _per_row = 16
    _seen: tuple[int, bytes] = (0, b"")
    _before: tuple[int, bytes] = (0, b"")

    def follow(self) -> None:
        self._before = self._seen

    def _place(self) -> tuple[int, Region]:
        state = self.session.state
        address = state.address if self.address is None else self.address
        containing = (each for each in state.regions if each.start <= address < each.end)
        return address, next(containing, Region("", address, address + 256))

    def next_region(self, direction: int) -> None:
        state, region = self.session.state, self._place()[1]
        index = state.regions.index(region) if region in state.regions else 0
        region = state.regions[(index + direction) % len(state.regions)]
        top = next((slot.address for slot in state.stack if region.name == "stack"), region.start)
        self.address = None if region.start <= state.address < region.end else top

    def action_shift(self, distance: int) -> None:
        address, region = self._place()
        self.address = max(region.start, min(address + distance, region.end - 1))
        self.redraw()

    def action_move(self, rows: int) -> None:
        self.action_shift(rows * self._per_row)

    def edit_request(self) -> str:
        return f"{self._place()[0]:#x} = "

    def rows(self, width: int, height: int) -> list[Text]:
        core = self.session.core
        address, region = self._place()
        digits = max(len(f"{region.end:x}"), 4)
        self._per_row = per_row = 16 if width >= digits + 66 else 8
        self.cursor = (address - region.start) // per_row
        window = self.window(-(-(region.end - region.start) // per_row), height - 1)
        start = region.start + window.start * per_row
        data = core.read(start, min(len(window) * per_row, region.end - start))
        self._seen = start, data
        old = dict(enumerate(self._before[1], self._before[0]))
        codes = core.code_around(self.session.state.address, 0, 0)
        parts = {at: part for code in codes for at, part in enumerate(code.parts, code.address)}
        rows = []
        for offset in range(0, len(data), per_row):
            row = Text.assemble((f"{start + offset:0{digits}x} ", colours.DIM))
            chunk = data[offset : offset + per_row]
            for at, byte in enumerate(chunk, start + offset):
                style = colours.CHANGED if old.get(at, byte) != byte else self._style(at, byte, parts)
                row.append(" ").append(f"{byte:02x}", style + " reverse" * (at == address and self.has_focus))
            letters = "".join(chr(byte) if 32 <= byte < 127 else "·" for byte in chunk)
            rows.append(row.append("   " * (per_row - len(chunk)) + " " + letters, colours.DIM))
        self.describe(f"{printable(region.name)} {region.permissions[:3]} · [ ] region")
        names = dict.fromkeys(part for at, part in parts.items() if start <= at < start + len(data))
        legend = Text.assemble(*((f"■ {name}  ", colours.PARTS[name]) for name in names))
        return rows + [Text()] * (height - 1 - len(rows)) + [legend]

    def _style(self, address: int, byte: int, parts: dict[int, str]) -> str:
        if address in parts:
            return f"bold {colours.BACKGROUND} on {colours.PARTS[parts[address]]}"
        if any(0 <= address - span.address < span.size for span in self.session.watches.values()):
            return f"underline {colours.PURPLE}"
        return colours.TEXT if byte else colours.DIM


class PicturePane(Pane):
    heading = "Picture"

    def rows(self, width: int, height: int) -> list[Text]:
        """A cell is two square dots, one above the other."""
        picture = self.session.picture
        if picture is None:
            return [Text("`p` shows any buffer as a picture", colours.DIM)]
        scale = min(width / picture.width, 2 * height / picture.height)
        scale = int(scale) or scale
        columns = [int(x / scale) for x in range(max(int(picture.width * scale), 1))]
        dots = [
            self._dots(picture, int(y / scale), columns) for y in range(max(int(picture.height * scale), 1))
        ]
        dots.append([colours.BACKGROUND] * len(columns))
        self.describe(f"{printable(picture.name)} {picture.width}x{picture.height}")
        rows = []
        for upper, lower in zip(dots[::2], dots[1::2], strict=False):
            cells = [(" " if a == b else "▀", f"{a} on {b}") for a, b in zip(upper, lower, strict=True)]
            rows.append(Text.assemble(" " * ((width - len(columns)) // 2), *cells))
        return rows

    def _dots(self, picture: Picture, y: int, columns: list[int]) -> list[str]:
        size = PIXEL_SIZES[picture.format]
        length = picture.width * size
        data = self.session.core.read(picture.address + y * length, length).ljust(length, b"\0")
        return ["#" + _rgb(data[x * size : (x + 1) * size], picture.format).hex() for x in columns]


def _rgb(pixel: bytes, format: str) -> bytes:
    if format in ("palette", "mono"):
        return PALETTE[pixel[0] if format == "palette" else 7 * bool(pixel[0])]
    return pixel * 3 if format == "gray" else pixel[2::-1] if format == "bgra" else pixel[:3]


class TerminalPane(Pane):
    """Its cursor counts rows back from the last."""

    heading = "Terminal"

    def action_move(self, rows: int) -> None:
        super().action_move(-rows)

    def rows(self, width: int, height: int) -> list[Text]:
        text = _ESCAPE.sub("", self.session.core.output().decode(errors="replace")).removesuffix("\n")
        if not text:
            return [Text("no output yet", colours.DIM)]
        lines = [printable(line.expandtabs()) for line in text.split("\n")]
        pieces = [line[at : at + width] for line in lines for at in range(0, len(line) or 1, max(width, 1))]
        self.cursor = max(0, min(self.cursor, len(pieces) - height))
        return [Text(piece) for piece in pieces[: len(pieces) - self.cursor][-height:]]
