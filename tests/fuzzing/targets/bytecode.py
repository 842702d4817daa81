"""The bytecode machine's source. What it assembles to survives the disassembler, and runs without a crash."""

from functools import cache

from asmx.diagnostics import AsmxError
from asmx.vvm.assembler import assemble
from asmx.vvm.disassembler import disassemble, listing
from tests.fuzzing.targets import bytecode_machine
from tests.fuzzing.text import mutated_text, samples


@cache
def seeds():
    return [*samples("examples/*.vvmc"), *[each.encode() for each in bytecode_machine.SOURCES]]


def mutate(random, data):
    return mutated_text(random, random.choice([data, random.choice(seeds())]), seeds())


def check(data):
    try:
        bytecode = assemble(data.decode(errors="replace"))
    except AsmxError as error:
        assert error.diagnostics[0].location is not None
        assert str(error)
        return "refused"
    assert listing(bytecode).count("\n") == len(bytecode.lines) + 1
    assert assemble(disassemble(bytecode.code)).code == bytecode.code
    return bytecode_machine.run(bytecode.code)
