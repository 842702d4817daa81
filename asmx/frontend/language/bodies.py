"""Where the holes are in the body of an AsmX macro or repetition, and what goes into them."""

from typing import Final

from librt.strings import BytesWriter
from mypy_extensions import i64, u8

from asmx.diagnostics import Problem, counted
from asmx.frontend.evaluation import integer
from asmx.frontend.macros import Body, Expander
from asmx.frontend.scope import CONSTANT
from asmx.frontend.syntax import nodes, shapes, tokens
from asmx.frontend.syntax.parser import UnexpectedToken, parse
from asmx.frontend.syntax.tokens import TERMINAL_MASK, TERMINALS
from asmx.frontend.unit import Unit

_OPERATORS: Final = {TERMINALS.index(name) for name in ("OPERATOR", "SIGN", "STAR", "AMPERSAND")}
_NOT_IN_A_NUMBER: Final = {
    tokens.REGISTER,
    tokens.OPEN_ADDRESS,
    tokens.COLON,
    tokens.DECORATOR,
    TERMINALS.index("_OPEN_BRACKET"),
}
_OPENING: Final = (tokens.OPEN, tokens.OPEN_ADDRESS)
# Each parameter has two holes: as it is, and after a `$`, which an argument may have brought itself.
# Hole 0 makes the names that the body defines private.
_SUFFIX: Final = 0
_SHORTEST_FOLDED: Final = 24
_LONGEST_FOLDED: Final = 1000


class Macro:
    def __init__(self, body: Body, parameters: list[str], position: i64) -> None:
        self.body = body
        self.parameters = parameters
        self.position = position
        self.has_private_names = _SUFFIX in body.holes
        # What the macros and repetitions in its body are certain to add.
        self.inner_uses = 0
        self.inner_statements = 0


def read_macro(unit: Unit, title: str, parameters: list[str], opening: i64, closing: i64) -> Macro:
    """The text between two braces, with holes."""
    scanner = unit.scanner
    source = unit.program.sources.source_at(scanner.position(opening))
    text = source.text
    holes = {name.encode(): 1 + 2 * at for at, name in enumerate(parameters)}
    private = _defined_names(unit, opening + 1, closing)
    body = Body(title, scanner.position(opening) + 1, closing - opening - 1)
    done = body.position - source.base
    for row in range(opening + 1, closing):
        spelled = scanner.shape(row).tokens
        spans = scanner.spans(row, source)
        for at in range(min(len(spelled), len(spans) // 2)):
            terminal = spelled[at] & TERMINAL_MASK
            is_name = tokens.is_name(i64(terminal))
            if not is_name and terminal != tokens.MNEMONIC:
                continue
            start, end = spans[2 * at] + (text[spans[2 * at]] == ord("@")), spans[2 * at + 1]
            word = text[start:end]
            owner = word if word in private else word.partition(b".")[0]
            if owner in holes:
                after_dollar = at > 0 and spelled[at - 1] == tokens.DOLLAR
                body.add(text[done:start], holes[owner] + after_dollar)
            elif is_name and owner in private and row not in private[owner]:
                body.add(text[done : start + len(owner)], _SUFFIX)
            else:
                continue
            done = start + len(owner)
    body.add(text[done : scanner.position(closing) - source.base])
    return Macro(body, parameters, scanner.position(opening - 1))


def _defined_names(unit: Unit, first: i64, end: i64) -> dict[bytes, set[int]]:
    """The labels, variables, locals and constants of some rows; for each, the rows where it is a member."""
    scanner = unit.scanner
    members: set[int] = set()
    names: dict[bytes, set[int]] = {}
    in_struct = False
    for row in range(first, end):
        shape = scanner.shape(row)
        in_struct = shape.head == "@struct" or (in_struct and shape.role != shapes.CLOSE_BLOCK)
        if shape.role == shapes.LABEL and in_struct:
            members.add(row)
        elif shape.role == shapes.LABEL or (shape.head in ("@const", "@local") and _names_first(shape)):
            names[unit.scope.names.spelling(scanner.value(row, 0))] = members
    return names


def _names_first(shape: shapes.Shape) -> bool:
    return len(shape.tokens) > 1 and shape.tokens[1] & TERMINAL_MASK == tokens.NAME


def use_macro(expander: Expander, macro: Macro, row: i64) -> None:
    arguments = operand_texts(expander.unit, row)
    if len(arguments) != len(macro.parameters):
        expected = counted(len(macro.parameters), "operand")
        hint = f"its parameters are ({', '.join(macro.parameters)})"
        raise Problem(f"{macro.body.title} takes {expected}, not {len(arguments)}", hint)
    if macro.inner_uses > 0:
        expander.expect(1 + macro.inner_uses, macro.inner_statements, row)
    fillings = [b".%d" % expander.uses]
    for at, argument in enumerate(arguments):
        is_grown = _SHORTEST_FOLDED <= len(argument) <= _LONGEST_FOLDED and argument.count(b"(") > 2
        text = (_folded(expander.unit, row, at) if is_grown else b"") or argument
        fillings += [text, text.removeprefix(b"$")]
    expander.use_macro(macro.body, fillings, row)


def _folded(unit: Unit, row: i64, at: int) -> bytes:
    """An operand's value, if it is a known integer. A recursion's `n - 1` would grow with each level."""
    try:
        use = parse(unit.scanner.shape(row), unit.shapes, int(unit.intel))
        operand = use.operands[at] if isinstance(use, nodes.Operation) and at < len(use.operands) else None
        if not isinstance(operand, nodes.Place) or operand.form > nodes.DOLLAR or operand.value is None:
            return b""
        if not _is_known_integer(unit, operand.value, row):
            return b""
        number = integer(unit, operand.value, row)
    except (UnexpectedToken, Problem):
        return b""
    return b"$" * (operand.form == nodes.DOLLAR) + (b"%d" if number >= 0 else b"(%d)") % number


def _is_known_integer(unit: Unit, expression: nodes.Expression, row: i64) -> bool:
    if isinstance(expression, nodes.Name):
        return unit.scope.sort[unit.scanner.value(row, expression.slot)] == CONSTANT
    is_arithmetic = isinstance(expression, (nodes.Number, nodes.Chain, nodes.Prefixed))
    return is_arithmetic and all(_is_known_integer(unit, child, row) for child in expression.children)


def repeat(expander: Expander, macro: Macro, count: int, row: i64) -> None:
    def fillings(turn: int) -> list[bytes]:
        number = str(turn).encode()
        return [b".%d.%d" % (expander.uses, turn) if macro.has_private_names else b"", number, number]

    expander.expect(1 + count * macro.inner_uses, count * macro.inner_statements, row)
    expander.repeat(macro.body, count, fillings, row)


def operand_texts(unit: Unit, row: i64) -> list[bytes]:
    """The operands of a statement as written. One that is a sum or the like gets parentheses."""
    source = unit.program.sources.source_at(unit.scanner.position(row))
    spelled = unit.scanner.shape(row).tokens
    spans = unit.scanner.spans(row, source)
    operands: list[bytes] = []
    first: i64 = 1  # the operand's first token
    depth: i64 = 0
    has_operator = False
    is_number = True
    for at in range(1, len(spelled) + 1):
        terminal = i64(spelled[at]) & TERMINAL_MASK if at < len(spelled) else tokens.END
        if terminal == tokens.END or (terminal == tokens.COMMA and depth == 0):
            text = _joined(source.text, spans, first, at)
            if has_operator and is_number and not text.startswith(b"&"):
                text = b"$(" + text[1:] + b")" if text.startswith(b"$") else b"(" + text + b")"
            if text or operands or terminal == tokens.COMMA:
                operands.append(text)
            first, has_operator, is_number = at + 1, False, True
            continue
        depth += i64(terminal in _OPENING) - i64(terminal == tokens.CLOSE)
        is_prefix = at == first or (at == first + 1 and spelled[first] == tokens.DOLLAR)
        has_operator = has_operator or (terminal in _OPERATORS and depth == 0 and not is_prefix)
        is_number = is_number and terminal not in _NOT_IN_A_NUMBER
    return operands


def _joined(text: bytes, spans: list[int], first: i64, end: i64) -> bytes:
    """Some tokens on one line, with a space for whatever stood between them."""
    joined = BytesWriter()
    for at in range(first, end):
        if at > first and spans[2 * at] > spans[2 * at - 1]:
            joined.append(u8(ord(" ")))
        joined.write(text[spans[2 * at] : spans[2 * at + 1]])
    return joined.getvalue()
