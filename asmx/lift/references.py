"""Which code has its address taken, and which data is a table of such addresses."""

from typing import Final

from asmx.diagnostics import Problem
from asmx.ir import program as rows
from asmx.ir.symbols import Term
from asmx.lift.decoding import Decoded
from asmx.lift.image import Place

_AFTER_A_TABLE: Final = (rows.LABEL, rows.SECTION, rows.ALIGN, rows.INSTRUCTION)
_DEFAULT_PRIORITY: Final = 1 << 16


class References:
    def __init__(self, decoded: Decoded) -> None:
        self.decoded = decoded
        self.program = decoded.program
        self.image = decoded.image
        self.assembly = decoded.image.assembly
        self.taken: dict[int, int] = {}  # labels in code, and a row that names each
        self.imports: dict[int, int] = {}
        # Labels whose distance from another is a number: the label as such, and what it is measured from.
        self.measured: set[int] = set()
        self.origins: set[int] = set()
        self.tables: dict[int, tuple[int, list[Place]]] = {}  # the size of an entry, and the targets
        self.data_rows: list[int] = []  # those that need an address filled in
        self.constructors: list[int] = []
        self.destructors: list[int] = []
        for symbol, row in decoded.named.items():
            self._take(symbol, row)
        self._read_data()

    def _take(self, symbol: int, row: int) -> None:
        plus, minus, _ = self.assembly.meaning(symbol)
        if plus == 0 and minus == 0:
            self._take_leaves(Term(symbol), row)
        for label in (plus, minus):
            if label and self.image.is_imported(label):
                self.imports.setdefault(label, row)
            elif self._is_in_code(label):
                self.taken.setdefault(label, row)

    def _take_leaves(self, root: Term, row: int) -> None:
        terms = self.program.symbols.terms
        seen: set[int] = set()
        pending = [(root, False)]
        while pending:
            term, is_subtracted = pending.pop()
            if term.left is not None and term.right is not None:
                pending += [(term.left, is_subtracted), (term.right, term.operator == "-")]
            elif self._is_in_code(term.symbol):
                self.taken.setdefault(term.symbol, row)
                (self.origins if is_subtracted else self.measured).add(term.symbol)
            elif term.symbol in terms and term.symbol not in seen:
                seen.add(term.symbol)
                pending.append((terms[term.symbol], is_subtracted))

    def _is_in_code(self, symbol: int) -> bool:
        return symbol != 0 and self.image.is_code(self.assembly.symbol_place(symbol)[0])

    def _read_data(self) -> None:
        lists: list[tuple[int, int, int]] = []
        label = 0
        targets: list[Place] = []
        data_rows = self.decoded.data_rows
        for position, (section, row) in enumerate(data_rows):
            symbol = self.program.symbol(row)
            if self.image.is_call_list(section):
                lists.append((self._priority(section), row, section))
                continue
            self._take(symbol, row)
            self.data_rows.append(row)
            if row in self.decoded.data_labels:
                label, targets = self.decoded.data_labels[row], []
            target = self._table_entry(label, row) if label and self.image.is_constant(section) else None
            if target is None:
                label = 0
                continue
            targets.append(target)
            size = self.program.template(row).size
            following = self.program.template(row + 1) if row + 1 < len(self.program) else None
            if following is None or following.kind in _AFTER_A_TABLE:
                self.tables[label] = size, targets
                if size == 4 and not self.image.anchor and not self.image.is_code(section):
                    self.image.anchor = section
                label = 0
            elif following.size != size or data_rows[position + 1 : position + 2] != [(section, row + 1)]:
                label = 0
        for _, row, section in sorted(lists):
            self._add_to_list(section, row)
        self.destructors.reverse()

    def _table_entry(self, label: int, row: int) -> Place | None:
        symbol = self.program.symbol(row)
        plus, minus, number = self.assembly.meaning(symbol)
        number += self.program.addend(row)
        size = self.program.template(row).size
        if size == 4 and plus == 0 and minus == 0:
            term = self.program.symbols.terms.get(symbol)
            if term is not None and term.operator == "-" and term.right is not None:
                plus = minus = term.right.symbol
        if (size, minus) not in ((8, 0), (4, label)) or not self._is_in_code(plus):
            return None
        section, offset = self.assembly.symbol_place(plus)
        place = section, offset + number
        return place if place in self.decoded.items else None

    def _priority(self, section: int) -> int:
        name = self.image.sections[section].name
        suffix = name.rpartition(".")[2]
        if name.startswith(".preinit"):
            return -1
        return int(suffix) if suffix.isascii() and suffix.isdigit() and len(suffix) < 9 else _DEFAULT_PRIORITY

    def _add_to_list(self, section: int, row: int) -> None:
        plus, minus, number = self.assembly.meaning(self.program.symbol(row))
        if minus or number + self.program.addend(row) or not self._is_in_code(plus):
            problem = Problem("only a function of this program can be lifted as a constructor or destructor")
            self.decoded.report.add(self.program.diagnose(row, problem))
        elif self.image.sections[section].name.startswith(".fini"):
            self.destructors.append(plus)
        else:
            self.constructors.append(plus)
