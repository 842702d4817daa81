"""Splits the vector operations that a machine lacks into operations on lanes."""

from collections.abc import Callable
from typing import Final

from asmx.ir.portable import ops
from asmx.ir.portable.compounds import expand_compounds
from asmx.ir.portable.halves import halve_vectors, uses_vectors
from asmx.ir.portable.model import Function, Module, Value
from asmx.ir.portable.passes import remove_dead_code
from asmx.ir.portable.rewriting import Rewriter
from asmx.ir.portable.types import I1, I32, I64, VOID

_MOVES: Final = (ops.EXTRACT, ops.INSERT, ops.SPLAT, ops.BITCAST)


def split_vectors(module: Module, keep: Callable[[Value], bool]) -> None:
    """Leaves no value wider than 128 bits, and no pure vector op that `keep` refuses.

    It is not asked about extract, insert, splat, bitcast, or a select on an i1: a machine must have those.
    """
    for function in module.functions:
        halve_vectors(function)
        expand_compounds(function)
        if uses_vectors(function):
            _Scalarizer(function, keep).run()
            remove_dead_code(function)


class _Scalarizer(Rewriter):
    def __init__(self, function: Function, keep: Callable[[Value], bool]) -> None:
        super().__init__(function)
        self.keep = keep
        self.table: Value | None = None

    def rewrite(self, value: Value) -> Value | None:
        op = value.op
        if op.kind != ops.PURE or not value.args[0].type.is_vector or op in _MOVES or self.keep(value):
            return value
        source = value.args[0]
        if op is ops.SIGN_MASK:
            result = self.const(I32, 0)
            for lane in range(source.type.lanes):
                sign = self.resize(self.lshr(self.extract(source, lane), source.type.lane_bits - 1), I32)
                result = self.or_(result, self.shl(sign, lane))
            return result
        if op is ops.PERMUTE:
            self.emit(ops.STORE, VOID, [self._table(), source])
        result = self.const(value.type, 0)
        for lane in range(value.type.lanes):
            result = self.insert(result, lane, self._lane(value, lane))
        return result

    def _lane(self, value: Value, lane: int) -> Value:
        op, type = value.op, value.type.lane
        if op is ops.SHUFFLE:
            side, lane = divmod(value.numbers[lane], value.args[0].type.lanes)
            return self.extract(value.args[side], lane)
        args = [self.extract(arg, lane) for arg in value.args]
        if op is ops.PERMUTE:
            index = self.zext(self.and_(args[1], value.type.lanes - 1), I64)
            return self.emit(
                ops.LOAD, type, [self.add(self._table(), self.shl(index, type.size.bit_length() - 1))]
            )
        if op is ops.SELECT:
            args[0] = self.slt(args[0], 0)
        return self.sext(self.pure(op, I1, args), type) if op.compares else self.pure(op, type, args)

    def _table(self) -> Value:
        if self.table is None:
            self.table = self.function.new_value(ops.SLOT, I64, [], 16)
            self.function.slots.append(self.table)
        return self.table
