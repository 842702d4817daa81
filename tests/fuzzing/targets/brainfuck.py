"""Brainfuck. A program is refused only if its brackets do not match, and its IR is legal."""

import re
from functools import cache
from itertools import accumulate, islice

from asmx.diagnostics import AsmxError
from asmx.frontend.brainfuck import EOF_CHOICES, MAX_TAPE_SIZE, translate
from asmx.ir.portable.verifier import verify
from tests.fuzzing.building import build_a_product
from tests.support.brainfuck import random_programs

_TAPE_SIZES = [1, 2, 7, 300, 1 << 16, 1 << 16, MAX_TAPE_SIZE]
_LOOP = re.compile(rb"\[(?:[^\[\]]|\[[^\[\]]*\])*\]")
_OTHER_PIECES = [b"", b"[", b"]", b"[]", b"\r\n", "é".encode(), b"\xff", b"\0"]
# The code generator is slow when it is instrumented, and long programs have nothing that short ones lack.
_MOST_BYTES = 600


@cache
def seeds():
    return [case.text.encode()[:_MOST_BYTES] for case, _ in islice(random_programs(0), 30)]


def mutate(random, data):
    start = random.randrange(len(data) + 1)
    end = start
    run = bytes([random.choice(b"+-<>.,")]) * random.choice([1, 1, 1, 2, 3, 8, 128, 256])
    pieces = [run, run, random.choice(_OTHER_PIECES), random.choice(_LOOP.findall(b"".join(seeds())))]
    if (loop := _LOOP.search(data, start)) and random.random() < 0.3:
        start, end = loop.span()
        pieces += [b"[" + loop[0] + run + b"]", loop[0][1:-1], loop[0] * 2]
    return data[:start] + random.choice(pieces) + data[end:]


def check(data):
    data = data[:_MOST_BYTES]
    depths = list(accumulate([(byte == ord("[")) - (byte == ord("]")) for byte in data], initial=0))
    is_balanced = min(depths) == depths[-1] == 0
    settings = {"tape_size": _TAPE_SIZES[sum(data) % len(_TAPE_SIZES)]}
    settings["eof"] = list(EOF_CHOICES)[len(data) % len(EOF_CHOICES)]
    try:
        module = translate("damaged.b", data, **settings)
    except AsmxError as error:
        assert not is_balanced
        assert error.diagnostics[0].location is not None
        assert str(error)
        return "refused"
    assert is_balanced
    verify(module)
    outcome = build_a_product(data, "damaged.b", **settings)
    assert outcome == "accepted"
    return outcome
