"""The scripts for GNU ld that stand in for a `libNAME.so`."""

from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory

from asmx.diagnostics import Problem
from asmx.elf.libraries import find_library
from tests.fuzzing.binary import linked_in_every_way, sound_object
from tests.fuzzing.targets import archives, shared_libraries
from tests.fuzzing.text import mutated_text


def seeds():
    return [
        b"/* A script */\nOUTPUT_FORMAT(elf64-x86-64)\nGROUP ( libshared.so AS_NEEDED ( libstatic.a ) )\n",
        b'INPUT(plain.o, "libshared.so" -l:libstatic.a)\n',
        b"INPUT ( -lstatic )\nGROUP ( -lother AS_NEEDED ( -lshared ) ) /* not -lscript */\n",
    ]


def mutate(random, data):
    return mutated_text(random, data, seeds())


@cache
def _directory():
    directory = TemporaryDirectory()
    files = {
        "libshared.so": shared_libraries.seeds()[0],
        "libstatic.a": archives.seeds()[0],
        "libother.so": b"INPUT(libshared.so)",
        "plain.o": sound_object("-O1", "-fPIE"),
    }
    for name, data in files.items():
        Path(directory.name, name).write_bytes(data)
    return directory


def check(data):
    directory = _directory().name
    Path(directory, "libscript.so").write_bytes(data)
    try:
        library = find_library("script", [directory])
    except Problem:
        return "refused"
    return linked_in_every_way(library.files, "x86_64")
