"""Moving vectors and their lanes to and from memory and general registers."""

from typing import Final

from asmx.ir.portable import Builder, Value
from asmx.ir.portable.types import F32, F64, I8, I16, I32, I64, Type, integer_like, vector
from asmx.isa.instruction import Memory
from asmx.lift.contents import XMM_SIZE, ZEROS, filling, joined, part
from asmx.lift.locations import RDI, REGISTER_COUNT
from asmx.lift.meanings.step import Meaning, Step


def _move(lane: Type) -> Meaning:
    def meaning(x: Step) -> None:
        state = x.state
        if x.is_memory(1):
            x.put(x.lanes(1, lane))
            return
        source = x.register(1).number
        if x.is_memory(0):
            x.put(x.lanes(1, state.content(source).lane or lane))
        elif x.size(0) == XMM_SIZE:
            x.put_content(state.content(source))
        else:
            state.set_content(x.register(0).number, state.content(source))
            state.set_upper_content(x.register(0).number, state.upper_content(source))

    return meaning


def _move_scalar(lane: Type) -> Meaning:
    def meaning(x: Step) -> None:
        value = x.value(x.last, lane)
        if x.is_memory(0) or x.is_memory(1):
            x.put(value)
        else:
            x.put_scalar(value)

    return meaning


def _move_low(x: Step) -> None:
    (x.put if x.is_memory(0) else x.put_scalar)(x.value(x.last, F64))


def _move_high(x: Step) -> None:
    if x.is_memory(0):
        x.put(x.b.extract(x.source(F64), 1))
    else:
        x.put(x.b.insert(x.lanes(x.last - 1, F64), 1, x.value(x.last, F64)))


def _broadcast(lane: Type) -> Meaning:
    return lambda x: x.put(x.b.splat(x.value(1, lane), x.size(0) // lane.size))


def _broadcast_half(lane: Type) -> Meaning:
    def meaning(x: Step) -> None:
        half = x.source(lane)
        x.put(joined(x.b, half, half))

    return meaning


def _extract(lane: Type) -> Meaning:
    return lambda x: x.put(x.b.extract(x.source(lane), x.immediate() % (XMM_SIZE // lane.size)))


def _insert(lane: Type) -> Meaning:
    def meaning(x: Step) -> None:
        into = x.lanes(x.last - 1, lane)
        x.put(x.b.insert(into, x.immediate() % into.type.lanes, x.value(x.last, lane)))

    return meaning


def _insert_float(x: Step) -> None:
    b, control, into = x.b, x.immediate(), x.lanes(x.last - 1, F32)
    value = x.value(x.last, F32) if x.is_memory(x.last) else b.extract(x.source(F32), control >> 6)
    lanes = [lane + 4 * (control >> lane & 1) for lane in range(4)]
    x.put(b.shuffle(b.insert(into, control >> 4 & 3, value), b.const(into.type, 0), lanes))


def _extract_half(lane: Type) -> Meaning:
    return lambda x: x.put(part(x.b, x.source(lane), filling(lane, XMM_SIZE), x.immediate() & 1))


def _insert_half(lane: Type) -> Meaning:
    def meaning(x: Step) -> None:
        into, half = x.sources(lane)
        halves = [
            half if x.immediate() & 1 == index else part(x.b, into, half.type, index) for index in (0, 1)
        ]
        x.put(joined(x.b, *halves))

    return meaning


def _signs(lane: Type) -> Meaning:
    return lambda x: x.put(x.b.sign_mask(x.source(lane)))


def _zero_upper(x: Step) -> None:
    for number in range(REGISTER_COUNT):
        x.state.set_upper_content(number, ZEROS)


def _zero_all(x: Step) -> None:
    _zero_upper(x)
    for number in range(REGISTER_COUNT):
        x.state.set_content(number, ZEROS)


def _place(x: Step, b: Builder, mask: Value, lane: int, address: Value) -> Value:
    """A lane that is masked out must not touch its address, which may not be mapped."""
    return b.select(b.slt(b.extract(mask, lane), 0), address, x.state.helpers.scratch(b))


def _store_masked(x: Step, address: Value, mask: Value, value: Value) -> None:
    def body(b: Builder, args: list[Value]) -> list[Value]:
        for lane in range(value.type.lanes):
            place = _place(x, b, args[1], lane, b.add(args[0], lane * value.type.lane.size))
            b.store(place, b.extract(args[2], lane))
        return []

    x.state.helpers.call(x.b, f"store_masked_{value.type.name}", [address, mask, value], [], body)


def _move_masked(lane: Type) -> Meaning:
    def meaning(x: Step) -> None:
        mask = x.lanes(1, lane)

        def load(b: Builder, args: list[Value]) -> list[Value]:
            loaded = zero = b.const(mask.type, 0)
            for index in range(mask.type.lanes):
                place = _place(x, b, args[1], index, b.add(args[0], index * lane.size))
                loaded = b.insert(loaded, index, b.load(lane, place))
            return [b.select(args[1], loaded, zero)]

        if x.is_memory(0):
            _store_masked(x, x.address(0), mask, x.lanes(2, lane))
        else:
            name = f"load_masked_{mask.type.name}"
            x.put(x.state.helpers.call(x.b, name, [x.address(2), mask], [mask.type], load)[0])

    return meaning


def _store_bytes(x: Step) -> None:
    _store_masked(
        x, x.state.in_segment(x.match.segment, x.state.general(RDI)), x.lanes(1, I8), x.lanes(0, I8)
    )


def _gather(index_lane: Type, lane: Type) -> Meaning:
    def meaning(x: Step) -> None:
        b, state, memory = x.b, x.state, x.memory(1)
        assert memory.index is not None
        count = min(x.size(0) // lane.size, memory.index.size // index_lane.size)
        indices = state.vector(memory.index.number, filling(index_lane, memory.index.size))
        result, mask = x.value(0, vector(lane, count)), x.value(2, integer_like(vector(lane, count)))
        start = state.offset(Memory(memory.base, memory.addend, memory.symbol, modifier=memory.modifier))
        loaded = b.const(result.type, 0)
        for index in range(count):
            offset = b.add(start, b.mul(b.sext(b.extract(indices, index), I64), memory.scale))
            if memory.base is not None and memory.base.size == 4:
                offset = b.and_(offset, I32.mask)
            address = state.in_segment(memory.segment or x.match.segment, offset)
            loaded = b.insert(loaded, index, b.load(lane, _place(x, b, mask, index, address)))
        x.put(b.select(mask, loaded, result))
        state.set_content(x.register(2).number, ZEROS)
        state.set_upper_content(x.register(2).number, ZEROS)

    return meaning


_LETTERS: Final = {"b": I8, "w": I16, "d": I32, "q": I64}

MEANINGS: Final[dict[str, Meaning]] = {
    **dict.fromkeys(["movaps", "movups", "movntps"], _move(F32)),
    **dict.fromkeys(["movapd", "movupd", "movntpd"], _move(F64)),
    **dict.fromkeys(["movdqa", "movdqu", "movntdq", "movntdqa", "lddqu"], _move(I32)),
    **dict.fromkeys(["movlps", "movlpd"], _move_low),
    **dict.fromkeys(["movhps", "movhpd"], _move_high),
    "movss": _move_scalar(F32),
    "movsd": _move_scalar(F64),
    "movd": lambda x: x.put(x.value(1, I32)),
    "movq": lambda x: x.put(x.value(1, I64)),
    "vbroadcastss": _broadcast(F32),
    "vbroadcastsd": _broadcast(F64),
    "vbroadcastf128": _broadcast_half(F32),
    "vbroadcasti128": _broadcast_half(I32),
    **{f"vpbroadcast{letter}": _broadcast(lane) for letter, lane in _LETTERS.items()},
    **{f"pextr{letter}": _extract(lane) for letter, lane in _LETTERS.items()},
    **{f"pinsr{letter}": _insert(lane) for letter, lane in _LETTERS.items()},
    "extractps": _extract(F32),
    "insertps": _insert_float,
    "vextractf128": _extract_half(F32),
    "vextracti128": _extract_half(I32),
    "vinsertf128": _insert_half(F32),
    "vinserti128": _insert_half(I32),
    "movmskps": _signs(I32),
    "movmskpd": _signs(I64),
    "pmovmskb": _signs(I8),
    "vzeroupper": _zero_upper,
    "vzeroall": _zero_all,
    **dict.fromkeys(["vmaskmovps", "vpmaskmovd"], _move_masked(I32)),
    **dict.fromkeys(["vmaskmovpd", "vpmaskmovq"], _move_masked(I64)),
    "maskmovdqu": _store_bytes,
    **{f"vpgather{index}{lane}": _gather(_LETTERS[index], _LETTERS[lane]) for index in "dq" for lane in "dq"},
    **{f"vgather{index}ps": _gather(_LETTERS[index], F32) for index in "dq"},
    **{f"vgather{index}pd": _gather(_LETTERS[index], F64) for index in "dq"},
}
