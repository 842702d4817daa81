"""GNU as as the judge of single instructions, thousands in a call."""

import re
import struct
import subprocess
import tempfile
from itertools import pairwise
from pathlib import Path

from elftools.elf.elffile import ELFFile


def gas_verdicts(lines: list[str], intel: bool = False) -> list[bytes | str]:
    """Each line's bytes, or what GNU as says against it. A warning counts as a refusal."""
    refused: dict[int, str] = {}
    with tempfile.TemporaryDirectory() as folder:
        output = Path(folder, "lines.o")
        while True:
            source = [".intel_syntax noprefix" if intel else ""]
            source += [f".L{at}: {'' if at in refused else line}" for at, line in enumerate([*lines, ""])]
            source += [".data", *(f".long .L{at} - .L0" for at in range(len(lines) + 1)), ""]
            command = ["as", "--64", "-o", str(output)]
            result = subprocess.run(command, input="\n".join(source), capture_output=True, text=True)
            complaints = re.findall(r"^\{standard input\}:(\d+): (.*)", result.stderr, re.MULTILINE)
            if not complaints:
                break
            refused |= {int(number) - 2: message for number, message in complaints}
        assert result.returncode == 0, result.stderr
        with output.open("rb") as file:
            elf = ELFFile(file)
            text, starts = (elf.get_section_by_name(name).data() for name in (".text", ".data"))
    spans = pairwise(struct.unpack(f"<{len(lines) + 1}I", starts))
    return [refused.get(at, text[start:end]) for at, (start, end) in enumerate(spans)]


def gas_bytes(lines: list[str], intel: bool = False) -> list[bytes | None]:
    return [each if isinstance(each, bytes) else None for each in gas_verdicts(lines, intel)]
