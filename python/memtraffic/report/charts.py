"""What the HTML report's scripts draw. They get every reading, since the user may zoom in anywhere."""

import sys
from array import array
from collections import defaultdict
from collections.abc import Sequence

from memtraffic.columns import UNKNOWN, packed
from memtraffic.doubts import DIRECTIONS
from memtraffic.labels import event_place, printable, spoken
from memtraffic.markup import SIGNS
from memtraffic.recording import Recording, Span
from memtraffic.region_summary import InstanceDoubts
from memtraffic.result import Json
from memtraffic.summary import ends_early
from memtraffic.tracks import EventTrack, RegionTrack, Source


def _column(values: "Sequence[int | None] | array[float]") -> Json | None:
    """Eight planes, each with one byte of every value, or one number if that byte never changes.

    Python does no work for each value, and the high planes cost nothing. JSON has them in base64.
    """
    numbers = values if isinstance(values, array) else packed([UNKNOWN if v is None else v for v in values])
    if not numbers:
        return None
    raw = numbers.tobytes()
    planes = [raw[k::8] for k in range(8)][:: 1 if sys.byteorder == "little" else -1]
    shown = [plane[0] if plane == plane[:1] * len(plane) else plane for plane in planes]
    return {"length": len(numbers), "planes": shown, "real": numbers.typecode == "d"}


def _directions(columns: Sequence[Sequence[int | None]]) -> Json:
    """Where the total is the sum of the other two, the script adds them up."""
    read, write, total = (column[-1] if column else None for column in columns)
    is_sum = read is not None and write is not None and read + write == total
    return dict(zip(DIRECTIONS, map(_column, columns[: 2 if is_sum else 3]), strict=False))


def _source_data(recording: Recording, source: Source, span: Span | None) -> Json:
    whole = source.series()
    series = whole.clipped(span and whole.readings_around(span)) if source.has_rates else None
    incidents = [
        {
            "doubts": source.note(code).doubts,
            "spans": [[time - recording.start_ns for time in one] for one in times.spans],
        }
        for code, times in source.incidents.items()
    ]
    undated = [note.code for note in source.notes if note.passing and note.code not in source.incidents]
    return {
        "name": printable(source.name),
        "point": spoken(printable(source.point)),
        "times": series and _column(series.times),
        "totals": _directions(series.totals if series else [[], [], []]),
        "doubts": source.doubts_with(undated),
        "incidents": incidents,
        "endsEarly": ends_early(recording, source, whole),
    }


def _event_data(event: EventTrack) -> Json:
    return {
        "name": printable(event.name),
        "place": printable(event_place(event.source, event.cpus, event.tid)),
        "unit": printable(event.unit or ""),
        "running": event.kind == "total",
        "times": _column(event.times),
        "values": _column(event.values),
    }


def _figures(recording: Recording, name: str, source: Source, chosen: Sequence[int]) -> Json:
    track, doubts = recording.regions[name], InstanceDoubts(recording, name, source)
    alike = defaultdict(list)
    for place, index in enumerate(chosen) if doubts.codes else ():
        if codes := doubts.codes.get(index):
            alike[codes].append(place)
    return {
        "bytes": _directions([_some(track.column(source, d), chosen) for d in range(3)]),
        "doubts": doubts.of_kind((), True),
        "noted": [
            {"doubts": doubts.of_kind(codes, True), "places": _column(places)}
            for codes, places in alike.items()
        ],
        "resolvedFrom": source.shortest_resolved_ns,
    }


def _some(column: Sequence[int | None], chosen: Sequence[int]) -> Sequence[int | None]:
    return column if len(chosen) == len(column) else [column[index] for index in chosen]


def _region_data(recording: Recording, name: str, track: RegionTrack, span: Span | None) -> Json:
    chosen = track.within(span)
    return {
        "name": printable(name),
        "count": len(chosen),
        "indices": _column(chosen) if len(chosen) < len(track) else None,
        "starts": _column(_some(track.starts, chosen)),
        "ends": _column(_some(track.ends, chosen)),
        "sources": [_figures(recording, name, source, chosen) for source in recording.sources],
    }


def chart_data(recording: Recording, span: Span | None, regions: list[str]) -> Json:
    return {
        "origin": str(recording.start_ns),  # as a number it could be past what JavaScript holds exactly
        "span": [time - recording.start_ns for time in span or (recording.start_ns, recording.end_ns)],
        "signs": {spoken(quality): sign for quality, sign in SIGNS.items()},
        "sources": [_source_data(recording, source, span) for source in recording.sources],
        "events": [_event_data(event) for event in recording.events if len(event.times) > 1],
        "regions": [_region_data(recording, name, recording.regions[name], span) for name in regions],
    }
