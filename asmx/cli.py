"""How the two commands start and end. They are imported late, so that an early Ctrl-C is silent too."""

import gc
import os
import sys


def main() -> None:
    _run("asmx.command")


def main_as() -> None:
    _run("asmx.as_command")


def _run(module: str) -> None:
    """Ends the process as a command should, whatever happens, and without the cost of freeing memory."""
    gc.disable()  # a build makes little garbage, and ends soon
    # Python has None for a closed stream. Output to one must fail, and messages are lost.
    sys.stdout = sys.stdout or os.fdopen(os.open(os.devnull, os.O_RDONLY), "w")
    sys.stderr = sys.stderr or os.fdopen(os.open(os.devnull, os.O_WRONLY), "w")
    try:
        os._exit(_status_of(module))
    except (KeyboardInterrupt, BrokenPipeError) as error:
        import signal

        number = signal.SIGINT if isinstance(error, KeyboardInterrupt) else signal.SIGPIPE
        signal.signal(number, signal.SIG_DFL)
        signal.raise_signal(number)
        os._exit(128 + number)


def _status_of(module: str) -> int:
    from asmx.diagnostics import AsmxError, Diagnostic

    try:
        try:
            status: int = __import__(module, fromlist=["run"]).run(sys.argv[1:])
        except SystemExit as ending:  # argparse has shown help, or what is wrong
            status = int(ending.code or 0)
        sys.stdout.flush()
        return status
    except BrokenPipeError:
        raise
    except AsmxError as error:
        message = str(error)
    except MemoryError:
        message = str(Diagnostic("out of memory"))
    except OSError as error:
        message = str(
            Diagnostic(f"`{error.filename}`: " * bool(error.filename) + str(error.strerror or error))
        )
    print(message, file=sys.stderr, flush=True)
    return 1
