"""Runs the LALR tables that Lark made from the grammars over the tokens of a shape.

Importing Lark takes longer than building a small program, and its own loop over the tables longer
than all the rest of a large one.
"""

from typing import Final, final

from librt.vecs import append, vec
from mypy_extensions import i32, i64

from asmx.frontend.syntax import building, nodes, tokens
from asmx.frontend.syntax.shapes import Shape, Shapes
from asmx.frontend.syntax.tokens import TERMINAL_MASK, TERMINALS, WORD_SHIFT, Word
from asmx.resources import read_resource

_KEPT: Final = bytes([not name.startswith("_") for name in TERMINALS])
_OPENING: Final = (tokens.OPEN, tokens.OPEN_ADDRESS)


class UnexpectedToken(Exception):
    """`index` counts tokens, and is their number if the statement stops short."""

    def __init__(self, index: int, slot: int, expected: list[str]) -> None:
        self.index = index
        self.slot = slot
        self.expected = expected


@final
class _Rule:
    def __init__(self, description: str) -> None:
        symbol, length, node = description.split(",")
        self.symbol: i64 = int(symbol)
        self.length: i64 = int(length)
        self.node = node.lstrip("?")
        self.builds = node != ""
        self.passes_one = node.startswith("?")


@final
class _Tables:
    """States and rules are read from their text when first used; most programs need few of them."""

    def __init__(self, text: str) -> None:
        self._lines = text.split("\n")
        self._described = ["", *self._lines[0].split()]
        self._rules: list[_Rule | None] = [None] * len(self._described)
        width, *ends = map(int, self._lines[1].split())
        self.width: i64 = width
        self.ends = ends
        self._actions = vec[i32]([0] * (len(self._lines) * width))
        self._loaded = vec[i32]([0] * len(self._lines))

    def action(self, state: i64, symbol: i64) -> i64:
        if self._loaded[state] == 0:
            for entry in self._lines[state + 1].split():
                column, _, action = entry.partition(":")
                self._actions[state * self.width + int(column)] = int(action)
            self._loaded[state] = 1
        return i64(self._actions[state * self.width + symbol])

    def rule(self, number: i64) -> _Rule:
        rule = self._rules[number]
        if rule is None:
            rule = self._rules[number] = _Rule(self._described[number])
        return rule


_TABLES: Final = _Tables(read_resource("frontend/syntax/tables.txt").decode())


def parse(shape: Shape, shapes: Shapes, start: i64) -> nodes.Statement:
    """Raises UnexpectedToken, or a Problem if the syntax is right but means nothing."""
    terminal = _first_terminal(shape, start)
    has_operands = terminal == tokens.MNEMONIC and len(shape.tokens) > 1
    children: list[object] = [shape.word]
    if has_operands and shapes.operands.add_to(children, shape.tokens, start):
        statement = building.build("instruction", children, start)
    else:
        statement = _run_tables(shape, shapes, start, terminal, has_operands)
    assert isinstance(statement, nodes.Statement)
    return statement


def _run_tables(shape: Shape, shapes: Shapes, start: i64, terminal: i64, has_operands: bool) -> object:
    tables = _TABLES
    words = shapes.vocabulary.words
    spelled = shape.tokens
    accepting: i64 = tables.ends[start]
    children: list[object] = []
    # For each symbol on the stack, the state after it and how many children there are by then.
    stack = vec[i64]([0] * 32)
    stack[0] = start + 1
    top: i64 = 0
    index: i64 = 0
    slot: i64 = 0
    while True:
        state = stack[top]
        action = tables.action(state, terminal)
        if action == 0 and tokens.BAD < terminal <= tokens.LAST_KEYWORD:
            action = tables.action(state, tokens.NAME)
            terminal = tokens.NAME
        if action > 0:
            token = i64(spelled[index])
            if _KEPT[terminal]:
                children.append(_leaf(token, slot, words))
            if token & TERMINAL_MASK <= tokens.LAST_KEYWORD:
                slot += 1
            index += 1
            terminal = i64(spelled[index]) & TERMINAL_MASK if index < len(spelled) else tokens.END
            if terminal == tokens.DIGIT:
                terminal = tokens.NUMBER
            elif terminal == tokens.NAME and start == tokens.GAS_INTEL:
                terminal = _operator_or_name(spelled, index, words, action)
        elif action < 0:
            rule = tables.rule(-action)
            top -= 2 * rule.length
            first = stack[top + 1]
            if rule.builds and not (rule.passes_one and len(children) == first + 1):
                taken = children[first:]
                while len(children) > first:
                    children.pop()
                children.append(building.build(rule.node, taken, start))
                if has_operands and rule.node == "instruction":
                    shapes.operands.learn(taken[1:], spelled, start)
            action = tables.action(stack[top], rule.symbol)
            if action == accepting and terminal == tokens.END:
                return children[0]
        else:
            expected = [name for column, name in enumerate(TERMINALS) if tables.action(state, column)]
            raise UnexpectedToken(index, slot, expected)
        top += 2
        if top == len(stack):
            stack = append(append(stack, 0), 0)
        stack[top] = action
        stack[top + 1] = len(children)


def _operator_or_name(spelled: vec[i32], index: i64, words: list[Word], state: i64) -> i64:
    """`shl` and its kind are operators after a value, and `not` is one before a value."""
    key = words[i64(spelled[index]) >> WORD_SHIFT].key
    if key == "not":
        is_last = index + 1 == len(spelled) or spelled[index + 1] == tokens.COMMA
        return tokens.NAME if is_last else tokens.TILDE
    is_operator = key in tokens.WORD_OPERATORS and _TABLES.action(state, tokens.OPERATOR) != 0
    return tokens.OPERATOR if is_operator else tokens.NAME


def _leaf(token: i64, slot: i64, words: list[Word]) -> object:
    terminal = token & TERMINAL_MASK
    if terminal > tokens.DIGIT:
        return words[token >> WORD_SHIFT]
    if terminal == tokens.NUMBER:
        return nodes.Number(slot)
    if terminal == tokens.DIGIT:
        return nodes.Number(-1, token >> WORD_SHIFT)
    return nodes.Literal(slot) if terminal == tokens.LITERAL else nodes.Name(slot, words[token >> WORD_SHIFT])


def _first_terminal(shape: Shape, start: i64) -> i64:
    """`@call` and `@syscall` are keywords where an argument list follows, and instructions elsewhere."""
    spelled = shape.tokens
    if start < 2 and (shape.head == "call" or shape.head == "syscall"):
        rest = [token & TERMINAL_MASK for token in spelled[1:5]] + [tokens.END] * 4
        if shape.head == "syscall" and rest[0] in _OPENING:
            return tokens.SYSCALL
        at = 1 if rest[0] == tokens.STAR and rest[1] in (tokens.DOLLAR, tokens.REGISTER) else 0
        at += rest[at] == tokens.DOLLAR
        is_target = rest[at] == tokens.REGISTER or tokens.is_name(i64(rest[at]))
        if shape.head == "call" and is_target and rest[at + 1] in _OPENING:
            return tokens.CALL
    terminal = i64(spelled[0]) & TERMINAL_MASK
    return tokens.NUMBER if terminal == tokens.DIGIT else terminal
