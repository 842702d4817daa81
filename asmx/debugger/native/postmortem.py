"""The line about a crash under `asmx FILE`. The crash handler starts this as a child of the dying program.

So that programs which do not crash pay nothing, the program is only now built again to find its lines.
"""

import os
import signal
import struct
import sys
from contextlib import suppress
from typing import Any, Final

from asmx import driver
from asmx.debugger.native.code_map import CodeMap
from asmx.debugger.native.crashes import explain, signal_name
from asmx.debugger.native.ptrace import parse_signal_info
from asmx.debugger.native.regions import PAGE, regions_of
from asmx.debugger.native.unwinding import Stopped, own_frame
from asmx.diagnostics import AsmxError, printable
from asmx.options import Options

_CONTEXT_REGISTERS: Final = (
    "r8", "r9", "r10", "r11", "r12", "r13", "r14", "r15", "rdi", "rsi", "rbp", "rbx", "rdx", "rax",
    "rcx", "rsp", "rip",
)  # fmt: skip
# What the handler wrote to standard input: the siginfo_t, the registers, and then pages.
_REGISTERS_OFFSET: Final = 128
_CODE_OFFSET: Final = 512
_STACK_OFFSET: Final = PAGE


def report(paths: list[str], directory: str, settings: dict[str, Any]) -> None:
    dump = os.pread(0, 1 << 20, 0).ljust(_STACK_OFFSET, b"\0")
    line = f"{paths[0]}: crashed with {signal_name(parse_signal_info(dump).number)}"
    with suppress(AsmxError, OSError):  # the sources may be gone
        os.chdir(directory)
        line = _located(paths, Options(**settings), dump) or line
    print(printable(line), file=sys.stderr)


def _located(paths: list[str], options: Options, dump: bytes) -> str | None:
    program = os.getppid()
    if not all(map(os.path.isfile, paths)):  # a pipe cannot be read twice
        return None
    with open(f"/proc/{program}/environ", "rb") as file:
        entries = [entry.partition(b"=") for entry in file.read().split(b"\0")]
        os.environb.update({name: value for name, _, value in entries if name})
    handler = driver.crash_handler(sys.orig_argv[-1])
    built = driver.build_image(driver.read_files(paths), options, [handler.object])
    with open(f"/proc/{program}/exe", "rb") as file:
        if file.read() != handler.install(built.image):
            return None
    values = struct.unpack_from(f"<{len(_CONTEXT_REGISTERS)}Q", dump, _REGISTERS_OFFSET)
    registers = dict(zip(_CONTEXT_REGISTERS, values, strict=True))
    pieces = {
        registers["rip"]: dump[_CODE_OFFSET:][:16],
        registers["rsp"] // PAGE * PAGE: dump[_STACK_OFFSET:],
    }

    def read(address: int, size: int) -> bytes:
        found = (
            data[address - start :] for start, data in pieces.items() if 0 <= address - start < len(data)
        )
        return next(found, b"")[:size]

    process = Stopped(program, registers, regions_of(program), read)
    code_map = CodeMap(built, process.regions)
    info = parse_signal_info(dump)
    reason = explain(code_map, process, info)
    frame = own_frame(code_map, process)
    row = frame and frame.row
    if info.number == signal.SIGTRAP:  # it is reported after its instruction
        row = code_map.row_at(registers["rip"] - 1) or row
    elif row is None and (row := code_map.row_before_gap(registers["rip"])):
        reason = f"{signal_name(info.number)}: execution ran on past the last instruction"
    place = f"{row.line.file}:{row.line.number}" if row and row.line else paths[0]
    return f"{place}: crashed with {reason}"
