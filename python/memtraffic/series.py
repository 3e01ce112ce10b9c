"""One source's running totals over time, and the arithmetic on them."""

import operator
from bisect import bisect_left, bisect_right
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import compress
from typing import cast


@dataclass
class Series:
    """`times` rise strictly. `totals` has reads, writes and their total, each empty if it is unknown."""

    times: Sequence[int]
    totals: list[Sequence[int]]

    @staticmethod
    def of(times: Sequence[int], columns: Sequence[Sequence[int | None] | None], rising: bool) -> "Series":
        """Leaves out readings that are incomplete or take no time; their bytes go to a neighbour.

        `rising` says that the times are known to rise strictly.
        """
        totals = cast(list[Sequence[int]], [column or [] for column in columns])
        incomplete = [column for column in columns if isinstance(column, list) and None in column]
        if not incomplete and rising:
            return Series(times[:], totals)  # a copy, since a live recording grows
        keep = [*map(operator.lt, times, times[1:]), True]
        for column in incomplete:
            keep = [kept and total is not None for kept, total in zip(keep, column, strict=True)]
        after_start = bisect_right(times, times[0])
        keep[:after_start] = [True] + [False] * (after_start - 1)
        return Series(list(compress(times, keep)), [list(compress(column, keep)) for column in totals])

    def differences(self, direction: int) -> list[int]:
        totals = list(self.totals[direction])
        return list(map(operator.sub, totals[1:], totals))

    def is_exact_at(self, time: int) -> bool:
        """Whether the totals are known there: at a reading, or between two that are the same."""
        after = bisect_left(self.times, time)
        return self.times[after] == time or all(c[after - 1] == c[after] for c in self.totals if c)

    def readings_around(self, span: tuple[int, int]) -> tuple[int, int]:
        """The span, widened to the nearest readings outside it."""
        first, last = bisect_right(self.times, span[0]) - 1, bisect_left(self.times, span[1])
        return self.times[first] if first >= 0 else span[0], self.times[last] if last < len(
            self.times
        ) else span[1]

    def totals_at(self, times: Sequence[int]) -> list[list[int]]:
        """Like `totals`, at other times within the readings, as if traffic were even between two of them."""
        own = self.times
        befores = [bisect_left(own, time, 1) - 1 for time in times]
        places = [(i, time - own[i], own[i + 1] - own[i]) for i, time in zip(befores, times, strict=True)]

        def column(c: Sequence[int]) -> list[int]:
            return (
                [c[i] + (c[i + 1] - c[i]) * elapsed // length for i, elapsed, length in places] if c else []
            )

        reads, writes, totals = self.totals
        read, written = column(reads), column(writes)
        adds_up = all(self.totals) and reads[-1] + writes[-1] == totals[-1]  # rounding must not break that
        return [read, written, list(map(operator.add, read, written)) if adds_up else column(totals)]

    def between(self, start: int, end: int) -> "Series":
        """The part from `start` to `end`, which lie within it, with a reading made up at each edge."""
        inner = slice(bisect_right(self.times, start), bisect_left(self.times, end))
        edges = zip(self.totals_at([start, end]), self.totals, strict=True)
        return Series(
            [start, *self.times[inner], end], [[*at[:1], *column[inner], *at[1:]] for at, column in edges]
        )

    def clipped(self, span: tuple[int, int] | None) -> "Series | None":
        """What it has of the span, or None if that is nothing."""
        start, end = self.times[0], self.times[-1]
        if span:
            start, end = max(start, span[0]), min(end, span[1])
        if start >= end or not any(self.totals):
            return None
        return self if (start, end) == (self.times[0], self.times[-1]) else self.between(start, end)

    def moved(self) -> list[int | None]:
        return [column[-1] - column[0] if column else None for column in self.totals]

    def directions_to_draw(self) -> list[int]:
        """Reads and writes, and the total too where one of them is unknown."""
        known = [direction for direction in range(3) if self.totals[direction]]
        return known[:2]
