"""What all panes share. A pane makes only the rows that are in view, so a program's size costs nothing."""

from itertools import zip_longest
from typing import ClassVar

from rich.style import Style
from rich.text import Text
from textual import events
from textual.binding import Binding, BindingType
from textual.geometry import Region
from textual.strip import Strip
from textual.widget import Widget

from asmx.debugger.core import CRASHED
from asmx.debugger.interface import colours
from asmx.debugger.session import Session

_PLAIN = Style(color=colours.TEXT, bgcolor=colours.BACKGROUND)


class Pane(Widget, can_focus=True):
    heading = ""
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("up", "move(-1)", show=False),
        Binding("down", "move(1)", show=False),
        Binding("pageup", "move(-10)", show=False),
        Binding("pagedown", "move(10)", show=False),
    ]

    def __init__(self, session: Session) -> None:
        super().__init__(id=self.heading.lower())
        self.session = session
        self.cursor = 0
        self.first = 0
        self._keys: list[tuple[object, ...]] = []
        self._strips: dict[tuple[object, ...], Strip] = {}
        self._subject = ""

    def rows(self, width: int, height: int) -> list[Text]:
        raise NotImplementedError

    def follow(self) -> None:
        """The program has moved, or was edited."""

    def edit_request(self) -> str:
        """What the edit prompt starts with."""
        return ""

    def redraw(self) -> None:
        if not self.display or self.size.height == 0:
            return
        with self.session.lock:
            rows = self.rows(self.size.width, self.size.height)
        for row in rows:
            row.truncate(self.size.width, overflow="ellipsis")
        # Most rows only move, or stay, from one step to the next.
        keys: list[tuple[object, ...]] = [(row.plain, row.style, self.size.width, *row.spans) for row in rows]
        known, self._strips = self._strips, {}
        for key, row in zip(keys, rows, strict=True):
            self._strips[key] = known.get(key) or self._strip(row)
        for y, (old, new) in enumerate(zip_longest(self._keys, keys)):
            if old != new:
                self.refresh(Region(0, y, self.size.width, 1))
        self._keys = keys

    def describe(self, subject: str) -> None:
        if subject != self._subject:
            self._subject = subject
            self.border_subtitle = Text(subject)

    def render_line(self, y: int) -> Strip:
        return self._strips[self._keys[y]] if y < len(self._keys) else Strip.blank(self.size.width, _PLAIN)

    def _strip(self, row: Text) -> Strip:
        style = _PLAIN + self.app.console.get_style(row.style or "none")
        return (
            Strip(row.render(self.app.console)).apply_style(style).adjust_cell_length(self.size.width, style)
        )

    def window(self, count: int, height: int) -> range:
        """The rows to show of `count`, with the cursor some way inside them."""
        self.cursor = max(0, min(self.cursor, count - 1))
        margin = height // 4
        self.first = max(min(self.first, self.cursor - margin), self.cursor + margin + 1 - height)
        self.first = max(0, min(self.first, count - height))
        return range(self.first, min(self.first + height, count))

    def mark(self, row: Text, is_cursor: bool, is_current: bool = False) -> Text:
        if is_current:
            row.style = colours.CRASHED_ROW if self.session.stop.kind == CRASHED else colours.CURRENT_ROW
        elif is_cursor and self.has_focus:
            row.style = colours.CURSOR_ROW
        return row

    def action_move(self, rows: int) -> None:
        self.cursor += rows
        self.redraw()

    def on_click(self, event: events.Click) -> None:
        if offset := event.get_content_offset(self):
            self.action_move(self.first + offset.y - self.cursor)

    def on_mouse_scroll_down(self) -> None:
        self.action_move(3)

    def on_mouse_scroll_up(self) -> None:
        self.action_move(-3)

    def on_resize(self) -> None:
        self.redraw()

    def on_show(self) -> None:
        self.redraw()

    def watch_has_focus(self, has_focus: bool) -> None:
        super().watch_has_focus(has_focus)
        self.redraw()
