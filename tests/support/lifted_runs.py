"""Assembly files run as GNU as and gcc build them, and as we lift them."""

import subprocess

from asmx.backends.x86_64.assembler import assemble
from asmx.ir.portable.verifier import verify
from asmx.lift import lift
from tests.support import hosted_runs, linking
from tests.support.loading import load_text

WAYS = ["native", *hosted_runs.WAYS]


def lifted(text, name="program.s"):
    program = load_text(text, name)
    module = lift(program, assemble(program))
    verify(module)
    return module


def reference_command(text, directory):
    """Built without us."""
    flags = ["-nostartfiles"] if "_start:" in text else []
    linking.tool(
        "gcc",
        *flags,
        "-z",
        "noexecstack",
        "-x",
        "assembler",
        "-",
        "-o",
        directory / "reference",
        "-lm",
        text=text,
    )
    return [directory / "reference"]


def command_for(text, way, directory, name="program.s"):
    """Builds a program in one of the WAYS."""
    if way == "native":
        path = directory / "program"
        path.write_bytes(linking.program([assemble(load_text(text, name)).object], libraries=("c", "m")))
        path.chmod(0o755)
        return [path]
    return hosted_runs.command_for(lifted(text, name), way, directory)


def outcome(command, directory, arguments=(), timeout=120):
    """The exit status and the output."""
    done = subprocess.run(
        [*command, *arguments], stdin=subprocess.DEVNULL, capture_output=True, timeout=timeout, cwd=directory
    )
    return done.returncode, done.stdout.decode("latin-1")


def compiled(source, *command):
    """What a C compiler makes of a file."""
    return linking.tool(*command, "-w", "-S", source, "-o", "-")
