"""The registers and calling conventions of AArch64 Linux (AAPCS64)."""

from typing import Final

from asmx.backends.aarch64.fields import V0
from asmx.backends.codegen.machine import Convention, Registers, Target
from asmx.ir.portable import model

TEMPORARY: Final = 16  # the emitter's, within the code for one instruction
SCRATCH: Final = 17
FRAME_POINTER: Final = 29
LINK: Final = 30

_GENERAL: Final = Registers(list(range(16)), list(range(19, 29)), SCRATCH)
# A callee must keep only the low halves of v8 to v15, which would not keep a vector. They stay unused.
_VECTOR: Final = Registers([*range(V0, V0 + 8), *range(V0 + 16, V0 + 31)], [], V0 + 31)
_INTERNAL: Final = (_GENERAL.volatile, _VECTOR.volatile)
_C: Final = Convention(
    (list(range(8)), list(range(V0, V0 + 8))), ([0, 1], [V0, V0 + 1]), _GENERAL.kept, unmixed_results=True
)

TARGET: Final = Target(
    _GENERAL,
    _VECTOR,
    {model.C: _C, model.WIN64: _C, model.INTERNAL: Convention(_INTERNAL, _INTERNAL, _GENERAL.kept)},
    syscall=Convention(([8, 0, 1, 2, 3, 4, 5], []), ([0], []), []),
    tail_register=9,
    hoisted_leaves=12,
)
