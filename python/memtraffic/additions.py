"""Adds rows, regions and warnings from elsewhere, such as a trace, to a recording that is loaded.

An instance's bytes come from the readings around its ends, and are estimated. A source that could not be
added goes into `recording.header.unavailable`.
"""

import dataclasses
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice, repeat, takewhile
from operator import sub
from typing import NamedTuple

import msgspec

from memtraffic.columns import Triples, columns_of
from memtraffic.doubts import DIRECTIONS, Doubt, Doubts, ordered
from memtraffic.errors import MemtrafficError
from memtraffic.files import lines_of
from memtraffic.lines import BulkLine, RegionLine, Skipped, SourceLine, Triple
from memtraffic.notes import FigureNote, RunWarning, doubts_from
from memtraffic.recording import Recording
from memtraffic.result import Json, Result
from memtraffic.series import Series
from memtraffic.tracks import RegionTrack, Source

_BATCH = 500
_BODY_TYPES = ("sample", "region", "skipped", "unfinished", "warning", "end")
_INTERPOLATED = ("interpolated",)


class _Estimates(NamedTuple):
    """One source's share of some instances."""

    origins: list[Triple | None]
    moved: list[Triple | None]
    codes: list[tuple[str, ...]]


def _estimate(source: Source, series: Series, starts: Sequence[int], ends: Sequence[int]) -> _Estimates:
    """A column at a time, since a trace has millions of instances."""
    count = len(starts)
    estimates = _Estimates([None] * count, [None] * count, [()] * count)
    if not source.has_rates or not any(series.totals):
        return estimates
    first, last = series.times[0], series.times[-1]
    inside = [i for i in range(count) if first <= starts[i] and ends[i] <= last and first < last]
    before, after = (series.totals_at([times[i] for i in inside]) for times in (starts, ends))
    origins = zip(*(column or repeat(None) for column in before), strict=False)
    moved = zip(
        *(map(sub, b, a) if a else repeat(None) for a, b in zip(before, after, strict=True)), strict=False
    )
    has_incidents = source.incidents_in((first, last))
    for i, origin, amounts in zip(inside, origins, moved, strict=False):
        incidents = has_incidents and source.incidents_in(series.readings_around((starts[i], ends[i])))
        estimates.origins[i], estimates.moved[i], estimates.codes[i] = (
            origin,
            amounts,
            _INTERPOLATED + incidents,
        )
    return estimates


def add_source(
    recording: Recording,
    line: SourceLine,
    times: Sequence[int],
    totals: Sequence[Triple],
    notes: Sequence[FigureNote] = (),
) -> Source:
    """A row from running totals, which count from the first of its rising `times`. `line.id` is ignored.

    What lies outside the recording is left out, and a row that does not cover it is a lower bound.
    """
    if any(source.name == line.name for source in recording.sources):
        raise MemtrafficError(f"the recording already has a row named {line.name}")
    source = Source(dataclasses.replace(line, id=len(recording.sources)), times[0])
    source.notes = list(notes)
    source.doubts = doubts_from(notes) | Doubts.each(
        lambda direction: ["unknown"] if totals[-1][DIRECTIONS.index(direction)] is None else []
    )
    source.extend(list(times), columns_of([totals], 1)[0])
    inside = source.series().clipped((recording.start_ns, recording.end_ns))
    del source.times[:]
    source.times.extend(inside.times if inside else [recording.start_ns])
    source.totals = Triples()
    columns = [
        [total - column[0] for total in column] if column else [None] * len(source.times)
        for column in (inside.totals if inside else [[], [], []])
    ]
    source.totals.extend([(0, 0, 0), *list(zip(*columns, strict=True))[1:]])
    recording.sources.append(source)
    series = source.series()
    for track in recording.regions.values():
        estimates = _estimate(source, series, track.starts, track.ends)
        track.origins.append(Triples())
        track.origins[-1].extend(estimates.origins)
        track.bytes.append(Triples())
        track.bytes[-1].extend(estimates.moved)
        track.notes.append({index: codes for index, codes in enumerate(estimates.codes) if codes})
    return source


def add_instances(
    recording: Recording,
    name: str,
    instances: Iterable[tuple[int, int, int, int]],
    notes: Iterable[FigureNote] = (),
    skip: int = 0,
) -> None:
    """Each is (pid, tid, start, end). The first `skip` are warm-up, and `notes` hold for the whole region."""
    instances = iter(instances)
    recording.skipped += [Skipped(name, *one) for one in islice(instances, skip)]
    recording.added_regions.setdefault(name, []).extend(notes)
    series = [source.series() for source in recording.sources]
    while batch := list(islice(instances, _BATCH)):
        _, _, starts, ends = zip(*batch, strict=True)
        shares = [_estimate(*pair, starts, ends) for pair in zip(recording.sources, series, strict=True)]
        lines: list[BulkLine] = [
            RegionLine(
                name,
                *instance,
                [share.origins[i] for share in shares],
                [share.moved[i] for share in shares],
                [list(share.codes[i]) for share in shares],
            )
            for i, instance in enumerate(batch)
        ]
        recording.extend(lines)


def add_warning(recording: Recording, code: str, text: str, doubts: Iterable[Doubt] = ()) -> None:
    recording.warnings[code] = RunWarning(code, text, ordered(doubts))


def _triples(triples: Triples) -> Iterator[Triple | None]:
    rows = zip(*map(triples.column, range(3)), strict=True)
    return (None if row == (None, None, None) else (row[0], row[1], row[2]) for row in rows)


def _region_lines(name: str, track: RegionTrack) -> Iterator[RegionLine]:
    origins, moved = [*map(_triples, track.origins)], [*map(_triples, track.bytes)]
    for i, place in enumerate(zip(track.pids, track.tids, track.starts, track.ends, strict=True)):
        notes = [list(noted.get(i, ())) for noted in track.notes]
        figures = [next(each) for each in origins], [next(each) for each in moved]
        yield RegionLine(name, *place, *figures, notes if any(notes) else None, track.events.get(i))


def _source_lines(recording: Recording, source: Source) -> Iterator[Json]:
    fields = {field.name: getattr(source, field.name) for field in dataclasses.fields(SourceLine)}
    yield {"type": "source", **fields}
    doubts, notes = source.doubts, source.notes
    if source.times[0] > recording.start_ns:
        notes = [*notes, FigureNote("no_readings", "its readings begin after the run does")]
        doubts |= notes[-1].doubts
    described = {"quality": doubts.qualities, "doubts": doubts, "notes": notes}
    yield {"type": "quality", "t": recording.end_ns, "source": source.id, **described}


def _samples(recording: Recording, source: Source) -> Iterator[Json]:
    for time, totals in zip(source.times, _triples(source.totals), strict=True):
        yield {
            "type": "sample",
            "t": time,
            "v": [totals if one is source else None for one in recording.sources],
        }


def _lines(recording: Recording, result: Result | None) -> Iterator[object]:
    """Region lines are written anew, since each has an entry for every source."""
    assert recording.path
    original = lines_of(recording.path)
    opening = list(takewhile(lambda line: line.get("type") not in _BODY_TYPES, lines_of(recording.path)))
    added = recording.sources[sum(line["type"] == "source" for line in opening) :]
    yield from islice(original, len(opening))
    for source in added:
        yield from _source_lines(recording, source)
    end = None
    for line in original:
        if line.get("type") == "sample":
            yield line | {"v": line["v"] + [None] * len(added)}
        elif line.get("type") == "end":
            end = line
        elif line.get("type") not in _BODY_TYPES:
            yield line
    for source in added:
        yield from _samples(recording, source)
    for name, track in recording.regions.items():
        yield from _region_lines(name, track)
    yield from ({"type": "skipped", **vars(one)} for one in recording.skipped)
    yield from ({"type": "unfinished", **vars(one)} for one in recording.unfinished)
    yield from (
        {"type": "warning", "t": recording.end_ns, **vars(one)} for one in recording.warnings.values()
    )
    if end:
        yield end | {"result": (result or recording.result()).json}


def file_lines(recording: Recording, result: Result | None = None) -> Iterator[bytes]:
    """The recording's file again, with what was added. It ends with `result`, if that is given."""
    return (msgspec.json.encode(line) + b"\n" for line in _lines(recording, result))
