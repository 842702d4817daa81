"""Makes 32-bit phis of those that carry only 32 bits, as most do in lifted code.

gcc would otherwise keep extending and cutting a loop's counter, and not see that it counts.
"""

from asmx.ir.portable import ops
from asmx.ir.portable.expressions import Expressions
from asmx.ir.portable.model import Function, Value
from asmx.ir.portable.types import I32, I64


def narrow_phis(function: Function) -> None:
    """Simplifying then removes the conversions that it leaves."""
    phis = [phi for block in function.blocks for phi in block.phis if phi.type is I64]
    narrow = _zero_extended(phis) | _only_truncated(function, phis) if phis else set()
    if not narrow:
        return
    b = Expressions(function, function.blocks[0])
    for block in function.blocks:
        extensions: list[Value] = []
        for index, phi in enumerate(block.phis):
            if phi in narrow:
                block.phis[index] = function.new_value(ops.PHI, I32, phi.args)
                phi.op, phi.args = ops.ZEXT, [block.phis[index]]
                extensions.append(phi)
        block.instructions[:0] = extensions
    for block in function.blocks:
        for phi in block.phis:
            if phi.type is I32 and phi.args[0].type is I64:
                for index, source in enumerate(block.predecessors):
                    terminator = source.instructions.pop()
                    b.block, b.known = source, {}
                    phi.args[index] = b.trunc(phi.args[index], I32)
                    phi.name = phi.name or phi.args[index].name
                    source.instructions.append(terminator)


def _is_small(value: Value) -> bool:
    return value.op is ops.ZEXT or (value.op is ops.CONST and value.number <= I32.mask)


def _zero_extended(phis: list[Value]) -> set[Value]:
    users: dict[Value, list[Value]] = {}
    for phi in phis:
        for arg in phi.args:
            if arg.op is ops.PHI:
                users.setdefault(arg, []).append(phi)
    narrow = set(phis)
    work = [phi for phi in phis if not all(arg.op is ops.PHI or _is_small(arg) for arg in phi.args)]
    while work:
        phi = work.pop()
        if phi in narrow:
            narrow.remove(phi)
            work += users.get(phi, [])
    return narrow


def _only_truncated(function: Function, phis: list[Value]) -> set[Value]:
    narrow = set(phis)
    values = [value for value in function.instructions() if value.op is not ops.TRUNC]
    while values:
        for arg in values.pop().args:
            if arg in narrow:
                narrow.remove(arg)
                values.append(arg)
    return narrow
