"""An offset for each row, in little more than a byte."""

from typing import final

from librt.vecs import append, vec
from mypy_extensions import i32, i64, u8


def count_below(ascending: vec[i32], limit: i64) -> i64:
    low: i64 = 0
    high = len(ascending)
    while low < high:
        middle = (low + high) >> 1
        if i64(ascending[middle]) < limit:
            low = middle + 1
        else:
            high = middle
    return low


@final
class RowOffsets:
    """Keeps the low byte for each row, and the rest once for each run of rows that agree in it."""

    def __init__(self, rows: i64) -> None:
        self._low = vec[u8]([0] * rows)
        self._run_row = vec[i32]([0])
        self._run_high = vec[i32]([0])
        self._high: i64 = 0
        self._last_found: i64 = 0

    def put(self, row: i64, offset: i64) -> None:
        """Rows come in order."""
        self._low[row] = u8(offset & 255)
        if offset >> 8 != self._high:
            self._high = offset >> 8
            self._run_row = append(self._run_row, i32(row))
            self._run_high = append(self._run_high, i32(self._high))

    def get(self, row: i64) -> i64:
        # Most who ask go through the rows in order.
        run = self._last_found
        if not self._holds(run, row):
            run = run + 1 if self._holds(run + 1, row) else count_below(self._run_row, row + 1) - 1
            self._last_found = run
        return i64(self._run_high[run]) << 8 | i64(self._low[row])

    def _holds(self, run: i64, row: i64) -> bool:
        return run + 1 < len(self._run_row) and i64(self._run_row[run]) <= row < i64(self._run_row[run + 1])
