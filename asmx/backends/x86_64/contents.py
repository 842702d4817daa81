"""Joins each section's stream and pieces into its bytes, and fills the fields that waited for symbols."""

from typing import Final

from librt.strings import BytesWriter, read_i64_le, write_i64_le
from mypy_extensions import i64

from asmx.backends.x86_64.layout import (
    COUNTED_FILL,
    FAR_JUMP,
    GAP,
    MAX_RESERVED,
    PADDING,
    SHORT_JUMP,
    Layout,
    Stream,
)
from asmx.backends.x86_64.padding import write_nops
from asmx.backends.x86_64.patterns import store
from asmx.backends.x86_64.references import Resolver
from asmx.backends.x86_64.values import check_fill, not_zero, write_fill
from asmx.diagnostics import Problem
from asmx.elf.dwarf.leb128 import write_leb128

_NOP: Final = 0x90
_LONG_RUN: Final = 256


def section_bytes(layout: Layout, stream: Stream, resolver: Resolver) -> bytes:
    """A zeroed section has none; it is only checked."""
    if stream.zeroed:
        _check_zeros(layout, stream, resolver)
        return b""
    code = _join(layout, stream, resolver) if len(stream.kind) else stream.code
    piece: i64 = 0
    for reference in range(len(stream.reference_row)):
        row = i64(stream.reference_row[reference])
        piece = stream.pieces_before(row, piece)
        start = layout.row_at.get(row) + stream.shift[piece]
        resolver.resolve(stream, code, row, stream.reference_slots[reference], start)
    return code.getvalue()


def _join(layout: Layout, stream: Stream, resolver: Resolver) -> BytesWriter:
    known = stream.take_bytes()
    code = BytesWriter()
    copied: i64 = 0
    for piece in range(len(stream.kind)):
        _copy(code, known, copied, i64(stream.at[piece]))
        copied = i64(stream.at[piece])
        if stream.kind[piece] < GAP:
            _write_jump(stream, piece, code, resolver)
        elif stream.kind[piece] == PADDING:
            fill = layout.program.addend(i64(stream.row[piece]), 1)
            if stream.executable and (fill == -1 or fill == _NOP):
                write_nops(code, stream.piece_size(piece))
            else:
                write_fill(code, stream.piece_size(piece), 1, 0 if fill == -1 else fill)
        else:
            _write_by_term(layout, stream, piece, code, resolver)
    _copy(code, known, copied, stream.absent)
    return code


def _copy(code: BytesWriter, source: bytes, start: i64, end: i64) -> None:
    if end - start > _LONG_RUN:
        code.write(source[start:end])
        return
    length = len(code) + end - start
    for at in range(start, end, 8):
        write_i64_le(code, read_i64_le(source, at))
    code.truncate(length)


def _write_jump(stream: Stream, piece: i64, code: BytesWriter, resolver: Resolver) -> None:
    kind = i64(stream.kind[piece])
    long = stream.patterns[piece]
    short = long.short
    assert short is not None
    pattern = short if kind == SHORT_JUMP else long
    slot = pattern.slot
    assert slot is not None
    start = len(code)
    pattern.write(code)
    if kind == FAR_JUMP:
        resolver.resolve(stream, code, i64(stream.row[piece]), slot, start)
    else:
        growth = pattern.length - short.length
        store(code, start + slot.offset, slot.size, stream.distance(piece) - growth)


def _write_by_term(layout: Layout, stream: Stream, piece: i64, code: BytesWriter, resolver: Resolver) -> None:
    row = i64(stream.row[piece])
    template = layout.program.template(row)
    try:
        if stream.kind[piece] == COUNTED_FILL:
            value = _checked_fill(layout, stream, piece, resolver)
            write_fill(code, stream.piece_size(piece) // max(template.size, 1), template.size, value)
        else:
            number = resolver.evaluator().number(row, 0)
            write_leb128(code, number, template.detail == "s", stream.piece_size(piece))
    except Problem as problem:
        layout.fail(row, problem)
        write_fill(code, stream.piece_size(piece), 1, 0)


def _checked_fill(layout: Layout, stream: Stream, piece: i64, resolver: Resolver) -> i64:
    """Returns the value to fill with."""
    row = i64(stream.row[piece])
    count, value = resolver.evaluator().number(row, 0), resolver.evaluator().number(row, 1)
    check_fill(stream, count, layout.program.template(row).size, value, MAX_RESERVED - stream.shift[piece])
    return value


def _check_zeros(layout: Layout, stream: Stream, resolver: Resolver) -> None:
    for row in stream.reference_row:
        layout.fail(i64(row), not_zero(stream))
    for piece in range(len(stream.kind)):
        kind, piece_row = i64(stream.kind[piece]), i64(stream.row[piece])
        try:
            if kind == COUNTED_FILL:
                _checked_fill(layout, stream, piece, resolver)
            elif kind != GAP and (kind != PADDING or layout.program.addend(piece_row, 1) > 0):
                raise not_zero(stream)
        except Problem as problem:
            layout.fail(piece_row, problem)
    known = stream.code.getvalue()
    if known.count(0) < len(known):
        for first, end in layout.runs(stream):
            for suspect in range(first, end):
                if any(known[layout.row_at.get(suspect) : layout.row_at.get(suspect + 1)]):
                    layout.fail(suspect, not_zero(stream))
