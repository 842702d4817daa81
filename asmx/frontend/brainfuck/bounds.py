"""Turns the cells that code touches into as few checks as it takes.

The tape is an interval, so the cells known to be on it are one too. Zeros pad the tape on both sides, and
stay zero while the program lives. Code may therefore read a little way off the tape, and write back zero.
"""

from asmx.frontend.brainfuck.tree import Check, Loop, Node, Scan, Span, Stretch, Walk, walk


def place_checks(program: list[Node], tape_size: int, reach: int) -> list[Node]:
    checked: list[Node] = []
    walk(_body(program, checked, Span(0, tape_size - 1), reach))
    return checked


def _body(nodes: list[Node], checked: list[Node], safe: Span, reach: int) -> Walk[Span]:
    for node in nodes:
        if isinstance(node, Stretch):
            for check in _certain_checks(node, safe):
                if checked and _subsumes(check, checked[-1]):
                    checked.pop()
                checked.append(check)
            safe = safe.joined(node.touched)
            checked += _conditional_checks(node, safe)
            if node.values:
                checked.append(node._replace(touched_if={}))
        elif isinstance(node, Loop):
            end: Span = yield _loop(node, checked, safe.moved(-node.offset), reach)
            safe = end if node.moves else end.moved(node.offset)
        else:
            checked.append(node)
            if isinstance(node, Scan):
                safe = _behind(safe.moved(-node.offset), node.stride)
    return safe


def _loop(loop: Loop, checked: list[Node], entry: Span, reach: int) -> Walk[Span]:
    head = entry
    late = _may_check_late(loop, reach)
    if not loop.once and loop.rigid:
        first = loop.body[0]
        assert isinstance(first, Stretch), "every body begins by touching the tested cell"
        # A cell that stays put, or trails the pointer, needs its check only in the first pass.
        loop.prelude = [check for check in _certain_checks(first, entry) if check.side * loop.shift <= 0]
        head = _behind(entry.joined(first.touched), loop.shift)
        if late:
            head = head.joined(Span(loop.shift, loop.shift))
    elif not loop.once:
        head = Span(0, 0)
    nodes, loop.body = loop.body, []
    end: Span = yield _body(nodes, loop.body, head, reach)
    end = end.moved(-loop.shift)
    checked.append(loop)
    if late:
        checked.append(Check(loop.closing, 0, 1 if loop.shift > 0 else -1))
    return end if loop.entered else Span(max(entry.low, end.low), min(entry.high, end.high))


def _may_check_late(loop: Loop, reach: int) -> bool:
    """Whether a loop that steps off the tape is sure to stop on the padding, with nothing to show for it."""
    footprint = loop.footprint
    if footprint is None or loop.once or loop.shift == 0:
        return False
    return footprint.brief and loop.shift not in footprint.writes and footprint.extent.width() <= reach


def _behind(safe: Span, direction: int) -> Span:
    """What stays safe while the pointer travels an unknown distance over the tape."""
    return Span(safe.low if direction >= 0 else 0, safe.high if direction <= 0 else 0)


def _subsumes(check: Check, earlier: Node) -> bool:
    return (
        isinstance(earlier, Check)
        and earlier.side == check.side
        and (check.offset - earlier.offset) * check.side >= 0
    )


def _certain_checks(stretch: Stretch, safe: Span) -> list[Check]:
    checks = []
    if stretch.touched.low < safe.low:
        checks.append(Check(stretch.position, stretch.touched.low, -1))
    if stretch.touched.high > safe.high:
        checks.append(Check(stretch.position, stretch.touched.high, 1))
    return checks


def _conditional_checks(stretch: Stretch, safe: Span) -> list[Check]:
    touches = stretch.touched_if.items()
    checks = []
    if left := tuple([(span.low, condition) for condition, span in touches if span.low < safe.low]):
        checks.append(Check(stretch.position, min(left)[0], -1, left))
    if right := tuple([(span.high, condition) for condition, span in touches if span.high > safe.high]):
        checks.append(Check(stretch.position, max(right)[0], 1, right))
    return checks
