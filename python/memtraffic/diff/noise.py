"""How far two figures could differ by chance, at 95% confidence."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

# Student's t, two-sided 95%, by degrees of freedom.
_T = {1: 12.71, 2: 4.30, 3: 3.18, 4: 2.78, 5: 2.57, 6: 2.45, 8: 2.31, 10: 2.23, 15: 2.13, 30: 2.04, 120: 1.98}


@dataclass
class Scatter:
    """The squared standard error of a figure that rests on `count` values."""

    variance: float
    freedom: int
    count: int


def of_runs(values: Sequence[float]) -> Scatter | None:
    """Yuen's estimate, with a fifth trimmed at each end, so that one cold run hides no change."""
    count = len(values)
    if count < 2:
        return None
    ordered, trimmed = sorted(values), count // 5
    winsorized = [min(max(value, ordered[trimmed]), ordered[-1 - trimmed]) for value in ordered]
    mean, kept = sum(winsorized) / count, count - 2 * trimmed
    return Scatter(sum((value - mean) ** 2 for value in winsorized) / (kept * (kept - 1)), kept - 1, count)


def _t(freedom: float) -> float:
    return _T[max(known for known in _T if known <= max(freedom + 1e-9, 1))]


def margin(before: Scatter | None, after: Scatter | None) -> float | None:
    """A side with one value is taken to scatter as the other's values do."""
    if before and after:
        variance = before.variance + after.variance
        if not variance:
            return 0
        freedom = variance**2 / sum(side.variance**2 / side.freedom for side in (before, after))
        return _t(freedom) * math.sqrt(variance)
    side = before or after
    return _t(side.freedom) * math.sqrt(side.variance * (side.count + 1)) if side else None
