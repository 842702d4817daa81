"""Decides the sizes of pieces. Jumps start short, and grow when their target is out of reach.

With alignments between jumps there can be several good results. We make GNU as's passes, with its
estimates of where later labels will be, so that we arrive at the same one.
"""

from typing import Final

from librt.vecs import vec
from mypy_extensions import i32, i64

from asmx.backends.x86_64.chains import follow_chains
from asmx.backends.x86_64.layout import (
    ABSOLUTE,
    COUNTED_FILL,
    DERIVED,
    FAR_JUMP,
    GAP,
    LONG_JUMP,
    MAX_CONTENTS,
    MAX_RESERVED,
    PADDING,
    SHORT_JUMP,
    Layout,
    Stream,
)
from asmx.backends.x86_64.terms import BEFORE_RELAXING, WHILE_RELAXING, Evaluator
from asmx.backends.x86_64.values import too_large
from asmx.diagnostics import Problem
from asmx.elf.dwarf.leb128 import leb128_size

_MAX_PASSES: Final = 100
_USUAL_PASSES: Final = 12  # compiled code settles within these
_MAX_REACH: Final = 1 << 30
_SETTLED: Final = -1


def relax(layout: Layout) -> None:
    """Sections whose sizes rest on Terms come last, since those may measure other sections."""
    evaluator = Evaluator(layout, BEFORE_RELAXING) if layout.program.symbols.terms else None
    waiting: list[Stream] = []
    for stream in layout.streams:
        if len(stream.kind):
            _start(layout, stream, evaluator)
            if stream.waits_for_terms:
                waiting.append(stream)
            else:
                _settle(layout, [stream])
    if len(layout.line_rows):
        _number_views(layout)
    if waiting:
        _settle(layout, waiting)
    _check_total_size(layout)


def _start(layout: Layout, stream: Stream, evaluator: Evaluator | None) -> None:
    count = len(stream.kind)
    stream.goal = vec[i32]([0] * count)
    stream.reach = vec[i32]([0] * count)
    shift = stream.shift
    old_start: i64 = 0
    for piece in range(count):
        size = shift[piece + 1] - old_start
        old_start = shift[piece + 1]
        kind = i64(stream.kind[piece])
        if kind == SHORT_JUMP and not _aim(layout, stream, piece, size, evaluator):
            stream.kind[piece] = FAR_JUMP
            size = stream.patterns[piece].length
        elif kind == PADDING:
            size = layout.padding(stream, piece, stream.address(piece))
        shift[piece + 1] = shift[piece] + size


def _aim(layout: Layout, stream: Stream, piece: i64, size: i64, evaluator: Evaluator | None) -> bool:
    """Finds the target of a jump, if that is in its section for certain."""
    program = layout.program
    row = i64(stream.row[piece])
    symbol = program.symbol(row)
    reach = int(program.addend(row))
    if evaluator is not None and layout.symbol_section[symbol] == DERIVED:
        value = evaluator.of_symbol(symbol, i64(program.row_position[row]))
        if value is None or value.minus != 0:
            return False
        symbol = value.plus
        reach += value.number
    slot = stream.patterns[piece].slot
    assert slot is not None
    section = i64(layout.symbol_section[symbol])
    if layout.flat and section == ABSOLUTE:
        reach -= int(stream.origin)
    elif section != stream.number or not layout.jumps_directly(symbol, slot.through_plt):
        return False
    reach += int(layout.symbol_at[symbol]) - int(i64(stream.at[piece]) + size)
    if not -_MAX_REACH < reach < _MAX_REACH or not (slot.plain or slot.through_plt):
        return False
    stream.goal[piece] = layout.symbol_piece[symbol]
    stream.reach[piece] = reach
    return True


def _settle(layout: Layout, streams: list[Stream]) -> None:
    row: i64 = _SETTLED
    for number in range(1, _MAX_PASSES):
        evaluator = Evaluator(layout, WHILE_RELAXING) if streams[0].waits_for_terms else None
        row = _SETTLED
        for stream in streams:
            changed = _make_pass(layout, stream, evaluator, number > _USUAL_PASSES)
            if changed != _SETTLED:
                row = changed
                if number % _USUAL_PASSES == 0 and not follow_chains(layout, stream):
                    layout.abort(row, _unsettled())
        if row == _SETTLED:
            return
        if evaluator is not None and len(layout.line_rows):
            _number_views(layout)
    layout.abort(row, _unsettled())


def _unsettled() -> Problem:
    return Problem("the size of this does not settle: it keeps moving the labels that it depends on")


def _make_pass(layout: Layout, stream: Stream, evaluator: Evaluator | None, late: bool) -> i64:
    """Returns the first row whose size changed."""
    kinds, shift, region, goals, reach = stream.kind, stream.shift, stream.region, stream.goal, stream.reach
    changed: i64 = _SETTLED
    stretch: i64 = 0
    for piece in range(len(kinds)):
        kind = i64(kinds[piece])
        old_size = shift[piece + 1] + stretch - shift[piece]
        size = old_size
        if kind == SHORT_JUMP:
            goal = i64(goals[piece])
            distance = i64(reach[piece]) + shift[goal] - shift[piece]
            if goal > piece and stretch != 0:
                # The target has yet to move, unless an alignment on the way takes up the stretch.
                if stretch < 0 or region[goal] == region[piece]:
                    distance += stretch
                elif distance < 0:
                    distance = 0
            if distance < -128 or distance > 127:
                kinds[piece] = LONG_JUMP
                size = stream.patterns[piece].length
        elif kind == PADDING:
            size = layout.padding(stream, piece, stream.address(piece))
        elif kind > PADDING and evaluator is not None:
            stream.cursor, stream.stretch = piece, stretch
            size = _size_by_term(layout, stream, piece, evaluator)
            if late and kind != COUNTED_FILL:
                size = max(size, old_size)  # a number may be padded, which ends any swinging
        if size != old_size:
            stretch += size - old_size
            if changed == _SETTLED:
                changed = i64(stream.row[piece])
        shift[piece + 1] += stretch
    stream.stretch = 0
    return changed


def _size_by_term(layout: Layout, stream: Stream, piece: i64, evaluator: Evaluator) -> i64:
    """What is wrong with a value may pass as the layout settles, so it is reported only afterwards."""
    row = i64(stream.row[piece])
    template = layout.program.template(row)
    try:
        number = evaluator.number(row, 0)
    except Problem:
        number = 0
    if stream.kind[piece] != COUNTED_FILL:
        return leb128_size(number, template.detail == "s")
    room = MAX_RESERVED - stream.shift[piece]
    return number * template.size if template.size > 0 and 0 < number <= room // template.size else 0


def _number_views(layout: Layout) -> None:
    """A view tells apart the LINE rows at one address: it counts the ones before."""
    program = layout.program
    offsets = vec[i64]([-1] * len(layout.streams))
    views = vec[i64]([0] * len(layout.streams))
    for entry in layout.line_rows:
        row = i64(entry)
        anchor = layout.line_anchor(row)
        stream = layout.stream_of(anchor)
        offset, symbol = layout.offset(stream, anchor), program.symbol(row, 4)
        restarts = offset != offsets[stream.number] or (symbol == 0 and program.addend(row, 4) == -1)
        views[stream.number] = 0 if restarts else views[stream.number] + 1
        offsets[stream.number] = offset
        if symbol != 0:
            layout.define(symbol, ABSOLUTE, 0, views[stream.number])


def _check_total_size(layout: Layout) -> None:
    total: i64 = 0
    for stream in layout.streams:
        if stream.zeroed:
            continue
        total += stream.size()
        if total > MAX_CONTENTS:
            row = len(layout.program.row_statement) - 1
            largest: i64 = 0
            for piece in range(len(stream.kind)):
                if stream.kind[piece] > GAP and stream.piece_size(piece) > largest:
                    row, largest = i64(stream.row[piece]), stream.piece_size(piece)
            layout.abort(row, too_large(stream))
