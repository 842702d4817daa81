"""Random programs of many functions and blocks that follow no convention, and print their final state.

Addresses differ from run to run, so only %r15 ever holds one, and it is cleared after each use. A counter
in memory bounds the loops and the recursion.
"""

import random

_REGISTERS = [
    *[(f"r{n}x", f"e{n}x", f"{n}x", f"{n}l") for n in "acdb"],
    *[(f"r{n}", f"e{n}", n, f"{n}l") for n in ("si", "di")],
    *[(f"r{n}", f"r{n}d", f"r{n}w", f"r{n}b") for n in (8, 11, 12, 13)],
]
_SUFFIXES = "qlwb"
_CONDITIONS = ["o", "no", "b", "ae", "e", "ne", "be", "a", "s", "ns", "p", "l", "ge", "le", "g"]
_VECTORS = (0, 1, 9)
_CELLS = 8
_FUEL = 300


class _Function:
    """A function with `words` arguments on the stack, which calls only later ones unless it has fuel."""

    def __init__(self, rng, number, words):
        self.rng = rng
        self.number = number
        self.words = words
        self.saved = rng.sample([names[0] for names in _REGISTERS], rng.randrange(4))
        self.has_frame_pointer = rng.random() < 0.4
        self.is_leaf = rng.random() < 0.25
        self.may_escape = rng.random() < 0.3
        self.slots = rng.randrange(1, 6)
        self.blocks = rng.randrange(1, 8)
        self.size = 0 if self.is_leaf else 8 * self.slots
        self.labels = 0

    def register(self, width=0):
        return "%" + self.rng.choice(_REGISTERS)[width]

    def label(self):
        self.labels += 1
        return f".L{self.number}_x{self.labels}"

    def slot(self, index, within=0):
        if self.has_frame_pointer:
            return f"{8 * (index - self.slots - len(self.saved)) + within}(%rbp)"
        return f"{8 * (index - self.slots) + self.size + within}(%rsp)"

    def memory(self, width=0):
        rng = self.rng
        within = rng.randrange(0, 8, 8 >> width) if rng.random() < 0.2 else 0
        kind = rng.random()
        if kind < 0.2:
            return f"cells+{8 * rng.randrange(_CELLS) + within}(%rip)"
        if kind < 0.4 and self.words[self.number]:
            offset = 8 + 8 * rng.randrange(self.words[self.number]) + within
            if self.has_frame_pointer:
                return f"{offset + 8}(%rbp)"
            return f"{offset + self.size + 8 * len(self.saved)}(%rsp)"
        return self.slot(rng.randrange(self.slots), within)

    def statement(self):
        rng = self.rng
        width = rng.choice([0, 0, 0, 1, 1, 2, 3])
        first, second, memory = self.register(width), self.register(width), self.memory(width)
        operation = (
            rng.choice(["add", "sub", "adc", "sbb", "xor", "or", "cmp", "mov", "mov"]) + _SUFFIXES[width]
        )
        vector, other = f"%xmm{rng.choice(_VECTORS)}", f"%xmm{rng.choice(_VECTORS)}"
        choices = [
            f"{operation} {first}, {second}",
            f"{operation} {first}, {memory}",
            f"{operation} {memory}, {first}",
            f"{operation} ${rng.randrange(-100, 100)}, {rng.choice([first, memory])}",
            f"{rng.choice(['inc', 'dec', 'neg', 'not', 'rol', 'shr'])} {first}",
            f"set{rng.choice(_CONDITIONS)} {self.register(3)}",
            f"cmov{rng.choice(_CONDITIONS)} {self.memory()}, {self.register()}",
            f"lea 9({self.register()},{self.register()},4), {self.register()}",
            rng.choice([f"movq {self.register()}, {vector}", f"movq {vector}, {self.register()}"]),
            rng.choice([f"paddd {vector}, {other}", f"movhps {self.memory()}, {vector}"]),
            rng.choice([f"movsd {self.memory()}, {vector}", f"movsd {vector}, {self.memory()}"]),
        ]
        if not self.is_leaf:
            choices += [
                self.call(),
                self.call(),
                f"push {self.register()}\nnot {first}\npop {self.register()}",
            ]
        if self.may_escape:
            index = rng.randrange(self.slots)
            step = 8 * (rng.randrange(self.slots) - index)
            use = "add %rax, (%r15)" if self.is_leaf else "call mix"
            choices.append(f"lea {self.slot(index)}, %r15\nlea {step}(%r15), %r15\n{use}\nmov $0, %r15d")
        if self.may_escape and self.has_frame_pointer and not self.is_leaf:
            choices.append(self.varying_push())
        return rng.choice(choices)

    def varying_push(self):
        skip = self.label()
        back = f"lea {-self.size - 8 * len(self.saved)}(%rbp), %rsp"
        return f"js {skip}\npush %rax\n{skip}: push %rdx\n{self.call()}\npop %rcx\n{back}"

    def guarded(self, callee, lines):
        """Going back costs fuel."""
        skip = self.label()
        return lines if callee > self.number else f"decl fuel(%rip)\njs {skip}\n{lines}\n{skip}:"

    def call(self):
        rng = self.rng
        callee = rng.randrange(len(self.words))
        count = self.words[callee]
        call = rng.choice([f"call f{callee}"] * 3 + [f"call *functions+{8 * callee}(%rip)"])
        pushes = [f"push {self.register()}" for _ in range(count)]
        pops = [rng.choice([f"pop {self.register()}", "lea 8(%rsp), %rsp"]) for _ in range(count)]
        is_free = callee > self.number and rng.random() < 0.3
        return self.guarded(callee if is_free else 0, "\n".join([*pushes, call, *pops]))

    def epilogue(self):
        lines = [f"lea {self.size}(%rsp), %rsp", *[f"pop %{name}" for name in reversed(self.saved)]]
        return "\n".join(lines + ["leave"] * self.has_frame_pointer)

    def leaving(self):
        rng = self.rng
        callee = rng.randrange(len(self.words))
        if rng.random() < 0.7 or self.words[callee] > self.words[self.number]:
            return f"{self.epilogue()}\nret"
        jump = rng.choice([f"jmp f{callee}", f"jb f{callee}", f"jmp *functions+{8 * callee}(%rip)"])
        return f"{self.epilogue()}\n{self.guarded(callee, jump)}\nret"

    def ending(self, block):
        rng = self.rng
        later = [f".L{self.number}_{each}" for each in range(block + 1, self.blocks + 1)]
        earlier = f".L{self.number}_{rng.randrange(block + 1)}"
        table, done = self.label(), self.label()
        targets = [rng.choice(later) for _ in range(4)]
        entries = rng.choice(
            [[f".long {each}-{table}" for each in targets], [f".quad {each}" for each in targets]]
        )
        load = (
            "movslq (%r15,%r14,4), %r14\nadd %r15, %r14"
            if "long" in entries[0]
            else "mov (%r15,%r14,8), %r14"
        )
        section = (
            ".section .rodata" if "long" in entries[0] else rng.choice([".data", ".section .data.rel.ro"])
        )
        switch = (
            f"mov {self.register(1)}, %r14d\nand $3, %r14d\nlea {table}(%rip), %r15\n{load}\ncmp %rax, %rbx"
        )
        return rng.choice([
            "",
            f"j{rng.choice(_CONDITIONS)} {rng.choice(later)}",
            f"j{rng.choice(_CONDITIONS)} {rng.choice(later)}",
            f"j{rng.choice(_CONDITIONS)} {done}\ndecl fuel(%rip)\njns {earlier}\n{done}:",
            f"j{rng.choice(_CONDITIONS)} {done}\n{self.leaving()}\n{done}:",
            "\n".join([switch, "jmp *%r14", section, ".balign 8", table + ":", *entries, ".text"]),
        ])  # fmt: skip

    def text(self):
        rng = self.rng
        lines = [f".type f{self.number}, @function", f"f{self.number}:"]
        lines += ["push %rbp", "mov %rsp, %rbp"] * self.has_frame_pointer
        lines += [f"push %{name}" for name in self.saved] + [f"lea {-self.size}(%rsp), %rsp"]
        lines += [f"mov {self.register()}, {self.slot(index)}" for index in range(self.slots)]
        for block in range(self.blocks):
            lines.append(f".L{self.number}_{block}:")
            lines += [self.statement() for _ in range(rng.randrange(6))]
            lines.append(self.ending(block))
        return "\n".join([*lines, f".L{self.number}_{self.blocks}:", self.leaving()])


def random_program(seed, count=8):
    """It calls each function in turn, and after each prints a few of the registers and flags."""
    rng = random.Random(seed)
    words = [rng.choice([0, 0, 0, 1, 3]) for _ in range(count)]
    lines = [".globl main", ".type main, @function", "main:"]
    lines += [f"movabs ${rng.getrandbits(63)}, %{names[0]}" for names in _REGISTERS]
    lines += [f"movq %rax, %xmm{number}" for number in _VECTORS] + ["cmp %rax, %rbx"]
    records = []
    for number in range(count):
        lines += [f"movl ${_FUEL}, fuel(%rip)", *["push %rdi"] * words[number], f"call f{number}"]
        lines.append(f"lea {8 * words[number]}(%rsp), %rsp")
        stores = [f"mov %{names[0]}," for names in rng.sample(_REGISTERS, 3)]
        for store in [*stores, f"set{rng.choice(_CONDITIONS)}", f"movhps %xmm{rng.choice(_VECTORS)},"]:
            lines.append(f"{store} cells+{8 * (_CELLS + len(records))}(%rip)")
            records.append(store)
    size = 8 * (_CELLS + len(records))
    lines += ["mov $1, %eax", "mov $1, %edi", "lea cells(%rip), %rsi", f"mov ${size}, %edx", "syscall"]
    lines += ["mov $231, %eax", "xor %edi, %edi", "syscall", "mix: xor %rdx, (%r15)", "ret"]
    lines += [_Function(rng, number, words).text() for number in range(count)]
    lines += [".data", "functions: .quad " + ", ".join(f"f{number}" for number in range(count))]
    return "\n".join([*lines, "fuel: .long 0", f"cells: .zero {size}", ""])
