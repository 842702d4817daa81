"""A function's blocks as loops, ifs and switches.

A block with one way in is written inside the statement that leads to it. Any other follows its dominator,
or the loop that it leaves. An edge that is no fall-through, `break` or `continue` is a `goto`, so every
graph can be written (after Ramsey's "Beyond Relooper").
"""

from typing import Final

from asmx.backends.c.spelling import identifier
from asmx.backends.c.statements import Statements
from asmx.ir.portable import ops
from asmx.ir.portable.dominators import Dominators
from asmx.ir.portable.loops import NO_LOOP, Loops
from asmx.ir.portable.model import Block
from asmx.ir.portable.naming import Namer

# clang takes 256 levels of brackets. Anything deeper than this is written flat, with gotos.
MAX_DEPTH: Final = 100


class _Exits:
    """Where the end of a statement list, `break` and `continue` lead."""

    def __init__(self, end: Block | None, on_break: Block | None, on_continue: Block | None) -> None:
        self.end = end
        self.on_break = on_break
        self.on_continue = on_continue


class Structure:
    def __init__(self, statements: Statements) -> None:
        self.statements = statements
        self.blocks = statements.function.blocks
        self.dominators = Dominators(statements.function)
        self.loops = Loops(statements.function, self.dominators)
        self.nested = [False] * len(self.blocks)
        self.after_block: dict[int, list[Block]] = {}
        self.after_loop: dict[int, list[Block]] = {}
        self.lines: list[str] = []
        self.starts: dict[int, int] = {}
        self.labels: dict[int, str] = {}
        self.namer = Namer("_", statements.namer.outer)

    def body(self) -> list[str]:
        self._place_blocks()
        self._sequence([self.blocks[0]], _Exits(None, None, None), 1)
        for block, label in self.labels.items():
            self.lines[self.starts[block]] = label + ":;"
        return [line for line in self.lines if line]

    def _place_blocks(self) -> None:
        loops, parent = self.loops, self.dominators.parent
        last_exit: dict[int, Block] = {}
        for block in self.blocks:
            loop = loops.innermost[block.id]
            for target in block.successors:
                leaves = (
                    loop != NO_LOOP and target.id > block.id and self._around(target) == loops.outer[loop]
                )
                if leaves and not target.cold and target.instructions[-1].op is not ops.UNREACHABLE:
                    last_exit[loop] = target
        for block in self.blocks[1:]:
            loop = loops.innermost[parent[block.id]]
            ways_in = sum([not self.dominators.dominates(block, source) for source in block.predecessors])
            if ways_in == 1 and last_exit.get(loop) is not block:
                self.nested[block.id] = True
                continue
            left, depth = NO_LOOP, loops.depth(self._around(block))
            while 0 < loops.depth(loop) - depth <= MAX_DEPTH:
                left, loop = loop, loops.outer[loop]
            if left == NO_LOOP:
                self.after_block.setdefault(parent[block.id], []).append(block)
            else:
                self.after_loop.setdefault(left, []).append(block)

    def _around(self, block: Block) -> int:
        """The innermost loop that holds a block and does not begin with it."""
        loop = self.loops.innermost[block.id]
        return self.loops.outer[loop] if loop == block.id else loop

    def _write(self, lines: list[str], depth: int) -> None:
        indent = "  " * depth
        self.lines += [indent + line for line in lines]

    def _sequence(self, work: list[Block], exits: _Exits, depth: int) -> bool:
        """Writes the blocks, last first, with all that they dominate. Says whether its end can be reached."""
        reaches_end = True
        while work:
            block = work.pop()
            if block is not exits.on_continue:
                self.starts[block.id] = len(self.lines)
                self.lines.append("")
                work += reversed(self.after_loop.get(block.id, []))
                if self.loops.innermost[block.id] == block.id and depth < MAX_DEPTH:
                    # C11 lets a compiler assume that a loop ends, unless its condition is a constant.
                    self._write(["while (1) {"], depth)
                    self._sequence([block], _Exits(block, work[-1] if work else exits.end, block), depth + 1)
                    self._write(["}"], depth)
                    reaches_end = True
                    continue
            work += reversed(self.after_block.get(block.id, []))
            self._write(self.statements.of(block), depth)
            reaches_end = self._leave(block, work, exits, depth)
        return reaches_end

    def _leave(self, block: Block, work: list[Block], exits: _Exits, depth: int) -> bool:
        if not block.successors:
            return False
        exits = _Exits(work[-1] if work else exits.end, exits.on_break, exits.on_continue)
        op = block.instructions[-1].op
        if op is ops.BRANCH:
            return self._branch(block, work, exits, depth)
        if op is ops.SWITCH:
            self._switch(block, work, exits, depth)
            return True
        return self._go(block, block.successors[0], work, exits, depth)

    def _owns(self, block: Block, target: Block) -> bool:
        return self.nested[target.id] and self.dominators.parent[target.id] == block.id

    def _go(self, block: Block, target: Block, work: list[Block], exits: _Exits, depth: int) -> bool:
        self._write(self.statements.copies(block, target), depth)
        if self._owns(block, target):
            work.append(target)
        elif target is not exits.end:
            self._write([self._jump(target, exits)], depth)
            return False
        return True

    def _jump(self, target: Block, exits: _Exits) -> str:
        if target is exits.on_break:
            return "break;"
        if target is exits.on_continue:
            return "continue;"
        if target.id not in self.labels:
            self.labels[target.id] = self.namer.unique(identifier(target.name.lstrip(".") or "label"))
        return f"goto {self.labels[target.id]};"

    def _arm(self, block: Block, target: Block, exits: _Exits, depth: int) -> bool:
        work: list[Block] = []
        return self._go(block, target, work, exits, depth) and self._sequence(work, exits, depth)

    def _far_arm(self, block: Block, target: Block, work: list[Block], depth: int) -> None:
        """An arm past the depth limit, whose target is written later."""
        self._write(
            [*self.statements.copies(block, target), self._jump(target, _Exits(None, None, None))], depth
        )
        if self._owns(block, target):
            work.append(target)

    def _effort(self, block: Block, target: Block, exits: _Exits) -> int:
        """The arm with less of this goes first, in the hope that the other can simply follow the `if`."""
        if self._owns(block, target):
            return self.dominators.size[target.id] * 2 + int(len(target.successors) > 0)
        return 2 * len(self.blocks) + 2 if target is exits.end else 0

    def _branch(self, block: Block, work: list[Block], exits: _Exits, depth: int) -> bool:
        first, second = block.successors
        negated = self._effort(block, second, exits) < self._effort(block, first, exits)
        if first.cold != second.cold:
            negated = second.cold
        if negated:
            first, second = second, first
        condition = self.statements.expressions.condition(block.instructions[-1].args[0], negated).text
        if first.cold and not second.cold:
            condition = f"{self.statements.unit.prelude.fixed('unlikely')}({condition})"
        start = len(self.lines)
        self._write([f"if ({condition}) {{"], depth)
        if depth >= MAX_DEPTH:
            self._far_arm(block, first, work, depth + 1)
            self._close(start, depth)
            return self._go(block, second, work, _Exits(work[-1] if work else exits.end, None, None), depth)
        if not self._arm(block, first, exits, depth + 1):
            self._close(start, depth)
            return self._go(block, second, work, exits, depth)
        middle = len(self.lines)
        if middle - start <= 2 and not any(self.lines[start + 1 :]):
            opposite = self.statements.expressions.condition(block.instructions[-1].args[0], not negated)
            self.lines[start] = f"{'  ' * depth}if ({opposite.text}) {{"
            self._arm(block, second, exits, depth + 1)
            self._write(["}"], depth)
            return True
        self._write(["} else {"], depth)
        self._arm(block, second, exits, depth + 1)
        if len(self.lines) - middle <= 2 and not any(self.lines[middle + 1 :]):
            self.lines[middle] = ""
        self._write(["}"], depth)
        return True

    def _close(self, start: int, depth: int) -> None:
        """A lone jump goes on the line of its `if`."""
        if len(self.lines) == start + 2:
            jump = self.lines.pop().lstrip()
            self.lines[start] = self.lines[start][:-1] + jump
        else:
            self._write(["}"], depth)

    def _switch(self, block: Block, work: list[Block], exits: _Exits, depth: int) -> None:
        switch = block.instructions[-1]
        cases: dict[Block, list[str]] = {}
        for number, target in zip(switch.numbers, block.successors[1:], strict=True):
            cases.setdefault(target, []).append(f"case {number if number < 4096 else hex(number)}:")
        cases.setdefault(block.successors[0], []).append("default:")
        self._write([f"switch ({self.statements.expressions.typed(switch.args[0]).text}) {{"], depth)
        inside = _Exits(exits.end, exits.end, exits.on_continue)
        for target, labels in cases.items():
            self._write(labels, depth)
            if depth >= MAX_DEPTH:
                self._far_arm(block, target, work, depth + 1)
            elif self._arm(block, target, inside, depth + 1):
                self._write(["break;"], depth + 1)
        self._write(["}"], depth)
