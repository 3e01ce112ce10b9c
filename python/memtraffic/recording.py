"""A recording in memory. docs/recording-format.md describes the lines that it is made from."""

from array import array
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

from memtraffic.result import Device, Json, Note, Qualities, Result, Unavailable
from memtraffic.schema import decode

FORMAT = "memtraffic"
VERSION = 1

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

    def __getitem__(self, index: int) -> Triple:
        read, write, total = (self._packed[3 * index + direction] for direction in range(3))
        unknown = self._UNKNOWN
        return (
            None if read == unknown else read,
            None if write == unknown else write,
            None if total == unknown else total,
        )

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

    def differences(self, direction: int) -> list[int | None]:
        """The bytes of each interval: None unless the totals at both of its ends are known."""
        totals = self.totals.column(direction)
        return [None if a is None or b is None else b - a for a, b in pairwise(totals)]

    def intervals(self) -> Iterator[Interval]:
        return map(Interval, self.times, self.times[1:], *map(self.differences, range(3)))


class RegionTrack:
    """The finished instances of one region, as columns. `origins` and `bytes` are by source id."""

    def __init__(self, source_count: int) -> None:
        self.pids, self.tids, self.starts, self.ends = array("q"), array("q"), array("Q"), array("Q")
        self.origins = [Triples() for _ in range(source_count)]
        self.bytes = [Triples() for _ in range(source_count)]

    def __len__(self) -> int:
        return len(self.starts)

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
        for source in self.sources:
            if source.name == name:
                return source
        raise KeyError(f"no source '{name}'; there are: {', '.join(s.name for s in self.sources)}")

    def instances(self, name: str) -> Iterator[Instance]:
        track = self.regions[name]
        for i in range(len(track)):
            moved = {source.name: track.bytes[source.id][i] for source in self.sources}
            yield Instance(name, track.pids[i], track.tids[i], track.starts[i], track.ends[i], moved)
