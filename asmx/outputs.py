"""Writing results so that a failure loses nothing."""

import os
import sys
from collections.abc import Iterable

from asmx.diagnostics import AsmxError, Diagnostic

# These may lead to a regular file, which the shell has opened and we must not replace.
_OPEN_STREAMS = ("/dev/stdout", "/dev/stderr", "/dev/fd/", "/proc/self/fd/")
_MAKE_ESCAPES = {ord(" "): "\\ ", ord("#"): "\\#", ord("$"): "$$", ord(":"): "\\:"}


def write_output(path: str | None, data: bytes, inputs: Iterable[str] = (), executable: bool = False) -> None:
    """Replaces a file in one step. No path, or `-`, is standard output."""
    try:
        if path is None or path == "-":
            sys.stdout.flush()
            with open(sys.stdout.fileno(), "wb", closefd=False) as stream:
                stream.write(data)
            return
        refuse_overwriting(path, inputs)
        is_special = path.endswith("/") or (os.path.exists(path) and not os.path.isfile(path))
        if is_special or path.startswith(_OPEN_STREAMS):
            with open(path, "ab") as stream:
                stream.write(data)
        else:
            _replace(os.path.realpath(path), data, 0o777 if executable else 0o666)
    except BrokenPipeError:
        raise
    except OSError as error:
        place = "to standard output" if path is None or path == "-" else f"`{path}`"
        raise AsmxError(Diagnostic(f"cannot write {place}: {error.strerror}")) from None


def refuse_overwriting(path: str, inputs: Iterable[str]) -> None:
    if os.path.isfile(path) and any(os.path.exists(each) and os.path.samefile(each, path) for each in inputs):
        hint = "choose another name with -o"
        raise AsmxError(Diagnostic(f"the output `{path}` is also an input", hint=hint))


def make_rule(target: str, inputs: Iterable[str]) -> bytes:
    target, *names = [path.translate(_MAKE_ESCAPES) for path in [target, *inputs]]
    return os.fsencode(f"{target}: {' '.join(names)}\n")


def _replace(path: str, data: bytes, mode: int) -> None:
    temporary = os.path.join(os.path.dirname(path), f".asmx-{os.urandom(6).hex()}")
    try:
        with open(os.open(temporary, os.O_WRONLY | os.O_CREAT | os.O_EXCL, mode), "wb") as file:
            file.write(data)
        os.replace(temporary, path)
    finally:
        if os.path.exists(temporary):
            os.unlink(temporary)
