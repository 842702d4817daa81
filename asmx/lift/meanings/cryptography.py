"""AES (FIPS 197), SHA-1 and SHA-256 (FIPS 180-4), and multiplication without carries."""

from collections.abc import Callable
from functools import reduce
from typing import Final

from asmx.ir.portable import Builder, Value, ops
from asmx.ir.portable.control import counting
from asmx.ir.portable.types import I8, I32, I64, vector
from asmx.lift.contents import by_halves, joined
from asmx.lift.helpers import Helpers
from asmx.lift.meanings.step import Meaning, Step

_BYTES: Final = vector(I8, 16)
_WORDS: Final = vector(I32, 4)
_AES_POLYNOMIAL: Final = 0x11B
_SHA1_CONSTANTS: Final = [0x5A827999, 0x6ED9EBA1, 0x8F1BBCDC, 0xCA62C1D6]


def _substitution_boxes() -> bytes:
    """The box, then its inverse."""
    powers = [1]  # of 3, which generates the field
    for _ in range(254):
        tripled = powers[-1] ^ powers[-1] << 1
        powers.append(tripled ^ _AES_POLYNOMIAL if tripled > 0xFF else tripled)
    box = bytearray([0x63] * 256)
    for exponent, element in enumerate(powers):
        for turn in range(5):
            box[element] ^= powers[-exponent] * 0x101 >> 8 - turn & 0xFF
    return bytes(box) + bytes(map(box.index, range(256)))


def _substituted(helpers: Helpers, b: Builder, block: Value, inverse: bool) -> Value:
    def body(b: Builder, args: list[Value]) -> list[Value]:
        result = b.const(_BYTES, 0)
        for index in range(16):
            result = b.insert(
                result, index, b.load(I8, b.add(args[1], b.zext(b.extract(args[0], index), I64)))
            )
        return [result]

    box = b.add(helpers.table(b, "aes_boxes", _substitution_boxes), 256 if inverse else 0)
    return helpers.call(b, "aes_substitute", [block, box], [_BYTES], body)[0]


def _doubled(b: Builder, block: Value) -> Value:
    return b.xor(b.add(block, block), b.and_(b.slt(block, 0), _AES_POLYNOMIAL))


def _mixed_columns(b: Builder, block: Value, inverse: bool) -> Value:
    def turned(value: Value, rows: int) -> Value:
        return b.bitcast(b.binary(ops.ROTL, b.bitcast(value, _WORDS), 32 - 8 * rows), _BYTES)

    if inverse:  # the inverse matrix is this one times the forward matrix
        block = b.xor(block, _doubled(b, _doubled(b, b.xor(block, turned(block, 2)))))
    pairs = b.xor(block, turned(block, 1))
    return b.xor(b.xor(_doubled(b, pairs), turned(block, 1)), turned(pairs, 2))


def _aes_round(inverse: bool, last: bool) -> Meaning:
    shifted_rows = [(index + index % 4 * (-4 if inverse else 4)) % 16 for index in range(16)]

    def meaning(x: Step) -> None:
        helpers = x.state.helpers

        def body(b: Builder, args: list[Value]) -> list[Value]:
            block = _substituted(helpers, b, b.shuffle(args[0], args[0], shifted_rows), inverse)
            return [b.xor(block if last else _mixed_columns(b, block, inverse), args[1])]

        name = x.match.form.mnemonic.removeprefix("v")
        x.put(
            by_halves(
                x.b, lambda *args: helpers.call(x.b, name, list(args), [_BYTES], body)[0], *x.sources(I8)
            )
        )

    return meaning


def _assist_key_expansion(x: Step) -> None:
    b = x.b
    block = _substituted(x.state.helpers, b, x.source(I8), inverse=False)
    chosen = b.shuffle(block, block, [start + n for start in (4, 12) for n in (0, 1, 2, 3, 1, 2, 3, 0)])
    x.put(b.xor(b.bitcast(chosen, _WORDS), b.const_lanes(_WORDS, [0, x.immediate()] * 2)))


def _carryless_product(b: Builder, args: list[Value]) -> list[Value]:
    low, high = b.variable(I64, "low"), b.variable(I64, "high")
    with counting(b, 64) as count:
        term = b.and_(args[0], b.ashr(b.shl(args[1], count), 63))
        b.set(high, b.or_(b.shl(b.get(high), 1), b.lshr(b.get(low), 63)))
        b.set(low, b.xor(b.shl(b.get(low), 1), term))
    return [b.get(low), b.get(high)]


def _multiply_without_carries(x: Step) -> None:
    b, control = x.b, x.immediate()

    def product(left: Value, right: Value) -> Value:
        factors = [b.extract(left, control & 1), b.extract(right, control >> 4 & 1)]
        return joined(
            b, *x.state.helpers.call(b, "carryless_product", factors, [I64, I64], _carryless_product)
        )

    x.put(by_halves(b, product, *x.sources(I64)))


def _on_words(rule: Callable[[Step, list[Value], list[Value]], list[Value]]) -> Meaning:
    """The rule gets the four words of each operand, and gives those of the result, lowest first."""

    def meaning(x: Step) -> None:
        left, right = ([x.b.extract(value, index) for index in range(4)] for value in x.sources(I32))
        result = x.b.const(_WORDS, 0)
        for index, word in enumerate(rule(x, left, right)):
            result = x.b.insert(result, index, word)
        x.put(result)

    return meaning


def _choice(b: Builder, first: Value, second: Value, third: Value) -> Value:
    return b.xor(b.and_(first, b.xor(second, third)), third)


def _majority(b: Builder, first: Value, second: Value, third: Value) -> Value:
    return b.or_(b.and_(first, second), b.and_(b.or_(first, second), third))


def _parity(b: Builder, first: Value, second: Value, third: Value) -> Value:
    return b.xor(b.xor(first, second), third)


def _sha1_rounds(x: Step, state: list[Value], words: list[Value]) -> list[Value]:
    b, stage = x.b, x.immediate() & 3
    mix = [_choice, _parity, _majority, _parity][stage]
    state = [*reversed(state), b.const(I32, 0)]  # the fifth word is already in the first of the message
    for word in reversed(words):
        terms = [mix(b, *state[1:4]), b.binary(ops.ROTL, state[0], 5), word, state[4]]
        new = b.add(reduce(b.add, terms), _SHA1_CONSTANTS[stage])
        state = [new, state[0], b.binary(ops.ROTL, state[1], 30), *state[2:4]]
    return state[3::-1]


def _sha1_next_e(x: Step, state: list[Value], words: list[Value]) -> list[Value]:
    return [*words[:3], x.b.add(words[3], x.b.binary(ops.ROTL, state[3], 30))]


def _sha1_first_schedule(x: Step, left: list[Value], right: list[Value]) -> list[Value]:
    return [x.b.xor(word, later) for word, later in zip(left, right[2:] + left[:2], strict=True)]


def _sha1_second_schedule(x: Step, left: list[Value], right: list[Value]) -> list[Value]:
    b = x.b
    first = [b.binary(ops.ROTL, b.xor(left[index + 1], right[index]), 1) for index in range(3)]
    return [b.binary(ops.ROTL, b.xor(left[0], first[2]), 1), *first]


def _sigma(b: Builder, word: Value, turns: list[int], shift: int = 0) -> Value:
    terms = [b.binary(ops.ROTL, word, 32 - turn) for turn in turns]
    return reduce(b.xor, [*terms, b.lshr(word, shift)] if shift else terms)


def _sha256_rounds(x: Step, cdgh: list[Value], abef: list[Value]) -> list[Value]:
    b, words = x.b, x.state.vector(0, _WORDS)
    state = [abef[3], abef[2], cdgh[3], cdgh[2], abef[1], abef[0], cdgh[1], cdgh[0]]
    for index in range(2):
        terms = [_choice(b, *state[4:7]), _sigma(b, state[4], [6, 11, 25]), b.extract(words, index), state[7]]
        first = reduce(b.add, terms)
        second = b.add(_majority(b, *state[:3]), _sigma(b, state[0], [2, 13, 22]))
        state = [b.add(first, second), *state[:3], b.add(first, state[3]), *state[4:7]]
    return [state[5], state[4], state[1], state[0]]


def _sha256_first_schedule(x: Step, left: list[Value], right: list[Value]) -> list[Value]:
    following = [*left[1:], right[0]]
    return [
        x.b.add(word, _sigma(x.b, later, [7, 18], 3)) for word, later in zip(left, following, strict=True)
    ]


def _sha256_second_schedule(x: Step, left: list[Value], right: list[Value]) -> list[Value]:
    words = right[2:]
    for word in left:
        words.append(x.b.add(word, _sigma(x.b, words[-2], [17, 19], 10)))
    return words[2:]


MEANINGS: Final[dict[str, Meaning]] = {
    "aesenc": _aes_round(inverse=False, last=False),
    "aesenclast": _aes_round(inverse=False, last=True),
    "aesdec": _aes_round(inverse=True, last=False),
    "aesdeclast": _aes_round(inverse=True, last=True),
    "aesimc": lambda x: x.put(_mixed_columns(x.b, x.source(I8), inverse=True)),
    "aeskeygenassist": _assist_key_expansion,
    "pclmulqdq": _multiply_without_carries,
    "sha1rnds4": _on_words(_sha1_rounds),
    "sha1nexte": _on_words(_sha1_next_e),
    "sha1msg1": _on_words(_sha1_first_schedule),
    "sha1msg2": _on_words(_sha1_second_schedule),
    "sha256rnds2": _on_words(_sha256_rounds),
    "sha256msg1": _on_words(_sha256_first_schedule),
    "sha256msg2": _on_words(_sha256_second_schedule),
}
