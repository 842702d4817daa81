"""Bytecode to text."""

from collections.abc import Iterator
from typing import Final, NamedTuple

from asmx.diagnostics import AsmxError, Diagnostic, printable
from asmx.vvm.assembler import Bytecode, assemble
from asmx.vvm.instructions import (
    CODE_START,
    FORMS,
    HALT,
    INDIRECT,
    JUMPS,
    LOW_BYTE,
    OPERAND_NAMES,
    OPERAND_SIZES,
)

_NAMES: Final = {encoding: name for name, encoding in OPERAND_NAMES.items()}
_LONGEST: Final = max(form.size for form in FORMS.values())


class Decoded(NamedTuple):
    """`operands` has a letter for the kind of each. A byte that is no instruction has the text `??`."""

    address: int
    code: bytes
    text: str
    operands: str = ""


def decode(code: bytes, address: int = CODE_START) -> Iterator[Decoded]:
    at = 0
    while at < len(code):
        decoded = _decode_one(code[at : at + _LONGEST], address + at)
        yield decoded
        at += len(decoded.code)


def disassemble(code: bytes) -> str:
    """Source that assembles to the same bytes. The final `INT FF` is left for the assembler to add."""
    instructions = list(decode(code))
    if not instructions or instructions.pop().code != HALT:
        raise AsmxError(Diagnostic("the bytecode does not end with `INT FF`"))
    for each in instructions:
        if not _has_source(each):
            message = f"the bytes {each.code.hex(' ').upper()} at {each.address:04X} have no source form"
            raise AsmxError(Diagnostic(message))
    return "".join(f"{each.text}\n" for each in instructions)


def listing(bytecode: Bytecode) -> str:
    """Source lines beside addresses and bytes."""
    by_line = {bytecode.line_of.get(each.address, 0): each for each in decode(bytecode.code)}
    rows = [(by_line.get(line), str(line), text) for line, text in enumerate(bytecode.lines, 1)]
    rows.append((by_line[0], "+", by_line[0].text))
    lines = []
    for decoded, number, text in rows:
        place = f"{decoded.address:04X}  {decoded.code.hex(' ').upper()}" if decoded else ""
        lines.append(f"{place:26}{number:>6}  {printable(text)}".rstrip() + "\n")
    return "".join(lines)


def _has_source(decoded: Decoded) -> bool:
    try:
        return assemble(decoded.text).code == decoded.code + HALT
    except AsmxError:
        return False


def _decode_one(code: bytes, address: int) -> Decoded:
    form = FORMS.get(code[0])
    if form is None or form.size > len(code):
        return Decoded(address, code[:1], "??")
    words = [form.mnemonic]
    at = 1
    for kind in form.operands:
        field = code[at : at + OPERAND_SIZES[kind]]
        at += len(field)
        if kind == "A":
            words.append(_address(field[0], int.from_bytes(field[1:])))
        elif form.mnemonic in JUMPS:
            words.append(f"{int.from_bytes(field, signed=True):+#x}")
        else:
            words.append("0x" + field.hex().upper())
    return Decoded(address, code[:at], " ".join(words), form.operands)


def _address(flag: int, offset: int) -> str:
    literal = f".0x{offset:04X}"
    if flag & INDIRECT:
        return f"[{_NAMES.get((0, offset), literal)}]"
    if flag & LOW_BYTE:
        return _NAMES.get((LOW_BYTE, offset), f"low({literal})")
    return _NAMES.get((0, offset), literal)
