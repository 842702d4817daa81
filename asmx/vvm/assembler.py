"""Source text to bytecode."""

import re
from functools import cache
from typing import Final, NamedTuple

from lark import Lark, Token, Tree, UnexpectedInput

from asmx.diagnostics import Diagnostic, Location, Problem, Report, find_word, problems_as_errors, suggest
from asmx.frontend.files import read_file, source_text
from asmx.resources import read_resource
from asmx.vvm.instructions import (
    CODE_START,
    HALT,
    INDIRECT,
    JUMPS,
    MAX_CODE_SIZE,
    OPCODES,
    OPERAND_NAMES,
    OPERAND_SIZES,
    form_size,
)

_RESERVED: Final = ("AND", "OR", "XOR", "IMUL", "DIV", "JL", "JGE", "JLE", "JG", "CALL", "RET")
_NUMBER: Final = re.compile(r"(0[xX])?[0-9a-fA-F]+")
_INDEX: Final = re.compile(r"[0-9]+")
_KIND_NAMES: Final = {"A": "REGISTER", "I": "NUMBER", "W": "BYTE"}
_SYNTAX_HINTS: Final = {
    ",": "operands are separated by spaces, without commas",
    "-": "numbers are unsigned: write FFFF for -1",
}


class Bytecode(NamedTuple):
    """`line_of` gives each instruction's line by its address; the final `INT FF` has none."""

    name: str
    code: bytes
    lines: list[str]
    line_of: dict[int, int]
    labels: dict[str, int]


class _Operand(NamedTuple):
    """The value of a jump's target is its text, until every instruction has its address."""

    kind: str
    value: int | str
    flag: int = 0


class _Instruction(NamedTuple):
    line: int
    address: int
    opcode: int
    operands: list[_Operand]


def assemble_file(path: str) -> Bytecode:
    with problems_as_errors():
        return assemble_bytes(path, read_file(path))


def assemble_bytes(name: str, data: bytes) -> Bytecode:
    with problems_as_errors():
        return assemble(source_text(name, data).decode(errors="replace"), name)


def assemble(text: str, name: str = "<source>.vvmc") -> Bytecode:
    return _Assembler(name, text.removesuffix("\n").split("\n")).assemble()


@cache
def _parser() -> Lark:
    return Lark(read_resource("vvm/vvmc.lark").decode(), parser="lalr")


class _Assembler:
    def __init__(self, name: str, lines: list[str]) -> None:
        self.name = name
        self.lines = [line.rstrip() for line in lines]
        self.report = Report()
        self.instructions: list[_Instruction] = []
        self.labels: dict[str, int] = {}
        self.label_lines: dict[str, int] = {}
        self.address = CODE_START

    def assemble(self) -> Bytecode:
        for line in range(1, len(self.lines) + 1):
            try:
                self._read(line)
            except Problem as problem:
                self._fail(line, problem)
            if self.address + len(HALT) - CODE_START > MAX_CODE_SIZE:
                self._fail(
                    line, Problem(f"the program outgrows the {MAX_CODE_SIZE:,} bytes there are for code")
                )
                self.report.raise_errors()
        code = bytearray()
        for instruction in self.instructions:
            try:
                code += self._encode(instruction)
            except Problem as problem:
                self._fail(instruction.line, problem)
        self.report.raise_errors()
        line_of = {instruction.address: instruction.line for instruction in self.instructions}
        return Bytecode(self.name, bytes(code) + HALT, self.lines, line_of, self.labels)

    def _locate(self, line: int, word: str) -> Location:
        text = self.lines[line - 1]
        found = find_word(text, word)
        column = found if found >= 0 else len(text) - len(text.lstrip())
        return Location(self.name, line, column + 1, text, len(word))

    def _fail(self, line: int, problem: Problem) -> None:
        self.report.add(Diagnostic(problem.message, self._locate(line, problem.word), problem.hint))

    def _read(self, line: int) -> None:
        try:
            tree = _parser().parse(self.lines[line - 1])
        except UnexpectedInput as error:
            self._fail_syntax(line, error)
            tree = Tree("unreadable", [])
        if tree.data == "label":
            self._define(line, str(tree.children[0]))
        elif tree.data != "blank":
            # A wrong instruction keeps its index, so that jumps to later ones raise no further error.
            self.instructions.append(_Instruction(line, self.address, 0, []))
        if tree.data == "instruction":
            mnemonic = _mnemonic(str(tree.children[0]))
            operands = [_operand(mnemonic, each) for each in tree.children[1:] if isinstance(each, Tree)]
            kinds = _form(mnemonic, "".join(operand.kind for operand in operands))
            operands = [each._replace(kind=kind) for each, kind in zip(operands, kinds, strict=True)]
            self.instructions[-1] = _Instruction(line, self.address, OPCODES[mnemonic][kinds], operands)
            self.address += form_size(kinds)

    def _fail_syntax(self, line: int, error: UnexpectedInput) -> None:
        text = self.lines[line - 1]
        token: Token | None = getattr(error, "token", None)
        word = text[error.column - 1] if token is None else str(token)
        hint = _SYNTAX_HINTS.get(word, "")
        if label := re.match(r"\s*(\w+):", text):
            hint = "a label stands alone on its line"
            self._define(line, label[1])
        message = f"unexpected `{word}`" if word else "a `]` is missing"
        self.report.add(Diagnostic(message, Location(self.name, line, error.column, text, len(word)), hint))

    def _define(self, line: int, label: str) -> None:
        if label in self.labels:
            note = ("the other definition is here", self._locate(self.label_lines[label], label))
            self.report.add(Diagnostic(f"`{label}` is defined twice", self._locate(line, label), "", (note,)))
        elif _INDEX.fullmatch(label):
            raise Problem(f"`{label}` cannot be a label: in a jump it is an instruction's index", "", label)
        else:
            self.labels[label] = self.address
            self.label_lines[label] = line

    def _encode(self, instruction: _Instruction) -> bytes:
        code = bytes([instruction.opcode])
        for kind, value, flag in instruction.operands:
            if isinstance(value, str):
                flag, value = self._target(value)
            code += (flag << 16 | value).to_bytes(OPERAND_SIZES[kind])
        return code

    def _target(self, word: str) -> tuple[int, int]:
        if word in self.labels:
            return 0, self.labels[word]
        if word.upper() in OPERAND_NAMES:
            return OPERAND_NAMES[word.upper()]
        if not _INDEX.fullmatch(word):
            hint = f"an address is written `.{word}`" if word.startswith("0x") else suggest(word, self.labels)
            raise Problem(f"there is no label `{word}`", hint, word)
        count = len(self.instructions)
        if len(word) > 20 or int(word) > count:
            raise Problem(f"there is no instruction {word}", f"indexes are decimal, from 0 to {count}", word)
        return 0, self.instructions[int(word)].address if int(word) < count else self.address


def _mnemonic(word: str) -> str:
    if word in OPCODES:
        return word
    if word in _RESERVED:
        raise Problem(f"`{word}` is reserved: the machine does not have it", "", word)
    raise Problem(f"unknown instruction `{word}`", suggest(word, OPCODES), word)


def _operand(mnemonic: str, tree: Tree[Token]) -> _Operand:
    word = str(tree.children[0])
    indirect = tree.data == "indirect"
    if word.startswith("."):
        return _Operand("A", _number(word[1:]), INDIRECT if indirect else 0)
    if mnemonic in JUMPS and not indirect:
        return _Operand("A", word)
    if word.upper() in OPERAND_NAMES:
        flag, offset = OPERAND_NAMES[word.upper()]
        return _Operand("A", offset, INDIRECT if indirect else flag)
    if indirect:
        hint = f"the memory at that address is `.{word}`" if _NUMBER.fullmatch(word) else ""
        raise Problem(f"`{word}` is not a register", hint or suggest(word, OPERAND_NAMES), word)
    value = _number(word)
    return _Operand("W" if value < 0x100 else "I", value)


def _number(word: str) -> int:
    if not _NUMBER.fullmatch(word):
        hint = suggest(word, OPERAND_NAMES) or "only jumps take labels"
        raise Problem(f"`{word}` is neither a register nor a hexadecimal number", hint, word)
    if int(word, 16) > 0xFFFF:
        raise Problem(f"`{word}` is larger than FFFF", "numbers are hexadecimal and have 16 bits", word)
    return int(word, 16)


def _form(mnemonic: str, kinds: str) -> str:
    forms = OPCODES[mnemonic]
    for candidate in (kinds, kinds.replace("W", "I")):
        if candidate in forms:
            return candidate
    spellings = [" ".join([mnemonic, *(_KIND_NAMES[kind] for kind in form)]) for form in forms]
    hint = " or ".join(f"`{each}`" for each in ([f"{mnemonic} LABEL"] if mnemonic in JUMPS else spellings))
    raise Problem(f"`{mnemonic}` does not take these operands", f"write {hint}", mnemonic)
