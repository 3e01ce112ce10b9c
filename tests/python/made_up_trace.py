"""Perfetto traces laid out as the real service writes them. Times are ms from python.made_up.START."""

from perfetto.protos.perfetto.trace.perfetto_trace_pb2 import Trace
from python.made_up import MS, START

CLOCKS = {"monotonic": START - 900_000 * MS, "realtime": 1_800_000_000_000 * MS}  # at START
REALTIME, MONOTONIC, BOOTTIME = 1, 3, 6
FTRACE, GPU, PERF = 2, 3, 4  # sequences
APP = 70


def ns(ms):
    return START + round(ms * MS)


def section(name, begin, end, pid=APP, tid=None):
    return [(begin, tid or pid, f"B|{pid}|{name}\n"), (end, tid or pid, f"E|{pid}\n")]


def present(ms, surface="SurfaceView[game]#1(BLAST Consumer)1", pid=APP, tid=None):
    """Surface::queueBuffer, around BufferQueueProducer's, around the buffer's index."""
    names = ["queueBuffer", "queueBuffer", *([f"{surface}: {int(ms) % 3}"] if surface else [])]
    nested = (section(name, ms + i / 100, ms + 0.1 - i / 100, pid, tid) for i, name in enumerate(names))
    return [event for pair in nested for event in pair]


def presents(times, **options):
    return [event for ms in times for event in present(ms, **options)]


class Packets:
    def __init__(self, start=-10, **clocks):
        self.trace = Trace()
        self._sequences = set()
        self.snapshot(start, **clocks)
        self.packet(timestamp=ns(start)).service_event.tracing_started = True

    def packet(self, sequence=1, **fields):
        if sequence not in self._sequences:
            fields["previous_packet_dropped"] = 1
        self._sequences.add(sequence)
        return self.trace.packet.add(trusted_packet_sequence_id=sequence, **fields)

    def snapshot(self, ms, slept=0, booted_later=0):
        clocks = self.packet().clock_snapshot.clocks
        clocks.add(clock_id=BOOTTIME, timestamp=ns(ms))
        clocks.add(clock_id=MONOTONIC, timestamp=CLOCKS["monotonic"] + (ms - slept) * MS)
        clocks.add(clock_id=REALTIME, timestamp=CLOCKS["realtime"] + (ms + booted_later) * MS)
        return self

    def bundle(self, events, cpu=0, dropped=False, **fields):
        bundle = self.packet(FTRACE, **{"previous_packet_dropped": 1} if dropped else {}).ftrace_events
        bundle.MergeFrom(type(bundle)(cpu=cpu, **fields))
        for ms, tid, text in sorted(events):
            bundle.event.add(timestamp=ns(ms), pid=tid).print.buf = text
        return self

    def markers(self, events):
        """Spread over two CPUs, so that a section's end may come before its beginning."""
        events = sorted(events)
        return self.bundle(events[1::2], cpu=1).bundle(events[::2], cpu=0)

    def process(self, pid, name, parent=1):
        self.packet().process_tree.processes.add(pid=pid, ppid=parent, cmdline=[name])
        return self

    def gpu(self, names, samples, **spec):
        """`samples` are (ms, value of each counter)."""
        specs = self.packet(GPU).gpu_counter_event.counter_descriptor.specs
        specs.add(counter_id=1, name="GPU % Utilization")
        for number, name in enumerate(names, 40):
            specs.add(counter_id=number, name=name, **spec)
        for ms, *values in samples:
            counters = self.packet(GPU, timestamp=ns(ms)).gpu_counter_event.counters
            counters.add(counter_id=1, double_value=55.0)
            for number, value in enumerate(values, 40):
                counters.add(
                    counter_id=number, **{"int_value" if type(value) is int else "double_value": value}
                )
        return self

    def perf(self, codes, samples, sequence=PERF, clock=MONOTONIC):
        """`samples` are (ms, cpu, running count of each event)."""
        defaults = self.packet(sequence).trace_packet_defaults
        defaults.timestamp_clock_id = clock
        origin = START if clock == BOOTTIME else CLOCKS["monotonic"]
        defaults.perf_sample_defaults.timebase.counter = 1
        for code in codes:
            defaults.perf_sample_defaults.followers.add(raw_event={"type": 4, "config": code})
        for ms, cpu, *counts in samples:
            sample = {"cpu": cpu, "timebase_count": ns(ms), "follower_counts": counts}
            self.packet(sequence, timestamp=origin + round(ms * MS), perf_sample=sample)
        return self

    def bytes(self, stop=10_000):
        whole = Trace(packet=self.trace.packet)
        if stop is not None:
            whole.packet.add(timestamp=ns(stop)).service_event.tracing_disabled = True
        return whole.SerializeToString()
