"""Machine code as a `.s` file in Intel syntax, as objdump spells it."""

import re
import subprocess

_LINE = re.compile(r"^ *([\da-f]+):\t([^#\n]*)", re.MULTILINE)
_TARGET = re.compile(r" ([\da-f]+) <.*>")


def intel_text(path: str) -> str:
    """The `.text` of an ELF file, with a label wherever a branch goes."""
    command = ["objdump", "-d", "-j", ".text", "-M", "intel", "--no-show-raw-insn", path]
    lines = _LINE.findall(subprocess.run(command, capture_output=True, text=True, check=True).stdout)
    targets = {found[1] for _, text in lines if (found := _TARGET.search(text))}
    rows = [".intel_syntax noprefix"]
    for address, text in lines:
        # GNU as refuses the doubled prefix of the longest nops.
        spelled = _TARGET.sub(r" at_\1", text).replace("data16 ", "")
        rows.append(f"at_{address}: " * (address in targets) + spelled)
    return "\n".join(rows) + "\n"
