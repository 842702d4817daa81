"""The portable IR: typed SSA values in basic blocks. `ops` defines it, and `Builder` makes it."""

from asmx.ir.portable.builder import Builder
from asmx.ir.portable.model import (
    Alias,
    Block,
    Data,
    Function,
    Import,
    Module,
    Relocation,
    Signature,
    Symbol,
    Value,
)
from asmx.ir.portable.passes import optimize
from asmx.ir.portable.variables import Variable

__all__ = [
    "Alias", "Block", "Builder", "Data", "Function", "Import", "Module", "Relocation", "Signature", "Symbol",
    "Value", "Variable", "optimize",
]  # fmt: skip
