"""Address ranges that do not overlap, each with an owner."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterator
from operator import itemgetter
from typing import Generic, TypeVar

T = TypeVar("T")

_START = itemgetter(0)
_LONGEST_RUN = 256


class Ranges(Generic[T]):
    """Pieces lie in order in short runs that never change, so a copy shares them, as a fork shares pages."""

    def __init__(self) -> None:
        self._firsts: list[int] = []
        self._runs: list[tuple[tuple[int, int, T], ...]] = []

    def __bool__(self) -> bool:
        return bool(self._runs)

    def copy(self) -> "Ranges[T]":
        other: Ranges[T] = Ranges()
        other._firsts, other._runs = self._firsts[:], self._runs[:]
        return other

    def at(self, address: int) -> T | None:
        if not (number := bisect_right(self._firsts, address)):
            return None
        run = self._runs[number - 1]
        _, end, owner = run[bisect_right(run, address, key=_START) - 1]
        return owner if address < end else None

    def downwards_from(self, address: int) -> Iterator[T]:
        for number in reversed(range(bisect_right(self._firsts, address))):
            run = self._runs[number]
            for index in reversed(range(bisect_right(run, address, key=_START))):
                yield run[index][2]

    def _around(self, start: int, end: int) -> tuple[slice, tuple[tuple[int, int, T], ...], slice]:
        """Which runs may touch the range, their pieces, and which of those do."""
        first = max(bisect_right(self._firsts, start) - 1, 0)
        runs = slice(first, max(first + 1, bisect_left(self._firsts, end)))
        near = self._runs[runs]
        pieces = near[0] if len(near) == 1 else tuple(piece for run in near for piece in run)
        low = bisect_right(pieces, start, key=_START)
        if low and pieces[low - 1][1] > start:
            low -= 1
        return runs, pieces, slice(low, max(low, bisect_left(pieces, end, key=_START)))

    def within(self, start: int, end: int) -> list[tuple[int, int, T]]:
        """The parts that lie between the two addresses."""
        _, pieces, touching = self._around(start, end)
        return [(max(low, start), min(high, end), owner) for low, high, owner in pieces[touching]]

    def put(self, start: int, end: int, owner: T | None) -> None:
        """Replaces what was there. None leaves it empty."""
        if start >= end:
            return
        runs, pieces, touching = self._around(start, end)
        old = pieces[touching]
        new = [] if owner is None else [(start, end, owner)]
        if old and old[0][0] < start:
            new.insert(0, (old[0][0], start, old[0][2]))
        if old and old[-1][1] > end:
            new.append((end, old[-1][1], old[-1][2]))
        pieces = pieces[: touching.start] + tuple(new) + pieces[touching.stop :]
        length = _LONGEST_RUN if len(pieces) <= _LONGEST_RUN else _LONGEST_RUN // 2 + 1
        starts = range(0, len(pieces), length)
        self._runs[runs] = [pieces[at : at + length] for at in starts]
        self._firsts[runs] = [pieces[at][0] for at in starts]

    def release(self, start: int, end: int, owner: T) -> None:
        """Empties only what that owner still has there."""
        for low, high, holder in self.within(start, end):
            if holder is owner:
                self.put(low, high, None)
