"""What the HTML report's script draws. Series are steps rather than totals, which keeps the page small."""

import heapq
import operator
from collections.abc import Sequence
from typing import NamedTuple

import msgspec

from memtraffic.labels import printable, spoken
from memtraffic.recording import Recording
from memtraffic.result import DIRECTIONS, Json, Result
from memtraffic.tracks import RegionTrack, Source, Span

MAX_DRAWN_REGIONS = 8
WORST_INSTANCES = 5


class Heavy(NamedTuple):
    """One of a region's instances that moved most."""

    number: int
    start_ns: int
    end_ns: int
    total_bytes: int


def _steps(values: Sequence[int], origin: int) -> list[int]:
    listed = [origin, *values]
    return list(map(operator.sub, listed[1:], listed))


def drawn_regions(result: Result) -> list[str]:
    """Those that took longest, in the order of first use."""
    finished = [region for region in result.regions if region.count]
    longest = {r.name for r in heapq.nlargest(MAX_DRAWN_REGIONS, finished, key=lambda r: r.duration_ns)}
    return [region.name for region in finished if region.name in longest]


def heaviest(recording: Recording, name: str, source: Source, span: Span | None) -> list[Heavy]:
    track = recording.regions[name]
    totals = track.column(source, 2)
    weights = [total or 0 for total in totals]
    worst = heapq.nlargest(WORST_INSTANCES, track.within(span), key=weights.__getitem__)
    return [
        Heavy(i + 1, track.starts[i] - recording.start_ns, track.ends[i] - recording.start_ns, total)
        for i in worst
        if (total := totals[i]) is not None
    ]


def _source_data(recording: Recording, source: Source, span: Span | None) -> Json | None:
    series = source.series().clipped(span) if source.has_rates else None
    if series is None:
        return None
    return {
        "name": printable(source.name),
        "point": spoken(printable(source.point)),
        "times": _steps(series.times, recording.start_ns),
        "lines": [
            {
                "direction": DIRECTIONS[d],
                "quality": spoken(source.quality.of(DIRECTIONS[d])),
                "bytes": series.differences(d),
            }
            for d in series.directions_to_draw()
        ],
    }


def _region_data(recording: Recording, name: str, track: RegionTrack, span: Span | None) -> Json:
    order = sorted(track.within(span), key=track.starts.__getitem__)
    columns = (track.column(source, 2) for source in recording.sources)
    return {
        "name": printable(name),
        "starts": _steps([track.starts[i] for i in order], recording.start_ns),
        "lengths": [track.ends[i] - track.starts[i] for i in order],
        "totals": [[column[i] for i in order] for column in columns],
    }


def _encoded(value: Json) -> msgspec.Raw:
    """Each part is encoded as soon as it is made, since as Python objects it is five times the size."""
    return msgspec.Raw(msgspec.json.encode(value))


def chart_data(recording: Recording, span: Span | None, regions: list[str]) -> Json:
    sources = (_source_data(recording, source, span) for source in recording.sources)
    return {
        "span": [time - recording.start_ns for time in span or (recording.start_ns, recording.end_ns)],
        "names": [printable(source.name) for source in recording.sources],
        "sources": list(map(_encoded, filter(None, sources))),
        "regions": [
            _encoded(_region_data(recording, name, recording.regions[name], span)) for name in regions
        ],
    }
