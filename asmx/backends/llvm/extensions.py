"""The few parts of LLVM IR that `llvmlite.ir` has no class for."""

from typing import Any

from llvmlite import ir


class GlobalAlias(ir.GlobalValue):  # type: ignore[misc]
    def __init__(self, module: Any, name: str, target: Any, traits: str) -> None:
        super().__init__(module, target.type, name=name)
        self.target = target
        self.linkage = traits
        module.add_global(self)

    def descr(self, buffer: list[str]) -> None:
        buffer.append(
            f"{self.linkage} alias {self.type.pointee}, {self.type} {self.target.get_reference()}".lstrip()
        )


class Volatile(ir.Instruction):  # type: ignore[misc]
    """Stands in the place of a load or store, and prints it as volatile."""

    def __init__(self, access: Any) -> None:
        super().__init__(access.parent, access.type, access.opname, access.operands)
        self.access = access

    def descr(self, buffer: list[str]) -> None:
        plain: list[str] = []
        self.access.descr(plain)
        buffer.append(plain[0].replace(" ", " volatile ", 1))


class FunctionAttributes(ir.values.FunctionAttributes):  # type: ignore[misc]
    """Takes any attribute."""

    def add(self, name: str) -> None:
        set.add(self, name)
