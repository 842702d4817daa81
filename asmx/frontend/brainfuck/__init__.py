"""Brainfuck to the portable IR."""

from typing import Final

from asmx.diagnostics import AsmxError, Diagnostic
from asmx.frontend.brainfuck.bounds import place_checks
from asmx.frontend.brainfuck.dead_stores import drop_dead_stores
from asmx.frontend.brainfuck.lowering import lower
from asmx.frontend.brainfuck.parser import parse
from asmx.frontend.brainfuck.runtime import Runtime
from asmx.frontend.brainfuck.simplify import simplify
from asmx.frontend.brainfuck.tree import REACH, Node
from asmx.frontend.options import DEFAULT_TAPE_SIZE
from asmx.ir.portable import Module

MAX_TAPE_SIZE: Final = 1 << 30
# What `,` stores at the end of input.
EOF_CHOICES: Final = {"unchanged": None, "0": 0, "255": 255, "-1": 255}


def translate(name: str, text: bytes, tape_size: int = DEFAULT_TAPE_SIZE, eof: str = "unchanged") -> Module:
    if not 1 <= tape_size <= MAX_TAPE_SIZE:
        raise AsmxError(Diagnostic(f"the tape must have 1 to {MAX_TAPE_SIZE:,} cells, not {tape_size:,}"))
    if eof not in EOF_CHOICES:
        hint = f"choose one of {', '.join(EOF_CHOICES)}"
        raise AsmxError(Diagnostic(f"`{eof}` is not a behaviour for the end of input", hint=hint))
    module = Module(name)
    program = optimize(parse(module.sources, name, text), tape_size)
    lower(program, Runtime(module, tape_size, EOF_CHOICES[eof]))
    return module


def optimize(program: list[Node], tape_size: int) -> list[Node]:
    reach = min(REACH, tape_size)
    program = simplify(simplify(program, reach), reach)
    program = place_checks(program, tape_size, reach)
    drop_dead_stores(program)
    return program
