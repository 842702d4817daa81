"""The terminal that the program reads and writes, so that it buffers as it does for a person."""

import os
import select
import termios
from contextlib import suppress
from threading import Lock, Thread

from asmx.debugger.core import KEPT_OUTPUT
from asmx.diagnostics import Problem


class Terminal:
    def __init__(self) -> None:
        self._master, self.device = os.openpty()
        settings = termios.tcgetattr(self.device)
        settings[1] &= ~termios.OPOST
        termios.tcsetattr(self.device, termios.TCSANOW, settings)
        termios.tcsetwinsize(self.device, (24, 80))
        os.set_blocking(self._master, False)
        self._closing = os.eventfd(0)
        self._lock = Lock()
        self._output = b""
        self._reader = Thread(target=self._read_until_closed, daemon=True)
        self._reader.start()

    def _read_until_closed(self) -> None:
        while self._closing not in select.select([self._master, self._closing], [], [])[0]:
            self._take()

    def _take(self) -> bool:
        with self._lock, suppress(BlockingIOError):
            self._output = (self._output + os.read(self._master, KEPT_OUTPUT))[-KEPT_OUTPUT:]
            return True
        return False

    def output(self) -> bytes:
        """The last of it, with all that a stopped program has written."""
        for _ in range(32):
            if not self._take():
                break
        return self._output

    def send(self, data: bytes) -> None:
        with suppress(BlockingIOError):
            data = data[os.write(self._master, data) :]
        if data:
            raise Problem("the program has not yet read its earlier input")

    def close(self) -> None:
        os.eventfd_write(self._closing, 1)
        self._reader.join()
        for descriptor in (self._master, self.device, self._closing):
            os.close(descriptor)
