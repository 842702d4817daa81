"""Data objects: strings of bytes, or packed structs where they hold addresses."""

from bisect import bisect_right
from itertools import pairwise
from typing import Final

from asmx.backends.c.spelling import link_name, string
from asmx.backends.c.unit import Unit
from asmx.ir.portable.model import Data, Relocation, Symbol, runs_between
from asmx.ir.portable.types import I8, INTEGERS

_BYTES_PER_LINE: Final = 48


class DataPrinter:
    """`fixes` are statements that must run first: C's initialisers cannot subtract addresses."""

    def __init__(self, unit: Unit) -> None:
        self.unit = unit
        self.declarations: list[str] = []
        self.definitions: list[str] = []
        self.fixes: list[str] = []
        self._pointed_at = {
            place.target.origin()[0] for data in unit.module.data for place in data.relocations
        }
        for data in unit.module.data:
            self._add(data)

    def _add(self, data: Data) -> None:
        unit = self.unit
        name = unit.names.own[data]
        absolute = [relocation for relocation in data.relocations if relocation.base is None]
        for relocation in data.relocations:
            if relocation.base is not None:
                macro = unit.prelude.memory(INTEGERS[relocation.size * 8])
                target = self._address(relocation.target, relocation.addend)
                base = self._address(relocation.base, 0)
                self.fixes.append(
                    f"{macro}({unit.address(data)} + {relocation.offset}) = {target} - ({base});"
                )
        constant = not data.writable and len(absolute) == len(data.relocations)
        if data in unit.exports_in:
            self._add_pieces(data, absolute, constant)
        else:
            prefix = f"static {_storage(data)}{'const ' * constant}"
            self._define(
                name, prefix, f"__aligned__({data.alignment}), __unused__", data, 0, data.size, absolute
            )
        if data.exported:
            self.definitions.append(export(unit, data, name))

    def _add_pieces(self, data: Data, relocations: list[Relocation], constant: bool) -> None:
        """The pieces lie end to end in a section of their own, and the program reaches all from the first."""
        names = self.unit.names
        own, aliases = names.own[data], self.unit.exports_in[data]
        kinds = (".tdata", ".tbss") if data.thread_local else (".data", ".bss")
        kind = ".data.rel.ro" if constant else kinds[not data.relocations and not any(data.contents)]
        starts = sorted({0, *[alias.offset for alias in aliases]})
        inside: list[list[Relocation]] = [[] for _ in starts]
        for relocation in relocations:
            inside[bisect_right(starts, relocation.offset) - 1].append(relocation)
        pieces = {start: names.namer.unique(f"{own}_at_{start}") if start else own for start in starts}
        prefix = f"{self.unit.prelude.fixed('IN_ORDER')} static {_storage(data)}"
        for index, (start, end) in enumerate(pairwise([*starts, data.size])):
            attributes = (
                f'__aligned__({1 if start else data.alignment}), __section__("{kind}.{own}"), __used__'
            )
            self._define(pieces[start], prefix, attributes, data, start, end, inside[index])
        self.definitions += [export(self.unit, alias, pieces[alias.offset]) for alias in aliases]

    def _define(
        self,
        name: str,
        prefix: str,
        attributes: str,
        data: Data,
        start: int,
        end: int,
        relocations: list[Relocation],
    ) -> None:
        byte = self.unit.prelude.type(I8)
        members: list[str] = []
        values: list[str] = []
        for at, stop, relocation in runs_between(relocations, start, end):
            if stop > at or not relocations:
                members.append(f"  {byte} at_{at}[{stop - at}];")
                values.append(_bytes(data.contents[at:stop]))
            if relocation is not None:
                members.append(f"  u64 at_{stop};")
                values.append(self._address(relocation.target, relocation.addend))
        declarator, initialiser = f"{byte} {name}[{max(end - start, 1)}]", values[0]
        if relocations:
            self.declarations += [f"struct __attribute__((__packed__)) {name} {{", *members, "};"]
            declarator, initialiser = f"struct {name} {name}", "{\n  " + ",\n  ".join(values) + "\n}"
        declaration = f"{prefix}{declarator} __attribute__(({attributes}))"
        if data in self._pointed_at and start == 0:
            self.declarations.append(declaration + ";")
        separator = "\n  " if len(initialiser) > _BYTES_PER_LINE // 2 and not relocations else " "
        self.definitions.append(f"{declaration} ={separator}{initialiser};")

    def _address(self, symbol: Symbol, offset: int) -> str:
        origin, start = symbol.origin()
        address, offset = f"(u64)&{self.unit.name(origin)}", start + offset
        return f"{address} {'-' if offset < 0 else '+'} {abs(offset)}" if offset else address


def export(unit: Unit, symbol: Symbol, definition: str) -> str:
    """Gives a static definition the public name of a symbol."""
    name = unit.names.public[symbol]
    attributes = f'__alias__("{definition}")' + ", __weak__" * symbol.weak
    declarator = f"__typeof__({definition}) {name}{link_name(symbol, name)}"
    return f"extern {_storage(symbol)}{declarator} __attribute__(({attributes}));"


def _storage(symbol: Symbol) -> str:
    return "_Thread_local " if symbol.thread_local else ""


def _bytes(contents: bytes) -> str:
    contents = contents.rstrip(b"\0")
    lines = [string(contents[at : at + _BYTES_PER_LINE]) for at in range(0, len(contents), _BYTES_PER_LINE)]
    return "\n  ".join(lines) or '""'
