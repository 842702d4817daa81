"""What is known about cell values at one point of the program."""

from asmx.frontend.brainfuck.tree import MAX_TRACKED, Loop


class Facts:
    def __init__(self, blank_from: int | None = None) -> None:
        # Oldest first.
        self.constants: dict[int, int] = {}
        # This cell and all to its right have never been written.
        self.blank_from = blank_from
        # The cell that the enclosing loop has just tested.
        self.nonzero: int | None = None

    def get(self, offset: int) -> int | None:
        if self.blank_from is not None and offset >= self.blank_from:
            return 0
        return self.constants.get(offset)

    def put(self, offset: int, number: int | None) -> None:
        """Records a write; None is an unknown value."""
        if self.blank_from is not None and offset >= self.blank_from:
            self.constants.update(dict.fromkeys(range(max(self.blank_from, offset - MAX_TRACKED), offset), 0))
            self.blank_from = offset + 1
        if self.nonzero == offset:
            self.nonzero = None
        self.constants.pop(offset, None)
        if number is not None:
            self.constants[offset] = number
        if len(self.constants) > MAX_TRACKED:
            self.constants = dict(list(self.constants.items())[-MAX_TRACKED * 3 // 4 :])

    def seen_from(self, origin: int) -> "Facts":
        """A copy in the frame whose 0 is the cell at `origin`."""
        facts = Facts(None if self.blank_from is None else self.blank_from - origin)
        facts.constants = {offset - origin: number for offset, number in self.constants.items()}
        return facts

    def kept_by(self, loop: Loop) -> "Facts":
        """Of these facts in the loop's frame, those that hold after any number of passes over its body."""
        kept = Facts()
        if not loop.moves and loop.footprint is not None:
            kept = self.seen_from(0)
            for offset in sorted(loop.footprint.writes):
                kept.put(offset, None)
        for offset, number in loop.ending.items():
            if self.get(offset) == number != kept.get(offset):
                kept.put(offset, number)
        return kept
