"""The options of the `asmx` command."""

import argparse
import os
import sys
from typing import Any

from asmx.diagnostics import printable, suggest
from asmx.frontend.options import DEFAULT_TAPE_SIZE
from asmx.options import BACKENDS, EMITS, HOST, MACHINES

_MAX_FILE_DEPTH = 16
_MAX_FILES = 1000
_MAX_FILE_CHARACTERS = 4 << 20
# What to write for the options of gcc, NASM and ld that people try first.
_INSTEAD = {
    "-c": "write `--emit obj`",
    "-felf64": "write `--emit obj`",
    "-O2": "instructions stay as they are written, and the other backends always optimise",
    "-shared": "write `--emit shared`",
    "-static": "a program that names no library is static already",
    "-T": "make an object with `--emit obj`, and give that and the script to ld",
}


class Parser(argparse.ArgumentParser):
    def __init__(self, command: str, description: str, usage: str | None = None) -> None:
        super().__init__(command, usage, description, formatter_class=_Formatter, allow_abbrev=False)

    def print_help(self, file: Any = None) -> None:
        """Unlike that of argparse, this does not hide a failure to write."""
        print(self.format_help(), end="", file=file)

    def add_list(self, flag: str, name: str, metavar: str, help: str) -> None:
        self.add_argument(flag, action="append", default=[], dest=name, metavar=metavar, help=help)


class _Formatter(argparse.HelpFormatter):
    """With a width of its own, since finding the terminal's costs more than building a small program."""

    def __init__(self, prog: str) -> None:
        super().__init__(prog, max_help_position=30, width=100)


def _parser() -> Parser:
    parser = Parser(
        "asmx",
        "Runs a program, or builds it. The extension picks the language: .asmx, .s (GNU as), "
        ".b or .bf (Brainfuck), .vvmc; .o, .a and .so files go to the linker.",
        usage="asmx FILE... [options] [-- program arguments]",
    )
    add = parser.add_argument
    add("files", nargs="*", metavar="FILE", help="`main` finds main.asmx, and `-` is standard input")
    add("-r", "--release", action="store_true", help="build an executable and do not run it")
    add("-o", "--objname", dest="output", metavar="FILE", help="where to write; a.out for an executable")
    add("--emit", choices=EMITS, metavar="KIND", help="make obj, shared, llvm, c, listing or ir")
    add(
        *("-m", "--march", "-t", "--target"),
        dest="machine",
        type=str.lower,
        choices=MACHINES,
        default=HOST,
        metavar="ARCH",
        help="x86_64 or aarch64; the host's by default",
    )
    add("--backend", choices=BACKENDS, default="native", help="what runs or builds the program")
    add("--verify", action="store_true", help="compare the three backends, and the bytes with Keystone's")
    add("--time-limit", type=float, default=10.0, metavar="SECONDS", help="for each run of --verify")
    add("--debug", action="store_true", help="open the debugger")
    add("-g", action="store_true", dest="dwarf", help="add debugging information for gdb")
    parser.add_list("-l", "libraries", "NAME", "link libNAME")
    parser.add_list("-L", "library_directories", "DIR", "look for libraries here")
    parser.add_list("-I", "include_directories", "DIR", "look for included files here")
    parser.add_list("-D", "definitions", "NAME=VALUE", "define a constant")
    add("-MD", action="store_true", dest="rule", help="also write a make rule that lists the files read")
    add("--no-pie", "-no-pie", action="store_false", dest="pie", help="link at a fixed address")
    add("--tape-size", type=int, default=DEFAULT_TAPE_SIZE, metavar="N", help="Brainfuck: cells on the tape")
    add("--eof", default="unchanged", metavar="VALUE", help="Brainfuck: unchanged, 0 or -1 when input ends")
    add("--video", metavar="FILE.png", help="bytecode: save the picture")
    add("--dump-state", action="store_true", help="bytecode: print the final state as JSON")
    add("--max-steps", type=int, metavar="N", help="bytecode: stop after this many instructions")
    add("--file", metavar="FILE", help="read more arguments from a file, as does @FILE")
    add("-q", "--quiet", action="store_true", help="show no warnings and no progress")
    add("--profiletime", action="store_true", help="show the time that each stage takes")
    add("-v", "--version", "--dumpversion", action="store_true", help="show the version, and the table's")
    add("--dumpmachine", action="store_true", help="show the target")
    x86_names = [name for name in MACHINES if MACHINES[name] == "x86_64"]
    add("--export-json-isa", type=str.lower, choices=x86_names, metavar="ARCH", help="the instruction table")
    return parser


def parse_arguments(words: list[str]) -> argparse.Namespace:
    """Exits with 2 on wrong usage. The program's own arguments are in `arguments`."""
    parser = _parser()
    if not words:
        parser.print_help(sys.stderr)
        parser.exit(2)
    argument_files: list[str] = []
    try:
        words = _with_files(words, argument_files, 0)
    except (OSError, ValueError) as error:
        parser.error(printable(f"cannot read arguments from a file: {error}"))
    end = words.index("--") if "--" in words else len(words)
    given, unknown = parser.parse_known_intermixed_args(words[:end])
    if unknown:
        long_options = [name for name in parser._option_string_actions if name.startswith("--")]
        hint = _INSTEAD.get(unknown[0]) or suggest(unknown[0], long_options)
        parser.error(printable(f"unknown option `{unknown[0]}`") + (f"\n  help: {hint}" if hint else ""))
    given.arguments = words[end + 1 :]
    given.argument_files = argument_files
    given.builds = bool(given.release or given.emit or given.output)
    given.is_bytecode = any(name.lower().endswith(".vvmc") for name in given.files)
    if problem := _conflict(given):
        parser.error(problem)
    return given


def _conflict(given: argparse.Namespace) -> str:
    is_listed = given.emit == "listing" and not given.release
    conflicts = {
        "no input file": not (given.files or given.version or given.dumpmachine or given.export_json_isa),
        "the name after -o is empty": given.output == "",
        "--max-steps cannot be negative": (given.max_steps or 0) < 0,
        "--time-limit must be a positive number of seconds": not 0 < given.time_limit < float("inf"),
        "choose one of building (--release, --emit, -o), --verify and --debug": (
            given.builds + given.verify + given.debug > 1
        ),
        "arguments after `--` are for a program that runs, and this one is only built": (
            given.builds and given.arguments
        ),
        "-MD needs an output: add --release or --emit": given.rule and not given.builds,
        "a .vvmc file is run, listed or debugged, by itself": (
            given.is_bytecode and (len(given.files) > 1 or given.verify or (given.builds and not is_listed))
        ),
        "--video, --dump-state and --max-steps are for running a .vvmc file": (
            (given.video or given.dump_state or given.max_steps is not None)
            and (given.builds or not given.is_bytecode)
        ),
    }
    return next((message for message, holds in conflicts.items() if holds), "")


def _with_files(words: list[str], paths: list[str], depth: int) -> list[str]:
    """Puts the words of each `@FILE` and `--file FILE` in its place, and the file's name in `paths`."""
    expanded: list[str] = []
    rest = iter(words)
    for word in rest:
        if word == "--":
            return [*expanded, word, *rest]
        if word != "--file" and not word.startswith(("@", "--file=")):
            expanded.append(word)
            continue
        import shlex

        if depth == _MAX_FILE_DEPTH or len(paths) == _MAX_FILES:
            raise ValueError(f"there are over {_MAX_FILES:,}, or they nest deeper than {_MAX_FILE_DEPTH}")
        # The original AsmX takes `@file` as the name of an option.
        is_flag = word == "--file" or (word == "@file" and not os.path.isfile("file"))
        paths.append(next(rest, "") if is_flag else word.removeprefix("--file=").removeprefix("@"))
        with open(paths[-1], encoding="utf-8-sig") as file:
            text = file.read(_MAX_FILE_CHARACTERS + 1)
        if len(text) > _MAX_FILE_CHARACTERS or "\0" in text:
            raise ValueError(f"`{paths[-1]}` is not text, or is larger than 4 MiB")
        expanded += _with_files(shlex.split(text, comments=True), paths, depth + 1)
    return expanded
