"""Shared libraries, with either kind of hash table and with versions."""

from functools import cache

from tests.fuzzing.binary import check_input, mutated_fields, sound_library, still_readable


@cache
def seeds():
    versioned = ("--default-symver", "-soname", "libmade.so.1", "--hash-style=gnu")
    return [
        sound_library(*versioned),
        sound_library("--hash-style=sysv"),
        sound_library(*versioned, machine="aarch64"),
    ]


def mutate(random, data):
    return mutated_fields(random, still_readable(random, data, seeds()))


def check(data):
    return check_input("damaged.so", data)
