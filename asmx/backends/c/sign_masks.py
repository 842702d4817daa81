"""The bodies of the helpers that gather the top bits of a vector `a`, in the manner of `helpers`."""

from typing import TYPE_CHECKING

from asmx.ir.portable.types import I8, I32, I64, INTEGERS, Type, vector

if TYPE_CHECKING:
    from asmx.backends.c.prelude import Prelude


def any_sign(prelude: "Prelude", type: Type) -> str:
    """Not zero if `sign_mask` is not, which takes far less work."""
    word = INTEGERS[min(64, type.bits)]
    words = vector(word, type.bits // word.bits)
    signs = word.mask // type.mask << type.lane_bits - 1
    body = f"{prelude.type(words)} words = ({prelude.type(words)})a;\n"
    if words.lanes == 4:
        body += "words |= __builtin_shufflevector(words, words, 2, 3, 2, 3);\n"
    return body + f"return {'(words[0] | words[1])' if words.is_vector else 'words'} & {signs:#x};"


def all_signs(prelude: "Prelude", type: Type) -> str:
    if type.bits == 256:
        return _of_32_bytes(prelude) if type.lane is I8 else _by_folding(prelude, type)
    if type.bits >= 64:
        return _by_words(prelude, type)
    bits = [f"(a[{lane}] >> {type.lane_bits - 1} << {lane})" for lane in range(type.lanes)]
    return f"return {' | '.join(bits)};"


def _of_32_bytes(prelude: "Prelude") -> str:
    """Each byte becomes its bit, and a product adds those of a word. gcc would shift for a uniform factor."""
    words, doubles = prelude.type(vector(I64, 4)), prelude.type(vector(I32, 8))
    quarter, half = prelude.type(vector(I32, 4)), prelude.type(vector(I8, 16))
    factors, top_bytes = ", ".join(["0x01010101, 0"] * 4), ", ".join(["3, 7, 11, 15"] * 4)
    return (
        f"{words} bits = ({words})(($SA)a < 0) & 0x8040201008040201;\n"
        f"{doubles} folded = ({doubles})(bits | bits >> 32) * ({doubles}){{{factors}}};\n"
        "folded = __builtin_shufflevector(folded, folded, 0, 2, 4, 6, 0, 2, 4, 6);\n"
        f"{half} sums = ({half})__builtin_shufflevector(folded, folded, 0, 1, 2, 3);\n"
        f"return (({quarter})__builtin_shufflevector(sums, sums, {top_bytes}))[0];"
    )


def _by_folding(prelude: "Prelude", type: Type) -> str:
    """Each lane becomes its bit, and halves are joined until one lane is left."""
    words = prelude.type(vector(I64, 4))
    weights = ", ".join([str(1 << lane) for lane in range(type.lanes)])
    folds = "".join([f"word |= word >> {bits};\n" for bits in (32, 16) if bits >= type.lane_bits])
    return (
        f"{words} bits = ({words})(($A)(($SA)a < 0) & ($A){{{weights}}});\n"
        "bits |= __builtin_shufflevector(bits, bits, 2, 3, 2, 3);\n"
        f"u64 word = bits[0] | bits[1];\n{folds}return word & {(1 << type.lanes) - 1:#x};"
    )


def _by_words(prelude: "Prelude", type: Type) -> str:
    """One multiplication gathers the signs of a word's lanes in its top bits."""
    width, words = type.lane_bits, type.bits // 64
    count = 64 // width
    signs = sum([1 << (lane + 1) * width - 1 for lane in range(count)])
    factor = sum([1 << lane * (width - 1) for lane in range(count)])
    word_type = prelude.type(vector(I64, words))
    parts = [
        f"({'words' if words == 1 else f'words[{word}]'} * {factor:#x} >> {64 - count} << {word * count})"
        for word in range(words)
    ]
    return f"{word_type} words = ({word_type})a & {signs:#x}ul;\nreturn {' | '.join(parts)};"
