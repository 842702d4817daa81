"""What the functions of one LLVM module share: types, constants and globals."""

from typing import Any, Final

from llvmlite import ir

from asmx.backends.hosts import LIBRARY_NAMES
from asmx.backends.llvm.extensions import FunctionAttributes
from asmx.diagnostics import printable
from asmx.ir.portable.model import INTERNAL, WIN64, Module, Signature, Symbol
from asmx.ir.portable.naming import Namer
from asmx.ir.portable.system import Hosted
from asmx.ir.portable.types import F32, F64, I64, INTEGERS, Type, float_of, integer_like, signed, unpack

TRIPLES: Final = {"x86_64": "x86_64-pc-linux-gnu", "aarch64": "aarch64-unknown-linux-gnu"}
BYTE: Final = ir.IntType(8)
INT: Final = ir.IntType(32)
WORD: Final = ir.IntType(64)
BYTE_POINTER: Final = BYTE.as_pointer()
_VOID: Final = ir.VoidType()

_LANES: Final = {F32: ir.FloatType(), F64: ir.DoubleType()} | {
    t: ir.IntType(bits) for bits, t in INTEGERS.items()
}
TYPES: Final = {
    type: ir.VectorType(lane, type.lanes) if type.is_vector else lane
    for scalar, lane in _LANES.items()
    for type in scalar.by_lanes.values()
}
POINTERS: Final = {type: made.as_pointer() for type, made in TYPES.items()}


class Unit:
    def __init__(self, module: Module, machine: str) -> None:
        self.hosted = Hosted(module)
        self.module = self.hosted.module
        self.machine = machine
        self.llvm = ir.Module(ascii(module.name)[1:-1].replace('"', "'"), ir.Context())
        self.llvm.triple = TRIPLES[machine]
        self.globals: dict[Symbol, Any] = {}
        self._namer = Namer(".")
        self._namer.taken = {symbol.name for symbol in self.module.symbols() if symbol.is_linked()}
        self._constants: dict[tuple[Type, int], Any] = {}
        self._addresses: dict[tuple[Symbol, int], Any] = {}
        self._function_types: dict[tuple[object, ...], Any] = {}

    def name(self, symbol: Symbol) -> str:
        if symbol.is_linked():
            # LLVM keeps names that begin with `llvm.` for itself, and drops a leading \1.
            return "\1" + symbol.name if symbol.name.startswith(("llvm.", "\1")) else symbol.name
        return self.private_name(symbol.name)

    def private_name(self, name: str) -> str:
        """A name with a leading dot could be a section's too, at which LLVM ends the process."""
        name = printable(name).lstrip(".").replace("llvm.", "llvm_") or "anonymous"
        return self._namer.unique(name + "_" if name in LIBRARY_NAMES or name.startswith("__") else name)

    def constant(self, type: Type, bits: int) -> Any:
        made = self._constants.get((type, bits))
        if made is None:
            made = self._constants[type, bits] = self._new_constant(type, bits)
        return made

    def splat(self, type: Type, lane: int) -> Any:
        return self.constant(type, lane * (type.ones // type.mask))

    def _new_constant(self, type: Type, bits: int) -> Any:
        if type.is_vector:
            return TYPES[type](
                [self.constant(type.lane, lane) for lane in unpack(type, bits)] if bits else None
            )
        if not type.is_float:
            return TYPES[type](signed(bits, type.bits) if type.bits > 1 else bits)
        number = float_of(type, bits)
        # Python would not keep every bit of a NaN.
        return (
            TYPES[type](number)
            if number == number
            else self.constant(integer_like(type), bits).bitcast(TYPES[type])
        )

    def pointer(self, symbol: Symbol, offset: int) -> Any:
        """A constant i8*."""
        symbol, start = symbol.origin()
        offset += start
        made = self._addresses.get((symbol, offset))
        if made is None:
            made = self.globals[symbol].bitcast(BYTE_POINTER)
            made = self._addresses[symbol, offset] = made.gep([WORD(offset)]) if offset else made
        return made

    def address(self, symbol: Symbol, offset: int) -> Any:
        return self.pointer(symbol, offset).ptrtoint(WORD)

    def result_types(self, signature: Signature) -> list[Type]:
        """AArch64 returns a C struct of an integer and a float in integer registers."""
        mixed = signature.convention != INTERNAL and set(signature.results) == {I64, F64}
        return [I64, I64] if mixed and self.machine == "aarch64" else signature.results

    def function_type(self, signature: Signature) -> Any:
        key = signature.key()
        if key not in self._function_types:
            results = [TYPES[type] for type in self.result_types(signature)]
            result = results[0] if len(results) == 1 else ir.LiteralStructType(results) if results else _VOID
            parameters = [TYPES[type] for type in signature.parameters]
            self._function_types[key] = ir.FunctionType(result, parameters, signature.variadic)
        return self._function_types[key]

    def convention(self, signature: Signature) -> str:
        if signature.convention == WIN64 and self.machine == "x86_64":
            return "win64cc"
        return "fastcc" if signature.convention == INTERNAL and not signature.variadic else ""

    def declare(self, name: str, signature: Signature, attributes: list[str]) -> Any:
        function = ir.Function(self.llvm, self.function_type(signature), name)
        function.calling_convention = self.convention(signature)
        function.attributes = FunctionAttributes(attributes + ["returns_twice"] * signature.returns_twice)
        return function

    def intrinsic(self, name: str, result: Any, parameters: list[Any]) -> Any:
        return self.llvm.globals.get(name) or ir.Function(
            self.llvm, ir.FunctionType(result, parameters), name
        )
