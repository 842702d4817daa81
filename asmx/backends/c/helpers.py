"""The ops that C has no operator for, as small functions of `a`, `b` and `c`.

In the templates, $T is the result's type, $S its signed twin, $A the type of `a` and $SA its signed twin.
"""

import re
from typing import TYPE_CHECKING, Final

from asmx.backends.c import sign_masks
from asmx.ir.portable import ops
from asmx.ir.portable.model import Value
from asmx.ir.portable.ops import Op
from asmx.ir.portable.types import I8, I64, Type, vector

if TYPE_CHECKING:
    from asmx.backends.c.prelude import Prelude


def _by_compiler(clang: str, gcc: str) -> str:
    """Each makes one vector instruction of its own form, and very slow code of the other's."""
    return f"#ifdef __clang__\n{clang}\n#else\n{gcc}\n#endif"


def _extreme(type: str, relation: str) -> str:
    clang = f"{type} first = ({type})(x {relation} y);\nx = (x & first) | (y & ~first);"
    gcc = f"for (int i = 0; i < $LANES; i++) x[i] = x[i] {relation} y[i] ? x[i] : y[i];"
    return _on_copies(type, clang, gcc)


def _float_extreme(relation: str) -> str:
    clang = f"$S first = a {relation} $OPAQUE(b);\nreturn ($T)((($S)a & first) | (($S)b & ~first));"
    gcc = f"for (int i = 0; i < $LANES; i++) a[i] = a[i] {relation} b[i] ? a[i] : b[i];\nreturn a;"
    return _by_compiler(clang, gcc)


def _high_half(type: str, wide: str) -> str:
    clang = (
        f"typedef {wide} wide __attribute__((__vector_size__(2 * sizeof a)));\n"
        "wide product = __builtin_convertvector(x, wide) * __builtin_convertvector(y, wide);\n"
        f"x = __builtin_convertvector(product >> $BITS, {type});"
    )
    gcc = f"for (int i = 0; i < $LANES; i++) x[i] = ({wide})x[i] * y[i] >> $BITS;"
    return _on_copies(type, clang, gcc)


def _on_copies(type: str, clang: str, gcc: str) -> str:
    return f"{type} x = ({type})a, y = ({type})b;\n{_by_compiler(clang, gcc)}\nreturn ($T)x;"


_LOOP: Final = "$T r = a;\nfor (int i = 0; i < $LANES; i++) r[i] = $LANE;\nreturn r;"
_BY_LANE: Final = _by_compiler("return ($T){$EVERY};", _LOOP)
_SCALAR: Final = {
    ops.UMIN: "return a < b ? a : b;",
    ops.UMAX: "return a > b ? a : b;",
    ops.SMIN: "return ($S)a < ($S)b ? ($S)a : ($S)b;",
    ops.SMAX: "return ($S)a > ($S)b ? ($S)a : ($S)b;",
    ops.UMULH: "return ($UWIDE)a * b >> $BITS;",
    ops.SMULH: "return ($SWIDE)($S)a * ($S)b >> $BITS;",
    ops.UDIV_WIDE: "return a ? ((unsigned __int128)a << 64 | b) / c : b / c;",
    ops.ROTL: "return a << (b & $TOP) | a >> (-b & $TOP);",
    ops.UADD_SAT: "return a + $umin(~a, b);",
    ops.USUB_SAT: "return $umax(a, b) - b;",
    ops.SADD_SAT: "int sum = ($S)a + ($S)b;\nreturn sum > $MAX ? $MAX : sum < ~$MAX ? ~$MAX : sum;",
    ops.SSUB_SAT: "int sum = ($S)a - ($S)b;\nreturn sum > $MAX ? $MAX : sum < ~$MAX ? ~$MAX : sum;",
    ops.CLZ: "return a ? __builtin_clz$L(a)$UNPAD : $BITS;",
    ops.CTZ: "return a ? __builtin_ctz$L(a) : $BITS;",
    ops.POPCOUNT: "return __builtin_popcount$L(a);",
    ops.BSWAP: "return __builtin_bswap$BITS(a);",
    ops.SQRT: 'return a < 0 ? -__builtin_nan$F("") : __builtin_sqrt$F(a); /* leaves errno alone */',
    ops.FSUB: (
        "/* -0.0 - a, which gcc would merge with an fma and lose the sign of a zero. */\n"
        "union { $T number; $S bits; } both = {a};\nboth.bits ^= ~$MAX;\nreturn both.number;"
    ),
    ops.FMA: "return __builtin_fma$F(a, b, c);",
    ops.FLOOR: "return __builtin_floor$F(a);",
    ops.CEIL: "return __builtin_ceil$F(a);",
    ops.ROUND_TO_ZERO: "return __builtin_trunc$F(a);",
    ops.ROUND_TO_EVEN: "return __builtin_rint$F(a);",
    ops.FLOAT_TO_INT: "return __builtin_fabs$F(a) < 0x1p$TOP$F ? ($S)a : ~$MAX;",
    ops.BITCAST: "union { $A from; $T to; } bits = {a};\nreturn bits.to;",
    ops.ATOMIC_SWAP: "return __atomic_exchange_n(($T *)a, b, __ATOMIC_SEQ_CST);",
    ops.ATOMIC_ADD: "return __atomic_fetch_add(($T *)a, b, __ATOMIC_SEQ_CST);",
    ops.COMPARE_SWAP: "return __sync_val_compare_and_swap(($T *)a, b, c);",
}
_VECTOR: Final = {
    ops.ROTL: _SCALAR[ops.ROTL],
    ops.UADD_SAT: _SCALAR[ops.UADD_SAT],
    ops.USUB_SAT: _SCALAR[ops.USUB_SAT],
    ops.SADD_SAT: "$T sum = a + b;\nreturn $select((sum ^ a) & (sum ^ b), (a >> $TOP) + $MAX, sum);",
    ops.SSUB_SAT: "$T sum = a - b;\nreturn $select((sum ^ a) & (a ^ b), (a >> $TOP) + $MAX, sum);",
    ops.FLOAT_TO_INT: (
        "$SA fits = ($SA)((a < 0x1p$TOP$F) & (a > -0x1p$TOP$F));\n"
        "$A safe = ($A)((($SA)a & fits) | (($SA)(($A){0} - 0x1p$TOP$F) & ~fits));\n"
        "return ($T)__builtin_convertvector(safe, $S);"
    ),
    ops.SELECT: "$A mask = ($A)(($SA)a < 0);\nreturn ($T)((($A)b & mask) | (($A)c & ~mask));",
    ops.FSUB: "return ($T)(($S)a ^ ~$MAX);",
    ops.INSERT: "a[b] = c;\nreturn a;",
    ops.SPLAT: "return ($T){$COPIES};",
    ops.PERMUTE: _by_compiler("return __builtin_shufflevector(a, b);", "return __builtin_shuffle(a, b);"),
    ops.AVERAGE: _by_compiler(
        "return (a | b) - ((a ^ b) >> 1);",
        "for (int i = 0; i < $LANES; i++) a[i] = (a[i] + b[i] + 1) >> 1;\nreturn a;",
    ),
    ops.UMULH: _high_half("$T", "$UWIDE"),
    ops.SMULH: _high_half("$S", "$SWIDE"),
    ops.UMIN: _extreme("$T", "<"),
    ops.UMAX: _extreme("$T", ">"),
    ops.SMIN: _extreme("$S", "<"),
    ops.SMAX: _extreme("$S", ">"),
    ops.FMIN: _float_extreme("<"),
    ops.FMAX: _float_extreme(">"),
    ops.COMPARE_SWAP: (
        "unsigned __int128 *place = (unsigned __int128 *)a;\n"
        "return ($T)__sync_val_compare_and_swap(place, (unsigned __int128)b, (unsigned __int128)c);"
    ),
}
_HOLE: Final = re.compile(r"\$([A-Z]+|[a-z]+)")


def has_helper(compound: Value) -> bool:
    op = compound.op
    return op in _SCALAR or op in _VECTOR or (op is ops.LOOK_UP and compound.type.bits == 256)


def define(prelude: "Prelude", name: str, op: Op, type: Type, args: list[Type]) -> str:
    if op is ops.LOOK_UP:
        body = _look_up(prelude)
    elif op is ops.SIGN_MASK:
        body = sign_masks.all_signs(prelude, args[0])
    elif type.is_vector and op is not ops.BITCAST:
        body = _VECTOR.get(op, _BY_LANE)
    else:
        body = _SCALAR[op]
    body = _HOLE.sub(lambda hole: _fill(prelude, hole[1], op, type, args), body)
    text = _function(prelude, name, type, args, body)
    if op is ops.COMPARE_SWAP and type.is_vector:
        attributes = '__attribute__((__target__("cx16"), __noinline__))'
        return f"#ifdef __x86_64__\n{attributes}\n#endif\n{text.replace('inline ', '', 1)}"
    return text


def define_any_sign(prelude: "Prelude", name: str, type: Type) -> str:
    return _function(prelude, name, I64, [type], sign_masks.any_sign(prelude, type))


def _function(prelude: "Prelude", name: str, type: Type, args: list[Type], body: str) -> str:
    parameters = ", ".join(
        [f"{prelude.type(arg)} {letter}" for arg, letter in zip(args, "abc", strict=False)]
    )
    heading = f"static inline {prelude.type(type)} {name}({parameters}) {{"
    if "\n" not in body:
        return f"{heading} {body} }}"
    return "\n".join([heading, *[line if line[0] == "#" else "  " + line for line in body.split("\n")], "}"])


def _fill(prelude: "Prelude", hole: str, op: Op, type: Type, args: list[Type]) -> str:
    bits = type.lane_bits
    if hole in ("T", "A"):
        return prelude.type(type if hole == "T" else args[0])
    if hole in ("S", "SA"):
        return prelude.signed(type if hole == "S" else args[0])
    if hole in ("LANE", "EVERY"):
        helper = prelude.helper(op, type.lane, [arg.lane for arg in args])
        call = f"{helper}({', '.join([f'{letter}[#]' for letter in 'abc'[: len(args)]])})"
        indices = ["i"] if hole == "LANE" else [str(lane) for lane in range(type.lanes)]
        return ",\n  ".join([call.replace("#", index) for index in indices])
    if hole == "OPAQUE":
        return prelude.fixed(hole)
    if hole == "select":
        return prelude.helper(ops.SELECT, type, [type, type, type])
    if hole in ("umin", "umax"):
        return prelude.helper(ops.UMIN if hole == "umin" else ops.UMAX, type, args)
    wide = "__int128" if bits == 64 else "long" if bits == 32 else "int" if bits == 16 else "short"
    return {
        "BITS": str(bits),
        "TOP": str(bits - 1),
        "MAX": hex(type.mask >> 1),
        "UNPAD": f" - {32 - bits}" if bits < 32 else "",
        "L": "l" if bits == 64 else "",
        "F": "f" if args[0].lane_bits == 32 else "",
        "LANES": str(type.lanes),
        "COPIES": ", ".join(["a"] * type.lanes),
        "SWIDE": wide,
        "UWIDE": f"unsigned {wide}",
    }[hole]


def _look_up(prelude: "Prelude") -> str:
    """gcc permutes 32 bytes slowly, so it gets the halves. `c` says whether `b` may have a top bit."""
    half = prelude.type(vector(I8, 16))
    starts = ", ".join([str(lane & 16) for lane in range(32)])
    low, high = (f"(__int128)__builtin_shuffle(({half})x[{side}], ({half})y[{side}])" for side in (0, 1))
    chosen = _by_compiler(
        f"$T starts = {{{starts}}};\na = __builtin_shufflevector(a, (b & 15) | starts);",
        "typedef __int128 halves __attribute__((__vector_size__(32)));\n"
        f"halves x = (halves)a, y = (halves)b;\na = ($T)(halves){{{low},\n  {high}}};",
    )
    return chosen + "\nreturn c ? a & ($T)(($S)b >= 0) : a;"
