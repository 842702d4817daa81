"""Functions of the C library that lifted code cannot call as they are, at least on AArch64."""

from collections.abc import Callable
from typing import Final

from asmx.ir.portable import Builder, Signature, Value
from asmx.ir.portable.control import choose, when
from asmx.ir.portable.model import C
from asmx.ir.portable.types import I32, I64
from asmx.lift.aarch64_arguments import converted_call, file_control
from asmx.lift.helpers import Helpers
from asmx.lift.locations import NONE
from asmx.lift.system_calls import call_by_number, errno_address

_MAX_ERRNO: Final = 4095
_SCANNERS: Final = ["", "__isoc99_", "__isoc23_"]


def _with_va_list(position: int, names: list[str]) -> dict[str, str]:
    return dict.fromkeys(names, " ".join([*"abcdef"[:position], "va_list:" + "abcdef"[position]]))


# The arguments on AArch64, as `aarch64_arguments` reads them.
_RECIPES: Final = {
    **dict.fromkeys(["open", "open64"], "a flags:b c"),
    **dict.fromkeys(["openat", "openat64"], "a b flags:c d"),
    "pipe2": "a flags:b",
    **dict.fromkeys(["stat", "stat64", "lstat", "lstat64", "fstat", "fstat64"], "a stat:b"),
    **dict.fromkeys(["fstatat", "fstatat64"], "a b stat:c d"),
    "epoll_ctl": "a b c event:d",
    "epoll_wait": "a events:b c d",
    **dict.fromkeys(["pthread_mutex_init", "mtx_init"], "object40:a b"),
    "pthread_attr_init": "object56:a",
    **dict.fromkeys(
        ["pthread_mutexattr_init", "pthread_condattr_init", "pthread_barrierattr_init"], "object4:a"
    ),
    **_with_va_list(1, ["vprintf", "vwarn", "vwarnx", *[each + "vscanf" for each in _SCANNERS]]),
    **_with_va_list(2, ["vfprintf", "vsprintf", "vdprintf", "vasprintf", "vsyslog", "verr", "verrx"]),
    **_with_va_list(
        2, ["__vprintf_chk", *[each + name for each in _SCANNERS for name in ("vfscanf", "vsscanf")]]
    ),
    **_with_va_list(3, ["vsnprintf", "__vfprintf_chk", "__vasprintf_chk", "__vdprintf_chk"]),
    **_with_va_list(4, ["__vsprintf_chk"]),
    **_with_va_list(5, ["__vsnprintf_chk"]),
    **dict.fromkeys(["fcntl", "fcntl64"], "*"),
}


def adapted_call(b: Builder, helpers: Helpers, name: str, args: list[Value], signature: Signature) -> Value:
    """`name` is one of `ADAPTED`. They all take and give integers."""

    def body(b: Builder, args: list[Value]) -> list[Value]:
        if name in _REPLACED:
            return [_REPLACED[name](b, helpers, args)]
        giving = Signature(signature.parameters, [I64], C, signature.variadic)

        def call(args: list[Value]) -> Value:
            return b.call(helpers.module.imported(name), args, giving)[0]

        def on_aarch64() -> Value:
            recipe = _RECIPES[name]
            return file_control(b, args, call) if recipe == "*" else converted_call(b, recipe, args, call)

        return [choose(b, b.on_aarch64(), on_aarch64, lambda: call(args))]

    return helpers.call(b, "libc_" + name, args, [I64], body)[0]


def _system_call(b: Builder, helpers: Helpers, args: list[Value]) -> Value:
    result = call_by_number(b, helpers, NONE, args[0], args[1:])
    failed = b.ule(b.const(I64, -_MAX_ERRNO), result)
    with when(b, failed):
        b.store(errno_address(b, helpers), b.trunc(b.neg(result), I32))
    return b.select(failed, b.const(I64, -1), result)


def _fork(b: Builder, helpers: Helpers, args: list[Value]) -> Value:
    """The child of a real `vfork` would return from its parent's frames."""
    return b.call(helpers.module.imported("fork"), [], Signature([], [I64], C))[0]


def _start_main(b: Builder, helpers: Helpers, args: list[Value]) -> Value:
    """The C library is running already."""
    main, count, arguments = args[:3]
    environment = b.add(arguments, b.shl(b.add(b.zext(b.trunc(count, I32), I64), 1), 3))
    status = b.call(main, [count, arguments, environment], Signature([I64] * 3, [I64], C))[0]
    b.call(helpers.module.imported("exit"), [status], Signature([I64], [], C))
    return status


_REPLACED: Final[dict[str, Callable[[Builder, Helpers, list[Value]], Value]]] = {
    "syscall": _system_call,
    "vfork": _fork,
    "__libc_start_main": _start_main,
}
ADAPTED: Final = frozenset([*_RECIPES, *_REPLACED])
