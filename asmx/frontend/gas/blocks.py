"""Macros, repetitions, conditions and includes, as GNU as spells them."""

import re
from collections.abc import Callable
from typing import Final

from asmx.diagnostics import Problem
from asmx.frontend.evaluation import integer, name_in, string
from asmx.frontend.gas.unit import GasUnit, Handler, Macro
from asmx.frontend.macros import MAX_DEPTH, Body
from asmx.frontend.syntax.literals import read_string
from asmx.isa.spellings import is_mnemonic

_HOLE: Final = rb"\\(\(\)|@|[\w.$]+)"
_STRING: Final = rb'"(?:\\.|[^"\\])*"'
# GNU as keeps a space only between two characters of these kinds, and so only there can it separate.
_WORDY: Final = rb"[\w.$*%\-(\[{}\\\"'\x80-\xff]"
_PIECE: Final = rb"(?s)%b|'\\?.'?|(?P<gap>(?:\s|/\*.*?\*/)+)|[\w.$]+|." % _STRING
_PARAMETER: Final = rb"([\w.$]+)(?::(req|vararg))?(?:=(.*))?"
_REPETITIONS: Final = (".rept", ".rep", ".irp", ".irpc")
_COMPARISONS: Final[dict[str, Callable[[int], bool]]] = {
    ".if": lambda number: number != 0,
    ".elseif": lambda number: number != 0,
    ".ifne": lambda number: number != 0,
    ".ifeq": lambda number: number == 0,
    ".ifgt": lambda number: number > 0,
    ".ifge": lambda number: number >= 0,
    ".iflt": lambda number: number < 0,
    ".ifle": lambda number: number <= 0,
}
_CONDITIONS: Final = (
    ".if", ".ifne", ".ifeq", ".ifgt", ".ifge", ".iflt", ".ifle", ".ifdef", ".ifndef", ".ifnotdef", ".ifb",
    ".ifnb", ".ifc", ".ifnc", ".ifeqs", ".ifnes",
)  # fmt: skip


def split_arguments(text: bytes, most: int = -1) -> list[bytes]:
    """Commas separate arguments, and so do spaces between words outside brackets. The last takes the rest."""
    arguments: list[list[bytes]] = [[]] if text else []
    depth = 0
    for found in re.finditer(_PIECE, text):
        piece = found[0]
        if found["gap"]:
            if not re.fullmatch(
                _WORDY * 2, text[found.start() - 1 : found.start()] + text[found.end() : found.end() + 1]
            ):
                continue
            piece = b" "
        elif len(piece) > 1 and piece.startswith(b"'"):
            character = piece[1:3] if piece[1:2] == b"\\" else piece[1:2]
            piece = str(read_string(character, True)[0]).encode()
        if len(arguments) != most and (piece == b"," or (piece == b" " and depth <= 0)):
            arguments.append([])
            depth = 0
        else:
            depth += (piece in (b"(", b"[")) - (piece in (b")", b"]"))
            arguments[-1].append(piece)
    return [b"".join(pieces) for pieces in arguments]


def _unquoted(argument: bytes) -> bytes:
    return argument[1:-1] if len(argument) > 1 and argument[0] == argument[-1] == ord('"') else argument


def _parts(
    unit: GasUnit, row: int, openers: tuple[str, ...], middles: tuple[str, ...], closer: str
) -> list[int]:
    """Takes a block, and returns the rows of its own directives, from the first to the one that closes it."""
    span = unit.spans[-1]
    parts = [row]
    depth = 0
    for inner in range(row + 1, span.end):
        head = unit.scanner.shape(inner).head
        if depth == 0 and (head == closer or head in middles):
            parts.append(inner)
        depth += (head in openers) - (head == closer)
        if depth > MAX_DEPTH:
            unit.abort(inner, Problem(f"blocks are nested deeper than the limit of {MAX_DEPTH}"))
        if depth < 0:
            span.row = inner + 1
            if len(unit.scanner.shape(inner).tokens) > 1:
                unit.fail(inner, Problem(f"nothing can follow `{closer}`"))
            return parts
    unit.abort(row, Problem(f"this `{unit.scanner.shape(row).head}` has no `{closer}`"))
    return parts


def _body(
    unit: GasUnit, title: str, parameters: list[bytes], opening: int, closing: int, counted: bool
) -> Body:
    """Hole 0 is the `\\@` of a macro, and the parameters follow."""
    start = unit.scanner.position(opening + 1)
    source = unit.program.sources.source_at(start)
    text = source.text[start - source.base : unit.scanner.position(closing) - source.base].rstrip()
    body = Body(title, start, closing - opening - 1)
    holes = {name: at for at, name in enumerate([b"@" if counted else b"", *parameters, b"()"])}
    done = 0
    for found in re.finditer(_HOLE, text) if parameters or counted else []:
        if found[1] in holes:
            body.add(text[done : found.start()], holes[found[1]])
            done = found.end()
    body.add(text[done:])
    return body


def _macro(unit: GasUnit, row: int) -> None:
    _, closing = _parts(unit, row, (".macro",), (), ".endm")
    name, *written = split_arguments(unit.rest_of(row)) or [b""]
    defaults: dict[bytes, bytes | None] = {}
    takes_rest = False
    for parameter in filter(None, written):
        found = re.fullmatch(_PARAMETER, parameter)
        if found is None or found[1] in defaults or takes_rest:
            raise Problem(f"`{parameter.decode(errors='replace')}` cannot be a parameter here")
        defaults[found[1]] = None if found[2] == b"req" else _unquoted(found[3] or b"")
        takes_rest = found[2] == b"vararg"
    word = name.decode(errors="replace").lower()
    if not word or word in unit.macros:
        raise Problem(f"the macro `{word}` is defined twice" if word else "this macro has no name")
    if is_mnemonic(word) or is_mnemonic(word, True):
        unit.scanner.forget_notes()
    unit.macros[word] = Macro(
        _body(unit, f"`{word}`", list(defaults), row, closing, True), defaults, takes_rest
    )


def use_macro(unit: GasUnit, macro: Macro, row: int) -> None:
    values = dict(macro.defaults)
    names = list(values)
    for at, argument in enumerate(split_arguments(unit.rest_of(row), len(names) if macro.takes_rest else -1)):
        name, equals, value = argument.partition(b"=")
        if equals and name in values and not value.startswith(b"="):
            values[name] = _unquoted(value) or macro.defaults[name]
        elif at >= len(names):
            hint = "put an argument that holds a space or a comma in double quotes"
            raise Problem(f"{macro.body.title} has {len(names)} parameters, and is given more", hint)
        elif argument:
            values[names[at]] = argument if macro.takes_rest and at == len(names) - 1 else _unquoted(argument)
    fillings = [str(unit.macro_uses).encode()]
    for name, filling in values.items():
        if filling is None:
            raise Problem(f"{macro.body.title} needs a value for `{name.decode()}`")
        fillings.append(filling)
    unit.macro_uses += 1
    unit.expander.use_macro(macro.body, [*fillings, b""], row)


def _repetition(unit: GasUnit, row: int) -> None:
    head = unit.scanner.shape(row).head
    _, closing = _parts(unit, row, _REPETITIONS, (), ".endr")
    names: list[bytes] = []
    values = [b""]
    if head in (".irp", ".irpc"):
        name, *values = map(_unquoted, split_arguments(unit.rest_of(row)) or [b""])
        names.append(name)
        values = (values if head == ".irp" else [bytes([char]) for char in b"".join(values)]) or [b""]
    count = len(values) if names else integer(unit, unit.arguments(row, 1, 1)[0], row)
    body = _body(unit, f"`{head}`", names, row, closing, False)
    unit.expander.repeat(body, count, lambda turn: [b"", values[turn if names else 0], b""], row)


def _holds(unit: GasUnit, row: int) -> bool:
    head = unit.scanner.shape(row).head
    if head == ".else":
        return not unit.arguments(row, 0, 0)
    if head in _COMPARISONS:
        return _COMPARISONS[head](integer(unit, unit.arguments(row, 1, 1)[0], row))
    if head.endswith("def"):
        holds = unit.scope.position[name_in(unit, unit.arguments(row, 1, 1)[0], row)] != 0
    elif head.endswith("b"):
        holds = not unit.rest_of(row)
    elif head.endswith("c"):
        left, comma, right = unit.rest_of(row).partition(b",")
        if not comma:
            raise Problem(f"`{head}` takes two texts, with a comma between them")
        holds = split_arguments(left.strip(), 1) == split_arguments(right.strip(), 1)
    else:
        first, second = unit.arguments(row, 2, 2)
        holds = string(unit, first, row) == string(unit, second, row)
    return holds != head.startswith(".ifn")


def _conditional(unit: GasUnit, row: int) -> None:
    parts = _parts(unit, row, _CONDITIONS, (".else", ".elseif"), ".endif")
    for part in parts[:-2]:
        if unit.scanner.shape(part).head == ".else":
            unit.fail(part, Problem("only `.endif` can follow this `.else`"))
    for at, part in enumerate(parts[:-1]):
        try:
            if _holds(unit, part):
                unit.expander.push(part + 1, parts[at + 1], row)
                return
        except Problem as problem:
            unit.fail(part, problem)
            return


def _stray(unit: GasUnit, row: int) -> None:
    raise Problem(f"this `{unit.scanner.shape(row).head}` belongs to no block")


def _exit_macro(unit: GasUnit, row: int) -> None:
    unit.arguments(row, 0, 0)
    spans = unit.spans
    if all(span.body is None for span in spans):
        raise Problem("`.exitm` is not in a macro or a repetition")
    while spans.pop().body is None:
        pass


def _purge(unit: GasUnit, row: int) -> None:
    for name in split_arguments(unit.rest_of(row)):
        if unit.macros.pop(name.decode(errors="replace").lower(), None) is None:
            raise Problem(f"there is no macro `{name.decode(errors='replace')}`")


def _include(unit: GasUnit, row: int) -> None:
    first, end = unit.scan_file(unit.find(string(unit, unit.arguments(row, 1, 1)[0], row), row))
    unit.expander.count_rows(end - first, row)
    unit.expander.push(first, end, row)


def _end(unit: GasUnit, row: int) -> None:
    unit.spans.clear()


HANDLERS: Final[dict[str, Handler]] = {
    **dict.fromkeys(_CONDITIONS, _conditional),
    **dict.fromkeys(_REPETITIONS, _repetition),
    **dict.fromkeys((".else", ".elseif", ".endif", ".endr", ".endm"), _stray),
    ".macro": _macro,
    ".exitm": _exit_macro,
    ".purgem": _purge,
    ".include": _include,
    ".end": _end,
}
