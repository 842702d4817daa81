"""The `asmx-as` command, which takes the arguments that gcc passes to `as`."""

import argparse
import os
import sys

from asmx import __version__, driver
from asmx.arguments import Parser
from asmx.heap import expect_input
from asmx.options import Options
from asmx.outputs import make_rule, write_output
from asmx.progress import Progress

_STANDARD_INPUT = "/dev/stdin"
# These ask for what we do anyway, or only for another way of storing the same thing.
_WITHOUT_EFFECT = [
    "--64",
    "--noexecstack",
    "-Qy",
    "-Qn",
    "-k",
    "-K",
    "--nocompress-debug-sections",
    "--compress-debug-sections=none",
    "--compress-debug-sections=zlib",
    "--traditional-format",
    "-mrelax-relocations=yes",
    "-mx86-used-note=no",
]
_DEBUGGING = ["-g", "--gen-debug", *(f"--gdwarf{version}" for version in ("2", "-2", "-3", "-4", "-5"))]


def run(words: list[str]) -> int:
    given = _parser().parse_intermixed_args(words)
    if given.verbose:
        print(f"asmx-as {__version__}", file=sys.stderr)
    paths = [_STANDARD_INPUT if path == "-" else path for path in given.files or ["-"]]
    with Progress(given.quiet) as progress:
        options = Options(
            emit="obj",
            machine="x86_64",
            debug=given.debug,
            definitions=given.definitions,
            include_directories=given.include_directories,
            on_stage=progress.begin,
            on_warning=progress.warn,
        )
        expect_input(paths)
        result = driver.build([_source(paths)], options)
    inputs = list(dict.fromkeys([*paths, *options.dependencies[1:]]))
    write_output(given.output, result, inputs)
    if given.rule:
        prerequisites = [path for path in inputs if path != _STANDARD_INPUT]
        write_output(given.rule, make_rule(given.output, prerequisites), [*inputs, given.output])
    return 0


def _parser() -> Parser:
    parser = Parser("asmx-as", "Assembles a file for GNU as, with the arguments that gcc passes to `as`.")
    add = parser.add_argument
    add("files", nargs="*", metavar="FILE", help="standard input if there is none")
    add("-o", dest="output", default="a.out", metavar="FILE", help="the object to write")
    parser.add_list("-I", "include_directories", "DIR", "look for included files here")
    parser.add_list("--defsym", "definitions", "NAME=VALUE", "define a constant")
    add("--MD", dest="rule", metavar="FILE", help="write a make rule that lists the files read")
    add(*_DEBUGGING, action="store_true", dest="debug", help="add line information if the source has none")
    add("-W", "--no-warn", action="store_true", dest="quiet", help="show no warnings")
    add("-v", action="store_true", dest="verbose", help="show the version, and go on")
    add("--version", action="version", version=f"asmx-as {__version__}")
    add(*_WITHOUT_EFFECT, action="store_true", help=argparse.SUPPRESS)
    return parser


def _source(paths: list[str]) -> driver.File:
    """As in GNU as, several files are one text, whatever their names end in."""
    if len(paths) == 1 and paths[0].lower().endswith(".s"):
        return driver.read_files(paths, lazily=True)[0]
    if _STANDARD_INPUT in paths or not all(map(os.path.isfile, paths)):  # a pipe cannot be included
        return driver.File("<stdin>.s", b"\n".join([file.read() for file in driver.read_files(paths)]))
    # Included, each keeps its name and its line numbers.
    escapes = {ord("\\"): "\\\\", ord('"'): '\\"', ord("\n"): "\\n", ord("\r"): "\\r"}
    lines = [f'.include "{path.translate(escapes)}"\n' for path in paths]
    return driver.File("<command line>.s", os.fsencode("".join(lines)))
