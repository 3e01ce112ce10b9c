"""What a recording holds of each source, raw event and region, as columns."""

import math
import operator
from array import array
from bisect import bisect_left
from collections.abc import Iterable, Iterator, Sequence
from itertools import accumulate, repeat
from typing import NamedTuple

from memtraffic.columns import Column, Triples, columns_of, holds_for_all, packed
from memtraffic.doubts import DIRECTIONS, Doubts, Qualities
from memtraffic.lines import EventLine, RegionLine, SourceLine
from memtraffic.notes import FigureNote, doubts_from
from memtraffic.series import Series

Span = tuple[int, int]
_RESOLUTIONS_IN_A_REGION = 10  # as in src/core/regions
_TEXT_OF_CODE = {
    "interpolated": "interpolated between the source's samples",
    "multiplexed": "the counters were shared, and the figure is scaled up",
}


class Interval(NamedTuple):
    """What one source moved between two readings."""

    start_ns: int
    end_ns: int
    read_bytes: int | None
    write_bytes: int | None
    total_bytes: int | None


class Incidents:
    """The times when one passing note held."""

    def __init__(self) -> None:
        self.spans: list[Span] = []
        self._latest_ends: list[int] = []

    def add(self, start: int, end: int) -> None:
        """A moment belongs to the spans on both sides of it."""
        self.spans.append((start, end) if start < end else (start - 1, end + 1))

    def overlap(self, span: Span) -> bool:
        if len(self._latest_ends) != len(self.spans):
            self.spans.sort()
            self._latest_ends = list(accumulate((end for _, end in self.spans), max))
        begun = bisect_left(self.spans, (span[1],))
        return begun > 0 and self._latest_ends[begun - 1] > span[0]


class Source(SourceLine):
    """`times` and `totals` are its readings, of which the first is the start of the run.

    `doubts`, `quality` and `notes` are those of the whole run.
    """

    def __init__(self, line: SourceLine, start_ns: int) -> None:
        super().__init__(**vars(line))
        self.doubts = Doubts.everywhere("unknown")
        self.notes: list[FigureNote] = []
        self.incidents: dict[str, Incidents] = {}
        self.times = packed([start_ns])
        self.totals = Triples()
        self.totals.extend([(0, 0, 0)])

    def extend(self, times: list[int], columns: list[Column]) -> None:
        self.times.fromlist(times)
        self.totals.extend_columns(columns)

    def times_rise(self, *, strictly: bool) -> bool:
        return holds_for_all(operator.lt if strictly else operator.le, self.times[:-1], self.times[1:])

    @property
    def quality(self) -> Qualities:
        return self.doubts.qualities

    def note(self, code: str) -> FigureNote:
        """Its note of that code, also if the file ended before the line that describes it."""
        for note in self.notes:
            if note.code == code:
                return note
        return FigureNote(code, _TEXT_OF_CODE.get(code, code.replace("_", " ")), passing=True)

    def incidents_in(self, span: Span) -> tuple[str, ...]:
        """The codes of the passing notes that hold in the span. One that has no times holds throughout."""
        placed = [code for code, incidents in self.incidents.items() if incidents.overlap(span)]
        return (*placed, *(n.code for n in self.notes if n.passing and n.code not in self.incidents))

    def notes_with(self, passing_codes: Iterable[str]) -> list[FigureNote]:
        """The standing notes, and these others."""
        codes = dict.fromkeys(passing_codes)
        described = [note for note in self.notes if not note.passing or note.code in codes]
        return described + [self.note(code) for code in codes if self.note(code) not in described]

    def doubts_with(self, passing_codes: Iterable[str]) -> Doubts:
        """Its doubts, less those that only other passing notes cause."""
        standing = doubts_from(note for note in self.notes if not note.passing) & self.doubts
        unexplained = self.doubts - doubts_from(note for note in self.notes if note.passing)
        return standing | unexplained | doubts_from(map(self.note, passing_codes))

    @property
    def shortest_resolved_ns(self) -> int:
        """A shorter instance's bytes are an estimate."""
        return _RESOLUTIONS_IN_A_REGION * self.resolution_ns

    @property
    def has_rates(self) -> bool:
        """A model's time is not the program's."""
        return self.point != "model"

    def series(self) -> Series:
        columns = [self.totals.column(direction) for direction in range(3)]
        known = [
            len(column) > 1 and column[-1] is not None and "unknown" not in self.doubts.of(direction)
            for column, direction in zip(columns, DIRECTIONS, strict=True)
        ]
        wanted = [column if is_known else None for column, is_known in zip(columns, known, strict=True)]
        return Series.of(self.times, wanted, self.times_rise(strictly=True))

    def intervals(self) -> Iterator[Interval]:
        """They add up to the source's total exactly."""
        series = self.series()
        moved = [series.differences(i) if series.totals[i] else repeat(None) for i in range(3)]
        return map(Interval, series.times, series.times[1:], *moved)


class EventTrack(EventLine):
    """A raw event's readings. Those of a total are running, and begin with 0 at the start of the run."""

    def __init__(self, line: EventLine, start_ns: int) -> None:
        super().__init__(**vars(line))
        self.times = packed([start_ns])
        self.values = array("d", [0 if self.kind == "total" else math.nan])

    def add(self, time: int, value: float | None) -> None:
        if value is None and self.kind == "total":
            return  # what it counted goes to the next interval
        if time > self.times[-1]:
            self.times.append(time)
            self.values.append(math.nan if value is None else value)

    def levels(self) -> list[float]:
        """For each interval, a total's rate a second, or else the value at its end. NaN is unknown."""
        if self.kind != "total":
            return self.values.tolist()[1:]
        steps = zip(self.values, self.values[1:], self.times, self.times[1:], strict=False)
        return [(last - first) * 1e9 / (end - start) for first, last, start, end in steps]


class RegionTrack:
    """The finished instances of one region, as columns. `origins` and `bytes` are by source id."""

    def __init__(self, source_count: int) -> None:
        self.pids, self.tids, self.starts, self.ends = array("q"), array("q"), packed([]), packed([])
        self.origins = [Triples() for _ in range(source_count)]
        self.bytes = [Triples() for _ in range(source_count)]
        self.notes: list[dict[int, tuple[str, ...]]] = [{} for _ in range(source_count)]
        """By source id, the codes of each instance that has passing notes."""
        self.events: dict[int, list[float | None]] = {}

    def __len__(self) -> int:
        return len(self.starts)

    def column(self, source: Source, direction: int) -> Column:
        """Each instance's bytes read (0), written (1) or in total (2)."""
        if "unknown" in source.doubts.of(DIRECTIONS[direction]):
            return [None] * len(self)
        return self.bytes[source.id].column(direction)

    def within(self, span: Span | None) -> Sequence[int]:
        """The indices of the instances that lie wholly in the span."""
        if span is None:
            return range(len(self))
        return [i for i, start in enumerate(self.starts) if span[0] <= start and self.ends[i] <= span[1]]

    def is_sequential(self) -> bool:
        """Whether each instance ends before the next one in the file begins, as is usual."""
        return holds_for_all(operator.le, self.ends[:-1], self.starts[1:])

    def overlapping(self) -> set[int]:
        """The indices of the instances that share some time with another."""
        found: set[int] = set()
        latest = None
        for i in () if self.is_sequential() else sorted(range(len(self)), key=self.starts.__getitem__):
            if latest is not None and self.starts[i] < min(self.ends[latest], self.ends[i]):
                found |= {latest, i}
            if latest is None or self.ends[i] > self.ends[latest]:
                latest = i
        return found

    def extend(self, lines: list[RegionLine]) -> None:
        for tracks, rows in (
            (self.origins, [one.origins for one in lines]),
            (self.bytes, [one.bytes for one in lines]),
        ):
            for triples, columns in zip(tracks, columns_of(rows, len(tracks)), strict=True):
                triples.extend_columns(columns)
        for index, line in enumerate(lines, len(self)):
            if line.notes:
                for noted, codes in zip(self.notes, line.notes, strict=True):
                    if codes:
                        noted[index] = tuple(codes)
            if line.events:
                self.events[index] = line.events
        self.pids.fromlist([line.pid for line in lines])
        self.tids.fromlist([line.tid for line in lines])
        self.ends.fromlist([line.t1 for line in lines])
        self.starts.fromlist([line.t0 for line in lines])
