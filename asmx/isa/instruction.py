"""One x86-64 instruction as it was written, before a form is chosen for it."""

from typing import Final

from mypy_extensions import i64

from asmx.isa.registers import Operand, Register

NO_SYMBOL: Final = 0


class Field(Operand):
    """An operand that holds a value: `addend`, plus the address of `symbol` if there is one.

    The addend is signed: 2**63 to 2**64 - 1 are held as the negative numbers with the same bits.
    `modifier` is the relocation written after the symbol, such as "PLT" or "GOTPCREL".
    """

    def __init__(self, addend: i64, symbol: i64, modifier: str) -> None:
        self.addend = addend
        self.symbol = symbol
        self.modifier = modifier

    def with_value(self, symbol: i64, addend: i64) -> "Field":
        raise NotImplementedError


class Immediate(Field):
    def __init__(self, addend: i64, symbol: i64 = NO_SYMBOL, modifier: str = "") -> None:
        super().__init__(addend, symbol, modifier)

    def with_value(self, symbol: i64, addend: i64) -> "Immediate":
        return Immediate(addend, symbol, self.modifier)


class Memory(Field):
    """`segment:value(base, index, scale)`.

    With no base and no index it is an absolute address or, for a branch that is not `indirect`,
    the target. `size` is the size in bytes that `qword` or a variable's type gives, else 0.
    `broadcast` is the N of `{1toN}`, or -1 for Intel's `bcst`.
    """

    def __init__(
        self,
        base: Register | None = None,
        addend: i64 = 0,
        symbol: i64 = NO_SYMBOL,
        index: Register | None = None,
        scale: i64 = 1,
        segment: Register | None = None,
        size: i64 = 0,
        broadcast: i64 = 0,
        modifier: str = "",
    ) -> None:
        super().__init__(addend, symbol, modifier)
        self.base = base
        self.index = index
        self.scale = scale
        self.segment = segment
        self.size = size
        self.broadcast = broadcast

    def with_value(self, symbol: i64, addend: i64) -> "Memory":
        return Memory(
            self.base, addend, symbol, self.index, self.scale, self.segment, self.size, self.broadcast,
            self.modifier,
        )  # fmt: skip


class Instruction:
    """Operands are in the order written: source first, or destination first if `intel`.

    The mnemonic and the prefixes (`lock`, `rep`, `{vex}`) are in lower case. `indirect` is AT&T's
    `*`, or Intel's brackets around a branch operand. `rounding` is "rn-sae", "sae" and so on.
    """

    def __init__(
        self,
        mnemonic: str,
        operands: list[Operand],
        prefixes: tuple[str, ...] = (),
        intel: bool = False,
        indirect: bool = False,
        mask: Register | None = None,
        zeroing: bool = False,
        rounding: str = "",
    ) -> None:
        self.mnemonic = mnemonic
        self.operands = operands
        self.prefixes = prefixes
        self.intel = intel
        self.indirect = indirect
        self.mask = mask
        self.zeroing = zeroing
        self.rounding = rounding

    def with_operands(self, operands: list[Operand]) -> "Instruction":
        return Instruction(
            self.mnemonic, operands, self.prefixes, self.intel, self.indirect, self.mask, self.zeroing,
            self.rounding,
        )  # fmt: skip

    def fields(self) -> list[Field]:
        return [operand for operand in self.operands if isinstance(operand, Field)]
