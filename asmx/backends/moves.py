"""Making moves that happen at once into moves that happen in turn."""

from typing import TypeVar

Place = TypeVar("Place", int, str)


def sequence(sources: dict[Place, Place], spare: Place) -> list[tuple[Place, Place]]:
    """From the source of each destination to (destination, source) in order. Cycles go through `spare`."""
    pending = sources.copy()
    readers = dict.fromkeys(pending, 0)
    for source in pending.values():
        if source in readers:
            readers[source] += 1
    moves: list[tuple[Place, Place]] = []
    ready = [destination for destination in reversed(readers) if readers[destination] == 0]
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
            moves.append((spare, first))
            destination = first
            while (source := pending.pop(destination)) != first:
                moves.append((destination, source))
                destination = source
            moves.append((destination, spare))
    return moves
