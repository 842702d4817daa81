"""Results that other lifters have got wrong, and those that the processor cannot judge."""

import time
from pathlib import Path

import pytest

from asmx.isa.table import all_forms
from asmx.lift.locations import RAX, RBX, RCX, RDX
from asmx.lift.meanings import meaning_of
from asmx.lift.meanings.system import FEATURE_BITS
from tests.support.processor.backends import BACKENDS
from tests.support.processor.cases import written_case
from tests.support.processor.programs import run_lifted, run_natively
from tests.support.processor.states import FLAGS, SIGNAL, get

# What each leaves in %rax.
TRAPS = {
    "mov $21, %eax; xadd %rax, %rax": 42,
    "mov $6, %eax; movd %eax, %xmm2; mov $3, %eax; movd %eax, %xmm3;"
    "andnps %xmm3, %xmm2; movq %xmm2, %rax": 1,
    # Index 9 is beyond the eight bytes that the MMX form has.
    "mov $0x77, %eax; movd %eax, %xmm2; pslldq $9, %xmm2; mov $9, %eax; movd %eax, %xmm3;"
    "pshufb %xmm3, %xmm2; movq %xmm2, %rax": 0x77,
    "push $8; push $0; mov $67, %edx; mov $0, %eax; bt %rdx, (%rsp); setc %al": 1,
    "push $0; push $-1; mov $-1, %edx; mov $0, %eax; bt %edx, 8(%rsp); setc %al": 1,
    # The classic test for `cpuid`: can bit 21 of the flags be changed?
    "push $0x200000; popf; pushf; pop %rax; and $0x200000, %eax": 0x20_0000,
}  # fmt: skip
QUESTIONS = {
    "vendor": "mov $0, %eax; cpuid",
    **{leaf: f"mov ${leaf}, %eax; mov $0, %ecx; cpuid" for leaf, _ in FEATURE_BITS},
    "xcr0": "mov $0, %ecx; xgetbv",
    "xcr5": "mov $5, %ecx; xgetbv",
    "time": "rdtsc",
    "time and processor": "rdtscp",
    "random": "rdrand %rax; rdseed %rbx",
    "step": "push $0x100; popf",
}


@pytest.fixture(scope="module", params=["llvm", "c-aarch64"])
def answers(request: pytest.FixtureRequest, tmp_path_factory: pytest.TempPathFactory) -> dict[object, bytes]:
    cases = [written_case(text, 1) for text in [*TRAPS, *QUESTIONS.values()]]
    records = run_lifted(cases, BACKENDS[request.param], tmp_path_factory.mktemp("lifted"))
    return dict(zip([*TRAPS, *QUESTIONS], records, strict=True))


def test_the_processor_gives_the_listed_results(tmp_path: Path) -> None:
    records = run_natively([written_case(text, 1) for text in TRAPS], tmp_path)
    assert [get(record, 8 * RAX) for record in records] == list(TRAPS.values())


def test_lifted_code_gives_the_listed_results(answers: dict[object, bytes]) -> None:
    assert {text: get(answers[text], 8 * RAX) for text in TRAPS} == TRAPS


def test_cpuid_reports_what_is_lifted(answers: dict[object, bytes]) -> None:
    vendor = answers["vendor"]
    assert b"".join(vendor[8 * each : 8 * each + 4] for each in (RBX, RDX, RCX)) == b"AsmX  Lifted"
    assert get(answers[1], 8 * RDX) >> 23 & 1 == 0, "MMX"
    assert get(answers[7], 8 * RBX) >> 5 & 1 == 1, "AVX2"
    assert get(answers[7], 8 * RBX) >> 16 & 1 == 0, "AVX-512"
    assert get(answers["xcr0"], 8 * RAX) == 7
    assert get(answers["xcr5"], SIGNAL) == 11
    reported = {
        feature
        for (leaf, register), bits in FEATURE_BITS.items()
        for feature, bit in bits.items()
        if get(answers[leaf], 8 * register) >> bit & 1
    }
    lifted = {feature for form in all_forms() if meaning_of(form) for feature in form.feature.split()}
    assert reported - lifted == {"LAHF", "OSXSAVE", "SYSCALL"}


def test_the_time_stamp_is_the_monotonic_clock(answers: dict[object, bytes]) -> None:
    first, second = (
        get(answers[name], 8 * RDX) << 32 | get(answers[name], 8 * RAX)
        for name in ("time", "time and processor")
    )
    assert time.monotonic_ns() - 600 * 10**9 < first <= second < time.monotonic_ns()


def test_random_numbers_differ_and_set_the_carry(answers: dict[object, bytes]) -> None:
    record = answers["random"]
    assert get(record, 8 * RAX) != get(record, 8 * RBX)
    assert get(record, FLAGS) & 0x8D5 == 1


def test_the_trap_flag_is_not_ignored(answers: dict[object, bytes]) -> None:
    assert get(answers["step"], SIGNAL) == 5
