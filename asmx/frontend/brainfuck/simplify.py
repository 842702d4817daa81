"""Rebuilds a tree: constants flow down into loops, and loops that became straight code flow back up."""

from functools import lru_cache

from asmx.frontend.brainfuck import closed_forms
from asmx.frontend.brainfuck.facts import Facts
from asmx.frontend.brainfuck.polynomials import ZERO, as_constant, cell, subtract
from asmx.frontend.brainfuck.scans import MAX_STRIDE
from asmx.frontend.brainfuck.trace import Trace
from asmx.frontend.brainfuck.tree import (
    MAX_TRACKED,
    Add,
    Input,
    Loop,
    Node,
    Output,
    Print,
    Scan,
    Span,
    Stretch,
    Walk,
    measure,
    walk,
)
from asmx.ir.sources import NOWHERE


def simplify(program: list[Node], reach: int) -> list[Node]:
    """No stretch will span more than `reach`. A second round gains from what the first learnt of loops."""
    trace = Trace(Facts(blank_from=0), reach)
    walk(_body(program, trace, 0))
    trace.seal()
    return trace.nodes


def _body(nodes: list[Node], trace: Trace, origin: int) -> Walk[int]:
    """`origin` is where the nodes' frame lies in the trace's. The result is where it lies at the end."""
    for node in nodes:
        if isinstance(node, Add):
            trace.add(node.position, origin + node.offset, node.amount)
        elif isinstance(node, Stretch):
            trace.run(node, origin)
        elif isinstance(node, Loop):
            end = yield _loop(node, trace, origin + node.offset)
            if node.moves:
                origin = end
        elif isinstance(node, Scan):
            origin = _scan(node._replace(offset=origin + node.offset), trace)
        elif isinstance(node, Input | Output):
            _transfer(node._replace(offset=origin + node.offset), trace)
        else:
            trace.append(node)
    return origin


def _transfer(node: Input | Output, trace: Trace) -> None:
    trace.touch(node.position, node.offset)
    number = as_constant(trace.value(node.offset))
    if isinstance(node, Input):
        trace.append(node)
        trace.facts.put(node.offset, None)
    else:
        trace.append(node if number is None else Print(node.position, bytes([number])))


def _scan(scan: Scan, trace: Trace) -> int:
    offset = scan.offset
    trace.touch(scan.position, offset)
    while as_constant(trace.value(offset)):
        trace.add(scan.position, offset, scan.amount)
        offset += scan.stride
        trace.touch(scan.position, offset)
    if trace.value(offset) == ZERO:
        return offset
    trace.append(scan._replace(offset=offset))
    trace.facts = Facts()
    trace.facts.put(0, 0)
    return 0


def _loop(loop: Loop, trace: Trace, offset: int) -> Walk[int]:
    """Continues the trace with a loop at `offset`. The result is the offset that it ends on."""
    while climb := closed_forms.ladder(loop, trace.reach):
        trace.run(climb[0], offset)
        loop = climb[1]
    trace.touch(loop.position, offset)
    if trace.value(offset) == ZERO:
        return offset
    adds = tuple([(node.offset, node.amount) for node in loop.body if isinstance(node, Add)])
    only_adds = loop.shift == 0 and len(adds) == len(loop.body) <= MAX_TRACKED
    if only_adds and (stretch := _multiplication(adds, trace.reach)):
        return _replace(loop, stretch._replace(position=loop.position), trace, offset)
    entered = loop.entered or trace.is_nonzero(offset)
    if entered and loop.once:
        end: int = yield _body(loop.body, trace, offset)
        return end + loop.shift

    entry = trace.facts_at(offset)
    inner = Trace(entry.seen_from(0) if loop.once else entry.kept_by(loop), trace.reach)
    inner.facts.nonzero = 0
    inner.touch(loop.position, 0)
    shift = loop.shift + (yield _body(loop.body, inner, 0))
    inner.touch(loop.closing, shift)
    inner.seal()
    result = Loop(loop.position, loop.closing, offset, inner.nodes, shift)
    result.once = loop.once or inner.facts.get(shift) == 0

    if only := _only_stretch(result.body):
        if shift == 0:
            closed_form = closed_forms.without_branch if result.once else closed_forms.counted
            if stretch := closed_form(loop.position, only):
                return _replace(result, stretch, trace, offset)
        elif not result.once and (scan := _as_scan(result, only)):
            return _scan(scan, trace)

    result.entered = entered
    result.ending = inner.facts.seen_from(shift).constants
    result.footprint = measure(result)
    trace.append(result)
    trace.facts = _facts_after(result, entry)
    return 0 if result.moves else offset


def _replace(loop: Loop, closed_form: Stretch, trace: Trace, offset: int) -> int:
    """Runs a closed form, and then an empty loop for the starting values that never end."""
    trace.run(closed_form, offset)
    if not loop.once and trace.value(offset) != ZERO:
        endless = Loop(loop.position, loop.closing, offset, [Stretch(loop.position, {}, Span(0, 0), {})], 0)
        endless.footprint = measure(endless)
        trace.append(endless)
        trace.facts.put(offset, 0)
    return offset


@lru_cache(maxsize=1024)
def _multiplication(adds: tuple[tuple[int, int], ...], reach: int) -> Stretch | None:
    """A short cut for the commonest loop, which programs repeat word for word."""
    trace = Trace(Facts(), reach)
    for offset, amount in ((0, 0), *adds):
        trace.add(NOWHERE, offset, amount)
    trace.seal()
    body = _only_stretch(trace.nodes)
    return closed_forms.counted(NOWHERE, body) if body else None


def _only_stretch(nodes: list[Node]) -> Stretch | None:
    return nodes[0] if len(nodes) == 1 and isinstance(nodes[0], Stretch) else None


def _facts_after(loop: Loop, entry: Facts) -> Facts:
    facts = entry.kept_by(loop)
    if loop.entered:
        for offset, number in loop.ending.items():
            facts.put(offset, number)
    facts.put(0, 0)
    return facts if loop.moves else facts.seen_from(-loop.offset)


def _as_scan(loop: Loop, body: Stretch) -> Scan | None:
    stride = loop.shift
    amount = as_constant(subtract(body.values.get(0, cell(0)), cell(0)))
    if amount is None or body.values.keys() - {0} or body.extent() != Span(min(0, stride), max(0, stride)):
        return None
    if abs(stride) > MAX_STRIDE:
        return None
    return Scan(loop.position, loop.offset, stride, amount)
