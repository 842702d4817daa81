"""Moving integers between registers, memory, the stack and the flags."""

from typing import Final

from asmx.ir.portable import Value, ops
from asmx.ir.portable.types import I1, I8, I16, I64, Type
from asmx.isa.registers import REGISTERS
from asmx.lift.flags import ALL_FLAGS, CF, CONDITIONS, DIRECTION_POSITION, OF, POSITIONS, Known, bit
from asmx.lift.locations import RAX, RBP, RSP
from asmx.lift.meanings.step import Meaning, Step

_AH: Final = REGISTERS["ah"]
_LOW_FLAGS: Final = ALL_FLAGS[:OF]
_ALWAYS_SET: Final = 0x202  # a reserved bit, and "interrupts enabled"
_SINGLE_STEP: Final = 1 << 8
_ALIGNMENT_CHECK: Final = 1 << 18
_INERT_FLAGS: Final = 1 << 14 | 1 << 21  # "nested task", and the bit that shows that `cpuid` exists


def _move(x: Step) -> None:
    x.write(0, x.read(1))


def _move_signed(x: Step) -> None:
    type = x.type(0)
    x.write(0, x.b.sext(x.read(1) if x.size(1) <= type.size else x.value(1, type), type))


def _move_swapped(x: Step) -> None:
    x.write(0, x.b.unary(ops.BSWAP, x.read(x.last)))


def _move_if(code: str) -> Meaning:
    return lambda x: x.write(0, x.b.select(x.state.condition(code), x.read(1), x.read(0)))


def _set_if(code: str) -> Meaning:
    return lambda x: x.write(0, x.b.zext(x.state.condition(code), I8))


def _translate(x: Step) -> None:
    b, table = x.b, x.memory(0)
    offset = b.add(x.state.offset(table), b.zext(x.implicit(RAX, I8), I64))
    if table.base is not None and table.base.size == 4:
        offset = b.and_(offset, 0xFFFF_FFFF)
    x.set_implicit(RAX, x.state.load(x.state.in_segment(table.segment or x.match.segment, offset), I8))


def _enter(x: Step) -> None:
    b, state = x.b, x.state
    outer, nesting = state.general(RBP), x.immediate(1) % 32
    state.push(outer)
    frame = state.general(RSP)
    for level in range(1, nesting):
        state.push(state.load(b.sub(outer, 8 * level), I64))
    if nesting:
        state.push(frame)
    state.set_general(RBP, frame)
    state.set_general(RSP, b.sub(state.general(RSP), x.immediate(0)))


def _leave(x: Step) -> None:
    x.state.set_general(RSP, x.state.general(RBP))
    x.state.set_general(RBP, x.state.pop())


def _packed_flags(x: Step, flags: tuple[int, ...], type: Type) -> Value:
    packed = x.b.const(type, _ALWAYS_SET)
    for flag in flags:
        packed = x.b.or_(packed, x.b.shl(x.b.zext(x.state.test(flag), type), POSITIONS[flag]))
    return packed


def _unpack_flags(x: Step, flags: tuple[int, ...], packed: Value) -> None:
    x.state.set_flags(Known({flag: bit(x.b, packed, POSITIONS[flag]) for flag in flags}), flags)


def _flags_type(x: Step) -> Type:
    return I16 if x.match.form.mode.operand16 else I64


def _push_flags(x: Step) -> None:
    b, type = x.b, _flags_type(x)
    direction = b.shl(b.zext(x.state.direction(), type), DIRECTION_POSITION)
    inert = b.load(type, x.state.helpers.scratch(b, "inert_flags"))
    x.state.push(b.or_(b.or_(_packed_flags(x, ALL_FLAGS, type), direction), inert))


def _pop_flags(x: Step) -> None:
    b, packed = x.b, x.state.pop(_flags_type(x))
    # Lifted code can neither step nor check alignment, and must not pretend to.
    b.trap_if(b.ne(b.and_(packed, _SINGLE_STEP | _ALIGNMENT_CHECK), 0), ops.SIGTRAP)
    b.store(x.state.helpers.scratch(b, "inert_flags"), b.and_(packed, _INERT_FLAGS))
    _unpack_flags(x, ALL_FLAGS, packed)
    x.state.set_direction(bit(b, packed, DIRECTION_POSITION))


MEANINGS: Final[dict[str, Meaning]] = {
    "mov": _move,
    "movnti": _move,
    "movzx": lambda x: x.write(0, x.b.zext(x.read(1), x.type(0))),
    "movsx": _move_signed,
    "movsxd": _move_signed,
    "movbe": _move_swapped,
    "bswap": _move_swapped,
    "lea": lambda x: x.write(0, x.state.offset(x.memory(1), x.type(0))),
    "xlat": _translate,
    **{f"cmov{code}": _move_if(code) for code in CONDITIONS},
    **{f"set{code}": _set_if(code) for code in CONDITIONS},
    "push": lambda x: x.state.push(x.read(0)),
    "pop": lambda x: x.write(0, x.state.pop(x.type(0))),
    "enter": _enter,
    "leave": _leave,
    "pushf": _push_flags,
    "popf": _pop_flags,
    "lahf": lambda x: x.state.write(_AH, _packed_flags(x, _LOW_FLAGS, I8)),
    "sahf": lambda x: _unpack_flags(x, _LOW_FLAGS, x.state.read(_AH)),
    "clc": lambda x: x.state.set_flag(CF, x.b.const(I1, 0)),
    "stc": lambda x: x.state.set_flag(CF, x.b.const(I1, 1)),
    "cmc": lambda x: x.state.set_flag(CF, x.b.not_(x.state.test(CF))),
    "cld": lambda x: x.state.set_direction(x.b.const(I1, 0)),
    "std": lambda x: x.state.set_direction(x.b.const(I1, 1)),
}
