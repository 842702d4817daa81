"""States of the machine as records of bytes, which a test program reads, changes and writes back."""

import struct
from functools import cache
from random import Random

# A record lies at this address while it is run, so that pointers into it are the same everywhere.
BASE = 0x1000_0000
GS_BASE = 0x4000
GENERAL, FLAGS, CASE, SIGNAL, VECTORS, MEMORY, SIZE = 0, 128, 136, 144, 160, 672, 1184
MIDDLE = BASE + MEMORY + 256
RANDOM_FLAGS = 0xCD5
FIXED_FLAGS = 0x202
KINDS = ["i8", "i16", "i32", "i64", "f32", "f64", "text"]
_POOL_SIZE = 400
_NUMBERS = [
    0.5,
    1,
    1.5,
    2.5,
    3,
    65504,
    65520,
    2**-14,
    2**-24,
    2**-25,
    2**31 - 0.5,
    2**31,
    2**31 + 1,
    2**63,
    1e38,
]


def get(state: bytes | bytearray, offset: int, size: int = 8) -> int:
    return int.from_bytes(state[offset : offset + size], "little")


def put(state: bytearray, offset: int, value: int, size: int = 8) -> None:
    state[offset : offset + size] = (value % (1 << 8 * size)).to_bytes(size, "little")


def _integer(random: Random, bits: int) -> int:
    edge = random.choice([1, -1]) << random.choice([n for n in (0, 7, 8, 15, 16, 31, 32, 63) if n < bits])
    near = edge + random.randrange(-1, 2)
    count = random.choice([0, 1, 8, 16, 32, 64, random.randrange(70)])
    field = random.randrange(70) << 8 | random.randrange(70)
    return random.choice(
        [near, near, count, count, field, random.getrandbits(bits), random.getrandbits(bits)]
    )


def _float(random: Random, bits: int) -> int:
    fraction = 23 if bits == 32 else 52
    infinity = (1 << bits - 1) - (1 << fraction)
    draw = random.random()
    if draw < 0.2:
        size = infinity | random.choice([1, 1 << fraction - 1, random.getrandbits(fraction)])
    elif draw < 0.4:
        size = random.choice(
            [0, 0, infinity, infinity, 1, 1 << fraction, random.getrandbits(fraction), infinity - 1]
        )
    elif draw < 0.5:
        size = random.getrandbits(bits - 1)
    else:
        number = random.choice(
            [random.choice(_NUMBERS), random.randrange(4096) / 4, 2 ** random.uniform(-28, 34)]
        )
        size = int.from_bytes(struct.pack(">f" if bits == 32 else ">d", number)) + random.choice(
            [0, 0, 0, 1, -1]
        )
    return size | random.getrandbits(1) << bits - 1


def _state(random: Random, kind: str) -> bytes:
    """Lanes come from a palette that is often small, so that equal operands are common."""
    if kind == "text":
        size = random.choice([1, 2])
        letters = [_integer(random, 8 * size) for _ in range(random.choice([2, 3, 12]))]
        palette = [0, *letters * random.choice([2, 20])]
        integers = [*range(-18, 19), _integer(random, 64), _integer(random, 32), -(1 << 31), 1 << 63]
    else:
        size, count = int(kind[1:]) // 8, random.choice([1, 2, 2, 4, 8, 32, 32])
        palette = [(_float if kind[0] == "f" else _integer)(random, 8 * size) for _ in range(count)]
        integers = [_integer(random, 64) for _ in range(count)]
        if kind[0] == "i":
            integers += [each % (1 << 8 * size) | random.getrandbits(64) << 8 * size for each in palette] * 2
    state = bytearray(VECTORS)
    for number, value in enumerate(random.choices(integers, k=16)):
        put(state, GENERAL + 8 * number, value)
    put(state, FLAGS, random.getrandbits(12) & RANDOM_FLAGS | FIXED_FLAGS)
    lanes = [(each % (1 << 8 * size)).to_bytes(size, "little") for each in palette]
    return bytes(state) + b"".join(random.choices(lanes, k=(SIZE - VECTORS) // size))


@cache
def pool(kind: str, seed: int) -> list[bytes]:
    """States whose lanes are random and boundary values of a kind."""
    random = Random(f"{kind} {seed}")
    return [_state(random, kind) for _ in range(_POOL_SIZE)]
