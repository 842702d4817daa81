"""A naive Brainfuck interpreter, and random programs made of the idioms that the compiler optimises."""

import subprocess
from collections.abc import Iterable, Iterator
from pathlib import Path
from random import Random
from typing import NamedTuple

from asmx.frontend.brainfuck import translate
from asmx.ir.portable import optimize
from asmx.ir.portable.verifier import verify
from tests.support import hosted_runs, own_backend

OFF_LEFT = b"error: cannot access negative memory index\n"
OFF_RIGHT = b"error: out of memory\n"
_INPUTS = 6
_MAX_RANDOM_STEPS = 12_000
_CELL_VALUES = [[0, 1], [0, 1, 2, 3], [0, 0, 1, 2, 5, 255], [0, 1, 2, 3, 4, 5, 6, 7], [1, 2]]


class Case(NamedTuple):
    text: str
    input: bytes = b""
    tape_size: int = 65536
    eof: str = "unchanged"


class Outcome(NamedTuple):
    output: bytes
    errors: bytes = b""
    status: int = 0


def interpret(case: Case, max_steps: int = 10_000_000) -> Outcome | None:
    """One command at a time. None if the program is still running after `max_steps`."""
    text = [command for command in case.text if command in "<>+-.,[]"]
    partner: dict[int, int] = {}
    opened: list[int] = []
    for index, command in enumerate(text):
        if command == "[":
            opened.append(index)
        elif command == "]":
            partner[index] = opened.pop()
            partner[partner[index]] = index
    tape, output, unread = bytearray(case.tape_size), bytearray(), iter(case.input)
    pointer = index = 0
    for _ in range(max_steps):
        if index == len(text):
            return Outcome(bytes(output))
        command = text[index]
        if command in "<>":
            pointer += 1 if command == ">" else -1
        elif not 0 <= pointer < case.tape_size:
            return Outcome(bytes(output), OFF_LEFT if pointer < 0 else OFF_RIGHT, 1)
        elif command in "+-":
            tape[pointer] = (tape[pointer] + (1 if command == "+" else -1)) % 256
        elif command == ".":
            output.append(tape[pointer])
        elif command == ",":
            tape[pointer] = next(unread, tape[pointer] if case.eof == "unchanged" else int(case.eof) % 256)
        elif (tape[pointer] == 0) == (command == "["):
            index = partner[index]
        index += 1
    return None


def command_for(case: Case, way: str, directory: Path) -> list[str | Path]:
    """Builds a program in one of `hosted_runs.WAYS`, without libc if that is our own."""
    module = translate("test.b", case.text.encode(), case.tape_size, case.eof)
    if way.startswith("own"):
        machine = "aarch64" if way.endswith("aarch64") else "x86_64"
        return [*own_backend.RUNNERS[machine], own_backend.executable(module, machine, directory)]
    verify(module)
    optimize(module)
    return hosted_runs.command_for(module, way, directory)


def run(command: list[str | Path], input: bytes = b"") -> Outcome:
    done = subprocess.run(command, input=input, capture_output=True, timeout=60)
    return Outcome(done.stdout, done.stderr, done.returncode)


def compile_and_run(case: Case, way: str, directory: Path) -> Outcome:
    return run(command_for(case, way, directory), case.input)


def random_programs(seed: int) -> Iterator[tuple[Case, dict[bytes, Outcome]]]:
    """Ever more programs, each with what it does on some inputs on which it ends."""
    random = Random(seed)
    while True:
        case = _Writer(random).case()
        outcomes = {}
        for _ in range(_INPUTS):
            values = random.choice(_CELL_VALUES)
            input = bytes(random.choices(values, k=case.text.count(",")))[: random.choice([None, None, -1])]
            if outcome := interpret(case._replace(input=input), _MAX_RANDOM_STEPS):
                outcomes[input] = outcome
        if outcomes:
            yield spread_out(case, random.choice([1] * 12 + [2, 3, 130, 400])), outcomes


def outcomes_of(case: Case, inputs: Iterable[bytes], way: str, directory: Path) -> dict[bytes, Outcome]:
    command = command_for(case, way, directory)
    return {input: run(command, input) for input in inputs}


def spread_out(case: Case, factor: int) -> Case:
    """The same program on every nth cell, which behaves the same."""
    text = case.text.replace(">", ">" * factor).replace("<", "<" * factor)
    return case._replace(text=text, tape_size=case.tape_size * factor)


def move(distance: int) -> str:
    return ">" * distance + "<" * -distance


def at(offset: int, code: str) -> str:
    return move(offset) + code + move(-offset)


class _Writer:
    def __init__(self, random: Random) -> None:
        self.random = random
        self.spread = random.choice([1, 2, 2, 3, 5])
        self.straight = [self.add, self.add, self.clear, self.transfer, self.transfer, self.copy]
        self.balanced = [self.count, self.count, self.once, self.ladder, self.repeat, self.talk]
        self.moving = [self.scan, self.walk, self.walk, self.step, self.fork, self.wander]

    def case(self) -> Case:
        """Cells are read from the input, so that the compiler cannot know them, and are shown at the end."""
        choice, below = self.random.choice, self.random.randrange
        size = choice([below(1, 6), below(4, 10), below(6, 16), below(12, 40), 150])
        filled = choice([0, size, size, below(size + 1)]) if size < 150 else choice([0, 30])
        start = choice([below(size), size // 2, size // 2]) if size < 150 else 15
        kinds = self.straight + self.balanced * 2 + self.moving * choice([0, 1, 2])
        depth = choice([1, 2, 2, 3])
        body = "".join(
            [choice(kinds)(depth) + choice(["", "", ">", "<"]) for _ in range(choice([1, 1, 2, 3, 5]))]
        )
        shown = choice([2, self.spread + 1, 2 * self.spread + 2])
        ending = choice([move(-shown) + ".>" * (2 * shown + 1), "." + ">." * shown, "." + "<." * shown, "."])
        text = ",>" * filled + move(start - filled) + body + ending
        return Case(text, b"", size, choice(["unchanged", "0", "255"]))

    def offset(self) -> int:
        return self.random.choice([-1, 1]) * self.random.randint(1, self.spread)

    def stride(self) -> int:
        return self.random.choice([self.offset(), self.offset(), self.random.choice([-9, -7, -4, 4, 6, 9])])

    def amount(self) -> str:
        return self.random.choice(["+", "+", "-", "-", "++", "--", "+++", "+-"])

    def counter(self) -> str:
        return self.random.choice(["-"] * 8 + ["+", "---", "--"])

    def around(self, depth: int, moving: bool = False) -> str:
        """Some code at nearby cells."""
        kinds = self.straight + (self.balanced if depth > 1 else []) + (self.moving if moving else [])
        count = self.random.randint(1, 3)
        return "".join([at(self.offset(), self.random.choice(kinds)(depth - 1)) for _ in range(count)])

    def add(self, _: int) -> str:
        return self.amount()

    def clear(self, _: int) -> str:
        return "[-]" + self.random.choice(["", "", "+", "+++"])

    def transfer(self, _: int) -> str:
        targets = [at(self.offset(), self.amount()) for _ in range(self.random.randint(1, 2))]
        return f"[{self.counter()}{''.join(targets)}]"

    def copy(self, _: int) -> str:
        spare = self.offset()
        clear = self.random.choice(["", at(spare, "[-]")])
        return f"{clear}[-{at(self.offset(), '+')}{at(spare, '+')}]" + at(spare, f"[-{at(-spare, '+')}]")

    def count(self, depth: int) -> str:
        parts = [self.counter(), self.around(depth)]
        self.random.shuffle(parts)
        return f"[{''.join(parts)}]"

    def once(self, depth: int) -> str:
        return f"[{self.around(depth)}{self.random.choice([self.clear, self.transfer])(0).rstrip('+')}]"

    def ladder(self, depth: int) -> str:
        rungs = [
            "[" + self.counter() + at(self.offset(), self.amount()) for _ in range(self.random.randint(2, 6))
        ]
        last = self.random.choice([self.once, self.transfer, self.scan])(depth)
        return "".join(rungs) + last + "]" * len(rungs)

    def repeat(self, depth: int) -> str:
        return "[-]+++" + self.count(depth)

    def talk(self, _: int) -> str:
        return self.random.choice([".", ".", ",", "[.-]", "[-]++.+."])

    def scan(self, _: int) -> str:
        return f"[{self.random.choice(['', '', self.amount()])}{move(self.stride())}]"

    def walk(self, depth: int) -> str:
        first = self.random.choice(["", "-", "[-]", self.transfer(0)])
        return f"[{first}{self.around(depth)}{move(self.stride())}]"

    def step(self, _: int) -> str:
        return move(self.offset())

    def fork(self, depth: int) -> str:
        return f"[{self.around(depth)}{move(self.offset())}[-]]"

    def wander(self, depth: int) -> str:
        return f"[{self.counter()}{self.around(depth, moving=depth > 0)}]"
