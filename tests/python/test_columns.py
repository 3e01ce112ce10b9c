"""Packed columns, and percentiles that sort only a part of them."""

import random

import pytest
from memtraffic.columns import Triples, at_ranks, packed

COUNT = 20_000
SHAPES = {
    "random": lambda i, chance: chance.randrange(2**40),
    "growing": lambda i, chance: i,
    "constant": lambda i, chance: 7,
    "a tail": lambda i, chance: 9000 if chance.random() < 0.05 else 9,
    "in step with the sample": lambda i, chance: 10**6 + i if i % 20 else i,
    "against the sample": lambda i, chance: i if i % 20 else 10**6 + i,
}


@pytest.mark.parametrize("shape", SHAPES.values(), ids=SHAPES)
def test_ranks_are_those_of_a_whole_sort(shape):
    chance = random.Random(1)
    values = [shape(i, chance) for i in range(COUNT)]
    ranks = [0, COUNT // 2, COUNT * 95 // 100, COUNT - 1]
    assert at_ranks(packed(values), ranks) == [sorted(values)[rank] for rank in ranks]


def test_a_fall_is_seen_across_batches_and_unknown_values():
    totals = Triples(running=True)
    totals.extend([(5, 5, 10), None])
    totals.extend([(None, 6, None)])
    assert not totals.falls
    totals.extend([(4, 6, 10)])
    assert totals.falls and totals.column(0) == [5, None, None, 4]
