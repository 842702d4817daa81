"""Algebraic rules."""

from typing import TYPE_CHECKING

from asmx.ir.portable.model import Value
from asmx.ir.portable.ops import Op
from asmx.ir.portable.types import Type

if TYPE_CHECKING:
    from asmx.ir.portable.expressions import Expressions


def simplify(
    b: "Expressions", op: Op, type: Type, args: list[Value], number: int, numbers: list[int] | None
) -> Value | None:
    return None
