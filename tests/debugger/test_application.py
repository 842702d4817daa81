"""The real application, driven by keys, on both cores."""

import asyncio
import os
from functools import wraps
from pathlib import Path

import pytest

from tests.support.debugging import debugging

RIPPLES = Path(__file__).with_name("ripples.asmx")
SMALL = (80, 24)


def scenario(test):
    @wraps(test)
    def run(**fixtures):
        asyncio.run(test(**fixtures))

    return run


def write(folder, name, text):
    (folder / name).write_text(text)
    return folder / name


@scenario
async def test_native_step_break_watch_edit_and_back():
    async with debugging(RIPPLES) as user:
        assert "▶22 @fn main {" in user.pane("source")
        await user.press("n", "n", "n")
        assert user.line == 29
        assert "call colour" in user.pane("instructions")
        await user.answer("e", "column = 5")
        assert "column = 5" in user.pane("stack")
        await user.press("n")
        assert (user.line, user.register("rax")) == (30, int((5**2 + 15**2) ** 0.5) // 2)
        await user.press("u", "u")
        assert user.line == 20
        await user.answer("w", "painted")
        await user.press("c")
        assert "painted changed from 0 to 1" in user.status
        await user.answer("w", "painted")
        await user.break_at(38)
        await user.press("c")
        assert "row 0 is painted" in user.pane("terminal")
        await user.press("u")
        assert "a library call" in user.status
        await user.answer("e", "xmm1[2] = 1.5")
        assert " 1.5" in user.pane("vectors")
        await user.answer("e", "al = 256")
        assert "does not fit in 8 bits" in user.status
        await user.press("b", "c")
        assert "exited with 0" in user.status


@scenario
async def test_bytecode_step_break_watch_edit_back_and_crash(tmp_path):
    path = write(tmp_path, "a.vvmc", "MOV EAX EDI\nMOV [EAX] 1\nPUSH 1234\nINC EBX\nJMP [ECX]\n")
    async with debugging(path, SMALL) as user:
        await user.answer("w", "video")
        await user.press("c")
        assert "byte 0 of video changed from 0x0 to 0x1" in user.status
        picture = user.app.query_one("#picture").render_line(0)
        assert any(part.style.color.name == "#aa0000" for part in picture)
        await user.break_at(4)
        await user.press("c", "2")
        assert "1234 ESP" in user.pane("stack")
        await user.answer("e", "BL = FF")
        await user.press("s")
        assert user.register("EBX") == 0x100
        await user.press("c")
        assert "crashed" in user.status
        assert "left the code" in user.status
        await user.press(*"uuuuuuu")
        assert (user.line, user.register("EBX"), user.register("EAX")) == (1, 0, 0)
        assert "start of the program" in user.status


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.vvmc", "LOOP:\nMOV [EDI] 2\nJMP LOOP\n"),
        ("a.asmx", "@fn main {\nagain: @jmp again\n}\n"),
        ("a.s", ".globl main\nmain: jmp main\n"),
        ("a.b", "+\n[\n]\n"),
    ],
)
@scenario
async def test_an_endless_loop_can_be_paused_and_quit(tmp_path, name, text):
    async with debugging(write(tmp_path, name, text), SMALL) as user:
        await user.press("c", wait=False)
        await user.until(lambda: "running" in user.status)
        if name == "a.vvmc":
            picture = user.app.query_one("#picture")
            await user.until(
                lambda: any(part.style.color.name == "#00aa00" for part in picture.render_line(0))
            )
        await user.press("c")
        assert "paused" in user.status
        assert "▶" in user.pane("source")
        await user.press("c", wait=False)
        await user.until(lambda: "running" in user.status)
        user.app.simulate_key("q")
        await user.until(lambda: user.app.return_code == 0)


@scenario
async def test_a_crash_is_explained_and_a_restart_reads_the_cure(tmp_path):
    path = write(tmp_path, "a.asmx", "@fn main {\n@mov $8, %eax\n@mov (%rax), %eax\n@nop\n}\n")
    async with debugging(path, SMALL) as user:
        await user.break_at(4)
        await user.press("c")
        assert user.line == 3
        assert "SIGSEGV: nothing is at the address 0x8" in user.status
        path.write_text("@fn main {\n@wrong\n}\n")
        await user.press("r")
        assert "a.asmx:2" in user.status
        path.write_text("@fn main {\n@nop\n}\n")
        await user.press("r", "c")
        assert (user.line, user.session.stop.kind) == (2, "breakpoint")


@scenario
async def test_input_reaches_the_program_and_no_descendant_outlives_it(tmp_path):
    text = """@include libc
@fn main {
  @call getchar()
  @call printf("got %d\\n", %rax)
  @call fork()
  @test %eax, %eax
  @jnz parent
  @call setsid()
  @call pause()
parent:
  @mov %eax, %ebx
  @int3
}
"""
    async with debugging(write(tmp_path, "a.asmx", text), SMALL) as user:
        await user.press("c", wait=False)
        await user.until(lambda: "running" in user.status)
        await user.press("c")
        assert user.line == 3
        await user.answer("i", "A")
        await user.press("c")
        assert "got 65" in user.pane("terminal")
        child = Path(f"/proc/{user.register('rbx')}/cmdline")
        assert os.fsencode(tmp_path) in child.read_bytes()
    assert not child.exists() or child.read_bytes() == b""
