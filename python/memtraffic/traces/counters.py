"""Rows from counters that each have their own times, as the CPUs of a trace do."""

import operator
from bisect import bisect_right
from collections.abc import Sequence
from itertools import accumulate, islice
from statistics import median_low
from typing import NamedTuple

from memtraffic.labels import SECOND, time_label
from memtraffic.recording import Span
from memtraffic.result import DIRECTIONS, Direction
from memtraffic.traces.trace import Remark, Row

_FINEST_NS = SECOND // 1000
# A sample may be this many periods late, and this long, before we take it that some are missing.
_LATE_PERIODS, _LATE_NS = 5, SECOND // 20


class Counter(NamedTuple):
    direction: Direction
    times: Sequence[int]
    totals: Sequence[float]

    def at(self, time: int) -> float:
        """As if traffic were even between two samples, and none outside them."""
        after = bisect_right(self.times, time)
        if after in (0, len(self.times)):
            return self.totals[after and -1]
        before = after - 1
        share = (time - self.times[before]) / (self.times[after] - self.times[before])
        return self.totals[before] + (self.totals[after] - self.totals[before]) * share


def steps(times: Sequence[int]) -> list[int]:
    return list(map(operator.sub, islice(times, 1, None), times))


def longest_usual_ns(period_ns: int) -> int:
    return max(_LATE_PERIODS * period_ns, _LATE_NS)


def _sum(counters: list[Counter], times: list[int]) -> list[int]:
    sums = [0.0] * len(times)
    for counter in counters:
        sums = list(map(operator.add, sums, map(counter.at, times)))
    return list(accumulate((round(total - sums[0]) for total in sums), max))


def _totals(counters: list[Counter], times: list[int]) -> list[list[int] | None]:
    """Where one counter has both directions together, neither is known apart."""
    of = {d: [counter for counter in counters if counter.direction == d] for d in DIRECTIONS}
    if of["total"]:
        return [None, None, _sum(counters, times)]
    reads, writes = (_sum(of[d], times) if of[d] else None for d in DIRECTIONS[:2])
    return [reads, writes, list(map(operator.add, reads, writes)) if reads and writes else None]


def row(counters: list[Counter], span: Span, engine: str, point: str, method: str) -> Row | None:
    """The counters' sum over their part of the span, or None if they have no part of it."""
    counters = [counter for counter in counters if len(counter.times) > 1]
    first = max(span[0], min((counter.times[0] for counter in counters), default=span[1]))
    last = min(span[1], max((counter.times[-1] for counter in counters), default=span[0]))
    if first >= last:
        return None
    period_ns = max(_FINEST_NS, min(median_low(steps(counter.times)) for counter in counters))
    own = max((counter.times for counter in counters), key=len)
    times = sorted({first, last, *(time for time in own if first < time < last)})
    remarks = [Remark("interpolated", f"its edges fall between samples, every {time_label(period_ns)}")]
    missing = max(max(c.times[0] - span[0], 0) + max(span[1] - c.times[-1], 0) for c in counters)
    if missing > 2 * period_ns:
        text = f"the trace's samples do not cover {time_label(min(missing, span[1] - span[0]))} of the run"
        remarks.append(Remark("samples_missing", text))
    return Row(engine, point, method, period_ns, times, _totals(counters, times), remarks)
