"""Tokens. A token is a terminal of the grammar and, above it, the number of its word if that matters."""

from typing import Final, final

from librt.vecs import append, vec
from mypy_extensions import i32, i64

from asmx.ir.names import Names
from asmx.isa.prefixes import PREFIX_WORDS
from asmx.isa.registers import REGISTERS, Register

# Languages. A snippet, which `asmx.assemble` takes, is AsmX with directives and an optional `@`.
ASMX: Final = 0
GAS: Final = 1
SNIPPET: Final = 2
STARTS: Final = ["asmx_att", "asmx_intel", "gas_att", "gas_intel"]
GAS_INTEL: Final = 3

WORD_SHIFT: Final = 6
TERMINAL_MASK: Final = 63

END: Final = 0
# These take a value from the row.
NUMBER: Final = 1
LITERAL: Final = 2
NAME: Final = 3
BAD: Final = 4
# So do the keywords, which are names wherever the grammar has no use for the keyword.
LAST_KEYWORD: Final = 11
DIGIT: Final = 12  # a NUMBER whose word is its value
MNEMONIC: Final = 13
PREFIX: Final = 14
DECORATOR: Final = 15
REGISTER: Final = 16
MODIFIER: Final = 17
DIRECTIVE: Final = 18
OPEN_ADDRESS: Final = 19
OPEN: Final = 20
CLOSE: Final = 21
COMMA: Final = 22
COLON: Final = 23
DOLLAR: Final = 24
STAR: Final = 25
LABEL: Final = 26  # after the NAME of `name:`
OPEN_BLOCK: Final = 27
CLOSE_BLOCK: Final = 28
CALL: Final = 29
SYSCALL: Final = 30
OPERATOR: Final = 31
TILDE: Final = 35

TERMINALS: Final = """
    $END NUMBER LITERAL NAME BAD SIZE BCST _PTR _OFFSET ATTRIBUTE _USES _AS DIGIT MNEMONIC PREFIX DECORATOR
    REGISTER MODIFIER DIRECTIVE _OPEN_ADDRESS _OPEN _CLOSE _COMMA _COLON _DOLLAR STAR LABEL OPEN_BLOCK
    CLOSE_BLOCK _CALL _SYSCALL OPERATOR SIGN AMPERSAND BANG TILDE _OPEN_BRACKET _CLOSE_BRACKET _EQUALS _ARROW
    ELLIPSIS _RETURN FN FUNCTION _EXTERN _LOCAL _CONST _MACRO _REPEAT _IF _ELSE _IMPORT _SECTION _STRUCT
    _LABEL _INCLUDE _ALIGN _LOC _FILE
""".split()  # noqa: SIM905
_NUMBERS: Final = {name: number for number, name in enumerate(TERMINALS)}

INTEL_SIZES: Final = {
    "short": 0, "byte": 1, "word": 2, "dword": 4, "fword": 6, "qword": 8, "mmword": 8, "tbyte": 10,
    "tword": 10, "oword": 16, "xmmword": 16, "ymmword": 32, "zmmword": 64,
}  # fmt: skip
LONGEST_KEYWORD: Final = 7
_KEYWORDS: Final = {
    "pub": "ATTRIBUTE", "naked": "ATTRIBUTE", "win64": "ATTRIBUTE", "uses": "_USES", "as": "_AS",
}  # fmt: skip
# GNU as has these in Intel syntax.
WORD_OPERATORS: Final = {
    "not": "~", "mod": "%", "shl": "<<", "shr": ">>", "and": "&", "or": "|", "xor": "^", "eq": "==",
    "ne": "!=", "lt": "<", "le": "<=", "gt": ">", "ge": ">=",
}  # fmt: skip
_INTEL_KEYWORDS: Final = {
    "bcst": "BCST",
    "ptr": "_PTR",
    "offset": "_OFFSET",
    **dict.fromkeys(["flat", "near", "far", *WORD_OPERATORS], "NAME"),
    **dict.fromkeys(INTEL_SIZES, "SIZE"),
}
HEAD_KEYWORDS: Final = {
    "@" + name.strip("_").lower(): name for name in TERMINALS[_NUMBERS["_RETURN"] : _NUMBERS["_LOC"]]
} | {".loc": "_LOC", ".file": "_FILE"}
_PUNCTUATION: Final = {
    "(": "_OPEN", ")": "_CLOSE", ",": "_COMMA", ":": "_COLON", "$": "_DOLLAR", "*": "STAR", "+": "SIGN",
    "-": "SIGN", "&": "AMPERSAND", "!": "BANG", "~": "TILDE", "[": "_OPEN_BRACKET", "]": "_CLOSE_BRACKET",
    "=": "_EQUALS", "->": "_ARROW", "...": "ELLIPSIS",
} | dict.fromkeys(["<<", ">>", "<=", ">=", "==", "!=", "<>", "&&", "||", *"/%<>|^"], "OPERATOR")  # fmt: skip
_SIGILS: Final = {"%": REGISTER, "{": DECORATOR, ".": DIRECTIVE}


def is_name(terminal: i64) -> bool:
    return terminal == NAME or BAD < terminal <= LAST_KEYWORD


@final
class Word:
    """A spelling that is part of a shape. `key` is in lower case, and without `@`, `%` or braces."""

    def __init__(self, text: str) -> None:
        self.text = text
        self.key = text.lower().lstrip("@%{").rstrip("}") or text
        self.register: Register | None = REGISTERS.get(self.key)


@final
class Vocabulary:
    """The mnemonics, registers, keywords and punctuation seen so far."""

    def __init__(self) -> None:
        self.words = [Word("")]
        self._spellings = Names()
        self._tokens = vec[i32]([0])
        self.minus = self.token(b"-", 0, 1)

    def token(self, text: bytes, start: i64, end: i64) -> i64:
        """The token of punctuation, a register, a decorator, or the word that leads a statement."""
        word = self._spellings.intern(text, start, end)
        if word == len(self._tokens):
            spelled = Word(text[start:end].decode(errors="replace"))
            self.words.append(spelled)
            self._tokens = append(self._tokens, i32(word << WORD_SHIFT | _terminal(spelled)))
        return i64(self._tokens[word])

    def name_token(self, spelling: bytes) -> i64:
        """The token of a name: plain NAME, unless it could be a keyword or an Intel register."""
        text = spelling.decode(errors="replace")
        key = text.lower()
        terminal = "NAME" if key in REGISTERS else _KEYWORDS.get(text) or _INTEL_KEYWORDS.get(key)
        if terminal is None:
            return NAME
        return self.token(spelling, 0, len(spelling)) & ~TERMINAL_MASK | _NUMBERS[terminal]


def _terminal(word: Word) -> int:
    name = _PUNCTUATION.get(word.text) or HEAD_KEYWORDS.get(word.text.lower())
    if name is not None:
        return _NUMBERS[name]
    return _SIGILS.get(word.text[0]) or (PREFIX if word.key in PREFIX_WORDS else MNEMONIC)
