"""The `asmx` and `asmx-as` commands, as a shell sees them."""

import json
import os
import pty
import re
import resource
import select
import signal
import subprocess
import sys

import pytest

import asmx
from asmx.arguments import parse_arguments

GREETER = """
@include "text.asmx"
@fn main(argc: i32, argv: ptr) {
  @syscall(1, 1, &text, len(text))
  @return $argc
}
"""


@pytest.fixture(autouse=True)
def project(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "my files").mkdir()
    (tmp_path / "my files" / "text.asmx").write_text('@section rodata { text: str("hi\\n") }')
    (tmp_path / "my files" / "main.asmx").write_text(GREETER)
    (tmp_path / "wrong.asmx").write_text("@fn main {\n  @mvo $1, %eax\n}\n")
    (tmp_path / "status.asmx").write_text("@fn main { @return STATUS }")


def shell(command, **settings):
    done = subprocess.run(command, shell=True, capture_output=True, text=True, timeout=60, **settings)
    return done.returncode, done.stdout, done.stderr


def test_a_run_has_the_programs_streams_and_status_and_leaves_no_file():
    before = sorted(os.listdir())
    assert shell("asmx 'my files/main' -- --release @b") == (3, "hi\n", "")
    assert sorted(os.listdir()) == before


def test_a_build_is_silent_and_gives_the_same_bytes_each_time(tmp_path):
    assert shell("asmx 'my files/main' --release") == (0, "", "")
    assert shell("asmx 'my files/main' --objname 'my files/a b' -t AMD64 -MD") == (0, "", "")
    assert (tmp_path / "a.out").read_bytes() == (tmp_path / "my files" / "a b").read_bytes()
    assert shell("./a.out") == (1, "hi\n", "")
    rule = (tmp_path / "my files" / "a b.d").read_text()
    assert rule == "my\\ files/a\\ b: my\\ files/main.asmx my\\ files/text.asmx\n"


def test_definitions_and_folders_come_from_a_file_of_arguments(tmp_path):
    (tmp_path / "both.asmx").write_text('@include "text.asmx"\n@include "status.asmx"\n')
    (tmp_path / "arguments").write_bytes(b"\xef\xbb\xbfboth -I 'my files'\r\n# a note\r\n-D STATUS=6*7\r\n")
    assert shell("asmx @arguments") == (42, "", "")
    assert vars(parse_arguments(["--file", "arguments"])) == vars(parse_arguments(["@file", "arguments"]))


def test_an_error_is_located_and_keeps_the_old_output(tmp_path):
    (tmp_path / "old").write_text("precious")
    status, output, errors = shell("asmx wrong -o old")
    assert (status, output, (tmp_path / "old").read_text()) == (1, "", "precious")
    assert errors.splitlines()[:3] == [
        "wrong.asmx:2:4: error: unknown instruction `mvo`",
        "   2 |   @mvo $1, %eax",
        "     |    ^^^",
    ]


@pytest.mark.parametrize(
    ("command", "cause"),
    [
        ("asmx absent", "cannot read `absent.asmx`: No such file"),
        ("asmx notes.txt", "cannot tell what kind of file"),
        ("asmx -v -o absent/out", "cannot write `absent/out`: No such file"),
        ("asmx -v -o wrong.asmx/out", "Not a directory"),
        ("asmx -v -o new/", "Is a directory"),
        ("asmx -v -o /dev/full", "No space left"),
        ("asmx -v >/dev/full", "cannot write to standard output: No space left"),
        ("asmx -v >&-", "cannot write to standard output"),
        ("asmx status -o ./status.asmx", "is also an input"),
        ("ln my*/text.asmx link; asmx 'my files/main' -o link", "is also an input"),
        ("ln -s status.asmx link; asmx status -o link", "is also an input"),
        ("ln status.asmx link; asmx status -o link", "is also an input"),
        ("touch libg.so; asmx status -L . -l g --emit shared -o libg.so", "is also an input"),
        (
            "echo '@fn pub g {}' >g; asmx g --emit shared -o libg.so\n"
            "echo '@include libg' >h; asmx h -L . --emit shared -o libg.so",
            "is also an input",
        ),
        ("echo status -D STATUS >words; asmx @words -o words", "is also an input"),
        ("asmx -D STATUS -o wrong.asmx status.asmx", "would replace `wrong.asmx`"),
        ("asmx status one two", "arguments go after `--`"),
        ("asmx nasm.asm", "NASM's"),
        ("asmx status -D STATUS --emit listing -m arm64", "native x86-64"),
        ("asmx --help >/dev/full", "No space left"),
        ("echo 'MOV EAX 1' >x.vvmc; asmx x.vvmc --emit listing >/dev/full", "No space left"),
    ],
)
def test_trouble_with_files_is_named(command, cause):
    status, _, errors = shell(command)
    assert status == 1
    assert errors.startswith("asmx: error: ")
    assert cause in errors


def test_a_write_that_fails_halfway_loses_nothing(tmp_path):
    (tmp_path / "old").write_text("precious")
    before = sorted(os.listdir())
    status, _, errors = shell(
        "asmx status -D STATUS -o old",
        env=os.environ | {"PYTHONDONTWRITEBYTECODE": "1"},
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (100, 100)),
    )
    assert (status, errors) == (1, "asmx: error: cannot write `old`: File too large\n")
    assert ((tmp_path / "old").read_text(), sorted(os.listdir())) == ("precious", before)


@pytest.mark.parametrize(
    "words",
    [
        "",
        "-r",
        "a --relase",
        "a -m mips",
        "a --verify -o b",
        "a -r -- b",
        "a -MD",
        "a --dump-state",
        "@absent",
        "@/dev/zero",
        "a --verify --time-limit nan",
        "a.vvmc -o b",
        "a.vvmc --emit listing --video b.png",
    ],
)
def test_wrong_usage_exits_with_two(words, capsys):
    with pytest.raises(SystemExit) as caught:
        parse_arguments(words.split())
    assert caught.value.code == 2
    assert capsys.readouterr().err.startswith("usage: asmx")


@pytest.mark.parametrize(("option", "hint"), [("--relase", "`--release`"), ("-c", "`--emit obj`")])
def test_an_unknown_option_gets_a_hint(option, hint, capsys):
    with pytest.raises(SystemExit):
        parse_arguments(["a", option])
    assert hint in capsys.readouterr().err


def test_a_source_needs_no_extension_or_file(tmp_path):
    (tmp_path / "script").write_text("#!/usr/bin/env asmx\n@fn main(argc: i32) { @return $argc }\n")
    assert shell("chmod +x script; ./script -- one two") == (3, "", "")
    assert shell("asmx - -D STATUS=4 <status.asmx") == (4, "", "")
    assert shell("cp status.asmx lib.so.1.asmx; asmx lib.so.1 -D STATUS=5") == (5, "", "")


def test_an_executable_named_like_an_object_gets_a_warning():
    assert "add `--emit obj`" in shell("asmx status -D STATUS -o status.o")[2]
    assert shell("asmx status -D STATUS -o status.o --release") == (0, "", "")


def test_a_file_that_the_shell_opened_is_not_replaced():
    assert shell("echo first >log; asmx --dumpmachine -m x64 -o /dev/stdout >>log; cat log")[1] == (
        "first\nx86_64-linux-gnu\n"
    )


def test_information():
    assert re.fullmatch(r"v\d+\.\d+\.\d+-rev-\d+\.\d+\n", shell("asmx --dumpversion")[1])
    assert shell("asmx --dumpmachine -m arm64")[1] == "aarch64-linux-gnu\n"
    assert "vaddps" in str(json.loads(shell("asmx --export-json-isa x86_64")[1]))
    stages = shell("asmx status -D STATUS -r --profiletime")[2]
    assert re.findall(r"(\w+) +[\d.]+ ms", stages) == ["read", "assemble", "link"]


def test_a_closed_pipe_ends_it_silently():
    reader, writer = os.pipe()
    os.close(reader)
    done = subprocess.run(["asmx", "-v"], stdout=writer, stderr=subprocess.PIPE)
    os.close(writer)
    assert (done.returncode, done.stderr) == (-signal.SIGPIPE, b"")


def test_control_c_ends_it_silently():
    os.mkfifo("slow.asmx")
    process = subprocess.Popen(
        ["asmx", "slow", "-r"],
        stderr=subprocess.PIPE,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    )
    with open("slow.asmx", "w"):  # this returns once it has opened its input
        process.send_signal(signal.SIGINT)
    assert (process.communicate(timeout=60)[1], process.returncode) == (b"", -signal.SIGINT)
    assert not os.path.exists("a.out")


def test_control_c_is_silent_from_the_first_import():
    script = """
import sys
from asmx.cli import main

def interrupt(event, arguments):
    if event == "import" and arguments[0] == "typing":
        raise KeyboardInterrupt

sys.addaudithook(interrupt)
main()
"""
    # Without `site`, which may import anything.
    paths = {"PYTHONPATH": os.path.dirname(os.path.dirname(asmx.__file__))}
    done = subprocess.run([sys.executable, "-S", "-c", script], capture_output=True, env=os.environ | paths)
    assert (done.returncode, done.stderr) == (-signal.SIGINT, b"")


def test_long_work_shows_its_stage_on_a_terminal_and_then_erases_it(tmp_path):
    (tmp_path / "slow_cc").write_text('until [ -e go ]; do sleep 0.1; done; exec cc "$@"')
    terminal, stream = pty.openpty()
    command = ["asmx", "status", "-D", "STATUS", "-r", "--backend", "c"]
    process = subprocess.Popen(command, stderr=stream, env=os.environ | {"CC": "sh slow_cc"})
    shown = b""
    while b"asmx: compile C... " not in shown and select.select([terminal], [], [], 30)[0]:
        shown += os.read(terminal, 1000)
    (tmp_path / "go").touch()
    assert process.wait(60) == 0
    while select.select([terminal], [], [], 0.1)[0]:
        shown += os.read(terminal, 1000)
    os.close(terminal)
    os.close(stream)
    assert b"asmx: compile C... " in shown
    assert shown.endswith(b"\r\x1b[K")


def test_asmx_as_joins_files_and_keeps_their_names_and_lines(tmp_path):
    (tmp_path / 'a "b".txt').write_text(".globl main\nmain: mov $7, %eax\n")
    (tmp_path / "end.s").write_text("ret\n")
    (tmp_path / "wrong.s").write_text("rte\n")
    assert shell("asmx-as a*.txt end.s -o x.o --MD x.d && asmx x.o") == (7, "", "")
    assert (tmp_path / "x.d").read_text() == 'x.o: a\\ "b".txt end.s\n'
    assert shell("cat end.s | asmx-as a*.txt /dev/null - -o y.o && asmx y.o") == (7, "", "")
    assert shell("asmx-as a*.txt wrong.s")[2].startswith("wrong.s:1:1: error: unknown instruction `rte`")


def test_asmx_as_reads_standard_input_and_takes_definitions():
    text = ".globl main\nmain: mov $STATUS, %eax\nret\n"
    assert shell("asmx-as --64 --defsym STATUS=5 -o x.o", input=text) == (0, "", "")
    assert shell("asmx x.o") == (5, "", "")
