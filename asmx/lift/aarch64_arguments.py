"""Arguments whose form differs between x86-64 and AArch64, in the kernel and the C library alike."""

from collections.abc import Callable
from typing import Final

from asmx.ir.portable import Builder, Value, ops
from asmx.ir.portable.control import choose, copy, counting, when
from asmx.ir.portable.types import I32, I64

# What to pass in an argument's place, and what to do with the call's result.
Converted = tuple[Value, Callable[[Value], None] | None]

_AT_FDCWD: Final = -100
# O_DIRECT, O_LARGEFILE, O_DIRECTORY and O_NOFOLLOW: the number of the bit on x86-64 and on AArch64.
_OPEN_BITS: Final = [(14, 16), (15, 17), (16, 14), (17, 15)]
_F_GETFL: Final = 3
_F_SETFL: Final = 4
# The fields of `struct stat`: offset on x86-64, offset on AArch64, size on each.
_STAT_FIELDS: Final = [
    (0, 0, I64, I64), (8, 8, I64, I64), (16, 20, I64, I32), (24, 16, I32, I32), (28, 24, I32, I32),
    (32, 28, I64, I32), (40, 32, I64, I64), (48, 48, I64, I64), (56, 56, I64, I32),
    *[(offset, offset, I64, I64) for offset in range(64, 120, 8)],
]  # fmt: skip
_STAT_PADDING: Final = (120, 128, 136)
_MAX_EVENTS: Final = 64  # a wait may give fewer than were asked for
_GENERAL_AREA: Final = 48
_WHOLE_AREA: Final = 176


def _open_flags(b: Builder, flags: Value, to_aarch64: bool = True) -> Value:
    moved = b.and_(flags, ~sum(1 << bit for bit, _ in _OPEN_BITS))
    for bits in _OPEN_BITS:
        source, target = bits if to_aarch64 else reversed(bits)
        moved = b.or_(moved, b.shl(b.and_(b.lshr(flags, source), 1), target))
    return moved


def file_control(b: Builder, args: list[Value], call: Callable[[list[Value]], Value]) -> Value:
    file, command, argument = args
    asked = b.trunc(command, I32)
    result = call([file, command, b.select(b.eq(asked, _F_SETFL), _open_flags(b, argument), argument)])
    has_flags = b.and_(b.eq(asked, _F_GETFL), _succeeded(b, result))
    return b.select(has_flags, _open_flags(b, result, to_aarch64=False), result)


def _succeeded(b: Builder, result: Value) -> Value:
    return b.sle(b.const(I32, 0), b.trunc(result, I32))


def _flags(b: Builder, args: list[Value], position: int) -> Converted:
    return _open_flags(b, args[position]), None


def _stat(b: Builder, args: list[Value], position: int) -> Converted:
    wanted, found = args[position], b.slot(128, "stat")

    def copy_fields(result: Value) -> None:
        with when(b, _succeeded(b, result)):
            for at, offset, type, found_type in _STAT_FIELDS:
                b.store(b.add(wanted, at), b.zext(b.load(found_type, b.add(found, offset)), type))
            for at in _STAT_PADDING:
                b.store(b.add(wanted, at), b.const(I64, 0))

    return found, copy_fields


def _milliseconds(b: Builder, args: list[Value], position: int) -> Converted:
    """As a `struct timespec`, or none if they are negative."""
    time, count = b.slot(16, "time"), b.sext(b.trunc(args[position], I32), I64)
    b.store(time, b.binary(ops.UDIV, count, 1000))
    b.store(b.add(time, 8), b.mul(b.binary(ops.UREM, count, 1000), 1_000_000))
    return b.select(b.slt(count, 0), b.const(I64, 0), time), None


def _timeval(b: Builder, args: list[Value], position: int) -> Converted:
    """As a `struct timespec`, in which the call leaves the time that remains."""
    given, time = args[position], b.slot(16, "time")

    def convert() -> Value:
        microseconds = b.load(I64, b.add(given, 8))
        b.store(time, b.add(b.load(I64, given), b.binary(ops.SDIV, microseconds, 1_000_000)))
        b.store(b.add(time, 8), b.mul(b.binary(ops.SREM, microseconds, 1_000_000), 1000))
        return time

    def convert_back(_: Value) -> None:
        with when(b, is_given):
            copy(b, I64, given, 0, time, 0)
            b.store(b.add(given, 8), b.binary(ops.SDIV, b.load(I64, b.add(time, 8)), 1000))

    is_given = b.ne(given, 0)
    return choose(b, is_given, convert, lambda: given), convert_back


def _event(b: Builder, args: list[Value], position: int) -> Converted:
    """`struct epoll_event` is packed only on x86-64."""
    given, event = args[position], b.slot(16, "event")

    def unpack() -> Value:
        copy(b, I32, event, 0, given, 0)
        copy(b, I64, event, 8, given, 4)
        return event

    return choose(b, b.ne(given, 0), unpack, lambda: given), None


def _events(b: Builder, args: list[Value], position: int) -> Converted:
    """The argument after it is the number of events that there is room for."""
    wanted, events = args[position], b.slot(16 * _MAX_EVENTS, "events")
    args[position + 1] = b.sext(b.binary(ops.SMIN, b.trunc(args[position + 1], I32), _MAX_EVENTS), I64)

    def pack(result: Value) -> None:
        with counting(b, b.zext(b.binary(ops.SMAX, b.trunc(result, I32), 0), I64)) as index:
            target, source = b.add(wanted, b.mul(index, 12)), b.add(events, b.mul(index, 16))
            copy(b, I32, target, 0, source, 0)
            copy(b, I64, target, 4, source, 8)

    return events, pack


def _va_list(b: Builder, args: list[Value], position: int) -> Converted:
    """AArch64's `va_list` can describe the very areas that x86-64's points to, counting from their ends."""
    given, arguments = args[position], b.slot(32, "arguments")
    registers = b.load(I64, b.add(given, 16))
    copy(b, I64, arguments, 0, given, 8)
    for index, end in enumerate([_GENERAL_AREA, _WHOLE_AREA]):
        b.store(b.add(arguments, 8 + 8 * index), b.add(registers, end))
        b.store(b.add(arguments, 24 + 4 * index), b.sub(b.load(I32, b.add(given, 4 * index)), end))
    return arguments, None


def _smaller_object(size: int) -> Callable[[Builder, list[Value], int], Converted]:
    """The library clears more bytes of these objects on AArch64, but never uses the extra ones."""

    def convert(b: Builder, args: list[Value], position: int) -> Converted:
        room = b.slot(64, "room")

        def copy_back(_: Value) -> None:
            for at in range(0, size, 4):
                copy(b, I32, args[position], at, room, at)

        return room, copy_back

    return convert


_CONVERSIONS: Final = {
    "flags": _flags,
    "stat": _stat,
    "milliseconds": _milliseconds,
    "timeval": _timeval,
    "event": _event,
    "events": _events,
    "va_list": _va_list,
    **{f"object{size}": _smaller_object(size) for size in (4, 40, 56)},
}


def converted_call(b: Builder, recipe: str, args: list[Value], call: Callable[[list[Value]], Value]) -> Value:
    """Makes a call with the arguments that a recipe such as `cwd a flags:b 0` describes."""
    args = args.copy()
    passed: list[Value] = []
    afterwards: list[Callable[[Value], None]] = []
    for word in recipe.split():
        name, _, letter = word.rpartition(":")
        if word == "cwd" or word.isdigit():
            passed.append(b.const(I64, _AT_FDCWD if word == "cwd" else int(word)))
            continue
        position = ord(letter) - ord("a")
        value, finish = _CONVERSIONS[name](b, args, position) if name else (args[position], None)
        passed.append(value)
        if finish is not None:
            afterwards.append(finish)
    result = call(passed)
    for finish in afterwards:
        finish(result)
    return result
