"""Programs that others wrote, compiled to assembly, and checked against the compiler's own executable."""

import subprocess
from pathlib import Path

from asmx.backends.x86_64.assembler import assemble
from tests.support import linking
from tests.support.lifted_runs import command_for, compiled, outcome
from tests.support.loading import load_text

BUILDS = {
    "gcc-O0": ["gcc", "-O0"],
    "gcc-O2": ["gcc", "-O2"],
    "gcc-O3": ["gcc", "-O3"],
    "clang-O2": ["clang", "-O2"],
    "gcc-v3": ["gcc", "-O3", "-march=x86-64-v3"],
}
# Their sources, and the arguments of a short run and of a long one.
PROGRAMS = {
    "enough": (Path("/usr/share/doc/zlib1g-dev/examples/enough.c"), ["60", "6", "12"], ["200", "9", "15"]),
    "images": (Path(__file__).parent / "programs" / "images.c", [], ["768", "4"]),
}
_CSMITH_HEADERS = "-I/usr/include/csmith"
_CSMITH_SECONDS = 1


def csmith_source(seed, directory, functions=4):
    """The file of a random program, or None if that runs for too long, as some never end."""
    path = directory / f"csmith{seed}.c"
    options = ["--seed", str(seed), "--max-funcs", str(functions), "--output", path]
    subprocess.run(["csmith", *options], check=True, cwd=directory)
    linking.tool("gcc", "-w", _CSMITH_HEADERS, path, "-o", directory / "trial")
    try:
        outcome([directory / "trial"], directory, timeout=_CSMITH_SECONDS)
    except subprocess.TimeoutExpired:
        return None
    return path


def assembly_of(source, build):
    return compiled(source, *BUILDS[build], _CSMITH_HEADERS)


def reference_of(text, build, directory):
    """The compiler's own executable: each has its own assembler."""
    linking.tool(BUILDS[build][0], "-x", "assembler", "-", "-o", directory / "reference", "-lm", text=text)
    return [directory / "reference"]


def differences(source, build, ways, directory, arguments=()):
    """What went wrong, by way. The way "bytes" compares our code sections with those of GNU as."""
    text = assembly_of(source, build)
    expected = outcome(reference_of(text, build, directory), directory, arguments)
    assert expected[0] == 0 and expected[1], f"{source} fails without us"
    found = {}
    for way in ways:
        if way == "bytes":
            if build.startswith("gcc") and _code(assemble(load_text(text, "x.s")).object) != _code(
                linking.assembled(text)
            ):
                found[way] = "the code differs from that of GNU as"
        elif (actual := outcome(command_for(text, way, directory), directory, arguments)) != expected:
            found[way] = f"expected {expected}, got {actual}"
    return found


def _code(object_file):
    return {
        each.name: each.data for each in object_file.sections if each.name.startswith(".text") and each.data
    }
