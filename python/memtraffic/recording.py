"""A recording in memory. docs/recording-format.md describes the lines that it is made from."""

from array import array
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import repeat
from pathlib import Path
from typing import NamedTuple

from memtraffic.result import (
    DIRECTIONS,
    Device,
    Json,
    Note,
    Qualities,
    Result,
    Unavailable,
    figure_json,
    named,
)
from memtraffic.schema import decode
from memtraffic.series import Series

FORMAT = "memtraffic"
VERSION = 1

Span = tuple[int, int]
Triple = tuple[int | None, int | None, int | None]


class Triples:
    """A list of (read, write, total), packed, since an hour's recording has millions."""

    _UNKNOWN = 2**64 - 1

    def __init__(self) -> None:
        self._packed = array("Q")

    def append(self, triple: list[int] | None) -> None:
        if triple is None:
            triple = [self._UNKNOWN] * 3
        elif len(triple) != 3:
            raise ValueError("a reading is not [read, write, total]")
        elif None in triple:
            triple = [self._UNKNOWN if value is None else value for value in triple]
        self._packed.fromlist(triple)

    def column(self, direction: int) -> list[int | None]:
        """All reads (0), writes (1) or totals (2)."""
        unknown = self._UNKNOWN
        return [None if value == unknown else value for value in self._packed[direction::3]]


@dataclass(kw_only=True)
class Header:
    command: list[str]
    pid: int | None
    device: Device = field(default_factory=Device)
    program: str | None = None
    boot_id: str | None = None
    boottime: int
    monotonic: int | None = None
    realtime: int | None = None
    interval_ns: int
    unavailable: list[Unavailable] = field(default_factory=list)


@dataclass
class QualityChange:
    """A source's quality and notes from the start until `t`."""

    t: int
    quality: Qualities
    notes: list[Note]


@dataclass
class Unfinished:
    name: str
    pid: int
    tid: int
    t0: int


class Interval(NamedTuple):
    """What one source moved between two readings."""

    start_ns: int
    end_ns: int
    read_bytes: int | None
    write_bytes: int | None
    total_bytes: int | None


class Instance(NamedTuple):
    """One finished instance of a region. `bytes` has (read, write, total) under each source's name."""

    name: str
    pid: int
    tid: int
    start_ns: int
    end_ns: int
    bytes: dict[str, Triple]


@dataclass(kw_only=True)
class Source:
    id: int
    name: str
    engine: str
    point: str
    scope: str
    method: str
    resolution_ns: int = 0
    changes: list[QualityChange] = field(default_factory=list, init=False, repr=False)
    times: "array[int]" = field(default_factory=lambda: array("Q"), init=False, repr=False)
    """When each reading was taken. The first is the start of the run."""
    totals: Triples = field(default_factory=Triples, init=False, repr=False)
    """The running totals at those times."""

    @property
    def quality(self) -> Qualities:
        return self.changes[-1].quality if self.changes else Qualities()

    @property
    def notes(self) -> list[Note]:
        return self.changes[-1].notes if self.changes else []

    @property
    def region_quality(self) -> Qualities:
        return self.quality.doubted("estimated") if self.resolution_ns else self.quality

    @property
    def has_rates(self) -> bool:
        """A model's time is not the program's."""
        return self.point != "model"

    def series(self) -> Series:
        columns = [self.totals.column(direction) for direction in range(3)]
        known = [
            len(column) > 1 and column[-1] is not None and self.quality.of(direction) != "unavailable"
            for column, direction in zip(columns, DIRECTIONS, strict=True)
        ]
        return Series.of(
            self.times, [c if wanted else None for c, wanted in zip(columns, known, strict=True)]
        )

    def intervals(self) -> Iterator[Interval]:
        """They add up to the source's total exactly."""
        series = self.series()
        moved = [series.differences(i) if series.totals[i] else repeat(None) for i in range(3)]
        return map(Interval, series.times, series.times[1:], *moved)


class RegionTrack:
    """The finished instances of one region, as columns. `origins` and `bytes` are by source id."""

    def __init__(self, source_count: int) -> None:
        self.pids, self.tids, self.starts, self.ends = array("q"), array("q"), array("Q"), array("Q")
        self.origins = [Triples() for _ in range(source_count)]
        self.bytes = [Triples() for _ in range(source_count)]

    def __len__(self) -> int:
        return len(self.starts)

    def column(self, source: Source, direction: int) -> list[int | None]:
        """Each instance's bytes read (0), written (1) or in total (2)."""
        if source.quality.of(DIRECTIONS[direction]) == "unavailable":
            return [None] * len(self)
        return self.bytes[source.id].column(direction)

    def within(self, span: Span | None) -> Sequence[int]:
        """The indices of the instances that lie wholly in the span."""
        if span is None:
            return range(len(self))
        return [i for i, start in enumerate(self.starts) if span[0] <= start and self.ends[i] <= span[1]]

    def add(self, line: Json) -> None:
        if line["t1"] < line["t0"]:
            raise ValueError("the region ends before it begins")
        if not len(line["from"]) == len(line["bytes"]) == len(self.bytes):
            raise ValueError("the region does not have one entry for each source")
        for origins, moved, origin, triple in zip(
            self.origins, self.bytes, line["from"], line["bytes"], strict=False
        ):
            origins.append(origin)
            moved.append(triple)
        self.pids.append(line["pid"])
        self.tids.append(line["tid"])
        self.ends.append(line["t1"])
        self.starts.append(line["t0"])


class Recording:
    """Times are CLOCK_BOOTTIME nanoseconds, as in the file."""

    def __init__(self, header: Json, path: Path | None = None) -> None:
        self.path = path
        self.header = decode(Header, header)
        self.sources: list[Source] = []
        self.regions: dict[str, RegionTrack] = {}
        self.unfinished: list[Unfinished] = []
        self.other_types: set[str] = set()
        """The types of the lines that were skipped; `files.lines_of(path)` has them."""
        self.saved_result: Result | None = None
        self.start_ns = self.end_ns = self.header.boottime

    @property
    def cut_short(self) -> bool:
        return self.saved_result is None

    def add(self, line: Json) -> None:
        """Takes the next line. Raises KeyError, TypeError, ValueError or OverflowError for a damaged one."""
        match line["type"]:
            case "sample":
                self._add_sample(line["t"], line["v"])
            case "region":
                self._add_region(line)
            case "source":
                self._add_source(decode(Source, line))
            case "quality":
                if line["source"] not in range(len(self.sources)):
                    raise ValueError("it names a source that was not described")
                self.sources[line["source"]].changes.append(decode(QualityChange, line))
            case "unfinished":
                self.unfinished.append(decode(Unfinished, line))
            case "end":
                self.saved_result = Result.from_json(line["result"])
                self.end_ns = max(self.end_ns, line["t"])
            case "header":
                raise ValueError("a second recording begins here; keep each in a file of its own")
            case other:
                self.other_types.add(other)

    def _add_source(self, source: Source) -> None:
        if source.id != len(self.sources) or self.regions:
            raise ValueError("the source is out of order")
        source.times.append(self.start_ns)
        source.totals.append([0, 0, 0])
        self.sources.append(source)

    def _add_sample(self, time: int, readings: list[list[int] | None]) -> None:
        if len(readings) != len(self.sources):
            raise ValueError("the sample does not have one entry for each source")
        for source, reading in zip(self.sources, readings, strict=False):
            if reading is not None:
                if time < source.times[-1]:
                    raise ValueError("time runs backwards")
                source.totals.append(reading)
                source.times.append(time)
        if time > self.end_ns:
            self.end_ns = time

    def _add_region(self, line: Json) -> None:
        name = line["name"]
        if name not in self.regions:
            self.regions[decode(str, name)] = RegionTrack(len(self.sources))
        self.regions[name].add(line)

    def source(self, name: str) -> Source:
        return named(self.sources, name)

    def region_names(self) -> list[str]:
        """In the order of first use, with those that never finished."""
        begins = [(min(track.starts), name) for name, track in self.regions.items()]
        begins += [(one.t0, one.name) for one in self.unfinished]
        return list(dict.fromkeys(name for _, name in sorted(begins)))

    def unfinished_within(self, span: Span | None) -> list[Unfinished]:
        return [one for one in self.unfinished if span is None or span[0] <= one.t0 <= span[1]]

    def instances(self, name: str) -> Iterator[Instance]:
        track = self.regions[name]
        columns = [
            zip(*(track.column(source, direction) for direction in range(3)), strict=True)
            for source in self.sources
        ]
        for i in range(len(track)):
            moved = {source.name: next(columns[source.id]) for source in self.sources}
            yield Instance(name, track.pids[i], track.tids[i], track.starts[i], track.ends[i], moved)

    def result(self, start_ns: int | None = None, end_ns: int | None = None) -> Result:
        """The figures of the whole run, or of a part of it."""
        from memtraffic.summary import span_of, summarize

        return summarize(self, span_of(self, start_ns, end_ns))

    def rows(self) -> list[Json]:
        """A row for each interval of each source, for `pandas.DataFrame`. Times count from the start."""
        return [
            {"source": source.name, **self._row(source, start, end, (read, write, total))}
            for source in self.sources
            for start, end, read, write, total in source.intervals()
        ]

    def region_rows(self) -> list[Json]:
        """A row for each source of each finished instance."""
        return [
            {"region": name, "instance": number, "pid": one.pid, "tid": one.tid, "source": source.name}
            | self._row(source, one.start_ns, one.end_ns, one.bytes[source.name], of_region=True)
            for name in self.regions
            for number, one in enumerate(self.instances(name), 1)
            for source in self.sources
        ]

    def _row(self, source: Source, start: int, end: int, moved: Triple, of_region: bool = False) -> Json:
        quality = source.region_quality if of_region else source.quality
        figure = figure_json(moved, quality)
        qualities = {f"{direction}_quality": word for direction, word in figure.pop("quality").items()}
        return {"start_ns": start - self.start_ns, "duration_ns": end - start, **figure, **qualities}
