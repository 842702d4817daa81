"""What the functions of one lifted module share."""

from typing import Final

from asmx.ir.portable import Builder, Data, Function, Module, Relocation, Signature, Symbol, Value, ops
from asmx.ir.portable.control import choose, count_while
from asmx.ir.portable.types import I32, I64
from asmx.lift.code import Code
from asmx.lift.helpers import Helpers
from asmx.lift.liveness import possible_part
from asmx.lift.locations import location_name, locations_in, parameters_in
from asmx.lift.routines import Routine
from asmx.lift.state import location_type

# How far other threads and signal handlers may watch memory.
UNWATCHED: Final = 0
BY_SIGNALS: Final = 1
BY_THREADS: Final = 2

_FEW_POINTERS: Final = 8
_GOLDEN_RATIO: Final = 0x9E37_79B9_7F4A_7C15


def interface_of(group: list[Routine]) -> tuple[list[int], list[int]]:
    """The locations that go into a function and come out, in order."""
    inputs = outputs = 0
    for routine in group:
        inputs |= routine.inputs
        outputs |= routine.outputs
    return parameters_in(possible_part(inputs)), locations_in(possible_part(outputs))


class Context:
    def __init__(self, code: Code, module: Module) -> None:
        self.code = code
        self.program = code.program
        self.image = code.image
        self.module = module
        self.helpers = Helpers(module)
        self.functions: dict[Routine, Function] = {}
        self.sharing = UNWATCHED
        self._thread_block: Data | None = None

    def declare(self, group: list[Routine]) -> Function:
        """The function of one routine, or of several that jump to one another.

        Its parameters are the inputs, %rsp for a borrower, the case for the dispatcher, and then the
        number of the member to start in, if there are several.
        """
        inputs, outputs = interface_of(group)
        parameters = [(location_name(location), location_type(location)) for location in inputs]
        if group[0].is_borrower:
            parameters.append(("rsp", I64))
        if any(routine.entry is self.code.dispatcher for routine in group):
            parameters.append(("which", I32))
        entry = group[0].entry
        name = entry.name or "unnamed"
        if len(group) > 1:
            parameters.append(("start", I32))
            name += "_cycle"
        signature = Signature([type for _, type in parameters], [location_type(each) for each in outputs])
        function = self.module.add_function(name, signature)
        function.position = self.program.symbols.position[entry.label]
        for parameter, (name, _) in zip(function.parameters, parameters, strict=True):
            parameter.name = name
        return function

    def thread_block(self) -> Data:
        """What %fs points to."""
        if self._thread_block is None:
            self._thread_block = self.module.add_data("x86_thread", 8)
            self._thread_block.thread_local = True
        return self._thread_block

    def look_up(self, b: Builder, pointer: Value) -> Value:
        """The case of the dispatcher that an address stands for, or the number of cases if there is none."""
        search = self._compare if len(self.code.pointers) <= _FEW_POINTERS else self._search
        return self.helpers.call(b, "find_function", [pointer], [I32], search)[0]

    def _pointer_addresses(self) -> list[tuple[Symbol, int]]:
        image = self.image
        return [
            image.address(symbol) if symbol else image.locate(place) for symbol, place in self.code.pointers
        ]

    def _compare(self, b: Builder, args: list[Value]) -> list[Value]:
        addresses = self._pointer_addresses()
        found = b.const(I32, len(addresses))
        for case, (symbol, offset) in enumerate(addresses):
            found = b.select(b.eq(args[0], b.address(symbol, offset)), b.const(I32, case), found)
        return [found]

    def _search(self, b: Builder, args: list[Value]) -> list[Value]:
        """Addresses are known only at run time, so a cache stands in for a hash table.

        Its entries are checked against the list, which makes it safe for threads.
        """
        pointer, addresses = args[0], self._pointer_addresses()
        count = len(addresses)
        known = self.module.add_data("x86_functions", 8 * count, bytes(8 * count), writable=False)
        known.relocations = [Relocation(8 * case, *address) for case, address in enumerate(addresses)]
        bits = (4 * count).bit_length()
        cache = self.module.add_data("x86_function_cache", 4 << bits)
        entry = b.add(b.address(cache), b.shl(b.lshr(b.mul(pointer, _GOLDEN_RATIO), 64 - bits), 2))

        def address_of(case: Value) -> Value:
            return b.load(I64, b.add(b.address(known), b.shl(case, 3)))

        def is_passed(case: Value) -> Value:
            last = b.binary(ops.UMIN, case, count - 1)
            return b.and_(b.ult(case, count), b.ne(address_of(last), pointer))

        def search() -> Value:
            case = count_while(b, is_passed)
            b.store(entry, b.trunc(b.binary(ops.UMIN, case, count - 1), I32), volatile=True)
            return case

        guess = b.zext(b.load(I32, entry, volatile=True), I64)
        return [b.trunc(choose(b, b.eq(address_of(guess), pointer), lambda: guess, search), I32)]
