"""Address ranges that do not overlap, each with an owner."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterator
from typing import Generic, TypeVar

T = TypeVar("T")


class Ranges(Generic[T]):
    def __init__(self) -> None:
        self._starts: list[int] = []
        self._pieces: list[tuple[int, int, T]] = []

    def copy(self) -> "Ranges[T]":
        other: Ranges[T] = Ranges()
        other._starts, other._pieces = self._starts[:], self._pieces[:]
        return other

    def at(self, address: int) -> T | None:
        index = bisect_right(self._starts, address) - 1
        return self._pieces[index][2] if index >= 0 and address < self._pieces[index][1] else None

    def downwards_from(self, address: int) -> Iterator[T]:
        for index in reversed(range(bisect_right(self._starts, address))):
            yield self._pieces[index][2]

    def _touching(self, start: int, end: int) -> slice:
        first = bisect_right(self._starts, start)
        if first and self._pieces[first - 1][1] > start:
            first -= 1
        return slice(first, max(first, bisect_left(self._starts, end)))

    def within(self, start: int, end: int) -> list[tuple[int, int, T]]:
        """The parts that lie between the two addresses."""
        pieces = self._pieces[self._touching(start, end)]
        return [(max(low, start), min(high, end), owner) for low, high, owner in pieces]

    def put(self, start: int, end: int, owner: T | None) -> None:
        """Replaces what was there. None leaves it empty."""
        if start >= end:
            return
        touching = self._touching(start, end)
        old = self._pieces[touching]
        new = [] if owner is None else [(start, end, owner)]
        if old and old[0][0] < start:
            new.insert(0, (old[0][0], start, old[0][2]))
        if old and old[-1][1] > end:
            new.append((end, old[-1][1], old[-1][2]))
        self._pieces[touching] = new
        self._starts[touching] = [piece[0] for piece in new]

    def release(self, start: int, end: int, owner: T) -> None:
        """Empties only what that owner still has there."""
        for low, high, holder in self.within(start, end):
            if holder is owner:
                self.put(low, high, None)
