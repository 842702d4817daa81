"""Programs that read records, run the case that each names on it, and write it back."""

import subprocess
from pathlib import Path

from asmx.ir.portable import Builder, Module, Relocation, Signature, Value
from asmx.ir.portable.model import C
from asmx.ir.portable.passes import optimize
from asmx.ir.portable.types import I64
from asmx.ir.portable.verifier import verify
from asmx.isa.matcher import match
from asmx.isa.registers import Register, general
from asmx.lift import flags, meanings, nans
from asmx.lift.effects import effects
from asmx.lift.helpers import Helpers
from asmx.lift.locations import FLAG_LOCATIONS, LOCATION_COUNT, UPPER_LOCATIONS, XMM_LOCATIONS
from asmx.lift.state import State, location_type
from tests.support.processor import states
from tests.support.processor.backends import COMPILERS, Backend
from tests.support.processor.cases import Case, code_of
from tests.support.processor.states import BASE, FLAGS, GENERAL, SIZE, VECTORS

_POSITIONS = [*flags.POSITIONS, flags.DIRECTION_POSITION]
_DRIVER = f"""
#include <setjmp.h>
#include <signal.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>
extern void (*cases[])(void);
static sigjmp_buf back;
static char signal_stack[1 << 16];
static void caught(int signal) {{ siglongjmp(back, signal); }}
int main(void) {{
    long *record = mmap((void *){BASE}, 4096, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (record != (long *){BASE}) return 1;
    sigaltstack(&(stack_t){{.ss_sp = signal_stack, .ss_size = sizeof signal_stack}}, 0);
    struct sigaction action = {{.sa_handler = caught, .sa_flags = SA_ONSTACK | SA_NODEFER}};
    for (int signal = SIGILL; signal <= SIGSEGV; signal++) sigaction(signal, &action, 0);
#ifdef SYS_arch_prctl
    syscall(SYS_arch_prctl, 0x1001 /* ARCH_SET_GS */, {states.GS_BASE});
#endif
    static char input[1 << 16], output[1 << 16];
    setvbuf(stdin, input, _IOFBF, sizeof input);
    setvbuf(stdout, output, _IOFBF, sizeof output);
    while (fread(record, {SIZE}, 1, stdin)) {{
        int signal = sigsetjmp(back, 0);
        if (!signal) cases[record[{states.CASE // 8}]]();
        record[{states.SIGNAL // 8}] = signal;
        fwrite(record, {SIZE}, 1, stdout);
    }}
}}
"""


def _run(machine: str, part: Path, cases: list[Case]) -> list[bytes]:
    driver, program = part.with_name("driver.c"), part.with_suffix("")
    driver.write_text(_DRIVER)
    emulator = ["qemu-aarch64"] if machine == "aarch64" else []
    linking = "-static" if emulator else "-pie"
    subprocess.run([COMPILERS[machine], linking, driver, part, "-lm", "-o", program], check=True)
    records = b"".join(
        state[: states.CASE] + number.to_bytes(8, "little") + state[states.SIGNAL :]
        for number, case in enumerate(cases)
        for state in case.states
    )
    output = subprocess.run(
        [*emulator, program], input=records, stdout=subprocess.PIPE, check=True, timeout=300
    ).stdout
    assert len(output) == len(records)
    return [output[start : start + SIZE] for start in range(0, len(output), SIZE)]


def run_natively(cases: list[Case], directory: Path) -> list[bytes]:
    """Gives the record after each state of each case."""
    places = [("mov", f"%{general(number).name}", BASE + GENERAL + 8 * number) for number in range(16)]
    places += [("vmovdqu", f"%ymm{number}", BASE + VECTORS + 32 * number) for number in range(16)]
    saved = ["%rbx", "%rbp", "%r12", "%r13", "%r14", "%r15"]
    lines = [
        "load_state:", *(f"push {name}" for name in saved), "mov %rsp, stack(%rip)", "mov %rax, code(%rip)",
        f"pushq {BASE + FLAGS}", "popf", *(f"{move} {address}, {name}" for move, name, address in places),
        "jmp *code(%rip)",
        "store_state:", *(f"{move} {name}, {address}" for move, name, address in places),
        "mov stack(%rip), %rsp", "pushf", f"popq {BASE + FLAGS}", f"push ${states.FIXED_FLAGS}", "popf",
        *(f"pop {name}" for name in reversed(saved)), "vzeroupper", "ret",
    ]  # fmt: skip
    for number, case in enumerate(cases):
        code = ",".join(map(str, b"".join(map(code_of, case.instructions)) * case.rounds))
        lines.append(f"case{number}: lea 1f(%rip), %rax; jmp load_state; 1: .byte {code}; jmp store_state")
    lines += [".data", "stack: .quad 0", "code: .quad 0", ".globl cases", "cases:"]
    lines += [f".quad case{number}" for number in range(len(cases))]
    source = directory / "native.s"
    source.write_text("\n".join([*lines, '.section .note.GNU-stack, ""', ""]))
    return _run("x86_64", source, cases)


def run_lifted(cases: list[Case], backend: Backend, directory: Path) -> list[bytes]:
    path = directory / "lifted.o"
    backend.write_object(lifted_module(cases), path)
    return _run(backend.machine, path, cases)


def lifted_module(cases: list[Case]) -> Module:
    module = Module("cases")
    helpers = Helpers(module)
    table = module.add_data("cases", 8 * len(cases))
    table.exported = True
    for number, case in enumerate(cases):
        function = module.add_function(f"case{number}", Signature([], [], C))
        _lift(_TestState(Builder(function), helpers), case)
        table.relocations.append(Relocation(8 * number, function))
    optimize(module)
    nans.settle(module)
    verify(module)
    return module


class _TestState(State):
    def segment_base(self, segment: Register) -> Value:
        return self.b.const(I64, states.GS_BASE)


def _place(b: Builder, location: int) -> Value:
    if location < XMM_LOCATIONS:
        return b.const(I64, BASE + GENERAL + 8 * location)
    return b.const(I64, BASE + VECTORS + 32 * (location % 16) + (16 if location >= UPPER_LOCATIONS else 0))


def _lift(state: State, case: Case) -> None:
    """Only the locations that `effects` names are loaded and stored, which tests it too."""
    b, matches = state.b, [match(instruction) for instruction in case.instructions]
    reads = writes = 0
    for each in map(effects, matches):
        reads |= (each.reads | each.keeps) & ~writes
        writes |= each.writes
    flags_place = b.const(I64, BASE + FLAGS)
    packed = b.load(I64, flags_place)
    for location in _locations(reads):
        if location < FLAG_LOCATIONS:
            state.set(location, b.load(location_type(location), _place(b, location)))
        else:
            state.set(location, flags.bit(b, packed, _POSITIONS[location - FLAG_LOCATIONS]))
    rounds, loop, done = b.variable(I64, "rounds"), b.new_block("loop"), b.new_block("done")
    if case.rounds > 1:
        # A count that the compiler cannot know keeps the loop a loop. The record's signal is still 0.
        b.set(rounds, b.load(I64, b.const(I64, BASE + states.SIGNAL)))
        b.jump(loop)
        state.switch_to(loop)
    for index, found in enumerate(matches):
        if index in case.cuts:
            following = b.new_block()
            b.jump(following)
            state.switch_to(following, sealed=index % 2 == 0)
        meanings.apply(state, found)
    if case.rounds > 1:
        b.set(rounds, b.add(b.get(rounds), 1))
        b.branch(b.ne(b.get(rounds), case.rounds), loop, done)
        state.switch_to(done, sealed=True)
    for location in _locations(writes):
        if location < FLAG_LOCATIONS:
            b.store(_place(b, location), state.get(location))
        else:
            position = _POSITIONS[location - FLAG_LOCATIONS]
            packed = b.or_(
                b.and_(packed, ~(1 << position)), b.shl(b.zext(state.get(location), I64), position)
            )
    if writes >> FLAG_LOCATIONS:
        b.store(flags_place, packed)
    b.return_([])
    state.finish()


def _locations(mask: int) -> list[int]:
    return [location for location in range(LOCATION_COUNT) if mask >> location & 1]
