"""The options of the `asmx` command."""

import argparse
import os
import sys

from asmx.options import BACKENDS, EMITS, HOST, MACHINES

_MAX_FILE_DEPTH = 16


class Formatter(argparse.HelpFormatter):
    """With a width of its own, since finding the terminal's costs more than building a small program."""

    def __init__(self, prog: str) -> None:
        super().__init__(prog, max_help_position=30, width=100)


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        "asmx",
        usage="asmx FILE... [options] [-- program arguments]",
        description="Runs a program, or builds it. The extension picks the language: .asmx, .s (GNU as), "
        ".b or .bf (Brainfuck), .vvmc; .o, .a and .so files go to the linker.",
        formatter_class=Formatter,
        allow_abbrev=False,
    )
    add = parser.add_argument
    add("files", nargs="*", metavar="FILE", help="`main` finds main.asmx")
    add("-r", "--release", action="store_true", help="build an executable and do not run it")
    add("-o", "--objname", dest="output", metavar="FILE", help="where to write; a.out for an executable")
    add("--emit", choices=EMITS, metavar="KIND", help="make obj, shared, llvm, c, listing or ir")
    add("-m", "--march", "-t", "--target", dest="machine", type=str.lower, choices=MACHINES, default=HOST,
        metavar="ARCH", help="x86_64 or aarch64; the host's by default")  # fmt: skip
    add("--backend", choices=BACKENDS, default="native", help="what runs or builds the program")
    add("--verify", action="store_true", help="compare the three backends, and the bytes with Keystone's")
    add("--time-limit", type=float, default=10.0, metavar="SECONDS", help="for each run of --verify")
    add("--debug", action="store_true", help="open the debugger")
    add("-g", action="store_true", dest="dwarf", help="add debugging information for gdb")
    add("-l", action="append", default=[], dest="libraries", metavar="NAME", help="link libNAME")
    add(
        "-L",
        action="append",
        default=[],
        dest="library_directories",
        metavar="DIR",
        help="look for libraries here",
    )
    add(
        "-I",
        action="append",
        default=[],
        dest="include_directories",
        metavar="DIR",
        help="look for files here",
    )
    add("-D", action="append", default=[], dest="definitions", metavar="NAME=VALUE", help="define a constant")
    add("-MD", action="store_true", dest="rule", help="also write a make rule that lists the files read")
    add("--no-pie", "-no-pie", action="store_false", dest="pie", help="link at a fixed address")
    add("--tape-size", type=int, default=65536, metavar="CELLS", help="Brainfuck: the length of the tape")
    add(
        "--eof",
        default="unchanged",
        metavar="VALUE",
        help="Brainfuck: unchanged, 0 or -1 at the end of input",
    )
    add("--video", metavar="FILE.png", help="bytecode: save the picture")
    add("--dump-state", action="store_true", help="bytecode: print the final state as JSON")
    add("--max-steps", type=int, metavar="N", help="bytecode: stop after this many instructions")
    add("--file", metavar="FILE", help="read more arguments from a file, as does @FILE")
    add("-q", "--quiet", action="store_true", help="show no warnings and no progress")
    add("--profiletime", action="store_true", help="show the time that each stage takes")
    add("-v", "--version", action="store_true", help="show the version and the instruction table's revision")
    add("--dumpversion", action="store_true", help="the same as --version")
    add("--dumpmachine", action="store_true", help="show the target")
    x86_names = [name for name in MACHINES if MACHINES[name] == "x86_64"]
    add("--export-json-isa", type=str.lower, choices=x86_names, metavar="ARCH", help="the instruction table")
    return parser


def parse_arguments(words: list[str]) -> argparse.Namespace:
    """Exits with 2 on wrong usage. The program's own arguments are in `arguments`."""
    parser = _parser()
    try:
        words = _with_files(words, 0)
    except (OSError, ValueError) as error:
        parser.error(f"cannot read arguments from a file: {error}")
    end = words.index("--") if "--" in words else len(words)
    given = parser.parse_intermixed_args(words[:end])
    given.arguments = words[end + 1 :]
    given.files = [name if os.path.splitext(name)[1] else name + ".asmx" for name in given.files]
    given.builds = bool(given.release or given.emit or given.output)
    if problem := _conflict(given):
        parser.error(problem)
    if not words:
        parser.print_help(sys.stderr)
        parser.exit(2)
    if not (given.files or given.version or given.dumpversion or given.dumpmachine or given.export_json_isa):
        parser.error("no input file")
    return given


def _conflict(given: argparse.Namespace) -> str:
    is_bytecode = any(name.lower().endswith(".vvmc") for name in given.files)
    if given.output == "":
        return "the name after -o is empty"
    if given.max_steps is not None and given.max_steps < 0:
        return "--max-steps cannot be negative"
    if given.builds + given.verify + given.debug > 1:
        return "choose one of building (--release, --emit, -o), --verify and --debug"
    if given.builds and given.arguments:
        return "arguments after `--` are for a program that runs, and this one is only built"
    if given.rule and not given.builds:
        return "-MD needs an output: add --release or --emit"
    if is_bytecode and (
        len(given.files) > 1 or given.verify or given.release or given.emit not in (None, "listing")
    ):
        return "a .vvmc file is run, listed or debugged, by itself"
    if not is_bytecode and (given.video or given.dump_state or given.max_steps is not None):
        return "--video, --dump-state and --max-steps are for .vvmc files"
    return ""


def _with_files(words: list[str], depth: int) -> list[str]:
    """Puts the words of each `@FILE` and `--file FILE` in its place."""
    expanded: list[str] = []
    rest = iter(words)
    for word in rest:
        if word == "--":
            return [*expanded, word, *rest]
        if word not in ("@file", "--file") and not word.startswith(("@", "--file=")):
            expanded.append(word)
            continue
        import shlex

        if depth == _MAX_FILE_DEPTH:
            raise ValueError(f"argument files are nested deeper than {_MAX_FILE_DEPTH}")
        is_flag = word == "--file" or (word == "@file" and not os.path.isfile("file"))
        path = next(rest, "") if is_flag else word.removeprefix("--file=").removeprefix("@")
        with open(path, encoding="utf-8-sig") as file:
            expanded += _with_files(shlex.split(file.read(), comments=True), depth + 1)
    return expanded
