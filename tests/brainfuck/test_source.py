"""Errors in the source, limits, and positions."""

import pytest

from asmx.diagnostics import MAX_ERRORS, AsmxError
from asmx.frontend.brainfuck import MAX_TAPE_SIZE, translate
from asmx.frontend.brainfuck.parser import MAX_BYTES, MAX_NESTING
from asmx.ir.portable import ops


def errors(text, **options):
    with pytest.raises(AsmxError) as raised:
        translate("x.b", text, **options)
    return [str(diagnostic).splitlines()[0] for diagnostic in raised.value.diagnostics]


def test_every_unmatched_bracket_is_located():
    assert errors("+]\r\né [-]]\n[ [-]".encode()) == [
        "x.b:1:2: error: unmatched `]`",
        "x.b:2:6: error: unmatched `]`",
        "x.b:3:1: error: unmatched `[`",
    ]


def test_a_flood_of_errors_is_cut_short():
    assert len(errors(b"\xff]" * 100_000)) == MAX_ERRORS + 1


def test_limit_of_nesting():
    assert errors(b"[" * (MAX_NESTING + 1) + b"]" * (MAX_NESTING + 1)) == [
        "x.b:1:50001: error: loops nest deeper than the limit of 50,000"
    ]


def test_limit_of_size():
    assert errors(b"+" * (MAX_BYTES + 1)) == [
        "x.b:1:16777217: error: the program is larger than the limit of 16 MiB"
    ]


@pytest.mark.parametrize("size", [0, -1, MAX_TAPE_SIZE + 1])
def test_bad_tape_size(size):
    assert "the tape must have 1 to 1,073,741,824 cells" in errors(b"", tape_size=size)[0]


def test_bad_end_of_input():
    assert "`7` is not a behaviour for the end of input" in errors(b"", eof="7")[0]


def test_instructions_point_at_their_commands():
    module = translate("x.b", b"read\n,\n[\n.\n,\n]\n")
    values = [value for block in module.functions[0].blocks for value in block.instructions]

    def lines(op):
        return [module.sources.file_and_line(value.position)[1] for value in values if value.op is op]

    assert lines(ops.BRANCH) == [3, 6]
    assert lines(ops.CALL)[1:-1] == [2, 4, 5]
