"""Rearranging lanes. Most shuffles of 32 bytes are two shuffles of 16, side by side."""

from collections.abc import Callable
from typing import Final

from asmx.ir.portable import Builder, Value, ops
from asmx.ir.portable.compounds import permuted_within_halves
from asmx.ir.portable.types import F32, F64, I8, I16, I32, I64, Type, integer_like
from asmx.lift.contents import XMM_SIZE, filling, joined, part
from asmx.lift.meanings.step import Meaning, Step

# From an immediate to the lanes of a half, numbered through the first source and then the second.
Pattern = Callable[[int], list[int]]


def within_halves(
    b: Builder, left: Value, right: Value, low: list[int], high: list[int] | None = None
) -> Value:
    """A shuffle of each half. Unless `high` is given, both go by `low`."""
    if left.type.size == XMM_SIZE:
        return b.shuffle(left, right, low)
    count = len(low)
    first = [lane if lane < count else lane + count for lane in low]
    second = [lane + count if lane < count else lane + 2 * count for lane in high or low]
    return b.shuffle(left, right, first + second)


def evens_and_odds(b: Builder, left: Value, right: Value) -> tuple[Value, Value]:
    count = 2 * XMM_SIZE // left.type.lane.size
    evens, odds = (within_halves(b, left, right, list(range(start, count, 2))) for start in (0, 1))
    return evens, odds


def _fixed(lane: Type, lanes: list[int]) -> Meaning:
    return lambda x: x.put(within_halves(x.b, *x.sources(lane), lanes))


def _interleave(lane: Type, high: bool) -> Meaning:
    count = XMM_SIZE // lane.size
    start = count // 2 if high else 0
    return _fixed(lane, [start + index // 2 + index % 2 * count for index in range(count)])


def _duplicate(lane: Type, lanes: list[int]) -> Meaning:
    def meaning(x: Step) -> None:
        value = x.source(lane)
        x.put(within_halves(x.b, value, value, lanes) if value.type.is_vector else x.b.splat(value, 2))

    return meaning


def _chosen(lane: Type, sources: int, pattern: Pattern, bits_per_half: int = 0) -> Meaning:
    """The upper half goes by the immediate without its first `bits_per_half` bits."""

    def meaning(x: Step) -> None:
        left, right = x.sources(lane) if sources == 2 else (x.source(lane),) * 2
        control = x.immediate()
        x.put(within_halves(x.b, left, right, pattern(control), pattern(control >> bits_per_half)))

    return meaning


def _quarters(control: int, starts: tuple[int, ...] = (0, 0, 0, 0)) -> list[int]:
    return [start + (control >> 2 * index & 3) for index, start in enumerate(starts)]


def _blend(lane: Type) -> Meaning:
    count = XMM_SIZE // lane.size
    return _chosen(lane, 2, lambda control: [n + count * (control >> n & 1) for n in range(count)], count % 8)


def _blend_by_signs(lane: Type) -> Meaning:
    def meaning(x: Step) -> None:
        first = 1 if x.is_vex else 0
        left, right = x.lanes(first, lane), x.lanes(first + 1, lane)
        mask = x.state.vector(x.register(3).number if x.is_vex else 0, integer_like(left.type))
        x.put(x.b.select(mask, right, left))

    return meaning


def _window(b: Builder, low: Value, high: Value, start: int) -> Value:
    """16 bytes from `start` on, of `low`, then `high`, then zeros."""
    while start >= XMM_SIZE:
        low, high, start = high, b.const(low.type, 0), start - XMM_SIZE
    return within_halves(b, low, high, list(range(start, start + XMM_SIZE)))


def _align(x: Step) -> None:
    high, low = x.sources(I8)
    x.put(_window(x.b, low, high, x.immediate()))


def _shift_bytes_right(x: Step) -> None:
    value = x.source(I8)
    x.put(_window(x.b, value, x.b.const(value.type, 0), x.immediate()))


def _shift_bytes_left(x: Step) -> None:
    value = x.source(I8)
    x.put(_window(x.b, x.b.const(value.type, 0), value, max(XMM_SIZE - x.immediate(), 0)))


def _permuted(b: Builder, value: Value, indices: Value) -> Value:
    return b.pure(ops.PERMUTE, value.type, [value, indices])


def _shuffle_bytes(x: Step) -> None:
    x.put(x.b.binary(ops.LOOK_UP, *x.sources(I8)))


def _permute_within_halves(lane: Type, by_immediate: Meaning) -> Meaning:
    def meaning(x: Step) -> None:
        if x.last == 1:
            by_immediate(x)
            return
        b, value = x.b, x.lanes(1, lane)
        indices = b.lshr(x.lanes(2, integer_like(lane)), 1 if lane is F64 else 0)
        x.put(permuted_within_halves(b, value, indices))

    return meaning


def _permute(lane: Type) -> Meaning:
    return lambda x: x.put(_permuted(x.b, x.lanes(2, lane), x.lanes(1, I32)))


def _permute_quarters(lane: Type) -> Meaning:
    def meaning(x: Step) -> None:
        value = x.source(lane)
        x.put(x.b.shuffle(value, value, _quarters(x.immediate())))

    return meaning


def _permute_halves(lane: Type) -> Meaning:
    def meaning(x: Step) -> None:
        b, sources, half = x.b, x.sources(lane), filling(lane, XMM_SIZE)
        controls = x.immediate() & 15, x.immediate() >> 4
        if any(control & 8 for control in controls):
            halves = [
                b.const(half, 0) if n & 8 else part(b, sources[n >> 1 & 1], half, n & 1) for n in controls
            ]
            x.put(joined(b, *halves))
        else:
            x.put(
                b.shuffle(*sources, [2 * (control & 3) + index for control in controls for index in (0, 1)])
            )

    return meaning


_INTERLEAVED: Final = {
    "punpck{}bw": I8, "punpck{}wd": I16, "punpck{}dq": I32, "punpck{}qdq": I64, "unpck{}ps": F32,
    "unpck{}pd": F64,
}  # fmt: skip

MEANINGS: Final[dict[str, Meaning]] = {
    **{
        name.format(half): _interleave(lane, half == "h")
        for name, lane in _INTERLEAVED.items()
        for half in "lh"
    },
    "movlhps": _fixed(F32, [0, 1, 4, 5]),
    "movhlps": _fixed(F32, [6, 7, 2, 3]),
    "movsldup": _duplicate(F32, [0, 0, 2, 2]),
    "movshdup": _duplicate(F32, [1, 1, 3, 3]),
    "movddup": _duplicate(F64, [0, 0]),
    "pshufd": _chosen(I32, 1, _quarters),
    "pshuflw": _chosen(I16, 1, lambda control: [*_quarters(control), 4, 5, 6, 7]),
    "pshufhw": _chosen(I16, 1, lambda control: [0, 1, 2, 3, *_quarters(control, (4, 4, 4, 4))]),
    "shufps": _chosen(F32, 2, lambda control: _quarters(control, (0, 0, 4, 4))),
    "shufpd": _chosen(F64, 2, lambda control: [control & 1, 2 + (control >> 1 & 1)], 2),
    "vpermilps": _permute_within_halves(F32, _chosen(F32, 1, _quarters)),
    "vpermilpd": _permute_within_halves(
        F64, _chosen(F64, 1, lambda control: [control & 1, control >> 1 & 1], 2)
    ),
    "blendps": _blend(F32),
    "blendpd": _blend(F64),
    "pblendw": _blend(I16),
    "vpblendd": _blend(I32),
    "blendvps": _blend_by_signs(F32),
    "blendvpd": _blend_by_signs(F64),
    "pblendvb": _blend_by_signs(I8),
    "palignr": _align,
    "psrldq": _shift_bytes_right,
    "pslldq": _shift_bytes_left,
    "pshufb": _shuffle_bytes,
    "vpermd": _permute(I32),
    "vpermps": _permute(F32),
    "vpermq": _permute_quarters(I64),
    "vpermpd": _permute_quarters(F64),
    "vperm2i128": _permute_halves(I64),
    "vperm2f128": _permute_halves(F64),
}
