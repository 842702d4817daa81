"""The scanner, the shapes and the shipped tables must mean what a plain Lark parse means."""

import logging
import re
from functools import cache
from pathlib import Path
from random import Random

import pytest
from lark import Token, Tree
from lark.exceptions import LarkError

from asmx.diagnostics import Problem
from asmx.frontend.syntax import building, grammar, nodes, tokens
from asmx.frontend.syntax.literals import Real, read_character, read_number, read_string
from asmx.frontend.syntax.parser import UnexpectedToken, parse
from asmx.frontend.syntax.scanner import Scanner
from asmx.frontend.syntax.shapes import Shapes
from asmx.frontend.syntax.tokens import Word
from asmx.ir.names import Names
from asmx.ir.sources import Sources
from asmx.isa.registers import Register
from tests.support.instances import instruction_lines

lark_parser = cache(grammar.build_parser)
NAMES = ["a", "total_2", "größe", "p.x", "libc::puts"]
OPERATORS = ["+", "-", "*", "/", "<<", ">>", "&", "|", "^", "==", "<", "&&", "||"]
# A `?` is filled with a random expression.
STATEMENTS = {
    "asmx_att": [
        "@mov $?, %rax", "@add ?(%rbx, %rcx, 8), %edx", "@jmp *?(, %rax, 8)", "@mov %fs:?, %rax",
        '@call f(?, %rsi, "a\\n", 1.5)', "@syscall(?, &a)", "@call *%rax($?)", "@return ?",
        "@const N = ?", "@repeat i, ?",
        "@else @if ?", "@fn pub naked f(a: i64, p: ptr) -> f64 uses(%rbx, %r12)", "@local a: u8[?], b: f32",
        "@extern f(a: ptr, ...), g", "@macro m(a, b)", "u16[4](?, 'c')", '@import "a.asmx" as a', "@align ?",
    ],
    "asmx_intel": [
        "@mov $rax, qword [$rbx + $rcx*8 + (?)]", "@add eax, ?", "@function main(int argc, char[] argv)",
        "@call f($rax, [a], ?)", "@fadd st, st(3)",
    ],
    "gas_att": [".long ?, ?", ".p2align 4,,?", "x = ?", '.ascii "a" "b"', ".loc 1 2 view -0", "call a@PLT"],
    "gas_intel": ["mov eax, DWORD PTR ?[rip]", "mov edi, OFFSET FLAT:a+(?)", "jmp $ + 2"],
}  # fmt: skip


def random_expression(random, depth=2):
    if depth == 0 or random.random() < 0.3:
        number = random.getrandbits(random.choice([3, 31, 64, 70]))
        return random.choice([str(number), hex(number), bin(number), random.choice(NAMES)])
    left, right = (random_expression(random, depth - 1) for _ in range(2))
    space = random.choice(["", " "])
    joined = f"{left}{space}{random.choice(OPERATORS)} {right}"
    return random.choice([joined, joined, f"({joined})", f"-{left}", f"~({left})"])


def described(node, value_at):
    """A node as plain data, with the values of its holes."""
    if isinstance(node, list | tuple):
        return [described(each, value_at) for each in node]
    if isinstance(node, nodes.Number | nodes.Literal):
        value = node.value if node.slot < 0 else value_at(node)
        return value.value if isinstance(value, Real) else value
    if isinstance(node, nodes.Name):
        return "name", value_at(node), node.dollar
    if node is None or isinstance(node, int | str | Register):
        return node
    names = [name for name in dir(node) if not name.startswith("_") and not callable(getattr(node, name))]
    return type(node).__name__, {name: described(getattr(node, name), value_at) for name in names}


def by_lark(line, start):
    values = []

    def built(tree):
        if isinstance(tree, Tree):
            return building.build(str(tree.data), [built(child) for child in tree.children], start)
        return leaf(tree)

    def leaf(token: Token):
        text = token.encode()
        if token.type in ("NAME", "SIZE", "BCST", "ATTRIBUTE"):
            values.append(str(token))
            return nodes.Name(len(values) - 1, Word(str(token)))
        if token.type not in ("NUMBER", "LITERAL"):
            return Word(token.replace("@{", "{"))
        read = {'"': read_string, "'": read_character}.get(token[0])
        values.append(read(text[1:-1], start >= 2) if read else read_number(text, start >= 2))
        is_number = token.type == "NUMBER"
        if is_number and values[-1] < 10:
            return nodes.Number(-1, values[-1])
        return (nodes.Number if is_number else nodes.Literal)(len(values) - 1)

    # The languages share one pattern for mnemonics, but in AsmX a word without `@` is a name.
    name = re.match(r"\w*", line)[0] if start < 2 else ""
    parser = lark_parser().parse_interactive(line[len(name) :], tokens.STARTS[start])
    if name:
        parser.feed_token(Token("NAME", name))
    return described(built(parser.resume_parse()), lambda node: values[node.slot])


def by_shapes(lines, start):
    """All lines share one scanner, and each shape is parsed once, as in a program."""
    names = Names()
    shapes = Shapes(tokens.GAS if start >= 2 else tokens.ASMX)
    scanner = Scanner(shapes, names)
    scanner.scan(Sources().add("lines", "\n".join(lines).encode()))
    assert len(scanner) == len(lines)
    parsed = cache(lambda shape: parse(shape, shapes, start))

    def value_at(row, node):
        value = scanner.value(row, node.slot)
        if isinstance(node, nodes.Name):
            return names.text(value)
        return scanner.literals[value] if isinstance(node, nodes.Literal) else value % (1 << 64)

    for row in range(len(lines)):
        yield described(parsed(scanner.shape(row)), lambda node, row=row: value_at(row, node))


@pytest.mark.parametrize("start", range(4), ids=tokens.STARTS)
def test_the_cached_route_agrees_with_lark(start):
    random = Random(start)
    lines = ["@" * (start < 2) + line for line in random.sample(instruction_lines(start % 2 == 1), 400)]
    for pattern in STATEMENTS[tokens.STARTS[start]] * 15:
        first, *rest = pattern.split("?")
        lines.append(first + "".join(random_expression(random) + piece for piece in rest))
    for line, ours in zip(lines, by_shapes(lines, start), strict=True):
        assert ours == by_lark(line, start), line


@pytest.mark.parametrize(
    "line", ["@mov %rax %rbx", "@mov $, %rax", "@const = 1", "@fn f(a)", "@add 1 +, %al"]
)
def test_both_routes_refuse(line):
    with pytest.raises(LarkError):
        by_lark(line, 0)
    with pytest.raises((UnexpectedToken, Problem)):
        list(by_shapes([line], 0))


def test_the_shipped_tables_are_current():
    shipped = Path(grammar.__file__).with_name("tables.txt").read_text()
    assert shipped == grammar.render_tables(), "run scripts/generate_parse_tables.py"


def test_the_grammar_has_only_intended_conflicts(caplog):
    with caplog.at_level(logging.DEBUG, logger="lark"):
        grammar.build_parser()
    # The arguments of `.loc` have no commas, so `name (` could start another. It is a call, as in `len(x)`.
    assert [record.getMessage().strip() for record in caplog.records] == [
        "Shift/Reduce conflict for terminal _OPEN: (resolving as shift)",
        "* <atom{expression} : NAME>",
    ]
