"""C variables for SSA values. Values with one name share a variable whenever their lives do not overlap,
so that a register or a pointer stays one variable, and most phis need no copy.
"""

from typing import Final

from asmx.backends.c.schedule import Schedule
from asmx.backends.c.spelling import identifier
from asmx.ir.portable import ops
from asmx.ir.portable.model import Block, Function, Value
from asmx.ir.portable.naming import Namer
from asmx.ir.portable.types import I1, VOID, Type

# Past these, values get variables of their own, which keeps the work linear.
_LIVE_BLOCKS_PER_VALUE: Final = 40
_MAX_TRIES: Final = 12


class Local:
    def __init__(self, name: str, type: Type) -> None:
        self.name = name
        self.type = type
        self.busy_in = -1  # the block in which it now holds a live value


class Locals:
    """`of[id]` is the variable of a value. Those that live across a call that returns twice are volatile."""

    def __init__(self, function: Function, schedule: Schedule, namer: Namer) -> None:
        self.of: list[Local | None] = [None] * function.value_count
        self.all: list[Local] = []
        self.volatile: set[Local] = set()
        self._function = function
        self._schedule = schedule
        self._namer = namer
        self._pools: dict[tuple[str, Type], list[Local]] = {}
        self._phi_of: dict[int, Value] = {}
        self._reads = [[schedule.reads(value) for value in statements] for statements in schedule.statements]
        self._live_in: list[list[Value]] = [[] for _ in function.blocks]
        self._live_out: list[set[int]] = [set() for _ in function.blocks]
        self._unshared: set[int] = set()
        self._comes_back = any(_returns_twice(value) for values in schedule.statements for value in values)
        self._find_lives()
        for block in function.blocks:
            self._assign(block)

    def name(self, value: Value) -> str:
        local = self.of[value.id]
        assert local is not None
        return local.name

    def _find_lives(self) -> None:
        blocks = self._function.blocks
        home = [0] * self._function.value_count
        for block in blocks:
            for value in block.phis + self._schedule.statements[block.id]:
                home[value.id] = block.id
        users: dict[Value, list[Block]] = {}
        for block in blocks:
            for reads in self._reads[block.id]:
                for value in reads:
                    if home[value.id] != block.id:
                        users.setdefault(value, []).append(block)
            for phi in block.phis:
                for index, value in enumerate(phi.args):
                    if value.op.kind != ops.LEAF or value.op is ops.PARAMETER:
                        self._phi_of.setdefault(value.id, phi)
                        self._live_out[block.predecessors[index].id].add(value.id)
                        users.setdefault(value, []).append(block.predecessors[index])
        budget = _LIVE_BLOCKS_PER_VALUE * self._function.value_count
        for value, work in users.items():
            if budget < 0:
                self._unshared.add(value.id)
                continue
            while work:
                block = work.pop()
                live = self._live_in[block.id]
                if block.id != home[value.id] and not (live and live[-1] is value):
                    live.append(value)
                    budget -= len(block.predecessors)
                    for source in block.predecessors:
                        self._live_out[source.id].add(value.id)
                        work.append(source)

    def _assign(self, block: Block) -> None:
        """Blocks come after their dominators, so all that is live here has its variable."""
        statements, reads = self._schedule.statements[block.id], self._reads[block.id]
        live_out = self._live_out[block.id]
        last_read = {value.id: index for index in range(len(reads)) for value in reads[index]}
        for value in self._live_in[block.id]:
            self._mark(value, block.id)
        for value in block.phis if block.id else self._function.parameters:
            self._define(value, block)
        for index, statement in enumerate(statements):
            for value in reads[index]:
                if last_read[value.id] == index and value.id not in live_out:
                    self._mark(value, -1)
            if _returns_twice(statement):
                self.volatile.update([local for local in self.all if local.busy_in == block.id])
            if statement.type is not VOID and self._schedule.uses[statement.id]:
                self._define(statement, block)

    def _mark(self, value: Value, block: int) -> None:
        local = self.of[value.id]
        if local is not None:
            local.busy_in = block

    def _define(self, value: Value, block: Block) -> None:
        phi = self._phi_of.get(value.id)
        name = value.name or (phi.name if phi is not None else "")
        if value.op is ops.PARAMETER and not name:
            name = f"arg{value.number + 1}"
        name = name or ("is" if value.type is I1 else "t")
        if self._comes_back or value.id in self._unshared:
            local = self._new(name, value.type)
            if value.id in self._unshared and self._comes_back:
                self.volatile.add(local)
        else:
            local = self._shared(value, name, phi, block)
        local.busy_in = block.id
        self.of[value.id] = local

    def _shared(self, value: Value, name: str, phi: Value | None, block: Block) -> Local:
        relatives = value.args[:_MAX_TRIES] if value.op is ops.PHI else []
        if phi is not None:
            relatives = [phi, *relatives, *phi.args[:_MAX_TRIES]]
        for relative in relatives:
            local = self.of[relative.id]
            related = (relative.name or name) == name and relative.id not in self._unshared
            if local is not None and related and local.busy_in != block.id:
                return local
        pool = self._pools.setdefault((name, value.type), [])
        for local in pool[:_MAX_TRIES]:
            if local.busy_in != block.id:
                return local
        pool.append(self._new(name, value.type))
        return pool[-1]

    def _new(self, name: str, type: Type) -> Local:
        self.all.append(Local(self._namer.unique(identifier(name)), type))
        return self.all[-1]


def _returns_twice(value: Value) -> bool:
    return value.signature is not None and value.signature.returns_twice
