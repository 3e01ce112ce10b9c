"""What users type to name a figure or a time. The native program reads the same, and one test runs both."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from decimal import Decimal

from memtraffic.labels import SECOND
from memtraffic.result import Direction, SourceFigure, Statistic

_NANOSECONDS_IN = {
    **{"ns": 1, "us": 1000, "\N{MICRO SIGN}s": 1000, "ms": 10**6},
    **{"": SECOND, "s": SECOND, "sec": SECOND, "m": 60 * SECOND, "min": 60 * SECOND, "h": 3600 * SECOND},
}
_DIRECTIONS: dict[str, Direction] = {"read": "read", "write": "write", "written": "write", "total": "total"}
_STATISTICS: dict[str, Statistic] = {
    "mean": "mean",
    "median": "median",
    "p95": "p95",
    "max": "max",
    "worst": "max",
}


def parse_time(text: str) -> int:
    """Nanoseconds, from seconds or a number with a unit. Raises ValueError."""
    match = re.fullmatch(r"\+?((?:\d+\.?\d*|\.\d+)(?:e[-+]?\d\d?)?)\s*(\D*)", text.strip().lower())
    if not match or match[2] not in _NANOSECONDS_IN:
        raise ValueError(f"'{text}' is not a time, such as 1.5 (seconds), 250ms or 2min")
    return round(Decimal(match[1]) * _NANOSECONDS_IN[match[2]])


@dataclass(frozen=True)
class Subject:
    """[REGION:]SOURCE[.DIRECTION][.STATISTIC], which a budget or a threshold is about."""

    region: str | None
    source: str
    direction: Direction = "total"
    statistic: Statistic | None = None
    """With None, a region's sum over its count: the mean, unless instances overlap."""

    @staticmethod
    def parse(text: str) -> "Subject":
        """Raises ValueError. A region's name may itself hold a colon."""
        region, colon, figure = (part.strip() for part in text.rpartition(":"))
        if colon and not region:
            raise ValueError("there is no region's name before ':'")
        source, *words = (word.strip() for word in figure.lower().split("."))
        if not source or "," in source:
            raise ValueError("it must name one source, as figures from different points are never added")
        words = [word.removesuffix("_bytes") for word in words]
        direction = _DIRECTIONS[words.pop(0)] if words and words[0] in _DIRECTIONS else "total"
        if words and words[0] in _STATISTICS and not colon:
            raise ValueError(f"'{words[0]}' is over a region's instances, so name one: 'frame:{figure}'")
        statistic = _STATISTICS[words.pop(0)] if words and words[0] in _STATISTICS else None
        if words:
            raise ValueError(
                f"unknown figure '{words[0]}'; use read, write or total, and then for a region mean, median, "
                "p95 or max"
            )
        return Subject(region if colon else None, source, direction, statistic)

    def row_among(self, sources: Sequence[SourceFigure]) -> SourceFigure | None:
        """The row of that name, or else the first of that engine."""
        named = [source for source in sources if source.name.lower() == self.source]
        return next(iter(named + [source for source in sources if source.engine == self.source]), None)

    def __str__(self) -> str:
        region = "" if self.region is None else f"{self.region}:"
        statistic = f".{self.statistic}" if self.statistic else ""
        return f"{region}{self.source}.{self.direction}{statistic}"
