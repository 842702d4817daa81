"""`udiv_wide` for machines that have no such instruction: Knuth's algorithm D on 32-bit digits."""

from typing import Final

from asmx.ir.portable import ops
from asmx.ir.portable.builder import Builder
from asmx.ir.portable.model import Function, Module, Signature, Value
from asmx.ir.portable.rewriting import Rewriter
from asmx.ir.portable.types import I64, VOID

_DIGIT: Final = 0xFFFF_FFFF


def expand(module: Module) -> None:
    """Turns each `udiv_wide` into a call."""
    if ops.UDIV_WIDE in module.used_ops():
        helper = _add_function(module)
        for function in module.functions:
            _Expander(function, helper).run()


class _Expander(Rewriter):
    def __init__(self, function: Function, helper: Function) -> None:
        super().__init__(function)
        self.helper = helper

    def rewrite(self, value: Value) -> Value | None:
        if value.op is not ops.UDIV_WIDE:
            return value
        call = self.emit(ops.CALL, VOID, [self.address(self.helper), *value.args])
        call.signature = self.helper.signature
        return self.emit(ops.RESULT, I64, [call])


def _add_function(module: Module) -> Function:
    b = Builder(module.add_function("divide_wide", Signature([I64] * 3, [I64])))
    high, low, divisor = b.function.parameters
    narrow, wide = b.new_block("narrow"), b.new_block("wide")
    b.branch(b.eq(high, 0), narrow, wide)
    b.switch_to(narrow)
    b.return_([b.binary(ops.UDIV, low, divisor)])
    b.switch_to(wide)
    shift = b.unary(ops.CLZ, divisor)
    divisor = b.shl(divisor, shift)
    rest = b.or_(b.shl(high, shift), b.lshr(b.lshr(low, 1), b.not_(shift)))
    low = b.shl(low, shift)
    upper, rest = _step(b, rest, b.lshr(low, 32), divisor)
    lower, _ = _step(b, rest, b.and_(low, _DIGIT), divisor)
    b.return_([b.or_(b.shl(upper, 32), lower)])
    b.finish()
    return b.function


def _step(b: Builder, rest: Value, digit: Value, divisor: Value) -> tuple[Value, Value]:
    """One digit of the quotient, and the new remainder. The guess from the top digit is at most 2 too big."""
    top = b.lshr(divisor, 32)
    guess = b.binary(ops.UDIV, rest, top)
    have = b.or_(b.shl(b.sub(rest, b.mul(guess, top)), 32), digit)
    need = b.mul(guess, b.and_(divisor, _DIGIT))
    excess = b.add(b.zext(b.ult(divisor, b.sub(need, have)), I64), 1)
    guess = b.sub(guess, b.select(b.ult(have, need), excess, 0))
    return guess, b.sub(b.or_(b.shl(rest, 32), digit), b.mul(guess, divisor))
