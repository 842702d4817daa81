"""Shapes: statements with their numbers and names blanked. A large program has few of them."""

from collections.abc import Iterator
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


def _role(spelled: vec[i32], count: i64) -> i64:
    first = i64(spelled[0]) & TERMINAL_MASK
    if spelled[count - 1] == tokens.LABEL:
        return NUMBERED_LABEL if first == tokens.NUMBER else LABEL
    return _ROLES.get(first, OTHER)


@final
class Shape:
    """`head` is the first word, such as "mov", "@fn" or ".byte", if the shape starts with one."""

    def __init__(self, spelled: vec[i32], role: i64, vocabulary: Vocabulary) -> None:
        self.tokens = spelled
        first = i64(spelled[0]) & TERMINAL_MASK
        word = vocabulary.words[i64(spelled[0]) >> WORD_SHIFT]
        self.role = role
        self.word = word
        self.head = (
            word.key if self.role == INSTRUCTION else word.text.lower() if first > tokens.DIGIT else ""
        )
        self.att: Statement | None = None
        self.intel: Statement | None = None


@final
class Shapes:
    """The shapes of one language. They hold nothing of any one program, so they can serve many."""

    def __init__(self, language: i64) -> None:
        self.language = language
        self._are_for_one_program = language != tokens.SNIPPET
        self.vocabulary = Vocabulary()
        self.roles = vec[u8]()
        self.pending = vec[i32]([0] * 32)  # where a scanner gathers tokens
        self.operands = KnownOperands()
        self._runs = TokenRuns()
        self._objects: list[Shape | None] = []  # made on demand, since all of them would fill much memory

    def intern(self, pending: vec[i32], count: i64) -> i64:
        number = self._runs.intern(pending, 0, count, 0)
        if number == len(self.roles):
            self._objects.append(None)
            self.roles = append(self.roles, u8(_role(pending, count)))
        return number

    def get(self, number: i64) -> Shape:
        shape = self._objects[number]
        if shape is None:
            shape = self._objects[number] = self._make(number)
        return shape

    def with_role(self, role: int) -> Iterator[Shape]:
        """Copies, without their parses."""
        for number in range(len(self.roles)):
            if int(self.roles[number]) == role:
                yield self._make(number)

    def forget_parse(self, number: i64) -> None:
        if self._are_for_one_program:
            self._objects[number] = None

    def release(self) -> None:
        """Frees them all at once."""
        if self._are_for_one_program:
            self._runs = TokenRuns()
            self._objects.clear()

    def _make(self, number: i64) -> Shape:
        return Shape(self._runs.tokens(number), i64(self.roles[number]), self.vocabulary)
