"""Writing results so that a failure loses nothing."""

import os
import sys
from collections.abc import Iterable

from asmx.diagnostics import AsmxError, Diagnostic


def write_output(path: str | None, data: bytes, inputs: Iterable[str] = (), executable: bool = False) -> None:
    """Replaces a file in one step. No path, or `-`, is standard output."""
    try:
        if path is None or path == "-":
            sys.stdout.flush()
            with open(sys.stdout.fileno(), "wb", closefd=False) as stream:
                stream.write(data)
        elif path.endswith("/") or (os.path.exists(path) and not os.path.isfile(path)):
            with open(path, "wb") as device:
                device.write(data)
        else:
            refuse_overwriting(path, inputs)
            _replace(os.path.realpath(path), data, 0o777 if executable else 0o666)
    except BrokenPipeError:
        raise
    except OSError as error:
        place = "to standard output" if path is None or path == "-" else f"`{path}`"
        raise AsmxError(Diagnostic(f"cannot write {place}: {error.strerror}")) from None


def refuse_overwriting(path: str, inputs: Iterable[str]) -> None:
    if os.path.exists(path) and any(os.path.exists(each) and os.path.samefile(each, path) for each in inputs):
        raise AsmxError(
            Diagnostic(f"the output `{path}` is also an input", hint="choose another name with -o")
        )


def _replace(path: str, data: bytes, mode: int) -> None:
    temporary = os.path.join(os.path.dirname(path), f".asmx-{os.urandom(6).hex()}")
    descriptor = os.open(temporary, os.O_WRONLY | os.O_CREAT | os.O_EXCL, mode)
    try:
        with open(descriptor, "wb") as file:
            file.write(data)
        os.replace(temporary, path)
    except BaseException:
        os.unlink(temporary)
        raise
