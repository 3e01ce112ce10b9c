"""Packed columns, of which long ones go through NumPy."""

import operator
import random

import pytest
from memtraffic.columns import Triples, at_ranks, differences, holds_for_all, packed, sum_of


@pytest.mark.parametrize("count", [100, 30_000])
@pytest.mark.parametrize("pack", [packed, list])
def test_short_and_long_columns_are_exact_to_64_bits(count, pack):
    chance = random.Random(1)
    values = [2**64 - 2 - chance.randrange(2**20) for _ in range(count)]
    column, ordered = pack(values), pack(sorted(values))
    ranks = [0, count // 2, count * 95 // 100, count - 1]
    assert at_ranks(column, ranks) == [ordered[rank] for rank in ranks] and list(column) == values
    assert sum_of(column) == sum(values)
    assert list(differences(column, pack([1] * count))) == [value - 1 for value in values]
    assert holds_for_all(operator.le, ordered[:-1], ordered[1:])
    ordered[-1] = ordered[-2] - 1
    assert not holds_for_all(operator.le, ordered[:-1], ordered[1:])


def test_a_fall_is_seen_across_batches_and_unknown_values():
    totals = Triples()
    totals.extend([(5, 5, 10), None])
    totals.extend([(None, 6, None)])
    assert not totals.falls()
    totals.extend([(4, 6, 10)])
    assert totals.falls() and totals.column(0) == [5, None, None, 4]
