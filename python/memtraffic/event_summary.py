"""Works out the counts of raw events. Gauges and derived values do not add up, and are left out."""

from bisect import bisect_left
from collections.abc import Sequence

from memtraffic.doubts import Doubt, ordered, quality_of
from memtraffic.recorded_run import RecordedRun
from memtraffic.result import Event
from memtraffic.tracks import EventTrack, Span


def _event(
    track: EventTrack, value: float | None, length_ns: int, saved: list[Event], flaws: dict[Doubt, str]
) -> Event:
    """Only the result at the end of a recording tells how well an event was counted."""
    place = track.name, track.source, track.cpus, track.tid
    whole = next((one for one in saved if (one.name, one.source, one.cpus, one.tid) == place), None)
    if whole is None:
        flaws = flaws | {"estimated": "the file does not say whether it was scaled"}
    elif whole.time_running_ns < whole.time_enabled_ns:
        flaws = flaws | {"estimated": "it shared its counter, and is scaled"}
    if value is None:
        flaws = {"unknown": "it has no readings in this time"}
    doubts = ordered([*flaws, *(whole.doubts if whole else ())])
    value = None if "unknown" in doubts else value
    is_plain_count = whole is not None and whole.count == whole.value
    return Event(
        name=track.name,
        source=track.source,
        cpus=track.cpus,
        tid=track.tid,
        count=round(value) if value is not None and is_plain_count else None,
        time_enabled_ns=length_ns,
        time_running_ns=length_ns,
        value=value,
        unit=track.unit,
        quality=quality_of(doubts),
        doubts=doubts,
        note="; ".join(filter(None, [*flaws.values(), whole.note if whole else None])) or None,
    )


def _total_at(track: EventTrack, time: int) -> tuple[float, bool]:
    """The running total, and whether it is exact there."""
    after = bisect_left(track.times, time)
    if track.times[after] == time or track.values[after - 1] == track.values[after]:
        return track.values[after], True
    (start, end), (first, last) = track.times[after - 1 : after + 1], track.values[after - 1 : after + 1]
    return first + (last - first) * (time - start) / (end - start), False


def events_in(run: RecordedRun, span: Span) -> list[Event]:
    events = []
    for track in (track for track in run.events if track.kind == "total"):
        value, end = None, min(span[1], track.times[-1])
        flaws: dict[Doubt, str] = {"low": "its readings end early"} if end < span[1] else {}
        if span[0] < end:
            (first, exact_first), (last, exact_last) = _total_at(track, span[0]), _total_at(track, end)
            value = max(last - first, 0)
            if not (exact_first and exact_last):
                flaws["estimated"] = "an edge of the range falls between two readings"
        saved = run.saved_result.events if run.saved_result else []
        events.append(_event(track, value, span[1] - span[0], saved, flaws))
    return events


def region_events(
    run: RecordedRun, instances: Sequence[list[float | None] | None], length_ns: int, saved: list[Event]
) -> list[Event]:
    """`instances` has each one's values, by event."""
    events = []
    for track in (track for track in run.events if track.kind == "total"):
        known = [value for values in instances if values and (value := values[track.id]) is not None]
        flaws: dict[Doubt, str] = {}
        if len(known) < len(instances) or "markers_lost" in run.all_warnings():
            flaws["low"] = "some instances have no reading of it"
        events.append(_event(track, sum(known) if known else None, length_ns, saved, flaws))
    return events
