"""Operations that neither machine has, written with ones that both have."""

from typing import Final

from asmx.ir.portable import ops
from asmx.ir.portable.model import Function, Value
from asmx.ir.portable.ops import Op
from asmx.ir.portable.rewriting import Rewriter
from asmx.ir.portable.types import I32, I64

# The comparison, and whether the left operand is the result when it holds.
_EXTREMES: Final = {
    ops.UMIN: (ops.ULT, True),
    ops.UMAX: (ops.ULT, False),
    ops.SMIN: (ops.SLT, True),
    ops.SMAX: (ops.SLT, False),
}
_SATURATING: Final = {
    ops.UADD_SAT: ops.ADD,
    ops.USUB_SAT: ops.SUB,
    ops.SADD_SAT: ops.ADD,
    ops.SSUB_SAT: ops.SUB,
}
_SIGNED: Final = frozenset([ops.SDIV, ops.SREM, ops.ASHR, ops.SMULH, ops.SADD_SAT, ops.SSUB_SAT])
_SHIFTS: Final = frozenset([ops.SHL, ops.LSHR, ops.ASHR, ops.ROTL])
_COUNTS: Final = frozenset([ops.CLZ, ops.CTZ, ops.POPCOUNT, ops.BSWAP])
# Each is expanded for scalars narrower than this many bits.
_LEAST_WIDTH: Final = (
    dict.fromkeys([ops.UDIV, ops.UREM, ops.SDIV, ops.SREM, *_SHIFTS, *_COUNTS, *_SATURATING], 32)
    | dict.fromkeys([ops.UMULH, ops.SMULH], 64)
    | dict.fromkeys(_EXTREMES, 128)
)


def expand(function: Function) -> None:
    if any(_needs_expansion(value) for value in function.instructions()):
        _Expander(function).run()


def _needs_expansion(value: Value) -> bool:
    op, type = value.op, value.type
    if op not in _LEAST_WIDTH:
        return False
    if type.is_vector:
        return op is ops.ROTL or (op in _EXTREMES and type.lane_bits == 64)
    return type.bits < _LEAST_WIDTH[op] and not (op is ops.SHL and value.args[1].op is ops.CONST)


class _Expander(Rewriter):
    def rewrite(self, value: Value) -> Value | None:
        if not _needs_expansion(value):
            return value
        op, args = value.op, value.args
        if op in _EXTREMES:
            return self._extreme(op, args[0], args[1])
        if value.type.is_vector:
            return self.or_(self.shl(args[0], args[1]), self.lshr(args[0], self.neg(args[1])))
        return self.trunc(self._widened(op, args, value.type.bits), value.type)

    def _extreme(self, op: Op, left: Value, right: Value) -> Value:
        comparison, takes_left = _EXTREMES[op]
        less = self.binary(comparison, left, right)
        return self.select(less, left, right) if takes_left else self.select(less, right, left)

    def _widened(self, op: Op, args: list[Value], width: int) -> Value:
        """A wider value whose low bits are the result."""
        extension = ops.SEXT if op in _SIGNED else ops.ZEXT
        type = I64 if width == 32 else I32
        left = self.convert(extension, args[0], type)
        if op in _COUNTS:
            return self._count(op, left, width)
        right = self.convert(extension, args[1], type)
        if op is ops.UMULH or op is ops.SMULH:
            return self.lshr(self.mul(left, right), width)
        if op in _SATURATING:
            least = -(1 << width - 1) if op in _SIGNED else 0
            exact = self.binary(_SATURATING[op], left, right)
            raised = self._extreme(ops.SMAX, exact, self.const(type, least))
            return self._extreme(ops.SMIN, raised, self.const(type, least + (1 << width) - 1))
        if op in _SHIFTS:
            right = self.and_(right, width - 1)
        if op is ops.ROTL:
            shifted = self.shl(left, right)
            return self.or_(shifted, self.lshr(shifted, width))
        return self.binary(op, left, right)

    def _count(self, op: Op, value: Value, width: int) -> Value:
        if op is ops.CLZ:
            return self.sub(self.unary(op, value), 32 - width)
        if op is ops.CTZ:
            return self.unary(op, self.or_(value, 1 << width))
        return self.lshr(self.unary(op, value), 16) if op is ops.BSWAP else self.unary(op, value)
