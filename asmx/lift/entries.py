"""The functions through which C enters lifted code: exports, callbacks, constructors and `main`."""

from typing import Final

from asmx.ir.arithmetic import align_up
from asmx.ir.portable import Builder, Function, Signature, Value, ops
from asmx.ir.portable.control import copy_array, count_while
from asmx.ir.portable.model import WIN64, C
from asmx.ir.portable.types import F32, F64, I32, I64, INTEGERS, Type, vector
from asmx.ir.program import Function as Declaration
from asmx.ir.types import FLOAT, SIGNED
from asmx.ir.types import Type as Declared
from asmx.isa import conventions
from asmx.lift.contents import part
from asmx.lift.context import Context
from asmx.lift.frames import WORD
from asmx.lift.liveness import Liveness, possible_part, surely, unread_results
from asmx.lift.locations import (
    FLOAT_ARGUMENTS,
    INTEGER_ARGUMENTS,
    NONE,
    RAX,
    RDX,
    XMM0,
    XMM1,
    location_name,
    location_of,
    locations_in,
    mask_of,
    parameters_in,
)
from asmx.lift.prototypes import WHOLE_VECTOR, Argument, place_arguments, place_results
from asmx.lift.routines import Routine
from asmx.lift.stacks import release_stack, take_stack
from asmx.lift.state import location_type
from asmx.lift.tracing import FRAME_ALIGNMENT

# What a caller may have put on the stack for a function that does not say how much it reads.
_OPEN_WORDS: Final = 64
_IN_REGISTERS_ON_AARCH64: Final = 2  # of the first words
_EMPTY_AUXILIARY_VECTOR: Final = 2


class Entry:
    """`results` is settled before the liveness is, and the rest of the signature after."""

    def __init__(self, routine: Routine, name: str, declared: Declaration | None = None) -> None:
        self.routine = routine
        self.name = name
        self.declared = declared
        self.is_win64 = declared is not None and declared.convention is conventions.WIN64
        self.results: list[Type] | None = None
        self.arguments: list[Argument] | None = None
        self.is_variadic = False
        if declared is not None and declared.result is not None:
            self.results = [_portable_type(declared.result)]
        if declared is not None and declared.parameters is not None:
            types = [_portable_type(parameter.type) for parameter in declared.parameters]
            self.arguments = place_arguments(
                types, conventions.WIN64 if self.is_win64 else conventions.SYSTEM_V
            )

    def want_results(self, liveness: Liveness) -> None:
        if self.results is not None:
            liveness.want(self.routine, surely(mask_of([each for each, _ in place_results(self.results)])))

    def guess_results(self, liveness: Liveness) -> None:
        """C returns two registers at most, and nothing says which of the four this function means."""
        if self.results is not None:
            return
        changes = self.routine.changes
        self.results = [I64, I64] if changes >> RDX & 1 and not self.is_win64 else [I64]
        if changes >> XMM0 & 1:
            unread = locations_in(unread_results(self.routine))
            if RAX not in unread and XMM0 in unread:
                self.results = [F64, F64] if XMM1 in unread and not self.is_win64 else [WHOLE_VECTOR]
            elif self.is_win64:
                self.results = [I64]
            elif XMM0 in unread or RDX not in unread:
                self.results = [I64, F64]
        liveness.want(self.routine, mask_of([each for each, _ in place_results(self.results)]))

    def declare(self, context: Context, exported: bool) -> Function:
        if self.arguments is None:
            self.arguments = self._guess_arguments()
        assert self.results is not None
        types = [type for _, type in self.arguments]
        signature = Signature(types, self.results, WIN64 if self.is_win64 else C, self.is_variadic)
        self.function = context.module.add_function(self.name, signature, exported)
        self.function.position = context.functions[self.routine].position
        for parameter, (location, _) in zip(self.function.parameters, self.arguments, strict=True):
            parameter.name = "word" if location == NONE else location_name(location)
        return self.function

    def _guess_arguments(self) -> list[Argument]:
        routine = self.routine
        inputs = possible_part(routine.inputs)
        words = -(-max(routine.reach - WORD, 0) // WORD)
        if self.is_win64:
            words = max(words - conventions.WIN64.shadow_space // WORD, 0)
            integers, floats = conventions.WIN64.integer_arguments, conventions.WIN64.float_arguments
            is_float = [
                inputs >> location_of(other) & 1 and not inputs >> location_of(general) & 1
                for general, other in zip(integers, floats, strict=True)
            ]
            return place_arguments(
                [F64 if each else I64 for each in is_float] + [I64] * words, conventions.WIN64
            )
        if routine.is_open or words > _OPEN_WORDS:
            self.is_variadic = True
            count = len(INTEGER_ARGUMENTS) + _IN_REGISTERS_ON_AARCH64
            return place_arguments([I64] * count + [F64] * len(FLOAT_ARGUMENTS))
        count = len(INTEGER_ARGUMENTS) + words if words else _count_up_to_last(INTEGER_ARGUMENTS, inputs)
        return place_arguments([I64] * count + [WHOLE_VECTOR] * _count_up_to_last(FLOAT_ARGUMENTS, inputs))

    def build(self, context: Context) -> None:
        b, routine = Builder(self.function), self.routine
        b.position = self.function.position
        assert self.arguments is not None and self.results is not None
        # %al tells a variadic function how many vector registers to keep.
        values = {RAX: b.const(I64, len(FLOAT_ARGUMENTS))}
        words: list[Value] = []
        for index, parameter in enumerate(self.function.parameters):
            location = self.arguments[index][0]
            if location == NONE:
                words.append(parameter)
            else:
                values[location] = self._widened(b, parameter, index)
        stack = top = None
        if routine.is_borrower:
            shadow = conventions.WIN64.shadow_space if self.is_win64 else 0
            room = max(routine.reach, WORD + shadow + WORD * (_OPEN_WORDS if routine.is_open else len(words)))
            room = align_up(room, FRAME_ALIGNMENT) + WORD
            if routine.is_unbounded:
                stack = take_stack(b, context)
                top = b.sub(stack, room)
            else:
                size = align_up(routine.need + room, FRAME_ALIGNMENT)
                top = b.add(b.slot(size, "stack"), size - room)
            for index, word in enumerate(words):
                b.store(b.add(top, WORD + shadow + WORD * index), word)
            if self.is_variadic:
                rest = b.add(top, WORD + WORD * len(words))
                copy_array(b, I64, rest, b.stack_arguments(), room // WORD - 1 - len(words))
        values.update(_call(b, context, routine, values, top))
        if stack is not None:
            release_stack(b, context, stack)
        b.return_([_narrowed(b, values.get(each), type) for each, type in place_results(self.results)])
        b.finish()

    def _widened(self, b: Builder, parameter: Value, index: int) -> Value:
        """As a caller on x86-64 leaves it in its register."""
        type = parameter.type
        if type.is_float:
            whole = (
                parameter
                if type.is_vector
                else b.insert(b.const(vector(type, 16 // type.size), 0), 0, parameter)
            )
            return b.bitcast(whole, location_type(XMM0))
        if self.declared is not None and self.declared.parameters is not None:
            declared = self.declared.parameters[index].type
            if declared.size < I32.size:
                narrow = b.trunc(parameter, INTEGERS[8 * declared.size])
                parameter = b.sext(narrow, I32) if declared.kind == SIGNED else b.zext(narrow, I32)
        return b.zext(parameter, I64)


def main_entry(routine: Routine) -> Entry:
    entry = Entry(routine, "main")
    entry.arguments = place_arguments([I32, I64, I64])
    entry.results = [I32]
    return entry


def listed_entry(routine: Routine) -> Entry:
    """A constructor or a destructor."""
    entry = Entry(routine, routine.entry.name)
    entry.arguments = []
    entry.results = []
    return entry


def build_start(context: Context, routine: Routine) -> None:
    """A `main` that lays out the stack as the kernel does for `_start`."""
    function = context.module.add_function("main", Signature([I32, I64, I64], [I32], C), exported=True)
    b = Builder(function)
    count, arguments, environment = b.zext(function.parameters[0], I64), *function.parameters[1:]
    variables = count_while(b, lambda index: b.ne(b.load(I64, b.add(environment, b.shl(index, 3))), 0))
    words = b.add(b.add(count, variables), 3 + _EMPTY_AUXILIARY_VECTOR)
    top = b.and_(b.sub(take_stack(b, context), b.shl(words, 3)), -FRAME_ALIGNMENT)
    b.store(top, count)
    copy_array(b, I64, b.add(top, WORD), arguments, count)
    copy_array(b, I64, b.add(top, b.shl(b.add(count, 2), 3)), environment, variables)
    _call(b, context, routine, {}, top)
    b.trap(ops.SIGSEGV)
    b.unreachable()
    b.finish()


def _call(
    b: Builder, context: Context, routine: Routine, values: dict[int, Value], top: Value | None
) -> dict[int, Value]:
    inputs = parameters_in(possible_part(routine.inputs))
    args = [values.get(location) or b.const(location_type(location), 0) for location in inputs]
    results = b.call(context.functions[routine], args if top is None else [*args, top])
    return dict(zip(locations_in(possible_part(routine.outputs)), results, strict=True))


def _narrowed(b: Builder, value: Value | None, type: Type) -> Value:
    return b.const(type, 0) if value is None else part(b, value, type)


def _portable_type(type: Declared) -> Type:
    if type.kind == FLOAT:
        return F32 if type.size == F32.size else F64
    return I32 if type.size <= I32.size else I64


def _count_up_to_last(locations: list[int], mask: int) -> int:
    return max([count for count, each in enumerate(locations, 1) if mask >> each & 1], default=0)
