"""The pure ops. None of what is made here can be poison."""

from collections.abc import Callable
from typing import Any, Final

from llvmlite import ir

from asmx.backends.llvm.unit import INT, TYPES, Unit
from asmx.ir.portable import ops
from asmx.ir.portable.bits import possible_ones
from asmx.ir.portable.model import Value
from asmx.ir.portable.ops import Op
from asmx.ir.portable.types import I1, I8, I16, Type, vector

_BINARY: Final = {
    ops.ADD: "add", ops.SUB: "sub", ops.MUL: "mul", ops.AND: "and", ops.OR: "or", ops.XOR: "xor",
    ops.UDIV: "udiv", ops.UREM: "urem", ops.SDIV: "sdiv", ops.SREM: "srem",
    ops.FADD: "fadd", ops.FSUB: "fsub", ops.FMUL: "fmul", ops.FDIV: "fdiv",
}  # fmt: skip
_CASTS: Final = {
    ops.ZEXT: "zext", ops.SEXT: "sext", ops.TRUNC: "trunc", ops.BITCAST: "bitcast",
    ops.INT_TO_FLOAT: "sitofp",
}  # fmt: skip
_PREDICATES: Final = {
    ops.EQ: "eq", ops.NE: "ne", ops.ULT: "ult", ops.ULE: "ule", ops.SLT: "slt", ops.SLE: "sle",
    ops.FEQ: "oeq", ops.FLT: "olt", ops.FLE: "ole", ops.UNORDERED: "uno",
}  # fmt: skip
_INTRINSICS: Final = {
    ops.UMIN: "umin", ops.UMAX: "umax", ops.SMIN: "smin", ops.SMAX: "smax",
    ops.UADD_SAT: "uadd.sat", ops.USUB_SAT: "usub.sat", ops.SADD_SAT: "sadd.sat", ops.SSUB_SAT: "ssub.sat",
    ops.POPCOUNT: "ctpop", ops.BSWAP: "bswap", ops.SQRT: "sqrt", ops.FMA: "fma",
    ops.FLOOR: "floor", ops.CEIL: "ceil", ops.ROUND_TO_ZERO: "trunc", ops.ROUND_TO_EVEN: "nearbyint",
}  # fmt: skip
_FLOAT_ORDERS: Final = (ops.FLT, ops.FLE)
_LOOK_UP: Final = {"x86_64": "llvm.x86.ssse3.pshuf.b.128", "aarch64": "llvm.aarch64.neon.tbl1.v16i8"}
# For each compound, its intrinsic for 128 bits, the x86-64 level of that, and the lanes that it takes.
_X86_COMPOUNDS: Final = {
    ops.DOT_PAIRS: ("sse2.pmadd.wd", 1, I16),
    ops.BYTE_DISTANCE: ("sse2.psad.bw", 1, I8),
    ops.LOOK_UP: ("ssse3.pshuf.b.128", 2, I8),
}


def has_intrinsic(unit: Unit, compound: Value) -> bool:
    if unit.machine != "x86_64" or compound.op not in _X86_COMPOUNDS:
        return False
    return unit.module.x86_level >= (3 if compound.type.bits == 256 else _X86_COMPOUNDS[compound.op][1])


class Arithmetic:
    """Each rule takes the value and its args in LLVM, and gives its result."""

    def __init__(self, unit: Unit, builder: Any) -> None:
        self.unit = unit
        self.builder = builder

    def _append(self, instruction: Any) -> Any:
        self.builder._insert(instruction)
        return instruction

    def _call(self, name: str, type: Type, args: list[Any]) -> Any:
        suffix = f"v{type.lanes}{type.lane.name}" if type.is_vector else type.name
        function = self.unit.intrinsic(f"llvm.{name}.{suffix}", TYPES[type], [arg.type for arg in args])
        return self.builder.call(function, args)

    def binary(self, value: Value, args: list[Any]) -> Any:
        return self._append(
            ir.Instruction(self.builder.block, args[0].type, _BINARY[value.op], args, value.name)
        )

    def cast(self, value: Value, args: list[Any]) -> Any:
        return self._append(
            ir.CastInstr(self.builder.block, _CASTS[value.op], args[0], TYPES[value.type], value.name)
        )

    def intrinsic(self, value: Value, args: list[Any]) -> Any:
        return self._call(_INTRINSICS[value.op], value.type, args)

    def _opaque(self, type: Type, number: Any) -> Any:
        """LLVM takes a choice by `x < constant` for a minimum, and then mixes up zeros and NaNs."""
        return self._call("arithmetic.fence", type, [number])

    def compare(self, value: Value, args: list[Any]) -> Any:
        kind = ir.FCMPInstr if value.args[0].type.is_float else ir.ICMPInstr
        if value.op in _FLOAT_ORDERS:
            args = [self._opaque(value.args[0].type, arg) for arg in args]
        truth = self._append(kind(self.builder.block, _PREDICATES[value.op], args[0], args[1]))
        return self.builder.sext(truth, TYPES[value.type]) if value.type.is_vector else truth

    def shift(self, value: Value, args: list[Any]) -> Any:
        top = value.type.lane_bits - 1
        if possible_ones(value.args[1]) > top:
            args[1] = self.builder.and_(args[1], self.unit.splat(value.type, top))
        return self._append(ir.Instruction(self.builder.block, args[0].type, value.op.name, args, value.name))

    def rotate(self, value: Value, args: list[Any]) -> Any:
        return self._call("fshl", value.type, [args[0], *args])

    def count_zeros(self, value: Value, args: list[Any]) -> Any:
        return self._call(
            "ctlz" if value.op is ops.CLZ else "cttz", value.type, [args[0], self.unit.constant(I1, 0)]
        )

    def multiply_high(self, value: Value, args: list[Any]) -> Any:
        builder, type = self.builder, value.type
        wide = ir.IntType(2 * type.lane_bits)
        width = wide(type.lane_bits)
        if type.is_vector:
            wide = ir.VectorType(wide, type.lanes)
            width = wide([width] * type.lanes)
        extend = builder.sext if value.op is ops.SMULH else builder.zext
        product = builder.mul(extend(args[0], wide), extend(args[1], wide))
        return builder.trunc(builder.lshr(product, width), TYPES[type])

    def float_to_int(self, value: Value, args: list[Any]) -> Any:
        builder, source, top = self.builder, value.args[0].type, value.type.lane_bits - 1
        limit = TYPES[source.lane](float(1 << top))
        limit = TYPES[source]([limit] * source.lanes) if source.is_vector else limit
        fits = builder.fcmp_ordered("<", self._call("fabs", source, args), limit)
        return builder.select(
            fits, builder.fptosi(args[0], TYPES[value.type]), self.unit.splat(value.type, 1 << top)
        )

    def float_resize(self, value: Value, args: list[Any]) -> Any:
        resize = self.builder.fpext if value.type.lane_bits == 64 else self.builder.fptrunc
        return resize(args[0], TYPES[value.type])

    def _signs(self, value: Value, made: Any) -> Any:
        return self.builder.icmp_signed("<", made, self.unit.constant(value.type, 0))

    def select(self, value: Value, args: list[Any]) -> Any:
        condition = args[0] if value.args[0].type is I1 else self._signs(value.args[0], args[0])
        if value.args[0].op in _FLOAT_ORDERS and {*value.args[1:]} == {*value.args[0].args}:
            # With the very values that are compared, this is one instruction of x86's.
            args[1:] = [self._opaque(value.type, arm) for arm in args[1:]]
        return self.builder.select(condition, args[1], args[2], value.name)

    def splat(self, value: Value, args: list[Any]) -> Any:
        first = self.builder.insert_element(self.unit.constant(value.type, 0), args[0], INT(0))
        return self._shuffle(first, first, [0] * value.type.lanes)

    def extract(self, value: Value, args: list[Any]) -> Any:
        return self.builder.extract_element(args[0], INT(value.number))

    def insert(self, value: Value, args: list[Any]) -> Any:
        return self.builder.insert_element(args[0], args[1], INT(value.number))

    def shuffle(self, value: Value, args: list[Any]) -> Any:
        return self._shuffle(args[0], args[1], value.numbers)

    def _shuffle(self, left: Any, right: Any, lanes: list[int]) -> Any:
        return self.builder.shuffle_vector(
            left, right, ir.VectorType(INT, len(lanes))([INT(n) for n in lanes])
        )

    def permute(self, value: Value, args: list[Any]) -> Any:
        """LLVM has no variable shuffle, but each target has an intrinsic for 16 bytes."""
        builder, result = self.builder, args[0]
        indices = builder.and_(args[1], self.unit.splat(value.args[1].type, value.type.lanes - 1))
        if value.type is vector(I8, 16) and (
            self.unit.machine == "aarch64" or self.unit.module.x86_level > 1
        ):
            type = TYPES[value.type]
            return builder.call(
                self.unit.intrinsic(_LOOK_UP[self.unit.machine], type, [type, type]), [args[0], indices]
            )
        for lane in range(value.type.lanes):
            element = builder.extract_element(args[0], builder.extract_element(indices, INT(lane)))
            result = builder.insert_element(result, element, INT(lane))
        return result

    def compound(self, value: Value, args: list[Any]) -> Any:
        name, _, lane = _X86_COMPOUNDS[value.op]
        if value.type.bits == 256:
            name = "avx2." + name.partition(".")[2].removesuffix(".128")
        source = TYPES[vector(lane, value.type.bits // lane.bits)]
        function = self.unit.intrinsic(f"llvm.x86.{name}", TYPES[value.type], [source, source])
        return self.builder.call(function, [self.builder.bitcast(arg, source) for arg in args])

    def sign_mask(self, value: Value, args: list[Any]) -> Any:
        bits = self.builder.bitcast(self._signs(value.args[0], args[0]), ir.IntType(value.args[0].type.lanes))
        return self.builder.zext(bits, INT)


RULES: Final[dict[Op, Callable[[Arithmetic, Value, list[Any]], Any]]] = {
    **dict.fromkeys(_BINARY, Arithmetic.binary),
    **dict.fromkeys(_CASTS, Arithmetic.cast),
    **dict.fromkeys(_PREDICATES, Arithmetic.compare),
    **dict.fromkeys(_INTRINSICS, Arithmetic.intrinsic),
    **dict.fromkeys([ops.SHL, ops.LSHR, ops.ASHR], Arithmetic.shift),
    **dict.fromkeys([ops.CLZ, ops.CTZ], Arithmetic.count_zeros),
    **dict.fromkeys([ops.UMULH, ops.SMULH], Arithmetic.multiply_high),
    **dict.fromkeys(_X86_COMPOUNDS, Arithmetic.compound),
    ops.ROTL: Arithmetic.rotate,
    ops.FLOAT_TO_INT: Arithmetic.float_to_int,
    ops.FLOAT_RESIZE: Arithmetic.float_resize,
    ops.SELECT: Arithmetic.select,
    ops.SPLAT: Arithmetic.splat,
    ops.EXTRACT: Arithmetic.extract,
    ops.INSERT: Arithmetic.insert,
    ops.SHUFFLE: Arithmetic.shuffle,
    ops.PERMUTE: Arithmetic.permute,
    ops.SIGN_MASK: Arithmetic.sign_mask,
}
