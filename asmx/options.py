"""What a build is asked to make, and from what."""

import os
from collections.abc import Callable, Sequence
from typing import Any, Final

from asmx.backends import GENERATORS, PRINTERS
from asmx.diagnostics import AsmxError, Diagnostic
from asmx.frontend.options import DEFAULT_TAPE_SIZE, SourceOptions

TEXT_EMITS: Final = (*PRINTERS, "listing")
EMITS: Final = ("exe", "obj", "shared", *TEXT_EMITS)
BACKENDS: Final = (*GENERATORS, "c")  # the C compiler links by itself
MACHINES: Final = {
    "x86_64": "x86_64", "x86-64": "x86_64", "amd64": "x86_64", "x64": "x86_64", "intel64": "x86_64",
    "aarch64": "aarch64", "arm64": "aarch64",
}  # fmt: skip
HOST: Final = MACHINES.get(os.uname().machine, os.uname().machine)


class Options(SourceOptions):
    """`on_stage` is told the name of each stage as it begins, and `on_warning` of each warning."""

    def __init__(
        self,
        *,
        emit: str = "exe",
        backend: str = "native",
        machine: str = HOST,
        debug: bool = False,
        tape_size: int = DEFAULT_TAPE_SIZE,
        eof: str = "unchanged",
        on_stage: Callable[[str], None] = lambda name: None,
        on_warning: Callable[[Diagnostic], None] = lambda warning: None,
        **source_options: Any,
    ) -> None:
        _check("emit", emit, EMITS)
        _check("backend", backend, BACKENDS)
        _check("machine", machine, list(MACHINES))
        super().__init__(machine=MACHINES[machine], shared=emit == "shared", **source_options)
        self.emit = emit
        self.backend = backend
        self.debug = debug
        self.tape_size = tape_size
        self.eof = eof
        self.on_stage = on_stage
        self.on_warning = on_warning
        self.dependencies: list[str] = []  # every file that the build has read
        self.included_libraries: list[str] = []  # those that its sources have named


def _check(name: str, value: str, choices: Sequence[str]) -> None:
    if value not in choices:
        raise AsmxError(Diagnostic(f"unknown {name} `{value}`", hint=f"choose from {', '.join(choices)}"))
