"""Drives the real debugger as a person would: by keys, and by reading the screen."""

import asyncio
from contextlib import asynccontextmanager

from textual import events

from asmx.debugger import load_core
from asmx.debugger.interface.app import Debugger
from asmx.debugger.session import Session
from asmx.options import Options


class User:
    def __init__(self, app, pilot):
        self.app = app
        self.pilot = pilot
        self.session = app.session

    async def press(self, *keys, wait=True):
        for key in keys:
            self.app.post_message(events.Key(key, key if len(key) == 1 else None))
            await self.pilot.pause(0)
            if wait:
                await self.until(lambda: not self.app.waiting)
        await self.pilot.pause()

    async def answer(self, key, text, wait=True):
        await self.press(key, wait=wait)
        self.app.query_one("#answer").value = text
        await self.press("enter", wait=wait)
        await self.pilot.pause(0)
        if wait:
            await self.until(lambda: not self.app.waiting)

    async def break_at(self, line):
        await self.answer("g", str(line))
        await self.press("b")

    async def until(self, condition):
        async with asyncio.timeout(60):
            while not condition():
                await asyncio.sleep(0.002)

    def pane(self, name):
        pane = self.app.query_one(f"#{name}")
        return "\n".join(pane.render_line(y).text for y in range(pane.size.height))

    def register(self, name):
        return next(each.value for each in self.session.state.registers if each.name == name)

    @property
    def status(self):
        return str(self.app.status.content)

    @property
    def line(self):
        return self.session.state.line.number


@asynccontextmanager
async def debugging(path, size=(150, 45)):
    with Session(lambda: load_core([str(path)], Options(), [])) as session:
        app = Debugger(session)
        async with app.run_test(size=size) as pilot:
            await pilot.pause()
            yield User(app, pilot)
