"""A recording as a Perfetto trace: a counter track for each rate, and a slice for each region instance.

Times stay on BOOTTIME and there is no clock snapshot, so the file can be appended to a system trace of the
same boot.
"""

import itertools
import math
import random
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from perfetto.protos.perfetto.trace.perfetto_trace_pb2 import Trace, TracePacket, TrackEvent

from memtraffic.labels import SECOND, printable
from memtraffic.recording import Recording, Source, Span
from memtraffic.result import DIRECTIONS
from memtraffic.series import Series

BOOTTIME_CLOCK = 6


class Slice(NamedTuple):
    start: int
    end: float  # infinite if it never ended
    name: str
    instance: int


def lanes_of(slices: list[Slice]) -> list[list[Slice]]:
    """Slices on one track must nest, so those that only overlap go to further lanes."""
    lanes: list[tuple[list[Slice], list[float]]] = []
    for one in sorted(slices, key=lambda one: (one.start, -one.end)):
        for members, open_ends in lanes:
            while open_ends and open_ends[-1] <= one.start:
                open_ends.pop()
            if not open_ends or one.end <= open_ends[-1]:
                members.append(one)
                open_ends.append(one.end)
                break
        else:
            lanes.append(([one], [one.end]))
    return [members for members, _ in lanes]


def edges_of(lane: list[Slice]) -> Iterator[tuple[Slice, bool]]:
    """Each slice twice, in the order of time: as it begins (True) and as it ends."""
    stack: list[Slice] = []
    for one in lane:
        while stack and stack[-1].end <= one.start:
            yield stack.pop(), False
        stack.append(one)
        yield one, True
    yield from ((one, False) for one in reversed(stack) if one.end != math.inf)


class TraceWriter:
    """Fills one packet again and again, since a long recording has millions."""

    def __init__(self, recording: Recording, span: Span | None) -> None:
        self.recording, self.span = recording, span
        # Identifiers are shared with whatever trace this one is joined to.
        chance = random.Random(f"{recording.header.boot_id} {recording.start_ns} {span}")
        self.sequence = chance.randrange(2**24, 2**31)
        self.uuids = itertools.count(chance.randrange(2**62, 2**63))

    def _packet(self, **fields: object) -> tuple[Trace, TracePacket]:
        trace = Trace()
        return trace, trace.packet.add(trusted_packet_sequence_id=self.sequence, **fields)

    def _track(self, **fields: object) -> tuple[int, bytes]:
        uuid = next(self.uuids)
        trace, _ = self._packet(track_descriptor={"uuid": uuid, **fields})
        return uuid, trace.SerializeToString()

    def _event(self, time: int = 0, **fields: object) -> tuple[Trace, TracePacket]:
        return self._packet(timestamp=time, timestamp_clock_id=BOOTTIME_CLOCK, track_event=fields)

    def _rates(self, uuid: int, series: Series, direction: int) -> Iterator[bytes]:
        """A counter holds until its next point, so a rate stands at the start of its interval."""
        trace, packet = self._event(type=TrackEvent.TYPE_COUNTER, track_uuid=uuid)
        event, serialize = packet.track_event, trace.SerializeToString
        times = series.times
        intervals = zip(times, times[1:], series.differences(direction), strict=False)
        rates = ((start, moved * SECOND / (end - start)) for start, end, moved in intervals)
        previous = None
        for time, rate in itertools.chain(rates, [(times[-1], 0.0)]):
            if rate != previous or time == times[-1]:
                packet.timestamp = time
                event.double_counter_value = previous = rate
                yield serialize()

    def _notice(self, parent: int, name: str, text: str, span: Span, details: dict[str, str]) -> bytes:
        """Counters cannot say "unknown" or "estimated", so a slice beside them does."""
        uuid, track = self._track(name=name, parent_uuid=parent)
        annotations = [{"name": printable(k), "string_value": printable(v)} for k, v in details.items()]
        begin, _ = self._event(
            span[0],
            type=TrackEvent.TYPE_SLICE_BEGIN,
            track_uuid=uuid,
            name=text,
            debug_annotations=annotations,
        )
        end, _ = self._event(span[1], type=TrackEvent.TYPE_SLICE_END, track_uuid=uuid)
        return b"".join([track, begin.SerializeToString(), end.SerializeToString()])

    def _source(self, parent: int, source: Source) -> Iterator[bytes]:
        name = printable(source.name)
        span = self.span or (self.recording.start_ns, self.recording.end_ns)
        series = source.series().clipped(self.span) if source.has_rates else None
        quality = ", ".join(f"{d} {source.quality.of(d)}" for d in DIRECTIONS)
        details = {"point": source.point, "scope": source.scope, "method": source.method}
        details |= {note.code: note.text for note in source.notes}
        yield self._notice(parent, f"{name} quality", quality if series else "no rates", span, details)
        if series is None:
            return
        if self.recording.cut_short and series.times[-1] < span[1]:
            yield self._notice(parent, f"{name} gap", "no readings", (series.times[-1], span[1]), {})
        for direction in series.directions_to_draw():
            uuid, track = self._track(
                name=f"{name} {DIRECTIONS[direction]} (B/s)", parent_uuid=parent, counter={"unit_name": "B/s"}
            )
            yield track
            yield from self._rates(uuid, series, direction)

    def _slices_by_thread(self) -> dict[tuple[int, int], list[Slice]]:
        threads = defaultdict(list)
        for name, track in self.recording.regions.items():
            for i in track.within(self.span):
                threads[track.pids[i], track.tids[i]].append(Slice(track.starts[i], track.ends[i], name, i))
        for one in self.recording.unfinished_within(self.span):
            threads[one.pid, one.tid].append(Slice(one.t0, math.inf, one.name, -1))
        return threads

    def _lane(
        self, uuid: int, lane: list[Slice], columns: dict[str, list[Sequence[int | None]]]
    ) -> Iterator[bytes]:
        """A slice's bytes are annotations, which stay exact where a counter's double would not."""
        begin, begin_packet = self._event(type=TrackEvent.TYPE_SLICE_BEGIN, track_uuid=uuid)
        names = [
            {"name": printable(f"{s.name}_{d}_bytes")} for s in self.recording.sources for d in DIRECTIONS
        ]
        end, end_packet = self._event(
            type=TrackEvent.TYPE_SLICE_END, track_uuid=uuid, debug_annotations=names
        )
        annotations = list(end_packet.track_event.debug_annotations)
        for one, begins in edges_of(lane):
            if begins:
                begin_packet.timestamp = one.start
                begin_packet.track_event.name = printable(one.name)
                yield begin.SerializeToString()
                continue
            end_packet.timestamp = one.end
            for annotation, column in zip(annotations, columns[one.name], strict=True):
                if (moved := column[one.instance]) is None:
                    annotation.string_value = "n/a"
                else:
                    annotation.uint_value = moved
            yield end.SerializeToString()

    def _regions(self) -> Iterator[bytes]:
        columns = {
            name: [track.column(source, d) for source in self.recording.sources for d in range(3)]
            for name, track in self.recording.regions.items()
        }
        for (pid, tid), slices in self._slices_by_thread().items():
            thread, track = self._track(thread={"pid": pid, "tid": tid})
            for number, lane in enumerate(lanes_of(slices)):
                uuid = thread
                if number:
                    uuid, track = self._track(name=f"overlapping regions {number}", parent_uuid=thread)
                yield track
                yield from self._lane(uuid, lane, columns)

    def packets(self) -> Iterator[bytes]:
        group, track = self._track(name="memtraffic")
        yield track
        for source in self.recording.sources:
            yield from self._source(group, source)
        yield from self._regions()
