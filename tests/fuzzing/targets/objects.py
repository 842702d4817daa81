"""Relocatable objects, with unwind tables, COMDAT groups, thread-local variables and debug sections."""

from tests.fuzzing.binary import check_input, mutated_fields, sound_object, still_readable
from tests.support.linking import MACHINES

_BUILDS = [("-O1", "-fPIE"), ("-fPIC", "-g", "-gz", "-ffunction-sections", "-fpatchable-function-entry=1")]


def seeds():
    return [sound_object(*flags, machine=machine) for machine in MACHINES for flags in _BUILDS]


def mutate(random, data):
    return mutated_fields(random, still_readable(random, data, seeds()))


def check(data):
    return check_input("damaged.o", data)
