"""Works out a result from a recording's lines: for a part of the run, or for one that was cut short."""

import functools
from collections.abc import Iterator, Sequence
from itertools import pairwise

from memtraffic.ceiling import with_shares
from memtraffic.checks import expectations_of
from memtraffic.doubts import DIRECTIONS, Doubts
from memtraffic.errors import UsageError
from memtraffic.event_summary import events_in
from memtraffic.labels import time_label
from memtraffic.notes import FigureNote, RunWarning, doubts_from
from memtraffic.recorded_run import RecordedRun
from memtraffic.region_summary import regions_in
from memtraffic.result import Json, Result, Unavailable, figure_json
from memtraffic.series import Series
from memtraffic.tracks import Source, Span


def span_of(recording: RecordedRun, start_ns: int | None, end_ns: int | None) -> Span | None:
    """The part of the range that the recording covers, or None if that is all of it."""
    first, last = recording.start_ns, recording.end_ns
    start = first if start_ns is None else max(start_ns, first)
    end = last if end_ns is None else min(end_ns, last)
    if (start, end) == (first, last):
        return None
    if start >= end:
        raise UsageError(f"the range holds nothing of the recording, which lasts {time_label(last - first)}")
    return start, end


def interval_doubts(source: Source, times: Sequence[int]) -> Iterator[Doubts]:
    """The doubts between each two of these times."""
    doubts_with = functools.cache(source.doubts_with)
    return (doubts_with(source.incidents_in(span)) for span in pairwise(times))


def ends_early(run: RecordedRun, source: Source, series: Series) -> bool:
    """Whether bytes may have moved after its last reading, as in a file that was cut or edited."""
    saved = [one for one in run.saved_result.sources if one.name == source.name] if run.saved_result else []
    if not saved:
        return series.times[-1] < run.end_ns
    pairs = zip(series.moved(), map(saved[0].of, DIRECTIONS), strict=True)
    return any(read is not None and whole is not None and read < whole for read, whole in pairs)


def _traffic(
    run: RecordedRun, source: Source, span: Span | None
) -> tuple[list[int | None], list[FigureNote]]:
    """A source's bytes in the span, and the notes that the span itself gives rise to."""
    whole = source.series()
    part = whole.clipped(span) if source.has_rates or span is None else None
    if part is None:
        why = "it has no readings in this time" if source.has_rates else "a model has no timeline"
        return [None] * 3, [FigureNote("no_readings", why)]
    notes = []
    if not (whole.is_exact_at(part.times[0]) and whole.is_exact_at(part.times[-1])):
        notes.append(FigureNote("interpolated", "an edge of the range falls between two readings"))
    start, end = span or (run.start_ns, run.end_ns)
    if part.times[0] > start:
        missing = time_label(part.times[0] - start)
        notes.append(FigureNote("no_readings", f"it has no readings for the first {missing}"))
    last = whole.times[-1]
    if (end > last or end == run.end_ns) and ends_early(run, source, whole):
        notes.append(
            FigureNote("no_readings", f"its readings end {time_label(last - run.start_ns)} into the run")
        )
    return part.moved(), notes


def _source_json(run: RecordedRun, source: Source, span: Span | None) -> Json:
    moved, own_notes = _traffic(run, source, span)
    if span:
        # A share of an interval has the incidents of all of it.
        incidents = source.incidents_in(source.series().readings_around(span))
    else:
        incidents = (*source.incidents, *(note.code for note in source.notes if note.passing))
    return {
        **{field: getattr(source, field) for field in ("name", "engine", "point", "scope")},
        **({"mode": source.mode} if source.mode else {}),
        **figure_json(moved, source.doubts_with(incidents) | doubts_from(own_notes)),
        "method": source.method,
        "notes": source.notes_with(incidents) + own_notes,
    }


def warnings_in(run: RecordedRun, span: Span | None) -> list[RunWarning]:
    warnings = list(run.all_warnings().values())
    if run.cut_short:
        length = time_label(run.end_ns - run.start_ns)
        warnings.insert(
            0, RunWarning("cut_short", f"the recording was cut short, and holds the run's first {length}")
        )
    if span:
        start, end = span
        crossing = sum(
            t0 < start < t1 or t0 < end < t1
            for track in run.regions.values()
            for t0, t1 in zip(track.starts, track.ends, strict=True)
        )
        if crossing:
            text = f"region instances that cross an edge of the range are left out: {crossing}"
            warnings.append(RunWarning("regions_cut", text))
    return warnings


def _unavailable(run: RecordedRun) -> list[Unavailable]:
    saved = run.saved_result
    known = {one.name for one in saved.sources} | {one.name for one in saved.unavailable} if saved else set()
    return (saved.unavailable if saved else []) + [
        one for one in run.header.unavailable if one.name not in known
    ]


def _with_additions(run: RecordedRun, saved: Result) -> Result:
    """The saved result, with the rows, regions and warnings that were added to the recording after it."""
    known = {source.name for source in saved.sources}
    added = [source for source in run.sources if source.name not in known]
    warnings, unavailable = warnings_in(run, None), _unavailable(run)
    new_warnings = run.warnings.keys() - {warning.code for warning in saved.warnings}
    if not (added or run.added_regions or new_warnings or unavailable != saved.unavailable):
        return saved
    regions = {region["name"]: region for region in saved.json.get("regions", [])}
    for region in regions_in(run, None):
        name = region["name"]
        if name in regions and name not in run.added_regions:
            figures = [figure for figure in region["sources"] if figure["name"] not in known]
            region = regions[name] | {"sources": regions[name]["sources"] + figures}
        regions[name] = region
    sources = saved.json["sources"] + [_source_json(run, source, None) for source in added]
    fields = {"sources": sources, "unavailable": unavailable, "regions": list(regions.values())}
    return with_shares(Result.build(**saved.json | fields | ({"warnings": warnings} if warnings else {})))


def summarize(run: RecordedRun, span: Span | None) -> Result:
    saved, header = run.saved_result, run.header
    if saved and span is None:
        return _with_additions(run, saved)
    start, end = span or (run.start_ns, run.end_ns)
    if_any = {
        "range": span and {"from_ns": start - run.start_ns, "to_ns": end - run.start_ns},
        "ceiling": header.ceiling,
        "warnings": warnings_in(run, span),
        "events": events_in(run, (start, end)),
    }
    result = Result.build(
        command=header.command,
        exit_status=saved.exit_status if saved else None,
        duration_ns=end - start,
        device=header.device,
        sources=[_source_json(run, source, span) for source in run.sources],
        unavailable=_unavailable(run),
        regions=regions_in(run, span),
        **{name: value for name, value in if_any.items() if value},
    )
    # What was expected of one instance holds for any of them.
    asked = dict.fromkeys((one.region, one.expected_bytes) for one in (saved.expectations if saved else []))
    marked = {region.name for region in result.regions}
    if expected := [
        entry for name, size in asked if name in marked for entry in expectations_of(result, name, size)
    ]:
        result = Result.from_json(result.json | {"expectations": expected})
    return with_shares(result)
