"""Relocatable objects, with unwind tables, COMDAT groups, thread-local variables and debug sections."""

from tests.fuzzing.binary import check_input, mutated_fields, sound_object
from tests.support.linking import MACHINES

_BUILDS = [("-O1", "-fPIE"), ("-fPIC", "-g", "-gz", "-ffunction-sections", "-fpatchable-function-entry=1")]


def seeds():
    return [sound_object(*flags, machine=machine) for machine in MACHINES for flags in _BUILDS]


mutate = mutated_fields


def check(data):
    return check_input("damaged.o", data)
