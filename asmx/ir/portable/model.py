"""Modules, symbols, blocks and values. `ops` says what each value means."""

from typing import Final

from mypy_extensions import mypyc_attr

from asmx.ir.portable import ops
from asmx.ir.portable.ops import Op
from asmx.ir.portable.types import I1, I64, Type
from asmx.ir.sources import NOWHERE, Sources

# Calling conventions.
INTERNAL: Final = "internal"  # the backend's own, for any types; only direct calls within the module
C: Final = "c"  # the running machine's
WIN64: Final = "win64"  # Microsoft's on x86-64; the same as C on AArch64


class Signature:
    """Outside INTERNAL, the types are i32, i64, f32, f64 or, for C, 128-bit vectors. C may have two results
    of i64 or f64, returned like a struct of them: (i64, f64) is %rax and %xmm0 on x86-64, but x0 and x1 on
    AArch64. A call may use another signature than the callee's, if the registers agree.

    A call to a `variadic` signature may have more args than parameters: i32, i64 or f64. After a call that
    `returns_twice` has come back again, the values that were made before it and not since are intact.
    """

    def __init__(
        self,
        parameters: list[Type],
        results: list[Type],
        convention: str = INTERNAL,
        variadic: bool = False,
        returns_twice: bool = False,
    ) -> None:
        self.parameters = parameters
        self.results = results
        self.convention = convention
        self.variadic = variadic
        self.returns_twice = returns_twice

    def key(self) -> tuple[object, ...]:
        return (tuple(self.parameters), tuple(self.results), self.convention, self.variadic)


@mypyc_attr(allow_interpreted_subclasses=True)
class Symbol:
    """A name is any text. It matters only for imports and exports, and others may share it."""

    def __init__(self, name: str, exported: bool = False) -> None:
        self.name = name
        self.exported = exported
        self.weak = False
        self.thread_local = False
        self.position = NOWHERE

    def is_linked(self) -> bool:
        """Whether the linker knows it by its name."""
        return self.exported

    def origin(self) -> "tuple[Symbol, int]":
        """What an alias names, and the offset in that."""
        return self, 0


class Import(Symbol):
    """A function or data that another file or a library defines. A missing weak one has the address 0."""

    def is_linked(self) -> bool:
        return True


class Relocation:
    """`target` + `addend`, less the address of `base` if there is one, in the `size` bytes at `offset`.

    Without a base the size is 8. With one it is 4 or 8, and both symbols are defined in the module.
    """

    def __init__(
        self, offset: int, target: Symbol, addend: int = 0, size: int = 8, base: Symbol | None = None
    ) -> None:
        self.offset = offset
        self.target = target
        self.addend = addend
        self.size = size
        self.base = base


class Data(Symbol):
    """`size` bytes that begin with `contents` and go on with zeros."""

    def __init__(
        self, name: str, size: int, contents: bytes = b"", alignment: int = 16, writable: bool = True
    ) -> None:
        super().__init__(name)
        self.size = size
        self.contents = contents
        self.alignment = alignment
        self.writable = writable
        self.relocations: list[Relocation] = []


def runs_between(
    relocations: list[Relocation], start: int, end: int
) -> list[tuple[int, int, Relocation | None]]:
    """Cuts a span of data into the start and end of plain bytes, each with the relocation that follows."""
    runs: list[tuple[int, int, Relocation | None]] = []
    for relocation in sorted(relocations, key=lambda relocation: relocation.offset):
        runs.append((start, relocation.offset, relocation))
        start = relocation.offset + relocation.size
    runs.append((start, end, None))
    return runs


class Alias(Symbol):
    """A name for `size` bytes at an offset into data, or for a function (with offset 0)."""

    def __init__(self, name: str, target: Symbol, offset: int, size: int = 0, exported: bool = False) -> None:
        super().__init__(name, exported)
        self.target = target
        self.offset = offset
        self.size = size
        self.thread_local = target.thread_local

    def origin(self) -> tuple[Symbol, int]:
        return self.target, self.offset


_NO_NUMBERS: Final[list[int]] = []


class Value:
    """An instruction or a leaf. Its `id` is below its function's `value_count`; `name` is only a hint."""

    def __init__(self, id: int, op: Op, type: Type, args: "list[Value]", number: int, position: int) -> None:
        self.id = id
        self.op = op
        self.type = type
        self.args = args
        self.number = number
        self.position = position
        self.numbers = _NO_NUMBERS
        self.symbol: Symbol | None = None
        self.signature: Signature | None = None
        self.name = ""
        self.replacement: Value | None = None  # set only while a pass runs

    def __repr__(self) -> str:
        return f"<{self.op.name} {self.type.name} %{self.id}>"


class Block:
    """`instructions` ends with the terminator. A block may be a successor twice, but a predecessor once.

    The args of each phi are in the order of `predecessors`.
    """

    def __init__(self, id: int, name: str, cold: bool) -> None:
        self.id = id
        self.name = name
        self.cold = cold  # a hint that it seldom runs
        self.phis: list[Value] = []
        self.instructions: list[Value] = []
        self.successors: list[Block] = []
        self.predecessors: list[Block] = []

    def __repr__(self) -> str:
        return f"<block {self.name}.{self.id}>"


class Function(Symbol):
    """Block 0 is the entry, and has no predecessors.

    Once it is built, and after each pass, every block is reachable and they are in reverse postorder, with
    `blocks[i].id == i`. Equal constants and addresses are one value.
    """

    def __init__(self, name: str, signature: Signature, exported: bool = False) -> None:
        super().__init__(name, exported)
        self.signature = signature
        self.cold = False  # a hint that it seldom runs
        self.value_count = 0
        self.blocks: list[Block] = []
        self.slots: list[Value] = []
        self.parameters = [
            self.new_value(ops.PARAMETER, type, [], index) for index, type in enumerate(signature.parameters)
        ]
        self.on_aarch64 = self.new_value(ops.ON_AARCH64, I1, [])
        self._constants: dict[Type, dict[int, Value]] = {}
        self._addresses: dict[tuple[Symbol, int], Value] = {}

    def new_value(
        self, op: Op, type: Type, args: list[Value], number: int = 0, position: int = NOWHERE
    ) -> Value:
        self.value_count += 1
        return Value(self.value_count - 1, op, type, args, number, position)

    def new_block(self, name: str = "", cold: bool = False) -> Block:
        block = Block(len(self.blocks), name, cold)
        self.blocks.append(block)
        return block

    def instructions(self) -> list[Value]:
        """Those of all blocks, without the phis."""
        return [value for block in self.blocks for value in block.instructions]

    def constant(self, type: Type, bits: int) -> Value:
        known = self._constants.get(type)
        if known is None:
            known = self._constants[type] = {}
        value = known.get(bits)
        if value is None:
            value = known[bits] = self.new_value(ops.CONST, type, [], bits)
        return value

    def address(self, symbol: Symbol, offset: int = 0) -> Value:
        value = self._addresses.get((symbol, offset))
        if value is None:
            value = self._addresses[symbol, offset] = self.new_value(ops.ADDRESS, I64, [], offset)
            value.symbol = symbol
        return value


class Module:
    """A program starts at its exported `main`, a C function of up to (i32, i64, i64) that returns an i32.

    Constructors and destructors are C functions that run, in the order listed, before and after it.
    """

    def __init__(self, name: str, sources: Sources | None = None) -> None:
        self.name = name
        self.sources = sources or Sources()  # what positions point into
        self.functions: list[Function] = []
        self.data: list[Data] = []
        self.aliases: list[Alias] = []
        self.imports: dict[str, Import] = {}
        self.constructors: list[Function] = []
        self.destructors: list[Function] = []
        self.libraries: list[str] = []  # "m" for libm, as after -l
        # What an x86-64 host surely has, as in -march=x86-64-vN: 2 for SSE4.2, 3 for AVX2 and FMA.
        self.x86_level = 1

    def add_function(self, name: str, signature: Signature, exported: bool = False) -> Function:
        self.functions.append(Function(name, signature, exported))
        return self.functions[-1]

    def add_data(
        self, name: str, size: int, contents: bytes = b"", alignment: int = 16, writable: bool = True
    ) -> Data:
        self.data.append(Data(name, size, contents, alignment, writable))
        return self.data[-1]

    def add_alias(
        self, name: str, target: Symbol, offset: int = 0, size: int = 0, exported: bool = False
    ) -> Alias:
        self.aliases.append(Alias(name, target, offset, size, exported))
        return self.aliases[-1]

    def imported(self, name: str) -> Import:
        if name not in self.imports:
            self.imports[name] = Import(name)
        return self.imports[name]

    def symbols(self) -> list[Symbol]:
        """All of them. Those whose names matter come first."""
        defined: list[Symbol] = [*self.functions, *self.aliases, *self.data]
        return [*self.imports.values(), *sorted(defined, key=lambda symbol: not symbol.exported)]

    def used_ops(self) -> set[Op]:
        return {value.op for function in self.functions for value in function.instructions()}


def slot_alignment(slot: Value) -> int:
    return min(16 if slot.number % 32 else 32, 1 << max(slot.number, 1).bit_length() - 1)
