"""The ways in which a relocation can fail. `explain` has the words, and is loaded only when one does."""

from typing import Final

from asmx.diagnostics import Problem
from asmx.elf.model import Link, Piece

NONE: Final = 0
UNKNOWN_TYPE: Final = 1
OUTSIDE_SECTION: Final = 2
UNDEFINED: Final = 3
DISCARDED: Final = 4
NOT_LOADED: Final = 5
THREAD_LOCAL_MISMATCH: Final = 6
THREAD_OFFSET_UNKNOWN: Final = 7
FIXED_ADDRESS: Final = 8
ABSOLUTE: Final = 9
DISTANCE_TO_IMPORT: Final = 10
CANNOT_COPY: Final = 11
OUT_OF_RANGE: Final = 12
MISALIGNED: Final = 13

_MAX_FAULTS: Final = 500


def report(link: Link, fault: int, piece: Piece, row: int, value: int = 0) -> None:
    from asmx.elf.explain import relocation_fault

    link.report.add(relocation_fault(link, fault, piece, row, value))
    # The report counts equal errors once, but each takes a search of the symbols to explain.
    link.fault_count += 1
    if link.fault_count == _MAX_FAULTS:
        link.report.raise_errors()


def too_large(link: Link) -> Problem:
    pieces = [piece for output in link.outputs for piece in output.pieces]
    largest = max(pieces, key=lambda piece: piece.section.size + piece.section.alignment)
    section = largest.section
    return Problem(
        "the program is larger than the limit of 2 GiB of contents and 64 TiB of zeroed memory",
        f"its largest part is `{section.name}` of `{largest.unit.source.name}`: "
        f"{section.size:,} bytes, aligned to {section.alignment:,}",
    )
