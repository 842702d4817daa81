"""Cuts the code into runs, links them, and tells functions from labels."""

from bisect import bisect_left, bisect_right
from typing import Final

from asmx.diagnostics import Problem
from asmx.ir.program import Function
from asmx.ir.symbols import FUNCTION, INDIRECT_FUNCTION, LOCAL, TEMPORARY
from asmx.isa.instruction import NO_SYMBOL
from asmx.lift import actions, runs
from asmx.lift.actions import Action
from asmx.lift.decoding import Decoded, Listing
from asmx.lift.image import Place
from asmx.lift.prototypes import needs_own_call
from asmx.lift.references import References
from asmx.lift.runs import Region, Run, Table

Item = tuple[int, int]  # a section, and a position in its listing


class Code:
    def __init__(self, decoded: Decoded, references: References) -> None:
        self.decoded = decoded
        self.references = references
        self.program = decoded.program
        self.image = decoded.image
        self.assembly = decoded.image.assembly
        self.declared: dict[int, Function] = {each.symbol: each for each in self.program.functions}
        self.run_count = 0
        self.start: Run | None = None  # a hand-written `_start`
        self.main = NO_SYMBOL
        self.exported: dict[int, Run] = {}
        self.pointed_to: dict[int, Run] = {}  # the labels whose address is that of a C function
        # What each case of the dispatcher is found by: the address of a symbol, or else that of a place.
        self.pointers: list[tuple[int, Place]] = []
        self.tables: dict[int, Table] = {}
        self._shared = Region()
        self._runs: dict[Item, Run] = {}
        self._transfers: dict[Run, Run] = {}
        self._hubs: dict[tuple[Region, int | None], Run] = {}
        self._targets: dict[Action, Item] = {}

        self._cut(self._find_leaders())
        self.dispatcher = self._new_run(self._shared, runs.DISPATCH, 0)
        self.dispatcher.name = "call_by_pointer"
        self.dispatcher.is_entry = True
        self._find_entries()
        self._classify_addresses()
        self._link()

    def run_of(self, symbol: int) -> Run:
        return self._runs[self._item(self.assembly.symbol_place(symbol))]

    def place_after(self, run: Run) -> Place:
        """The return address of a call."""
        section, offset, size = self.assembly.place(run.row)
        return section, offset + size

    def transfer_to(self, run: Run) -> Run:
        """How a jump gets to a run."""
        if not run.is_entry:
            return run
        if run not in self._transfers:
            transfer = self._transfers[run] = self._new_run(self._shared, runs.TRANSFER, run.row)
            transfer.target = run
        return self._transfers[run]

    def hub(self, source: Run, top: int | None) -> Run:
        """Computed jumps share their way to the labels, or there would be an edge for each pair."""
        key = source.region, top
        if key not in self._hubs:
            self._hubs[key] = self._new_run(source.region, runs.COMPUTED_JUMP, source.row)
        return self._hubs[key]

    def tail_lookup(self, source: Run) -> Run:
        """How a computed jump leaves its function."""
        if source.target is None:
            lookup = source.target = self._new_run(source.region, runs.LOOKUP, source.row)
            lookup.target = self.transfer_to(self.dispatcher)
            foreign = lookup.following = self._tail_call(NO_SYMBOL, source.row)
            assert foreign.following is not None
            foreign.following.target = lookup  # its return may be a computed jump in turn
        return source.target

    def _new_run(self, region: Region, ending: int, row: int) -> Run:
        self.run_count += 1
        return Run(self.run_count, region, ending, row)

    def _fail(self, row: int, problem: Problem) -> None:
        self.decoded.report.add(self.program.diagnose(row, problem))

    def _find_item(self, place: Place) -> Item | None:
        section, offset = place
        if place in self.decoded.items:
            return section, self.decoded.items[place]
        row = self.assembly.row_at(section, offset) if section in self.decoded.listings else None
        if row is None or self.assembly.place(row)[1] != offset:
            return None
        return section, bisect_left(self.decoded.listings[section].rows, row)

    def _item(self, place: Place) -> Item:
        item = self._find_item(place)
        assert item is not None
        return item

    def _shifted(self, symbol: int, addend: int) -> Place:
        section, offset = self.assembly.symbol_place(symbol)
        return section, offset + addend

    def _is_function(self, symbol: int) -> bool:
        symbols = self.program.symbols
        return symbols.kind[symbol] == FUNCTION or symbols.binding[symbol] != LOCAL or symbol in self.declared

    def _code_symbols(self) -> list[int]:
        labels = [
            symbol
            for listing in self.decoded.listings.values()
            for symbols in listing.labels.values()
            for symbol in symbols
        ]
        return labels + [
            alias
            for alias in self.program.symbols.terms
            if self.program.symbols.name_of[alias] and self._find_item(self._shifted(alias, 0)) is not None
        ]

    # Cutting.

    def _find_leaders(self) -> set[Item]:
        places = [self._shifted(symbol, 0) for symbol in self._code_symbols() if self._is_function(symbol)]
        references = self.references
        for symbol in [*references.taken, *references.constructors, *references.destructors]:
            places.append(self._shifted(symbol, 0))
        for symbol, addend in self._shifted_labels():
            places.append(self._shifted(symbol, addend))
        for _, targets in references.tables.values():
            places += targets
        leaders = {item for place in places if (item := self._find_item(place)) is not None}
        for listing in self.decoded.listings.values():
            for position, action in enumerate(listing.actions):
                if action is None or action.kind < actions.BRANCH or action.symbol == NO_SYMBOL:
                    continue
                if action not in self._targets and not self.image.is_imported(action.symbol):
                    item = self._find_item(self._shifted(action.symbol, action.number))
                    if item is None:
                        problem = Problem("a jump to where no instruction starts cannot be lifted")
                        self._fail(listing.rows[position], problem)
                    else:
                        self._targets[action] = item
                        leaders.add(item)
        self.decoded.report.raise_errors()
        return leaders

    def _shifted_labels(self) -> list[tuple[int, int]]:
        """The uses of `label + n` as a value."""
        uses = [(self.program.symbol(row), self.program.addend(row)) for row in self.references.data_rows]
        shifted: list[tuple[int, int]] = []
        for symbol, addend in uses + self.decoded.shifted + [(each, 0) for each in self.decoded.named]:
            plus, minus, number = self.assembly.meaning(symbol)
            if minus == 0 and number + addend != 0 and plus in self.references.taken:
                shifted.append((plus, number + addend))
        return shifted

    def _cut(self, leaders: set[Item]) -> None:
        regions: dict[str, Region] = {}
        for listing in self.decoded.listings.values():
            starts = self._regions(listing, regions)
            region = Region()
            run: Run | None = None
            for position, action in enumerate([*listing.actions, None]):
                region = starts.get(position, region)
                row = listing.rows[min(position, len(listing.rows) - 1)] if listing.rows else 0
                if run is None or action is None or (listing.section, position) in leaders:
                    run = self._runs[listing.section, position] = self._new_run(region, runs.GO, row)
                    self._name(run, listing.labels.get(position, []))
                if action is None:
                    run.ending = runs.DATA if position < len(listing.rows) else runs.NOWHERE
                    run = None
                    continue
                run.row = row
                run.rows.append(row)
                run.actions.append(action)
                run.reads |= action.reads
                if action.kind >= actions.FAULT:
                    region.has_computed_jump |= run.computes_its_jump()
                    region.has_computed_call |= action.kind == actions.CALL and action.symbol == NO_SYMBOL
                    run = None

    def _regions(self, listing: Listing, by_name: dict[str, Region]) -> dict[int, Region]:
        starts: dict[int, Region] = {}
        symbols = self.program.symbols
        for position, labels in listing.labels.items():
            for symbol in labels:
                if self._is_function(symbol):
                    name = symbols.name(symbol)
                    region = by_name.setdefault(_hot_name(name), Region())
                    starts[position] = region
                    declared = self.declared.get(symbol)
                    region.is_framed = declared is not None and declared.framed
                    region.has_size |= declared is None and symbol in symbols.sizes
        positions = list(starts)
        for position in listing.unwound:
            if positions and position >= positions[0]:
                region = starts[positions[bisect_right(positions, position) - 1]]
                region.is_compiled = region.has_size
        return starts

    def _name(self, run: Run, labels: list[int]) -> None:
        if labels:
            functions = [symbol for symbol in labels if self._is_function(symbol)]
            run.label = (functions or labels)[-1]
            run.name = self.program.symbols.name(run.label)

    # Entries and addresses.

    def _find_entries(self) -> None:
        symbols = self.program.symbols
        for symbol in self._code_symbols():
            if symbols.kind[symbol] == INDIRECT_FUNCTION:
                problem = Problem("an indirect function cannot be lifted")
                self.decoded.report.add(self.program.sources.diagnose(symbols.position[symbol], problem))
            if not self._is_function(symbol):
                continue
            run, name = self.run_of(symbol), symbols.name(symbol)
            if _hot_name(name) != name or (run.ending >= runs.NOWHERE and symbols.kind[symbol] != FUNCTION):
                continue
            run.is_entry = True
            if name == "_start":
                self.start = run
            elif name == "main":
                self.main = symbol
            elif symbols.binding[symbol] != LOCAL:
                self.exported[symbol] = run
        for symbol in self.references.constructors + self.references.destructors:
            self.run_of(symbol).is_entry = True
        for action, item in self._targets.items():
            if action.kind == actions.CALL:
                self._runs[item].is_entry = True

    def _classify_addresses(self) -> None:
        references = self.references
        cases: list[Run] = []
        for symbol, addend in [(each, 0) for each in references.taken] + self._shifted_labels():
            place = self._shifted(symbol, addend)
            item = self._find_item(place)
            if item is None or self._runs[item].ending == runs.DATA:
                continue
            run = self._runs[item]
            is_function = addend == 0 and self._is_function(symbol)
            if not is_function and run.region.has_computed_jump and (addend or self._is_inner(symbol, run)):
                run.region.labels[place] = run
                may_be_called = run.region.has_computed_call and not run.region.is_compiled
                if may_be_called and symbol in self.decoded.named and run.actions:
                    run.is_entry = True
                    self.pointers.append((NO_SYMBOL, place))
                    cases.append(run)
                continue
            if run.ending == runs.NOWHERE:
                continue
            run.is_entry = True
            run.region.has_doubtful_labels |= not is_function
            keeps_place = addend != 0 or symbol in references.origins or self._ends_data(symbol, item)
            if not keeps_place:
                self.pointed_to[symbol] = run
                self.pointers.append((symbol, place))
                cases.append(run)
            if keeps_place or symbol in references.measured:
                self.pointers.append((NO_SYMBOL, place))
                cases.append(run)
        self.dispatcher.cases = [self.transfer_to(run) for run in cases]
        for symbol, row in references.imports.items():
            if needs_own_call(self.program.symbols.name(symbol)):
                self.pointers.append((symbol, (0, 0)))
                self.dispatcher.cases.append(self._tail_call(symbol, row))

    def _is_inner(self, symbol: int, run: Run) -> bool:
        """A named label in a file for GNU as may well be a function that nothing declares."""
        return self.program.symbols.kind[symbol] == TEMPORARY or run.region.is_framed or bool(self.declared)

    def _ends_data(self, symbol: int, item: Item) -> bool:
        """Whether a label marks the end of data that lies among the code."""
        listing, position = self.decoded.listings[item[0]], item[1]
        if position == 0 or listing.actions[position - 1] is not None or self._is_function(symbol):
            return False
        return listing.labels.get(position, [symbol])[-1] != symbol

    # Linking.

    def _link(self) -> None:
        items = list(self._runs.items())
        reached = set(self._targets.values())
        for position, (item, run) in enumerate(items):
            if not run.actions:
                continue
            following = items[position + 1][1]
            action = run.actions[-1]
            run.following = self._fall_to(run, following)
            if action.kind == actions.CALL:
                self._link_call(run, action)
            elif action.kind == actions.JUMP and action.symbol == NO_SYMBOL:
                run.ending = runs.COMPUTED_JUMP
            elif action.kind >= actions.BRANCH:
                run.ending = runs.GO if action.kind == actions.JUMP else runs.BRANCH
                target = self._targets.get(action)
                if target is None:
                    run.target = self._tail_call(action.symbol, run.row)
                else:
                    run.target = self.transfer_to(self._runs[target])
            elif action.kind < actions.FAULT:
                run.target = run.following
            else:
                run.ending = _ENDINGS[action.kind]
            if action.kind in (actions.JUMP, actions.RETURN) and items[position + 1][0] not in reached:
                self._add_unnamed_label(following, item[0])
        for symbol, (size, places) in self.references.tables.items():
            targets = [self.transfer_to(self._runs[self._item(place)]) for place in places]
            self.tables[symbol] = Table(size, targets)

    def _fall_to(self, run: Run, following: Run) -> Run:
        if not following.is_entry and following.region is run.region:
            return following
        if following.region is run.region or not run.region.has_size:
            return self.transfer_to(following)
        transfer = self._new_run(run.region, runs.TRANSFER if following.is_entry else runs.NOWHERE, run.row)
        transfer.target = following
        transfer.is_past_end = True
        return transfer

    def _link_call(self, run: Run, action: Action) -> None:
        if action in self._targets:
            run.ending, run.target = runs.CALL, self._runs[self._targets[action]]
        elif action.symbol != NO_SYMBOL:
            run.ending, run.symbol = runs.LIBRARY_CALL, action.symbol
        else:
            ours = self._new_run(run.region, runs.CALL, run.row)
            foreign = self._new_run(run.region, runs.LIBRARY_CALL, run.row)
            ours.target = self.dispatcher
            ours.following = foreign.following = run.following
            run.ending, run.target, run.following = runs.LOOKUP, ours, foreign

    def _tail_call(self, symbol: int, row: int) -> Run:
        """A jump into a library is a call and a return."""
        call = self._new_run(self._shared, runs.LIBRARY_CALL, row)
        call.symbol = symbol
        call.is_tail = True
        call.following = self._new_run(self._shared, runs.RETURN, row)
        return call

    def _add_unnamed_label(self, run: Run, section: int) -> None:
        """Only arithmetic on the address of a label can lead to code that nothing else leads to."""
        region = run.region
        if region.labels and not region.is_compiled and run.rows and not run.is_entry:
            region.labels[section, self.assembly.place(run.rows[0])[1]] = run


_ENDINGS: Final = {
    actions.FAULT: runs.FAULT,
    actions.SYSTEM_CALL: runs.SYSTEM_CALL,
    actions.RETURN: runs.RETURN,
}


def _hot_name(name: str) -> str:
    """gcc moves the seldom run code of `f` to `f.cold`."""
    hot, found, rest = name.rpartition(".cold")
    return hot if found and not rest.strip(".0123456789") else name
