"""The child process of `oracles`: reads lines of assembly, and prints each one's bytes in hex, or `-`.

Keystone and LLVM both exit, crash or hang on some bad lines. So a forked worker does the work,
and when it dies its line counts as refused and a new one goes on from the next.
"""

import io
import os
import resource
import signal
import sys
from collections.abc import Callable

Assembler = Callable[[str], bytes | None]
SECONDS_PER_LINE = 10


def keystone_assembler(intel: bool) -> Assembler:
    import keystone

    # Setting `syntax` would make the radix 16, so a directive chooses it.
    engine = keystone.Ks(keystone.KS_ARCH_X86, keystone.KS_MODE_64)

    def assemble(line: str) -> bytes | None:
        try:
            code: bytes | None = engine.asm(line if intel else ".att_syntax\n" + line, as_bytes=True)[0]
        except keystone.KsError:
            return None
        return code

    return assemble


def llvm_assembler(intel: bool) -> Assembler:
    from elftools.elf.elffile import ELFFile
    from llvmlite import binding

    binding.initialize_all_targets()
    binding.initialize_all_asmprinters()
    binding.initialize_native_asmparser()
    machine = binding.Target.from_triple("x86_64-linux-gnu").create_target_machine(codemodel="small")

    def assemble(line: str) -> bytes | None:
        text = ".intel_syntax noprefix\n" + line if intel else line
        escaped = "".join(f"\\{byte:02X}" for byte in text.encode())
        image = machine.emit_object(binding.parse_assembly(f'module asm "{escaped}"'))
        code: bytes = ELFFile(io.BytesIO(image)).get_section_by_name(".text").data()
        return code

    return assemble


def answer_until_death(assemble: Assembler, lines: list[str]) -> list[str]:
    reader, writer = os.pipe()
    worker = os.fork()
    if worker == 0:
        try:
            quiet = os.open(os.devnull, os.O_WRONLY)
            os.dup2(quiet, 1)
            os.dup2(quiet, 2)
            for line in lines:
                signal.alarm(SECONDS_PER_LINE)
                os.write(writer, ((assemble(line) or b"").hex() or "-").encode() + b"\n")
        finally:
            os._exit(0)
    os.close(writer)
    with open(reader) as pipe:
        answers = pipe.read().split()
    os.waitpid(worker, 0)
    return answers


def main() -> None:
    oracle, syntax = sys.argv[1:]
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    assemble = {"keystone": keystone_assembler, "llvm": llvm_assembler}[oracle](syntax == "intel")
    lines = sys.stdin.buffer.read().decode().split("\n")
    answers: list[str] = []
    while len(answers) < len(lines):
        answers += answer_until_death(assemble, lines[len(answers) :])
        if len(answers) < len(lines):
            answers.append("-")
    print("\n".join(answers))


if __name__ == "__main__":
    main()
