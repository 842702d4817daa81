"""Finds the call that led from the program into a library, through the library's unwind tables."""

import struct
from bisect import bisect_right
from collections.abc import Callable, Mapping
from io import BytesIO
from typing import Any, Final, NamedTuple

from asmx.debugger.core import Region
from asmx.debugger.native.code_map import CodeMap, Row
from asmx.debugger.native.regions import PAGE, is_program, region_at
from asmx.elf.unwinding import INDEX_HEADER

_DWARF_REGISTERS: Final = (
    "rax", "rdx", "rcx", "rbx", "rsi", "rdi", "rbp", "rsp", "r8", "r9", "r10", "r11", "r12", "r13",
    "r14", "r15", "rip",
)  # fmt: skip
_MAX_FRAMES: Final = 64
_INDEX_START: Final = 12


class Stopped(NamedTuple):
    """A process at rest, as far as it can be seen."""

    pid: int
    registers: Mapping[str, int]
    regions: list[Region]
    read: Callable[[int, int], bytes]

    def word(self, address: int) -> int:
        return int.from_bytes(self.read(address, 8), "little")


class Frame(NamedTuple):
    row: Row
    registers: Mapping[str, int]


def own_frame(code_map: CodeMap, process: Stopped) -> Frame | None:
    """The innermost frame whose code has source."""
    registers = dict(process.registers)
    if row := code_map.row_at(registers["rip"]):
        return Frame(row, registers)
    for depth in range(_MAX_FRAMES):
        rules = _rules(process, registers["rip"] - (depth > 0))
        if rules is not None and rules["cfa"].expr is None:
            top = registers[_DWARF_REGISTERS[rules["cfa"].reg]] + rules["cfa"].offset
            for number, name in enumerate(_DWARF_REGISTERS):
                if number in rules and rules[number].type == "OFFSET":
                    registers[name] = process.word(top + rules[number].arg)
            registers["rsp"] = top
        elif depth == 0:  # a stub, or a call to nowhere: nothing has been pushed yet
            registers |= {"rip": process.word(registers["rsp"]), "rsp": registers["rsp"] + 8}
        else:
            return None
        if row := code_map.call_before(registers["rip"]):
            return Frame(row, registers)
    return None


def _rules(process: Stopped, address: int) -> Any:
    """The row of the unwind table for an address, if its file has one."""
    from elftools.common.exceptions import DWARFError, ELFError
    from elftools.elf.elffile import ELFFile

    region = region_at(process.regions, address)
    if region is None or not region.name.startswith("/") or "x" not in region.permissions:
        return None
    base = min(each.start for each in process.regions if each.name == region.name)
    path = f"/proc/{process.pid}/exe" if is_program(region) else region.name
    try:
        with open(path, "rb") as file:
            elf = ELFFile(file)
            linked_base = next(elf.iter_segments("PT_LOAD"))["p_vaddr"] // PAGE * PAGE
            return _table_row(elf, address - base + linked_base)
    except (OSError, ELFError, DWARFError):
        return None


def _table_row(elf: Any, address: int) -> Any:
    from elftools.dwarf.callframe import CallFrameInfo
    from elftools.dwarf.structs import DWARFStructs

    index, frames = elf.get_section_by_name(".eh_frame_hdr"), elf.get_section_by_name(".eh_frame")
    if index is None or frames is None or not index.data().startswith(INDEX_HEADER):
        return None
    pairs = list(struct.iter_unpack("<ii", index.data()[_INDEX_START:]))
    found = bisect_right(pairs, address - index["sh_addr"], key=lambda pair: pair[0]) - 1
    if found < 0:
        return None
    structs = DWARFStructs(little_endian=True, dwarf_format=32, address_size=8)
    table = CallFrameInfo(BytesIO(frames.data()), frames["sh_size"], frames["sh_addr"], structs, True)
    # The public way parses every entry, which for libc takes a second.
    entry = table._parse_entry_at(index["sh_addr"] + pairs[found][1] - frames["sh_addr"])
    if address >= entry["initial_location"] + entry["address_range"]:
        return None
    return next((row for row in reversed(entry.get_decoded().table) if row["pc"] <= address), None)
