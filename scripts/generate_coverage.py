#!/usr/bin/env python3
"""Rewrites the table at the end of docs/coverage.md from the instruction table and the meanings."""

from collections import defaultdict
from pathlib import Path

from asmx.isa import forms
from asmx.isa.table import all_forms
from asmx.lift.meanings import meaning_of

PAGE = Path(__file__).parent.parent / "docs" / "coverage.md"
HEADING = "## Lifted instructions\n"
_BASE = {
    "INTEL8086",
    "INTEL186",
    "INTEL286",
    "INTEL386",
    "INTEL486",
    "X64",
    "CMOV",
    "CPUID",
    "CX8",
    "MULTIBYTENOP",
    "PAUSE",
}
_GROUPS = {
    **dict.fromkeys(_BASE, "General"), "AES AVX": "AES", "VAES": "AES", "PCLMULQDQ AVX": "PCLMULQDQ",
    "VPCLMULQDQ": "PCLMULQDQ",
}  # fmt: skip


def table() -> str:
    groups: dict[str, set[str]] = defaultdict(set, General=set())
    lifted = [form for form in all_forms() if meaning_of(form)]
    for form in sorted(lifted, key=lambda form: (form.mode.scheme != forms.LEGACY, form.feature)):
        groups[_GROUPS.get(form.feature, form.feature)].add(form.mnemonic)
    count = len({form.mnemonic for form in lifted})
    lines = [
        HEADING,
        "<!-- From here on, written by scripts/generate_coverage.py. -->\n",
        f"{count} mnemonics in {len(lifted):,} forms, besides jumps, calls, returns and `syscall`.",
        "Each has one name: `sete` stands for `setz` too, `movs` for `movsb`, and `cmpps` for `cmpltps`.\n",
        "| Feature | Count | Mnemonics |",
        "|---|---|---|",
    ]
    lines += [f"| {name} | {len(names)} | {' '.join(sorted(names))} |" for name, names in groups.items()]
    return "\n".join(lines) + "\n"


def page() -> str:
    return PAGE.read_text().partition(HEADING)[0] + table()


if __name__ == "__main__":
    PAGE.write_text(page())
