"""Static libraries, in the format of GNU `ar`."""

from typing import Final

from librt.strings import read_u32_be, read_u64_be

from asmx.diagnostics import Problem
from asmx.elf.object_reader import parse_object
from asmx.elf.objects import ObjectFile, without_default_version
from asmx.elf.parsing import ElfInput, damaged, machine_of

_MAGIC: Final = b"!<arch>\n"
_THIN_MAGIC: Final = b"!<thin>\n"
_HEADER_SIZE: Final = 60
_INDEX_WORD_SIZES: Final = {b"/": 4, b"/SYM64/": 8}
_MAX_NAME: Final = 4096


def is_archive(data: memoryview) -> bool:
    return bytes(data[: len(_MAGIC)]) in (_MAGIC, _THIN_MAGIC)


class Archive:
    """Members are known by the offsets of their headers, and parsed only when they are asked for."""

    def __init__(self, name: str, data: memoryview) -> None:
        if bytes(data[: len(_MAGIC)]) == _THIN_MAGIC:
            raise Problem(
                f"`{name}` is a thin archive, which holds no code", "make it with `ar rcs`, without `T`"
            )
        self.name = name
        self.index: dict[bytes, int] = {}  # the member that defines each name
        self._members: dict[int, tuple[bytes, memoryview]] = {}
        self._long_names = b""
        indexed = False
        offset = len(_MAGIC)
        while offset < len(data):
            header = bytes(data[offset : offset + _HEADER_SIZE])
            size = header[48:58].rstrip()
            if header[58:] != b"`\n" or not size.isdigit():
                raise damaged(name, "a member's header cannot be read")
            end = offset + _HEADER_SIZE + int(size)
            if end > len(data):
                raise damaged(name, "the file ends before its last member does")
            label, body = header[:16].rstrip(), data[offset + _HEADER_SIZE : end]
            if label in _INDEX_WORD_SIZES:
                self._read_index(bytes(body), _INDEX_WORD_SIZES[label])
                indexed = True
            elif label == b"//":
                self._long_names = bytes(body)
            else:
                self._members[offset] = label, body
            offset = end + end % 2
        if not indexed:
            for offset in self._members:
                for symbol in self.member(offset).global_definitions():
                    self.index.setdefault(without_default_version(symbol), offset)
        if not self._members.keys() >= set(self.index.values()):
            raise damaged(name, "its index names a member that does not exist")

    def machine(self) -> str:
        """That of its first member, or "" if that is not an object for one of ours."""
        return next((machine_of(body) for _, body in self._members.values()), "")

    def member(self, offset: int) -> ObjectFile:
        label, body = self._members[offset]
        if label.startswith(b"/") and label[1:].isdigit():
            start = int(label[1:])
            label = self._long_names[start : start + _MAX_NAME].partition(b"\n")[0]
        name = label.removesuffix(b"/").decode(errors="replace")
        return parse_object(ElfInput(f"{self.name}({name})", body))

    def _read_index(self, table: bytes, word: int) -> None:
        count = int.from_bytes(table[:word], "big")
        names = table[word * (count + 1) :].split(b"\0") if count < len(table) else []
        if len(names) <= count:
            raise damaged(self.name, "its index is cut short")
        for number in range(count):
            at = word * (number + 1)
            offset = int(read_u32_be(table, at)) if word == 4 else int(read_u64_be(table, at))
            self.index.setdefault(without_default_version(names[number]), offset)
