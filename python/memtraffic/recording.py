"""A recording in memory. docs/recording-format.md describes the lines that it is made from."""

from array import array
from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import reduce
from itertools import chain, compress, repeat
from operator import iadd
from pathlib import Path
from typing import NamedTuple, TypeAlias

from msgspec import convert

from memtraffic.lines import (
    BulkLine,
    EndLine,
    Header,
    QualityLine,
    RegionLine,
    SampleLine,
    SourceLine,
    Triple,
    Unfinished,
)
from memtraffic.result import DIRECTIONS, Json, Note, Qualities, Result, figure_json, named
from memtraffic.series import Series

Span = tuple[int, int]
Column: TypeAlias = "array[int] | list[int | None]"  # a list only if some value may be unknown
_UINT64 = "L" if array("L").itemsize == 8 else "Q"  # CPython fills an "L" four times as fast
_RESOLUTIONS_IN_A_REGION = 10  # as in src/core/regions/tally.c


class Triples:
    """A list of (read, write, total), packed, since an hour's recording has millions."""

    _UNKNOWN = 2**64 - 1

    def __init__(self) -> None:
        self._packed = array(_UINT64)
        self._all_known = True

    def extend(self, triples: Sequence[Triple | None]) -> None:
        try:
            self._packed.fromlist(reduce(iadd, triples, []))
        except TypeError:  # a None, and nothing was added
            values = chain.from_iterable(triple or (None, None, None) for triple in triples)
            self._packed.fromlist([self._UNKNOWN if value is None else value for value in values])
            self._all_known = False

    def column(self, direction: int) -> Column:
        """All reads (0), writes (1) or totals (2)."""
        values, unknown = self._packed[direction::3], self._UNKNOWN
        return values if self._all_known else [None if value == unknown else value for value in values]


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


class Source(SourceLine):
    """`times` and `totals` are its readings, of which the first is the start of the run."""

    def __init__(self, line: SourceLine, start_ns: int) -> None:
        super().__init__(**vars(line))
        self.quality = Qualities()
        self.notes: list[Note] = []
        self.times = array(_UINT64, [start_ns])
        self.totals = Triples()
        self.totals.extend([(0, 0, 0)])

    def resolves(self, length_ns: int) -> bool:
        return length_ns >= _RESOLUTIONS_IN_A_REGION * self.resolution_ns

    def region_quality(self, length_ns: int) -> Qualities:
        exact = self.resolves(length_ns) and not self.late
        return self.quality if exact else self.quality.doubted("estimated")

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
        self.pids, self.tids, self.starts, self.ends = array("q"), array("q"), array(_UINT64), array(_UINT64)
        self.origins = [Triples() for _ in range(source_count)]
        self.bytes = [Triples() for _ in range(source_count)]

    def __len__(self) -> int:
        return len(self.starts)

    def column(self, source: Source, direction: int) -> Column:
        """Each instance's bytes read (0), written (1) or in total (2)."""
        if source.quality.of(DIRECTIONS[direction]) == "unavailable":
            return [None] * len(self)
        return self.bytes[source.id].column(direction)

    def within(self, span: Span | None) -> Sequence[int]:
        """The indices of the instances that lie wholly in the span."""
        if span is None:
            return range(len(self))
        return [i for i, start in enumerate(self.starts) if span[0] <= start and self.ends[i] <= span[1]]

    def extend(self, lines: list[RegionLine]) -> None:
        for source, (origins, moved) in enumerate(zip(self.origins, self.bytes, strict=True)):
            origins.extend([line.origins[source] for line in lines])
            moved.extend([line.bytes[source] for line in lines])
        self.pids.fromlist([line.pid for line in lines])
        self.tids.fromlist([line.tid for line in lines])
        self.ends.fromlist([line.t1 for line in lines])
        self.starts.fromlist([line.t0 for line in lines])


def _by_type(lines: list[BulkLine]) -> tuple[list[SampleLine], list[RegionLine]]:
    return [s for s in lines if type(s) is SampleLine], [r for r in lines if type(r) is RegionLine]


class Recording:
    """Times are CLOCK_BOOTTIME nanoseconds, as in the file."""

    def __init__(self, header: Json, path: Path | None = None) -> None:
        self.path = path
        self.header = convert(header, Header)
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
        """Takes the next line. Raises ValueError or msgspec.ValidationError for a damaged one."""
        match line.get("type"):
            case "sample" | "region":
                self.extend([convert(line, BulkLine)])
            case "source":
                self._add_source(convert(line, SourceLine))
            case "quality":
                self._set_quality(convert(line, QualityLine))
            case "unfinished":
                self.unfinished.append(convert(line, Unfinished))
            case "end":
                end = convert(line, EndLine)
                self.saved_result = Result.from_json(end.result)
                self.end_ns = max(self.end_ns, end.t)
            case "header":
                raise ValueError("a second recording begins here; keep each in a file of its own")
            case str(other):
                self.other_types.add(other)
            case _:
                raise ValueError("it has no type")

    def _add_source(self, line: SourceLine) -> None:
        if line.id != len(self.sources) or self.regions:
            raise ValueError("the source is out of order")
        self.sources.append(Source(line, self.start_ns))

    def _set_quality(self, line: QualityLine) -> None:
        if line.source >= len(self.sources):
            raise ValueError("it names a source that was not described")
        self.sources[line.source].quality = line.quality
        self.sources[line.source].notes = line.notes

    def check(self, line: BulkLine) -> None:
        self._check(*_by_type([line]))

    def _check(self, samples: list[SampleLine], regions: list[RegionLine]) -> None:
        count = len(self.sources)
        if [line for line in samples if len(line.v) != count]:
            raise ValueError("the sample does not have one entry for each source")
        if [line for line in regions if not len(line.origins) == len(line.bytes) == count]:
            raise ValueError("the region does not have one entry for each source")
        if [line for line in regions if line.t1 < line.t0]:
            raise ValueError("the region ends before it begins")

    def extend(self, lines: list[BulkLine]) -> None:
        """Takes many lines at once, which is several times quicker than `add`; or none, if one is unsound."""
        samples, regions = _by_type(lines)
        self._check(samples, regions)
        times = [sample.t for sample in samples]
        self.end_ns = max([self.end_ns, *times])
        for source, readings in zip(self.sources, zip(*[s.v for s in samples], strict=True), strict=False):
            source.totals.extend(list(filter(None, readings)))
            source.times.fromlist(list(compress(times, readings)))
        by_name = defaultdict(list)
        for line in regions:
            by_name[line.name].append(line)
        for name, instances in by_name.items():
            if name not in self.regions:
                self.regions[name] = RegionTrack(len(self.sources))
            self.regions[name].extend(instances)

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
        quality = source.region_quality(end - start) if of_region else source.quality
        figure = figure_json(moved, quality)
        qualities = {f"{direction}_quality": word for direction, word in figure.pop("quality").items()}
        return {"start_ns": start - self.start_ns, "duration_ns": end - start, **figure, **qualities}
