"""Holds each 256-bit value as two halves, for machines whose vector registers have 128 bits."""

from asmx.ir.portable import ops
from asmx.ir.portable.model import Function, Signature, Value
from asmx.ir.portable.rewriting import Rewriter
from asmx.ir.portable.types import VOID, Type, vector


def _is_wide(type: Type) -> bool:
    return type.bits > 128


def _half(type: Type) -> Type:
    return vector(type.lane, type.lanes // 2)


def _split_types(types: list[Type]) -> list[Type]:
    return [part for type in types for part in ([_half(type)] * 2 if _is_wide(type) else [type])]


def _split_signature(signature: Signature) -> Signature:
    parameters, results = _split_types(signature.parameters), _split_types(signature.results)
    return Signature(parameters, results, signature.convention, signature.variadic, signature.returns_twice)


def halve_vectors(function: Function) -> None:
    signatures = [value.signature for value in function.instructions() if value.signature]
    passed = [type for each in [function.signature, *signatures] for type in each.parameters + each.results]
    if any(map(_is_wide, passed)) or uses_vectors(function, 256):
        _Halver(function).run()


def uses_vectors(function: Function, least_bits: int = 0) -> bool:
    for block in function.blocks:
        for value in block.phis + block.instructions:
            for each in [value, *value.args]:
                if each.type.is_vector and each.type.bits >= least_bits:
                    return True
    return False


class _Halver(Rewriter):
    def __init__(self, function: Function) -> None:
        super().__init__(function)
        self.halves: dict[int, list[Value]] = {}
        self.result_types: list[Type] = []  # of the latest call, as they were

    def run(self) -> None:
        function = self.function
        function.signature = _split_signature(function.signature)
        function.parameters = self._split_definitions(function.parameters)
        for number, parameter in enumerate(function.parameters):
            parameter.number = number
        wide_phis = [phi for block in function.blocks for phi in block.phis if _is_wide(phi.type)]
        for block in function.blocks:
            block.phis = self._split_definitions(block.phis)
        super().run()
        for phi in wide_phis:
            for side, half in enumerate(self.halves[phi.id]):
                half.args = [self._parts(arg)[side] for arg in phi.args]

    def _split_definitions(self, values: list[Value]) -> list[Value]:
        for value in values:
            if _is_wide(value.type):
                self.halves[value.id] = [
                    self.function.new_value(value.op, _half(value.type), []) for _ in "lh"
                ]
        return [part for value in values for part in self._parts(value)]

    def _parts(self, value: Value) -> list[Value]:
        if not _is_wide(value.type):
            return [value]
        if value.op is ops.CONST:
            high, low = divmod(value.number, 1 << 128)
            return [self.function.constant(_half(value.type), bits) for bits in (low, high)]
        return self.halves[value.id]

    def rewrite(self, value: Value) -> Value | None:
        op = value.op
        if value.signature is not None:
            self.result_types = value.signature.results
            value.signature = _split_signature(value.signature)
        if value.signature is not None or op is ops.RETURN:
            value.args = [part for arg in value.args for part in self._parts(arg)]
            return value
        if op is ops.RESULT:
            value.number = len(_split_types(self.result_types[: value.number]))
        if not _is_wide(value.type) and not any(_is_wide(arg.type) for arg in value.args):
            return value
        parts = self._split(value)
        if _is_wide(value.type):
            self.halves[value.id] = parts
            return None
        if len(parts) == 2:
            return self.shuffle(parts[0], parts[1], list(range(value.type.lanes)))
        return parts[0] if parts else None

    def _split(self, value: Value) -> list[Value]:
        op, args, number = value.op, value.args, value.number
        if op is ops.STORE:
            for side, part in enumerate(self._parts(args[1])):
                self.emit(op, VOID, [self.add(args[0], 16 * side), part], number)
            return []
        if op is ops.LOAD:
            return [self.emit(op, _half(value.type), [self.add(args[0], at)], number) for at in (0, 16)]
        if op is ops.RESULT:
            return [self.emit(op, _half(value.type), args.copy(), number + side) for side in (0, 1)]
        if op is ops.SHUFFLE:
            sources = self._parts(args[0]) + self._parts(args[1])
            step = value.type.lanes // 2 if _is_wide(value.type) else value.type.lanes
            return [
                self._gather(sources, value.numbers[at : at + step])
                for at in range(0, value.type.lanes, step)
            ]
        if op is ops.EXTRACT or op is ops.INSERT:
            parts = self._parts(args[0]).copy()
            side, lane = divmod(number, parts[0].type.lanes)
            if op is ops.EXTRACT:
                return [self.extract(parts[side], lane)]
            parts[side] = self.insert(parts[side], lane, args[1])
            return parts
        if op is ops.SIGN_MASK:
            low, high = self._parts(args[0])
            return [self.or_(self.sign_mask(low), self.shl(self.sign_mask(high), low.type.lanes))]
        if op is ops.PERMUTE:
            return [self._permute(self._parts(args[0]), indices) for indices in self._parts(args[1])]
        return [self.pure(op, _half(value.type), [self._side(arg, side) for arg in args]) for side in (0, 1)]

    def _side(self, value: Value, side: int) -> Value:
        if _is_wide(value.type):
            return self._parts(value)[side]
        count = value.type.lanes // 2
        return self.shuffle(value, value, list(range(side * count, (side + 1) * count))) if count else value

    def _gather(self, sources: list[Value], lanes: list[int]) -> Value:
        count = sources[0].type.lanes
        used = sorted({lane // count for lane in lanes})
        if len(used) <= 2:
            picks = [used.index(lane // count) * count + lane % count for lane in lanes]
            return self.shuffle(sources[used[0]], sources[used[-1]], picks)
        within = [lane % (2 * count) for lane in lanes]
        left, right = (
            self.shuffle(sources[0], sources[1], within),
            self.shuffle(sources[2], sources[3], within),
        )
        return self.shuffle(
            left, right, [at + lane // (2 * count) * len(lanes) for at, lane in enumerate(lanes)]
        )

    def _permute(self, table: list[Value], indices: Value) -> Value:
        low, high = [self.binary(ops.PERMUTE, half, indices) for half in table]
        return self.select(self.eq(self.and_(indices, indices.type.lanes), 0), low, high)
