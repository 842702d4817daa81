"""The processor is the judge of every meaning. scripts/sweep_meanings.py does the same at length."""

from pathlib import Path
from random import Random

import pytest

from asmx.lift import meanings, nans
from asmx.lift.meanings import packed
from tests.support.processor.backends import BACKENDS
from tests.support.processor.cases import Case, form_cases, lifted_forms, written_case
from tests.support.processor.comparison import mismatches
from tests.support.processor.programs import run_natively
from tests.support.processor.sequences import sequence_cases
from tests.support.processor.states import MIDDLE

SEED = 4
STATES = 32
# Operands that are one register, prefixes that make another instruction, and the idioms of compilers.
CORNERS = [
    "xadd %rax, %rax", "xchg %ah, %al", "xchg %eax, %eax", "cmpxchg %eax, %eax", "mulx %rax, %rcx, %rcx",
    "sbb %ecx, %ecx", "push %rsp", "pop %rsp", "pop 8(%rsp)", "rep bsf %eax, %ecx", "rep bsr %rax, %rcx",
    "rep nop", "cltd; idiv %ecx", "cqto; idiv %rcx", "xor %edx, %edx; div %rcx", "cbtw; idiv %cl",
    "cmp %ecx, %eax; inc %edx; setbe %al", "cvtss2sd %xmm0, %xmm0; cvtsd2ss %xmm0, %xmm0",
    "mov $0x7f800000, %eax; movd %eax, %xmm0; subss %xmm0, %xmm0",
    "mov $0x3f800000, %eax; movd %eax, %xmm0; mulss %xmm0, %xmm1",
    "cmp %eax, %ebx; " + "rol %cl, %edx; " * 40 + "setc %al",
    "addsd %xmm1, %xmm0; mulsd %xmm2, %xmm0; " * 20,
    # A pack need not clamp what is known to be small.
    "psrlw $8, %xmm0; psrlw $7, %xmm1; packuswb %xmm1, %xmm0",
    "psrld $17, %xmm0; psrld $16, %xmm1; packssdw %xmm1, %xmm0",
    *[
        f"vpxor %xmm0, %xmm0, %xmm0; vpunpckhbw {pair}, %ymm1; vpmulhuw %ymm1, %ymm2, %ymm2;"
        "vpackuswb %ymm1, %ymm2, %ymm2"
        for pair in ("%ymm0, %ymm1", "%ymm1, %ymm0")
    ],
    # One test for NaNs stands for others only if it shows all their lanes.
    "subpd %xmm1, %xmm0; mulsd %xmm0, %xmm2",
    "subpd %xmm1, %xmm0; movapd %xmm0, %xmm3; unpckhpd %xmm0, %xmm3; mulsd %xmm0, %xmm3",
    "mulps %xmm1, %xmm0; vshufps $0x14, %xmm0, %xmm0, %xmm3; addps %xmm3, %xmm2",
    "divpd %xmm1, %xmm0; vsubsd %xmm2, %xmm0, %xmm3; movsd %xmm2, %xmm3; sqrtpd %xmm3, %xmm4",
]  # fmt: skip


def _splat(bits: int, register: int) -> str:
    return f"mov ${bits}, %eax; movd %eax, %xmm{register}; pshufd $0, %xmm{register}, %xmm{register};"


# Loops whose tests for NaNs are put off, or skipped on x86-64.
LOOPS = [
    f"vmovups {MIDDLE}, %ymm0; vfmadd213ps {MIDDLE + 32}, %ymm1, %ymm0; vmovups %ymm0, {MIDDLE + 32}",
    f"movups {MIDDLE}, %xmm0; mulpd %xmm0, %xmm0; addpd %xmm1, %xmm0; movups %xmm0, {MIDDLE}",
    f"mov $0xbf800000, %eax; movd %eax, %xmm0; pshufd $0, %xmm0, %xmm0; mulps {MIDDLE}, %xmm0;"
    f"movups %xmm0, {MIDDLE}",
    f"vfmadd231pd {MIDDLE}, %ymm1, %ymm0; vaddpd %ymm2, %ymm3, %ymm2",
    *[
        f"vmovups {MIDDLE}, %ymm0; v{name} {MIDDLE + 32}, %ymm0, %ymm0; vmovups %ymm0, {MIDDLE}"
        for name in ("addps", "subpd", "mulpd", "divps", "fmadd231ps")
    ],
    f"vmulps {MIDDLE}, %ymm1, %ymm0; vmovups %ymm0, {MIDDLE}; vaddps %ymm0, %ymm2, %ymm3",
    f"{_splat(0x40400000, 1)} {_splat(1 << 31, 2)} vmulps {MIDDLE}, %xmm1, %xmm0; xorps %xmm2, %xmm0;"
    f"movups %xmm0, {MIDDLE}",
    f"{_splat(0x40400000, 1)} {_splat(1 << 31, 2)} vxorps {MIDDLE}, %xmm2, %xmm0; mulps %xmm1, %xmm0;"
    f"movups %xmm0, {MIDDLE}",
]
# gcc 12 crashed on half of a broadcast that is read after its loop.
HALF_OF_A_BROADCAST = (
    "vbroadcastsd %xmm14, %ymm13; movss %xmm6, %xmm13; vmovhlps %xmm6, %xmm6, %xmm14;"
    f"vmovsd %xmm13, {MIDDLE + 32}; vpsrlw %xmm6, %ymm13, %ymm6; vmovlps {MIDDLE}, %xmm14, %xmm6;"
    "pextrw $7, %xmm13, %esi; movupd %xmm6, %xmm13"
)
# Compilers are apt to take one zero for the other.
ZEROS = [
    f"{_splat(zero, 0)} v{name}{shape} {operands}, %xmm2"
    for zero in (0, 1 << 31)
    for name in ("min", "max")
    for shape in ("ps", "ss")
    for operands in ("%xmm0, %xmm1", "%xmm1, %xmm0")
] + [
    f"{_splat(1 << 31, 0)} vcmp{relation}ps %xmm0, %xmm1, %xmm2; vblendvps %xmm2, {operands}, %xmm3"
    for relation in ("lt", "nle")
    for operands in ("%xmm0, %xmm1", "%xmm1, %xmm0")
]


@pytest.fixture(scope="module")
def judged(tmp_path_factory: pytest.TempPathFactory) -> tuple[list[Case], list[bytes]]:
    forms = lifted_forms()
    Random(SEED).shuffle(forms)
    one_of_each = list({form.mnemonic: form for form in forms}.values())
    cases = form_cases(SEED, one_of_each, STATES, every_shape=False) + sequence_cases(SEED, 60, STATES)
    cases += [written_case(text, STATES) for text in CORNERS]
    cases += [written_case(text, 200)._replace(rounds=3) for text in LOOPS]
    cases.append(written_case(HALF_OF_A_BROADCAST, STATES)._replace(rounds=3, cuts=frozenset([5])))
    return cases, run_natively(cases, tmp_path_factory.mktemp("native"))


@pytest.mark.parametrize("backend", ["c", "llvm", "c-aarch64", "own", "own-aarch64"])
def test_every_mnemonic_does_what_the_processor_does(
    judged: tuple[list[Case], list[bytes]], backend: str, tmp_path: Path
) -> None:
    reports = mismatches(*judged, BACKENDS[backend], tmp_path)
    assert not reports, "\n".join(reports[:10])


@pytest.mark.parametrize("backend", ["c", "c-clang", "llvm"])
def test_extremes_keep_the_sign_of_a_constant_zero(backend: str, tmp_path: Path) -> None:
    cases = [written_case(text, 200) for text in ZEROS]
    reports = mismatches(cases, run_natively(cases, tmp_path), BACKENDS[backend], tmp_path)
    assert not reports, "\n".join(reports[:10])


def test_the_check_catches_wrong_meanings(monkeypatch: pytest.MonkeyPatch, tmp_path: Path) -> None:
    cases = [written_case(text, 200) for text in ("inc %eax", "psubusb %xmm1, %xmm0", "divsd %xmm1, %xmm0")]
    right = meanings.meaning_of
    wrong = {"inc": lambda x: x.write(0, x.b.add(x.read(0), 1)), "psubusb": packed.MEANINGS["psubb"]}
    monkeypatch.setattr(meanings, "_CHOSEN", {})
    monkeypatch.setattr(meanings, "meaning_of", lambda form: wrong.get(form.mnemonic) or right(form))
    monkeypatch.setattr(nans, "settle", lambda module: None)
    assert len(mismatches(cases, run_natively(cases, tmp_path), BACKENDS["c-aarch64"], tmp_path)) == 3
