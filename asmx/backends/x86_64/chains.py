"""Relaxation for programs in which each jump that grows pushes just one more out of reach.

Full passes would take quadratic time there. These are the same passes with the same result, but each
visits only the jumps that have lost their target and the alignments that change.
"""

from heapq import heappop, heappush
from typing import Final, final

from librt.vecs import vec
from mypy_extensions import i32, i64

from asmx.backends.x86_64.layout import LONG_JUMP, PADDING, SHORT_JUMP, Layout, Stream

_NEAR: Final = 160  # a short jump's reach, and some more for a target such as `label+8`
_STEPS_PER_PIECE: Final = 400
_SPARE_STEPS: Final = 20_000_000


def follow_chains(layout: Layout, stream: Stream) -> bool:
    """Returns False if it gave up. A full pass must follow, for Terms and for far-fetched targets."""
    chains = _Chains(layout, stream)
    while chains.next_pass and chains.steps_left > 0:
        chains.make_pass()
    for piece in range(len(stream.kind)):
        stream.shift[piece + 1] = stream.shift[piece] + chains.size[piece]
    return chains.steps_left > 0


@final
class _Chains:
    def __init__(self, layout: Layout, stream: Stream) -> None:
        self.layout = layout
        self.stream = stream
        count = len(stream.kind)
        self.steps_left: i64 = _STEPS_PER_PIECE * count + _SPARE_STEPS
        self.this_pass: list[int] = []
        self.next_pass: list[int] = []
        self.size = vec[i64]([0] * count)
        # A jump's distance to its target; a padding's address, give or take multiples of its alignment.
        self.measure = vec[i64]([0] * count)
        self.next_padding = vec[i32]([0] * count)
        self.next_coarser = vec[i32]([0] * count)  # the next padding to a larger alignment
        following = count
        for piece in range(count - 1, -1, -1):
            self.size[piece] = stream.piece_size(piece)
            self.next_padding[piece] = i32(following)
            if stream.kind[piece] == SHORT_JUMP:
                self.measure[piece] = stream.distance(piece)
                if _out_of_reach(self.measure[piece]):
                    self.next_pass.append(piece)
            elif stream.kind[piece] == PADDING:
                self.measure[piece] = stream.address(piece)
                self.next_coarser[piece] = i32(self._first_moved(following, self._alignment(piece)))
                following = piece

    def make_pass(self) -> None:
        stream = self.stream
        self.this_pass, self.next_pass = sorted(self.next_pass), []
        stretch: i64 = 0
        previous: i64 = -1
        while self.this_pass:
            piece: i64 = heappop(self.this_pass)
            if piece == previous:
                continue
            previous = piece
            self.steps_left -= 1
            size = self.size[piece]
            if stream.kind[piece] == PADDING:
                self.measure[piece] += stretch
                size = self.layout.padding(stream, piece, self.measure[piece])
            elif stream.kind[piece] == SHORT_JUMP and self._must_grow(piece, stretch):
                stream.kind[piece] = LONG_JUMP
                size = stream.patterns[piece].length
            growth = size - self.size[piece]
            if growth != 0:
                self.size[piece] = size
                stretch += growth
                self._tell_neighbours(piece, growth, -1)
                self._tell_neighbours(piece, growth, 1)
            padding = self._first_moved(i64(self.next_padding[piece]), stretch)
            if padding < len(stream.kind):
                heappush(self.this_pass, padding)

    def _alignment(self, padding: i64) -> i64:
        return self.layout.program.addend(i64(self.stream.row[padding]))

    def _first_moved(self, padding: i64, stretch: i64) -> i64:
        """The first padding, from this one on, whose alignment does not divide `stretch`."""
        while padding < len(self.size) and stretch & (self._alignment(padding) - 1) == 0:
            padding = i64(self.next_coarser[padding])
        return padding

    def _must_grow(self, jump: i64, stretch: i64) -> bool:
        distance = self.measure[jump]
        if not _out_of_reach(distance):
            return False
        goal = i64(self.stream.goal[jump])
        may_be_taken_up = goal > jump and stretch > 0 and self.stream.region[goal] != self.stream.region[jump]
        if may_be_taken_up and distance - stretch <= 127:
            self.next_pass.append(jump)
            return False
        return True

    def _tell_neighbours(self, piece: i64, growth: i64, step: i64) -> None:
        """Updates the short jumps on one side that pass over a piece."""
        stream = self.stream
        near: i64 = _NEAR
        other = piece + step
        while 0 <= other < len(stream.kind) and i64(stream.at[other] - stream.at[piece]) * step <= near:
            self.steps_left -= 1
            if stream.kind[other] < PADDING:
                near -= self.size[other]
            if stream.kind[other] == SHORT_JUMP and (i64(stream.goal[other]) > piece) == (step < 0):
                self.measure[other] -= growth * step
                if _out_of_reach(self.measure[other]):
                    heappush(self.next_pass if step < 0 else self.this_pass, other)
            other += step


def _out_of_reach(distance: i64) -> bool:
    return distance < -128 or distance > 127
