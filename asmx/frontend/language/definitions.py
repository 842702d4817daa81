"""Settling constants, structs and variables, in whatever order they depend on each other."""

from typing import Final

from mypy_extensions import i64

from asmx.diagnostics import Problem, suggest
from asmx.frontend import scope as sorts
from asmx.frontend.evaluation import Value, define_constant, evaluate, integer, string, type_named
from asmx.frontend.files import read_file
from asmx.frontend.language.model import Constant, Data, Definition, Struct
from asmx.frontend.syntax import nodes
from asmx.frontend.syntax.nodes import Entry, TypeName
from asmx.frontend.unit import Reported, Unit
from asmx.ir.arithmetic import align_up
from asmx.ir.types import SCALARS, STRUCT, Type, array_of

MAX_OBJECT_SIZE: Final = (1 << 31) - 1
MAX_DIMENSIONS: Final = 200
_MAX_NESTING: Final = 2  # each level may hold an expression's worth of Python's stack
_BYTE: Final = SCALARS["u8"]


class _Needs(Exception):
    def __init__(self, definition: Definition) -> None:
        self.definition = definition


class Settler:
    """Works with a stack of its own, since a chain of constants can be as long as the file.

    A definition that meets an unsettled one starts again after it. From its second start on it settles them
    in passing, or one that names many would take quadratic time.
    """

    def __init__(self, unit: Unit) -> None:
        self.unit = unit
        self.embedded: dict[int, bytes] = {}  # by row
        self._stack: list[Definition] = []
        self._nesting = 0
        self._scalars: dict[int, Type] = {}
        self._arrays: dict[tuple[Type, int], Type] = {}
        self._strings: dict[int, Type] = {}  # by size, of which `len` leaves the NUL out
        self._str = unit.scope.name("str")
        self._embed = unit.scope.name("embed")
        self._scalar_counts: dict[Type, int] = {}  # of the structs

    def settle(self, definition: Definition) -> None:
        stack = self._stack
        if stack and (definition.is_active or stack[-1].starts < 2 or self._nesting == _MAX_NESTING):
            raise _Needs(definition)
        unit = self.unit
        intel = unit.intel
        unit.intel = False
        self._nesting += 1
        below = len(stack)
        stack.append(definition)
        while len(stack) > below:
            top = stack[-1]
            top.is_active = True
            top.starts += 1
            try:
                self._settle_one(top)
            except _Needs as needs:
                if not needs.definition.is_active:
                    stack.append(needs.definition)
                    continue
                self._poison(top, self._cycle_from(needs.definition))
            except Problem as problem:
                self._poison(top, problem)
            stack.pop().is_active = False
        self._nesting -= 1
        unit.intel = intel

    def _cycle_from(self, first: Definition) -> Problem:
        cycle = [self.unit.text(each.name) for each in self._stack[self._stack.index(first) :]]
        path = " -> ".join([*cycle[-8:], cycle[0]])
        return Problem(f"`{cycle[-1]}` is defined in terms of itself: {path}", "", cycle[0])

    def _poison(self, definition: Definition, problem: Problem) -> None:
        self.unit.fail(definition.row, problem)
        self.unit.scope.set(definition.name, sorts.POISONED, 0, 0, None)

    def _settle_one(self, definition: Definition) -> None:
        unit = self.unit
        if isinstance(definition, Data):
            type = self._data_type(definition)
            unit.symbols.types[definition.symbol] = type
            unit.scope.set(
                definition.name, sorts.variable_sort(sorts.STATIC, type), definition.symbol, 0, type
            )
        elif isinstance(definition, Constant):
            value = evaluate(unit, arguments_of(unit, definition.row)[1], definition.row)
            define_constant(unit, definition.name, value)
        else:
            assert isinstance(definition, Struct)
            unit.scope.set(definition.name, sorts.UNUSUAL, 0, 0, self._struct_type(definition))

    def _data_type(self, data: Data) -> Type:
        if not data.entries:
            name = self.unit.text(data.name)
            raise Problem(f"`{name}` has no type", f"write, for example, `{name}: u64(0)`", name)
        types = data.types
        while len(types) < len(data.entries):
            types.append(self._located_entry_type(data.entries[len(types)]))
        if len(types) == 1:
            return types[0]
        element = types[0].element or types[0]
        if any((type.element or type).name != element.name for type in types):
            raise Problem("entries without a name of their own must have the type of the one before")
        return self._array_of(element, sum([type.size for type in types]) // max(element.size, 1))

    def _located_entry_type(self, row: i64) -> Type:
        try:
            return self._entry_type(entry_at(self.unit, row), row)
        except Problem as problem:
            self.unit.fail(row, problem)
            raise Reported from None

    def _entry_type(self, entry: Entry, row: i64) -> Type:
        unit = self.unit
        initial = entry.initial
        name = unit.scanner.value(row, entry.type.name.slot)
        if name == self._str or name == self._embed:
            return self._embedded_type(entry, name, row)
        type = self.type_of(entry.type, row)
        if initial is None or entry.type.lengths:
            return type
        if not initial:
            raise Problem("there is no value between the parentheses")
        count = len(initial)
        if type.size == 1 and type.is_scalar:
            for element in initial:
                if self._may_be_text(element, row):
                    text = evaluate(unit, element, row).text
                    count += len(text) - 1 if text is not None else 0
        if not type.is_scalar:
            count = -(-count // max(self._scalar_count(type), 1))
        return type if count == 1 else self._array_of(type, count)

    def _embedded_type(self, entry: Entry, name: i64, row: i64) -> Type:
        unit = self.unit
        if entry.initial is None or len(entry.initial) != 1 or entry.type.lengths:
            raise Problem(f"`{unit.text(name)}` takes one string in parentheses")
        data = string(unit, entry.initial[0], row)
        data = data + b"\0" if name == self._str else read_file(unit.find(data, row))
        unit.count_held_bytes(len(data))
        self.embedded[row] = data
        if name == self._embed:
            return self._array_of(_BYTE, len(data))
        if len(data) not in self._strings:
            self._strings[len(data)] = array_of(_BYTE, len(data))
            self._strings[len(data)].length -= 1
        return self._strings[len(data)]

    def _array_of(self, element: Type, length: int) -> Type:
        """Arrays that are alike share one Type."""
        array = self._arrays.get((element, length))
        if array is None:
            array = self._arrays[element, length] = _checked(array_of(element, length))
        return array

    def _may_be_text(self, expression: nodes.Expression, row: i64) -> bool:
        """It evaluates nothing, since a number may depend on the size of the variable that holds it."""
        unit = self.unit
        followed: set[Constant] = set()
        while True:
            while isinstance(expression, (nodes.Chain, nodes.Prefixed)):
                expression = expression.children[0]
            if not isinstance(expression, nodes.Name):
                return isinstance(expression, nodes.Literal)
            detail = unit.scope.details[unit.scanner.value(row, expression.slot)]
            if not isinstance(detail, Constant) or detail in followed:
                return isinstance(detail, Value) and detail.text is not None
            followed.add(detail)
            row = detail.row
            expression = arguments_of(unit, row)[1]

    def _scalar_count(self, type: Type) -> int:
        count = 1
        while type.element is not None:
            count *= type.length
            type = type.element
        return count * self._scalar_counts.get(type, 1)

    def type_of(self, name: TypeName, row: i64) -> Type:
        unit = self.unit
        number = unit.scanner.value(row, name.name.slot)
        type = self._scalars.get(number) or type_named(unit, number, row)
        if type is None:
            text = unit.text(number)
            structs = [
                detail.name for detail in unit.scope.details if isinstance(detail, Type) and detail.members
            ]
            hint = suggest(text, [*SCALARS, "str", "embed", *structs])
            raise Problem(
                f"`{text}` is not a type", hint or f"the types are {', '.join(SCALARS)} and structs", text
            )
        if type.is_scalar:
            self._scalars[number] = type
        if len(name.lengths) > MAX_DIMENSIONS:
            raise Problem(f"this array has more dimensions than the limit of {MAX_DIMENSIONS}")
        for expression in reversed(name.lengths):
            length = integer(unit, expression, row)
            if length < 0:
                raise Problem(f"the length of an array cannot be negative, and this one is {length}")
            type = self._array_of(type, length)
        return type

    def _struct_type(self, struct: Struct) -> Type:
        unit = self.unit
        type = Type(unit.text(struct.name), STRUCT, 0, 1)
        for label, row in zip(struct.members[::2], struct.members[1::2], strict=True):
            member = self._located_entry_type(row)
            name = unit.text(unit.scanner.value(label, 0))
            if entry_at(unit, row).initial is not None:
                unit.fail(row, Problem("a member of a struct has a type and no value"))
            if name in type.members:
                unit.fail(label, Problem(f"`{type.name}` has two members named `{name}`", "", name))
            offset = align_up(type.size, member.alignment)
            type.members[name] = (offset, member)
            type.size = offset + member.size
            type.alignment = max(type.alignment, member.alignment)
        type.size = align_up(type.size, type.alignment)
        self._scalar_counts[type] = sum([self._scalar_count(each) for _, each in type.members.values()])
        return _checked(type)


def arguments_of(unit: Unit, row: i64) -> list[nodes.Expression]:
    statement = unit.statement(row)
    assert isinstance(statement, nodes.Directive)
    return statement.arguments


def entry_at(unit: Unit, row: i64) -> Entry:
    statement = unit.statement(row)
    if not isinstance(statement, Entry):
        raise Problem("expected a type, such as `u64` or `u8[16]`")
    return statement


def _checked(type: Type) -> Type:
    if type.size > MAX_OBJECT_SIZE:
        raise Problem(f"{type.size:,} bytes is more than the limit of 2 GiB for one variable")
    return type
