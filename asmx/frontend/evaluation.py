"""The value of an expression in one row."""

from typing import Final, final

from mypy_extensions import i64, mypyc_attr

from asmx.diagnostics import Problem
from asmx.frontend import scope as sorts
from asmx.frontend.syntax import nodes
from asmx.frontend.syntax.literals import Real
from asmx.frontend.syntax.nodes import Expression
from asmx.frontend.unit import Unit
from asmx.ir.arithmetic import SMALL, apply, apply_in_64_bits, to_field, wrapped
from asmx.ir.symbols import TEMPORARY, Term
from asmx.ir.types import SCALARS, Type

MAX_JOINED_BYTES: Final = 1 << 20
_WORD: Final = (1 << 64) - 1
_COMPARISONS: Final = ("==", "!=", "<", "<=", ">", ">=")


@final
@mypyc_attr(free_list_len=1)
class Value:
    """An integer, a float (`real`), a string (`text`), or the address of `symbol` plus an integer.

    `name` is the name whose address it is, if any: a local has a name and no symbol, and the
    difference of two labels a symbol and no name.
    """

    def __init__(self, number: int, symbol: i64 = 0, name: i64 = 0) -> None:
        self.number = number
        self.symbol = symbol
        self.name = name
        self.modifier = ""
        self.addressed = False  # by `&`
        self.may_be_address = False  # of a name that a `.s` file has set to a computed value
        self.real: Real | None = None
        self.text: bytes | None = None
        self.cast: Type | None = None  # as in `f32(1.5)`

    def is_integer(self) -> bool:
        return self.symbol == 0 and self.name == 0 and self.real is None and self.text is None

    def is_small(self) -> bool:
        return self.is_integer() and -SMALL < self.number < SMALL

    def plus(self, number: int) -> "Value":
        moved = Value(self.number + number, self.symbol, self.name)
        moved.modifier = self.modifier
        moved.addressed = self.addressed
        moved.may_be_address = self.may_be_address
        return moved

    def as_real(self) -> Real:
        if self.real is not None:
            return self.real
        if not self.is_integer() or self.number.bit_length() > 1023:
            raise Problem("expected a number that a float can hold")
        return Real(float(self.number), str(self.number))

    def term(self) -> Term:
        return Term(self.symbol, self.number)


def real_value(real: Real) -> Value:
    value = Value(0)
    value.real = real
    return value


def evaluate(unit: Unit, expression: Expression, row: i64) -> Value:
    if isinstance(expression, nodes.Number):
        if expression.slot < 0:
            return Value(expression.value)
        number: int = unit.scanner.value(row, expression.slot)
        return Value(number if number >= 0 else number & _WORD)
    if isinstance(expression, nodes.Name):
        return _named(unit, unit.scanner.value(row, expression.slot), row)
    if isinstance(expression, nodes.Chain):
        value = evaluate(unit, expression.children[0], row)
        for at, operator in enumerate(expression.operators):
            may_stop = not unit.gas and operator in ("&&", "||") and value.is_integer()
            if may_stop and (value.number != 0) == (operator == "||"):
                return Value(int(operator == "||"))
            value = combine(unit, operator, value, evaluate(unit, expression.children[at + 1], row), row)
        return value
    if isinstance(expression, nodes.Prefixed):
        return _prefixed(unit, expression.operator, evaluate(unit, expression.children[0], row), row)
    if isinstance(expression, nodes.Literal):
        return _literal(unit.scanner.literals[unit.scanner.value(row, expression.slot)])
    if isinstance(expression, nodes.Modified):
        value = evaluate(unit, expression.children[0], row).plus(0)
        if value.symbol == 0:
            raise Problem(f"`@{expression.modifier}` must follow the name of a symbol")
        value.modifier = expression.modifier
        return value
    if isinstance(expression, nodes.Builtin):
        return _builtin(unit, expression, row)
    if isinstance(expression, nodes.Here):
        return _named(unit, unit.scope.name("."), row)
    if isinstance(expression, nodes.RegisterAtom):
        raise Problem("a register cannot be part of this value", "", expression.register.name)
    raise Problem("expected a value")


def settled(unit: Unit, value: Value) -> Value:
    """The same value, as a plain integer if it is a distance between labels that is certain already."""
    number = unit.known_number(value.symbol) if value.symbol != 0 and not value.modifier else None
    return value if number is None else Value(number + value.number)


def integer(unit: Unit, expression: Expression, row: i64) -> int:
    value = settled(unit, evaluate(unit, expression, row))
    if not value.is_integer():
        raise Problem("expected a constant integer", "", unit.text(value.name))
    return value.number


def string(unit: Unit, expression: Expression, row: i64) -> bytes:
    text = (
        evaluate(unit, expression, row).text
        if not isinstance(expression, nodes.Name) or not unit.gas
        else None
    )
    if text is None:
        raise Problem("expected a string in double quotes")
    return text


def name_in(unit: Unit, expression: Expression, row: i64) -> i64:
    if not isinstance(expression, nodes.Name):
        raise Problem("expected a name")
    return unit.scanner.value(row, expression.slot)


def field_number(value: Value) -> i64:
    """The addend of a value that goes into an instruction or into integer data."""
    if value.real is not None:
        raise Problem("a float cannot stand here", "put it in a variable, such as `half: f64(0.5)`")
    if value.text is not None:
        raise Problem("a string cannot stand here", 'put it in a variable, such as `text: str("hi")`')
    return to_field(value.number)


def define_constant(unit: Unit, name: i64, value: Value) -> None:
    if value.is_small():
        unit.scope.set(name, sorts.CONSTANT, 0, value.number, None)
    else:
        unit.scope.set(name, sorts.UNUSUAL, 0, 0, value)


def type_named(unit: Unit, name: i64, row: i64) -> Type | None:
    scalar = SCALARS.get(unit.text(name))
    if scalar is not None or unit.scope.sort[name] == sorts.UNDEFINED:
        return scalar
    detail = unit.scope.details[name] if unit.sort_of(name, row) == sorts.UNUSUAL else None
    return detail if isinstance(detail, Type) else None


def _named(unit: Unit, name: i64, row: i64) -> Value:
    sort = unit.sort_of(name, row)
    scope = unit.scope
    if sort == sorts.CONSTANT:
        return Value(scope.number[name])
    if sort > sorts.CONSTANT:
        return Value(scope.number[name], i64(scope.symbol[name]), name)
    if sort == sorts.HERE:
        return Value(0, unit.new_label(unit.scanner.position(row)), name)
    detail = scope.details[name]
    if not isinstance(detail, Value):
        text = unit.text(name)
        raise Problem(f"`{text}` is a type, not a value", f"its size is `sizeof({text})`", text)
    return detail


def _literal(literal: object) -> Value:
    if isinstance(literal, Real):
        return real_value(literal)
    if isinstance(literal, int):
        return Value(literal)
    assert isinstance(literal, bytes)
    value = Value(0)
    value.text = literal
    return value


def _prefixed(unit: Unit, operator: str, value: Value, row: i64) -> Value:
    if operator == "+":
        return value
    if operator == "&":
        if unit.gas:
            raise Problem("`&` before a name is AsmX", "here the name alone is its address", "&")
        if value.name == 0:
            raise Problem("`&` takes the name of a variable, a function or a label", "", "&")
        value = value.plus(0)
        value.addressed = True
        return value
    real = value.real
    if operator == "-" and real is not None:
        digits = real.digits[1:] if real.digits.startswith("-") else real.digits and "-" + real.digits
        return real_value(Real(-real.value, digits))
    if operator == "!":
        return _arithmetic(unit, "==", _in_64_bits(value, "!") if unit.gas else value, Value(0), row)
    return combine(unit, "-", Value(0 if operator == "-" else -1), value, row)


def combine(unit: Unit, operator: str, left: Value, right: Value, row: i64) -> Value:
    if unit.gas and left.is_small() and right.is_small() and operator != "!" and operator != "<>":
        number = apply_in_64_bits(operator, left.number, right.number)
        return Value(-number if number == 1 and operator in _COMPARISONS else number)
    if left.text is not None and right.text is not None and operator == "+":
        if len(left.text) + len(right.text) > MAX_JOINED_BYTES:
            raise Problem(f"this joined string is longer than the limit of {MAX_JOINED_BYTES >> 20} MiB")
        unit.count_held_bytes(len(left.text) + len(right.text))
        return _literal(left.text + right.text)
    if left.text is not None or right.text is not None:
        raise Problem(f"`{operator}` does not work on a string", "", operator)
    if left.real is not None or right.real is not None:
        return _real_arithmetic(operator, left.as_real().value, right.as_real().value)
    if not unit.gas:
        return _arithmetic(unit, operator, left, right, row)
    # GNU as computes in 64 bits, and has -1 for true.
    left, right = _in_64_bits(left, operator), _in_64_bits(right, operator)
    operator = "!=" if operator == "<>" else operator
    if operator == "!":
        return combine(unit, "|", left, _prefixed(unit, "~", right, row), row)
    value = _arithmetic(unit, operator, left, right, row)
    value.number = wrapped(value.number)
    return _prefixed(unit, "-", value, row) if operator in _COMPARISONS else value


def _in_64_bits(value: Value, operator: str) -> Value:
    if -SMALL < value.number < SMALL:
        return value
    if value.number > _WORD:
        raise Problem(f"`{operator}` works on numbers of at most 64 bits", "", operator)
    return value.plus(wrapped(value.number) - value.number)


def _arithmetic(unit: Unit, operator: str, left: Value, right: Value, row: i64) -> Value:
    if right.is_integer():
        if operator == "+" or operator == "-":
            return left.plus(right.number if operator == "+" else -right.number)
        if left.is_integer():
            return Value(unit.symbols.apply(operator, left.number, right.number))
    elif operator == "+" and left.is_integer():
        return right.plus(left.number)
    are_alike = left.symbol == right.symbol and left.modifier == right.modifier
    if operator == "-" and are_alike and (left.symbol != 0 or (left.name != 0 and right.name != 0)):
        return Value(left.number - right.number)
    _refuse_local(unit, left)
    _refuse_local(unit, right)
    if right.modifier:
        raise Problem(f"`@{right.modifier}` cannot stand on this side of `{operator}`")
    symbol = unit.symbols.add(0, TEMPORARY, unit.scanner.position(row))
    unit.symbols.terms[symbol] = Term(0, 0, operator, left.term(), right.term())
    value = Value(0, symbol)
    value.modifier = left.modifier
    return value


def _refuse_local(unit: Unit, value: Value) -> None:
    if value.name != 0 and value.symbol == 0:
        text = unit.text(value.name)
        raise Problem(f"`{text}` is a local, whose address is not known until the program runs", "", text)


def _real_arithmetic(operator: str, left: float, right: float) -> Value:
    if operator in _COMPARISONS:
        return Value(apply(operator, (left > right) - (left < right), 0))
    if operator not in ("+", "-", "*", "/"):
        raise Problem(f"`{operator}` does not work on a float", "", operator)
    if operator == "/" and right == 0:
        raise Problem("division by zero")
    if operator == "*" or operator == "/":
        return real_value(Real(left * right if operator == "*" else left / right))
    return real_value(Real(left + right if operator == "+" else left - right))


def _builtin(unit: Unit, call: nodes.Builtin, row: i64) -> Value:
    function = unit.text(unit.scanner.value(row, call.function.slot))
    if unit.gas:
        raise Problem(
            f"a function such as `{function}(...)` is AsmX", "a register is written with `%`", function
        )
    argument = call.children[0]
    if function == "f32" or function == "f64":
        value = real_value(evaluate(unit, argument, row).as_real())
        value.cast = SCALARS[function]
        return value
    if function == "defined":
        return Value(int(unit.scope.sort[name_in(unit, argument, row)] != sorts.UNDEFINED))
    if function != "len" and function != "sizeof":
        hint = "there are `len`, `sizeof`, `defined`, `f32` and `f64`; a register is written with `%`"
        raise Problem(f"`{function}` is not a function of expressions", hint, function)
    if isinstance(argument, nodes.Name):
        name = unit.scanner.value(row, argument.slot)
        type = type_named(unit, name, row)
        if type is None and argument.word.register is not None and unit.intel:
            return Value(argument.word.register.size)
        if type is None:
            unit.sort_of(name, row)
            detail = unit.scope.details[name]
            type = detail if isinstance(detail, Type) else None
        if type is not None:
            return Value(type.length if function == "len" else type.size)
    text = evaluate(unit, argument, row).text
    if text is None:
        raise Problem(f"`{function}` takes a variable, a type or a string", "", function)
    return Value(len(text) + int(function == "sizeof"))
