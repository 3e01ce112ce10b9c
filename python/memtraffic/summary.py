"""Works out a result from a recording's lines: for a part of the run, or for one that was cut short."""

import operator
from collections.abc import Sequence
from dataclasses import asdict
from typing import Literal, cast

from memtraffic.errors import UsageError
from memtraffic.labels import time_label
from memtraffic.recording import Column, Recording, RegionTrack, Source, Span
from memtraffic.result import FORMAT, VERSION, Json, Note, Qualities, Region, Result, figure_json

# Only the result at a recording's end tells of these flaws of a region, and not when they arose.
_LASTING_FLAWS: dict[str, Literal["estimated", "lower_bound"]] = {
    "markers_lost": "lower_bound",
    "multiplexed": "estimated",
}


def _note(code: str, text: str) -> Json:
    return {"code": code, "text": text}


def span_of(recording: Recording, start_ns: int | None, end_ns: int | None) -> Span | None:
    """The part of the range that the recording covers, or None if that is all of it."""
    first, last = recording.start_ns, recording.end_ns
    start = first if start_ns is None else max(start_ns, first)
    end = last if end_ns is None else min(end_ns, last)
    if (start, end) == (first, last):
        return None
    if start >= end:
        raise UsageError(f"the range holds nothing of the recording, which lasts {time_label(last - first)}")
    return start, end


def _traffic(recording: Recording, source: Source, span: Span | None) -> tuple[Json, list[Json]]:
    """A source's figure in the span, and the notes that the span itself gives rise to."""
    whole = source.series()
    part = whole.clipped(span) if source.has_rates or span is None else None
    if part is None:
        why = "it has no readings in this time" if source.has_rates else "a model has no timeline"
        return figure_json([None] * 3, Qualities()), [_note("no_readings", why)]
    quality, notes = source.quality, []
    if not (whole.is_exact_at(part.times[0]) and whole.is_exact_at(part.times[-1])):
        quality = quality.doubted("estimated")
        notes.append(_note("interpolated", "an edge of the range falls between two readings"))
    missing = (span[1] if span else recording.end_ns) - part.times[-1]
    if missing and recording.cut_short:
        quality = quality.doubted("lower_bound")
        notes.append(_note("no_readings", f"it has no readings for the last {time_label(missing)}"))
    return figure_json(part.moved(), quality), notes


def _source_json(recording: Recording, source: Source, span: Span | None) -> Json:
    figure, notes = _traffic(recording, source, span)
    names = {field: getattr(source, field) for field in ("name", "engine", "point", "scope")}
    return {**names, **figure, "method": source.method, "notes": [*map(asdict, source.notes), *notes]}


def _covered(starts: Sequence[int], ends: Sequence[int]) -> int:
    """The length of the union of spans: all from first to last, less the gaps when none is open."""
    if not starts:
        return 0
    starts, ends = sorted(starts), sorted(ends)
    return ends[-1] - starts[0] - sum(gap for gap in map(operator.sub, starts[1:], ends) if gap > 0)


def _counted_once(origins: Sequence[int], amounts: Sequence[int], overlap: bool) -> int | None:
    """The bytes of instances that may overlap, from the stretch of the counter that each covers."""
    if not amounts:
        return None
    if not overlap:  # the bytes of shared counters are scaled up, and would seem to overlap
        return sum(amounts)
    return _covered(origins, list(map(operator.add, origins, amounts)))


def _pick(column: Sequence[int | None], chosen: Sequence[int]) -> Sequence[int]:
    """The values at indices where they are known."""
    return cast(Sequence[int], column if len(chosen) == len(column) else [column[i] for i in chosen])


def _known_in(column: Column, chosen: Sequence[int]) -> Sequence[int]:
    return [i for i in chosen if column[i] is not None] if isinstance(column, list) else chosen


def _percentile(ordered: Sequence[int], percent: int) -> int | None:
    """By nearest rank."""
    return ordered[(len(ordered) * percent + 99) // 100 - 1] if ordered else None


def _lasting_flaws(saved: Region | None, source: Source) -> list[Note]:
    figures = [figure for figure in saved.sources if figure.name == source.name] if saved else []
    return [note for figure in figures for note in figure.notes if note.code in _LASTING_FLAWS]


def _region_figure(
    source: Source,
    track: RegionTrack,
    chosen: Sequence[int],
    overlap: bool,
    median_ns: int,
    flaws: list[Note],
) -> Json:
    moved: list[int | None] = []
    read_count = 0
    for direction in range(3):
        origins, amounts = track.origins[source.id].column(direction), track.column(source, direction)
        read = _known_in(amounts, chosen)
        placed = _known_in(origins, read)
        moved.append(_counted_once(_pick(origins, placed), _pick(amounts, placed), overlap))
        read_count = max(read_count, len(read))
    totals = sorted(_pick(amounts, read))

    quality, notes = source.region_quality(median_ns), [*map(asdict, flaws)]
    for flaw in flaws:
        quality = quality.doubted(_LASTING_FLAWS[flaw.code])
    if source.late:
        notes.append(_note("interpolated", "interpolated between the source's samples"))
    if not source.resolves(median_ns):
        lengths = time_label(median_ns), time_label(source.resolution_ns)
        text = "the median instance takes {}, and this source resolves only {}".format(*lengths)
        notes.append(_note("region_too_short", text))
    if 0 < read_count < len(chosen):
        quality = quality.doubted("lower_bound")
        notes.append(
            _note(
                "read_failed",
                f"the source had no reading for {len(chosen) - read_count} of {len(chosen)} instances",
            )
        )
    figure = figure_json(moved, quality)
    spread = {
        f"{name}_bytes": _percentile(totals, p) for name, p in (("median", 50), ("p95", 95), ("max", 100))
    }
    return {"name": source.name, **figure, **spread, "notes": notes}


def _region_json(recording: Recording, name: str, span: Span | None, saved: Region | None) -> Json:
    track = recording.regions.get(name) or RegionTrack(len(recording.sources))
    chosen = track.within(span)
    starts, ends = _pick(track.starts, chosen), _pick(track.ends, chosen)
    duration_ns = _covered(starts, ends)
    median_ns = _percentile(sorted(map(operator.sub, ends, starts)), 50)
    overlap = duration_ns < sum(ends) - sum(starts)
    return {
        "name": name,
        "count": len(chosen),
        "unfinished": sum(one.name == name for one in recording.unfinished_within(span)),
        "duration_ns": duration_ns,
        "median_ns": median_ns,
        "read_cost_ns": None,
        "sources": [
            _region_figure(source, track, chosen, overlap, median_ns or 0, _lasting_flaws(saved, source))
            for source in recording.sources
        ],
    }


def _warnings(recording: Recording, span: Span | None) -> list[Json]:
    if recording.saved_result:
        warnings = [*map(asdict, recording.saved_result.warnings)]
    else:
        length = time_label(recording.end_ns - recording.start_ns)
        warnings = [_note("cut_short", f"the recording was cut short, and holds the run's first {length}")]
    if span:
        start, end = span
        crossing = sum(
            t0 < start < t1 or t0 < end < t1
            for track in recording.regions.values()
            for t0, t1 in zip(track.starts, track.ends, strict=True)
        )
        if crossing:
            text = f"region instances that cross an edge of the range are left out: {crossing}"
            warnings.append(_note("regions_cut", text))
    return warnings


def summarize(recording: Recording, span: Span | None) -> Result:
    saved, header = recording.saved_result, recording.header
    if saved and span is None:
        return saved
    start, end = span or (recording.start_ns, recording.end_ns)
    at_end = {region.name: region for region in saved.regions} if saved else {}
    names = dict.fromkeys([*at_end, *recording.region_names()])
    regions = (_region_json(recording, name, span, at_end.get(name)) for name in names)
    result = {
        "format": FORMAT,
        "version": VERSION,
        "command": header.command,
        "exit_status": saved.exit_status if saved else None,
        "duration_ns": end - start,
        "device": asdict(header.device),
        "sources": [_source_json(recording, source, span) for source in recording.sources],
        "unavailable": [*map(asdict, saved.unavailable if saved else header.unavailable)],
        "regions": [region for region in regions if region["count"] or region["unfinished"]],
    }
    if span:
        result["range"] = {"from_ns": start - recording.start_ns, "to_ns": end - recording.start_ns}
    if warnings := _warnings(recording, span):
        result["warnings"] = warnings
    return Result.from_json(result)
