"""Brainfuck text to a tree, with runs folded and moves turned into offsets."""

import re
from typing import Final

from asmx.diagnostics import AsmxError, Diagnostic, Report
from asmx.frontend.brainfuck.tree import Add, Input, Loop, Node, Output
from asmx.ir.sources import Source, Sources

MAX_NESTING: Final = 50_000
MAX_BYTES: Final = 16 << 20
_COMMANDS: Final = re.compile(rb"[-+]+|[<>]+|[.,\[\]]")
_BRACKETS: Final = re.compile(rb"[\[\]]")


def parse(sources: Sources, name: str, text: bytes) -> list[Node]:
    source = sources.add(name, text[: MAX_BYTES + 1])
    if len(text) > MAX_BYTES:
        message = f"the program is larger than the limit of {MAX_BYTES >> 20} MiB"
        raise AsmxError(_error(sources, source.base + MAX_BYTES, message))
    _match_brackets(sources, source)
    outer: list[tuple[list[Node], int, int]] = []
    body: list[Node] = []
    offset = 0
    for match in _COMMANDS.finditer(source.text):
        run, position = match[0], source.base + match.start()
        if run[0] in b"<>":
            offset += 2 * run.count(b">") - len(run)
        elif run[0] in b"+-":
            body.append(Add(position, offset, (2 * run.count(b"+") - len(run)) & 255))
        elif run == b"[":
            outer.append((body, offset, position))
            body, offset = [], 0
        elif run == b"]":
            inner, shift = body, offset
            body, offset, opening = outer.pop()
            loop = Loop(opening, position, offset, inner, shift)
            body.append(loop)
            if loop.moves:
                offset = 0
        else:
            body.append(Output(position, offset) if run == b"." else Input(position, offset))
    return body


def _match_brackets(sources: Sources, source: Source) -> None:
    report = Report()
    opened: list[int] = []
    for match in _BRACKETS.finditer(source.text):
        position = source.base + match.start()
        if match[0] == b"[":
            opened.append(position)
            if len(opened) > MAX_NESTING:
                report.add(_error(sources, position, f"loops nest deeper than the limit of {MAX_NESTING:,}"))
                report.raise_errors()
        elif opened:
            opened.pop()
        else:
            report.add(_error(sources, position, "unmatched `]`", "no `[` is open here"))
    for position in opened:
        report.add(_error(sources, position, "unmatched `[`", "no `]` closes this loop"))
    report.raise_errors()


def _error(sources: Sources, position: int, message: str, hint: str = "") -> Diagnostic:
    return Diagnostic(message, sources.locate(position)._replace(width=1), hint)
