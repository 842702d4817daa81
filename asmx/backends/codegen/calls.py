"""Where a calling convention puts arguments and results."""

from asmx.backends.codegen.machine import Convention
from asmx.ir.arithmetic import align_up
from asmx.ir.portable.types import I64, Type


class Placement:
    """By the index of each value, either its register or its offset on the stack."""

    def __init__(self, types: list[Type]) -> None:
        self.types = types
        self.registers: dict[int, int] = {}
        self.offsets: dict[int, int] = {}
        self.stack_size = 0


def place_arguments(convention: Convention, types: list[Type]) -> Placement:
    return _place(convention.arguments, types, convention.positional, convention.shadow_space)


def place_results(convention: Convention, types: list[Type]) -> Placement:
    if convention.unmixed_results and len(set(types)) > 1:
        types = [I64] * len(types)
    return _place(convention.results, types, False, 0)


def _place(
    registers: tuple[list[int], list[int]], types: list[Type], positional: bool, start: int
) -> Placement:
    placement = Placement(types)
    placement.stack_size = start
    taken = [0, 0]
    for index, type in enumerate(types):
        kind = int(type.is_vector or type.is_float)
        choices = registers[1] if kind else registers[0]
        turn = index if positional else taken[kind]
        taken[kind] += 1
        if turn < len(choices):
            placement.registers[index] = choices[turn]
        else:
            size = max(8, type.size)
            placement.offsets[index] = align_up(placement.stack_size, size)
            placement.stack_size = placement.offsets[index] + size
    return placement
