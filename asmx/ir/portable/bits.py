"""What a short look at a value tells about its bits."""

from typing import Final

from asmx.ir.portable import ops
from asmx.ir.portable.model import Value
from asmx.ir.portable.types import signed

_DEPTH: Final = 3


def uniform(value: Value) -> int:
    """The lane that a constant has everywhere, or -1."""
    if value.op is not ops.CONST:
        return -1
    type = value.type
    if not type.is_vector:
        return value.number
    lane = value.number & type.mask
    return lane if value.number == lane * (type.ones // type.mask) else -1


def constant_of(value: Value) -> int:
    """The signed number of a scalar constant."""
    return signed(value.number, value.type.bits)


def split_offset(address: Value) -> tuple[Value, int]:
    """A value as another plus a constant, or else as itself plus 0."""
    if address.op is ops.ADD and address.args[1].op is ops.CONST:
        return address.args[0], constant_of(address.args[1])
    return address, 0


def possible_ones(value: Value, depth: int = _DEPTH) -> int:
    """A mask outside which every lane is zero."""
    op, args, mask = value.op, value.args, value.type.mask
    if op is ops.CONST:
        lane = uniform(value)
        return mask if lane < 0 else lane
    if depth == 0 or op.kind != ops.PURE:
        return mask
    if op is ops.ZEXT or op is ops.TRUNC:
        return possible_ones(args[0], depth - 1) & mask
    if op is ops.BITCAST and args[0].type.lane_bits >= value.type.lane_bits:
        wide, ones = possible_ones(args[0], depth - 1), 0
        for start in range(0, args[0].type.lane_bits, value.type.lane_bits):
            ones |= wide >> start & mask
        return ones
    if op is ops.BITCAST and args[0].op is ops.SHUFFLE:
        return _ones_of_joined_lanes(args[0], value.type.lane_bits)
    if op is ops.UMULH:
        product = possible_ones(args[0], depth - 1) * possible_ones(args[1], depth - 1)
        return (1 << (product >> value.type.lane_bits).bit_length()) - 1
    if op is ops.AND:
        return possible_ones(args[0], depth - 1) & possible_ones(args[1], depth - 1)
    if op is ops.OR or op is ops.XOR or op is ops.SELECT:
        return possible_ones(args[-2], depth - 1) | possible_ones(args[-1], depth - 1)
    if (op is ops.SHL or op is ops.LSHR) and (count := uniform(args[1])) >= 0:
        ones = possible_ones(args[0], depth - 1)
        count %= value.type.lane_bits
        return ones << count & mask if op is ops.SHL else ones >> count
    if op is ops.SIGN_MASK:
        return (1 << args[0].type.lanes) - 1
    return 127 if op.form == "count" else mask


def _ones_of_joined_lanes(shuffle: Value, width: int) -> int:
    """x86 widens lanes by interleaving them with zeros."""
    source, ones = shuffle.args[0].type, 0
    for lane, number in enumerate(shuffle.numbers):
        if uniform(shuffle.args[number // source.lanes]) != 0:
            ones |= source.mask << lane * source.lane_bits % width
    return ones


def is_lane_mask(value: Value, depth: int = _DEPTH) -> bool:
    """Whether each lane is surely all ones or 0."""
    if value.op.compares:
        return True
    if value.op.form == "bitwise" and depth > 0:
        return is_lane_mask(value.args[0], depth - 1) and is_lane_mask(value.args[1], depth - 1)
    return uniform(value) == value.type.mask
