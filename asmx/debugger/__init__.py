"""The terminal debugger, and the report of a crash outside it."""

import sys

from asmx import driver
from asmx.debugger.core import Core
from asmx.diagnostics import AsmxError, Diagnostic
from asmx.options import HOST, Options


def load_core(paths: list[str], options: Options, arguments: list[str]) -> Core:
    """Builds the program from its files as they are now."""
    if driver.BYTECODE in map(driver.kind_of, paths):
        from asmx.debugger.bytecode import BytecodeCore
        from asmx.vvm.assembler import assemble_file

        if len(paths) > 1:
            raise AsmxError(Diagnostic("a .vvmc program is one file"))
        return BytecodeCore(assemble_file(paths[0]))
    if (options.backend, options.machine, HOST) != ("native", "x86_64", "x86_64"):
        raise AsmxError(Diagnostic("--debug needs the native backend, on and for x86_64"))
    from asmx.debugger.native.core import NativeCore

    return NativeCore(driver.build_image(driver.read_files(paths), options), [paths[0], *arguments])


def debug(paths: list[str], options: Options, arguments: list[str]) -> int:
    from asmx.debugger.interface.app import Debugger
    from asmx.debugger.session import Session

    with Session(lambda: load_core(paths, options, arguments)) as session:
        if not (sys.stdin.isatty() and sys.stderr.isatty()):
            hint = "give the program its input from inside the debugger, with `i`"
            raise AsmxError(Diagnostic("--debug needs a terminal", hint=hint))
        options.on_warning = lambda warning: None  # a restart must not print over the screen
        application = Debugger(session)
        application.run()
    return application.return_code or 0
