"""Finding and reading the files that a program is made of."""

import os
import stat
from collections.abc import Iterator, Sequence
from typing import BinaryIO, Final

from asmx.diagnostics import Problem, problems_as_errors
from asmx.ir.sources import MAX_SOURCE_BYTES

_LARGE: Final = 2 << 20
_BLOCK: Final = 1 << 17


def read_file(path: str) -> bytes:
    try:
        with open(path, "rb") as file:
            status = os.fstat(file.fileno())
            is_regular = stat.S_ISREG(status.st_mode)
            # A device or a pipe may have no end.
            data = (
                file.read(-1 if is_regular else MAX_SOURCE_BYTES + 1)
                if status.st_size <= MAX_SOURCE_BYTES
                else None
            )
    except (OSError, ValueError) as error:
        raise _unreadable(path, error) from None
    if data is None or len(data) > MAX_SOURCE_BYTES:
        raise Problem(f"`{path}` is larger than the limit of 1 GiB")
    return data


def _unreadable(path: str, error: Exception) -> Problem:
    return Problem(f"cannot read `{path}`: {getattr(error, 'strerror', error)}")


def source_text(name: str, data: bytes) -> bytes:
    """A file's text without a byte order mark, and with LF line ends."""
    if data.startswith((b"\xff\xfe", b"\xfe\xff")) or b"\0" in data[:2]:
        raise Problem(f"`{name}` is UTF-16 or binary, not UTF-8", "save it as UTF-8")
    if data.startswith(b"\x7fELF"):
        raise Problem(f"`{name}` is an ELF file, not source text")
    return _with_lf(data.removeprefix(b"\xef\xbb\xbf"))


def _with_lf(data: bytes) -> bytes:
    return data.replace(b"\r\n", b"\n").replace(b"\r", b"\n") if data.find(b"\r") >= 0 else data


class LargeFile:
    """A source that is scanned a block at a time, since most builds never need all of its text at once."""

    def __init__(self, path: str) -> None:
        self.path = path
        self._version = self._version_now()
        self.size = self._version[1]

    def open(self) -> BinaryIO:
        with problems_as_errors():
            try:
                return open(self.path, "rb")
            except OSError as error:
                raise _unreadable(self.path, error) from None

    def text(self) -> bytes:
        with problems_as_errors():
            return source_text(self.path, self._unchanged(read_file(self.path)))

    def blocks(self) -> Iterator[bytes]:
        with self.open() as file, problems_as_errors():
            yield source_text(self.path, self._next_block(file))
            while block := self._next_block(file):
                yield _with_lf(block)

    def _next_block(self, file: BinaryIO) -> bytes:
        return self._unchanged(file.read(_BLOCK) + file.readline())

    def _unchanged(self, data: bytes) -> bytes:
        if self._version_now() != self._version:
            raise Problem(f"`{self.path}` changed while it was being built")
        return data

    def _version_now(self) -> tuple[int, int, int]:
        status = os.stat(self.path)
        return status.st_ino, status.st_size, status.st_mtime_ns


def is_large(path: str) -> bool:
    return os.path.isfile(path) and _LARGE <= os.path.getsize(path) <= MAX_SOURCE_BYTES


def find_file(name: str, directories: Sequence[str]) -> str:
    for directory in directories:
        path = os.path.join(directory, name)
        if os.path.isfile(path):
            return path
        if os.path.exists(path):  # a pipe or a device may never end
            raise Problem(f"`{path}` is not a regular file", "", name)
    searched = ", ".join([f"`{directory or '.'}`" for directory in directories])
    raise Problem(f"cannot find `{name}`", f"looked in {searched}; `-I DIR` adds a folder", name)
