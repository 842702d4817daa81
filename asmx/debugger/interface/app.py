"""Keys and prompts. All that touches the program is a task for the session's thread."""

import asyncio
from collections import deque
from collections.abc import Callable
from functools import partial
from typing import ClassVar, Final

from rich.text import Text
from textual.app import App, ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Container, Horizontal
from textual.widgets import Footer, Input, Label, Static

from asmx.debugger import requests
from asmx.debugger.core import BREAKPOINT, CRASHED, ENDED, PAUSED, WATCH, Line, Stop
from asmx.debugger.interface import colours
from asmx.debugger.interface.code_panes import InstructionPane, SourcePane
from asmx.debugger.interface.layout import TABS, arrange, is_wide
from asmx.debugger.interface.memory_panes import MemoryPane, PicturePane, TerminalPane
from asmx.debugger.interface.pane import Pane
from asmx.debugger.interface.value_panes import RegisterPane, StackPane, VectorPane
from asmx.debugger.session import Session, Task
from asmx.diagnostics import Problem, printable

_BADGES: Final = {
    PAUSED: colours.BLUE, BREAKPOINT: colours.YELLOW, WATCH: colours.PURPLE, CRASHED: colours.RED,
    ENDED: colours.DIM, "running": colours.GREEN,
}  # fmt: skip
_FRAME_TIME: Final = 1 / 15
_MAX_WAITING: Final = 64
_TAB_NAMES: Final = ("code", "stack", "mem", "i/o", "pic", "vec")


class Debugger(App[None]):
    TITLE = "asmx"
    CSS_PATH = "debugger.tcss"
    ENABLE_COMMAND_PALETTE = False
    AUTO_FOCUS = "#source"
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("s", "move('step')", "step"),
        Binding("n", "move('step_over')", "over"),
        Binding("u", "move('step_back')", "back"),
        Binding("c", "continue_or_pause", "continue/pause"),
        Binding("b", "breakpoint", "break"),
        Binding("w", "watch", "watch"),
        Binding("e", "edit", "edit"),
        Binding("r", "restart", "restart"),
        Binding("q,ctrl+c", "quit", "quit"),
        Binding("i", "input", "input"),
        Binding("m", "memory", "memory"),
        Binding("p", "picture", "picture"),
        Binding("g", "line", "go to line"),
        Binding("v", "lanes", "lanes"),
        Binding("ctrl+d", "end_input", show=False, priority=True),
        Binding("escape", "close_prompt", show=False),
        Binding("left_square_bracket", "region(-1)", show=False),
        Binding("right_square_bracket", "region(1)", show=False),
        *(Binding(str(key), f"show('{tab}')", show=False) for key, tab in enumerate(TABS, 1)),
    ]

    def __init__(self, session: Session) -> None:
        super().__init__()
        self.theme = "tokyo-night"
        self.session = session
        self.source, self.instructions = SourcePane(session), InstructionPane(session)
        self.memory, self.vectors = MemoryPane(session), VectorPane(session)
        self._live = [self.memory, TerminalPane(session), PicturePane(session)]
        self.panes = [self.source, self.instructions, self.vectors, RegisterPane(session), StackPane(session)]
        self.panes += self._live
        self.status = Static(id="status")
        self.waiting: deque[Task] = deque()  # the first is being done
        self.is_program_running = False
        self._tab = "picture" if session.picture else "instructions"
        self._layout: object = None
        self._on_answer: Callable[[str], None] = lambda answer: None
        self._asker: Pane = self.source

    def compose(self) -> ComposeResult:
        yield Container(*self.panes, id="panes")
        yield self.status
        answer = Input(id="answer", compact=True, select_on_focus=False)
        yield Horizontal(Label(id="question"), answer, id="prompt")
        yield Footer(compact=True)

    def on_mount(self) -> None:
        self._show(self.session.stop)

    def on_resize(self) -> None:
        self.call_later(self._arrange)

    def _arrange(self) -> None:
        session = self.session
        width, height = self.size.width, self.size.height - 2
        height -= self.status.styles.height is not None and self.status.styles.height.cells == 2
        places = arrange(width, height, self._tab, session.picture is not None, bool(session.state.vectors))
        if places == self._layout:
            return
        self._layout = places
        for pane in self.panes:
            pane.display = pane.id in places
            if place := places.get(pane.id or ""):
                pane.styles.offset, pane.styles.width, pane.styles.height = place.offset, *place.size
                is_tab = pane.id == self._tab and not is_wide(width, height)
                pane.border_title = self._tabs() if is_tab else pane.heading

    def _tabs(self) -> Text:
        styles = [colours.BLUE if tab == self._tab else f"not bold {colours.DIM}" for tab in TABS]
        return Text(" ").join(Text(f"{at + 1} {_TAB_NAMES[at]}", style) for at, style in enumerate(styles))

    def _say(self, message: str, colour: str = "") -> None:
        kind = "running" if self.is_program_running else self.session.stop.kind
        badge = (f" {kind} ", f"bold {colours.BACKGROUND} on {_BADGES[kind]}")
        text = Text.assemble(badge, " ", (printable(message), colour))
        self.status.styles.height = 1 if text.cell_len <= self.size.width else 2
        self.status.update(text, layout=False)
        self._arrange()

    def _show(self, result: Stop | str) -> None:
        for pane in self.panes:
            if isinstance(result, Stop) or pane not in (self.source, self.instructions):
                pane.follow()
            pane.redraw()
        line = self.session.state.line
        where = f"{line.file}:{line.number}" if line else ""
        self._say((result.message if isinstance(result, Stop) else result) or where)

    def _do(self, task: Task) -> None:
        """Keys wait their turn, but not behind a run, which may never end."""
        if self.is_program_running:
            self._say("pause the program first, with `c`", colours.YELLOW)
        elif len(self.waiting) < _MAX_WAITING:
            self.waiting.append(task)
            if len(self.waiting) == 1:
                self.run_worker(self._work())

    async def _work(self) -> None:
        while self.waiting:
            outcome = asyncio.wrap_future(self.session.submit(self.waiting[0]))
            while not (await asyncio.wait([outcome], timeout=_FRAME_TIME))[0]:
                if not self.is_program_running:
                    self.is_program_running = True
                    self._say("`c` pauses, `i` gives input")
                for pane in self._live:
                    pane.redraw()
            self.is_program_running = False
            try:
                self._show(outcome.result())
            except Problem as problem:
                self._say(problem.message, colours.YELLOW)
            except OSError as error:
                self._say(f"the system refused: {error.strerror}; `r` restarts", colours.RED)
            self.waiting.popleft()

    def action_move(self, method: str) -> None:
        self._do(lambda: getattr(self.session.core, method)())

    def _resume(self) -> Stop:
        return self.session.core.resume()

    def _pause(self) -> None:
        while len(self.waiting) > 1:
            self.waiting.pop()
        self.is_program_running = False
        self.session.pause()

    def action_continue_or_pause(self) -> None:
        if self.is_program_running or self._resume in self.waiting:
            self._pause()
        else:
            self._do(self._resume)

    def action_restart(self) -> None:
        self._pause()
        self._do(self.session.restart)

    def action_breakpoint(self) -> None:
        if self.focused is self.instructions and not self.waiting and (code := self.instructions.selected()):
            self._do(partial(self.session.toggle_address, code.address, code.line))
        else:
            self._do(partial(self.session.toggle_line, Line(self.source.file, self.source.cursor + 1)))

    def _ask(self, question: str, example: str, on_answer: Callable[[str], None], start: str = "") -> None:
        self._on_answer = on_answer
        self._asker = self.focused if isinstance(self.focused, Pane) else self.source
        self.query_one("#question", Label).update(question)
        self.query_one("#prompt").display, self.status.display = True, False
        answer = self.query_one(Input)
        answer.placeholder, answer.value, answer.cursor_position = example, start, len(start)
        self.set_focus(answer)

    def action_close_prompt(self) -> None:
        self.query_one("#prompt").display, self.status.display = False, True
        self.set_focus(self._asker if self._asker.display else self.source)

    def on_input_submitted(self, event: Input.Submitted) -> None:
        self.action_close_prompt()
        self._on_answer(event.value)

    def _ask_task(self, question: str, example: str, task: Callable[[str], str], start: str = "") -> None:
        self._ask(question, example, lambda answer: self._do(partial(task, answer.strip())), start)

    def action_watch(self) -> None:
        watched = ", ".join(self.session.watches)
        example = f"again to remove: {watched}" if watched else "total    table[3]    rsp+8, 4"
        self._ask_task("watch", printable(example), self.session.toggle_watch)

    def action_edit(self) -> None:
        def edit(request: str) -> str:
            return requests.edit(self.session.core, request, self.vectors.lane)

        start = self.focused.edit_request() if isinstance(self.focused, Pane) else ""
        self._ask_task("edit", "rax = 5    ZF = 1    xmm0[2] = 1.5    buffer = 1, 2, 3", edit, start)

    def action_memory(self) -> None:
        def go(request: str) -> str:
            self.memory.address = requests.span(self.session.core, request).address if request else None
            return ""

        self.action_show("memory")
        self._ask_task("memory", "a name, register or address; nothing follows the code", go)

    def action_picture(self) -> None:
        self.action_show("picture")
        self._ask_task("picture", f"buffer 16x16 {'|'.join(requests.PIXEL_SIZES)}", self.session.show_picture)

    def action_line(self) -> None:
        def go(answer: str) -> None:
            if answer.strip().isdecimal() and len(answer) < 12:
                self.source.action_move(int(answer) - 1 - self.source.cursor)
            else:
                self._say(f"`{answer}` is not a line number", colours.YELLOW)

        self.set_focus(self.source)
        self._ask("line", "its number", go)

    def action_input(self) -> None:
        self.action_show("terminal")
        self._ask("input", "Enter sends a line; Ctrl+D ends the input", lambda line: self._send(line + "\n"))

    def action_end_input(self) -> None:
        self.action_close_prompt()
        self._send("\x04")

    def _send(self, text: str) -> None:
        try:
            with self.session.lock:
                self.session.core.send(text.encode(errors="replace"))
        except Problem as problem:
            self._say(problem.message, colours.YELLOW)
        for pane in self._live:
            pane.redraw()

    def action_lanes(self) -> None:
        self.vectors.next_lane_type()
        self.action_show("vectors")

    def action_region(self, direction: int) -> None:
        self.memory.next_region(direction)
        self.action_show("memory")

    def action_show(self, tab: str) -> None:
        self._tab = tab
        self._arrange()
        pane = self.query_one(f"#{tab}", Pane)
        pane.redraw()
        if self.focused is None or not self.focused.display:
            self.set_focus(self.source)
