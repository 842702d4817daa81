"""Interned names: each distinct name gets a number, and no Python object."""

from librt.strings import BytesWriter
from librt.vecs import append, vec
from mypy_extensions import i32, i64


class Names:
    """Name 0 is the empty one. The bytes of name N are `pool[starts[N] : starts[N + 1]]`."""

    def __init__(self) -> None:
        self.pool = BytesWriter()
        self.starts = vec[i32]([0, 0])
        self._numbers: dict[bytes, int] = {b"": 0}

    def __len__(self) -> i64:
        return len(self.starts) - 1

    def number(self, name: str) -> i64:
        text = name.encode()
        if text not in self._numbers:
            self._numbers[text] = len(self)
            self.pool.write(text)
            self.starts = append(self.starts, i32(len(self.pool)))
        return self._numbers[text]

    def spelling(self, name: i64) -> bytes:
        spelled = BytesWriter()
        for at in range(i64(self.starts[name]), i64(self.starts[name + 1])):
            spelled.append(self.pool[at])
        return spelled.getvalue()

    def text(self, name: i64) -> str:
        return self.spelling(name).decode()
