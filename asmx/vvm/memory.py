"""The address space: a row of containers, kept in one array so that an access is one index."""

from typing import Final

from mypy_extensions import i64

from asmx.vvm.instructions import ADDRESSES

_UNMAPPED: Final = 0
_WRITABLE: Final = 1
_READ_ONLY: Final = 2


class Fault(Exception):
    """What the machine cannot do, in words."""


class Container:
    def __init__(self, name: str, offset: int, size: int, read_only: bool) -> None:
        self.name = name
        self.offset = offset
        self.size = size
        self.read_only = read_only


class Memory:
    """Where no container is, reads give 0 and writes are dropped. Ints are big-endian."""

    def __init__(self) -> None:
        # One byte more, for the second half of an int at the last address.
        self.data = bytearray(ADDRESSES + 1)
        self._access = bytearray(ADDRESSES + 1)
        self.containers: list[Container] = []
        self.end = 0

    def map(self, name: str, contents: bytes, read_only: bool = False) -> Container:
        """Appends a container. A write to a read-only one is a Fault."""
        container = Container(name, self.end, len(contents), read_only)
        end = self.end + len(contents)
        if end > ADDRESSES:
            raise Fault(f"`{name}` does not fit in the {ADDRESSES - self.end:,} addresses that are left")
        self.data[self.end : end] = contents
        self._access[self.end : end] = bytes([_READ_ONLY if read_only else _WRITABLE]) * len(contents)
        self.containers.append(container)
        self.end = end
        return container

    def contents(self, container: Container) -> bytes:
        return bytes(self.data[container.offset : container.offset + container.size])

    def read(self, address: i64, size: i64) -> i64:
        first: i64 = self.data[address]
        return first if size == 1 else first << 8 | i64(self.data[address + 1])

    def write(self, address: i64, size: i64, value: i64) -> None:
        last = address + size - 1
        first_access: i64 = self._access[address]
        last_access: i64 = self._access[last]
        if first_access == _READ_ONLY or last_access == _READ_ONLY:
            raise Fault(f"the address {address if first_access == _READ_ONLY else last:04X} is read-only")
        if size == 2 and first_access != _UNMAPPED:
            self.data[address] = value >> 8 & 0xFF
        if last_access != _UNMAPPED:
            self.data[last] = value & 0xFF
