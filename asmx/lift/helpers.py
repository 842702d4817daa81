"""Functions and tables that meanings share. Each is added to the module when it is first used."""

from collections.abc import Callable

from asmx.ir.portable import Builder, Data, Function, Module, Signature, Value
from asmx.ir.portable.types import Type

Body = Callable[[Builder, list[Value]], list[Value]]


class Helpers:
    """There is one for each module."""

    def __init__(self, module: Module) -> None:
        self.module = module
        self._functions: dict[str, Function] = {}
        self._tables: dict[str, Data] = {}

    def call(self, b: Builder, name: str, args: list[Value], results: list[Type], body: Body) -> list[Value]:
        """`body` turns the parameters into the results. It is built once for each name."""
        function = self._functions.get(name)
        if function is None:
            signature = Signature([arg.type for arg in args], results)
            function = self._functions[name] = self.module.add_function("x86_" + name, signature)
            inner = Builder(function)
            inner.return_(body(inner, function.parameters))
            inner.finish()
        return b.call(function, args)

    def table(self, b: Builder, name: str, make: Callable[[], bytes]) -> Value:
        """The address of read-only bytes."""
        if name not in self._tables:
            contents = make()
            self._tables[name] = self.module.add_data("x86_" + name, len(contents), contents, writable=False)
        return b.address(self._tables[name])

    def scratch(self, b: Builder, name: str = "scratch") -> Value:
        """The address of eight writable bytes. An access that must not happen goes to the nameless ones."""
        if name not in self._tables:
            self._tables[name] = self.module.add_data("x86_" + name, 8)
        return b.address(self._tables[name])
