"""The times for which a trace may lack events."""

from bisect import bisect_right
from collections.abc import Iterable

from memtraffic.recording import Span

FOREVER = 2**63 - 1


class Gaps:
    """Open intervals, so the events at their edges stand. They are sorted and do not overlap."""

    def __init__(self, spans: Iterable[Span]) -> None:
        self.starts: list[int] = []
        self.ends: list[int] = []
        for start, end in sorted(span for span in spans if span[0] < span[1]):
            if self.ends and start < self.ends[-1]:
                self.ends[-1] = max(self.ends[-1], end)
            else:
                self.starts.append(start)
                self.ends.append(end)

    def after(self, time: int) -> Span:
        """The first that ends after the time."""
        index = bisect_right(self.ends, time)
        return (self.starts[index], self.ends[index]) if index < len(self.ends) else (FOREVER, FOREVER)

    def touch(self, start: int, end: int) -> bool:
        return self.after(start)[0] < end

    def length_within(self, span: Span) -> int:
        parts = zip(self.starts, self.ends, strict=True)
        return sum(max(0, min(end, span[1]) - max(start, span[0])) for start, end in parts)
