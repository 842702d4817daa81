"""Rules for moving the lanes of AArch64 vectors about."""

from functools import cache

from asmx.backends.aarch64.operands import Operands
from asmx.backends.codegen import machine as m
from asmx.ir.portable.model import Value
from asmx.ir.portable.types import I64, INTEGERS, pack, vector


def vector_constant(s: Operands, size: int, lanes: list[int]) -> int:
    """A register with these lanes of `size` bytes, and zeros above them."""
    return s.constant(vector(I64, 2), pack(INTEGERS[size * 8], lanes))


def shuffle(s: Operands, value: Value) -> None:
    size, count = value.type.lane.size, value.args[0].type.lanes
    # Bytes 0 to 15 are those of the first source, and 16 to 31 those of the second.
    starts = [lane // count * 16 + lane % count * size for lane in value.numbers]
    wanted = bytes([start + byte for start in starts for byte in range(size)])
    sources = value.args
    if max(wanted) < 16 or min(wanted) >= 16 or sources[0] is sources[1]:
        sources = [sources[wanted[0] // 16]]
        wanted = bytes([byte % 16 for byte in wanted])
    registers, result = [s.use(source) for source in sources], s.use(value)
    if wanted == bytes(range(len(wanted))):
        s.copy([result], registers)
        return
    for made, name, lane_size, numbers in _patterns(len(registers)):
        if made.startswith(wanted):
            s.put(
                name,
                lane_size,
                result,
                registers if name == "v.dup.lane" else [registers[0], registers[-1]],
                *numbers,
            )
            return
    indices = vector_constant(s, 1, list(wanted))
    if len(registers) == 1:
        s.put("v.tbl", 1, result, [registers[0], indices])
    else:
        # An index out of range leaves its byte as it was.
        others = vector_constant(s, 1, [byte - 16 for byte in wanted])
        s.emit(
            m.TIED,
            "v.tbx",
            1,
            [result],
            [s.vector("v.tbl", 1, [registers[0], indices]), registers[1], others],
        )


@cache
def _patterns(sources: int) -> list[tuple[bytes, str, int, list[int]]]:
    """The bytes that one instruction can gather from one source or two, with its name, size and numbers."""
    patterns = [(list(range(start, start + 16)), "v.ext", 1, [start]) for start in range(1, 16)]
    for size in (8, 4, 2, 1):
        count = 16 // size
        choices: list[tuple[list[int], str, list[int]]] = []
        for part in (0, 1):
            zipped = [at // 2 + at % 2 * count + part * count // 2 for at in range(count)]
            choices += [
                (zipped, f"v.zip{part + 1}", []),
                (list(range(part, 2 * count, 2)), f"v.uzp{part + 1}", []),
            ]
        if sources == 1:
            choices += [([lane] * count, "v.dup.lane", [lane]) for lane in range(count)]
        for lanes, name, numbers in choices:
            patterns.append(
                ([lane * size + byte for lane in lanes for byte in range(size)], name, size, numbers)
            )
    return [
        (bytes([byte % (16 * sources) for byte in made]), name, size, numbers)
        for made, name, size, numbers in patterns
    ]


def permute(s: Operands, value: Value) -> None:
    size, count = value.type.lane.size, value.type.lanes
    indices = s.vector("v.and", 1, [s.use(value.args[1]), vector_constant(s, size, [count - 1] * count)])
    if size > 1:
        # Each byte of a lane gets the lane's index, which then becomes that of the byte.
        firsts = vector_constant(s, 1, [byte // size * size for byte in range(16)])
        starts = s.vector("v.shl", 1, [s.vector("v.tbl", 1, [indices, firsts])], size.bit_length() - 1)
        indices = s.vector("v.orr", 1, [starts, vector_constant(s, 1, [byte % size for byte in range(16)])])
    s.put("v.tbl", 1, s.use(value), [s.use(value.args[0]), indices])
