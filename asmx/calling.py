"""Calls loaded code from Python. ctypes would wrap a number that does not fit, so arguments are checked."""

import ctypes
import numbers
import operator
import struct
from collections.abc import Callable
from functools import partial
from typing import Any, Final

from asmx.diagnostics import counted
from asmx.elf.loader import Loaded
from asmx.ir.program import Variable
from asmx.ir.types import FLOAT, POINTER, SCALARS, SIGNED, Type

_C_TYPES: Final[dict[str, Any]] = {
    "u8": ctypes.c_uint8, "u16": ctypes.c_uint16, "u32": ctypes.c_uint32, "u64": ctypes.c_uint64,
    "i8": ctypes.c_int8, "i16": ctypes.c_int16, "i32": ctypes.c_int32, "i64": ctypes.c_int64,
    "f32": ctypes.c_float, "f64": ctypes.c_double, "ptr": ctypes.c_uint64,
}  # fmt: skip
# These are buffers too, but what they hold is the address that is meant.
_C_POINTERS: Final = (ctypes.c_void_p, ctypes.c_char_p, ctypes.c_wchar_p, ctypes._Pointer, ctypes._CFuncPtr)  # type: ignore[attr-defined]
_BY_REFERENCE: Final = type(ctypes.byref(ctypes.c_int()))
_REGISTER_ARGUMENTS: Final = 6


class _Buffer(ctypes.Structure):
    """Python's `Py_buffer`. Unlike `from_buffer`, it also gives the address of what is read-only or empty."""

    _fields_ = (("address", ctypes.c_size_t), ("rest", ctypes.c_size_t * 9))


_BufferPointer: Final = ctypes.POINTER(_Buffer)
_get_buffer: Final = ctypes.PYFUNCTYPE(ctypes.c_int, ctypes.py_object, _BufferPointer, ctypes.c_int)(
    ("PyObject_GetBuffer", ctypes.pythonapi)
)
_release_buffer: Final = ctypes.PYFUNCTYPE(None, _BufferPointer)(("PyBuffer_Release", ctypes.pythonapi))


class _HeldAddress(ctypes.c_void_p):
    """Its view keeps the buffer from moving while the call lasts."""

    view: memoryview


class NativeFunction:
    """A function without a parameter list takes up to 6 integers or buffers. A call releases the GIL."""

    def __init__(
        self, name: str, parameters: list[Variable] | None, result: Type | None, entry: int, loaded: Loaded
    ) -> None:
        self.__name__ = name
        self.address = loaded.address(name)
        self._loaded = loaded
        self._parameters = parameters
        self._result = result
        types = [each.type for each in parameters] if parameters is not None else []
        self._checks = [_check_for(type) for type in types]
        if parameters is None:
            types = [SCALARS["ptr"]] * _REGISTER_ARGUMENTS
            self._checks = [_word] * _REGISTER_ARGUMENTS
        c_result = _C_TYPES[result.name] if result is not None else None
        self._call = ctypes.CFUNCTYPE(c_result, *map(_passed_as, types))(entry)

    def __call__(self, *arguments: object) -> Any:
        checks = self._checks
        if len(arguments) != len(checks):
            if self._parameters is not None or len(arguments) > len(checks):
                most = "at most " * (self._parameters is None)
                expected = most + counted(len(checks), "argument")
                raise TypeError(f"{self._signature()} takes {expected}, not {len(arguments)}")
            arguments += (0,) * (len(checks) - len(arguments))
        values: list[object] = []
        try:
            for check, argument in zip(checks, arguments, strict=True):
                values.append(check(argument))
        except (TypeError, OverflowError) as error:
            raise type(error)(f"argument {len(values) + 1} of {self._signature()}: {error}") from None
        return self._call(*values)

    def __repr__(self) -> str:
        return f"<asmx function {self._signature()}>"

    def _signature(self) -> str:
        if self._parameters is None:
            return self.__name__
        listed = ", ".join([f"{each.name}: {each.type.name}" for each in self._parameters])
        return f"{self.__name__}({listed})" + (f" -> {self._result.name}" if self._result else "")


def _passed_as(type: Type) -> Any:
    """A narrow integer fills its whole register, extended by its type, as in `@call f(...)`."""
    if type.kind == FLOAT:
        return _C_TYPES[type.name]
    return ctypes.c_void_p if type.kind == POINTER else ctypes.c_int64


def _check_for(type: Type) -> Callable[[Any], object]:
    if type.kind == POINTER:
        return _pointer
    if type.kind == FLOAT:
        return partial(_float, "=f" if type.size == 4 else "=d")
    lowest = -(1 << type.size * 8 - 1) if type.kind == SIGNED else 0
    return partial(_integer, lowest, lowest + (1 << type.size * 8) - 1)


def _integer(lowest: int, highest: int, value: Any) -> int:
    number = operator.index(value)
    if not lowest <= number <= highest:
        shown = number if number.bit_length() <= 128 else "the number"
        raise OverflowError(f"{shown} is not between {lowest} and {highest}")
    return number


def _float(format: str, value: Any) -> float:
    if not isinstance(value, float | numbers.Real):
        raise TypeError(f"expected a number, not {type(value).__name__}")
    number = float(value)
    struct.pack(format, number)  # refuses one that would become infinite
    return number


def _word(value: Any) -> object:
    if isinstance(value, numbers.Integral):
        return _integer(-(1 << 63), (1 << 64) - 1, value)
    return _pointer(value)


def _pointer(value: Any) -> object:
    if value is None or isinstance(value, (bytes, _BY_REFERENCE, *_C_POINTERS)):
        return value
    if isinstance(value, numbers.Integral):
        return _integer(0, (1 << 64) - 1, value)
    if isinstance(value, NativeFunction):
        return value.address
    if isinstance(value, numbers.Number):  # NumPy's floats are buffers
        raise TypeError(f"expected a buffer, an int or None, not {type(value).__name__}")
    try:
        view = memoryview(value)
    except (TypeError, ValueError):
        hint = "; encode it to bytes" if isinstance(value, str) else ""
        raise TypeError(f"expected a buffer, an int or None, not {type(value).__name__}{hint}") from None
    if not view.c_contiguous:
        raise TypeError("the buffer is not contiguous in row order; pass a copy")
    buffer = _Buffer()
    _get_buffer(view, buffer, 0)
    held = _HeldAddress(buffer.address)
    held.view = view
    _release_buffer(buffer)
    return held
