"""What layout relies on: one encoding serves all values of a class."""

from random import Random

from asmx.backends.x86_64.encoder import encode
from asmx.diagnostics import Problem
from asmx.isa import matcher, ranges
from asmx.isa.instruction import Field, Immediate
from asmx.isa.printing import format_instruction
from tests.support.instances import BOUNDARIES, every_instance, mutated

SCALED = [
    (units << shift) + step for units in (-129, -128, 127, 128) for shift in range(7) for step in (0, 1)
]
VALUES = BOUNDARIES + SCALED + [value + (1 << 32) for value in SCALED]


def outcome(instruction):
    try:
        encoding = encode(instruction)
    except Problem:
        return None
    return [
        (
            each.code,
            each.shift,
            [(hole.field, hole.offset, hole.size, hole.shift, hole.signed) for hole in each.holes],
        )
        for each in (encoding, encoding.short or encoding)
    ]


def class_of(field, symbol, value, shift):
    if isinstance(field, Immediate):
        return ranges.immediate_class(symbol, value)
    return ranges.displacement_class(symbol, value, shift)


def test_values_of_one_class_have_one_encoding():
    random = Random(5)
    with_fields = [each for each in every_instance(random, False) if each.fields() and outcome(each)]
    for instruction in random.sample(with_fields, 1200):
        shift = encode(instruction).shift
        at = random.choice(
            [n for n, operand in enumerate(instruction.operands) if isinstance(operand, Field)]
        )
        field = instruction.operands[at]
        classes = {}
        for symbol, value in [(0, value) for value in VALUES] + [(1, 0), (2, 1 << 40), (3, -8)]:
            classes.setdefault(class_of(field, symbol, value, shift), []).append((symbol, value))
        for members in classes.values():
            results = []
            for symbol, value in {min(members), max(members), random.choice(members)}:
                operands = list(instruction.operands)
                operands[at] = field.with_value(symbol, value)
                results.append(outcome(instruction.with_operands(operands)))
            assert all(result == results[0] for result in results), (format_instruction(instruction), members)
            assert results[0] is None or results[0][0][1] == shift


def test_there_are_no_other_classes():
    values = [(0, value) for value in VALUES] + [(1, 0)]
    assert {ranges.immediate_class(*each) for each in values} == set(range(ranges.IMMEDIATE_CLASSES))
    assert {ranges.displacement_class(*each, 0) for each in values} == set(range(ranges.DISPLACEMENT_CLASSES))


def test_remembered_matches_equal_fresh_ones_and_nothing_but_a_problem_is_raised():
    random = Random(6)
    for intel in (False, True):
        instructions = []
        for instruction in random.sample(every_instance(random, intel), 1200):
            for _ in range(4):
                instructions.append(instruction)
                instruction = mutated(random, instruction)
                for memory in instruction.fields()[:1]:
                    if not isinstance(memory, Immediate) and random.random() < 0.2:
                        memory.size = random.choice([-8, -4, -3, 1, 2, 4, 80, 512])
        remembered = [outcome(instruction) for instruction in instructions]
        for instruction, expected in zip(instructions, remembered, strict=True):
            matcher._ATT.clear()
            matcher._INTEL.clear()
            assert outcome(instruction) == expected, format_instruction(instruction)
