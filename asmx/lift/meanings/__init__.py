"""What each instruction that is not a jump, a call or a system call means, as portable IR.

Each module has a table `MEANINGS` by canonical mnemonic. A vector instruction's row serves its `v` form too.
No meaning adds a block: those that loop call a helper function.
"""

from typing import Final

from asmx.diagnostics import Problem
from asmx.isa import forms, registers
from asmx.isa.forms import Form
from asmx.isa.matcher import Match
from asmx.lift.meanings import (
    arithmetic,
    atomics,
    bits,
    conversions,
    cryptography,
    floats,
    moves,
    packed,
    shifts,
    shuffles,
    strings,
    system,
    text,
    vector_moves,
)
from asmx.lift.meanings.step import Meaning, Step
from asmx.lift.state import State

_MODULES: Final = (
    arithmetic, atomics, bits, conversions, cryptography, floats, moves, packed, shifts, shuffles, strings,
    system, text, vector_moves,
)  # fmt: skip
_MEANINGS: Final = {name: meaning for module in _MODULES for name, meaning in module.MEANINGS.items()}
_KINDS: Final = (forms.NO_REGISTER, registers.GENERAL, registers.VECTOR)
# The processor takes these prefixed instructions for others.
_AFTER_REP: Final = {"nop": "pause", "bsf": "tzcnt", "bsr": "lzcnt"}
# The N of the -march=x86-64-vN that a feature belongs to.
_LEVELS: Final = {
    **dict.fromkeys(["CMPXCHG16B", "POPCNT", "SSE3", "SSSE3", "SSE4_1", "SSE4_2"], 2),
    **dict.fromkeys(["AVX", "AVX2", "BMI1", "BMI2", "F16C", "FMA", "LZCNT", "MOVBE"], 3),
}
_CHOSEN: Final[dict[Form, Meaning]] = {}


def apply(state: State, match: Match) -> None:
    """Changes the state as the instruction does, or raises a Problem."""
    form = match.form
    meaning = _CHOSEN.get(form)
    if meaning is None:
        meaning = meaning_of(form)
        if meaning is None:
            raise _refusal(form)
        _CHOSEN[form] = meaning
    if match.raw_prefixes and form.mnemonic != "nop":
        raise Problem("a size or `rex` prefix cannot be lifted", "write the instruction that it makes")
    if match.repeat and not form.traits & forms.STRING:
        if match.repeat != "rep" or form.mnemonic not in _AFTER_REP:
            raise Problem(f"`{match.repeat} {form.mnemonic}` cannot be lifted", "drop the prefix")
        meaning = _MEANINGS[_AFTER_REP[form.mnemonic]]
    if form.feature in _LEVELS:
        module = state.helpers.module
        module.x86_level = max(module.x86_level, _LEVELS[form.feature])
    meaning(Step(state, match))


def meaning_of(form: Form) -> Meaning | None:
    if form.mode.scheme not in (forms.LEGACY, forms.VEX) or any(
        slot.kind not in _KINDS for slot in form.slots
    ):
        return None
    if form.mode.operand16 and form.mnemonic in ("enter", "leave"):
        return None
    if form.mnemonic not in _MEANINGS and form.mode.scheme == forms.VEX:
        return _MEANINGS.get(form.mnemonic.removeprefix("v"))
    return _MEANINGS.get(form.mnemonic)


def _refusal(form: Form) -> Problem:
    if form.mode.scheme == forms.EVEX:
        reason = "it is AVX-512"
    elif any(slot.kind == registers.MMX for slot in form.slots):
        reason = "it is MMX"
    elif "FPU" in form.feature:
        reason = "it is x87"
    elif form.mnemonic.endswith("mxcsr"):
        reason = "lifted floats always round to nearest and record no exceptions"
    else:
        reason = "it has no portable meaning"
    return Problem(f"`{form}` cannot be lifted: {reason}", "only the native x86-64 backend can run it")
