"""A recording as users see it: its results, instances and rows."""

from collections.abc import Iterator
from typing import NamedTuple

from memtraffic.doubts import DIRECTIONS, Doubts
from memtraffic.lines import Triple
from memtraffic.recorded_run import RecordedRun
from memtraffic.region_summary import InstanceDoubts
from memtraffic.result import Json, Result, figure_json
from memtraffic.summary import interval_doubts, span_of, summarize
from memtraffic.tracks import Interval as Interval
from memtraffic.tracks import Source as Source
from memtraffic.tracks import Span as Span


class Instance(NamedTuple):
    """One finished instance of a region. `bytes` has (read, write, total) under each source's name."""

    name: str
    pid: int
    tid: int
    start_ns: int
    end_ns: int
    bytes: dict[str, Triple]


class Recording(RecordedRun):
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
        return summarize(self, span_of(self, start_ns, end_ns))

    def rows(self) -> list[Json]:
        """A row for each interval of each source, for `pandas.DataFrame`. Times count from the start."""
        return [
            {"source": source.name, **self._row(start, end, (read, write, total), doubts)}
            for source in self.sources
            for (start, end, read, write, total), doubts in zip(
                source.intervals(), interval_doubts(source, source.series().times), strict=True
            )
        ]

    def region_rows(self) -> list[Json]:
        """A row for each source of each finished instance."""
        rows = []
        for name in self.regions:
            doubts = [InstanceDoubts(self, name, source) for source in self.sources]
            for index, one in enumerate(self.instances(name)):
                which = {"region": name, "instance": index + 1, "pid": one.pid, "tid": one.tid}
                rows += [
                    {**which, "source": source.name}
                    | self._row(one.start_ns, one.end_ns, one.bytes[source.name], doubts[source.id][index])
                    for source in self.sources
                ]
        return rows

    def _row(self, start: int, end: int, moved: Triple, doubts: Doubts) -> Json:
        figure = figure_json(moved, doubts)
        row = {"start_ns": start - self.start_ns, "duration_ns": end - start}
        row |= {f"{d}_bytes": figure[f"{d}_bytes"] for d in DIRECTIONS}
        return row | {f"{d}_quality": figure["quality"][d] for d in DIRECTIONS}
