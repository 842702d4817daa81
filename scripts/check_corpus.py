#!/usr/bin/env python3
"""Checks that the `.text` of PREFIX.asmx, and of PREFIX.s, equals what GNU as makes of PREFIX.s."""

import argparse
import sys
from pathlib import Path

sys.path.append(str(Path(__file__).resolve().parents[1]))

from asmx.backends.x86_64.assembler import assemble
from tests.support.loading import load_file
from tests.support.object_comparison import gas_object, section_bytes


def difference(path: str, expected: bytes) -> str:
    """Describes the first byte that differs, if one does."""
    assembly = assemble(load_file(path))
    number = [section.name for section in assembly.object.sections].index(".text")
    ours = assembly.object.sections[number].data
    if ours == expected:
        return ""
    common = min(len(ours), len(expected))
    offset = next((at for at in range(common) if ours[at] != expected[at]), common)
    row = assembly.row_at(number, offset)
    if row is None:
        return f"ours ends at {offset:#x}, and that of GNU as at {len(expected):#x}"
    start = assembly.place(row)[1]
    location = assembly.program.sources.locate(assembly.program.row_position[row])
    return (
        f"line {location.line}, {location.text.strip()}: ours is {assembly.row_bytes(row).hex(' ')}, "
        f"and GNU as has {expected[start : start + 15].hex(' ')}"
    )


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("prefixes", nargs="+", metavar="PREFIX")
    failed = False
    for prefix in parser.parse_args().prefixes:
        expected = section_bytes(gas_object(Path(f"{prefix}.s").read_text()))[".text"]
        for path in (f"{prefix}.asmx", f"{prefix}.s"):
            found = difference(path, expected)
            print(f"{path}: {found or f'{len(expected)} bytes, equal'}", flush=True)
            failed = failed or bool(found)
    return int(failed)


if __name__ == "__main__":
    sys.exit(main())
