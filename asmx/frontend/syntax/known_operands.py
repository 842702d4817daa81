"""The parses of operands. A program has far fewer shapes of operands than of lines."""

from typing import final

from librt.vecs import vec
from mypy_extensions import i32, i64

from asmx.frontend.syntax import tokens
from asmx.frontend.syntax.token_runs import TokenRuns
from asmx.frontend.syntax.tokens import STARTS, TERMINAL_MASK


@final
class KnownOperands:
    """Both methods take the tokens of a mnemonic with operands, and the grammar's start."""

    def __init__(self) -> None:
        self._runs = TokenRuns()
        self._parsed: list[object] = []
        self._slot: i64 = 0  # of the row's first value in the operand that comes next
        self._end: i64 = 0  # of the operand just numbered

    def add_to(self, children: list[object], spelled: vec[i32], start: i64) -> bool:
        """Returns whether all are known."""
        self._slot = self._end = 0
        while self._end < len(spelled):
            number = self._next(spelled, start)
            parsed = self._parsed[number]
            if parsed is None:
                return False
            children.append(parsed)
        return True

    def learn(self, operands: list[object], spelled: vec[i32], start: i64) -> None:
        self._slot = self._end = 0
        for parsed in operands:
            number = self._next(spelled, start)
            self._parsed[number] = parsed

    def _next(self, spelled: vec[i32], start: i64) -> i64:
        """Numbers the next operand. Its parse names slots, so it holds only after as many values."""
        context = self._slot * len(STARTS) + start
        first = end = self._end + 1
        depth: i64 = 0
        while end < len(spelled):
            terminal = i64(spelled[end]) & TERMINAL_MASK
            if terminal == tokens.COMMA and depth == 0:
                break
            if terminal <= tokens.LAST_KEYWORD:
                self._slot += 1
            elif terminal == tokens.OPEN or terminal == tokens.OPEN_ADDRESS:
                depth += 1
            elif terminal == tokens.CLOSE:
                depth -= 1
            end += 1
        self._end = end
        number = self._runs.intern(spelled, first, end, context)
        if number == len(self._parsed):
            self._parsed.append(None)
        return number
