"""Reads the rows of a program: its instructions section by section, and all that names an address."""

from typing import Final

from asmx.diagnostics import Problem, Report
from asmx.ir import program as rows
from asmx.ir.program import Program
from asmx.isa import forms
from asmx.isa.instruction import NO_SYMBOL, Instruction, Memory
from asmx.isa.matcher import match
from asmx.isa.registers import RAX, RIP
from asmx.lift import actions
from asmx.lift.actions import Action, action_of, effects_of
from asmx.lift.effects import Effects
from asmx.lift.image import Image, Place

_NOP: Final = 0x90
_DYNAMIC_TLS: Final = ("TLSGD", "TLSLD")


class Listing:
    """A section of code. An item is an instruction or, without an action, a row of data."""

    def __init__(self, section: int) -> None:
        self.section = section
        self.rows: list[int] = []
        self.actions: list[Action | None] = []
        self.labels: dict[int, list[int]] = {}  # by the item that they stand before
        self.unwound: list[int] = []  # the items at which unwind information starts


class Decoded:
    def __init__(self, program: Program, image: Image, report: Report) -> None:
        self.program = program
        self.image = image
        self.report = report
        self.listings: dict[int, Listing] = {}
        self.items: dict[Place, int] = {}  # for the place of each label in code
        self.named: dict[int, int] = {}  # the symbols that instructions use as values, and a row for each
        self.shifted: list[tuple[int, int]] = []  # those uses that have an addend
        self.data_rows: list[tuple[int, int]] = []  # the section and row of data that holds a symbol
        self.data_labels: dict[int, int] = {}  # the symbol of the label just before one of those rows
        self.is_atomic = False
        self.sets_direction = False
        self._effects: dict[int, Effects] = {}
        self._actions: dict[object, Action] = {}
        self._prefixes: tuple[str, ...] = ()
        self._awaits_tls_call = False
        self._read()

    def _read(self) -> None:
        program = self.program
        section = label = 0
        listing: Listing | None = None
        for row in range(len(program)):
            kind = program.template(row).kind
            if kind == rows.SECTION:
                section, listing = self._enter_section(row)
            elif section == 0 or kind == rows.LINE:
                continue
            elif kind == rows.LABEL:
                label = program.symbol(row)
                if listing is not None:
                    listing.labels.setdefault(len(listing.rows), []).append(label)
                    self.items[self.image.assembly.symbol_place(label)] = len(listing.rows)
                continue
            elif kind == rows.UNWIND:
                if listing is not None and program.template(row).detail == "startproc":
                    listing.unwound.append(len(listing.rows))
            elif kind == rows.INSTRUCTION and listing is not None:
                try:
                    self._add_instruction(listing, row)
                except Problem as problem:
                    self.report.add(program.diagnose(row, problem))
            else:
                if kind == rows.DATUM and program.symbol(row) != NO_SYMBOL:
                    self.data_rows.append((section, row))
                    if label:
                        self.data_labels[row] = label
                if listing is not None and not self._awaits_tls_call and not self._is_padding(row):
                    listing.rows.append(row)
                    listing.actions.append(None)
                    self.image.code_with_data.add(section)
            label = 0

    def _enter_section(self, row: int) -> tuple[int, Listing | None]:
        section = self.program.addend(row) + 1
        if not self.image.is_loaded(section):
            return 0, None
        if not self.image.is_code(section):
            return section, None
        if section not in self.listings:
            self.listings[section] = Listing(section)
        return section, self.listings[section]

    def _is_padding(self, row: int) -> bool:
        kind = self.program.template(row).kind
        if kind == rows.ALIGN and self.program.addend(row, 1) in (-1, _NOP):
            return True
        section, offset, size = self.image.assembly.place(row)
        if kind == rows.FILL:
            return self.image.sections[section].data.count(_NOP, offset, offset + size) == size
        return size == 0

    def _add_instruction(self, listing: Listing, row: int) -> None:
        program = self.program
        number = program.template_number(row)
        count = program.templates[number].field_count
        key: object = number
        if count == 1:
            key = (number, program.symbol(row), program.addend(row))
        elif count:
            key = (number, *[(program.symbol(row, each), program.addend(row, each)) for each in range(count)])
        is_plain = not self._prefixes and not self._awaits_tls_call
        action = self._actions.get(key) if is_plain else None
        if action is None:
            action = self._new_action(row, is_plain)
            if action is None:
                return
            if is_plain and not self._awaits_tls_call:
                self._actions[key] = action
        listing.rows.append(row)
        listing.actions.append(action)

    def _new_action(self, row: int, is_plain: bool) -> Action | None:
        """None for a prefix on a line of its own, which joins the next instruction."""
        instruction = self._simplified(self.program.instruction(row))
        if instruction is None:
            return None
        found = match(instruction)
        if found.form.traits & forms.BARE_PREFIX:
            self._prefixes = (*instruction.prefixes, instruction.mnemonic)
            return None
        template = self.program.template_number(row)
        effects = self._effects.get(template) if is_plain else None
        if effects is None:
            effects = effects_of(found)
            if is_plain:
                self._effects[template] = effects
        action = action_of(found, effects, self.image)
        mnemonic = found.form.mnemonic
        self.sets_direction |= mnemonic in ("std", "popf")
        self.is_atomic |= found.lock or (mnemonic == "xchg" and action.memory is not None)
        if action.kind < actions.BRANCH or action.symbol == NO_SYMBOL:
            for field in instruction.fields():
                if field.symbol != NO_SYMBOL:
                    self.named.setdefault(field.symbol, row)
                    if field.addend:
                        self.shifted.append((field.symbol, field.addend))
        return action

    def _simplified(self, instruction: Instruction) -> Instruction | None:
        """Joins prefixes, and makes the call that finds a thread-local variable an address."""
        prefixes, self._prefixes = self._prefixes, ()
        if self._awaits_tls_call:
            self._awaits_tls_call = not instruction.mnemonic.startswith("call")
            return None
        for field in instruction.fields():
            if field.modifier in _DYNAMIC_TLS:
                self._awaits_tls_call = True
                address = Memory(RIP, field.addend, field.symbol, modifier=field.modifier)
                return Instruction("lea", [address, RAX])
        if prefixes:
            instruction = instruction.with_operands(instruction.operands)
            instruction.prefixes = prefixes + instruction.prefixes
        return instruction
