"""What is not arithmetic: data, calls, threads, signals and names, on each way to run a module."""

import signal
import subprocess
import sys

import pytest

from asmx.backends import c
from asmx.backends.c.build import build
from asmx.backends.llvm.native import compile_object
from asmx.diagnostics import AsmxError
from asmx.ir.portable import Builder, Module, Relocation, Signature, ops, optimize
from asmx.ir.portable.model import INTERNAL, WIN64, C
from asmx.ir.portable.types import F64, I8, I32, I64, vector
from asmx.ir.portable.verifier import verify
from tests.support.hosted_runs import WAYS, run
from tests.support.linking import tool
from tests.support.own_backend import finish

AWKWARD_NAMES = [
    "int", "memcpy", "strlen", "abs", "u64", "linux", "a.b", "llvm.x", ".data", "_0",
    "_Bool", "_LP64", "_IO_x", "9", "", "é", '"*/\\', "__asm__",
]  # fmt: skip


class Program:
    """Collects checks in `main`; each prints a number, which must be the one given."""

    def __init__(self):
        self.module = Module("odd */ ??/ name\udcff\\")
        self.b = self.function("main", [I32, I64], [I32], exported=True)
        self.expected = []

    def function(self, name, parameters, results, convention=C, exported=False, variadic=False):
        return Builder(
            self.module.add_function(name, Signature(parameters, results, convention, variadic), exported)
        )

    def text(self, text):
        return self.module.add_data("text", len(text) + 1, text, writable=False)

    def libc(self, b, name, args, results=(), **traits):
        signature = Signature([arg.type for arg in args], list(results), C, **traits)
        return b.call(self.module.imported(name), args, signature)

    def show(self, b, value):
        format = b.address(self.text(b"%.1f\n" if value.type is F64 else b"%ld\n"))
        value = value if value.type is F64 else b.sext(value, I64)
        b.call(self.module.imported("printf"), [format, value], Signature([I64], [I32], C, variadic=True))

    def check(self, value, expected):
        self.show(self.b, value)
        self.expected.append(str(expected))

    def word(self, number):
        return self.b.const(I64, number)

    def finish(self):
        finish(self.b, self.b.const(I32, 7))
        verify(self.module)
        optimize(self.module)
        verify(self.module)
        return self.module


def add_data(p):
    b, module = p.b, p.module
    contents = b'??/\\\x000\x00\x00\xff"\n*/'
    strings = module.add_data("strings", 100_000, contents, alignment=64)
    table = module.add_data("table", 29, b"\1", writable=False)
    inner = module.add_alias("inner", strings, 5, 2, exported=True)
    table.relocations = [
        Relocation(1, inner, 3),
        Relocation(9, strings, 1, 4, table),
        Relocation(21, table, -1),
    ]
    for at, byte in enumerate(contents + b"\0"):
        p.check(b.zext(b.load(I8, b.address(strings, at)), I64), byte)
    p.check(b.and_(b.address(strings), 63), 0)
    p.check(b.load(I8, b.load(I64, b.address(table, 1))), -1)
    p.check(b.load(I8, b.add(b.address(table), b.sext(b.load(I32, b.address(table, 9)), I64))), ord("?"))
    p.check(b.sub(b.load(I64, b.address(table, 21)), b.address(table)), -1)
    b.store(b.address(inner, 90_000), p.word(-5))
    p.check(b.load(I64, b.address(strings, 90_005), volatile=True), -5)


def add_names(p):
    for number, name in enumerate(AWKWARD_NAMES):
        f = p.function(name, [I64], [I64], exported=name in ("int", "abs", "a.b", "llvm.x"))
        data = p.module.add_data(name, 8, bytes([number]))
        variable = f.variable(I64, name)
        f.set(
            variable, f.add(f.function.parameters[0], f.load(I64, f.address(p.module.add_alias(name, data))))
        )
        p.check(
            *p.b.call(finish(f, f.mul(f.get(variable), f.get(variable))), [p.word(-20)]), (number - 20) ** 2
        )


def add_calls(p):
    b = p.b
    quotient, remainder = p.libc(b, "ldiv", [p.word(47), p.word(10)], [I64, I64])
    p.check(b.add(b.mul(quotient, 100), remainder), 407)
    p.check(*p.libc(b, "ldiv", [p.word(47), p.word(10)], [I64]), 4)
    for convention in (C, WIN64):
        f = p.function("sixth", [I64, F64, I64, I64, I64, I64], [F64], convention)
        args = f.function.parameters
        callee = finish(f, f.binary(ops.FADD, args[1], f.convert(ops.INT_TO_FLOAT, args[5], F64)))
        pointer = p.module.add_data("pointer", 8)
        pointer.relocations.append(Relocation(0, callee))
        given = [p.word(0), b.const_float(F64, 0.5), *map(p.word, range(4))]
        p.check(*b.call(b.load(I64, b.address(pointer), volatile=True), given, callee.signature), 3.5)

    f = p.function("variadic", [I64] * 8 + [F64] * 8, [I64], variadic=True)
    callee = finish(f, f.load(I64, f.add(f.stack_arguments(), 8)))
    p.check(*b.call(callee, [p.word(0)] * 8 + [b.const(F64, 0)] * 8 + [p.word(11), p.word(22)]), 22)

    f = p.function("pair", [I64], [I64, F64])
    mixed = finish(f, f.function.parameters[0], f.const_float(F64, 1.5))
    for result, expected in zip(b.call(mixed, [p.word(3)]), [3, 1.5], strict=True):
        p.check(result, expected)


def add_setjmp(p):
    f = p.function("jumps", [I64], [I64], INTERNAL)
    buffer, kept = f.slot(512), f.mul(f.function.parameters[0], 3)
    first, second = f.new_block(), f.new_block()
    [code] = p.libc(f, "_setjmp", [buffer], [I32], returns_twice=True)
    f.branch(f.eq(code, 0), first, second)
    f.switch_to(first)
    p.libc(f, "longjmp", [buffer, f.const(I32, 5)])
    f.unreachable()
    f.switch_to(second)
    p.check(
        *p.b.call(finish(f, f.add(kept, f.zext(code, I64))), [p.b.zext(p.b.function.parameters[0], I64)]), 8
    )


def add_threads(p):
    b, module = p.b, p.module
    own, shared = module.add_data("own", 8, b"\x09"), module.add_data("shared", 32)
    own.thread_local = True
    f = p.function("worker", [I64], [I64])
    f.atomic(ops.ATOMIC_ADD, f.address(shared), f.load(I64, f.address(own)))
    f.fence(ops.LIGHT_FENCE)
    thread = b.slot(8)
    b.store(b.address(own), p.word(1))
    p.libc(b, "pthread_create", [thread, p.word(0), b.address(finish(f, f.const(I64, 0))), p.word(0)])
    p.libc(b, "pthread_join", [b.load(I64, thread), p.word(0)])
    b.fence()
    p.check(b.load(I64, b.address(own)), 1)
    p.check(b.atomic(ops.ATOMIC_SWAP, b.address(shared), b.const(I8, 4)), 9)
    p.check(b.compare_swap(b.address(shared), b.const(I32, 5), b.const(I32, 6)), 4)
    pair = vector(I64, 2)
    b.compare_swap(b.address(shared), b.const_lanes(pair, [4, 0]), b.const_lanes(pair, [2, 3]))
    p.check(b.extract(b.compare_swap(b.address(shared), b.const(pair, 0), b.const(pair, 0)), 1), 3)


def add_system(p):
    b = p.b
    [errno] = p.libc(b, "__errno_location", [], [I64])
    b.store(errno, b.const(I32, 77))
    closed = b.syscall(b.select(b.on_aarch64(), p.word(57), 3), [p.word(-1)])
    kept = b.load(I32, errno)
    p.check(closed, -9)
    p.check(kept, 77)
    b.trap_if(b.eq(b.function.parameters[0], 2), ops.SIGFPE)
    for number in range(4):
        f = p.function("hook", [], [])
        p.show(f, f.const(I64, 100 + number))
        (p.module.constructors if number < 2 else p.module.destructors).append(finish(f))
    p.expected = ["100", "101", *p.expected, "102", "103"]


def everything():
    p = Program()
    for add in (add_data, add_names, add_calls, add_setjmp, add_threads, add_system):
        add(p)
    return p.finish(), p.expected


@pytest.mark.parametrize("way", WAYS)
def test_everything(way, tmp_path):
    module, expected = everything()
    finished = run(module, way, tmp_path)
    assert (finished.returncode, finished.stderr, finished.stdout.decode().split()) == (7, b"", expected)


def test_llvm_runs_in_this_process_with_arguments():
    script = f"""
import runpy, sys
from asmx.backends.llvm.running import run
sys.path[:] = {sys.path!r}
run(runpy.run_path({__file__!r})["everything"]()[0], sys.argv[1:])
"""
    command = [sys.executable, "-c", script, "name"]
    finished = subprocess.run(command, capture_output=True, text=True, timeout=60)
    assert (finished.returncode, finished.stdout.split()) == (7, everything()[1])


@pytest.mark.parametrize("way", ["gcc", "llvm", "llvm-aarch64"])
def test_a_trap_runs_the_handler_and_then_kills(way, tmp_path):
    p = Program()
    f = p.function("handler", [I32], [])
    p.libc(f, "write", [f.const(I32, 1), f.address(p.text(b"caught")), f.const(I64, 6)])
    p.libc(p.b, "signal", [p.b.const(I32, ops.SIGFPE), p.b.address(finish(f))])
    p.b.trap_if(p.b.eq(p.b.function.parameters[0], 1), ops.SIGFPE)
    finished = run(p.finish(), way, tmp_path)
    assert (finished.returncode, finished.stdout) == (-signal.SIGFPE, b"caught")


@pytest.mark.parametrize("way", ["clang", "llvm"])
def test_a_store_to_null_faults(way, tmp_path):
    p = Program()
    p.b.store(p.word(0), p.word(1))
    assert run(p.finish(), way, tmp_path).returncode == -signal.SIGSEGV


@pytest.mark.parametrize("way", ["gcc", "llvm"])
def test_a_missing_weak_import_is_null(way, tmp_path):
    p = Program()
    missing = p.module.imported("defined_nowhere")
    missing.weak = True
    p.check(p.b.select(p.b.eq(p.b.address(missing), 0), p.word(1), 2), 1)
    assert run(p.finish(), way, tmp_path).stdout == b"1\n"


@pytest.mark.parametrize("compiler", ["gcc", "clang", "llvm"])
def test_c_code_sees_exports_in_the_middle_of_data(compiler, tmp_path, monkeypatch):
    p = Program()
    p.b.function.name = "sum"
    data = p.module.add_data("data", 64, bytes(range(64)))
    zeros = p.module.add_data("zeros", 64)
    for name, target, offset in [
        ("low", data, 3),
        ("high", data, 40),
        ("also", data, 40),
        ("zero", zeros, 9),
    ]:
        p.module.add_alias(name, target, offset, 1, exported=True)
    p.check(p.b.add(p.b.load(I8, p.b.address(data, 40)), p.b.load(I8, p.b.address(zeros, 9))), 12)
    p.module.add_alias("other_name", p.b.function, exported=True)
    monkeypatch.setenv("CC", f"{compiler} -Wall -Wextra -Werror")
    module = p.finish()
    (tmp_path / "m.o").write_bytes(
        compile_object(module, "x86_64") if compiler == "llvm" else build(module, "obj")
    )
    user = """
        extern char low[], high[], also[], zero[];
        int other_name(int, long);
        int main(void) { high[0] = 5; zero[0] = 7; other_name(0, 0); return *low + *also + (high - low); }
    """
    tool("gcc", tmp_path / "m.o", "-x", "c", "-", "-o", tmp_path / "user", text=user)
    finished = subprocess.run([tmp_path / "user"], capture_output=True)
    assert (finished.returncode, finished.stdout) == (3 + 5 + 37, b"12\n")


def test_source_lines_are_safe_comments(tmp_path):
    p = Program()
    lines = [b"one */ /* two", b"trigraph ??/", b"backslash \\", b"*\\", b"/ \xff\x00\x1b \xe2\x80\xae"]
    source = p.module.sources.add("x.asmx", b"\n".join(lines))
    for number, line in enumerate(lines):
        p.b.position = source.base + source.text.index(line)
        p.check(p.word(number), number)
    module = p.finish()
    assert "/* 3: backslash \\ */" in c.render(module)
    assert run(module, "gcc", tmp_path).stdout.decode().split() == p.expected


@pytest.mark.parametrize(
    ("compiler", "message"), [("no-such-cc", "cannot run"), ("'", "cannot run"), ("false", "failed")]
)
def test_a_bad_compiler_is_an_error(compiler, message, monkeypatch):
    monkeypatch.setenv("CC", compiler)
    with pytest.raises(AsmxError, match=message):
        build(Program().finish())
