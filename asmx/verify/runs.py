"""Runs an executable on recorded input, within limits of time and output."""

import os
import select
import signal
import subprocess
import time
from collections.abc import Sequence
from contextlib import suppress
from typing import Final, NamedTuple

MAX_STREAM: Final = 64 << 20
_CHUNK: Final = 1 << 16
_LONGEST_WAIT: Final = 3600.0  # `select` refuses very long ones


class Outcome(NamedTuple):
    """`cut` says why the program was stopped, if it was. A negative status is a signal."""

    status: int
    stdout: bytes
    stderr: bytes
    cut: str


def read_input(time_limit: float) -> tuple[bytes, str]:
    """Our standard input, for every run to get the same; and a note if that is not all of it."""
    if os.isatty(0):
        return b"", "standard input is a terminal, so the runs get no input"
    try:
        (data,), cut = _collect([0], time.monotonic() + time_limit)
    except OSError as error:
        return b"", f"standard input cannot be read ({error.strerror}), so the runs get no input"
    return data, cut and f"standard input has not ended, so the runs get its first {len(data):,} bytes"


def run(path: str, argv: Sequence[str], input_path: str, time_limit: float) -> Outcome:
    deadline = time.monotonic() + time_limit
    with (
        open(input_path, "rb") as stdin,
        subprocess.Popen(
            argv, executable=path, stdin=stdin, stdout=subprocess.PIPE, stderr=subprocess.PIPE,
            start_new_session=True,
        ) as process,
    ):  # fmt: skip
        assert process.stdout is not None and process.stderr is not None
        try:
            (stdout, stderr), cut = _collect([process.stdout.fileno(), process.stderr.fileno()], deadline)
            try:
                process.wait(0 if cut else deadline - time.monotonic())
            except subprocess.TimeoutExpired:
                cut = cut or "time"
        finally:
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)  # with whatever it has started
    reasons = {"": "", "time": f"after {time_limit:g} s", "size": f"after {MAX_STREAM >> 20} MiB of output"}
    return Outcome(process.returncode, stdout, stderr, reasons[cut])


def _collect(descriptors: list[int], deadline: float) -> tuple[list[bytes], str]:
    """Reads each to its end, unless "time" or "size" cuts that short."""
    received = {descriptor: bytearray() for descriptor in descriptors}
    unfinished = list(descriptors)
    cut = ""
    while unfinished and not cut:
        remaining = deadline - time.monotonic()
        for descriptor in select.select(unfinished, [], [], min(max(remaining, 0), _LONGEST_WAIT))[0]:
            chunk = os.read(descriptor, _CHUNK)
            received[descriptor] += chunk
            if not chunk:
                unfinished.remove(descriptor)
        if max(map(len, received.values())) > MAX_STREAM:
            cut = "size"
        elif unfinished and remaining <= 0:
            cut = "time"
    return [bytes(data) for data in received.values()], cut
