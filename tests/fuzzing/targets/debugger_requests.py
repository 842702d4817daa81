"""What is typed at the debugger's prompts. Its programs stay at their first instruction."""

from functools import cache
from pathlib import Path

from asmx import driver
from asmx.debugger import requests
from asmx.debugger.bytecode import BytecodeCore
from asmx.debugger.native.core import NativeCore
from asmx.debugger.session import Session
from asmx.diagnostics import Problem
from asmx.ir.types import SCALARS
from asmx.options import Options
from asmx.vvm.assembler import assemble
from tests.fuzzing.text import mutated_text

_PROGRAM = Path(__file__).parents[2] / "debugger/ripples.asmx"


def seeds():
    places = ["painted", "canvas[3]", "rsp+8, 4", "[%rsp - 0x10]", "video", "EIP + 2, 10", "main, 'a'"]
    edits = ["rax = 5", "ah = -1", "ZF = 1", "xmm0[2] = 1.5", 'canvas = "hi\\n"', "rsp+8 = 1, 2", "BL = FF"]
    edits += ["painted = -1", "canvas[1] = 1, 2", "rip = main", "rflags = 0", "ESP = 10", "video = 1"]
    return [request.encode() for request in [*places, *edits, "canvas 16x16 rgb", "video 8 x 8"]]


def mutate(random, data):
    return mutated_text(random, data, seeds())


@cache
def _built():
    return driver.build_image(driver.read_files([str(_PROGRAM)]), Options())


def _is_accepted(session, request):
    tasks = [
        lambda: session.toggle_watch(request),
        lambda: session.show_picture(request),
        lambda: requests.edit(session.core, request, SCALARS["f32"]),
    ]
    errors = [session.submit(task).exception() for task in tasks]
    for error in errors:
        if error is not None and not isinstance(error, Problem):
            raise error
    return None in errors


def check(data):
    accepted = False
    for load in (lambda: NativeCore(_built(), ["program"]), lambda: BytecodeCore(assemble("INC EAX\n"))):
        with Session(load) as session:
            accepted |= _is_accepted(session, data.decode(errors="replace"))
    return "accepted" if accepted else "refused"
