"""A recording as a Perfetto trace: a counter track for each rate, and a slice for each region instance.

Times stay on BOOTTIME and there is no clock snapshot, so the file can be appended to a system trace of the
same boot.
"""

import functools
import itertools
import math
import operator
import random
from collections import defaultdict
from collections.abc import Callable, Iterator
from typing import NamedTuple

from perfetto.protos.perfetto.trace.perfetto_trace_pb2 import Trace, TracePacket, TrackEvent

from memtraffic.columns import Column
from memtraffic.doubts import Doubts
from memtraffic.labels import event_place, printable
from memtraffic.recording import Recording
from memtraffic.region_summary import InstanceDoubts
from memtraffic.report.packet_rows import copies, double, varint
from memtraffic.result import DIRECTIONS
from memtraffic.series import Series
from memtraffic.summary import ends_early
from memtraffic.tracks import EventTrack, Incidents, Source, Span

BOOTTIME_CLOCK = 6
PACKETS_AT_ONCE = 4000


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


@functools.cache
def _qualities(doubts: Doubts) -> str:
    return ", ".join(f"{direction} {doubts.qualities.of(direction)}" for direction in DIRECTIONS)


class TraceWriter:
    def __init__(self, recording: Recording, span: Span | None) -> None:
        self.recording, self.span = recording, span
        self.flaws_of = functools.cache(self._flaws_of)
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
        for first in range(0, len(series.times) - 1, PACKETS_AT_ONCE):
            part = slice(first, first + PACKETS_AT_ONCE + 1)
            times, totals = list(series.times[part]), list(series.totals[direction][part])
            amounts, lengths = map(operator.sub, totals[1:], totals), map(operator.sub, times[1:], times)
            rates = list(map(operator.truediv, map(operator.mul, amounts, itertools.repeat(1e9)), lengths))
            changed = [True, *map(operator.ne, rates[1:], rates)]
            fields = [
                varint(packet, "timestamp", list(itertools.compress(times, changed))),
                double(packet.track_event, "double_counter_value", list(itertools.compress(rates, changed))),
            ]
            yield copies(trace.SerializeToString, fields)
        packet.timestamp, packet.track_event.double_counter_value = series.times[-1], 0
        yield trace.SerializeToString()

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
        codes = source.incidents_in(span)
        quality = _qualities(source.doubts_with(codes))
        details = {"point": source.point, "scope": source.scope, "method": source.method}
        details |= {note.code: note.text for note in source.notes_with(codes)}
        yield self._notice(parent, f"{name} quality", quality if series else "no rates", span, details)
        if series is None:
            return
        for code, incidents in source.incidents.items():
            yield from self._incidents(parent, source, code, incidents, span)
        if series.times[-1] < span[1] and ends_early(self.recording, source, source.series()):
            yield self._notice(parent, f"{name} gap", "no readings", (series.times[-1], span[1]), {})
        for direction in series.directions_to_draw():
            uuid, track = self._track(
                name=f"{name} {DIRECTIONS[direction]} (B/s)", parent_uuid=parent, counter={"unit_name": "B/s"}
            )
            yield track
            yield from self._rates(uuid, series, direction)

    def _incidents(
        self, parent: int, source: Source, code: str, incidents: Incidents, span: Span
    ) -> Iterator[bytes]:
        if not incidents.overlap(span):
            return
        uuid, track = self._track(name=printable(f"{source.name} {code}"), parent_uuid=parent)
        yield track
        reached, text = span[0], printable(source.note(code).text)
        for first, last in sorted(incidents.spans):
            start, end = max(first, reached), min(last, span[1])  # slices on one track may not overlap
            if start < end:
                yield self._event(start, type=TrackEvent.TYPE_SLICE_BEGIN, track_uuid=uuid, name=text)[
                    0
                ].SerializeToString()
                yield self._event(end, type=TrackEvent.TYPE_SLICE_END, track_uuid=uuid)[0].SerializeToString()
                reached = end

    def _raw_event(self, parent: int, event: EventTrack) -> Iterator[bytes]:
        """A total is drawn as its rate. A counter cannot say "unknown", so it keeps its last value then."""
        start, end = self.span or (self.recording.start_ns, self.recording.end_ns)
        steps = zip(event.times, event.times[1:], event.levels(), strict=False)
        points = [
            (max(t0, start), level)
            for t0, t1, level in steps
            if t0 < end and t1 > start and not math.isnan(level)
        ]
        if not points:
            return
        if event.kind == "total":
            points.append((min(event.times[-1], end), 0))
        unit = printable((event.unit or "") + "/s" * (event.kind == "total"))
        name = printable(
            f"{event.name} on {event_place(event.source, event.cpus, event.tid)}"
        ) + f" ({unit})" * bool(unit)
        uuid, track = self._track(name=name, parent_uuid=parent, counter={"unit_name": unit})
        trace, packet = self._event(type=TrackEvent.TYPE_COUNTER, track_uuid=uuid)
        times, levels = zip(*points, strict=True)
        fields = [
            varint(packet, "timestamp", times),
            double(packet.track_event, "double_counter_value", levels),
        ]
        yield track + copies(trace.SerializeToString, fields)

    def _slices_by_thread(self) -> dict[tuple[int, int], list[Slice]]:
        threads = defaultdict(list)
        for name, track in self.recording.regions.items():
            for i in track.within(self.span):
                threads[track.pids[i], track.tids[i]].append(Slice(track.starts[i], track.ends[i], name, i))
        for one in self.recording.unfinished_within(self.span):
            threads[one.pid, one.tid].append(Slice(one.t0, math.inf, one.name, -1))
        return threads

    def _ends(self, uuid: int, rows: list[list[int | None]]) -> list[bytes]:
        """The ends of slices, each from its time and its figures, of which all lack the same ones.

        A slice's bytes are annotations, which stay exact where a counter's double would not.
        """
        trace, packet = self._event(type=TrackEvent.TYPE_SLICE_END, track_uuid=uuid)
        times, *figures = zip(*rows, strict=True)
        fields = [varint(packet, "timestamp", times)]
        for (source, direction), moved in zip(
            itertools.product(self.recording.sources, DIRECTIONS), figures, strict=True
        ):
            annotation = packet.track_event.debug_annotations.add(
                name=printable(f"{source.name}_{direction}_bytes")
            )
            if moved[0] is None:
                annotation.string_value = "n/a"
            else:
                fields.append(varint(annotation, "uint_value", moved))
        joined = copies(trace.SerializeToString, fields)
        size = len(joined) // len(rows)
        return [joined[at : at + size] for at in range(0, len(joined), size)]

    def _flaws_of(self, name: str) -> Callable[[int], list[tuple[str, str]]]:
        """Gives the qualities of an instance's bytes, where they are not those of their source."""
        each = [(one, InstanceDoubts(self.recording, name, one)) for one in self.recording.sources]

        def flaws(index: int) -> list[tuple[str, str]]:
            unlike = ((source, doubts[index]) for source, doubts in each if doubts[index] != source.doubts)
            return [(printable(f"{source.name}_quality"), _qualities(doubts)) for source, doubts in unlike]

        if any(doubts.vary for _, doubts in each):
            return flaws
        of_all = flaws(0)
        return lambda _: of_all

    def _lane(self, uuid: int, lane: list[Slice], columns: dict[str, list[Column]]) -> Iterator[bytes]:
        """Edges at the same time are told apart by their order, so the ends go back to their places."""
        trace, begin = self._event(type=TrackEvent.TYPE_SLICE_BEGIN, track_uuid=uuid)
        event, shown = begin.track_event, functools.cache(printable)
        edges = edges_of(lane)
        annotated: list[tuple[str, str]] = []
        while block := list(itertools.islice(edges, PACKETS_AT_ONCE)):
            packets = [b""] * len(block)
            ends: dict[tuple[bool, ...], dict[int, list[int | None]]] = defaultdict(dict)
            for place, ((start, end, name, instance), begins) in enumerate(block):
                if begins:
                    begin.timestamp, event.name = start, shown(name)
                    if (flaws := self.flaws_of(name)(instance) if instance >= 0 else []) != annotated:
                        del event.debug_annotations[:]
                        for label, words in (annotated := flaws):
                            event.debug_annotations.add(name=label, string_value=words)
                    packets[place] = trace.SerializeToString()
                    continue
                row = [int(end), *[column[instance] for column in columns[name]]]
                ends[tuple(value is None for value in row) if None in row else ()][place] = row
            for alike in ends.values():
                for place, packet in zip(alike, self._ends(uuid, list(alike.values())), strict=True):
                    packets[place] = packet
            yield b"".join(packets)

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
        for event in self.recording.events:
            yield from self._raw_event(group, event)
        yield from self._regions()
