"""Perfetto's ftrace bundles: their markers, their clock, and the times for which events were lost."""

from perfetto.protos.perfetto.trace.perfetto_trace_pb2 import FtraceEventBundle

from memtraffic.labels import SECOND
from memtraffic.recording import Span
from memtraffic.traces.atrace import Markers
from memtraffic.traces.gaps import FOREVER, Gaps

# The longest that Perfetto leaves a CPU's buffer unread by default (ftrace_controller.cc).
_DRAIN_NS = SECOND
# Two readings of one offset between clocks differ by less. Following them would reorder events.
_OFFSET_JITTER_NS = SECOND // 1000


class Ftrace:
    def __init__(self) -> None:
        self.markers = Markers()
        self.first_ns, self.last_ns = FOREVER, 0
        self.on_boot_clock = self.has_clock = True
        self.drain_ns = _DRAIN_NS
        self._offset_ns = 0
        self._last_of_cpu: dict[int, int] = {}
        self._lost: list[Span] = []
        self._dropped = False

    def packets_dropped(self) -> None:
        """Some bundles since the last one never reached the trace."""
        self._dropped = True

    def _follow_clock(self, bundle: FtraceEventBundle) -> None:
        self.on_boot_clock = False
        self.has_clock &= bundle.HasField("boot_timestamp")
        offset = bundle.boot_timestamp - bundle.ftrace_timestamp
        if not self._last_of_cpu or abs(offset - self._offset_ns) > _OFFSET_JITTER_NS:
            self._offset_ns = offset

    def add(self, bundle: FtraceEventBundle) -> None:
        if bundle.ftrace_clock:
            self._follow_clock(bundle)
        events, offset = bundle.event, self._offset_ns
        switches = bundle.compact_sched.switch_timestamp  # the first is absolute
        before = self._last_of_cpu.get(bundle.cpu)
        if before is None and bundle.previous_bundle_end_timestamp:  # a ring buffer has wrapped
            before = self._last_of_cpu[bundle.cpu] = bundle.previous_bundle_end_timestamp + offset
            self._lost.append((0, before))
        before = before or 0
        if events:
            first, last = events[0].timestamp + offset, events[-1].timestamp + offset
        elif switches:
            first = last = switches[0] + offset
        else:  # only the others tell how far the loss may reach
            first, last = self.last_ns + self.drain_ns, before
        if bundle.lost_events:
            self._lost.append((before, first))
        if bundle.error:
            self._lost.append((before, max(first, last) + self.drain_ns))
        if self._dropped:
            self._lost.append((self.last_ns - self.drain_ns, first + self.drain_ns))
            self._dropped = False
        if events or switches:
            self._last_of_cpu[bundle.cpu] = last
            self.first_ns, self.last_ns = min(self.first_ns, first), max(self.last_ns, last)
            self.markers.add(events, offset)

    def gaps(self, *, wrapped: bool, cut: bool) -> Gaps:
        """At the edge of a trace that has `wrapped` or is `cut`, some CPUs reach further than others."""
        start = [(0, self.first_ns + self.drain_ns)] if wrapped and self.last_ns else []
        end = [(self.last_ns - self.drain_ns, FOREVER)] if (cut or self._dropped) and self.last_ns else []
        return Gaps([*start, *self._lost, *end])
