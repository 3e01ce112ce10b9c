"""Works out a region's figures from its instances."""

import functools
import operator
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import cast

from memtraffic.columns import Column, at_ranks, differences, sum_of
from memtraffic.doubts import DIRECTIONS, Doubts
from memtraffic.event_summary import region_events
from memtraffic.labels import time_label
from memtraffic.notes import FigureNote, doubts_from, instance_causes
from memtraffic.recorded_run import RecordedRun
from memtraffic.result import InstanceTime, Json, Region, Statistics, figure_json
from memtraffic.tracks import RegionTrack, Source, Span

_WORKED_OUT = {
    "interpolated",
    "region_too_short",
    "mixed_with_gaps",
    "read_failed",
    "never_finished",
    "instances_overlap",
}
_GAP_PARTS = 20  # instances follow each other closely if the gaps are under one part in so many of their time


def _covered(starts: Sequence[int], ends: Sequence[int]) -> int:
    """The length of the union of spans: all from first to last, less the gaps when none is open."""
    if not starts:
        return 0
    starts, ends = sorted(starts), sorted(ends)
    return ends[-1] - starts[0] - sum([gap for gap in map(operator.sub, starts[1:], ends) if gap > 0])


def _counted_once(origins: Sequence[int], amounts: Sequence[int]) -> int | None:
    """The bytes of instances that may overlap, from the stretch of the counter that each covers."""
    return _covered(origins, list(map(operator.add, origins, amounts))) if amounts else None


def _pick(column: Sequence[int | None], chosen: Sequence[int]) -> Sequence[int]:
    """The values at indices where they are known."""
    return cast(Sequence[int], column if len(chosen) == len(column) else [column[i] for i in chosen])


def _known_in(column: Column, chosen: Sequence[int]) -> Sequence[int]:
    return [i for i in chosen if column[i] is not None] if isinstance(column, list) else chosen


def _statistics(values: Sequence[int]) -> Statistics | None:
    """Percentiles are by nearest rank."""
    if not values:
        return None
    count = len(values)
    median, p95, most = at_ranks(values, [(count * percent + 99) // 100 - 1 for percent in (50, 95, 100)])
    return Statistics((sum_of(values) + count // 2) // count, median, p95, most)


def _lasting_notes(run: RecordedRun, name: str, source: Source) -> list[FigureNote]:
    """What is known of a region, but not of which instances: it holds for any of them."""
    track, saved = run.regions.get(name), run.saved_regions.get(name)
    placed = _WORKED_OUT.union(*set(track.notes[source.id].values())) if track else _WORKED_OUT
    figures = [figure for figure in saved.sources if figure.name == source.name] if saved else []
    notes = {note.code: note for figure in figures for note in figure.notes if note.code not in placed}
    notes |= {note.code: note for note in run.added_regions.get(name, [])}
    if lost := run.all_warnings().get("markers_lost"):
        notes.setdefault(lost.code, FigureNote(lost.code, lost.text))
    if saved and saved.count > len(track or ()):
        text = f"the file has {len(track or ())} of the run's {saved.count} instances"
        notes.setdefault("markers_lost", FigureNote("markers_lost", text))
    if source.late:
        notes["interpolated"] = source.note("interpolated")
    return list(notes.values())


def _standing_doubts(run: RecordedRun, source: Source) -> Doubts:
    """Where instances have no notes of their own, each has all of its source's."""
    return source.doubts_with([]) if run.header.instance_notes else source.doubts


def _fallen_note(source: Source, code: str) -> FigureNote:
    """Bytes in the wrong instance are no fault of the whole run, but they are of the region."""
    note = source.note(code)
    return replace(note, doubts=note.doubts | Doubts.everywhere(*note.instance_doubts))


class InstanceDoubts:
    """The doubts of each instance's bytes, for one region and one source."""

    def __init__(self, run: RecordedRun, name: str, source: Source) -> None:
        self._track, self._source = run.regions[name], source
        lasting = _lasting_notes(run, name, source)
        further = Doubts.everywhere(*(doubt for doubt, _ in instance_causes(lasting, shared_once=False)))
        self._shared = _standing_doubts(run, source) | doubts_from(lasting) | further
        self.of_kind = functools.cache(self._of_kind)
        noted = self._track.notes[source.id]
        self.codes = noted | {i: (*noted.get(i, ()), "instances_overlap") for i in self._track.overlapping()}
        """Of each instance that has doubts of its own."""
        self.vary = bool(self.codes or source.shortest_resolved_ns)

    def _of_kind(self, codes: tuple[str, ...], resolved: bool) -> Doubts:
        brevity = Doubts() if resolved else Doubts.everywhere("estimated")
        return self._shared | brevity | doubts_from(_fallen_note(self._source, code) for code in codes)

    def __getitem__(self, index: int) -> Doubts:
        track, source = self._track, self._source
        resolved = track.ends[index] - track.starts[index] >= source.shortest_resolved_ns
        return self.of_kind(self.codes.get(index, ()), resolved)


class _Chosen:
    """The instances of a region that lie in a span."""

    def __init__(self, run: RecordedRun, name: str, span: Span | None) -> None:
        self.run, self.name = run, name
        self.track = run.regions.get(name) or RegionTrack(len(run.sources))
        self.indices = self.track.within(span)
        starts, ends = (_pick(times, self.indices) for times in (self.track.starts, self.track.ends))
        lengths = differences(ends, starts)
        summed_ns = sum_of(lengths)
        in_order = bool(starts) and self.track.is_sequential()
        self.duration_ns = summed_ns if in_order else _covered(starts, ends)
        self.extent_ns = ends[-1] - starts[0] if in_order else max(ends, default=0) - min(starts, default=0)
        self.overlap = self.duration_ns < summed_ns
        statistics = _statistics(lengths)
        self.time = InstanceTime(*vars(statistics).values()) if statistics else InstanceTime()

    def _notes_of_shortness(self, source: Source, median_ns: int, evened_out: bool) -> Iterator[FigureNote]:
        """A slow source spreads its bytes evenly over time. The sum survives if the instances fill that."""
        too_short = median_ns < source.shortest_resolved_ns
        if too_short:
            lengths = time_label(median_ns), time_label(source.resolution_ns)
            text = "the median instance takes {}, and this source resolves only {}".format(*lengths)
            yield FigureNote("region_too_short", text)
        if too_short and not evened_out:
            yield FigureNote("few_samples", "so p95 and the worst are evened out")
        has_gaps = self.extent_ns - self.duration_ns > self.extent_ns // _GAP_PARTS
        is_brief = len(self.indices) == 1 or self.extent_ns < source.shortest_resolved_ns
        if (too_short or evened_out) and (has_gaps or is_brief):
            yield FigureNote(
                "mixed_with_gaps", "an instance gets the average rate around it, whatever it moved itself"
            )

    def _notes(self, source: Source, read_count: int) -> Iterator[FigureNote]:
        count, median_ns, noted = len(self.indices), self.time.median_ns, self.track.notes[source.id]
        if median_ns is None:
            yield FigureNote("never_finished", "no instance ended")
            return
        lasting = _lasting_notes(self.run, self.name, source)
        yield from lasting
        fallen = Counter(code for i in self.indices for code in noted.get(i, ())) if noted else Counter()
        for code in sorted(fallen.keys() - {note.code for note in lasting}):
            note = _fallen_note(source, code)
            # Every instance from a trace is interpolated, and such regions then share one note.
            share = (
                ""
                if code == "interpolated" and fallen[code] == count
                else f"in {fallen[code]} of {count} instances: "
            )
            yield FigureNote(code, share + note.text, note.doubts, passing=True)
        yield from self._notes_of_shortness(
            source, median_ns, any(note.code == "few_samples" for note in lasting)
        )
        if 0 < read_count < count and "read_failed" not in fallen:
            text = f"the source had no reading for {count - read_count} of {count} instances"
            yield FigureNote("read_failed", text)
        if self.overlap:
            yield FigureNote(
                "instances_overlap", "instances overlap, so the bytes of each include the others'"
            )

    def figure(self, source: Source) -> Json:
        moved: list[int | None] = []
        spreads, read_counts = [], []
        for direction in range(3):
            amounts = self.track.column(source, direction)
            read = _known_in(amounts, self.indices)
            each, placed = _pick(amounts, read), read
            spreads.append(_statistics(each))
            # Only instances that overlap in time share bytes: those of shared counters are scaled up, and
            # would seem to.
            if self.overlap:
                origins = self.track.origins[source.id].column(direction)
                placed = _known_in(origins, read)
                moved.append(_counted_once(_pick(origins, placed), _pick(amounts, placed)))
            else:
                moved.append(sum_of(each) if each else None)
            read_counts += [len(placed)] if placed else []
        notes = list(self._notes(source, min(read_counts, default=0)))
        figure = figure_json(moved, _standing_doubts(self.run, source) | doubts_from(notes))
        per_instance = {
            d: None if figure[f"{d}_bytes"] is None else spread
            for d, spread in zip(DIRECTIONS, spreads, strict=True)
        }
        total = per_instance["total"]
        percentiles = {f"{name}_bytes": total and getattr(total, name) for name in ("median", "p95", "max")}
        return {
            "name": source.name,
            **figure,
            **percentiles,
            "per_instance": per_instance,
            "percentile_error": 0,
            "notes": notes,
        }


def _region(chosen: _Chosen, unfinished: int, skipped: int) -> Json:
    run = chosen.run
    saved: Region | None = run.saved_regions.get(chosen.name)
    region = {
        "name": chosen.name,
        "count": len(chosen.indices),
        "unfinished": unfinished,
        "skipped": skipped,
        "duration_ns": chosen.duration_ns,
        "median_ns": chosen.time.median_ns,
        "read_cost_ns": None,
        "time": chosen.time,
        "sources": [chosen.figure(source) for source in run.sources],
    }
    if run.events and chosen.indices and not chosen.overlap:  # or what they share would count twice
        values = [chosen.track.events.get(index) for index in chosen.indices]
        region["events"] = region_events(run, values, chosen.duration_ns, saved.events if saved else [])
    return region


def regions_in(run: RecordedRun, span: Span | None) -> list[Json]:
    """Those that have any instance there, in the order of first use."""
    unfinished = Counter(one.name for one in run.unfinished_within(span))
    skipped = Counter(
        one.name for one in run.skipped if span is None or span[0] <= one.t0 <= one.t1 <= span[1]
    )
    names = dict.fromkeys([*run.saved_regions, *run.added_regions, *run.region_names()])
    candidates = (_Chosen(run, name, span) for name in names)
    return [
        _region(chosen, unfinished[chosen.name], skipped[chosen.name])
        for chosen in candidates
        if chosen.indices or unfinished[chosen.name] or skipped[chosen.name]
    ]
