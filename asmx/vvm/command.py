"""What `asmx FILE.vvmc` does."""

import json
import sys
from typing import Final

from asmx.diagnostics import AsmxError, Diagnostic, Location
from asmx.outputs import write_output
from asmx.vvm.assembler import Bytecode, assemble_file
from asmx.vvm.machine import ENDED, FAILED, Machine
from asmx.vvm.screen import png, terminal_picture

_STEPS_BETWEEN_WRITES: Final = 20_000


def run_vvm(
    path: str,
    *,
    video: str | None = None,
    dump_state: bool = False,
    max_steps: int | None = None,
) -> int:
    """A program that fails or reaches `max_steps` still gives its picture and state, and then an error."""
    bytecode = assemble_file(path)
    machine = Machine(bytecode.code)
    _run(machine, sys.maxsize if max_steps is None else max_steps)
    pixels = machine.memory.contents(machine.video)
    if video is not None:
        write_output(video, png(pixels), [path])
    if dump_state:
        print(json.dumps({"steps": machine.steps, "registers": machine.registers(), "video": list(pixels)}))
    elif sys.stdout.isatty() and any(pixels):
        sys.stdout.write(terminal_picture(pixels))
    sys.stdout.flush()
    if machine.state != ENDED:
        raise AsmxError(_why_unfinished(bytecode, machine))
    return 0


def _run(machine: Machine, max_steps: int) -> None:
    while machine.state not in (ENDED, FAILED) and machine.steps < max_steps:
        machine.run(min(_STEPS_BETWEEN_WRITES, max_steps - machine.steps))
        if machine.output:
            sys.stdout.buffer.write(machine.output)
            sys.stdout.buffer.flush()
            machine.output.clear()


def _why_unfinished(bytecode: Bytecode, machine: Machine) -> Diagnostic:
    address = machine.registers()["EIP"]
    message = machine.failure or f"the program had not ended after {machine.steps:,} steps (--max-steps)"
    if address not in bytecode.line_of:
        return Diagnostic(f"{bytecode.name}: {message} (EIP is {address:04X})")
    line = bytecode.line_of[address]
    text = bytecode.lines[line - 1]
    statement = text.partition(";")[0].strip()
    return Diagnostic(message, Location(bytecode.name, line, text.find(statement) + 1, text, len(statement)))
