"""Static libraries: with long names, with an index or none, and thin."""

import re
from functools import cache

from tests.fuzzing.binary import check_input, made_by, mutated_fields, sound_object, still_readable
from tests.support.linking import object_bytes

_MEMBER_HEADER = re.compile(rb"[ -~]{58}`\n")
# The start and width of a header's name and size, and what to put there.
_FIELDS = [
    (0, 16, [b"/", b"//", b"/SYM64/", b"/0", b"/1", b"/999999", b"/" + b"9" * 15, b"#1/20", b"", b"\xff/"]),
    (48, 10, [b"0", b"1", b"4", b"8", b"61", b"-1", b"9" * 10, b"", b"0x10"]),
]


@cache
def seeds():
    members = {
        "a_member_with_a_long_name.o": sound_object("-O1", "-fPIE"),
        "short.o": object_bytes("int unused;"),
    }
    return [made_by("ar", flags, "made", members=members) for flags in ("rcsD", "rcSD", "rcsDT")]


def mutate(random, data):
    data = still_readable(random, data, seeds())
    headers = [found.start() for found in _MEMBER_HEADER.finditer(data)]
    if not headers or random.random() < 0.4:
        return mutated_fields(random, data)
    header = random.choice(headers)
    if random.random() < 0.5:
        at = header + 60 + random.randrange(40)  # in the index, the long names or an object's header
        return data[:at] + random.choice([b"\0", b"\n", b"\xff", random.randbytes(1)]) + data[at + 1 :]
    start, width, values = random.choice(_FIELDS)
    return data[: header + start] + random.choice(values).ljust(width) + data[header + start + width :]


def check(data):
    return check_input("damaged.a", data)
