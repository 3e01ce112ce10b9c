"""Reads a Perfetto trace."""

from typing import BinaryIO

from perfetto.protos.perfetto.trace.perfetto_trace_pb2 import TracePacket, TracePacketDefaults

from memtraffic.errors import MemtrafficError, UsageError
from memtraffic.labels import SECOND, time_label
from memtraffic.recording import Recording, Span
from memtraffic.result import Unavailable
from memtraffic.traces import frames
from memtraffic.traces.atrace import Sections
from memtraffic.traces.clocks import BOOTTIME, SAME_BOOT_NS, Clocks, Sleep
from memtraffic.traces.cpu_counters import CpuCounters
from memtraffic.traces.ftrace import Ftrace
from memtraffic.traces.gaps import Gaps
from memtraffic.traces.gpu_counters import GpuCounters
from memtraffic.traces.packets import packets
from memtraffic.traces.request import Processes, Request
from memtraffic.traces.trace import Remark, Trace

_UNCOVERED_NS = SECOND // 10  # less than this is not worth a warning


class _Contents:
    """What the packets hold, in the order of the file."""

    def __init__(self) -> None:
        self.clocks, self.processes = Clocks(), Processes()
        self.ftrace, self.gpu, self.cpu = Ftrace(), GpuCounters(), CpuCounters()
        self.started_ns: int | None = None
        self.stopped_ns: int | None = None
        self.wrapped = self.cut = False
        self.complaints: dict[str, None] = {}
        self._default_clocks: dict[int, int] = {}
        self._kinds: dict[int, str] = {}  # of the sequences that have carried markers or GPU samples

    def add(self, packet: TracePacket) -> None:
        sequence, kind = packet.trusted_packet_sequence_id, packet.WhichOneof("data")
        if packet.previous_packet_dropped:  # a sequence's first packet says so too
            self._note_drop(self._kinds.get(sequence))
        if packet.HasField("trace_packet_defaults"):
            self._take_defaults(sequence, packet.trace_packet_defaults)
        clock = packet.timestamp_clock_id or self._default_clocks.get(sequence) or BOOTTIME
        match kind:
            case "ftrace_events":
                self._kinds[sequence] = kind
                self.ftrace.add(packet.ftrace_events)
            case "gpu_counter_event":
                self._kinds[sequence] = kind
                self.gpu.add(packet.gpu_counter_event, packet.timestamp, clock)
            case "perf_sample":
                self.cpu.add(sequence, packet.perf_sample, packet.timestamp, clock)
            case "clock_snapshot":
                self.clocks.add({each.clock_id: each.timestamp for each in packet.clock_snapshot.clocks})
            case "process_tree":
                for process in packet.process_tree.processes:
                    self.processes.parents[process.pid] = process.ppid
                    if process.cmdline:
                        self.processes.names[process.pid] = str(process.cmdline[0])
            case "service_event" if packet.service_event.tracing_started:
                self.started_ns = self.started_ns or packet.timestamp
            case "service_event" if packet.service_event.tracing_disabled:
                self.stopped_ns = packet.timestamp
            case "trace_stats":
                self.wrapped |= any(each.chunks_overwritten for each in packet.trace_stats.buffer_stats)
                self.cut |= any(each.chunks_discarded for each in packet.trace_stats.buffer_stats)
            case "trace_config":
                sources = packet.trace_config.data_sources
                periods = (each.config.ftrace_config.drain_period_ms * 10**6 for each in sources)
                self.ftrace.drain_ns = max(periods, default=0) or self.ftrace.drain_ns
            case "ftrace_stats" if packet.ftrace_stats.atrace_errors:
                self.complaints[str(packet.ftrace_stats.atrace_errors).strip()] = None

    def _note_drop(self, kind: str | None) -> None:
        if kind == "ftrace_events":
            self.ftrace.packets_dropped()
        self.gpu.lost |= kind == "gpu_counter_event"

    def _take_defaults(self, sequence: int, defaults: TracePacketDefaults) -> None:
        self._default_clocks[sequence] = defaults.timestamp_clock_id
        if defaults.HasField("perf_sample_defaults"):
            self.cpu.describe(sequence, defaults.perf_sample_defaults)

    def covered(self) -> Span | None:
        """Older releases do not say when they started and stopped, and then the events must tell."""
        start, end = self.started_ns or self.ftrace.first_ns, self.stopped_ns or self.ftrace.last_ns
        return (start, end) if start <= end else None


def _load(stream: BinaryIO, name: str) -> _Contents:
    contents = _Contents()
    try:
        for packet in packets(stream, name):
            contents.add(packet)
    except EOFError:
        contents.cut = True
    contents.cut |= (
        contents.started_ns is not None and contents.stopped_ns is None
    )  # as when the file was full
    return contents


def _require_same_run(contents: _Contents, name: str, recording: Recording) -> None:
    apart = contents.clocks.boots_apart_ns(recording.header)
    if apart is not None and apart > SAME_BOOT_NS:
        raise MemtrafficError(
            f"{name} is of another boot or another device than the recording: they put the boot "
            f"{time_label(apart)} apart. Trace and record at the same time"
        )
    start, end = contents.covered() or (recording.start_ns, recording.end_ns)
    if end < recording.start_ns or start > recording.end_ns:
        when = (
            f"ended {time_label(recording.start_ns - end)} before the recording began"
            if end < recording.start_ns
            else f"began {time_label(start - recording.end_ns)} after the recording ended"
        )
        raise MemtrafficError(f"{name} {when}. Trace and record at the same time")


def _add_frames(trace: Trace, presents: frames.Presents, gaps: Gaps, request: Request) -> None:
    chosen = frames.matching(presents, request.surface) if request.surface else presents
    if instances := frames.frames(chosen, gaps):
        own = trace.regions.pop(frames.REGION, None)
        trace.regions = {frames.REGION: instances, **trace.regions}
        if own:
            trace.regions[f"{frames.REGION} (section)"] = own
    elif request.surface and not chosen:
        surfaces = frames.listing(presents) or "none"
        text = f"no surface's name holds '{request.surface}'; the app drew to {surfaces}"
        if not request.own:
            raise UsageError(text)
        trace.warnings.append(Remark("no_frames", text))
    elif request.own:
        text = "the trace has no whole frame of the app: it must be on the screen, and drawing"
        trace.warnings.append(Remark("no_frames", text))


def _add_doubts(trace: Trace, contents: _Contents, gaps: Gaps, sleeps: list[Sleep], span: Span) -> None:
    if lost_ns := gaps.length_within(span):
        text = f"the trace lost events, so the instances in {time_label(lost_ns)} of the run are left out"
        trace.doubt_regions(Remark("markers_lost", text))
        trace.warnings.append(Remark("trace_partial", text))
    start, end = contents.covered() or span
    if (outside_ns := max(start - span[0], 0) + max(span[1] - end, 0)) > _UNCOVERED_NS:
        text = f"the trace does not cover {time_label(outside_ns)} of the run, so its regions do not either"
        trace.warnings.append(Remark("trace_partial", text))
    if sleeps:
        slept = time_label(sum(sleep.length_ns for sleep in sleeps))
        trace.warnings.append(Remark("device_slept", f"the device slept for {slept}, which times include"))
    if sleeps and not contents.ftrace.on_boot_clock:
        text = "the device slept, and the trace's clock stood still meanwhile; trace on the boot clock"
        trace.doubt_regions(Remark("clock_uncertain", text))
    trace.warnings += [Remark("trace_partial", f"atrace said: {text}") for text in contents.complaints]


def read(stream: BinaryIO, name: str, recording: Recording, request: Request) -> Trace:
    contents, span = _load(stream, name), (recording.start_ns, recording.end_ns)
    if not contents.ftrace.has_clock:
        raise MemtrafficError(f"{name} has events on a clock that it does not relate to the boot clock")
    if not request.own:
        _require_same_run(contents, name, recording)
    trace, sleeps = Trace(), contents.clocks.sleeps(recording.header, span)
    rows = [contents.gpu.row(contents.clocks, sleeps, span)] if contents.gpu.seen else []
    if contents.cpu.seen and (recording.header.device.machine or "arm").startswith(("aarch64", "arm")):
        rows.append(contents.cpu.row(contents.clocks, sleeps, span, request.bus_widths))
    trace.rows = [row for row in rows if not isinstance(row, Unavailable)]
    trace.unavailable = [row for row in rows if isinstance(row, Unavailable)]

    processes = contents.processes
    processes.sections = contents.ftrace.markers.sections_by_pid()
    pids = processes.measured(recording, request)
    if not pids and not request.own and (processes.sections or not rows):
        raise processes.none_measured(name, recording, request)
    gaps = contents.ftrace.gaps(wrapped=contents.wrapped, cut=contents.cut)
    sections = Sections(contents.ftrace.markers, pids, span, gaps)
    trace.regions, trace.unfinished = dict(sections.regions), sections.unfinished
    _add_frames(trace, sections.presents, gaps, request)
    _add_doubts(trace, contents, gaps, sleeps, span)
    if not request.own and contents.clocks.boots_apart_ns(recording.header) is None:
        unchecked = Remark("clock_uncertain", "nothing shows that the trace is of the recording's boot")
        trace.doubt_regions(unchecked)
        for row in trace.rows:
            row.remarks.append(unchecked)
    return trace
