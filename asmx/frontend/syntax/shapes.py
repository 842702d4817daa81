"""Shapes: statements with their numbers and names blanked. A large program has few of them."""

from typing import Final

from librt.vecs import append, extend, vec
from mypy_extensions import i32, i64, u8

from asmx.frontend.syntax import tokens
from asmx.frontend.syntax.nodes import Statement
from asmx.frontend.syntax.tokens import TERMINAL_MASK, WORD_SHIFT, Vocabulary
from asmx.ir.names import spread

# What a shape is, as far as can be told without a parse.
INSTRUCTION: Final = 0  # or the use of a macro
LABEL: Final = 1
NUMBERED_LABEL: Final = 2
OPEN_BLOCK: Final = 3
CLOSE_BLOCK: Final = 4
OTHER: Final = 5

_ROLES: Final = {
    tokens.MNEMONIC: INSTRUCTION,
    tokens.PREFIX: INSTRUCTION,
    tokens.DECORATOR: INSTRUCTION,
    tokens.OPEN_BLOCK: OPEN_BLOCK,
    tokens.CLOSE_BLOCK: CLOSE_BLOCK,
}


class Shape:
    """`head` is the first word, such as "mov", "@fn" or ".byte", if the shape starts with one."""

    def __init__(self, spelled: vec[i32], key: i64, vocabulary: Vocabulary) -> None:
        self.tokens = spelled
        self.key = key
        first = i64(spelled[0]) & TERMINAL_MASK
        word = vocabulary.words[i64(spelled[0]) >> WORD_SHIFT]
        self.role: i64 = _ROLES.get(first, OTHER)
        if spelled[len(spelled) - 1] == tokens.LABEL:
            self.role = NUMBERED_LABEL if first == tokens.NUMBER else LABEL
        self.word = word
        self.head = (
            word.key if self.role == INSTRUCTION else word.text.lower() if first > tokens.DIGIT else ""
        )
        self.att: Statement | None = None
        self.intel: Statement | None = None

    def forget_parse(self) -> None:
        self.att = self.intel = None


class Shapes:
    """The shapes of one language. They hold nothing of any one program, so they can serve many."""

    def __init__(self, language: i64) -> None:
        self.language = language
        self.vocabulary = Vocabulary()
        self.all: list[Shape] = []
        self.roles = vec[u8]()
        self.pending = vec[i32]([0] * 32)  # where a scanner gathers tokens
        # A slot holds an offset in the pool, where a shape is its number, its length and its tokens.
        self._slots = vec[i32]([0] * 256)
        self._pool = vec[i32]([0])

    def intern(self, pending: vec[i32], count: i64, key: i64) -> i64:
        pool = self._pool
        mask = len(self._slots) - 1
        slot = spread(key) & mask
        while (start := i64(self._slots[slot])) != 0:
            if i64(pool[start + 1]) == count:
                at: i64 = 0
                while at < count and pool[start + 2 + at] == pending[at]:
                    at += 1
                if at == count:
                    return i64(pool[start])
            slot = (slot + 1) & mask
        return self._add(pending[:count], key, slot)

    def _add(self, spelled: vec[i32], key: i64, slot: i64) -> i64:
        number: i64 = len(self.all)
        shape = Shape(spelled, key, self.vocabulary)
        self.all.append(shape)
        self.roles = append(self.roles, u8(shape.role))
        self._slots[slot] = i32(len(self._pool))
        self._pool = extend(append(append(self._pool, i32(number)), i32(len(spelled))), spelled)
        if number * 3 > len(self._slots):
            self._grow()
        return number

    def _grow(self) -> None:
        size = len(self._slots) * 4
        slots = vec[i32]([0] * size)
        start: i64 = 1
        for shape in self.all:
            slot = spread(shape.key) & (size - 1)
            while slots[slot] != 0:
                slot = (slot + 1) & (size - 1)
            slots[slot] = i32(start)
            start += 2 + len(shape.tokens)
        self._slots = slots
