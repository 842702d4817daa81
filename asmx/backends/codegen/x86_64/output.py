"""The program that is being made: its symbols, sections and data, and rows from instruction patterns."""

from typing import Final

from asmx.backends import sections
from asmx.backends.codegen import machine as m
from asmx.backends.codegen.x86_64.target import CONDITION_NAMES
from asmx.backends.sections import SectionKind
from asmx.ir import program as rows
from asmx.ir import symbols
from asmx.ir.names import Names
from asmx.ir.portable.model import Data, Function, Import, Module, Symbol, runs_between
from asmx.ir.program import Program, Section
from asmx.ir.sources import NOWHERE
from asmx.ir.symbols import Term
from asmx.isa.instruction import Immediate, Instruction, Memory
from asmx.isa.registers import REGISTERS, RIP, Operand, Register, general, vector

_SUFFIXES: Final = {1: "b", 2: "w", 4: "l", 8: "q"}
NO_REGISTER: Final = -1


class Address:
    """A memory operand. With no base it is relative to %rip, or the target of a branch."""

    def __init__(
        self, base: int, offset: int, symbol: int = 0, index: int = NO_REGISTER, scale: int = 1
    ) -> None:
        self.base = base
        self.offset = offset
        self.symbol = symbol
        self.index = index
        self.scale = scale


class Output:
    def __init__(self, module: Module) -> None:
        self.module = module
        self.program = Program(module.name, module.sources, Names())
        self.program.libraries = module.libraries
        self.position = NOWHERE  # given to each instruction
        self.tables: list[tuple[int, list[int]]] = []  # a label, and the labels that it lists
        self._symbols: dict[Symbol, int] = {}
        self._sections: dict[SectionKind, int] = {}
        self._templates: dict[tuple[object, ...], int] = {}
        self._literals: dict[int, int] = {}
        self._enter(sections.TEXT)

    def symbol(self, symbol: Symbol) -> int:
        if symbol not in self._symbols:
            kind = symbols.FUNCTION if isinstance(symbol.origin()[0], Function) else symbols.VARIABLE
            if symbol.thread_local or isinstance(symbol, Import):
                kind = symbols.THREAD_LOCAL if symbol.thread_local else symbols.UNTYPED
            number = self._symbols[symbol] = self.program.symbols.add_named(
                symbol.name, kind, symbol.position
            )
            if symbol.is_linked():
                self.program.symbols.binding[number] = symbols.WEAK if symbol.weak else symbols.GLOBAL
        return self._symbols[symbol]

    def new_label(self) -> int:
        return self.program.symbols.add(0, symbols.TEMPORARY, NOWHERE)

    def literal(self, bits: int) -> int:
        """The label of 16 constant bytes."""
        if bits not in self._literals:
            self._literals[bits] = self.new_label()
        return self._literals[bits]

    def align(self, alignment: int, fill: int = -1, most: int = 0) -> None:
        self.program.add_numbers(rows.ALIGN, [alignment, fill, most])

    def put(
        self,
        pattern: str,
        size: int,
        defs: list[int],
        uses: list[int],
        number: int = 0,
        at: Address | None = None,
    ) -> None:
        """Adds an instruction. `operands` describes patterns; here `t` is also a branch's target."""
        program = self.program
        condition = number if "~" in pattern else 0
        if at is None:
            key: tuple[object, ...] = (pattern, size, condition, *defs, *uses)
        else:
            key = (pattern, size, condition, at.base, at.index, at.scale, *defs, *uses)
        template = self._templates.get(key, -1)
        if template < 0:
            instruction = _instruction(pattern, size, defs, uses, condition, at)
            template = self._templates[key] = program.add_template(
                rows.Template(rows.INSTRUCTION, instruction)
            )
        program.add_row(template, self.position)
        if program.templates[template].field_count > (at is not None):
            program.add_field(0, number)
        if at is not None:
            program.add_field(at.symbol, at.offset)

    def end_function(self, function: Function) -> None:
        end, start = self.new_label(), self.symbol(function)
        self.program.add_label(end)
        self.program.symbols.sizes[start] = _difference(end, start, 0)

    def finish(self) -> Program:
        program = self.program
        for data in self.module.data:
            self._add_data(data)
        for alias in self.module.aliases:
            program.symbols.terms[self.symbol(alias)] = Term(self.symbol(alias.target), alias.offset)
            program.symbols.sizes[self.symbol(alias)] = Term(0, alias.size)
        for bits, label in self._literals.items():
            self._start(sections.CONSTANTS, 16, label)
            program.add_bytes(bits.to_bytes(16, "little"))
        for label, targets in self.tables:
            self._add_pointers(sections.POINTERS, label, targets)
        for kind, functions in sections.function_arrays(self.module):
            self._add_pointers(kind, self.new_label(), [self.symbol(function) for function in functions])
        return program

    def _enter(self, kind: SectionKind) -> None:
        if kind not in self._sections:
            self._sections[kind] = self.program.add_section(Section(kind.name, kind.flags, kind.type))
        self.program.switch_section(self._sections[kind])

    def _start(self, kind: SectionKind, alignment: int, label: int) -> None:
        self._enter(kind)
        self.align(alignment, 0)
        self.program.add_label(label)

    def _add_pointers(self, kind: SectionKind, label: int, targets: list[int]) -> None:
        self._start(kind, 8, label)
        for target in targets:
            self.program.add_datum(8, target, 0)

    def _add_data(self, data: Data) -> None:
        program = self.program
        self._start(sections.section_of(data), data.alignment, self.symbol(data))
        program.symbols.sizes[self.symbol(data)] = Term(0, data.size)
        for start, end, relocation in runs_between(data.relocations, 0, data.size):
            self._add_contents(data, start, end)
            if relocation is None:
                break
            target, addend = self.symbol(relocation.target), relocation.addend
            if relocation.base is not None:
                term = _difference(target, self.symbol(relocation.base), addend)
                target, addend = self.new_label(), 0
                program.symbols.terms[target] = term
            program.add_datum(relocation.size, target, addend)

    def _add_contents(self, data: Data, start: int, end: int) -> None:
        contents = data.contents[start:end]
        if contents:
            self.program.add_bytes(contents)
        if len(contents) < end - start:
            self.program.add_numbers(rows.FILL, [end - start - len(contents), 0], size=1)


def _difference(symbol: int, base: int, addend: int) -> Term:
    return Term(0, 0, "-", Term(symbol, addend), Term(base))


def _instruction(
    pattern: str, size: int, defs: list[int], uses: list[int], condition: int, at: Address | None
) -> Instruction:
    mnemonic, *words = pattern.removeprefix("lock ").split()
    mnemonic = mnemonic.replace("?", _SUFFIXES.get(size, "")).replace("~", CONDITION_NAMES[condition])
    operands: list[Operand] = []
    for word in words:
        letter, _, modifier = word.removeprefix("*").partition("@")
        if letter == "i":
            operands.append(Immediate(0))
        elif letter == "%fs:0":
            operands.append(Memory(segment=REGISTERS["fs"]))
        elif letter == "t":
            operands.append(Memory(modifier=modifier))
        elif letter == "m":
            assert at is not None
            base = RIP if at.base == NO_REGISTER else general(at.base)
            index = None if at.index == NO_REGISTER else general(at.index)
            operands.append(Memory(base, index=index, scale=at.scale, modifier=modifier))
        else:
            number = defs[0] if letter[0] == "d" else uses["abc".index(letter[0])]
            operands.append(_register(number, int(letter[1:] or size)))
    prefixes = ("lock",) if pattern.startswith("lock ") else ()
    return Instruction(mnemonic, operands, prefixes, indirect="*" in pattern)


def _register(number: int, size: int) -> Register:
    return vector(number - m.FIRST_VECTOR) if number >= m.FIRST_VECTOR else general(number, size)
