"""Reads `@call f(...)`, `@syscall(...)` and `@return`, and checks them against what is called."""

from typing import Final

from mypy_extensions import i64

from asmx.diagnostics import Problem, counted
from asmx.frontend import scope as sorts
from asmx.frontend.evaluation import Value
from asmx.frontend.floats import float_bits
from asmx.frontend.language.data import Sections
from asmx.frontend.language.model import Body, Prototype
from asmx.frontend.language.names import AsmxUnit
from asmx.frontend.operands import Address, address_of, is_scalar, resolve_place, value_of
from asmx.frontend.syntax import nodes
from asmx.frontend.syntax.nodes import BARE, MEMORY, Place
from asmx.ir.types import FLOAT, SCALARS, SIGNED, Type
from asmx.isa.conventions import SYSCALL, SYSTEM_V, Convention
from asmx.isa.instruction import Immediate, Memory
from asmx.isa.libc import fixed_count, letters_of
from asmx.isa.registers import GENERAL, HIGH_BYTE, RIP, VECTOR, Operand, Register, general

CALL: Final = 0
SYSTEM_CALL: Final = 1
RETURN: Final = 2

_F32: Final = SCALARS["f32"]
_F64: Final = SCALARS["f64"]
_U64: Final = SCALARS["u64"]
_C_LIBRARIES: Final = ("c", "m")
_FLOATS: Final = {"f": _F32, "d": _F64}


class Argument:
    """`source` holds a `given`, and the callee gets a `wanted`. Both are floats or neither is."""

    def __init__(self, source: Operand, given: Type, wanted: Type) -> None:
        self.source = source
        self.given = given
        self.wanted = wanted
        self.is_float = wanted.kind == FLOAT
        self.is_far = False  # memory of another module, whose address is in the GOT


class Transfer:
    def __init__(self, kind: i64, convention: Convention) -> None:
        self.kind = kind
        self.convention = convention
        self.target: Operand | None = None
        self.is_indirect = False
        self.arguments: list[Argument] = []
        self.may_be_variadic = False

    def target_symbol(self) -> i64:
        return self.target.symbol if isinstance(self.target, Memory) else 0

    def named_symbols(self) -> list[int]:
        return [each.source.memory.symbol for each in self.arguments if isinstance(each.source, Address)]


def read_transfer(unit: AsmxUnit, sections: Sections, body: Body, call: nodes.Call, row: i64) -> Transfer:
    head = unit.scanner.shape(row).head
    reader = _ArgumentReader(unit, sections, row)
    if head == "@return":
        transfer = Transfer(RETURN, body.function.convention)
        transfer.arguments = [reader.read(operand, body.function.result) for operand in call.arguments]
        return transfer
    if head == "syscall":
        transfer = Transfer(SYSTEM_CALL, SYSCALL)
        transfer.arguments = [reader.read(operand, None) for operand in call.arguments]
        if len(call.arguments) > len(SYSCALL.integer_arguments) or any(
            each.is_float for each in transfer.arguments
        ):
            raise Problem("a system call takes its number and at most 6 integers")
        return transfer
    transfer = Transfer(CALL, SYSTEM_V)
    assert call.target is not None
    name, prototype = reader.read_target(call.target, transfer)
    transfer.convention = prototype.convention
    types = prototype.parameters
    if types is not None and (
        len(call.arguments) < len(types) or (len(call.arguments) > len(types) and not prototype.variadic)
    ):
        expected = "at least " * prototype.variadic + counted(len(types), "argument")
        hint = f"its parameters are ({', '.join([type.name for type in types])})"
        raise Problem(f"`{name}` takes {expected}, not {len(call.arguments)}", hint, name)
    for at, operand in enumerate(call.arguments):
        argument = reader.read(
            operand, types[at] if types is not None and at < len(types) else reader.floats.get(at)
        )
        if prototype.variadic and argument.is_float and (types is None or at >= len(types)):
            argument.wanted = _F64
        transfer.arguments.append(argument)
    transfer.may_be_variadic |= prototype.variadic
    return transfer


def _refuse_bare_text(name: str, sort: i64) -> None:
    """A bare name is its memory, but whoever passes a string hardly means its first byte."""
    if sort < sorts.STATIC or sorts.element_size(sort) <= 1:
        hint = f"write `&{name}` for its address, or `{name}+0` for what is at its start"
        raise Problem(f"`{name}` alone is ambiguous as an argument", hint, name)


class _ArgumentReader:
    def __init__(self, unit: AsmxUnit, sections: Sections, row: i64) -> None:
        self.unit = unit
        self.sections = sections
        self.row = row
        self.floats: dict[int, Type] = {}  # the float parameters of a function of the C library

    def read_target(self, target: Operand, transfer: Transfer) -> tuple[str, Prototype]:
        unit = self.unit
        if not isinstance(target, Place):
            if not isinstance(target, Register) or target.kind != GENERAL or target.size != 8:
                raise Problem("a call through a register needs a 64-bit general one")
            transfer.target = target
            transfer.is_indirect = transfer.may_be_variadic = True
            return "", Prototype()
        value = value_of(unit, target, self.row)
        name = unit.text(value.name)
        sort = i64(unit.scope.sort[value.name])
        if is_scalar(sort) and sorts.element_size(sort) == 8:
            transfer.target = resolve_place(unit, target, value, self.row)
            transfer.is_indirect = transfer.may_be_variadic = True
            return name, Prototype()
        if value.name == 0 or sort >= sorts.STATIC:
            raise Problem("this is neither a function nor a pointer to one", "", name)
        transfer.target = Memory(None, value.number, value.symbol)
        prototype = unit.scope.details[value.name]
        if isinstance(prototype, Prototype):
            transfer.may_be_variadic = prototype.parameters is None and sort == sorts.SYMBOL
            return name, prototype
        prototype = Prototype()
        library = unit.origins.get(value.symbol, "")
        bare = name.rpartition("::")[2]
        is_foreign = sort in (sorts.SYMBOL, sorts.IMPORTED_FUNCTION)
        letters = letters_of(bare) if is_foreign and library in _C_LIBRARIES else None
        if letters is None:
            prototype.variadic = is_foreign and "printf" in bare
            transfer.may_be_variadic = is_foreign
        else:
            parameters = letters[1]
            prototype.variadic = fixed_count(parameters) < len(parameters)
            self.floats = {at: _FLOATS[letter] for at, letter in enumerate(parameters) if letter in _FLOATS}
        return name, prototype

    def read(self, operand: Operand, wanted: Type | None) -> Argument:
        if isinstance(operand, Register):
            return self._register(operand, wanted)
        assert isinstance(operand, Place)
        unit = self.unit
        value = value_of(unit, operand, self.row)
        if operand.form != MEMORY and value.name == 0:
            return self._constant(value, wanted)
        sort = i64(unit.scope.sort[value.name])
        if (
            operand.form == BARE
            and sort < sorts.STATIC
            and (sort != sorts.SYMBOL or unit.scope.details[value.name])
        ):
            return self._matched(address_of(unit, operand, value, self.row), _U64, wanted)
        if (
            operand.form == BARE
            and isinstance(operand.value, nodes.Name)
            and not is_scalar(sort)
            and not unit.intel
        ):
            _refuse_bare_text(unit.text(value.name), sort)
        source = resolve_place(unit, operand, value, self.row)
        if not isinstance(source, Memory):
            return self._matched(source, _U64, wanted)
        type = unit.scope.details[value.name] if sort >= sorts.STATIC else None
        while isinstance(type, Type) and type.element is not None:
            type = type.element
        source.size = 0
        if operand.size > 0 and not (isinstance(type, Type) and type.size == operand.size):
            letter = wanted.name[0] if wanted is not None and wanted.kind in (SIGNED, FLOAT) else "u"
            type = SCALARS.get(f"{letter}{operand.size * 8}")
            if type is None:
                raise Problem(f"an argument cannot be {operand.size} bytes long")
        given = type if isinstance(type, Type) and type.is_scalar else wanted or _U64
        argument = self._matched(source, given, wanted)
        is_imported = sort & sorts.STORAGE_MASK == sorts.IMPORTED
        argument.is_far = unit.options.shared and is_imported and source.base is RIP and not source.modifier
        return argument

    def _register(self, register: Register, wanted: Type | None) -> Argument:
        if register.kind == VECTOR and register.size == 16 and register.number < 16:
            is_float = wanted is not None and wanted.kind == FLOAT
            return self._matched(register, wanted if wanted is not None and is_float else _F64, wanted)
        if register.kind != GENERAL and register.kind != HIGH_BYTE:
            raise Problem(
                f"`{register.name}` cannot be an argument", "use a general or an xmm register", register.name
            )
        is_signed = wanted is not None and wanted.kind == SIGNED
        return self._matched(register, SCALARS[f"{'i' if is_signed else 'u'}{register.size * 8}"], wanted)

    def _constant(self, value: Value, wanted: Type | None) -> Argument:
        position = self.unit.scanner.position(self.row)
        if value.text is not None:
            label = self.sections.pooled(value.text + b"\0", 1, position)
            return self._matched(Address(Memory(RIP, 0, label), 0, False), _U64, wanted)
        if value.real is not None or (wanted is not None and wanted.kind == FLOAT):
            type = wanted if wanted is not None and wanted.kind == FLOAT else value.cast or _F64
            bits = float_bits(value.as_real(), type.size)
            if bits == 0:
                return self._matched(Immediate(0), type, wanted)
            label = self.sections.pooled(bits.to_bytes(type.size, "little"), type.size, position)
            return self._matched(Memory(RIP, 0, label), type, wanted)
        type = wanted or _U64
        bits = type.size * 8
        if not -(1 << bits - 1) <= value.number < 1 << bits:
            raise Problem(f"the value {value.number} does not fit in `{type.name}`")
        number = value.number & (1 << bits) - 1
        if number >> bits - 1 and (type.kind == SIGNED or bits == 64):
            number -= 1 << bits
        return Argument(Immediate(number, value.symbol), type, type)

    def _matched(self, source: Operand, given: Type, wanted: Type | None) -> Argument:
        if wanted is not None and (given.kind == FLOAT) != (wanted.kind == FLOAT):
            found = "a float" if given.kind == FLOAT else "an integer"
            raise Problem(
                f"this gives {found} where `{wanted.name}` is wanted",
                "convert it first, with a `cvt` instruction",
            )
        if wanted is not None and isinstance(source, Address) and wanted.size < 8:
            raise Problem(f"an address does not fit in `{wanted.name}`")
        if wanted is not None and wanted.size < 4 and wanted.size <= given.size:
            # As in C, it becomes the parameter's type: clang's code counts on the extension.
            given = wanted
            if isinstance(source, Register) and source.kind == GENERAL:
                source = general(source.number, wanted.size)
        return Argument(source, given, wanted or given)
