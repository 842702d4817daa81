"""The helpers behind `[>]`, `[<<<]` and `[->>]`: one function for each stride and amount.

The zeros around the tape stop any scan, so only its end is checked.
"""

from functools import reduce
from typing import Final

from asmx.frontend.brainfuck.runtime import Runtime
from asmx.ir.portable import Block, Builder, Function, Value, Variable, ops
from asmx.ir.portable.types import I8, I64, vector

# Past this, a vector holds too few of the cells to beat a plain loop.
MAX_STRIDE: Final = 7
_LANES: Final = 16
_BYTES: Final = vector(I8, _LANES)
_MASK_BITS: Final = 64
# Many scans end at once, and a vector load stalls behind a recent byte store.
_SCALAR_PROBES: Final = 2


class Scans:
    def __init__(self, runtime: Runtime) -> None:
        self._runtime = runtime
        self._functions: dict[tuple[int, int], Function] = {}

    def function(self, stride: int, amount: int) -> Function:
        """It takes the address of a cell on the tape, and gives that of the zero."""
        if (stride, amount) not in self._functions:
            name = f"scan_{'right' if stride > 0 else 'left'}_{abs(stride)}"
            b = self._runtime.define(f"{name}_adding_{amount}" if amount else name, {"p": I64}, [I64])
            if amount:
                _add_along(b, self.function(stride, 0), stride, amount)
            else:
                self._find_zero(b, stride)
            b.finish()
            self._functions[stride, amount] = b.function
        return self._functions[stride, amount]

    def _find_zero(self, b: Builder, stride: int) -> None:
        found, off_tape, done = b.new_block("found"), b.new_block("off_tape", cold=True), b.new_block("done")
        pointer = b.variable(I64, "p")
        b.set(pointer, b.function.parameters[0])
        _probe_cells(b, pointer, stride, found)
        _probe_vectors(b, pointer, stride, found)

        b.switch_to(found)
        side = 1 if stride > 0 else -1
        b.branch(self._runtime.is_off_tape(b, b.get(pointer), 0, side), off_tape, done)
        b.switch_to(off_tape)
        b.call(self._runtime.off_tape(side), [])
        b.unreachable()
        b.switch_to(done)
        b.return_([b.get(pointer)])


def _probe_cells(b: Builder, pointer: Variable, stride: int, found: Block) -> None:
    """Tests the first cells one by one, and goes on behind them if none is zero."""
    start = b.get(pointer)
    for index in range(_SCALAR_PROBES):
        hit, missed = b.new_block("hit", cold=True), b.new_block("missed")
        b.branch(b.eq(b.load(I8, b.add(start, index * stride)), 0), hit, missed)
        b.switch_to(hit)
        b.set(pointer, b.add(start, index * stride))
        b.jump(found)
        b.switch_to(missed)
    b.set(pointer, b.add(start, _SCALAR_PROBES * stride))


def _probe_vectors(b: Builder, pointer: Variable, stride: int, found: Block) -> None:
    """Tests as many vectors as fit one mask. They lie so that all hold the scan's cells in the same lanes."""
    again, hit = b.new_block("again"), b.new_block("hit")
    b.jump(again)
    b.switch_to(again)
    start = b.get(pointer)
    step = _vector_step(stride)
    count = (_MASK_BITS - _LANES) // abs(step) + 1
    lanes = sum(1 << lane for lane in _lanes(stride))
    vectors = [b.load(_BYTES, _vector_at(b, start, index * step, stride)) for index in range(count)]
    least = reduce(lambda left, right: b.binary(ops.UMIN, left, right), vectors)
    b.set(pointer, b.add(start, count * step))
    b.branch(b.eq(b.and_(b.sign_mask(b.eq(least, 0)), lanes), 0), again, hit)

    # The cell at the pointer gets the lowest bit when going right, and the highest when going left.
    b.switch_to(hit)
    zeros, wanted = b.const(I64, 0), 0
    for index, cells in enumerate(vectors):
        place = index * step if stride > 0 else _MASK_BITS - _LANES + index * step
        zeros = b.or_(zeros, b.shl(b.zext(b.sign_mask(b.eq(cells, 0)), I64), place))
        wanted |= lanes << place
    distance = b.unary(ops.CTZ if stride > 0 else ops.CLZ, b.and_(zeros, wanted))
    b.set(pointer, b.add(start, distance) if stride > 0 else b.sub(start, distance))
    b.jump(found)


def _add_along(b: Builder, find_zero: Function, stride: int, amount: int) -> None:
    again, whole = b.new_block("again"), b.new_block("whole")
    rest, done = b.new_block("rest"), b.new_block("done")
    start = b.function.parameters[0]
    step = _vector_step(stride)
    amounts = b.const_lanes(_BYTES, [amount if lane in _lanes(stride) else 0 for lane in range(_LANES)])
    pointer = b.variable(I64, "p")
    b.set(pointer, start)
    (end,) = b.call(find_zero, [start])
    b.branch(b.eq(start, end), done, again)

    b.switch_to(again)
    here = b.get(pointer)
    distance = b.sub(end, here) if stride > 0 else b.sub(here, end)
    address = _vector_at(b, here, 0, stride)
    cells = b.load(_BYTES, address)
    b.branch(b.ult(distance, abs(step)), rest, whole)
    b.switch_to(whole)
    b.store(address, b.add(cells, amounts))
    b.set(pointer, b.add(here, step))
    b.jump(again)

    b.switch_to(rest)
    distances = b.const_lanes(_BYTES, sorted(range(_LANES), reverse=stride < 0))
    before_end = b.slt(distances, b.splat(b.trunc(distance, I8), _LANES))
    b.store(address, b.add(cells, b.and_(amounts, before_end)))
    b.jump(done)
    b.switch_to(done)
    b.return_([end])


def _lanes(stride: int) -> range:
    return range(0, _LANES, stride) if stride > 0 else range(_LANES - 1, -1, stride)


def _vector_step(stride: int) -> int:
    return len(_lanes(stride)) * stride


def _vector_at(b: Builder, pointer: Value, offset: int, stride: int) -> Value:
    """The address of the vector that a scan enters at this cell."""
    return b.add(pointer, offset if stride > 0 else offset - (_LANES - 1))
