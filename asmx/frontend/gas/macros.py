"""Macros and repetitions, as GNU as spells them."""

import re
from typing import Final

from mypy_extensions import i64

from asmx.diagnostics import Problem
from asmx.frontend.evaluation import integer
from asmx.frontend.gas.blocks import take_block
from asmx.frontend.gas.macro_arguments import Arguments
from asmx.frontend.gas.macro_text import USE_COUNT, cut_holes, squeezed_statements
from asmx.frontend.gas.unit import GasUnit, Handler, Macro
from asmx.frontend.macros import Body
from asmx.ir.arithmetic import to_field

_REPETITIONS: Final = {".rept", ".rep", ".irp", ".irpc"}
_MAX_RECENT_VALUES: Final = 4096
_LOCAL_LINE: Final = rb"(?im)(?<![^\n;])local (.*)"


def _shown(name: bytes) -> str:
    return name.decode(errors="replace")


def _arguments(unit: GasUnit, row: i64) -> Arguments:
    return Arguments(unit.operands_text(row), unit.alternate_macros)


def _value(unit: GasUnit, arguments: Arguments, row: i64) -> bytes:
    expression = arguments.expression()
    if expression is None:
        return arguments.value()
    body = Body("`%`", unit.scanner.position(row), 1)
    body.add(b".if " + expression)
    unit.expander.use_macro(body, [], row)
    made = unit.spans.pop().row
    return str(to_field(integer(unit, unit.arguments(made, 1, 1)[0], made))).encode()


def _block(unit: GasUnit, title: str, opening: i64, closing: i64, squeezes: bool) -> tuple[Body, bytes]:
    """An empty body, and the text for it."""
    position = unit.scanner.position(opening + 1)
    source = unit.program.sources.source_at(position)
    start, end = position - source.base, unit.scanner.position(closing) - source.base
    text = squeezed_statements(source.text, start, end) if squeezes else source.text[start:end].rstrip()
    return Body(title, position, closing - opening - 1), text


def _define(unit: GasUnit, row: int) -> None:
    closing = take_block(unit, row, {".macro"}, set(), ".endm")[-1]
    written = _arguments(unit, row)
    name = _shown(written.name()).lower()
    if not name or name in unit.macros:
        raise Problem(f"the macro `{name}` is defined twice" if name else "this macro has no name")
    body, text = _block(unit, f"`{name}`", row, closing, True)
    macro = Macro(body, text)
    written.skip_separator()
    while written.has_more():
        _add_parameter(unit, macro, written, row)
        written.skip_separator()
    cut_holes(body, text, macro.holes, False)
    unit.scanner.forget_notes(name)
    unit.macros[name] = macro


def _add_parameter(unit: GasUnit, macro: Macro, written: Arguments, row: i64) -> None:
    name = written.name()
    kind = written.name() if written.takes(ord(":")) else None
    if not name or name in macro.holes or macro.takes_rest or kind not in (None, b"req", b"vararg"):
        hint = "a parameter is `name`, `name=default`, `name:req` or, at the end, `name:vararg`"
        raise Problem(f"`{_shown(name or written.rest())}` cannot be a parameter here", hint)
    default = _value(unit, written, row) if written.takes(ord("=")) else b""
    if kind == b"req":
        macro.required.append(name)
    macro.takes_rest = kind == b"vararg"
    macro.holes[name] = len(macro.defaults)
    macro.defaults.append(b"" if kind == b"req" else default)


def _values(unit: GasUnit, macro: Macro, text: bytes, row: i64) -> list[bytes]:
    values = macro.defaults.copy()
    arguments = Arguments(text, unit.alternate_macros)
    hole: i64 = 1
    while arguments.has_more():
        keyword = arguments.keyword()
        if keyword:
            if keyword not in macro.holes:
                raise Problem(f"{macro.body.title} has no parameter `{_shown(keyword)}`", "", _shown(keyword))
            values[macro.holes[keyword]] = arguments.value() or macro.defaults[macro.holes[keyword]]
        elif hole == len(values):
            hint = "put an argument that holds a space or a comma in double quotes"
            raise Problem(f"{macro.body.title} has {hole - 1} parameters, and is given more", hint)
        else:
            is_rest = macro.takes_rest and hole == len(values) - 1
            values[hole] = (arguments.rest() if is_rest else _value(unit, arguments, row)) or values[hole]
            hole += 1
        arguments.skip_separator()
    for name in macro.required:
        if not values[macro.holes[name]]:
            raise Problem(f"{macro.body.title} needs a value for `{_shown(name)}`")
    return values


def use_macro(unit: GasUnit, macro: Macro, row: i64) -> None:
    text = unit.operands_text(row)
    body = macro.body
    if unit.alternate_macros:
        values = _values(unit, macro, text, row)
        body = macro.alternate_body or _cut_alternate_body(macro)
        for _ in range(macro.local_count):
            unit.local_names += 1
            values.append(b".LL%04x" % unit.local_names)
    else:
        values = macro.recent_values.get(text) or _values(unit, macro, text, row)
        if len(macro.recent_values) < _MAX_RECENT_VALUES:
            macro.recent_values[text] = values
    if macro.counts_uses:
        values[0] = str(unit.macro_uses).encode()
    unit.macro_uses += 1
    unit.expander.use_macro(body, values, row)


def _cut_alternate_body(macro: Macro) -> Body:
    """A line `LOCAL a, b` makes holes of those names, which each use fills with new ones."""
    holes = dict(macro.holes)
    for line in re.findall(_LOCAL_LINE, macro.text):
        for name in re.split(rb"[ ,]", line):
            if name in holes or not re.fullmatch(rb"[\w.$]+", name):
                raise Problem(
                    f"`{_shown(name)}` cannot follow `LOCAL`", "it takes new names, up to the line's end"
                )
            holes[name] = len(holes)
    macro.local_count = len(holes) - len(macro.holes)
    body = Body(macro.body.title, macro.body.position, macro.body.statements)
    cut_holes(body, re.sub(_LOCAL_LINE, b"", macro.text), holes, True)
    macro.alternate_body = body
    return body


def _repeat(unit: GasUnit, row: int) -> None:
    closing = take_block(unit, row, _REPETITIONS, set(), ".endr")[-1]
    count = integer(unit, unit.arguments(row, 1, 1)[0], row)
    body, text = _block(unit, f"`{unit.scanner.shape(row).head}`", row, closing, False)
    body.add(text)
    unit.expander.repeat(body, count, lambda turn: [], row)


def _repeat_for_each(unit: GasUnit, row: int) -> None:
    head = unit.scanner.shape(row).head
    closing = take_block(unit, row, _REPETITIONS, set(), ".endr")[-1]
    arguments = _arguments(unit, row)
    name = arguments.name()
    if not name:
        raise Problem(f"`{head}` takes a name, and then its values")
    arguments.skip_separator()
    values = [b""] if not arguments.has_more() else _characters(arguments.rest()) if head == ".irpc" else []
    while arguments.has_more():
        values.append(_value(unit, arguments, row))
        arguments.skip_separator()
    body, text = _block(unit, f"`{head}`", row, closing, True)
    cut_holes(body, text, {USE_COUNT: 0, name: 1}, unit.alternate_macros)
    uses = str(unit.macro_uses).encode()
    unit.expander.repeat(body, len(values), lambda turn: [uses, values[turn]], row)


def _characters(text: bytes) -> list[bytes]:
    characters = text[1:-1] if re.fullmatch(rb'".*"', text) else text.replace(b" ", b"")
    if b'"' in characters:
        raise Problem("`.irpc` takes its characters in one pair of quotes, or without any")
    return [bytes([char]) for char in characters]


def _exit(unit: GasUnit, row: int) -> None:
    unit.arguments(row, 0, 0)
    spans = unit.spans
    if all(span.body is None for span in reversed(spans)):
        raise Problem("`.exitm` is not in a macro or a repetition")
    while spans.pop().body is None:
        pass


def _purge(unit: GasUnit, row: int) -> None:
    for name in map(_shown, unit.operands_text(row).split(b",")):
        if unit.macros.pop(name.lower(), None) is None:
            raise Problem(f"there is no macro `{name}`")


def _choose_syntax(unit: GasUnit, row: int) -> None:
    unit.arguments(row, 0, 0)
    unit.alternate_macros = unit.scanner.shape(row).head == ".altmacro"


HANDLERS: Final[dict[str, Handler]] = {
    ".macro": _define,
    ".rept": _repeat,
    ".rep": _repeat,
    ".irp": _repeat_for_each,
    ".irpc": _repeat_for_each,
    ".exitm": _exit,
    ".purgem": _purge,
    ".altmacro": _choose_syntax,
    ".noaltmacro": _choose_syntax,
}
