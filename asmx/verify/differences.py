"""Describes the outcomes of runs, and the first place where two of them part."""

import signal
from bisect import bisect_left
from typing import Final

from asmx.diagnostics import Diagnostic, counted
from asmx.verify.runs import Outcome

_CONTEXT: Final = 40


def describe(outcome: Outcome) -> str:
    if outcome.cut:
        return f"stopped {outcome.cut}"
    size = len(outcome.stdout) + len(outcome.stderr)
    return f"{_ending(outcome.status)}, {counted(size, 'byte')} of output"


def first_difference(names: tuple[str, str], first: Outcome, second: Outcome) -> Diagnostic | None:
    """Where a run was stopped, only the output that both reached counts."""
    streams = {"output": (first.stdout, second.stdout), "error": (first.stderr, second.stderr)}
    for stream, (one, other) in streams.items():
        if one == other:
            continue
        at = _shared_length(one, other)
        if (first.cut and at == len(one)) or (second.cut and at == len(other)):
            continue
        line = one.count(b"\n", 0, at) + 1
        message = f"standard {stream} differs at line {line:,} (byte {at + 1:,})"
        return _side_by_side(message, names, [_excerpt(one, at), _excerpt(other, at)])
    if first.status != second.status and not (first.cut or second.cut):
        return _side_by_side(
            "the exit status differs", names, [_ending(first.status), _ending(second.status)]
        )
    return None


def _shared_length(one: bytes, other: bytes) -> int:
    return bisect_left(range(len(one)), True, key=lambda last: not other.startswith(one[: last + 1]))


def _ending(status: int) -> str:
    return f"exit {status}" if status >= 0 else f"signal {-status} ({signal.strsignal(-status)})"


def _excerpt(data: bytes, at: int) -> str:
    start = max(data.rfind(b"\n", 0, at) + 1, at - _CONTEXT)
    end = min(data.find(b"\n", at) + 1 or len(data), at + _CONTEXT)
    return repr(data[start:end])[1:] + " and then nothing" * (at == len(data))


def _side_by_side(message: str, names: tuple[str, str], texts: list[str]) -> Diagnostic:
    return Diagnostic(
        message, hint="\n".join(f"{name:<7} {text}" for name, text in zip(names, texts, strict=True))
    )
