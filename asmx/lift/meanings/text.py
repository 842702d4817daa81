"""The string comparisons of SSE4.2. Sets of characters are masks with a bit for each."""

from typing import Final

from asmx.ir.portable import Builder, Value, ops
from asmx.ir.portable.types import I8, I16, I32, I64, Type
from asmx.lift.contents import XMM_SIZE, filling
from asmx.lift.flags import CF, OF, SF, ZF, Known, bit
from asmx.lift.locations import RAX, RCX, RDX
from asmx.lift.meanings.step import Meaning, Step

# The fields of the immediate.
_WORDS: Final = 0x01
_SIGNED: Final = 0x02
_MODE: Final = 0x0C
_RANGES, _EACH, _ORDERED = 0x04, 0x08, 0x0C  # with 0, any character of the pattern matches
_NEGATED: Final = 0x10
_ONLY_VALID: Final = 0x20
_OTHER_OUTPUT: Final = 0x40  # the last index instead of the first; a mask of lanes instead of bits


def _matches(b: Builder, args: list[Value], control: int) -> Value:
    pattern, text, valid_pattern, valid_text = args
    count, mode = pattern.type.lanes, control & _MODE
    everything = (1 << count) - 1
    characters = [b.splat(b.extract(pattern, index), count) for index in range(count)]
    found = b.const(I32, everything if mode == _ORDERED else 0)
    if mode == _EACH:
        both = b.and_(b.sign_mask(b.eq(pattern, text)), b.and_(valid_pattern, valid_text))
        return b.or_(both, b.xor(b.or_(valid_pattern, valid_text), everything))
    for index in range(1, count, 2) if mode == _RANGES else range(count):
        if mode == _RANGES:
            at_most = b.sle if control & _SIGNED else b.ule
            hits = b.and_(at_most(characters[index - 1], text), at_most(text, characters[index]))
        else:
            hits = b.eq(characters[index], text)
        row = b.and_(b.sign_mask(hits), valid_text)
        # A match may run off the end of the register.
        more = (
            b.and_(found, b.lshr(b.or_(row, ~everything), index)) if mode == _ORDERED else b.or_(found, row)
        )
        found = b.select(bit(b, valid_pattern, index), more, found)
    return found


def _before_zero(b: Builder, characters: Value) -> Value:
    ends = b.or_(b.sign_mask(b.eq(characters, 0)), 1 << characters.type.lanes)
    return b.and_(b.sub(ends, 1), b.not_(ends))


def _within_length(x: Step, register: int, count: int) -> Value:
    b, length = x.b, x.implicit(register, I64 if x.match.form.mode.wide else I32)
    size = b.binary(ops.UMIN, b.binary(ops.UMIN, length, b.neg(length)), count)
    return b.sub(b.shl(b.const(I32, 1), b.trunc(size, I32)), 1)


def _as_lanes(b: Builder, mask: Value, lane: Type) -> Value:
    words = b.splat(b.trunc(mask, I16), 8)
    if lane is I8:
        pairs = b.bitcast(words, filling(I8, XMM_SIZE))
        words = b.shuffle(pairs, pairs, [index // 8 for index in range(XMM_SIZE)])
    return b.ne(b.and_(words, b.const_lanes(words.type, [1 << n % 8 for n in range(words.type.lanes)])), 0)


def _compare(explicit: bool, gives_mask: bool) -> Meaning:
    def meaning(x: Step) -> None:
        b, state, control = x.b, x.state, x.immediate()
        lane = I16 if control & _WORDS else I8
        strings, count = x.sources(lane), XMM_SIZE // lane.size
        everything = (1 << count) - 1
        if explicit:
            valid = [_within_length(x, register, count) for register in (RAX, RDX)]
        else:
            valid = [_before_zero(b, characters) for characters in strings]
        name = f"match_strings_{control & 15}"
        (found,) = state.helpers.call(
            b, name, [*strings, *valid], [I32], lambda b, args: [_matches(b, args, control)]
        )
        if control & _NEGATED:
            found = b.xor(found, valid[1] if control & _ONLY_VALID else everything)
        if gives_mask:
            mask = _as_lanes(b, found, lane) if control & _OTHER_OUTPUT else found
            x.put_in(0, mask)
        else:
            index = b.xor(b.unary(ops.CLZ, found), 31) if control & _OTHER_OUTPUT else b.unary(ops.CTZ, found)
            x.set_implicit(RCX, b.select(b.ne(found, 0), index, count))
        short = [b.ne(each, everything) for each in valid]
        state.set_flags(Known({CF: b.ne(found, 0), SF: short[0], ZF: short[1], OF: bit(b, found, 0)}))

    return meaning


MEANINGS: Final[dict[str, Meaning]] = {
    f"pcmp{length}str{output}": _compare(length == "e", output == "m") for length in "ei" for output in "im"
}
