"""What compilers write, to an object, beside GNU as. With `-g` it is mostly data and distances."""

from pathlib import Path

from benchmarks.harness import Bench, asmx, command, gnu_as, write
from tests.support.real_programs import PROGRAMS

TEMPLATES = """
#include <regex>
bool finds(const char *text, const char *pattern) { return std::regex_search(text, std::regex(pattern)); }
"""


def run(bench: Bench) -> None:
    sources = {
        "stb_image": ("gcc", PROGRAMS["images"][0]),
        "std::regex": ("g++", write("regex.cc", TEMPLATES)),
    }
    assembly = Path("compiled.s")
    for name, (compiler, source) in sources.items():
        for flags in ("-O2", "-O2 -g"):
            command(compiler, *flags.split(), "-w", "-S", source, "-o", assembly)()
            lines = assembly.read_bytes().count(b"\n")
            title = f"{name}, {compiler} {flags}, {lines:,} lines"
            bench.compare(title, asmx(assembly, "--emit", "obj", "-o", "ours.o"), "GNU as", gnu_as(assembly))
