"""Names, comments and strings, made safe to stand in C."""

import re
from typing import Final

from asmx.backends.hosts import LIBRARY_NAMES
from asmx.ir.portable.model import Module, Symbol
from asmx.ir.portable.naming import Namer

_KEYWORDS: Final = """
alignas alignof asm auto bool break case char const constexpr continue default defined do double else enum
extern false float for goto if inline int linux long main nullptr register restrict return short signed sizeof
static static_assert struct switch thread_local true typedef typeof typeof_unqual union unix unsigned void
volatile while
"""
_OWN_WORDS: Final = """
ASMX_BASELINE COLD IN_ORDER NO_LIBRARY ON_AARCH64 OPAQUE UNOPTIMIZED UNUSED VOLATILE WIN64
argc argv envp returned unlikely variadic
"""
_RESERVED: Final = frozenset((_KEYWORDS + _OWN_WORDS).split())
# Our types, and the helpers and macros that are named after them.
_OWN_PATTERN: Final = re.compile(r"(\w+_)?[uifUF](8|16|32|64)(x\d+)?|asmx_\w+|(results)?_\d+")
_COMPILER_WORD: Final = re.compile(
    r"_(?!Exit)[A-Z][A-Za-z0-9]*|_[A-Z0-9_]*[A-Z][A-Z0-9_]*|_(Static|Thread|Float)\w+"
    r"|__\w+__|__(builtin_\w+|asm|attribute|const|inline|int128|linux|restrict|thread|unix|x86_64|amd64)"
)
_NOT_IN_NAMES: Final = re.compile(r"\W", re.ASCII)
_ESCAPES: Final = {code: f"\\{code:03o}" for code in [*range(32), *range(127, 256)]} | {
    ord("\n"): "\\n", ord("\t"): "\\t", ord('"'): '\\"', ord("\\"): "\\\\", ord("?"): "\\?",
}  # fmt: skip
_SHORT_NUL: Final = re.compile(r"(\\\\)|\\000(?![0-7])")


def identifier(name: str) -> str:
    """The nearest name that means nothing else, to C or to us."""
    name = _NOT_IN_NAMES.sub("_", name)
    if not name or name[0].isdigit() or name.startswith("__") or _COMPILER_WORD.fullmatch(name):
        name = "n" + name
    return name + "_" if name in _RESERVED or _OWN_PATTERN.fullmatch(name) else name


def is_usable(name: str) -> bool:
    """Whether C can spell a name that must stay as it is. libc has many that begin with underscores."""
    return (
        identifier(name) in (name, "n" + name) and name.isidentifier() and not _COMPILER_WORD.fullmatch(name)
    )


def comment(text: str) -> str:
    text = text.encode(errors="replace").decode()
    return "/* " + text.replace("*/", "* /").replace("/*", "/ *").replace("??", "? ? ") + " */"


def string(data: bytes) -> str:
    text = data.decode("latin-1").translate(_ESCAPES)
    return '"' + _SHORT_NUL.sub(lambda found: found[1] or "\\0", text) + '"'


class Names:
    """The C name of each symbol. `public` has the second name of those that others know by another."""

    def __init__(self, module: Module) -> None:
        self.namer = Namer("_")
        self.public: dict[Symbol, str] = {}
        self.own: dict[Symbol, str] = {}
        symbols = module.symbols()
        linked = [symbol for symbol in symbols if symbol.is_linked()]
        self.namer.taken = {symbol.name for symbol in linked}
        functions: set[Symbol] = set(module.functions)
        for symbol in linked:
            known = symbol.exported and symbol.name in LIBRARY_NAMES
            if is_usable(symbol.name) and not known and (symbol in functions or not symbol.exported):
                self.own[symbol] = symbol.name
            elif symbol.exported:
                self.public[symbol] = symbol.name if is_usable(symbol.name) else ""
        for symbol in symbols:
            if symbol not in self.own:
                self.own[symbol] = self._fresh(symbol.name)
        for symbol, name in self.public.items():
            self.public[symbol] = name or self._fresh(symbol.name)

    def _fresh(self, name: str) -> str:
        name = identifier(name)
        return self.namer.unique(name + "_" if name in LIBRARY_NAMES else name)


def link_name(symbol: Symbol, spelled: str) -> str:
    """What follows a declarator if C cannot spell the symbol's name, such as `int` or `a.b`."""
    return "" if spelled == symbol.name else f" __asm__({string(symbol.name.encode())})"
