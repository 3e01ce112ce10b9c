"""A recording's lines, gathered into tracks. docs/recording-format.md describes them."""

from collections import defaultdict
from itertools import compress
from pathlib import Path

from msgspec import convert

from memtraffic.columns import columns_of
from memtraffic.lines import (
    BulkLine,
    EndLine,
    EventLine,
    Header,
    IncidentLine,
    QualityLine,
    RegionLine,
    SampleLine,
    Skipped,
    SourceLine,
    Unfinished,
)
from memtraffic.notes import FigureNote, RunWarning, migrated
from memtraffic.result import Json, Region, Result, named
from memtraffic.tracks import EventTrack, Incidents, RegionTrack, Source, Span


def _by_type(lines: list[BulkLine]) -> tuple[list[SampleLine], list[RegionLine]]:
    return [s for s in lines if type(s) is SampleLine], [r for r in lines if type(r) is RegionLine]


class RecordedRun:
    """Times are CLOCK_BOOTTIME nanoseconds, as in the file."""

    def __init__(self, header: Json, path: Path | None = None) -> None:
        self.path = path
        self.header = convert(header, Header)
        self.sources: list[Source] = []
        self.regions: dict[str, RegionTrack] = {}
        self.events: list[EventTrack] = []
        self.unfinished: list[Unfinished] = []
        self.skipped: list[Skipped] = []
        self.warnings: dict[str, RunWarning] = {}
        """By code, those that were written as they arose, or added since."""
        self.added_regions: dict[str, list[FigureNote]] = {}
        """Those with instances that the saved result does not know of, and their notes."""
        self.other_types: set[str] = set()
        """The types of the lines that were skipped; `files.lines_of(path)` has them."""
        self.saved_result: Result | None = None
        self.saved_regions: dict[str, Region] = {}
        self.start_ns = self.end_ns = self.header.boottime

    @property
    def cut_short(self) -> bool:
        return self.saved_result is None

    def all_warnings(self) -> dict[str, RunWarning]:
        saved = self.saved_result.warnings if self.saved_result else []
        return self.warnings | {warning.code: warning for warning in saved}

    def add(self, line: Json) -> None:
        """Takes the next line. Raises ValueError or msgspec.ValidationError for a damaged one."""
        match line.get("type"):
            case "sample" | "region":
                self.extend([convert(line, BulkLine)])
            case "source":
                self._add_source(convert(line, SourceLine))
            case "quality":
                self._set_quality(convert(line, QualityLine))
            case "incident":
                self._add_incident(convert(line, IncidentLine))
            case "event":
                self._add_event(convert(line, EventLine))
            case "warning":
                warning = convert(line, RunWarning)
                self.warnings[warning.code] = warning
            case "skipped":
                self.skipped.append(convert(line, Skipped))
            case "unfinished":
                self.unfinished.append(convert(line, Unfinished))
            case "end":
                end = convert(line, EndLine)
                self.saved_result = Result.from_json(end.result)
                self.saved_regions = {region.name: region for region in self.saved_result.regions}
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

    def _add_event(self, line: EventLine) -> None:
        if line.id != len(self.events):
            raise ValueError("the event is out of order")
        self.events.append(EventTrack(line, self.start_ns))

    def _source_numbered(self, number: int) -> Source:
        if number >= len(self.sources):
            raise ValueError("it names a source that was not described")
        return self.sources[number]

    def _set_quality(self, line: QualityLine) -> None:
        source = self._source_numbered(line.source)
        source.doubts, source.notes = migrated(line.doubts, line.quality, line.notes), line.notes

    def _add_incident(self, line: IncidentLine) -> None:
        if line.t1 < line.t0:
            raise ValueError("the incident ends before it begins")
        incidents = self._source_numbered(line.source).incidents.setdefault(line.code, Incidents())
        incidents.add(line.t0, line.t1)

    def check(self, line: BulkLine) -> None:
        self._check(*_by_type([line]))

    def _check(self, samples: list[SampleLine], regions: list[RegionLine]) -> None:
        count = len(self.sources)
        for sample in samples:
            if len(sample.v) != count:
                raise ValueError("the sample does not have one entry for each source")
            if sample.e and len(sample.e) != len(self.events):
                raise ValueError("the sample does not have one value for each event")
        for line in regions:
            if not len(line.origins) == len(line.bytes) == count or (line.notes and len(line.notes) != count):
                raise ValueError("the region does not have one entry for each source")
            if line.events and len(line.events) != len(self.events):
                raise ValueError("the region does not have one value for each event")
            if line.t1 < line.t0:
                raise ValueError("the region ends before it begins")

    def extend(self, lines: list[BulkLine]) -> None:
        """Takes many lines at once, which is several times quicker than `add`; or none, if one is unsound."""
        samples, regions = _by_type(lines)
        self._check(samples, regions)
        times = [sample.t for sample in samples]
        self.end_ns = max(self.end_ns, max(times, default=0))
        rows = [sample.v for sample in samples]
        for source, columns in zip(self.sources, columns_of(rows, len(self.sources)), strict=True):
            read_at = times
            if (
                isinstance(columns[0], list) and None in columns[0]
            ):  # there may be lines with no reading of it
                has_reading = [row[source.id] for row in rows]
                read_at = list(compress(times, has_reading))
                columns = [list(compress(column, has_reading)) for column in columns]
            source.extend(read_at, columns)
        for sample in samples if self.events else []:
            for event, value in zip(self.events, sample.e or [], strict=False):
                event.add(sample.t, value)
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
        begins += [(one.t0, one.name) for one in self.unfinished + self.skipped]
        return list(dict.fromkeys(name for _, name in sorted(begins)))

    def unfinished_within(self, span: Span | None) -> list[Unfinished]:
        return [one for one in self.unfinished if span is None or span[0] <= one.t0 <= span[1]]
