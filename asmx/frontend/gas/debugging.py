"""The directives for debuggers and unwinders: `.file`, `.loc` and `.cfi_*`."""

from typing import Final

from asmx.diagnostics import Problem
from asmx.elf.format import SHF_TLS
from asmx.frontend.evaluation import evaluate, field_number, integer, name_in
from asmx.frontend.gas.unit import GasUnit, Handler, word_in
from asmx.frontend.syntax import nodes
from asmx.ir import program as rows
from asmx.ir.arithmetic import to_field
from asmx.isa.registers import dwarf_number

# The arguments of each: r is a register or its number, and n a number.
_UNWIND: Final = {
    "endproc": "", "def_cfa": "rn", "def_cfa_register": "r", "def_cfa_offset": "n", "adjust_cfa_offset": "n",
    "offset": "rn", "val_offset": "rn", "rel_offset": "rn", "register": "rr", "restore": "r",
    "undefined": "r", "same_value": "r", "remember_state": "", "restore_state": "", "return_column": "r",
    "signal_frame": "",
}  # fmt: skip
_LISTS: Final = ("restore", "undefined")
_FRAME_SECTIONS: Final = {".eh_frame": 1, ".debug_frame": 2}
_LINE_FLAGS: Final = ("basic_block", "prologue_end", "epilogue_begin")


def _add(unit: GasUnit, row: int, first: int = 0, second: int = 0) -> None:
    rule = unit.scanner.shape(row).head[len(".cfi_") :]
    unit.program.add_numbers(
        rows.UNWIND, [to_field(first), to_field(second)], unit.scanner.position(row), 0, rule
    )


def _operand(unit: GasUnit, kind: str, argument: nodes.Expression, row: int) -> int:
    register = argument.register if isinstance(argument, nodes.RegisterAtom) else None
    if isinstance(argument, nodes.Name):
        register = argument.word.register
    return dwarf_number(register) if kind == "r" and register is not None else integer(unit, argument, row)


def _rule(unit: GasUnit, row: int) -> None:
    rule = unit.scanner.shape(row).head[len(".cfi_") :]
    kinds = _UNWIND[rule]
    if rule in _LISTS:
        for argument in unit.arguments(row, 1):
            _add(unit, row, _operand(unit, "r", argument, row))
        return
    arguments = unit.arguments(row, len(kinds), len(kinds))
    first = _operand(unit, kinds[0], arguments[0], row) if arguments else 0
    _add(unit, row, first, _operand(unit, kinds[1], arguments[1], row) if len(arguments) == 2 else 0)


def _start(unit: GasUnit, row: int) -> None:
    words = [word_in(unit, argument, row) for argument in unit.arguments(row, 0, 1)]
    if words and words[0] != "simple":
        raise Problem("only `simple` can follow `.cfi_startproc`")
    if unit.program.sections[unit.section].flags & SHF_TLS:
        raise Problem("a function cannot be in a thread-local section")
    _add(unit, row, len(words))


def _sections(unit: GasUnit, row: int) -> None:
    words = {word_in(unit, argument, row) for argument in unit.arguments(row)}
    if not words <= _FRAME_SECTIONS.keys():
        raise Problem("`.cfi_sections` takes `.eh_frame` and `.debug_frame`")
    _add(unit, row, sum([_FRAME_SECTIONS[word] for word in words]))


def _escape(unit: GasUnit, row: int) -> None:
    numbers = [integer(unit, argument, row) for argument in unit.arguments(row, 1)]
    if not all(-128 <= number <= 255 for number in numbers):
        raise Problem("`.cfi_escape` takes bytes")
    unit.program.blobs.append(bytes([number & 255 for number in numbers]))
    _add(unit, row, len(unit.program.blobs) - 1)


def _pointer(unit: GasUnit, row: int) -> None:
    arguments = unit.arguments(row, 1, 2)
    encoding = to_field(integer(unit, arguments[0], row))
    value = evaluate(unit, arguments[-1], row)
    number = field_number(value)
    program = unit.program
    rule = unit.scanner.shape(row).head[len(".cfi_") :]
    program.add_row(program.plain_template(rows.UNWIND, 0, rule), unit.scanner.position(row))
    program.add_field(0, encoding)
    program.add_field(value.symbol, number)


def _file(unit: GasUnit, row: int) -> None:
    first, *rest = unit.arguments(row, 1, 5)
    if not rest:
        word_in(unit, first, row)
        return
    digest = None
    if len(rest) > 2 and word_in(unit, rest[-2], row) == "md5":
        digest, rest = integer(unit, rest[-1], row), rest[:-2]
    if len(rest) > 2 or (digest is not None and digest >> 128):
        raise Problem("`.file` takes a number, a folder, a name, and `md5` with 128 bits")
    directory, name = ["", *[word_in(unit, argument, row) for argument in rest]][-2:]
    unit.program.line_files[integer(unit, first, row)] = (directory, name, digest)


def _location(unit: GasUnit, row: int) -> None:
    arguments = unit.arguments(row, 2)
    has_column = len(arguments) > 2 and not isinstance(arguments[2], nodes.Name)
    numbers = [to_field(integer(unit, argument, row)) for argument in arguments[: 2 + has_column]]
    numbers += [0] * (5 - len(numbers))
    flags = ""
    view = 0
    at = 2 + has_column
    while at < len(arguments):
        word = word_in(unit, arguments[at], row)
        at += 1
        if word in _LINE_FLAGS:
            flags += " " + word
            continue
        if at == len(arguments) or word not in ("is_stmt", "isa", "discriminator", "view"):
            raise Problem(f"`{word}` is not an option of `.loc`, or lacks its value", "", word)
        argument = arguments[at]
        at += 1
        if word == "view" and isinstance(argument, nodes.Name):
            view = unit.define(name_in(unit, argument, row), row)
        elif word == "view":
            numbers[4] = -1 if isinstance(argument, nodes.Prefixed) else 0
        elif word == "discriminator":
            numbers[3] = to_field(integer(unit, argument, row))
        else:
            flags += f" {word}={integer(unit, argument, row)}"
    program = unit.program
    program.add_row(program.plain_template(rows.LINE, 0, flags[1:]), unit.scanner.position(row))
    for field, number in enumerate(numbers):
        program.add_field(view if field == 4 else 0, number)


HANDLERS: Final[dict[str, Handler]] = {
    **{".cfi_" + rule: _rule for rule in _UNWIND},
    ".cfi_startproc": _start,
    ".cfi_sections": _sections,
    ".cfi_escape": _escape,
    ".cfi_personality": _pointer,
    ".cfi_lsda": _pointer,
    ".file": _file,
    ".loc": _location,
}
