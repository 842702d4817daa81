"""The directives that put data, space and padding in a section."""

import re
from typing import Final

from librt.strings import BytesWriter
from mypy_extensions import i64

from asmx.backends.x86_64.padding import write_nops
from asmx.diagnostics import Problem
from asmx.frontend.evaluation import Value, combine, evaluate, field_number, integer, string
from asmx.frontend.files import read_file
from asmx.frontend.floats import float_bits
from asmx.frontend.gas.unit import GasUnit, Handler, given
from asmx.frontend.gas.wide_numbers import wide_number
from asmx.frontend.repeats import NO_FIELDS, note_shape, with_field
from asmx.frontend.syntax.literals import Real
from asmx.frontend.syntax.nodes import Expression, Prefixed
from asmx.ir import program as rows
from asmx.ir.arithmetic import MAX_BITS, to_field

_INTEGERS: Final = {
    ".byte": 1, ".short": 2, ".value": 2, ".word": 2, ".hword": 2, ".2byte": 2, ".long": 4, ".int": 4,
    ".4byte": 4, ".quad": 8, ".8byte": 8, ".dc.b": 1, ".dc": 2, ".dc.w": 2, ".dc.l": 4, ".dc.a": 8,
}  # fmt: skip
_FLOATS: Final = {".hfloat": 2, ".float": 4, ".single": 4, ".double": 8, ".tfloat": 10}
_FLOAT: Final = r"(0[a-z])?(?P<sign>[+-]?)(?P<digits>(\d+(\.\d*)?|\.\d+)(e[+-]?\d+)?|inf|infinity|nan)"
# The width of a character, and what ends the string.
_STRINGS: Final = {
    ".ascii": (1, b""), ".asciz": (1, b"\0"), ".string": (1, b"\0"), ".string8": (1, b"\0"),
    ".string16": (2, b"\0"), ".string32": (4, b"\0"), ".string64": (8, b"\0"),
}  # fmt: skip
_MAX_POWER: Final = 30
_MAX_NOPS: Final = 1 << 20
_UNSURE_SIGN: Final = "expressions have only 64 bits, so this one's sign is unsure"


def _integers(unit: GasUnit, row: int) -> None:
    size = _INTEGERS[unit.scanner.shape(row).head]
    program = unit.program
    arguments = unit.arguments(row)
    for argument in arguments:
        value = evaluate(unit, argument, row)
        template = program.plain_template(rows.DATUM, size, value.modifier)
        _add_value(unit, template, value, row)
        if len(arguments) == 1:
            note_shape(unit, row, template, with_field(NO_FIELDS, argument))


def _add_value(unit: GasUnit, template: i64, value: Value, row: i64) -> None:
    number = field_number(value)
    unit.program.add_row(template, unit.scanner.position(row))
    unit.program.add_field(value.symbol, number)


def _starts_with_minus(expression: Expression) -> bool:
    """GNU as fills the upper half of such an `.octa` with ones, whatever its value."""
    if isinstance(expression, Prefixed) and expression.operator == "-":
        return True
    return bool(expression.children) and _starts_with_minus(expression.children[0])


def _octas(unit: GasUnit, row: int) -> None:
    for argument in unit.arguments(row):
        is_negated = isinstance(argument, Prefixed) and argument.operator == "-"
        number = integer(unit, argument.children[0] if is_negated else argument, row)
        if number < 0 or _starts_with_minus(argument) != (is_negated and number > 0):
            raise Problem(_UNSURE_SIGN, "write the number")
        number = -number if is_negated else number
        if not -(1 << 127) <= number < 1 << 128:
            raise Problem(f"the value {number:#x} does not fit in 16 bytes")
        unit.program.add_bytes(number.to_bytes(16, "little", signed=number < 0), unit.scanner.position(row))


def _float(text: str, size: int) -> bytes:
    """GNU as has no expressions of floats, and a notation of its own for them."""
    found = re.fullmatch(_FLOAT, text.strip(), re.I | re.A)
    if found is None:
        raise Problem(f"`{text.strip()}` is not a float", "", text.strip())
    digits = found["sign"].strip("+") + found["digits"]
    value = float(digits)
    if len(digits) > MAX_BITS:
        raise Problem(f"`{digits}` is too large for a float", "", digits)
    bits = float_bits(Real(value, digits), size)
    if value != value:
        bits |= (1 << size * 8 - 1) - 1 | digits.startswith("-") << size * 8 - 1
    return bits.to_bytes(size, "little")


def _floats(unit: GasUnit, row: int) -> None:
    size = _FLOATS[unit.scanner.shape(row).head]
    written = unit.operands_text(row)
    texts = written.split(b",") if written else []
    data = [_float(text.decode(errors="replace"), size) for text in texts]
    unit.program.add_bytes(b"".join(data), unit.scanner.position(row))


def _leb128(unit: GasUnit, row: int) -> None:
    is_signed = unit.scanner.shape(row).head == ".sleb128"
    template = unit.program.plain_template(rows.LEB128, 0, "s" if is_signed else "u")
    arguments = unit.arguments(row, 1)
    for argument in arguments:
        value = evaluate(unit, argument, row)
        if is_signed and value.number >= 1 << 63:
            raise Problem(f"the value {value.number:#x} does not fit in 64 signed bits")
        wide = wide_number(unit, argument, row) if is_signed else None
        if wide is not None and wide < -(1 << 63):
            raise Problem(_UNSURE_SIGN, "write the number")
        # From 2**63 on, the signed and unsigned forms are the same.
        is_huge = wide is not None and wide >= 1 << 63
        _add_value(
            unit, unit.program.plain_template(rows.LEB128, 0, "u") if is_huge else template, value, row
        )
    if len(arguments) == 1 and not is_signed:
        note_shape(unit, row, template, with_field(NO_FIELDS, arguments[0]))


def _strings(unit: GasUnit, row: int) -> None:
    width, end = _STRINGS[unit.scanner.shape(row).head]
    arguments = unit.arguments(row)
    data = [
        string(unit, argument, row) + end for at, argument in enumerate(arguments) if given(arguments, at)
    ]
    if width > 1:
        data = [char.to_bytes(width, "little") for text in data for char in text]
    unit.program.add_bytes(b"".join(data), unit.scanner.position(row))


def _optional(unit: GasUnit, arguments: list[Expression], at: int, default: int, row: i64) -> int:
    argument = given(arguments, at)
    return default if argument is None else to_field(integer(unit, argument, row))


def _add_fill(unit: GasUnit, count: Value, size: int, filler: int, row: i64) -> None:
    _add_value(unit, unit.program.plain_template(rows.FILL, size), count, row)
    unit.program.add_field(0, filler)


def _space(unit: GasUnit, row: int) -> None:
    arguments = unit.arguments(row, 1, 2)
    _add_fill(unit, evaluate(unit, arguments[0], row), 1, _optional(unit, arguments, 1, 0, row), row)


def _fill(unit: GasUnit, row: int) -> None:
    arguments = unit.arguments(row, 1, 3)
    size = integer(unit, arguments[1], row) if len(arguments) > 1 else 1
    filler = _optional(unit, arguments, 2, 0, row)
    if not 0 <= size <= 8:
        raise Problem(f"the size of a `.fill` is from 0 to 8, not {size}")
    if size > 4 and not 0 <= filler < 1 << 32:
        raise Problem("GNU as keeps only 32 bits of a `.fill` value", "use `.rept` and `.quad`")
    if size:
        _add_fill(unit, evaluate(unit, arguments[0], row), size, filler, row)


def move_to(unit: GasUnit, place: Value, filler: int, row: i64) -> None:
    """Fills the section up to a place: a label, or an offset from its start."""
    if place.is_integer():
        if unit.section not in unit.section_starts:
            raise Problem(
                "`.org` needs a place such as `start + 16` here", "`address=` sets where the bytes lie"
            )
        place = Value(place.number, unit.section_starts[unit.section])
    here = Value(0, unit.new_label(unit.scanner.position(row)))
    _add_fill(unit, combine(unit, "-", place, here, row), 1, filler, row)
    unit.add_fence(unit.scanner.position(row))


def _origin(unit: GasUnit, row: int) -> None:
    arguments = unit.arguments(row, 1, 2)
    move_to(unit, evaluate(unit, arguments[0], row), _optional(unit, arguments, 1, 0, row), row)


def _align(unit: GasUnit, row: int) -> None:
    arguments = unit.arguments(row, 1, 3)
    alignment = _optional(unit, arguments, 0, 0, row)
    if unit.scanner.shape(row).head == ".p2align":
        if not 0 <= alignment <= _MAX_POWER:
            raise Problem(f"`.p2align` takes a power of two from 0 to {_MAX_POWER}, not {alignment}")
        alignment = 1 << alignment
    filler = _optional(unit, arguments, 1, 0, row)
    if not -128 <= filler <= 255:
        raise Problem(f"the value {filler} does not fit in a byte")
    is_code = unit.program.sections[unit.section].flags & rows.EXECUTABLE != 0
    # In code, GNU as takes 0x90 as a wish for its longer nops too, and `.balign 16,` as one for zeros.
    is_nop = is_code and ((given(arguments, 1) is None and len(arguments) != 2) or filler == 0x90)
    most = _optional(unit, arguments, 2, 0, row)
    if not 0 <= most <= 1 << _MAX_POWER:
        raise Problem(f"{most} cannot be the most bytes to skip")
    if alignment not in (0, 1):
        numbers = [alignment, -1 if is_nop else filler & 255, most]
        unit.program.add_numbers(rows.ALIGN, numbers, unit.scanner.position(row))


def _nops(unit: GasUnit, row: int) -> None:
    """`.nops` fills with the longest nops, and `.nop` with the shortest."""
    is_long = unit.scanner.shape(row).head == ".nops"
    arguments = unit.arguments(row, int(is_long), 1)
    count = _optional(unit, arguments, 0, 0, row)
    if count > 1 and not is_long and not evaluate(unit, arguments[0], row).is_integer():
        raise Problem("GNU as may overlook a size that rests on labels or later names", "use `.nops`")
    if not 0 <= count <= _MAX_NOPS:
        raise Problem(f"the nops must take from 0 to {_MAX_NOPS:,} bytes, not {count}")
    code = BytesWriter()
    if is_long:
        write_nops(code, count)
        unit.add_fence(unit.scanner.position(row))
    else:
        code.write(b"\x90" * max(count, 1))
    unit.count_held_bytes(count)
    unit.program.add_bytes(code.getvalue(), unit.scanner.position(row))


def _include_bytes(unit: GasUnit, row: int) -> None:
    arguments = unit.arguments(row, 1, 3)
    data = read_file(unit.find(string(unit, arguments[0], row), row))
    start = _optional(unit, arguments, 1, 0, row)
    count = _optional(unit, arguments, 2, 0, row) or len(data) - start
    if start < 0 or count < 0 or start + count > len(data):
        raise Problem(f"this range is not within the file's {len(data)} bytes")
    unit.count_held_bytes(count)
    unit.program.add_bytes(data[start : start + count], unit.scanner.position(row))


HANDLERS: Final[dict[str, Handler]] = {
    **dict.fromkeys(_INTEGERS, _integers),
    **dict.fromkeys(_FLOATS, _floats),
    ".octa": _octas,
    ".uleb128": _leb128,
    ".sleb128": _leb128,
    **dict.fromkeys(_STRINGS, _strings),
    ".zero": _space,
    ".skip": _space,
    ".space": _space,
    ".fill": _fill,
    ".org": _origin,
    ".align": _align,
    ".balign": _align,
    ".p2align": _align,
    ".nop": _nops,
    ".nops": _nops,
    ".incbin": _include_bytes,
}
