"""The Python API, in this process: `assemble` beside Keystone, on instructions of libc, and `jit`."""

import random
import re
import subprocess
from contextlib import suppress

import keystone

import asmx
from benchmarks.harness import Bench, allowance, call

INSTRUCTIONS = 20_000
SYNTAXES = {"att": keystone.KS_OPT_SYNTAX_ATT, "intel": keystone.KS_OPT_SYNTAX_INTEL}
# Branches are left out, since objdump writes their targets as neither assembler reads them.
LINE = re.compile(r"^ *[0-9a-f]+:\t([^<\n]+?) *(?:#.*)?$", re.MULTILINE)
KERNEL = """
@fn pub total(values: ptr, count: i64) -> i64 {
  @xor %eax, %eax
again:
  @add -8(%rdi, %rsi, 8), %rax
  @dec %rsi
  @jnz again
}
"""


def _instructions(syntax: str, count: int, peer: keystone.Ks) -> list[str]:
    """A random sample of those that Keystone takes."""
    libc = subprocess.check_output(["gcc", "-print-file-name=libc.so.6"], text=True).strip()
    options = ["-d", "-w", "--no-show-raw-insn", "-j", ".text", "-M", syntax]
    listing = subprocess.check_output(["objdump", *options, libc], text=True)
    taken = []
    for line in random.Random(1).sample(LINE.findall(listing), count):
        with suppress(keystone.KsError):
            if peer.asm(line)[0]:
                taken.append(" ".join(line.split()))
    return taken


def _assembling(bench: Bench, syntax: str) -> None:
    peer = keystone.Ks(keystone.KS_ARCH_X86, keystone.KS_MODE_64)
    peer.syntax = SYNTAXES[syntax]
    lines = _instructions(syntax, bench.size(INSTRUCTIONS), peer)
    text = "\n".join(lines)
    ours = call(lambda: [asmx.assemble(line, syntax) for line in lines], len(lines))
    theirs = call(lambda: [peer.asm(line, as_bytes=True) for line in lines], len(lines))
    bench.row(f"assemble, {syntax}, per call, first pass", ours(), "Keystone", theirs(), 0.5)
    bench.compare(f"assemble, {syntax}, per call, later passes", ours, "Keystone", theirs, 0.5)
    ours, theirs = call(lambda: asmx.assemble(text, syntax)), call(lambda: peer.asm(text, as_bytes=True))
    bench.compare(f"assemble, {syntax}, {len(lines):,} in one batch, warm", ours, "Keystone", theirs, 0.5)


def run(bench: Bench) -> None:
    for syntax in SYNTAXES:
        _assembling(bench, syntax)
    asmx.jit(KERNEL)
    [cost] = bench.best(call(lambda: asmx.jit(KERNEL)))
    bench.row("jit of a small kernel, warm", cost, "5 ms", allowance(0.005), 1)
