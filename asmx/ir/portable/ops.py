"""The operations of the portable IR, and exactly what each means.

Integers have no sign and wrap. Floats are IEEE 754, rounded to nearest even after every operation; which
NaN an operation gives is unspecified, but moving a value (load, store, bitcast, select, shuffle, phi)
keeps every bit. Memory is little-endian. Arithmetic, comparisons and conversions work lane by lane on
vectors. `a`, `b`, `c` are a value's `args`, and `n` is its `number`.

Leaves, which stand in no block and may be used anywhere in their function
  const        the bits n, never negative; a vector's lane 0 is lowest
  address      the address of `symbol` plus the signed n; for a thread-local, in the running thread
  parameter    parameter n
  slot         the address of n uninitialised stack bytes, which live until the function returns or
               tail-calls. It is aligned to the largest power of two in n up to 16, or to 32 if that divides n
  on_aarch64   the i1 that says which machine runs the code: 1 on AArch64, 0 on x86-64

Integers. The args and the result have one type. Only `and`, `or`, `xor`, `eq` and `ne` take i1.
  add sub mul and or xor, umin umax smin smax
  umulh smulh               the high half of the double-width product
  udiv urem sdiv srem       scalars; rounds towards zero. UNDEFINED if b is 0, or for the signed minimum
                            by -1: put a `trap` first
  udiv_wide                 i64: (a * 2**64 + b) // c. UNDEFINED unless a < c
  shl lshr ashr rotl        by b modulo the width of a lane
  uadd_sat usub_sat sadd_sat ssub_sat   clamped to the range of the lane; lanes of 8 or 16 bits
  clz ctz popcount bswap    scalars; clz and ctz of 0 are the width; bswap takes 16 bits or more

Floats
  fadd fsub fmul fdiv sqrt, fma (a * b + c, rounded once), floor ceil round_to_zero round_to_even

Comparisons give an i1 for scalars. For vectors they give integer lanes of the same width: all ones or 0.
  eq ne ult ule slt sle
  feq flt fle    false if either is a NaN
  unordered      true if either is a NaN

Conversions keep the number of lanes, but for `bitcast`
  zext sext trunc    between integer widths, i1 included
  int_to_float       from a signed i32 or i64
  float_to_int       to a signed i32 or i64, towards zero; a NaN or a value out of range gives the minimum
  float_resize       between f32 and f64
  bitcast            the same bits as another type of the same size

Choosing and moving lanes
  select       b if a, else c. If a is an integer vector with lanes like b's, each lane's top bit chooses
  phi          the arg that matches the predecessor that ran; a block's phis are read at once
  splat        a in every lane
  extract      lane n of a
  insert       a with lane n replaced by b
  shuffle      lane i is lane `numbers[i]` of a followed by b; the result has len(numbers) lanes, 2 or more
  permute      lane i is lane (b[i] modulo the number of lanes) of a; b has integer lanes like a's
  sign_mask    an i32 whose bit i is the top bit of lane i of the integer vector a

Compounds, on vectors of 128 or 256 bits. `compounds` spells them out for a backend that lacks them
  average         (a + b + 1) // 2, without overflow; lanes of 8 or 16 bits
  fmin fmax       float lanes: a if it is less (or greater) than b, else b. Both keep every bit
  dot_pairs       i32 lanes: the product of the signed low halves of a and b, plus that of the high halves
  byte_distance   i64 lanes: the sum of the distances between the unsigned bytes of a and b
  look_up         i8 lanes: byte (b[i] modulo 16) of the same 16 bytes of a, or 0 if b[i] has its top bit

Memory, at any address, with any alignment and aliasing. i1 cannot be loaded or stored. A plain access
may be dropped, merged or moved if its own thread cannot tell; with n = VOLATILE it happens as written.
  load           from a
  store          b at a
  atomic_swap    stores b at a and gives the old value. Atomics are sequentially consistent, on naturally
  atomic_add     adds b at a and gives the old value.   aligned integers
  compare_swap   stores c at a if b is there, and gives the old value; it also takes i64x2
  fence          n = FULL_FENCE orders all accesses; n = LIGHT_FENCE orders all but a store with a later
                 load, as x86 does for free. No access is moved or merged across either

Calls and the system
  call             calls the address a with the other args, by `signature`. It has no value itself:
  result           result n of the call a. A call's results follow it directly; unused ones may be missing
  stack_arguments  in a variadic function, the address of the first argument after its parameters that
                   the caller put on the stack (8 bytes each). Eight i64 and eight f64 parameters use up
                   the registers of both machines
  syscall          the running machine's Linux system call a with up to six more i64; gives -errno on failure
  trap             if the i1 a is 1, raises signal n; should the program survive that, it is killed by it

Terminators end each block, and go to its `successors`
  jump           to successor 0
  branch         to successor 0 if the i1 a is 1, else to successor 1
  switch         to successor i + 1 if a is `numbers[i]`, else to successor 0
  return         the args are the results
  tail_call      a call whose results are this function's. C cannot promise that it reuses the frame, so
                 whoever needs constant stack must make a cycle of them into one function, as the lifter does
  unreachable    UNDEFINED if reached
"""

from typing import Final

VOLATILE: Final = 1
FULL_FENCE: Final = 0
LIGHT_FENCE: Final = 1

SIGILL: Final = 4
SIGTRAP: Final = 5
SIGFPE: Final = 8
SIGSEGV: Final = 11

# Kinds of op.
LEAF: Final = 0
PURE: Final = 1  # depends on its args alone
PINNED: Final = 2  # stays in its place, but may go if unused
EFFECT: Final = 3
TERMINATOR: Final = 4

ALL: Final[list["Op"]] = []


class Op:
    """`form` names the rule for its types, in `verifier`."""

    def __init__(self, name: str, kind: int, form: str, commutes: bool = False) -> None:
        self.name = name
        self.kind = kind
        self.form = form
        self.commutes = commutes
        self.compares = form.endswith("compare")
        self.index = len(ALL)
        ALL.append(self)

    def __repr__(self) -> str:
        return self.name


CONST: Final = Op("const", LEAF, "const")
ADDRESS: Final = Op("address", LEAF, "address")
PARAMETER: Final = Op("parameter", LEAF, "parameter")
SLOT: Final = Op("slot", LEAF, "slot")
ON_AARCH64: Final = Op("on_aarch64", LEAF, "flag")

ADD: Final = Op("add", PURE, "integer", commutes=True)
SUB: Final = Op("sub", PURE, "integer")
MUL: Final = Op("mul", PURE, "integer", commutes=True)
AND: Final = Op("and", PURE, "bitwise", commutes=True)
OR: Final = Op("or", PURE, "bitwise", commutes=True)
XOR: Final = Op("xor", PURE, "bitwise", commutes=True)
UMIN: Final = Op("umin", PURE, "integer", commutes=True)
UMAX: Final = Op("umax", PURE, "integer", commutes=True)
SMIN: Final = Op("smin", PURE, "integer", commutes=True)
SMAX: Final = Op("smax", PURE, "integer", commutes=True)
UMULH: Final = Op("umulh", PURE, "integer", commutes=True)
SMULH: Final = Op("smulh", PURE, "integer", commutes=True)
UDIV: Final = Op("udiv", PURE, "division")
UREM: Final = Op("urem", PURE, "division")
SDIV: Final = Op("sdiv", PURE, "division")
SREM: Final = Op("srem", PURE, "division")
UDIV_WIDE: Final = Op("udiv_wide", PURE, "wide_division")
SHL: Final = Op("shl", PURE, "integer")
LSHR: Final = Op("lshr", PURE, "integer")
ASHR: Final = Op("ashr", PURE, "integer")
ROTL: Final = Op("rotl", PURE, "integer")
UADD_SAT: Final = Op("uadd_sat", PURE, "saturating", commutes=True)
USUB_SAT: Final = Op("usub_sat", PURE, "saturating")
SADD_SAT: Final = Op("sadd_sat", PURE, "saturating", commutes=True)
SSUB_SAT: Final = Op("ssub_sat", PURE, "saturating")
CLZ: Final = Op("clz", PURE, "count")
CTZ: Final = Op("ctz", PURE, "count")
POPCOUNT: Final = Op("popcount", PURE, "count")
BSWAP: Final = Op("bswap", PURE, "swap")

FADD: Final = Op("fadd", PURE, "float")
FSUB: Final = Op("fsub", PURE, "float")
FMUL: Final = Op("fmul", PURE, "float")
FDIV: Final = Op("fdiv", PURE, "float")
SQRT: Final = Op("sqrt", PURE, "float_unary")
FMA: Final = Op("fma", PURE, "float_ternary")
FLOOR: Final = Op("floor", PURE, "float_unary")
CEIL: Final = Op("ceil", PURE, "float_unary")
ROUND_TO_ZERO: Final = Op("round_to_zero", PURE, "float_unary")
ROUND_TO_EVEN: Final = Op("round_to_even", PURE, "float_unary")

EQ: Final = Op("eq", PURE, "bitwise_compare", commutes=True)
NE: Final = Op("ne", PURE, "bitwise_compare", commutes=True)
ULT: Final = Op("ult", PURE, "integer_compare")
ULE: Final = Op("ule", PURE, "integer_compare")
SLT: Final = Op("slt", PURE, "integer_compare")
SLE: Final = Op("sle", PURE, "integer_compare")
FEQ: Final = Op("feq", PURE, "float_compare", commutes=True)
FLT: Final = Op("flt", PURE, "float_compare")
FLE: Final = Op("fle", PURE, "float_compare")
UNORDERED: Final = Op("unordered", PURE, "float_compare", commutes=True)

ZEXT: Final = Op("zext", PURE, "widen")
SEXT: Final = Op("sext", PURE, "widen")
TRUNC: Final = Op("trunc", PURE, "narrow")
INT_TO_FLOAT: Final = Op("int_to_float", PURE, "int_to_float")
FLOAT_TO_INT: Final = Op("float_to_int", PURE, "float_to_int")
FLOAT_RESIZE: Final = Op("float_resize", PURE, "float_resize")
BITCAST: Final = Op("bitcast", PURE, "bitcast")

SELECT: Final = Op("select", PURE, "select")
PHI: Final = Op("phi", PINNED, "phi")
SPLAT: Final = Op("splat", PURE, "splat")
EXTRACT: Final = Op("extract", PURE, "extract")
INSERT: Final = Op("insert", PURE, "insert")
SHUFFLE: Final = Op("shuffle", PURE, "shuffle")
PERMUTE: Final = Op("permute", PURE, "permute")
SIGN_MASK: Final = Op("sign_mask", PURE, "sign_mask")

AVERAGE: Final = Op("average", PURE, "compound")
FMIN: Final = Op("fmin", PURE, "float_choice")
FMAX: Final = Op("fmax", PURE, "float_choice")
DOT_PAIRS: Final = Op("dot_pairs", PURE, "compound")
BYTE_DISTANCE: Final = Op("byte_distance", PURE, "compound")
LOOK_UP: Final = Op("look_up", PURE, "compound")
COMPOUND_LANE_BITS: Final = {AVERAGE: [8, 16], DOT_PAIRS: [32], BYTE_DISTANCE: [64], LOOK_UP: [8]}

LOAD: Final = Op("load", PINNED, "load")
STORE: Final = Op("store", EFFECT, "store")
ATOMIC_SWAP: Final = Op("atomic_swap", EFFECT, "atomic")
ATOMIC_ADD: Final = Op("atomic_add", EFFECT, "atomic")
COMPARE_SWAP: Final = Op("compare_swap", EFFECT, "compare_swap")
FENCE: Final = Op("fence", EFFECT, "nothing")

CALL: Final = Op("call", EFFECT, "call")
RESULT: Final = Op("result", PINNED, "result")
STACK_ARGUMENTS: Final = Op("stack_arguments", PINNED, "stack_arguments")
SYSCALL: Final = Op("syscall", EFFECT, "syscall")
TRAP: Final = Op("trap", EFFECT, "condition")

JUMP: Final = Op("jump", TERMINATOR, "nothing")
BRANCH: Final = Op("branch", TERMINATOR, "condition")
SWITCH: Final = Op("switch", TERMINATOR, "switch")
RETURN: Final = Op("return", TERMINATOR, "return")
TAIL_CALL: Final = Op("tail_call", TERMINATOR, "call")
UNREACHABLE: Final = Op("unreachable", TERMINATOR, "nothing")


def has_effect(op: Op, number: int) -> bool:
    """Whether a value must stay even if nothing uses it."""
    return op.kind >= EFFECT or (op is LOAD and number == VOLATILE)
