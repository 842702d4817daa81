"""The values of numbers, characters and strings. The scanner itself reads only plain decimal and hex."""

import re
from typing import Final

from librt.strings import BytesWriter
from mypy_extensions import i64, u8

from asmx.diagnostics import Problem
from asmx.frontend.syntax.characters import NEWLINE, peek
from asmx.ir.arithmetic import MAX_BITS

_INTEGER: Final = r"0x[\da-f]+(_[\da-f]+)*|0b[01]+(_[01]+)*|0o[0-7]+(_[0-7]+)*|\d+(_\d+)*"
_REAL: Final = r"\d+(_\d+)*(\.(\d+(_\d+)*)?)?(e[+-]?\d+)?"
_C_SUFFIX: Final = r"(?i)(?<=[\da-f])(?<!^0)u?l{0,2}$"
_ASMX_ESCAPE: Final = rb"(?s)\\(x[\da-fA-F]{2}|u[\da-fA-F]{4}|U[\da-fA-F]{8}|0[0-7]?|.)"
_GAS_ESCAPE: Final = rb"(?s)\\([xX][\da-fA-F]*|\d{1,3}|.)"
_ESCAPES: Final = {b"n": b"\n", b"t": b"\t", b"r": b"\r", b"0": b"\0", b"\\": b"\\", b'"': b'"', b"'": b"'"}
_GAS_ESCAPES: Final = _ESCAPES | {b"b": b"\b", b"f": b"\f", b"v": b"\v"}


class Real:
    """A float, with its digits: rounding to f32 by way of f64 would now and then be off by one."""

    def __init__(self, value: float, digits: str = "") -> None:
        self.value = value
        self.digits = digits


def read_number(spelling: bytes, gas: bool) -> int | Real:
    text = spelling.decode(errors="replace")
    if len(text) > MAX_BITS:
        raise Problem(f"a number may have at most {MAX_BITS} digits")
    if gas:
        if "_" in text or text[:2].lower() == "0o":
            raise Problem(
                f"`{text}` is not a number to GNU as", "it has no `_` in numbers, and `017` is octal"
            )
        text = re.sub(_C_SUFFIX, "", text)
    if re.fullmatch(_INTEGER, text, re.I | re.A):
        if text[0] != "0" or len(text) == 1 or text[1].isalpha():
            return int(text, 0)
        if gas and not re.search("[89]", text):
            return int(text, 8)
        digits = text.lstrip("0_") or "0"
        hint = f"write `{digits}` for decimal, or `0o{digits}` for octal"
        raise Problem(f"`{text}` is ambiguous: a leading 0 can mean octal", "" if gas else hint)
    if re.fullmatch(_REAL, text, re.I | re.A):
        if float(text) == float("inf"):
            raise Problem(f"`{text}` is too large for a float")
        return Real(float(text), text)
    hint = f"write `0x{text[:-1]}`" if re.fullmatch(r"[\da-f]+h", text, re.I) else ""
    raise Problem(f"`{text}` is not a number", hint)


def read_string(body: bytes, gas: bool) -> bytes:
    if not gas and not body.isascii() and body.decode(errors="ignore").encode() != body:
        raise Problem("this string is not UTF-8", "save the file as UTF-8, or write bytes as `\\xHH`")
    data = BytesWriter()
    at: i64 = 0
    while at < len(body):
        if body[at] != ord("\\"):
            data.append(u8(body[at]))
            at += 1
        elif peek(body, at + 1) == ord("n"):  # by far the commonest, so it is spared the pattern
            data.append(NEWLINE)
            at += 2
        else:
            rest = body[at:]
            data.write(
                re.sub(_GAS_ESCAPE, _gas_escape, rest) if gas else re.sub(_ASMX_ESCAPE, _asmx_escape, rest)
            )
            break
    return data.getvalue()


def read_character(body: bytes, gas: bool) -> int | bytes:
    """`'c'` is a number; more than one character between single quotes is a string."""
    if gas and body.startswith(b"\\") and body[1:].isalnum() and body[1:] not in b"bfnrt":
        letter = body[1:].decode()
        raise Problem(f"GNU as reads `'\\{letter}'` as the character `{letter}`", "write the number")
    data = read_string(body, gas)
    if len(data) == 1:
        return data[0]
    text = data.decode(errors="replace")
    return ord(text) if len(text) == 1 and text.encode() == data else data


def _asmx_escape(found: re.Match[bytes]) -> bytes:
    escape = found[1]
    shown = "\\" + escape.decode(errors="replace")
    if escape in _ESCAPES:
        return _ESCAPES[escape]
    if escape.startswith(b"0"):
        raise Problem(f"`{shown}` is ambiguous: it could be octal", "write bytes as `\\xHH`", shown)
    if len(escape) == 1:
        hint = "the escapes are \\n \\t \\r \\0 \\\\ \\\" \\' \\xHH \\uHHHH and \\UHHHHHHHH"
        raise Problem(f"unknown escape `{shown}`", hint, shown)
    code = int(escape[1:], 16)
    if escape.startswith(b"x"):
        return bytes([code])
    if code > 0x10FFFF or 0xD800 <= code <= 0xDFFF:
        raise Problem(f"`{shown}` is not a Unicode character", "", shown)
    return chr(code).encode()


def _gas_escape(found: re.Match[bytes]) -> bytes:
    escape = found[1]
    if escape in (b"x", b"X") or (escape.isdigit() and escape.strip(b"01234567")):
        raise Problem(
            f"the escape `\\{escape.decode()}` is neither octal nor hex", "", "\\" + escape.decode()
        )
    if escape.isdigit():
        code = int(escape, 8)
    elif len(escape) > 1:
        code = int(escape[1:], 16)
    else:
        return _GAS_ESCAPES.get(escape, escape)
    if code > 255:
        raise Problem(f"the escape `\\{escape.decode()}` does not fit in a byte")
    return bytes([code])
