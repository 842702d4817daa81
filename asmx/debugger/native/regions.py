"""The memory map of a process."""

from typing import Final

from asmx.debugger.core import Region

PAGE: Final = 4096
PROGRAM: Final = "program"


def regions_of(process: int) -> list[Region]:
    """A region is named by its file's path, or as the kernel names it: `[stack]`."""
    regions = []
    with open(f"/proc/{process}/maps", errors="replace") as file:
        for line in file:
            span, permissions, _, _, _, *name = line.rstrip("\n").split(maxsplit=5)
            start, end = (int(each, 16) for each in span.split("-"))
            regions.append(Region("".join(name), start, end, permissions))
    return regions


def region_at(regions: list[Region], address: int) -> Region | None:
    return next((region for region in regions if region.start <= address < region.end), None)


def is_program(region: Region) -> bool:
    """The program runs from a file in memory."""
    return region.name.startswith("/memfd:")


def short_name(region: Region) -> str:
    return PROGRAM if is_program(region) else region.name.rpartition("/")[2].strip("[]") or "anonymous"
