"""Programs of jumps, alignments and filler, built twice: as rows for us, and as text for GNU as."""

import random

from asmx.backends.x86_64.assembler import assemble
from asmx.ir.names import Names
from asmx.ir.program import ALIGN, ALLOCATED, EXECUTABLE, FILL, Program, Section
from asmx.ir.sources import Sources
from asmx.ir.symbols import TEMPORARY, UNTYPED
from asmx.isa.instruction import Instruction, Memory
from tests.support.object_comparison import gas_object, section_bytes


class JumpProgram:
    """Each section is a case of its own, so that one run of GNU as judges many."""

    def __init__(self) -> None:
        self.program = Program("jumps", Sources(), Names())
        self.lines: list[str] = []
        self.outside = self.program.symbols.add_named("outside", UNTYPED, 0)

    def text(self) -> str:
        return "\n".join(self.lines) + "\n"

    def start_section(self) -> None:
        name = f".text.{len(self.program.sections)}"
        self.program.switch_section(self.program.add_section(Section(name, ALLOCATED | EXECUTABLE)))
        self.lines.append(f'.section {name},"ax"')

    def new_labels(self, count: int) -> list[int]:
        return [self.program.symbols.add(0, TEMPORARY, 0) for _ in range(count)]

    def label(self, symbol: int) -> None:
        self.program.add_label(symbol)
        self.lines.append(f".L{symbol}:")

    def jump(self, mnemonic: str, symbol: int, addend: int = 0) -> None:
        self.program.add_instruction(Instruction(mnemonic, [Memory(None, addend, symbol)]))
        self.lines.append(f"{mnemonic} {'outside' if symbol == self.outside else f'.L{symbol}'}{addend:+}")

    def skip(self, count: int) -> None:
        self.program.add_numbers(FILL, [count, 0xCC], size=1)
        self.lines.append(f".fill {count},1,0xcc")

    def align(self, power: int, most: int = 0) -> None:
        self.program.add_numbers(ALIGN, [1 << power, -1, most])
        self.lines.append(f".p2align {power},,{most}")

    def add_random(self, rng: random.Random, length: int) -> None:
        """Most targets are about as far away as a short jump reaches."""
        self.start_section()
        self.skip(200)  # no target lies before the section
        labels = self.new_labels(length)
        filler = rng.choice([2, 10, 30, 60])
        alignments = rng.choice([0, 0.05, 0.3])
        span = 260 // (filler + 5)
        for number, label in enumerate(labels):
            self.label(label)
            self.skip(rng.randrange(filler))
            target = labels[min(max(number + rng.randint(-span, span), 0), length - 1)]
            addend = rng.choice([0] * 40 + [1, -3, 200, -200])
            self.jump(rng.choice(["jmp", "jne"]), self.outside if rng.random() < 0.02 else target, addend)
            if rng.random() < alignments:
                self.align(
                    *rng.choice([(4, 10), (3, 0), (4, 0), (1, 0), (5, 7), (2, 1), (rng.randrange(9), 0)])
                )

    def add_chain(self, length: int, forwards: bool, rng: random.Random | None = None) -> None:
        """Each jump reaches its target until its neighbour grows. `rng` adds small alignments."""
        self.start_section()
        labels = self.new_labels(length + 2)
        if not forwards:
            self.label(labels[0])
            self.skip(200)
        for number in range(length):
            if forwards:
                self.jump("jmp", labels[number + 1])
                self.label(labels[number])
            else:
                self.label(labels[number + 1])
                self.jump("jmp", labels[number])
            self.skip(124)
            if rng and rng.random() < 0.3:
                self.align(1)
        self.skip(200)
        self.label(labels[length if forwards else length + 1])
        for _ in range(20 if rng else 0):
            self.align(4, 10)
            self.jump("jne", labels[length if forwards else length + 1])
            self.skip(5)


def differing_sections(jumps: JumpProgram) -> list[str]:
    expected = section_bytes(gas_object(jumps.text()))
    sections = assemble(jumps.program).object.sections[1:]
    return [section.name for section in sections if section.data != expected[section.name]]
