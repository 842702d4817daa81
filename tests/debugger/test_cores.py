"""Stepping back must give exactly what was seen on the way there."""

import os
from contextlib import contextmanager

import pytest

from asmx.debugger import load_core
from asmx.debugger.core import Line
from asmx.debugger.requests import edit
from asmx.diagnostics import Problem
from asmx.ir.types import SCALARS
from asmx.options import Options

WRITES = """@include libc
@section bss { buffer: u8[1024] }
@fn main {
  @mov &buffer, %rdi
  @mov $0x1122334455667788, %rax
  @mov $9, %ecx
  @rep stosq
  @movq %rax, %xmm3
  @movups %xmm3, 100(%rdi, %rcx, 4)
  @movl $7, buffer+300(%rip)
  @pushf
  @popq buffer+400(%rip)
  @mov $2000, %ecx
  @bts %rcx, (%rdi)
  @call memset(&buffer, 5, 20)
  @add %rax, (%rsp)
  @nop
}
"""
THREADS = """@include libc
@fn work {
  @mov $77, %eax
  @nop
}
@fn main {
  @local thread: u64
  @call pthread_create(&thread, 0, &work, 0)
  @call pthread_join($thread, 0)
}
"""


@contextmanager
def started(path, text):
    path.write_text(text)
    core = load_core([str(path)], Options(), [])
    core.start()
    try:
        yield core
    finally:
        core.close()


def break_at(core, path, line):
    core.breakpoints.update(core.addresses_of(Line(str(path), line)))


@pytest.mark.parametrize("at_full_speed", [False, True])
def test_every_kind_of_write_is_undone(tmp_path, at_full_speed):
    path = tmp_path / "a.asmx"

    def seen():
        state = core.state()
        return state.registers, state.flags, state.vectors, core.read(*core.find("buffer")[:2])

    with started(path, WRITES) as core:
        way = []
        while core.state().line.number != 17:
            way.append(seen())
            core.step()
        if at_full_speed:
            for _ in way:
                core.step_back()
            break_at(core, path, 17)
            assert core.resume().kind == "breakpoint"
        for expected in reversed(way):
            core.step_back()
            assert seen() == expected
        with pytest.raises(Problem, match="start of the program"):
            core.step_back()


def test_ten_thousand_native_steps_back_end_at_a_system_call(tmp_path):
    path = tmp_path / "a.asmx"
    text = "@fn main {\n@syscall(39)\n@mov $5000, %ecx\nagain: @dec %ecx\n@jnz again\n@nop\n}\n"
    with started(path, text) as core:
        break_at(core, path, 6)
        core.resume()
        for _ in range(10_000):
            core.step_back()
        assert core.register("ecx").value == 5000
        core.step_back()
        with pytest.raises(Problem, match="a system call"):
            core.step_back()


def test_bytecode_steps_back_across_its_copies(tmp_path):
    with started(tmp_path / "a.vvmc", "AGAIN:\nINC EAX\nCMP EAX 1000\nJNE AGAIN\n") as core:
        assert core.resume().message == "the program ended after 12,289 steps"
        for _ in range(1 + 3 * 10):
            core.step_back()
        assert (core.register("EAX").value, core.state().line.number) == (0x1000 - 10, 2)


def test_an_edit_with_a_huge_number_is_refused(tmp_path):
    with started(tmp_path / "a.vvmc", "INC EAX\n") as core, pytest.raises(Problem, match="does not fit"):
        edit(core, "EAX = " + "F" * 5000, SCALARS["u8"])


def test_a_breakpoint_stops_another_thread(tmp_path):
    with started(tmp_path / "a.asmx", THREADS) as core:
        break_at(core, tmp_path / "a.asmx", 4)
        assert core.resume().kind == "breakpoint"
        assert core.register("eax").value == 77
        assert core.resume().message == "the program exited with 0"


def test_a_return_to_nowhere_stops_on_its_line(tmp_path):
    with started(tmp_path / "a.asmx", "@fn naked main {\n@push $65\n@ret\n}\n") as core:
        assert "0x41, where there is no code" in core.resume().message
        assert core.state().line.number == 3


def test_a_run_can_be_repeated_on_another_processor(tmp_path):
    path = tmp_path / "a.asmx"
    with started(path, "@include libc\n@fn main {\n@call getpid()\n@nop\n@nop\n@nop\n}\n") as core:
        break_at(core, path, 4)
        core.resume()
        process, processors = core.register("eax").value, os.sched_getaffinity(0)
        os.sched_setaffinity(process, {min(processors)})
        break_at(core, path, 6)
        core.resume()
        os.sched_setaffinity(process, {max(processors)})
        assert core.step_back().message == ""
        assert core.state().line.number == 5
