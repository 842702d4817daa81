"""The numbers of Linux's system calls on x86-64 and on AArch64. `system_calls.tsv` explains the fields."""

from functools import cache
from typing import NamedTuple

from asmx.resources import read_resource


class SystemCall(NamedTuple):
    name: str
    number: int
    argument_count: int
    aarch64_name: str
    aarch64_number: int
    recipe: str


@cache
def system_calls() -> dict[int, SystemCall]:
    """By their numbers on x86-64."""
    table: dict[int, SystemCall] = {}
    for line in read_resource("isa/system_calls.tsv").decode().splitlines():
        if not line.startswith("#"):
            name, number, count, other, other_number, recipe = line.split("\t")
            table[int(number)] = SystemCall(name, int(number), int(count), other, int(other_number), recipe)
    return table


def system_call_named(name: str) -> SystemCall:
    return next(call for call in system_calls().values() if call.name == name)
