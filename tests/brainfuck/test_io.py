"""Buffering, failing streams, and programs that never end."""

import os
import pty
import select
import subprocess
from contextlib import contextmanager

import pytest

from tests.support.brainfuck import OFF_LEFT, Case, Outcome, command_for, compile_and_run


@contextmanager
def running(command, stdout=subprocess.PIPE):
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=stdout, bufsize=0) as process:
        try:
            yield process
        finally:
            process.kill()


def read_soon(file):
    assert select.select([file], [], [], 30)[0], "nothing was flushed"
    return os.read(file, 100)


@pytest.mark.parametrize("way", ["own", "own-aarch64"])
def test_binary_data_larger_than_the_buffers_is_kept_on_failure(way, tmp_path):
    data = bytes(range(256)) * 600
    case = Case(",[,..,]<.", b"".join([bytes([1, byte]) for byte in data]), eof="0")
    doubled = b"".join([bytes([byte, byte]) for byte in data])
    assert compile_and_run(case, way, tmp_path) == Outcome(doubled, OFF_LEFT, 1)


def test_output_larger_than_the_buffer_without_a_read(tmp_path):
    case = Case("++[>-[>-[.-]<-]<-]")
    assert compile_and_run(case, "own", tmp_path) == Outcome(bytes(range(255, 0, -1)) * 510)


@pytest.mark.parametrize("way", ["own", "own-aarch64"])
def test_a_terminal_sees_each_line(way, tmp_path):
    screen, terminal = pty.openpty()
    with running(command_for(Case("+" * 10 + ".[]"), way, tmp_path), terminal):
        assert read_soon(screen).endswith(b"\n")
    os.close(screen)
    os.close(terminal)


@pytest.mark.parametrize("way", ["own", "own-aarch64", "llvm", "gcc", "clang"])
def test_a_prompt_is_flushed_and_endless_loops_stay_endless(way, tmp_path):
    loops = ["[]", "[-->>>>+<<<<]", "[>>>>+<<<<]", "[[-]+]"]
    command = command_for(Case("+." + ",>" * 4 + "<<<<" + ">".join(loops)), way, tmp_path)
    for index in range(len(loops)):
        with running(command) as process:
            assert read_soon(process.stdout.fileno()) == b"\1"
            process.stdin.write(bytes([cell == index for cell in range(len(loops))]))
            with pytest.raises(subprocess.TimeoutExpired):
                process.wait(0.03)


def test_a_full_disk(tmp_path):
    with open("/dev/full", "wb") as full:
        done = subprocess.run(command_for(Case("."), "own", tmp_path), stdout=full, stderr=subprocess.PIPE)
    assert (done.returncode, done.stderr) == (1, b"error: cannot write to standard output\n")


def test_unreadable_input(tmp_path):
    with open(tmp_path / "write-only", "wb") as file:
        done = subprocess.run(command_for(Case("+.,."), "own", tmp_path), stdin=file, capture_output=True)
    assert (done.returncode, done.stdout, done.stderr) == (1, b"\1", b"error: cannot read standard input\n")
