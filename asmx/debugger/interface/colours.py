"""The colours of the interface, and of source text."""

import re
from functools import lru_cache
from typing import Final

from rich.text import Text

from asmx.diagnostics import printable

BACKGROUND: Final = "#1a1b26"
TEXT: Final = "#c0caf5"
DIM: Final = "#6b7499"
BLUE: Final = "#7aa2f7"
CYAN: Final = "#7dcfff"
GREEN: Final = "#9ece6a"
YELLOW: Final = "#e0af68"
ORANGE: Final = "#ff9e64"
RED: Final = "#f7768e"
PURPLE: Final = "#bb9af7"
CHANGED: Final = f"bold {BACKGROUND} on {YELLOW}"
CURRENT_ROW: Final = "on #2b3a63"
CRASHED_ROW: Final = "on #5a2636"
CURSOR_ROW: Final = "on #292e42"

PARTS: Final = {
    "prefix": PURPLE, "opcode": RED, "ModRM": BLUE, "mode": BLUE, "SIB": CYAN, "displacement": GREEN,
    "address": GREEN, "immediate": ORANGE, "data": TEXT,
}  # fmt: skip

_STRING: Final = (r'"(?:\\.|[^"\\])*"', GREEN)
_NUMBER: Final = (r"\$?-?\b[0-9][\w.]*", ORANGE)
_LABEL: Final = (r"^\s*[\w.$]+:(?!:)", YELLOW)
_REGISTER: Final = (r"%\w+|\$?\b(?:[re][a-d]x|[re][sd]i|[re][sb]p|r[0-9]+[dwb]?|[xyz]mm[0-9]+)\b", CYAN)
_KEYWORDS: Final = "fn|function|section|include|local|const|struct|macro|repeat|if|else|extern|label|align"
_ASMX: Final = [
    _STRING, (r"(?<!\S);.*|;;.*|/\*.*?(?:\*/|$)", DIM),
    (rf"@(?:{_KEYWORDS})\b|\b(?:pub|naked|uses)\b", PURPLE),
    (r"@[\w.]+", BLUE), _LABEL, _REGISTER, _NUMBER, (r"\b(?:[uif](?:8|16|32|64)|ptr|str)\b", PURPLE),
]  # fmt: skip
_GAS: Final = [_STRING, (r"#.*", DIM), _LABEL, (r"^\s*\.\w+", PURPLE), (r"^\s*\w+", BLUE), _REGISTER, _NUMBER]
_BRAINFUCK: Final = [
    (r"[][]", PURPLE),
    (r"[<>]+", CYAN),
    (r"[+-]+", ORANGE),
    (r"[.,]", GREEN),
    (r"[^][<>+.,-]+", DIM),
]
_VVMC: Final = [
    (r";.*", DIM), _LABEL, (r"^\s*\w+", BLUE), (r"(?i:\b(?:E[ABC]X|E[SI]P|EDI|[ABC]L)\b)", CYAN),
    (r"\.?\b(?:0x)?[0-9A-Fa-f]+\b", ORANGE),
]  # fmt: skip
_RULES: Final = {"asmx": _ASMX, "s": _GAS, "b": _BRAINFUCK, "bf": _BRAINFUCK, "vvmc": _VVMC}


@lru_cache(maxsize=1024)
def highlight(line: str, extension: str) -> Text:
    """The result is shared, so copy it to change it."""
    rules = _RULES.get(extension.lower(), _ASMX)
    text = Text(printable(line))
    for found in re.finditer("|".join(f"({pattern})" for pattern, _ in rules), text.plain):
        text.stylize(rules[(found.lastindex or 1) - 1][1], *found.span())
    return text
