"""What is refused, and how the IR of common code looks."""

import runpy
from pathlib import Path

import pytest

from asmx.diagnostics import Problem
from asmx.ir.portable import Value, ops
from asmx.isa.instruction import Immediate, Instruction
from asmx.isa.matcher import match
from asmx.isa.registers import vector
from asmx.lift.effects import effects
from asmx.lift.locations import FLAG_LOCATIONS, XMM_LOCATIONS
from tests.support.processor.cases import lifted_forms, parsed, written_case
from tests.support.processor.programs import lifted_module
from tests.support.processor.states import MIDDLE

ROOT = Path(__file__).parents[2]


def hot_values(text: str, cuts: tuple[int, ...] = (), rounds: int = 1) -> list[Value]:
    case = written_case(text, 0)._replace(cuts=frozenset(cuts), rounds=rounds)
    blocks = lifted_module([case]).functions[0].blocks
    return [value for block in blocks if not block.cold for value in block.instructions]


@pytest.mark.parametrize(
    ("text", "reason"),
    [
        ("pshufb %mm1, %mm0", "MMX"),
        ("fldcw (%rax)", "x87"),
        ("vaddps %zmm0, %zmm1, %zmm2", "AVX-512"),
        ("vaddps %xmm16, %xmm1, %xmm2", "AVX-512"),
        ("ldmxcsr (%rax)", "round to nearest"),
        ("vstmxcsr (%rax)", "record no exceptions"),
        ("mov %eax, %ds", "no portable meaning"),
        ("wrmsr", "no portable meaning"),
        ("int $0x80", "32-bit system calls"),
        ("rex.w add %eax, %ebx", "prefix"),
        ("lodsb (%esi)", "32-bit addresses|prefix"),
        ("mov 8(%rip), %eax", "distance from %rip"),
    ],
)
def test_what_has_no_meaning_is_refused(text: str, reason: str) -> None:
    with pytest.raises(Problem, match=reason):
        lifted_module([written_case(text, 0)])


def test_a_symbol_cannot_choose_a_shuffle() -> None:
    shuffle = Instruction("pshufd", [Immediate(0, symbol=1), vector(0), vector(1)])
    with pytest.raises(Problem, match="must be a number"):
        effects(match(shuffle))


@pytest.mark.parametrize("cuts", [(), (1,)])
def test_a_comparison_and_its_condition_are_one_operation(cuts: tuple[int, ...]) -> None:
    values = hot_values("cmp %rsi, %rdi; cmovl %rsi, %rdi; xor %eax, %eax", cuts)
    assert [value.op for value in values if value.op.compares] == [ops.SLT]


def test_scalar_floats_stay_scalar_and_share_one_test_for_nans() -> None:
    text = f"movsd {MIDDLE}, %xmm0; movapd %xmm0, %xmm1; mulsd %xmm1, %xmm0; addsd %xmm1, %xmm0;"
    values = hot_values(text + f"movsd %xmm0, {MIDDLE}; pxor %xmm0, %xmm0; pxor %xmm1, %xmm1", cuts=(1,))
    assert not any(value.type.is_vector for value in values)
    assert [value.op for value in values if value.op.compares] == [ops.UNORDERED]


def test_a_sum_of_all_lanes_is_the_only_one_tested_for_nans() -> None:
    text = "subpd %xmm1, %xmm0; vunpckhpd %xmm0, %xmm0, %xmm1; addsd %xmm0, %xmm1;"
    text += f"movsd %xmm1, {MIDDLE}; pxor %xmm1, %xmm1"
    tested = [value.args[0].op for value in hot_values(text) if value.op is ops.UNORDERED]
    assert tested == [ops.FADD]


def test_a_pack_of_small_lanes_does_not_clamp_them() -> None:
    values = hot_values("psrlw $8, %xmm0; psrlw $8, %xmm1; packuswb %xmm1, %xmm0")
    assert {ops.SMIN, ops.SMAX}.isdisjoint([value.op for value in values])


def test_floats_that_are_only_compared_need_no_test_for_nans() -> None:
    values = hot_values(
        "mulsd %xmm1, %xmm0; comisd %xmm1, %xmm0; seta %al; pxor %xmm0, %xmm0; xor %ecx, %ecx", rounds=2
    )
    assert ops.FMUL in [value.op for value in values]
    assert ops.UNORDERED not in [value.op for value in values]


def test_idioms_that_clear_a_register_do_not_read_it() -> None:
    clear, clear_vector, spread_carry = (
        effects(match(each)) for each in parsed("xor %eax, %eax; pxor %xmm1, %xmm1; sbb %eax, %eax")
    )
    assert clear.reads == 0
    assert clear_vector == (0, 1 << XMM_LOCATIONS + 1, 0)
    assert spread_carry.reads == 1 << FLAG_LOCATIONS


def test_more_than_700_mnemonics_are_lifted() -> None:
    assert len({form.mnemonic for form in lifted_forms()}) > 700


def test_the_coverage_table_is_current() -> None:
    script = runpy.run_path(str(ROOT / "scripts" / "generate_coverage.py"))
    assert script["PAGE"].read_text() == script["page"](), "run scripts/generate_coverage.py"
