"""The frame of a pass that goes through a function and builds other values in place of some."""

from mypy_extensions import mypyc_attr

from asmx.ir.portable import graph, ops
from asmx.ir.portable.expressions import Expressions
from asmx.ir.portable.model import Function, Value


@mypyc_attr(allow_interpreted_subclasses=True)
class Rewriter(Expressions):
    def __init__(self, function: Function) -> None:
        super().__init__(function, function.blocks[0])

    def rewrite(self, value: Value) -> Value | None:
        """Gives the value itself to keep it, another that stands for it, or None to drop one without uses."""
        raise NotImplementedError

    def run(self) -> None:
        for block in self.function.blocks:
            self.block = block
            self.known = {}
            instructions, block.instructions = block.instructions, []
            for value in instructions:
                graph.resolve_args(value)
                self.position = value.position
                new = self.rewrite(value)
                if new is value:
                    block.instructions.append(value)
                elif new is not None:
                    value.replacement = new
                    if not new.name and new.op is not ops.CONST:
                        new.name = value.name
        for block in self.function.blocks:
            for phi in block.phis:
                graph.resolve_args(phi)
