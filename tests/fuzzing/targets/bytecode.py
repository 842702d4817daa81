"""The bytecode machine's assembler."""

from asmx.diagnostics import AsmxError
from asmx.vvm.assembler import assemble
from asmx.vvm.disassembler import listing
from tests.fuzzing.text import mutated_text, samples


def seeds():
    return samples("examples/*.vvmc")


def mutate(random, data):
    return mutated_text(random, data, seeds())


def check(data):
    try:
        listing(assemble(data.decode(errors="replace")))
    except AsmxError:
        return "refused"
    return "accepted"
