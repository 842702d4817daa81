"""Checks bytes against other assemblers. They only ever judge: none of them makes our bytes.

Keystone has known faults and lacks newer instructions, so where it does not give our bytes, a second
assembler settles the matter. Only that one's agreement excuses the difference.
"""

import subprocess
import sys
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from asmx.diagnostics import AsmxError, Diagnostic
from asmx.isa.prefixes import LEGACY_BYTES

# Takes lines and whether they are in Intel syntax; gives each line's bytes, or None if it is refused.
Oracle = Callable[[list[str], bool], list[bytes | None]]

IDENTICAL = "identical"
_VEX, _EVEX = (b"\xc4", b"\xc5"), b"\x62"


class Verdict(NamedTuple):
    """`kind` is IDENTICAL, or the class of Keystone's difference. `second` is asked only after one."""

    line: str
    ours: bytes
    keystone: bytes | None
    second: bytes | None
    kind: str

    @property
    def confirmed(self) -> bool:
        return self.ours in (self.keystone, self.second)


def keystone_bytes(lines: list[str], intel: bool = False) -> list[bytes | None]:
    """Each line is assembled alone, at address 0."""
    return _ask("keystone", lines, intel)


def llvm_bytes(lines: list[str], intel: bool = False) -> list[bytes | None]:
    """Each line is assembled alone; a field that needs a relocation is left zero."""
    return _ask("llvm", lines, intel)


def compare(
    lines: list[str], ours: list[bytes], intel: bool = False, second: Oracle = llvm_bytes
) -> list[Verdict]:
    theirs = keystone_bytes(lines, intel)
    disputed = [line for line, mine, other in zip(lines, ours, theirs, strict=True) if mine != other]
    settled = dict(zip(disputed, second(disputed, intel), strict=True))
    return [
        Verdict(line, mine, other, settled.get(line), _kind(mine, other))
        for line, mine, other in zip(lines, ours, theirs, strict=True)
    ]


def _kind(ours: bytes, theirs: bytes | None) -> str:
    if theirs is None:
        return "refused by Keystone"
    if theirs == ours:
        return IDENTICAL
    mine, other = ours.lstrip(LEGACY_BYTES), theirs.lstrip(LEGACY_BYTES)
    if mine == other:
        return "prefixes in another order" if sorted(ours) == sorted(theirs) else "other prefixes"
    if other.startswith(_EVEX) and mine.startswith(_VEX):
        return "EVEX for VEX"
    if other.startswith(_EVEX) and mine[:5] == other[:5]:
        return "EVEX address"
    return "another encoding"


def _ask(oracle: str, lines: list[str], intel: bool) -> list[bytes | None]:
    if not lines:
        return []
    script = Path(__file__).with_name("oracle_process.py")
    command = [sys.executable, "-P", str(script), oracle, "intel" if intel else "att"]
    text = "\n".join(line.replace("\n", ";") for line in lines)
    result = subprocess.run(command, input=text.encode(), capture_output=True, check=False)
    if result.returncode != 0:
        cause = result.stderr.decode(errors="replace").strip().rpartition("\n")[2]
        raise AsmxError(Diagnostic(f"the {oracle} assembler could not be run", hint=cause))
    return [None if answer == "-" else bytes.fromhex(answer) for answer in result.stdout.decode().split()]
