"""Holds our encoder against GNU as, instruction by instruction."""

from collections.abc import Iterable
from dataclasses import dataclass, field

from asmx.backends.x86_64.encoder import encode, filled
from asmx.diagnostics import Problem
from asmx.isa.instruction import Instruction
from asmx.isa.printing import format_instruction
from tests.support.gas_lines import gas_verdicts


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
