"""The `asmx` command."""

import gc
import os
import sys
from argparse import Namespace
from collections.abc import Iterator
from contextlib import contextmanager

from asmx import __version__, driver
from asmx.arguments import parse_arguments
from asmx.diagnostics import AsmxError, Diagnostic
from asmx.heap import expect_input
from asmx.options import MACHINES, TEXT_EMITS, Options
from asmx.outputs import make_rule, refuse_overwriting, write_output
from asmx.progress import Progress

_EMIT_OF_EXTENSION = {".o": "obj", ".so": "shared", ".c": "c", ".ll": "llvm"}
_NEVER_WRITTEN = (".asmx", ".s", ".b", ".bf", ".vvmc", ".a")


def run(words: list[str]) -> int:
    given = parse_arguments(words)
    if (text := _information(given)) is not None:
        write_output(given.output, text.encode(), given.argument_files)
        return 0
    with Progress(given.quiet, given.profiletime) as progress:
        return _act(given, progress)


def _information(given: Namespace) -> str | None:
    if given.version:
        from asmx.isa.table import REVISION

        return f"v{__version__}-rev-{REVISION}\n"
    if given.dumpmachine:
        return f"{MACHINES[given.machine]}-linux-gnu\n"
    if given.export_json_isa:
        from asmx.isa.export import export_json

        return export_json()
    return None


def _act(given: Namespace, progress: Progress) -> int:
    paths = _input_paths(given)
    options = Options(
        emit=given.emit or "exe",
        backend=given.backend,
        machine=given.machine,
        debug=given.dwarf,
        pie=given.pie,
        definitions=given.definitions,
        include_directories=given.include_directories,
        libraries=given.libraries,
        library_directories=given.library_directories,
        tape_size=given.tape_size,
        eof=given.eof,
        on_warning=progress.warn,
    )
    if given.debug:
        from asmx.debugger import debug

        gc.enable()
        return debug(paths, options, given.arguments)
    if given.verify:
        from asmx.verify import verify

        return verify(paths, options, given.arguments, given.time_limit)
    if given.is_bytecode and not given.builds:
        from asmx.vvm.command import run_vvm

        return run_vvm(paths[0], video=given.video, dump_state=given.dump_state, max_steps=given.max_steps)
    options.on_stage = progress.begin
    expect_input(paths)
    files = driver.read_files(paths, lazily=True)
    if not given.builds:
        with _interruptible(options):
            driver.run(files, options, given.arguments)
    _build(given, files, options, progress)
    return 0


def _input_paths(given: Namespace) -> list[str]:
    paths = [_input_path(name) for name in given.files]
    for name, path in zip(given.files[1:], paths[1:], strict=True):
        if not given.builds and not os.path.exists(path):
            raise AsmxError(
                Diagnostic(f"there is no file `{name}`", hint="a program's arguments go after `--`")
            )
    for path in paths:
        driver.kind_of(path)
    return paths


def _input_path(name: str) -> str:
    """`main` is main.asmx, unless only a file of the bare name exists, as for a script or a pipe."""
    if name == "-":
        return "/dev/stdin"
    if not os.path.splitext(name)[1]:
        is_itself = os.path.exists(name) and not os.path.isdir(name) and not os.path.exists(name + ".asmx")
        return name if is_itself else name + ".asmx"
    return name + ".asmx" if not os.path.exists(name) and os.path.exists(name + ".asmx") else name


def _build(given: Namespace, files: list[driver.File], options: Options, progress: Progress) -> None:
    paths = [file.name for file in files]
    output = given.output or _default_output(options.emit, paths[0])
    refuse_overwriting(output, [*paths, *_library_paths(options)])
    _check_name(given, output, progress)
    with _interruptible(options):
        result = driver.build(files, options)
    progress.end()
    inputs = list(dict.fromkeys([*paths, *options.dependencies, *given.argument_files]))
    write_output(output, result, inputs + _library_paths(options), options.emit in ("exe", "shared"))
    if given.rule:
        target = os.path.basename(paths[0]) if output == "-" else output
        write_output(os.path.splitext(target)[0] + ".d", make_rule(target, inputs), [*inputs, target])


def _library_paths(options: Options) -> list[str]:
    names = [*options.libraries, *options.included_libraries]
    return [f"{folder}/lib{name}.so" for folder in options.library_directories for name in names]


def _default_output(emit: str, source: str) -> str:
    if emit in TEXT_EMITS:
        return "-"
    stem = os.path.splitext(os.path.basename(source))[0]
    return {"obj": stem + ".o", "shared": stem + ".so"}.get(emit, "a.out")


def _check_name(given: Namespace, output: str, progress: Progress) -> None:
    """Catches `-o first.asmx second.asmx`, where a name was forgotten, and a forgotten `--emit`."""
    extension = os.path.splitext(output)[1].lower()
    if extension in _NEVER_WRITTEN and os.path.isfile(output):
        hint = f"asmx only reads {extension} files; choose another name with -o"
        raise AsmxError(Diagnostic(f"the output would replace `{output}`", hint=hint))
    if extension in _EMIT_OF_EXTENSION and not (given.emit or given.release):
        hint = f"add `--emit {_EMIT_OF_EXTENSION[extension]}`, or `--release` if that is meant"
        progress.warn(Diagnostic(f"`{output}` will be an executable", hint=hint, severity="warning"))


@contextmanager
def _interruptible(options: Options) -> Iterator[None]:
    """Python sees Ctrl-C only when compiled code or LLVM returns, so here it ends the process at once.

    Only the C backend has files to clean up. Away from a terminal, a native build saves importing `signal`.
    """
    if options.backend == "c" or (options.backend == "native" and not sys.stderr.isatty()):
        yield
        return
    import signal

    handler = signal.getsignal(signal.SIGINT)
    signal.signal(signal.SIGINT, handler if handler == signal.SIG_IGN else signal.SIG_DFL)
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, handler)
