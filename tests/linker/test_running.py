"""Running from memory: in place of this process, and inside it."""

import ctypes
import os
import subprocess
import sys
from pathlib import Path

import pytest

from asmx.diagnostics import AsmxError
from asmx.elf.execute import execute
from asmx.elf.linker import LinkOptions
from asmx.elf.loader import load
from tests.support.linking import assembled, checked, compiled, program

REPORTER = r"""
    #include <fcntl.h>
    #include <signal.h>
    #include <stdio.h>
    int main(int argc, char **argv, char **environment) {
        for (int i = 1; i < argc; i++) puts(argv[i]);
        while (*environment) puts(*environment++);
        for (int i = 0; i < 64; i++) if (fcntl(i, F_GETFD) >= 0) printf("open %d\n", i);
        for (int i = 1; i < 32; i++) if (signal(i, SIG_DFL) == SIG_IGN) printf("ignored %d\n", i);
        return 9;
    }
"""
LAUNCHER = """
import sys
from asmx.elf.execute import execute
execute(open(sys.argv[1], "rb").read(), sys.argv[1:])
"""
WITH_LIBC = LinkOptions(libraries=["c", "m"])


def call(loaded, name, result=ctypes.c_long):
    return ctypes.CFUNCTYPE(result)(loaded.address(name))()


def permissions(address):
    for line in Path("/proc/self/maps").read_text().splitlines():
        low, high = (int(number, 16) for number in line.split()[0].split("-"))
        if low <= address < high:
            return line.split()[1]
    return None


@pytest.mark.parametrize("prelude", ["", "trap '' INT;"])
def test_a_program_run_from_memory_sees_what_a_file_would(tmp_path, prelude):
    path = checked(program([compiled(REPORTER)]), tmp_path / "reporter")
    results = []
    for launcher in ([], [sys.executable, "-c", LAUNCHER]):
        command = ["/bin/sh", "-c", prelude + 'exec "$@"', "sh", *launcher, path, "an argument", ""]
        environment = {"PYTHONPATH": os.pathsep.join(sys.path)}
        done = subprocess.run(command, env=environment, capture_output=True, text=True, timeout=60)
        results.append((done.returncode, done.stdout, done.stderr))
    assert results[0][0] == 9
    assert results[0] == results[1]


def test_an_image_that_cannot_run_is_an_error():
    before = os.listdir("/proc/self/fd")
    with pytest.raises(AsmxError, match="cannot run the program"):
        execute(b"not a program", ["name"])
    assert os.listdir("/proc/self/fd") == before


@pytest.mark.parametrize("flag", ["-fPIE", "-fPIC"])
def test_loaded_code_uses_libraries(capfd, flag):
    source = """
        #include <math.h>
        #include <stdio.h>
        static const char *const volatile text = "loaded";
        int (*volatile pointer)(FILE *) = fflush;
        volatile double eight = 8;
        long calls;
        long work(void) {
            fputs(text, stdout);
            pointer(stdout);
            return cbrt(eight) + ++calls + (pointer == fflush);
        }
    """
    loaded = load([compiled(source, "-O1", flag)], WITH_LIBC)
    assert (call(loaded, "work"), call(loaded, "work")) == (4, 5)
    assert ctypes.c_long.from_address(loaded.address("calls")).value == 2
    assert capfd.readouterr().out == "loadedloaded"


def test_an_imported_variable_is_the_real_one():
    loaded = load([assembled(".globl where; where: lea environ(%rip), %rax; ret")], WITH_LIBC)
    assert call(loaded, "where") == ctypes.addressof(ctypes.c_void_p.in_dll(ctypes.CDLL(None), "environ"))


def test_pages_are_protected_and_freed():
    source = (
        ".globl code, table, counter; code: ret; .section .rodata; table: .quad code; .bss; counter: .zero 8"
    )
    loaded = load([assembled(source)], LinkOptions())
    addresses = loaded.addresses
    assert [permissions(addresses[name]) for name in ("code", "table", "counter")] == ["r-xp", "r--p", "rw-p"]
    assert ctypes.c_uint64.from_address(addresses["table"]).value == addresses["code"]
    del loaded
    assert permissions(addresses["code"]) != "r-xp"


def test_constructors_run_and_exit_handlers_do_not_outlive_their_code(capfd):
    source = """
        #include <stdlib.h>
        #include <unistd.h>
        static void handler(void) { write(1, "b", 1); }
        __attribute__((constructor)) static void first(void) { write(1, "a", 1); atexit(handler); }
        __attribute__((destructor)) static void last(void) { write(1, "c", 1); }
    """
    loaded = load([compiled(source)], WITH_LIBC)
    assert capfd.readouterr().out == "a"
    del loaded
    assert capfd.readouterr().out == "bc"


def test_loading_leaves_no_descriptor_open():
    source = assembled("call puts")
    before = set(os.listdir("/proc/self/fd"))
    kept = [load([source], WITH_LIBC) for _ in range(20)]
    assert len({loaded.base for loaded in kept}) == 20
    assert set(os.listdir("/proc/self/fd")) <= before


def test_what_cannot_be_loaded():
    with pytest.raises(AsmxError, match="`missing` is not defined"):
        load([assembled("call missing")], LinkOptions())
    with pytest.raises(AsmxError, match="thread-local"):
        load([compiled("__thread int x; int f(void) { return x; }")], LinkOptions())
