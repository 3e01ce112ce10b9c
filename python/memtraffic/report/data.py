"""A result as JSON and as CSV, in the forms of docs/results.md."""

import json
import re
from collections.abc import Iterator, Sequence

from memtraffic.labels import cpu_list
from memtraffic.result import DIRECTIONS, STATISTICS, Event, Figure, Json, Note, Region, Result, SourceFigure
from memtraffic.tables import csv_text

COLUMNS = (
    "kind,region,name,engine,point,scope,cpu,tid,time_ns,duration_ns,count,unfinished,"
    "read_bytes,write_bytes,total_bytes,median_bytes,p95_bytes,max_bytes,"
    "read_quality,write_quality,total_quality,method,notes"
)
EVENT_COLUMNS = ",cpus,time_enabled_ns,time_running_ns,value,unit"
LAST_COLUMNS = [
    *("skipped", "mean_ns"),
    *(f"per_instance_{direction}_{statistic}" for direction in DIRECTIONS for statistic in STATISTICS),
    *(f"{direction}_doubts" for direction in DIRECTIONS),
]


def result_json(result: Result) -> str:
    text = json.dumps(result.json, indent=2, ensure_ascii=False)
    # JSON allows these controls as they are, and a terminal would obey them.
    return re.sub("[\x7f-\x9f]", lambda match: f"\\u{ord(match[0]):04x}", text) + "\n"


def _figure(kind: str, figure: Figure, duration_ns: int) -> Json:
    qualities = {f"{direction}_quality": figure.quality.of(direction) for direction in DIRECTIONS}
    doubts = {f"{direction}_doubts": ";".join(figure.doubts.of(direction)) for direction in DIRECTIONS}
    return vars(figure) | qualities | doubts | {"kind": kind, "duration_ns": duration_ns}


def _identity(source: SourceFigure) -> Json:
    return {"name": source.name, "engine": source.engine, "point": source.point, "scope": source.scope}


def _codes(notes: Sequence[Note]) -> Json:
    return {"notes": ";".join(note.code for note in notes)}


def _source_rows(source: SourceFigure, duration_ns: int) -> Iterator[Json]:
    yield _figure("source", source, duration_ns) | _codes(source.notes)
    for part in source.parts:
        yield _figure("part", part, duration_ns) | _identity(source) | {"notes": part.label}
    if source.idle:
        yield _figure("idle", source.idle, source.idle.duration_ns) | _identity(source)


def _event_row(event: Event, duration_ns: int) -> Json:
    place = {"cpu": event.cpus[0] if len(event.cpus) == 1 else None, "cpus": cpu_list(event.cpus)}
    names = {"kind": "event", "duration_ns": duration_ns, "total_quality": event.quality, "notes": event.note}
    return vars(event) | place | names | {"total_doubts": ";".join(event.doubts)}


def _region_rows(region: Region, sources: list[SourceFigure]) -> Iterator[Json]:
    row = {"kind": "region", "region": region.name, "mean_ns": region.time and region.time.mean_ns}
    row |= {field: getattr(region, field) for field in ("count", "unfinished", "skipped", "duration_ns")}
    for source, figure in zip(sources, region.sources, strict=True):
        each = {
            f"per_instance_{d}_{one}": figure.per_instance.bytes(d, one)
            for d in DIRECTIONS
            for one in STATISTICS
        }
        yield (
            _figure("region", figure, region.duration_ns)
            | _identity(source)
            | row
            | each
            | _codes(figure.notes)
        )
    if not sources:
        yield row
    for event in region.events:
        yield _event_row(event, region.duration_ns) | {"kind": "region_event", "region": region.name}


def _rows(result: Result) -> Iterator[Json]:
    for source in result.sources:
        yield from _source_rows(source, result.duration_ns)
    if result.unattributed:
        yield _figure("unattributed", result.unattributed, result.duration_ns) | {"name": "unattributed"}
    for region in result.regions:
        yield from _region_rows(region, result.sources)
    yield from ({"kind": "unavailable", "name": one.name, "notes": one.reason} for one in result.unavailable)
    yield from (_event_row(event, result.duration_ns) for event in result.events)
    for one in result.warnings:
        yield {
            "kind": "warning",
            "name": one.code,
            "notes": one.text,
            "total_doubts": ";".join(one.doubts or ()),
        }


def result_csv(result: Result) -> str:
    columns = (COLUMNS + EVENT_COLUMNS * bool(result.events)).split(",") + LAST_COLUMNS
    return csv_text([columns, *([row.get(column) for column in columns] for row in _rows(result))])
