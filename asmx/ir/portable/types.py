"""The types of values. Each exists once, so `is` compares them. An address is an `I64`."""

import struct
from typing import Final

MAX_VECTOR_BITS: Final = 256


class Type:
    """A scalar is its own `lane`, and has one. `is_float` and `mask` speak of a lane."""

    lane: "Type"

    def __init__(self, is_float: bool, lane_bits: int, lanes: int = 1) -> None:
        self.is_float = is_float
        self.lane_bits = lane_bits
        self.lanes = lanes
        self.is_vector = lanes > 1
        self.bits = lane_bits * lanes
        self.size = (self.bits + 7) // 8
        self.mask = (1 << lane_bits) - 1
        self.ones = (1 << self.bits) - 1
        scalar = f"{'f' if is_float else 'i'}{lane_bits}" if lane_bits else "void"
        self.name = f"{scalar}x{lanes}" if lanes > 1 else scalar
        self.lane = self
        self.by_lanes: dict[int, Type] = {1: self}

    def __repr__(self) -> str:
        return self.name


def _with_vectors(is_float: bool, bits: int) -> Type:
    lane = Type(is_float, bits)
    for lanes in (2, 4, 8, 16, 32):
        if lanes * bits <= MAX_VECTOR_BITS:
            lane.by_lanes[lanes] = Type(is_float, bits, lanes)
            lane.by_lanes[lanes].lane = lane
    return lane


VOID: Final = Type(False, 0)
I1: Final = Type(False, 1)
I8: Final = _with_vectors(False, 8)
I16: Final = _with_vectors(False, 16)
I32: Final = _with_vectors(False, 32)
I64: Final = _with_vectors(False, 64)
F32: Final = _with_vectors(True, 32)
F64: Final = _with_vectors(True, 64)

INTEGERS: Final = {1: I1, 8: I8, 16: I16, 32: I32, 64: I64}


def vector(lane: Type, lanes: int) -> Type:
    """`lanes` is a power of two; one lane gives the scalar. There are no vectors of `I1`."""
    return lane.by_lanes[lanes]


def integer_like(type: Type) -> Type:
    """The integer type with the same lanes and width."""
    return vector(INTEGERS[type.lane_bits], type.lanes)


def truth_of(type: Type) -> Type:
    """The type of a comparison of two values of this type."""
    return integer_like(type) if type.is_vector else I1


def signed(bits: int, width: int) -> int:
    return bits - (1 << width) if bits >> (width - 1) else bits


def pack(type: Type, lanes: list[int]) -> int:
    """The bits of a constant. Lane 0 is the lowest, as in memory."""
    bits = 0
    for lane in reversed(lanes):
        bits = bits << type.lane_bits | lane & type.mask
    return bits


def unpack(type: Type, bits: int) -> list[int]:
    return [bits >> (lane * type.lane_bits) & type.mask for lane in range(type.lanes)]


def float_of(type: Type, bits: int) -> float:
    """The number in one lane. A NaN may lose bits."""
    return float(
        struct.unpack(">f" if type.lane_bits == 32 else ">d", bits.to_bytes(type.lane.size, "big"))[0]
    )


def bits_of(type: Type, number: float) -> int:
    return int.from_bytes(struct.pack(">f" if type.lane_bits == 32 else ">d", number), "big")
