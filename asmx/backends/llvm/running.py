"""Runs a program inside this process.

LLVM's own JITs have no thread-locals, so the code becomes a shared library in memory, which the system
loader then gives all that a program has: libraries, thread-locals, constructors and destructors.
"""

import ctypes
import locale
import os
import signal
from collections.abc import Sequence
from typing import NoReturn

from asmx.backends.llvm.native import compile_object
from asmx.diagnostics import AsmxError, Diagnostic
from asmx.elf.execute import callers_environment, memory_file
from asmx.elf.linker import link
from asmx.elf.options import LinkOptions
from asmx.elf.reader import Input, read_object
from asmx.ir.portable.model import Module


def run(
    module: Module,
    argv: Sequence[str],
    inputs: Sequence[Input] = (),
    libraries: Sequence[str] = (),
    directories: Sequence[str] = (),
) -> NoReturn:
    """Gives this process over to the program, and ends as it does. Only the main thread may call it."""
    machine = os.uname().machine
    compiled = read_object(module.name, compile_object(module, machine))
    names = [*libraries, *module.libraries, "c"]
    options = LinkOptions(
        machine, shared=True, libraries=names, optional_libraries=["m"], directories=directories
    )
    descriptor = memory_file(link([compiled, *inputs], options))
    libc = ctypes.CDLL(None)
    words = (ctypes.c_char_p * (len(argv) + 1))(*map(os.fsencode, argv))
    _undo_python(libc, os.fsencode(argv[0]))
    try:
        main = ctypes.CDLL(f"/proc/self/fd/{descriptor}").main
    except (OSError, AttributeError) as error:
        raise AsmxError(Diagnostic(f"cannot run the program: {str(error).partition(': ')[2]}")) from None
    finally:
        os.close(descriptor)
    libc.exit(main(len(argv), words, ctypes.c_void_p.in_dll(libc, "environ")))
    raise AssertionError("exit() came back")


def _undo_python(libc: ctypes.CDLL, name: bytes) -> None:
    """Puts back the state in which a process starts."""
    for number in (signal.SIGINT, signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(number, signal.SIG_DFL)
    locale.setlocale(locale.LC_ALL, "C")
    environment = callers_environment()
    os.environb.pop(b"LC_CTYPE", None)
    os.environb.update(environment)
    libc.strdup.restype = ctypes.c_void_p
    for variable, text in (("name", name), ("short_name", os.path.basename(name))):
        ctypes.c_void_p.in_dll(libc, f"program_invocation_{variable}").value = libc.strdup(text)
