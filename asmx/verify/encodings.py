"""Has the bytes of every instruction of a program judged by other assemblers."""

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from asmx.backends.x86_64.assembler import Assembly
from asmx.diagnostics import Diagnostic, Problem
from asmx.verify import oracles
from asmx.verify.questions import Question, questions


class Judgement(NamedTuple):
    """`counts` has the number of instructions of each kind of result; `fault` is the first bad one."""

    counts: Counter[str]
    fault: Diagnostic | None


AS_KEYSTONE = "as Keystone"
AS_LLVM = "as LLVM"
DIFFERENT = "different"
UNCHECKED = "known to neither"


def judge(assemblies: Sequence[Assembly]) -> Judgement:
    uses: Counter[Question] = Counter()
    first_use: dict[Question, tuple[Assembly, int]] = {}
    for assembly in assemblies:
        for row, question in questions(assembly):
            uses[question] += 1
            first_use.setdefault(question, (assembly, row))
    verdicts: dict[Question, oracles.Verdict] = {}
    for intel in (False, True):
        asked = [question for question in uses if question.intel == intel]
        answers = oracles.compare([each.line for each in asked], [each.code for each in asked], intel)
        verdicts.update(zip(asked, answers, strict=True))
    counts: Counter[str] = Counter()
    first_of_kind: dict[str, Question] = {}
    for question, count in uses.items():
        kind = _kind(verdicts[question])
        counts[kind] += count
        first_of_kind.setdefault(kind, question)
    worst = first_of_kind.get(DIFFERENT) or first_of_kind.get(UNCHECKED)
    if worst is None:
        return Judgement(counts, None)
    assembly, row = first_use[worst]
    return Judgement(counts, assembly.program.diagnose(row, _explain(verdicts[worst])))


def _kind(verdict: oracles.Verdict) -> str:
    if verdict.confirmed:
        return AS_KEYSTONE if verdict.kind == oracles.IDENTICAL else AS_LLVM
    return UNCHECKED if verdict.keystone is None and verdict.second is None else DIFFERENT


def _explain(verdict: oracles.Verdict) -> Problem:
    if _kind(verdict) == UNCHECKED:
        return Problem(f"neither Keystone nor LLVM takes `{verdict.line}`, so its bytes could not be checked")
    answers = {"asmx": verdict.ours, "Keystone": verdict.keystone, "LLVM": verdict.second}
    hint = "\n".join(f"{name:<9} {code.hex(' ') if code else 'refuses it'}" for name, code in answers.items())
    return Problem(f"the bytes of `{verdict.line}` are not those of Keystone or of LLVM", hint)
