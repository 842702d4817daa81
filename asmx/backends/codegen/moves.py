"""Making moves that happen at once into moves that happen in turn."""

from typing import Final

SPARE: Final = -1


def sequence(sources: dict[int, int]) -> list[tuple[int, int]]:
    """Takes the source of each destination; gives (destination, source) in order. Cycles go through SPARE."""
    pending = sources.copy()
    readers = dict.fromkeys(pending, 0)
    for source in pending.values():
        if source in readers:
            readers[source] += 1
    moves: list[tuple[int, int]] = []
    ready = [destination for destination, count in readers.items() if count == 0]
    while ready:
        destination = ready.pop()
        source = pending.pop(destination)
        moves.append((destination, source))
        if source in readers:
            readers[source] -= 1
            if readers[source] == 0:
                ready.append(source)
    for first in list(pending):
        if first in pending:
            moves.append((SPARE, first))
            destination = first
            while (source := pending.pop(destination)) != first:
                moves.append((destination, source))
                destination = source
            moves.append((destination, SPARE))
    return moves
