"""The symbol table of an object file, made from a program's symbols."""

from typing import Final, final

from librt.vecs import append, vec
from mypy_extensions import i32, i64

from asmx.backends.x86_64.layout import ABSOLUTE, DERIVED, UNDEFINED, Layout, Stream
from asmx.backends.x86_64.offsets import count_below
from asmx.backends.x86_64.terms import Evaluator
from asmx.diagnostics import Problem
from asmx.elf import format as elf
from asmx.elf import objects
from asmx.ir.arithmetic import to_field
from asmx.ir.program import Function
from asmx.ir.symbols import GLOBAL, LOCAL, TEMPORARY, UNTYPED

_OFFSET_TABLE: Final = b"_GLOBAL_OFFSET_TABLE_"
# By the kinds of `asmx.ir.symbols`.
_ELF_KINDS: Final = bytes(
    [elf.STT_NOTYPE, elf.STT_NOTYPE, elf.STT_FUNC, elf.STT_OBJECT, elf.STT_TLS, elf.STT_GNU_IFUNC]
)


@final
class ObjectSymbols:
    """Stream N is section N + 1 of the object. Temporary and undefined symbols enter when first needed."""

    def __init__(self, layout: Layout, target: objects.ObjectFile) -> None:
        self.layout = layout
        self.target = target
        self.table = target.symbols
        self.symbols = layout.program.symbols
        self.numbers = vec[i32]([0] * len(self.symbols))  # in the table, or 0
        self.origins = vec[i32]([0])  # the other way
        self._section_symbols: dict[int, int] = {}
        self._signatures: dict[int, int] = {}

    def add_all(self, evaluator: Evaluator) -> None:
        layout, symbols = self.layout, self.symbols
        for named in symbols.terms:
            if symbols.name_of[named] != 0:
                self._evaluate_name(named, evaluator)
        for symbol in range(1, len(symbols)):
            section = i64(layout.symbol_section[symbol])
            if section == UNDEFINED:
                if symbols.binding[symbol] == GLOBAL:
                    self.number(symbol)
            elif section != DERIVED and (
                symbols.kind[symbol] != TEMPORARY or symbols.binding[symbol] != LOCAL
            ):
                self.number(symbol)
        for function in layout.program.functions:
            self.table.size[self.number(function.symbol)] = function_size(layout, function)
        self._add_commons()
        self._set_stated_sizes(evaluator)
        self._describe_aliases()

    def number(self, symbol: i64) -> i64:
        if self.numbers[symbol] == 0 and symbol != 0:
            self.numbers[symbol] = i32(self._add(symbol))
            self.origins = append(self.origins, i32(symbol))
        return i64(self.numbers[symbol])

    def of_section(self, section: int) -> i64:
        """The symbol for the start of one of the object's sections."""
        if section not in self._section_symbols:
            self._section_symbols[section] = self.target.add_section_symbol(section)
            self.origins = append(self.origins, 0)
        return self._section_symbols[section]

    def group_signature(self, stream: Stream) -> i64:
        """A signature that nothing defines only names its group, so it must not be left to the linker."""
        symbol = stream.section.group
        if self.layout.symbol_section[symbol] == UNDEFINED:
            if symbol not in self._signatures:
                name = self._add_name(i64(self.symbols.name_of[symbol]))
                self._signatures[symbol] = self.table.add_row(name, 0, LOCAL, stream.number + 1, 0, 0, 0)
                self.origins = append(self.origins, i32(symbol))
            return self._signatures[symbol]
        return self.number(symbol)

    def is_offset_table(self, symbol: i64) -> bool:
        names, name = self.symbols.names, i64(self.symbols.name_of[symbol])
        length = i64(names.starts[name + 1] - names.starts[name])
        return length == len(_OFFSET_TABLE) and names.spelling(name) == _OFFSET_TABLE

    def _add(self, symbol: i64) -> i64:
        layout, symbols = self.layout, self.symbols
        section = i64(layout.symbol_section[symbol])
        kind = i64(_ELF_KINDS[symbols.kind[symbol]])
        binding = i64(symbols.binding[symbol])
        if section >= 0:
            if layout.streams[section].section.flags & elf.SHF_TLS:
                kind = elf.STT_TLS
            section += 1
        elif section == ABSOLUTE:
            section = objects.ABSOLUTE
        else:
            section = objects.UNDEFINED
            binding = max(binding, GLOBAL)
        type = symbols.types[symbol]
        size = 0 if type is None or section == objects.UNDEFINED else type.size
        visibility = symbols.visibility.get(symbol, 0) if symbols.visibility else 0
        name = self._add_name(i64(symbols.name_of[symbol]))
        return self.table.add_row(name, kind, binding, section, layout.value(symbol), size, visibility)

    def _add_name(self, name: i64) -> i64:
        names, strings = self.symbols.names, self.table.strings
        offset = len(strings)
        for at in range(i64(names.starts[name]), i64(names.starts[name + 1])):
            strings.append(names.pool[at])
        strings.append(0)
        return offset

    def _evaluate_name(self, symbol: i64, evaluator: Evaluator) -> None:
        position = i64(self.symbols.position[symbol])
        value = evaluator.of_symbol(symbol, position)
        has_place = self.layout.symbol_section[symbol] != DERIVED
        if value is not None and not has_place and self.symbols.binding[symbol] == GLOBAL:
            name = self.symbols.name(symbol)
            message = f"`{name}` cannot be exported: it is neither a number nor a place in this file"
            self.layout.fail_at(position, Problem(message, word=name))

    def _add_commons(self) -> None:
        """The linker makes room for the global ones."""
        table = self.table
        for symbol, (size, alignment) in self.symbols.commons.items():
            number = self.number(symbol)
            table.size[number] = size
            if table.kind[number] == elf.STT_NOTYPE:
                table.kind[number] = elf.STT_OBJECT
            if self.symbols.binding[symbol] != LOCAL:
                table.section[number] = objects.COMMON
                table.value[number] = max(alignment, 1)

    def _set_stated_sizes(self, evaluator: Evaluator) -> None:
        for symbol, term in self.symbols.sizes.items():
            position = i64(self.symbols.position[symbol])
            value = evaluator.of_term(term, position)
            if value is None:
                continue
            if not value.is_number() or not 0 <= value.number < 1 << 64:
                name = self.symbols.name(symbol)
                self.layout.fail_at(position, Problem(f"the `.size` of `{name}` is not a size", word=name))
            elif self.numbers[symbol] != 0:
                self.table.size[self.number(symbol)] = to_field(value.number)

    def _describe_aliases(self) -> None:
        """Another name for a symbol has that symbol's kind and size, unless it states its own."""
        symbols, table = self.symbols, self.table
        for alias, term in symbols.terms.items():
            number, original = i64(self.numbers[alias]), i64(self.numbers[term.symbol])
            if number != 0 and original != 0 and term.left is None:
                if symbols.kind[alias] <= UNTYPED:
                    table.kind[number] = table.kind[original]
                if alias not in symbols.sizes:
                    table.size[number] = table.size[original]


def function_size(layout: Layout, function: Function) -> i64:
    """Its rows may end with a visit to another section, for the strings that it uses."""
    stream = layout.streams[layout.symbol_section[function.symbol]]
    end = function.end_row
    while layout.stream_of(end) is not stream:
        end = i64(layout.switch_rows[count_below(layout.switch_rows, end) - 1])
    return layout.offset(stream, end) - layout.value(function.symbol)
