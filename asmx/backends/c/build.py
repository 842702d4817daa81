"""Compiling our C with the user's compiler, which `$CC` names."""

import os
import shlex
import subprocess
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import Final

from asmx.backends.c.file import render
from asmx.diagnostics import AsmxError, Diagnostic
from asmx.ir.portable.model import Module

_FLAGS: Final = {"exe": [], "obj": ["-r", "-fPIC"], "shared": ["-shared", "-fPIC"]}
_MAX_LINES: Final = 20


def build(module: Module, kind: str = "exe", arguments: Sequence[str] = ()) -> bytes:
    """`kind` is "exe", "obj" or "shared". `arguments` go to the compiler: objects, -L, -l, -g."""
    libraries = [f"-l{name}" for name in [*module.libraries, "m"] if kind != "obj"]
    with tempfile.TemporaryDirectory(prefix="asmx-") as directory:
        source, output = Path(directory, "program.c"), Path(directory, "output")
        source.write_text(render(module), encoding="utf-8")
        # The map keeps the name of the temporary folder out of the result.
        options = ["-O2", f"-ffile-prefix-map={directory}=.", *_FLAGS[kind], "-o", str(output)]
        _compile([*options, str(source), *arguments, *libraries])
        return output.read_bytes()


def _compile(arguments: list[str]) -> None:
    compiler = os.environ.get("CC", "").strip() or "cc"
    try:
        command = [*shlex.split(compiler), *arguments]
        done = subprocess.run(
            command, stdin=subprocess.DEVNULL, capture_output=True, text=True, errors="replace"
        )
    except (OSError, ValueError) as error:
        reason = error.strerror if isinstance(error, OSError) else error
        hint = "install gcc or clang, or name one in $CC"
        raise AsmxError(Diagnostic(f"cannot run the C compiler `{compiler}`: {reason}", hint=hint)) from None
    if done.returncode:
        output = "\n".join(done.stderr.splitlines()[:_MAX_LINES])
        raise AsmxError(Diagnostic(f"the C compiler `{compiler}` failed", hint=output))
