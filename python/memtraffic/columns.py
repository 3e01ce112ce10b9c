"""Packed columns of numbers, since an hour's recording has millions. Python's loops stay off each value."""

import operator
from array import array
from collections.abc import Callable, Iterable, Sequence
from functools import reduce
from typing import TYPE_CHECKING, Any, TypeAlias, cast

from memtraffic.lines import Triple

if TYPE_CHECKING:
    from numpy import uint64
    from numpy.typing import NDArray

Column: TypeAlias = "array[int] | list[int | None]"  # a list only if some value may be unknown
UNKNOWN = 2**64 - 1
_UINT64 = "L" if array("L").itemsize == 8 else "Q"  # CPython fills an "L" four times as fast
_WORTH_NUMPY = 20_000  # values; most recordings are read in less time than importing it takes


def packed(values: list[int]) -> "array[int]":
    return array(_UINT64, values)


def columns_of(rows: Iterable[Sequence[Triple | None]], width: int) -> list[list[Column]]:
    """From rows of `width` triples, the reads, writes and totals of each place in a row."""
    triples: list[Triple | None] = reduce(operator.iadd, rows, [])
    flat: Column
    try:
        flat = packed(reduce(operator.iadd, triples, []))
    except TypeError:
        flat = reduce(operator.iadd, [triple or (None, None, None) for triple in triples], [])
    return [[flat[3 * place + direction :: 3 * width] for direction in range(3)] for place in range(width)]


class Triples:
    """A list of (read, write, total)."""

    def __init__(self) -> None:
        self._columns = [packed([]) for _ in range(3)]
        self._all_known = [True] * 3

    def extend(self, triples: Sequence[Triple | None]) -> None:
        self.extend_columns(columns_of([triples], 1)[0])

    def extend_columns(self, columns: list[Column]) -> None:
        for direction, values in enumerate(columns):
            try:
                known = values if isinstance(values, array) else packed(cast(list[int], values))
            except TypeError:
                known = packed([UNKNOWN if value is None else value for value in values])
                self._all_known[direction] = False
            self._columns[direction] += known

    def column(self, direction: int) -> Column:
        """A copy of all reads (0), writes (1) or totals (2)."""
        values = self._columns[direction]
        return values[:] if self._all_known[direction] else [None if v == UNKNOWN else v for v in values]

    def falls(self) -> bool:
        """Whether a known value is ever lower than the one before it."""
        pairs = zip(self._columns, self._all_known, strict=True)
        known = (
            values if is_whole else packed([v for v in values if v != UNKNOWN]) for values, is_whole in pairs
        )
        return not all(holds_for_all(operator.le, values[:-1], values[1:]) for values in known)


def _vector(values: Sequence[int]) -> "NDArray[uint64]":
    import numpy

    return numpy.asarray(values, numpy.uint64)


def holds_for_all(compare: Callable[[Any, Any], Any], left: Sequence[int], right: Sequence[int]) -> bool:
    """For each pair of two columns of one length."""
    if len(left) < _WORTH_NUMPY:
        return all(map(compare, left, right))
    return bool(compare(_vector(left), _vector(right)).all())


def differences(larger: Sequence[int], smaller: Sequence[int]) -> Sequence[int]:
    if len(larger) < _WORTH_NUMPY:
        return list(map(operator.sub, larger, smaller))
    return array(_UINT64, (_vector(larger) - _vector(smaller)).tobytes())


def sum_of(values: Sequence[int]) -> int:
    if len(values) < _WORTH_NUMPY:
        return sum(values)
    vector = _vector(values)  # in halves, whose sums cannot overflow
    return (int((vector >> 32).sum()) << 32) + int((vector & 0xFFFFFFFF).sum())


def at_ranks(values: Sequence[int], ranks: Sequence[int]) -> list[int]:
    """What would stand at these indices if the values were sorted."""
    if len(values) < _WORTH_NUMPY:
        ordered = sorted(values)
        return [ordered[rank] for rank in ranks]
    vector = _vector(values).copy()
    vector.partition(ranks)
    return [int(vector[rank]) for rank in ranks]
