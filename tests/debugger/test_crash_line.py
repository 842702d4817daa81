"""A crash under `asmx FILE`."""

import signal
import subprocess

import pytest

CRASHES = [
    ("@mov %rax, main(%rip)", "SIGSEGV", "read-only"),
    ('@call printf("%s", 5)', "SIGSEGV", "inside libc"),
    ("@call main", "SIGSEGV", "stack overflow"),
    ("@xor %ecx, %ecx; @div %ecx", "SIGFPE", "division by zero"),
    ("@call abort()", "SIGABRT", "aborted"),
    ("@ud2", "SIGILL", "undefined"),
]


@pytest.mark.parametrize(("statement", "name", "words"), CRASHES)
def test_one_line_and_death_by_the_signal(tmp_path, statement, name, words):
    # An endless recursion would print without end.
    greeting = "" if words == "stack overflow" else "hi"
    text = f'@include libc\n@fn main {{ @syscall(1, 1, "{greeting}", {len(greeting)})\n{statement}\n}}\n'
    (tmp_path / "a.asmx").write_text(text)
    done = subprocess.run(["asmx", "a.asmx"], cwd=tmp_path, capture_output=True, text=True, timeout=120)
    assert done.returncode == -signal.Signals[name]
    assert done.stdout == greeting
    [line] = done.stderr.splitlines()
    # The stack may give out in the call, or in making the frame.
    assert line.startswith(("a.asmx:3: ", "a.asmx:2: ") if words == "stack overflow" else "a.asmx:3: ")
    assert name in line
    assert words in line
