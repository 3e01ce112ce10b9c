"""Packed columns of numbers, since an hour's recording has millions. Python's loops stay off each value."""

from array import array
from collections.abc import Iterable, Sequence
from functools import reduce
from operator import iadd
from typing import TypeAlias, cast

from memtraffic.lines import Triple

Column: TypeAlias = "array[int] | list[int | None]"  # a list only if some value may be unknown
UNKNOWN = 2**64 - 1
_UINT64 = "L" if array("L").itemsize == 8 else "Q"  # CPython fills an "L" four times as fast
_SORTED_WHOLE = 4096
_SAMPLE = 1000
_SLACK = 0.05  # over three standard errors of a quantile of the sample


def packed(values: list[int]) -> "array[int]":
    return array(_UINT64, values)


def columns_of(rows: Iterable[Sequence[Triple | None]], width: int) -> list[list[list[int | None]]]:
    """From rows of `width` triples, the reads, writes and totals of each place in a row."""
    triples: list[Triple | None] = reduce(iadd, rows, [])
    try:
        flat: list[int | None] = reduce(iadd, triples, [])
    except TypeError:
        flat = reduce(iadd, [triple or (None, None, None) for triple in triples], [])
    return [[flat[3 * place + direction :: 3 * width] for direction in range(3)] for place in range(width)]


class Triples:
    """A list of (read, write, total). Of running totals, `falls` tells whether one ever did."""

    def __init__(self, *, running: bool = False) -> None:
        self._columns = [packed([]) for _ in range(3)]
        self._all_known = [True] * 3
        self._last = [0] * 3 if running else None
        self.falls = False

    def extend(self, triples: Sequence[Triple | None]) -> None:
        self.extend_columns(columns_of([triples], 1)[0])

    def extend_columns(self, columns: list[list[int | None]]) -> None:
        for direction, values in enumerate(columns):
            known = cast(list[int], values)
            try:
                self._columns[direction].fromlist(known)
            except TypeError:  # a None, and nothing was added
                self._columns[direction].fromlist([UNKNOWN if value is None else value for value in values])
                self._all_known[direction] = False
                known = [value for value in values if value is not None]
            if self._last and known:
                self.falls |= known[0] < self._last[direction] or known != sorted(known)
                self._last[direction] = known[-1]

    def column(self, direction: int) -> Column:
        """A copy of all reads (0), writes (1) or totals (2)."""
        values = self._columns[direction]
        return values[:] if self._all_known[direction] else [None if v == UNKNOWN else v for v in values]


def at_ranks(values: Sequence[int], ranks: Sequence[int]) -> list[int]:
    """What would stand at these rising indices if the values were sorted.

    Of many values, only those near each rank are sorted. A sample says where that is, and counting proves it.
    """
    if len(values) <= _SORTED_WHOLE:
        ordered = sorted(values)
        return [ordered[rank] for rank in ranks]
    sample, found, upper = sorted(values[:: len(values) // _SAMPLE]), [], values
    for rank in ranks:
        share = rank / len(values)
        least = sample[max(int((share - _SLACK) * len(sample)), 0)]
        beyond = int((share + _SLACK) * len(sample))
        upper = [value for value in upper if value >= least]
        most = sample[beyond] if beyond < len(sample) else UNKNOWN
        near = sorted([value for value in upper if value <= most])
        place = rank - (len(values) - len(upper))
        found.append(near[place] if 0 <= place < len(near) else sorted(values)[rank])
    return found
