"""Shapes: statements with their numbers and names blanked. A large program has few of them."""

from typing import Final, final

from librt.vecs import append, vec
from mypy_extensions import i32, i64, u8

from asmx.frontend.syntax import tokens
from asmx.frontend.syntax.known_operands import KnownOperands
from asmx.frontend.syntax.nodes import Statement
from asmx.frontend.syntax.token_runs import TokenRuns
from asmx.frontend.syntax.tokens import TERMINAL_MASK, WORD_SHIFT, Vocabulary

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


@final
class Shape:
    """`head` is the first word, such as "mov", "@fn" or ".byte", if the shape starts with one."""

    def __init__(self, spelled: vec[i32], vocabulary: Vocabulary) -> None:
        self.tokens = spelled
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


@final
class Shapes:
    """The shapes of one language. They hold nothing of any one program, so they can serve many."""

    def __init__(self, language: i64) -> None:
        self.language = language
        self.vocabulary = Vocabulary()
        self.all: list[Shape] = []
        self.roles = vec[u8]()
        self.pending = vec[i32]([0] * 32)  # where a scanner gathers tokens
        self.operands = KnownOperands()
        self._runs = TokenRuns()

    def intern(self, pending: vec[i32], count: i64) -> i64:
        number = self._runs.intern(pending, 0, count, 0)
        if number == len(self.roles):
            shape = Shape(pending[:count], self.vocabulary)
            self.all.append(shape)
            self.roles = append(self.roles, u8(shape.role))
        return number
