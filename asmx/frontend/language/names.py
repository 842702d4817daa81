"""Names that an AsmX file uses without defining: imports, members, and labels of other functions."""

from itertools import chain
from typing import TYPE_CHECKING

from mypy_extensions import i64

from asmx.diagnostics import Problem, suggest
from asmx.frontend import scope as sorts
from asmx.frontend.evaluation import type_named
from asmx.frontend.language.definitions import Settler
from asmx.frontend.language.model import Block, Body, Definition
from asmx.frontend.options import SourceOptions
from asmx.frontend.syntax.shapes import Shapes
from asmx.frontend.unit import Unit
from asmx.ir.program import Program
from asmx.ir.symbols import FUNCTION, GLOBAL, VARIABLE
from asmx.ir.types import SCALARS, Type, array_of
from asmx.isa.registers import REGISTERS

if TYPE_CHECKING:
    from asmx.elf.libraries import Library


class AsmxUnit(Unit):
    def __init__(self, program: Program, shapes: Shapes, options: SourceOptions) -> None:
        super().__init__(program, shapes, options)
        self.settler = Settler(self)
        self.bodies: dict[int, Body] = {}  # by symbol
        self.body: Body | None = None  # the one being lowered
        self.libraries: dict[str, Library] = {}
        self.imports: dict[str, int] = {}
        self.origins: dict[int, str] = {}  # the library of each import
        self.taken_labels: set[int] = set()  # named from outside their function, by data
        self.foreign_labels: set[int] = set()  # and by other functions
        self._labels: dict[int, dict[str, int]] = {}

    def include_library(self, name: str) -> None:
        from asmx.elf.libraries import find_library

        if name not in self.libraries:
            self.libraries[name] = find_library(name, self.options.library_directories, self.options.machine)
            self.program.libraries.append(name)

    def look_up(self, name: i64, row: i64) -> None:
        detail = self.scope.details[name]
        if isinstance(detail, Definition):
            self.settler.settle(detail)
            return
        if isinstance(detail, Block):
            message = f"`{self.text(name)}` is a `@label` block, which only an Intel jump can reach"
            raise Problem(message, "", self.text(name))
        if self.look_up_numbered(name, row):
            return
        text = self.text(name)
        position = self.scanner.position(row)
        try:
            if "::" in text:
                self._look_up_qualified(name, text, position)
            elif text == ".":
                self.scope.bind(name, position, sorts.HERE, 0, 0, None)
            elif "." in text[1:]:
                self._look_up_member(name, text, row)
            else:
                self._look_up_import(name, text, row)
        except Problem:
            self.scope.bind(name, position, sorts.POISONED, 0, 0, None)
            raise

    def _look_up_qualified(self, name: i64, text: str, position: i64) -> None:
        prefix, _, member = text.partition("::")
        library = prefix.removeprefix("lib")
        if library in self.options.libraries:
            self.include_library(library)
        if library not in self.libraries:
            raise Problem(f"`{prefix}` is not included", f"add `@include lib{library}`", prefix)
        if not self._import(name, member, library, position):
            hint = suggest(member, self.libraries[library].names(), prefix + "::")
            raise Problem(f"{prefix} has no `{member}`", hint, member)

    def _look_up_import(self, name: i64, text: str, row: i64) -> None:
        position = self.scanner.position(row)
        for library in self.options.libraries:
            self.include_library(library)
        if not any(self._import(name, text, library, position) for library in self.libraries):
            raise Problem(
                f"`{text}` is not defined", self._hint_for(text, self.scanner.shape(row).head), text
            )

    def _hint_for(self, text: str, head: str) -> str:
        if text.lower() in REGISTERS:
            return f"in `@fn` a register is written `%{text}`"
        for usual in ("c", "m"):
            if usual not in self.libraries and self._exports(usual, text):
                return f"add `@include lib{usual}`"
        imported = [name for library in self.libraries.values() for name in library.names()]
        registers = list(REGISTERS) if self.intel else []
        hint = suggest(text, chain(registers, self.scope.known_names(), imported))
        if not hint and head.startswith(("j", "loop")):
            return f"a label is written `{text}:`, and only its own function sees it"
        return hint or "a library's name needs `@include libc` or the like, and another file's `@extern`"

    def _exports(self, library: str, text: str) -> bool:
        from asmx.elf.libraries import find_library

        try:
            return find_library(library, (), self.options.machine).lookup(text) is not None
        except Problem:
            return False

    def _import(self, name: i64, text: str, library: str, position: i64) -> bool:
        export = self.libraries[library].lookup(text)
        if export is None:
            return False
        if export.is_thread_local:
            raise Problem(
                f"`{text}` is thread-local in its library", "for errno, call `__errno_location`", text
            )
        if text not in self.imports:
            symbol = self.symbols.add_named(text, FUNCTION if export.is_function else VARIABLE, position)
            self.symbols.binding[symbol] = GLOBAL
            self.imports[text] = symbol
            self.origins[symbol] = library
            self.scope.fit()
        if export.is_function:
            self.scope.bind(name, position, sorts.IMPORTED_FUNCTION, self.imports[text], 0, None)
        else:
            type = SCALARS.get(f"i{export.size * 8}") or array_of(SCALARS["u8"], export.size)
            self.scope.bind(
                name, position, sorts.variable_sort(sorts.IMPORTED, type), self.imports[text], 0, type
            )
        return True

    def _look_up_member(self, name: i64, text: str, row: i64) -> None:
        scope = self.scope
        position = self.scanner.position(row)
        parts = text.split(".", 200)
        # A macro's private names have dots of their own, so the owner is the first part that is known.
        # Naming one may move `scope.sort`, so all are named first.
        heads = [scope.name(".".join(parts[:count])) for count in range(1, len(parts))]
        known = [count for count, head in enumerate(heads, 1) if scope.sort[head]]
        count = known[0] if known else 1
        owner = scope.name(".".join(parts[:count]))
        sort = self.sort_of(owner, row)
        symbol = i64(scope.symbol[owner])
        if sort == sorts.FUNCTION:
            label = self._label_of(self.bodies[symbol], ".".join(parts[count:]))
            is_foreign = self.body is not None and self.body.symbol != symbol
            (self.foreign_labels if is_foreign else self.taken_labels).add(label)
            scope.bind(name, position, sorts.LABEL, label, 0, None)
            return
        detail = scope.details[owner]
        type = detail if sort >= sorts.STATIC and isinstance(detail, Type) else type_named(self, owner, row)
        offset = scope.number[owner]
        for member in parts[count:]:
            if type is None or member not in type.members:
                hint = suggest(member, type.members) if type is not None else ""
                raise Problem(f"`{text.rpartition('.' + member)[0]}` has no member `{member}`", hint, member)
            start, type = type.members[member]
            offset += start
        assert type is not None
        if sort >= sorts.STATIC:
            scope.bind(
                name, position, sorts.variable_sort(sort & sorts.STORAGE_MASK, type), symbol, offset, type
            )
        else:
            scope.bind(name, position, sorts.CONSTANT, 0, offset, type)

    def _label_of(self, body: Body, label: str) -> int:
        if body.symbol not in self._labels:
            self._labels[body.symbol] = {self.symbols.name(symbol): symbol for symbol in body.labels}
        labels = self._labels[body.symbol]
        if label not in labels:
            raise Problem(f"`{self.text(body.name)}` has no label `{label}`", suggest(label, labels), label)
        return labels[label]
