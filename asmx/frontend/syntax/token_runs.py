"""Interned runs of tokens: each distinct run gets the next number."""

from typing import Final, final

from librt.vecs import append, vec
from mypy_extensions import i32, i64

from asmx.ir.names import spread

_KEY_MASK: Final = (1 << 50) - 1
_HEAD: Final = 3  # in the pool, a run's tokens follow its number, its context and its length


def _key(tokens: vec[i32], start: i64, end: i64, context: i64) -> i64:
    key = context
    for at in range(start, end):
        key = (key * 1021 + i64(tokens[at])) & _KEY_MASK
    return spread(key)


@final
class TokenRuns:
    def __init__(self) -> None:
        self._pool = vec[i32]([0])
        # Both hold offsets in the pool.
        self._starts = vec[i32]()
        self._slots = vec[i32]([0] * 256)

    def tokens(self, number: i64) -> vec[i32]:
        first = i64(self._starts[number]) + _HEAD
        return self._pool[first : first + i64(self._pool[first - 1])]

    def intern(self, tokens: vec[i32], start: i64, end: i64, context: i64) -> i64:
        """The number of `tokens[start:end]`. The same tokens in another `context` are another run."""
        pool = self._pool
        mask = len(self._slots) - 1
        slot = _key(tokens, start, end, context) & mask
        while (run := i64(self._slots[slot])) != 0:
            if i64(pool[run + 1]) == context and i64(pool[run + 2]) == end - start:
                at = start
                while at < end and pool[run + _HEAD + at - start] == tokens[at]:
                    at += 1
                if at == end:
                    return i64(pool[run])
            slot = (slot + 1) & mask
        self._slots[slot] = i32(len(pool))
        return self._add(tokens, start, end, context)

    def _add(self, tokens: vec[i32], start: i64, end: i64, context: i64) -> i64:
        number = len(self._starts)
        self._starts = append(self._starts, i32(len(self._pool)))
        self._pool = append(append(append(self._pool, i32(number)), i32(context)), i32(end - start))
        for at in range(start, end):
            self._pool = append(self._pool, tokens[at])
        if len(self._starts) * 3 > len(self._slots):
            self._grow()
        return number

    def _grow(self) -> None:
        size = len(self._slots) * 4
        slots = vec[i32]([0] * size)
        pool = self._pool
        for start in self._starts:
            run = i64(start)
            end = run + _HEAD + i64(pool[run + 2])
            slot = _key(pool, run + _HEAD, end, i64(pool[run + 1])) & (size - 1)
            while slots[slot] != 0:
                slot = (slot + 1) & (size - 1)
            slots[slot] = i32(run)
        self._slots = slots
