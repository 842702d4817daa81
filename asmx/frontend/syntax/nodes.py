"""What a shape parses to. A `slot` says which of a row's values fills a hole."""

from typing import Final, final

from mypy_extensions import i64

from asmx.diagnostics import Problem
from asmx.frontend.syntax.tokens import Word
from asmx.isa.registers import Operand, Register

MAX_NESTING: Final = 200


class Expression:
    def __init__(self, children: "list[Expression]") -> None:
        self.children = children
        self.depth: i64 = 0
        for child in children:
            if child.depth >= self.depth:
                self.depth = child.depth + 1
        if self.depth > MAX_NESTING:
            raise Problem(f"this expression is nested deeper than the limit of {MAX_NESTING}")


_LEAF: Final[list[Expression]] = []


@final
class Number(Expression):
    """The row's value in `slot` or, if that is negative, `value`."""

    def __init__(self, slot: i64, value: i64 = 0) -> None:
        super().__init__(_LEAF)
        self.slot = slot
        self.value = value


@final
class Literal(Expression):
    """A string, a float or a very large integer."""

    def __init__(self, slot: i64) -> None:
        super().__init__(_LEAF)
        self.slot = slot


@final
class Name(Expression):
    """`word` is the spelling of a keyword or an Intel register, and empty for other names."""

    def __init__(self, slot: i64, word: Word, dollar: bool = False) -> None:
        super().__init__(_LEAF)
        self.slot = slot
        self.word = word
        self.dollar = dollar


@final
class Here(Expression):
    """Intel's `$`."""

    def __init__(self) -> None:
        super().__init__(_LEAF)


@final
class RegisterAtom(Expression):
    def __init__(self, register: Register) -> None:
        super().__init__(_LEAF)
        self.register = register


@final
class Tag(Expression):
    """`@function` or `@progbits` after a directive; empty for an argument that was left out."""

    def __init__(self, key: str) -> None:
        super().__init__(_LEAF)
        self.key = key


@final
class Prefixed(Expression):
    def __init__(self, operator: str, operand: Expression) -> None:
        super().__init__([operand])
        self.operator = operator


@final
class Modified(Expression):
    def __init__(self, operand: Expression, modifier: str) -> None:
        super().__init__([operand])
        self.modifier = modifier


@final
class Builtin(Expression):
    """`len(x)` and the like."""

    def __init__(self, function: Name, argument: Expression) -> None:
        super().__init__([argument])
        self.function = function


@final
class Chain(Expression):
    """Operators of one rank, applied from the left."""

    def __init__(self, children: list[Expression], operators: list[str]) -> None:
        super().__init__(children)
        self.operators = operators


# How a value is written as an operand.
BARE: Final = 0  # `name`, `5`
DOLLAR: Final = 1  # `$name`, `$5`
MEMORY: Final = 2  # with parentheses, brackets, a size or a segment
OFFSET: Final = 3  # Intel's `offset name`


@final
class Place(Operand):
    """An operand that is not a register."""

    def __init__(self, form: i64, value: Expression | None) -> None:
        self.form = form
        self.value = value
        self.base: Register | None = None
        self.index: Register | None = None
        self.scale: Expression | None = None
        self.segment: Register | None = None
        self.size: i64 = 0
        self.broadcast: i64 = 0
        self.needs_name = False  # `dword ptr x` is memory only if `x` is no number


class Plan:
    """What a later stage has worked out about a statement, kept for its other rows."""


class Statement:
    def __init__(self) -> None:
        self.plan: Plan | None = None


@final
class Operation(Statement):
    """An instruction. The attributes are those of `isa.instruction.Instruction`."""

    def __init__(self, intel: bool) -> None:
        super().__init__()
        self.intel = intel
        self.mnemonic = ""
        self.prefixes: tuple[str, ...] = ()
        self.operands: list[Operand] = []
        self.indirect = False
        self.mask: Register | None = None
        self.zeroing = False
        self.rounding = ""


@final
class Call(Statement):
    """`@call f(...)`; with no target, `@syscall(...)` or `@return`."""

    def __init__(self, target: Operand | None, arguments: list[Operand], intel: bool) -> None:
        super().__init__()
        self.target = target
        self.arguments = arguments
        self.intel = intel


@final
class Directive(Statement):
    """A statement that is its first word and some expressions."""

    def __init__(self, arguments: list[Expression]) -> None:
        super().__init__()
        self.arguments = arguments


@final
class TypeName:
    def __init__(self, name: Name, lengths: list[Expression]) -> None:
        self.name = name
        self.lengths = lengths


@final
class Entry(Statement):
    """What follows `name:` in a section or a struct."""

    def __init__(self, type: TypeName, initial: list[Expression] | None) -> None:
        super().__init__()
        self.type = type
        self.initial = initial


@final
class Parameter:
    """`type` is None in the C-like list that scripts give `main`."""

    def __init__(self, name: Name, type: TypeName | None) -> None:
        self.name = name
        self.type = type


@final
class Signature(Statement):
    def __init__(self, name: Name, attributes: list[str]) -> None:
        super().__init__()
        self.name = name
        self.attributes = attributes
        self.parameters: list[Parameter] | None = None
        self.variadic = False
        self.result: TypeName | None = None
        self.uses: list[Register] = []


@final
class Externs(Statement):
    def __init__(self, signatures: list[Signature]) -> None:
        super().__init__()
        self.signatures = signatures


@final
class Locals(Statement):
    def __init__(self, variables: list[Parameter]) -> None:
        super().__init__()
        self.variables = variables
