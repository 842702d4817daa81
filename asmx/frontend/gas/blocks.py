"""Blocks of statements: where one ends, conditions, and included files."""

from collections.abc import Callable
from typing import Final

from mypy_extensions import i64

from asmx.diagnostics import Problem
from asmx.frontend.evaluation import integer, name_in, string
from asmx.frontend.gas.unit import GasUnit, Handler
from asmx.frontend.macros import MAX_DEPTH
from asmx.frontend.syntax.shapes import LABEL, NUMBERED_LABEL
from asmx.ir.arithmetic import to_field
from asmx.ir.sources import NOWHERE

Test = Callable[[GasUnit, int], bool]


def take_block(unit: GasUnit, row: i64, openers: set[str], middles: set[str], closer: str) -> list[int]:
    """Skips a block, and returns the rows of its own directives, from the first to the one that closes it."""
    span = unit.spans[-1]
    parts: list[int] = [row]
    depth: i64 = 0
    inner = row
    while (inner := unit.scanner.skip_instructions(inner + 1, span.end)) < span.end:
        shape = unit.scanner.shape(inner)
        head = shape.head
        if head == closer:
            if depth == 0:
                span.row = inner + 1
                if len(shape.tokens) > 1:
                    unit.fail(inner, Problem(f"nothing can follow `{closer}`"))
                parts.append(inner)
                return parts
            depth -= 1
        elif head in openers:
            depth += 1
            if depth > MAX_DEPTH:
                unit.abort(inner, Problem(f"blocks are nested deeper than the limit of {MAX_DEPTH}"))
        elif depth == 0 and head in middles:
            parts.append(inner)
    unit.abort(row, Problem(f"this `{unit.scanner.shape(row).head}` has no `{closer}`"))
    return parts


def _number(unit: GasUnit, row: int) -> int:
    return to_field(integer(unit, unit.arguments(row, 1, 1)[0], row))


def _is_nonzero(unit: GasUnit, row: int) -> bool:
    return _number(unit, row) != 0


def _is_defined(unit: GasUnit, row: int) -> bool:
    """The name of a section is a symbol too."""
    name = name_in(unit, unit.arguments(row, 1, 1)[0], row)
    return unit.scope.position[name] != NOWHERE or (unit.text(name), 0, -1, 0) in unit.sections


def _are_same_texts(unit: GasUnit, row: int) -> bool:
    text = unit.operands_text(row)
    comma = text.find(b",")
    if comma < 0:
        raise Problem(f"`{unit.scanner.shape(row).head}` takes two texts, with a comma between them")
    return text[:comma] == text[comma + 1 :]


def _are_same_strings(unit: GasUnit, row: int) -> bool:
    first, second = unit.arguments(row, 2, 2)
    return string(unit, first, row) == string(unit, second, row)


_CONDITIONS: Final[dict[str, Test]] = {
    ".if": _is_nonzero,
    ".ifne": _is_nonzero,
    ".ifeq": lambda unit, row: _number(unit, row) == 0,
    ".ifgt": lambda unit, row: _number(unit, row) > 0,
    ".ifge": lambda unit, row: _number(unit, row) >= 0,
    ".iflt": lambda unit, row: _number(unit, row) < 0,
    ".ifle": lambda unit, row: _number(unit, row) <= 0,
    ".ifdef": _is_defined,
    ".ifndef": lambda unit, row: not _is_defined(unit, row),
    ".ifnotdef": lambda unit, row: not _is_defined(unit, row),
    ".ifb": lambda unit, row: not unit.operands_text(row),
    ".ifnb": lambda unit, row: bool(unit.operands_text(row)),
    ".ifc": _are_same_texts,
    ".ifnc": lambda unit, row: not _are_same_texts(unit, row),
    ".ifeqs": _are_same_strings,
    ".ifnes": lambda unit, row: not _are_same_strings(unit, row),
}
_OPENERS: Final = set(_CONDITIONS)
_MIDDLES: Final = {".else", ".elseif"}
_TESTS: Final[dict[str, Test]] = {**_CONDITIONS, ".elseif": _is_nonzero, ".else": lambda unit, row: True}


def _conditional(unit: GasUnit, row: int) -> None:
    parts = take_block(unit, row, _OPENERS, _MIDDLES, ".endif")
    for at in range(1, len(parts) - 1):
        shape = unit.scanner.shape(parts[at])
        if shape.head == ".else" and (at < len(parts) - 2 or len(shape.tokens) > 1):
            unit.fail(parts[at], Problem("only statements and `.endif` can follow this `.else`"))
    for at in range(len(parts) - 1):
        part = parts[at]
        try:
            if at > 0:
                _refuse_label(unit, part)
            if _TESTS[unit.scanner.shape(part).head](unit, part):
                unit.expander.push(part + 1, parts[at + 1], row)
                return
        except Problem as problem:
            unit.fail(part, problem)
            return


def _refuse_label(unit: GasUnit, row: i64) -> None:
    """While GNU as skips statements, it does not look behind a label."""
    if unit.scanner.shape(row - 1).role in (LABEL, NUMBERED_LABEL):
        source = unit.program.sources.source_at(unit.scanner.position(row))
        label = source.text[
            unit.scanner.position(row - 1) - source.base : unit.scanner.position(row) - source.base
        ]
        if label.rstrip(b" \t").endswith(b":"):
            raise Problem("GNU as overlooks this directive after a label", "give it a line of its own")


def _stray(unit: GasUnit, row: int) -> None:
    raise Problem(f"this `{unit.scanner.shape(row).head}` belongs to no block")


def _include(unit: GasUnit, row: int) -> None:
    first, end = unit.scan_file(unit.find(string(unit, unit.arguments(row, 1, 1)[0], row), row))
    unit.expander.count_rows(end - first, row)
    unit.expander.push(first, end, row)


def _end(unit: GasUnit, row: int) -> None:
    unit.spans.clear()


HANDLERS: Final[dict[str, Handler]] = {
    **dict.fromkeys(_CONDITIONS, _conditional),
    **dict.fromkeys((".else", ".elseif", ".endif", ".endr", ".endm"), _stray),
    ".include": _include,
    ".end": _end,
}
