"""Runs an executable straight from memory."""

import os
import signal
from collections.abc import Sequence
from typing import NoReturn

from asmx.diagnostics import AsmxError, Diagnostic


def memory_file(image: bytes) -> int:
    """A descriptor that `os.execve` can run, and that closes when it does."""
    descriptor = os.memfd_create("asmx")
    with open(descriptor, "wb", closefd=False) as file:
        file.write(image)
    return descriptor


def execute(image: bytes, argv: Sequence[str]) -> NoReturn:
    """Replaces this process with the program, undoing what Python changed as it started."""
    # Python ignores these two, and an ignored signal would stay so. Its handler for SIGINT does not survive.
    ignored = [(number, signal.signal(number, signal.SIG_DFL)) for number in (signal.SIGPIPE, signal.SIGXFSZ)]
    try:
        descriptor = memory_file(image)
        try:
            os.execve(descriptor, list(argv), callers_environment())
        finally:
            os.close(descriptor)
    except OSError as error:
        for number, handler in ignored:
            signal.signal(number, handler)
        hint = "write it to a file with `--release -o FILE`"
        raise AsmxError(Diagnostic(f"cannot run the program: {error.strerror}", hint=hint)) from None


def callers_environment() -> dict[bytes, bytes]:
    """The environment without the LC_CTYPE that Python sets when it starts in the C locale."""
    environment = dict(os.environb)
    if environment.get(b"LC_CTYPE") in (b"C.UTF-8", b"C.utf8") and os.path.exists("/proc/self/environ"):
        del environment[b"LC_CTYPE"]
        with open("/proc/self/environ", "rb") as file:
            for entry in file.read().split(b"\0"):
                if entry.startswith(b"LC_CTYPE="):
                    environment[b"LC_CTYPE"] = entry.partition(b"=")[2]
    return environment
