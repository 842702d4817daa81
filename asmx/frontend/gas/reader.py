"""Reads a file for GNU as, or a snippet for `asmx.assemble`, statement by statement."""

import re
from typing import Final

from mypy_extensions import i64

from asmx.diagnostics import Problem, suggest
from asmx.frontend.evaluation import string
from asmx.frontend.gas import assignments, blocks, commons, data, debugging, macros, sections, symbols
from asmx.frontend.gas.register_names import names_a_register, read_with_registers
from asmx.frontend.gas.unit import GasUnit, Handler, word_in
from asmx.frontend.lowering import add_instruction
from asmx.frontend.macros import Span
from asmx.frontend.options import SourceOptions
from asmx.frontend.repeats import add_known_rows
from asmx.frontend.syntax import nodes, shapes, tokens
from asmx.frontend.syntax.shapes import Shape, Shapes
from asmx.ir.program import Program
from asmx.ir.sources import NOWHERE, Source

_UNSUPPORTED: Final = {
    **dict.fromkeys((".code16", ".code16gcc", ".code32"), "only 64-bit code can be assembled"),
    ".reloc": "write the symbol in an operand or a datum",
}
_TAKING_NOTHING: Final = (".code64", ".addrsig", ".list", ".nolist", ".eject")
_FROM_NASM: Final = {
    "section": ".section", "global": ".globl", "extern": ".extern", "bits": ".code64", "times": ".rept",
    "db": ".byte", "dw": ".word", "dd": ".long", "dq": ".quad", "resb": ".zero",
}  # fmt: skip
_PROCESSOR: Final = rb"default|push|pop|generic64|nocona|core2|corei7|opteron|k8|amdfam10|(bd|bt|zn)ver\d"
# Taking an extension away, or adding one of the `avx_` kind, makes GNU as choose between VEX and EVEX anew.
_ADDED_EXTENSION: Final = rb"\.nop|\.(?!no|avx_)[\w.]+"
_PREPROCESSOR_LINE: Final = rb'(?m)^[ \t]*(#[ \t]*(include[ \t]*[<"]|(define|if|ifdef|ifndef)\b))'


def read_gas(program: Program, source: Source, options: SourceOptions) -> None:
    unit = GasUnit(program, Shapes(tokens.GAS), options)
    # To GNU as these lines are comments, but gcc would have preprocessed a file with this extension.
    if source.name.endswith(".S") and (found := re.search(_PREPROCESSOR_LINE, source.text)):
        problem = Problem("this file needs the C preprocessor", "assemble the output of `gcc -E`")
        unit.fail_at(source.base + found.start(1), problem)
        unit.report.raise_errors()
    text, _, _ = [sections.section_named(unit, name) for name in (".text", ".data", ".bss")]
    sections.enter(unit, text, NOWHERE)
    if options.definitions:
        lines = "".join([f"{name} = {value}\n" for name, value in options.defined_values().items()])
        read_source(unit, program.sources.add("<command line>", lines.encode(errors="replace")))
    read_source(unit, source)
    unit.finish()
    program.warnings += unit.report.warnings


def read_source(unit: GasUnit, source: Source) -> None:
    first, end = unit.scan(source)
    spans = unit.spans
    spans.append(Span(first, end))
    while spans:
        span = spans[-1]
        row = _read_run(unit, span.row, span.end)
        if row == span.end:
            spans.pop()
            continue
        span.row = row + 1
        try:
            _read_other(unit, unit.scanner.shape(row), row)
        except Problem as problem:
            unit.fail(row, problem)
    if unit.subsection_starts:
        sections.order_subsections(unit)
    sections.pad_mergeable(unit)
    commons.export_reserved(unit)
    symbols.follow_weak_references(unit)
    symbols.join_versions(unit)


def _read_run(unit: GasUnit, row: i64, end: i64) -> i64:
    """Reads instructions and labels, and returns the row of the first other statement."""
    scanner = unit.scanner
    intel = unit.intel
    has_macros = bool(unit.macros)
    has_register_names = bool(unit.register_names)
    while (row := add_known_rows(unit, row, end)) < end:
        shape = scanner.shape(row)
        try:
            if shape.role == shapes.INSTRUCTION and not (has_macros and shape.head in unit.macros):
                if has_register_names and names_a_register(unit, row):
                    break
                statement = shape.intel if intel else shape.att
                if statement is None:
                    _refuse_nasm(shape)
                    statement = unit.statement(row)
                if not isinstance(statement, nodes.Operation):
                    raise Problem(
                        "a call with arguments needs a function", "`asmx.compile` and `asmx.jit` take those"
                    )
                add_instruction(unit, statement, row)
            elif shape.role == shapes.LABEL:
                if symbol := unit.define(scanner.value(row, 0), row):
                    unit.program.add_label(symbol, scanner.position(row))
            else:
                break
        except Problem as problem:
            unit.fail(row, problem)
        row += 1
    return row


def _refuse_nasm(shape: Shape) -> None:
    if shape.head in _FROM_NASM:
        hint = f"GNU as has `{_FROM_NASM[shape.head]}`, and Intel's operands after `.intel_syntax noprefix`"
        raise Problem(f"`{shape.word.text}` is NASM's syntax", hint, shape.word.text)


def _read_other(unit: GasUnit, shape: Shape, row: i64) -> None:
    handler = _HANDLERS.get(shape.head)
    if unit.register_names and _takes_registers(unit, shape) and names_a_register(unit, row):
        read_with_registers(unit, row)
    elif handler is not None:
        handler(unit, row)
    elif shape.role == shapes.NUMBERED_LABEL:
        unit.add_numbered_label(row)
    elif shape.head in unit.macros:
        macros.use_macro(unit, unit.macros[shape.head], row)
    elif shape.head in _UNSUPPORTED:
        raise Problem(f"`{shape.head}` is not supported", _UNSUPPORTED[shape.head], shape.word.text)
    elif shape.head.startswith("."):
        raise Problem(
            f"unknown directive `{shape.word.text}`", suggest(shape.head, _HANDLERS), shape.word.text
        )
    elif shape.head.startswith("@") and not unit.gas:
        raise Problem(
            f"`{shape.word.text}` needs a whole program", "`asmx.compile` and `asmx.jit` take those"
        )
    else:
        assignments.assign(unit, row)


def _takes_registers(unit: GasUnit, shape: Shape) -> bool:
    is_rule = shape.head.startswith(".cfi_")
    return (shape.role == shapes.INSTRUCTION or is_rule) and shape.head not in unit.macros


def _architecture(unit: GasUnit, row: int) -> None:
    """Every instruction stays available, so only what could change an encoding is refused."""
    written = unit.operands_text(row)
    if not re.fullmatch(rb"(%b|%b)(,jumps)?" % (_PROCESSOR, _ADDED_EXTENSION), written):
        hint = "it can name a 64-bit processor or add an extension; `{vex}` and `{evex}` choose an encoding"
        raise Problem(f"`.arch {written.decode(errors='replace')}` is not supported", hint)


def _syntax(unit: GasUnit, row: int) -> None:
    words = [word_in(unit, argument, row) for argument in unit.arguments(row, 0, 1)]
    intel = unit.scanner.shape(row).head == ".intel_syntax"
    if words and words[0] != "prefix" and (words[0] != "noprefix" or not intel):
        raise Problem(
            f"`{words[0]}` is not supported here", "use `.intel_syntax noprefix` or `.att_syntax`", words[0]
        )
    unit.intel = intel


def _message(unit: GasUnit, row: int) -> None:
    head = unit.scanner.shape(row).head
    texts = [string(unit, argument, row).decode(errors="replace") for argument in unit.arguments(row, 0, 1)]
    problem = Problem(texts[0] if texts else f"`{head}` was reached")
    severity = "warning" if head == ".warning" else "error"
    unit.report.add(unit.program.sources.diagnose(unit.scanner.position(row), problem, severity))


def _without_effect(unit: GasUnit, row: int) -> None:
    """These state what holds anyway, shape the listing of GNU as, or are hints that a linker may ignore."""
    unit.arguments(row, 0, 0 if unit.scanner.shape(row).head in _TAKING_NOTHING else -1)


_HANDLERS: Final[dict[str, Handler]] = {
    **assignments.HANDLERS,
    **blocks.HANDLERS,
    **commons.HANDLERS,
    **data.HANDLERS,
    **debugging.HANDLERS,
    **macros.HANDLERS,
    **sections.HANDLERS,
    **symbols.HANDLERS,
    **dict.fromkeys(_TAKING_NOTHING, _without_effect),
    **dict.fromkeys((".extern", ".addrsig_sym", ".title", ".sbttl", ".psize"), _without_effect),
    **dict.fromkeys((".error", ".err", ".warning"), _message),
    ".arch": _architecture,
    ".intel_syntax": _syntax,
    ".att_syntax": _syntax,
}
