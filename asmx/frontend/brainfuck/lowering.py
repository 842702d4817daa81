"""The optimised tree to the function `main`."""

from itertools import groupby

from asmx.frontend.brainfuck.arithmetic import Arithmetic
from asmx.frontend.brainfuck.cells import MAX_HELD, Cells, Join
from asmx.frontend.brainfuck.polynomials import cells_in
from asmx.frontend.brainfuck.runtime import Runtime
from asmx.frontend.brainfuck.scans import Scans
from asmx.frontend.brainfuck.tree import (
    REACH,
    Check,
    Input,
    Loop,
    Node,
    Output,
    Print,
    Scan,
    Stretch,
    Walk,
    walk,
)
from asmx.ir.portable import Block, Builder, Signature, Value
from asmx.ir.portable.model import C
from asmx.ir.portable.types import I1, I8, I32, I64


def lower(program: list[Node], runtime: Runtime) -> None:
    b = Builder(runtime.module.add_function("main", Signature([], [I32], C), exported=True))
    b.function.position = b.position = runtime.module.sources.all[0].base
    b.call(runtime.start, [])
    walk(_Lowering(b, runtime).body(program, 0))
    b.call(runtime.flush, [])
    b.return_([b.const(I32, 0)])
    b.finish()


class _Lowering:
    """An `origin` is the offset from the pointer to the 0 of a node's frame."""

    def __init__(self, b: Builder, runtime: Runtime) -> None:
        self.b = b
        self.runtime = runtime
        self.scans = Scans(runtime)
        self.cells = Cells(b, runtime.first_cell(b))

    def body(self, nodes: list[Node], origin: int) -> Walk[None]:
        b, cells = self.b, self.cells
        for node in _with_prints_merged(nodes):
            b.position = node.position
            if isinstance(node, Stretch):
                self._stretch(node, origin)
            elif isinstance(node, Check):
                self._check(node, origin)
            elif isinstance(node, Loop):
                yield self._loop(node, origin + node.offset)
                origin = 0 if node.moves else origin
            elif isinstance(node, Scan):
                cells.save(cells.unsaved)
                start = b.add(cells.pointer, origin + node.offset)
                (end,) = b.call(self.scans.function(node.stride, node.amount), [start])
                end.name = "p"
                cells.restart(end)
                origin = 0
            elif isinstance(node, Input):
                (byte,) = b.call(self.runtime.get, [cells.read(origin + node.offset)])
                cells.write(origin + node.offset, byte)
            elif isinstance(node, Output):
                b.call(self.runtime.put, [cells.read(origin + node.offset)])
                cells.make_room(set())
            elif isinstance(node, Print):
                self._print(node.text)

    def _print(self, text: bytes) -> None:
        b = self.b
        if len(text) == 1:
            b.call(self.runtime.put, [b.const(I8, text[0])])
        else:
            address = b.address(self.runtime.constant("text", text))
            b.call(self.runtime.put_text, [address, b.const(I64, len(text))])

    def _stretch(self, stretch: Stretch, origin: int) -> None:
        arithmetic = Arithmetic(self.b, self.runtime, lambda offset: self.cells.read(origin + offset))
        assignments = list(stretch.values.items())
        last_reader = {
            read: index for index, (_, value) in enumerate(assignments) for read in cells_in(value)
        }
        for index, (offset, value) in enumerate(assignments):
            result = arithmetic.value(value)
            if last_reader.get(offset, index) > index:
                # Takes the old value while it is still there.
                arithmetic.cell(offset)
            self.cells.write(origin + offset, result)

    def _check(self, check: Check, origin: int) -> None:
        b, cells = self.b, self.cells

        def is_off_tape(offset: int) -> Value:
            return self.runtime.is_off_tape(b, cells.pointer, origin + offset, check.side)

        def peek(offset: int) -> Value:
            return cells.held.get(origin + offset) or b.load(I8, b.add(cells.pointer, origin + offset))

        safe = b.new_block("safe")
        self._go_on_if(is_off_tape(check.offset), b.new_block("off_tape", cold=True), safe)
        if check.cases:
            arithmetic = Arithmetic(b, self.runtime, peek)
            fails = b.const(I1, 0)
            for offset, condition in check.cases:
                touches = arithmetic.test(condition)
                fails = b.or_(
                    fails, touches if offset == check.offset else b.and_(is_off_tape(offset), touches)
                )
            self._go_on_if(fails, b.new_block("touched", cold=True), safe)
        b.call(self.runtime.off_tape(check.side), [])
        b.unreachable()
        b.switch_to(safe)

    def _go_on_if(self, condition: Value, block: Block, otherwise: Block) -> None:
        self.b.branch(condition, block, otherwise)
        self.b.switch_to(block)

    def _loop(self, loop: Loop, at: int) -> Walk[None]:
        """`if (cell) do body while (cell)`, without the parts that the loop does not need."""
        b, cells = self.b, self.cells
        if loop.moves:
            cells.move(at)
            at = 0
        carried, written = _carried(loop, at)
        test = cells.read(at)
        # What is held stays held around a loop whose own cells all fit in registers.
        keeps = bool(carried) and not loop.moves
        if keeps:
            cells.make_room(carried)
        else:
            cells.save(cells.unsaved)
        kept = set(cells.held) if keeps else set()
        unsaved = cells.unsaved | written

        after = None
        if not loop.entered:
            after = Join(cells, b.new_block("after"), kept, unsaved, loop.moves)
            after.prepare()
            self._go_on_if(b.ne(test, 0), b.new_block("enter"), after.block)
        for check in loop.prelude:
            self._check(check, at)
        head = None
        if not loop.once:
            head = Join(cells, b.new_block("loop"), kept | carried | {at}, unsaved, loop.moves)
            head.prepare()
            b.jump(head.block)
            head.enter()
        yield self.body(loop.body, at)
        b.position = loop.closing
        cells.move(loop.shift)
        if head:
            head.prepare()
            leave = b.new_block("leave")
            b.branch(b.ne(cells.read(at), 0), head.block, leave)
            b.switch_to(leave)
        if after:
            after.prepare()
            b.jump(after.block)
            after.enter()


def _carried(loop: Loop, at: int) -> tuple[set[int], set[int]]:
    """The cells that one pass hands to the next in registers, and those that need no store between."""
    footprint = loop.footprint
    if footprint is None:
        return set(), set()
    carried = used = footprint.reads | footprint.writes
    if loop.moves:
        carried = frozenset([offset for offset in footprint.reads if offset + loop.shift in used])
    if len(carried) > MAX_HELD or any(abs(offset) > REACH for offset in carried):
        return set(), set()
    written = {
        at + offset for offset in carried & footprint.writes if offset + loop.shift in footprint.writes
    }
    return {at + offset for offset in carried}, written


def _with_prints_merged(nodes: list[Node]) -> list[Node]:
    merged: list[Node] = []
    for prints, group in groupby(nodes, lambda node: isinstance(node, Print)):
        run = list(group)
        if prints:
            run = [Print(run[0].position, b"".join([node.text for node in run if isinstance(node, Print)]))]
        merged += run
    return merged
