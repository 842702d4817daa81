"""The `asmx` command."""

import gc
import os
import sys
from argparse import Namespace
from collections.abc import Callable
from typing import NoReturn

from asmx import __version__
from asmx.arguments import parse_arguments
from asmx.diagnostics import AsmxError, Diagnostic
from asmx.heap import expect_input
from asmx.options import MACHINES, TEXT_EMITS, Options
from asmx.outputs import refuse_overwriting, write_output
from asmx.progress import Progress

_SIGINT = 2
_SIGPIPE = 13


def main() -> NoReturn:
    gc.disable()  # a build makes little garbage, and ends soon
    given = parse_arguments(sys.argv[1:])
    run_command(lambda progress: _command(given, progress), given.quiet, given.profiletime)


def run_command(command: Callable[[Progress], int], quiet: bool = False, profiles: bool = False) -> NoReturn:
    """Ends the process as a command should, whatever happens, and without the cost of freeing memory."""
    # Python has None for a closed stream. Output to one must fail, and messages are lost.
    sys.stdout = sys.stdout or os.fdopen(os.open(os.devnull, os.O_RDONLY), "w")
    sys.stderr = sys.stderr or os.fdopen(os.open(os.devnull, os.O_WRONLY), "w")
    progress = Progress(quiet, profiles)
    try:
        status = command(progress)
        progress.end()
        sys.stdout.flush()
    except (KeyboardInterrupt, BrokenPipeError) as error:
        import signal

        progress.end()
        number = _SIGINT if isinstance(error, KeyboardInterrupt) else _SIGPIPE
        signal.signal(number, signal.SIG_DFL)
        signal.raise_signal(number)
        status = 128 + number
    except (AsmxError, MemoryError, OSError) as error:
        progress.end()
        print(_explained(error), file=sys.stderr)
        status = 1
    sys.stderr.flush()
    os._exit(status)


def _explained(error: Exception) -> object:
    if isinstance(error, OSError):
        return Diagnostic(f"`{error.filename}`: {error.strerror}" if error.filename else str(error.strerror))
    return error if isinstance(error, AsmxError) else Diagnostic("out of memory")


def _command(given: Namespace, progress: Progress) -> int:
    if (text := _information(given)) is not None:
        write_output(given.output, text.encode())
        return 0
    from asmx import driver

    kinds = [driver.kind_of(name) for name in given.files]
    output = given.output or _default_output(given)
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
        return debug(given.files, options, given.arguments)
    if kinds == [driver.BYTECODE]:
        from asmx.vvm.command import run_vvm

        return run_vvm(
            given.files[0], emit=given.emit, output=given.output, video=given.video,
            dump_state=given.dump_state, max_steps=given.max_steps,
        )  # fmt: skip
    if given.verify:
        from asmx.verify import verify

        return verify(given.files, options, given.arguments, given.time_limit)
    options.on_stage = progress.begin
    expect_input(given.files)
    files = driver.read_files(given.files, lazily=True)
    if not given.builds:
        driver.run(files, options, given.arguments)
    if output is not None:
        refuse_overwriting(output, given.files)
    result = driver.build(files, options)
    inputs = list(dict.fromkeys([*given.files, *options.dependencies]))
    progress.end()
    write_output(output, result, inputs, options.emit in ("exe", "shared"))
    if given.rule:
        target = output if output not in (None, "-") else os.path.basename(given.files[0])
        write_output(os.path.splitext(target)[0] + ".d", make_rule(target, inputs), [*inputs, target])
    return 0


def _information(given: Namespace) -> str | None:
    if given.version or given.dumpversion:
        from asmx.isa.table import REVISION

        return f"v{__version__}-rev-{REVISION}\n"
    if given.dumpmachine:
        return f"{MACHINES[given.machine]}-linux-gnu\n"
    if given.export_json_isa:
        from asmx.isa.export import export_json

        return export_json()
    return None


def _default_output(given: Namespace) -> str | None:
    if given.emit in TEXT_EMITS:
        return None
    stem: str = os.path.splitext(os.path.basename(given.files[0]))[0]
    return {"obj": stem + ".o", "shared": stem + ".so"}.get(given.emit, "a.out")


def make_rule(target: str, inputs: list[str]) -> bytes:
    escapes = {ord(" "): "\\ ", ord("#"): "\\#", ord("$"): "$$", ord(":"): "\\:"}
    target, *inputs = [path.translate(escapes) for path in [target, *inputs]]
    return os.fsencode(f"{target}: {' '.join(inputs)}\n")
