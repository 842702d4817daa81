"""Assembles asmx/runtime/crash.asmx to asmx/runtime/crash.txt."""

from pathlib import Path

from asmx.backends.x86_64.assembler import assemble
from asmx.frontend.load import load_file
from asmx.ir.program import INSTRUCTION
from asmx.isa.printing import format_instruction
from asmx.resources import resource_path


def generated_text() -> str:
    program = load_file(resource_path("runtime/crash.asmx"))
    assembly = assemble(program)
    lines = ["; Generated from crash.asmx by scripts/generate_crash_handler.py."]
    for row in range(len(program)):
        if program.template(row).kind == INSTRUCTION:
            text = format_instruction(program.instruction(row), assembly.symbol_text)
            lines.append(f"{assembly.row_bytes(row).hex(' '):36}; {text}")
    return "\n".join(lines) + "\n"


if __name__ == "__main__":
    Path(resource_path("runtime/crash.txt")).write_text(generated_text())
