"""Gives the DWARF writers the places of the rows that they describe."""

from librt.vecs import vec
from mypy_extensions import i32, i64

from asmx.backends.x86_64.layout import Layout
from asmx.backends.x86_64.object_symbols import ObjectSymbols
from asmx.diagnostics import Problem
from asmx.elf.dwarf.frames import add_unwind_tables
from asmx.elf.dwarf.output import Places, Unit
from asmx.ir.program import INSTRUCTION, SECTION
from asmx.ir.sources import NOWHERE


def add_dwarf(layout: Layout, symbols: ObjectSymbols, debug: bool) -> None:
    unit = Unit(layout.program, symbols.target, symbols.number, symbols.of_section, layout.fail)
    if len(layout.unwind_rows):
        add_unwind_tables(unit, _places(layout, layout.unwind_rows))
    try:
        if len(layout.line_rows) or (layout.program.line_files and not unit.has_contents(".debug_line")):
            _add_stated_lines(layout, unit)
        elif debug and not unit.has_contents(".debug_info"):
            _add_written_lines(layout, unit)
    except Problem as problem:
        layout.fail_at(NOWHERE, problem)


def _add_stated_lines(layout: Layout, unit: Unit) -> None:
    from asmx.elf.dwarf.lines import LineTable

    places = Places()
    for entry in layout.line_rows:
        row = layout.line_anchor(i64(entry))
        stream = layout.stream_of(row)
        places.add(i64(entry), stream.number + 1, layout.offset(stream, row))
    lines = LineTable(unit)
    lines.add_stated(places)
    if unit.has_contents(".debug_info") or not lines.sequences:
        lines.write()
    else:
        from asmx.elf.dwarf.info import add_debug_info

        add_debug_info(unit, lines)


def _add_written_lines(layout: Layout, unit: Unit) -> None:
    from asmx.elf.dwarf.info import add_debug_info
    from asmx.elf.dwarf.lines import LineTable

    program = layout.program
    places = Places()
    pieces = vec[i64]([0] * len(layout.streams))
    stream = layout.streams[0]
    for row in range(len(program.row_statement)):
        kind = program.template(row).kind
        if kind == SECTION:
            stream = layout.streams[program.addend(row)]
        elif kind == INSTRUCTION and stream.executable and program.row_position[row] != NOWHERE:
            piece = pieces[stream.number] = stream.pieces_before(row, pieces[stream.number])
            places.add(row, stream.number + 1, layout.row_at.get(row) + stream.shift[piece])
    lines = LineTable(unit)
    lines.add_written(places)
    add_debug_info(unit, lines)


def _places(layout: Layout, rows: vec[i32]) -> Places:
    places = Places()
    for row in rows:
        stream = layout.stream_of(i64(row))
        places.add(i64(row), stream.number + 1, layout.offset(stream, i64(row)))
    return places
