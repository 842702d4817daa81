"""The short ways for large files, which scan in blocks and remember lines, shapes and bytes.

They must change nothing.
"""

import warnings
import zlib
from io import BytesIO

import asmx
from asmx.frontend.syntax import tokens
from asmx.frontend.syntax.recent_lines import LONGEST
from asmx.frontend.syntax.scanner import LARGE, Scanner
from asmx.frontend.syntax.shapes import Shapes
from asmx.ir.names import Names
from asmx.ir.sources import Sources
from tests.fuzzing.targets import asmx_files, gas_files

_NARROW_LINE = b"    \n"  # a file's first bytes tell its encoding, so the case must not supply them
_WIDE_LINE = b" " * LARGE + b"\n"
_END = b"\n" * (LONGEST + 8)  # the last few bytes of a large file are scanned the long way
_MANY_STATEMENTS = 300  # enough for notes on shapes
_MANY_ROWS = 21_000  # and for the table of recent rows
_LARGEST_INPUT = 4096


def seeds():
    return [
        data for target in (asmx_files, gas_files) for data in target.seeds() if len(data) < _LARGEST_INPUT
    ]


def _is_asmx(data):
    return b"{" in data and b"@" in data


def mutate(random, data):
    """Repeats lines too, since only those take the short ways."""
    lines = (asmx_files if _is_asmx(data) else gas_files).mutate(random, data).split(b"\n")
    for _ in range(random.randrange(4)):
        first = random.randrange(len(lines))
        at = random.randrange(first, len(lines) + 1)
        lines[at:at] = [line for line in lines[first : first + 3] if b":" not in line]
    return b"\n".join(lines)[:_LARGEST_INPUT]


class _InSmallBlocks:
    size = LARGE

    def __init__(self, data):
        self._data = data

    def open(self):
        return BytesIO(self._data)

    def blocks(self):
        stream, least = self.open(), zlib.crc32(self._data) % 200
        return iter(lambda: stream.read(least) + stream.readline(), b"")


def _rows(before, data, language, stored=bytes):
    scanner = Scanner(Shapes(language), Names())
    scanner.scan(Sources().add("scanned", stored(before + data + _END)))
    for row in range(len(scanner)):
        spelled = scanner.shape(row).tokens
        terminals = [token & tokens.TERMINAL_MASK for token in spelled]
        with_values = [terminal for terminal in terminals if terminal <= tokens.LAST_KEYWORD]
        values = [
            _value(scanner, terminal, scanner.value(row, at)) for at, terminal in enumerate(with_values)
        ]
        yield scanner.position(row) - len(before), list(spelled), values


def _value(scanner, terminal, value):
    if terminal not in (tokens.LITERAL, tokens.BAD):
        return value
    literal = scanner.literals[value]
    return getattr(literal, "digits", None) or repr(literal)


def _built(before, data, extension):
    with warnings.catch_warnings(action="ignore"):
        try:
            return asmx.compile(before + data + _END, "obj", name="damaged" + extension)
        except asmx.AsmxError as error:
            return [diagnostic.message for diagnostic in error.diagnostics]


def _idle(extension, count):
    """Statements that make no bytes."""
    if extension == ".s":
        return b".skip 0\n" * count
    return b"@macro never_used() {\n" + b"@nop\n" * count + b"}\n"


def check(data):
    for language in (tokens.ASMX, tokens.GAS, tokens.SNIPPET):
        in_small, in_large = [list(_rows(before, data, language)) for before in (_NARROW_LINE, _WIDE_LINE)]
        assert in_small == in_large, "other rows"
        assert in_small == list(_rows(_NARROW_LINE, data, language, _InSmallBlocks)), "other rows in blocks"
    extension = ".asmx" if _is_asmx(data) else ".s"
    count = _MANY_ROWS if extension == ".s" and zlib.crc32(data) % 4 == 0 else _MANY_STATEMENTS
    small = _built(_NARROW_LINE + _idle(extension, 1), data, extension)
    assert small == _built(_WIDE_LINE + _idle(extension, count), data, extension), "another result"
    return "the same bytes" if isinstance(small, bytes) else "refused"
