"""What the functions of one C file share."""

from asmx.backends.c.prelude import Prelude
from asmx.backends.c.spelling import Names
from asmx.ir.portable.model import Alias, Data, Function, Import, Module, Signature, Symbol
from asmx.ir.portable.system import Hosted


class Unit:
    def __init__(self, module: Module) -> None:
        self.hosted = Hosted(module)
        self.module = self.hosted.module
        self.prelude = Prelude()
        self.names = Names(self.module)
        self.current: Function | None = None
        self.used: set[Symbol] = set()  # by others than themselves
        # An import is declared as it is first called.
        self.signatures: dict[Symbol, Signature] = {}
        # C cannot export a name in the middle of an object, so such data is laid out in pieces.
        self.exports_in: dict[Symbol, list[Alias]] = {}
        for alias in module.aliases:
            if alias.exported and isinstance(alias.target, Data):
                self.exports_in.setdefault(alias.target, []).append(alias)

    def name(self, symbol: Symbol) -> str:
        if symbol is not self.current:
            self.used.add(symbol)
        return self.names.own[symbol]

    def address(self, symbol: Symbol) -> str:
        """An alias is a macro for its address."""
        if isinstance(symbol, Alias):
            return self.name(symbol)
        if symbol in self.exports_in:
            return f"((u64)&{self.name(symbol)} + {self.prelude.fixed('asmx_zero')})"
        return f"(u64)&{self.name(symbol)}"

    def is_declared_as(self, symbol: Symbol, signature: Signature) -> bool:
        if isinstance(symbol, Function):
            return symbol.signature.key() == signature.key()
        return (
            isinstance(symbol, Import)
            and self.signatures.setdefault(symbol, signature).key() == signature.key()
        )
