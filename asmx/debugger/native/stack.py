"""The stack of a process as rows, with the variables of AsmX functions by name."""

from collections.abc import Callable
from typing import Final

from asmx.debugger.core import Slot, Span
from asmx.debugger.native.code_map import CodeMap, Row
from asmx.debugger.native.unwinding import Frame, Stopped
from asmx.debugger.values import SHOWN_BYTES, show
from asmx.ir.program import INSTRUCTION

_MAX_ROWS: Final = 96
_MAX_FRAMES: Final = 16
_WORD: Final = 8


def variables(frame: Frame | None) -> dict[str, Span]:
    """The parameters and locals of a frame, while %rbp points at it."""
    if frame is None or (function := frame.row.function) is None or not _has_frame(frame.row):
        return {}
    declared = [*(function.parameters or []), *function.locals]
    return {v.name: Span(frame.registers["rbp"] + v.offset, v.type.size, v.type) for v in declared}


def _has_frame(row: Row) -> bool:
    """The instructions that make a frame have their function's position; `leave` or `pop` ends it."""
    function, program = row.function, row.assembly.program
    if function is None or not function.framed:
        return False
    rows = range(function.first_row, function.end_row)
    first = next(each for each in rows if program.template(each).kind == INSTRUCTION)
    if program.row_position[first] == row.position or row.anatomy.is_return:
        return False
    previous = next(
        each for each in range(row.number - 1, 0, -1) if program.template(each).kind == INSTRUCTION
    )
    return row.assembly.row_bytes(previous) != b"\xc9"


def slots(code_map: CodeMap, process: Stopped, frame: Frame | None, note: Callable[[int], str]) -> list[Slot]:
    address = (frame.registers if frame else process.registers)["rsp"]
    named: dict[int, tuple[str, Span]] = {}
    links = set()
    for _ in range(_MAX_FRAMES):
        if frame is None or not _has_frame(frame.row):
            break
        named |= {span.address: (name, span) for name, span in variables(frame).items() if span.size}
        link = frame.registers["rbp"]
        links.add(link)
        call = code_map.call_before(process.word(link + _WORD))
        frame = call and Frame(call, {"rbp": process.word(link)})
    rows: list[Slot] = []
    while len(rows) < _MAX_ROWS and process.read(address, 1):
        if address in named:
            name, span = named[address]
            rows.append(
                Slot(address, show(process.read(address, min(span.size, SHOWN_BYTES)), span.type), name)
            )
            address += span.size
            continue
        size = next((gap for gap in range(1, _WORD) if address + gap in named), _WORD - address % _WORD)
        if size == _WORD:
            value = process.word(address)
            rows.append(Slot(address, f"{value:x}", note="saved rbp" if address in links else note(value)))
        address += size
    return rows
