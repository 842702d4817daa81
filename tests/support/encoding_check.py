"""Holds our encoder against GNU as, instruction by instruction."""

import re
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field

from asmx.backends.x86_64.encoder import encode
from asmx.diagnostics import Problem
from asmx.isa.instruction import Instruction
from asmx.isa.printing import format_instruction
from asmx.verify.oracles import Verdict, compare, llvm_bytes
from tests.support.gas_lines import gas_bytes, gas_verdicts
from tests.support.holes import filled

# Where we may accept what GNU as 2.40 objects to, as docs/instructions.md lists.
_MERE_WARNINGS = re.compile(
    r"Warning: .*(translating to|stand-alone|assuming|without `\*'|ineffectual|scaling is being|source group"
    r"|only supports RIP)"
)
_NEWER = re.compile(r"\b(eret[su]|lkgs|pbndkb|tcmm|vpdpw(su|us|uu)|vsha512|vsm[34])")
_ALSO_VALID = re.compile(
    r"\b(loop\w*|j[er]cxz) -?\d|rsp\*1|esp\*1|movsx\w* .*\b([a-ds][xip]|r\d+w|bp)\b"
    r"|\b(xsave|xrstor|aes\w+kl|enqcmd|movdir64b|..tilecfg|tile\w+|lcall|ljmp)\w* .*ptr"
    r"|(enqcmds?|movdir64b) .*(?<![-+])0x[89a-f]\w{7}\b(?!\()"
    r"|addr32 bnd$|\{store\} loadiwkey|vmovd .*\br(\d+|[a-z]{2})\b|(?<!:)\[-?\w+\]\{"
)


@dataclass(frozen=True)
class Case:
    """Each side has bytes, or its reason for refusing."""

    line: str
    ours: bytes | str
    theirs: bytes | str

    def __str__(self) -> str:
        ours, theirs = (each.hex() if isinstance(each, bytes) else each for each in (self.ours, self.theirs))
        return f"{self.line}  |  asmx: {ours}  |  as: {theirs}"


@dataclass
class Outcome:
    identical: list[Case] = field(default_factory=list)
    different: list[Case] = field(default_factory=list)
    only_ours: list[Case] = field(default_factory=list)
    only_theirs: list[Case] = field(default_factory=list)
    both_refuse: list[Case] = field(default_factory=list)

    def counts(self) -> str:
        return ", ".join(f"{name.replace('_', ' ')} {len(cases)}" for name, cases in vars(self).items())

    def add(self, other: "Outcome") -> None:
        for name, cases in vars(other).items():
            getattr(self, name).extend(cases)

    def refused_share(self) -> float:
        return len(self.only_theirs) / (len(self.identical) + len(self.different) + len(self.only_theirs))


def our_bytes(instruction: Instruction) -> bytes | str:
    """As in an object file: fields that wait for a relocation are zero."""
    try:
        encoding = encode(instruction)
    except Problem as problem:
        return problem.message
    fields = instruction.fields()
    encoding.holes = [hole for hole in encoding.holes if not hole.branch and not fields[hole.field].symbol]
    return filled(encoding, instruction)


def against_gas(instructions: Iterable[Instruction], intel: bool) -> Outcome:
    by_line = {format_instruction(instruction): instruction for instruction in instructions}
    outcome = Outcome()
    for line, theirs in zip(by_line, gas_verdicts(list(by_line), intel), strict=True):
        ours = our_bytes(by_line[line])
        if isinstance(ours, str):
            cases = outcome.both_refuse if isinstance(theirs, str) else outcome.only_theirs
        elif isinstance(theirs, str):
            cases = outcome.only_ours
        else:
            cases = outcome.identical if ours == theirs else outcome.different
        cases.append(Case(line, ours, theirs))
    return outcome


def faults(outcome: Outcome, intel: bool) -> list[str]:
    """Other bytes than those of GNU as, and invalid lines accepted. LLVM judges what is too new for it."""
    wrong = list(outcome.different)
    newer = []
    for case in outcome.only_ours:
        if found := _NEWER.search(case.line):
            # LLVM has rules of its own for prefix words and for a segment that an address has anyway.
            newer += [case] if found.start() == 0 and not re.search("[ds]s:", case.line) else []
        elif not _MERE_WARNINGS.match(str(case.theirs)) and not _ALSO_VALID.search(case.line):
            wrong.append(case)
    judged = zip(newer, llvm_bytes([case.line for case in newer], intel), strict=True)
    return [str(case) for case in wrong] + [
        f"{case}  |  LLVM: {theirs.hex()}" for case, theirs in judged if theirs not in (None, case.ours)
    ]


def against_keystone(outcome: Outcome, intel: bool) -> list[Verdict]:
    """Keystone on every line that GNU as and we accept, but those with a symbol, which it cannot resolve."""
    cases = [case for case in outcome.identical + outcome.different if "symbol" not in case.line]
    return compare([case.line for case in cases], [bytes(case.ours) for case in cases], intel, gas_bytes)


def keystone_counts(verdicts: list[Verdict]) -> str:
    return ", ".join(
        f"{kind} {count}" for kind, count in Counter(each.kind for each in verdicts).most_common()
    )
