"""Interned names: each distinct name gets a number, and no Python object."""

from typing import Final, final

from librt.strings import BytesWriter
from librt.vecs import append, vec
from mypy_extensions import i32, i64

# A name's key is its last byte and, above that, the others in base 257. Up to this length, equal keys
# mean equal names.
_EXACT_LENGTH: Final = 7
_STEM_MASK: Final = (1 << 53) - 1
_STRIDE: Final = 101  # from a slot that is taken to the next one to try


def spread(key: i64) -> i64:
    """Thirty well-mixed bits of a key. They are the same whether or not the product wraps."""
    return (((key ^ (key >> 29)) * 0x5851F42D4C957F2D) >> 32) & 0x3FFFFFFF


def _home(key: i64) -> i64:
    """Programs count their labels up, so names that differ in the last byte share a cache line."""
    return spread(key >> 8) + (key & 255)


@final
class Names:
    """Name 0 is the empty one. The bytes of name N are `pool[starts[N] : starts[N + 1]]`."""

    def __init__(self) -> None:
        self.pool = BytesWriter()
        self.starts = vec[i32]([0, 0])
        self._keys = vec[i64]([0])
        self._slots = vec[i32]([0] * 16)

    def __len__(self) -> i64:
        return len(self._keys)

    def intern(self, text: bytes, start: i64, end: i64) -> i64:
        """The number of the name `text[start:end]`, which is not empty."""
        key: i64 = 0
        for at in range(start, end - 1):
            key = (key * 257 + i64(text[at]) + 1) & _STEM_MASK
        key = key << 8 | i64(text[end - 1])
        is_long = end - start > _EXACT_LENGTH
        if is_long:
            key = ~key
        mask = len(self._slots) - 1
        slot = _home(key) & mask
        while (name := i64(self._slots[slot])) != 0:
            if self._keys[name] == key and (not is_long or self._spells(name, text, start, end)):
                return name
            slot = (slot + _STRIDE) & mask
        name = len(self._keys)
        self._slots[slot] = i32(name)
        self._keys = append(self._keys, key)
        pool = self.pool
        for at in range(start, end):
            pool.append(text[at])
        self.starts = append(self.starts, i32(len(pool)))
        if name * 2 > mask:
            self._grow()
        return name

    def number(self, name: str) -> i64:
        text = name.encode()
        return self.intern(text, 0, len(text)) if text else 0

    def spelling(self, name: i64) -> bytes:
        spelled = BytesWriter()
        for at in range(i64(self.starts[name]), i64(self.starts[name + 1])):
            spelled.append(self.pool[at])
        return spelled.getvalue()

    def text(self, name: i64) -> str:
        return self.spelling(name).decode("utf-8", "replace")

    def _spells(self, name: i64, text: bytes, start: i64, end: i64) -> bool:
        shift = i64(self.starts[name]) - start
        if i64(self.starts[name + 1]) != end + shift:
            return False
        pool = self.pool
        at = start
        while at < end and pool[at + shift] == text[at]:
            at += 1
        return at == end

    def _grow(self) -> None:
        size = len(self._slots) * 4
        slots = vec[i32]([0] * size)
        for name in range(i64(1), len(self._keys)):
            slot = _home(self._keys[name]) & (size - 1)
            while slots[slot] != 0:
                slot = (slot + _STRIDE) & (size - 1)
            slots[slot] = i32(name)
        self._slots = slots
