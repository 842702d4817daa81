"""The debugger and the bytecode machine."""

import asyncio
import time
from statistics import median

from asmx.debugger import load_core
from asmx.options import Options
from asmx.vvm.assembler import assemble
from asmx.vvm.machine import Machine
from benchmarks.harness import Bench, Cost, Failure, allowance, asmx, call, command, write
from tests.support.debugging import debugging

LOOP = "@fn main {{\n@mov ${}, %ecx\nagain:\n@imul %rcx, %rax\n@dec %ecx\n@jnz again\n}}\n"
BYTECODE = "AGAIN:\nMOV EAX EDI\nADD EAX CL\nMOV [EAX] CL\nPUSH ECX\nPOP EBX\nINC ECX\nCMP ECX 0\nJMP AGAIN\n"


def _continue_to_the_end() -> Cost:
    core = load_core(["loop.asmx"], Options(), [])
    core.start()
    start = time.perf_counter()
    stop = core.resume()
    seconds = time.perf_counter() - start
    core.close()
    if stop.message != "the program exited with 0":
        raise Failure(stop.message)
    return Cost(seconds, seconds)


async def _step(lines: int) -> Cost:
    """From the key until the new screen has been rendered: the median of 40 steps."""
    function = "@fn f{} {{\n" + "  @add $3, %rax\n  @xor %rax, %rcx\n" * 49 + "}}\n"
    count = lines // 100
    text = "".join(map(function.format, range(count))) + f"@fn main {{ @call f{count // 2} }}\n"
    async with debugging(write("long.asmx", text)) as user:
        costs = []
        for _ in range(40):
            before = user.session.state
            wall, cpu = time.perf_counter(), time.process_time()
            user.app.simulate_key("s")
            await user.until(lambda before=before: user.session.state is not before and not user.app.waiting)
            await user.app.screen.wait_for_refresh()
            costs.append((time.perf_counter() - wall, time.process_time() - cpu))
    return Cost(*map(median, zip(*costs, strict=True)))


def _run_bytecode(steps: int) -> None:
    machine = Machine(assemble(BYTECODE).code)
    machine.run(steps)
    if machine.steps != steps:
        raise Failure(machine.failure)


def run(bench: Bench) -> None:
    asmx(write("loop.asmx", LOOP.format(bench.size(500_000_000))), "--release", "-o", "loop")()
    bench.compare("`c` through a native loop", _continue_to_the_end, "alone", command("./loop"), 1.1)
    lines = bench.size(100_000)
    bench.row(
        f"a step and its redraw, {lines:,} lines", asyncio.run(_step(lines)), "50 ms", allowance(0.05), 1
    )
    steps = bench.size(2_000_000)
    [cost] = bench.best(call(lambda: _run_bytecode(steps)))
    bench.row(f"bytecode machine, {steps:,} instructions", cost, "2 M/s", allowance(steps / 2e6), 1)
