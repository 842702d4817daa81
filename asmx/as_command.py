"""The `asmx-as` command, which takes the arguments that gcc passes to `as`."""

import argparse
import gc
import sys
from typing import NoReturn

from asmx import __version__, driver
from asmx.arguments import Formatter
from asmx.cli import make_rule, run_command
from asmx.options import Options
from asmx.outputs import write_output
from asmx.progress import Progress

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


def main() -> NoReturn:
    gc.disable()
    parser = argparse.ArgumentParser(
        "asmx-as", description=__doc__, formatter_class=Formatter, allow_abbrev=False
    )
    add = parser.add_argument
    add("files", nargs="*", metavar="FILE", help="standard input if there is none")
    add("-o", dest="output", default="a.out", metavar="FILE", help="the object to write")
    add(
        "-I",
        action="append",
        default=[],
        dest="include_directories",
        metavar="DIR",
        help="look for files here",
    )
    add("--defsym", action="append", default=[], metavar="NAME=VALUE", help="define a constant")
    add("--MD", dest="rule", metavar="FILE", help="write a make rule that lists the files read")
    add(*_DEBUGGING, action="store_true", dest="debug", help="add line information if the source has none")
    add("-W", "--no-warn", action="store_true", dest="quiet", help="show no warnings")
    add("-v", action="store_true", dest="verbose", help="show the version, and go on")
    add("--version", action="version", version=f"asmx-as {__version__}")
    add(*_WITHOUT_EFFECT, action="store_true", help=argparse.SUPPRESS)
    given = parser.parse_intermixed_args()
    run_command(lambda progress: _assemble(given, progress), given.quiet)


def _assemble(given: argparse.Namespace, progress: Progress) -> int:
    if given.verbose:
        print(f"asmx-as {__version__}", file=sys.stderr)
    paths = ["/dev/stdin" if path == "-" else path for path in given.files or ["-"]]
    # As in GNU as, several files are one text, whatever their names end in.
    text = b"\n".join([file.read() for file in driver.read_files(paths)])
    options = Options(
        emit="obj",
        machine="x86_64",
        debug=given.debug,
        definitions=given.defsym,
        include_directories=given.include_directories,
        on_warning=progress.warn,
    )
    name = "<stdin>" if paths[0] == "/dev/stdin" else paths[0]
    name += "" if name.lower().endswith(".s") else ".s"
    result = driver.build([driver.File(name, text)], options)
    inputs = [*paths, *options.dependencies[1:]]
    write_output(given.output, result, inputs)
    if given.rule:
        write_output(given.rule, make_rule(given.output, inputs), inputs)
    return 0
