"""The whole system's CPU bytes from Perfetto's data source `linux.perf`, which samples groups of counters."""

from array import array
from collections import defaultdict
from statistics import median_low
from typing import NamedTuple

from perfetto.protos.perfetto.trace.perfetto_trace_pb2 import PerfSample, PerfSampleDefaults

from memtraffic.labels import cpu_list
from memtraffic.recording import Span
from memtraffic.result import Direction, Unavailable
from memtraffic.traces import counters
from memtraffic.traces.clocks import BOOTTIME, Clocks, Sleep
from memtraffic.traces.request import BusWidth
from memtraffic.traces.trace import Remark, Row

DATA_SOURCE = "linux.perf"
PERF_TYPE_RAW = 4
_COUNT_USER, _COUNT_KERNEL = 1, 2  # PerfEvents.EventModifier


class Event(NamedTuple):
    name: str
    code: int
    direction: Direction


# The Arm ARM's common events, best first, under the words that `doctor --json` has for them.
EVENT_SETS = {
    "bus reads, bus writes": (Event("BUS_ACCESS_RD", 0x60, "read"), Event("BUS_ACCESS_WR", 0x61, "write")),
    "bus, both ways together": (Event("BUS_ACCESS", 0x19, "total"),),
    "L2 refills, L2 write-backs": (
        Event("L2D_CACHE_REFILL", 0x17, "read"),
        Event("L2D_CACHE_WB", 0x18, "write"),
    ),
}
_WRITE_REMARKS = {
    "BUS_ACCESS_WR": Remark(
        "clean_evictions", "cores may count clean evictions as writes", ("write", "total")
    ),
    "BUS_ACCESS": Remark("clean_evictions", "cores may count clean evictions as writes", ("write", "total")),
    "L2D_CACHE_WB": Remark("streaming_writes", "writes that bypass the cache are missed", ("write", "total")),
}


class _Group:
    """The samples of one data source. `places` are its events' positions among a sample's counts."""

    def __init__(self, defaults: PerfSampleDefaults) -> None:
        members = [defaults.timebase, *defaults.followers]
        raw = {
            member.raw_event.config: place
            for place, member in enumerate(members)
            if member.raw_event.type >= PERF_TYPE_RAW
        }
        whole = (events for events in EVENT_SETS.values() if all(event.code in raw for event in events))
        self.events = next(whole, ())
        self.places = [raw[event.code] for event in self.events]
        modes = [getattr(members[place], "modifiers", ()) for place in self.places]
        self.user_only = any(_COUNT_USER in mode and _COUNT_KERNEL not in mode for mode in modes)
        if any(mode and _COUNT_USER not in mode for mode in modes):
            self.events, self.places = (), []
        self.clock = BOOTTIME
        self.samples: dict[int, array[int]] = defaultdict(lambda: array("Q"))  # by CPU: time, counts, ...


class CpuCounters:
    def __init__(self) -> None:
        self._groups: dict[int, _Group] = {}

    @property
    def seen(self) -> bool:
        return bool(self._groups)

    def describe(self, sequence: int, defaults: PerfSampleDefaults) -> None:
        """A sequence may repeat its defaults."""
        if sequence not in self._groups:
            self._groups[sequence] = _Group(defaults)

    def add(self, sequence: int, sample: PerfSample, time: int, clock: int) -> None:
        """Counts are running totals, so a lost sample costs no bytes."""
        group = self._groups.get(sequence)
        counts = [sample.timebase_count, *sample.follower_counts]
        if group and group.events and sample.HasField("timebase_count") and len(counts) > max(group.places):
            group.clock = clock
            group.samples[sample.cpu].fromlist([time, *(counts[place] for place in group.places)])

    def row(
        self, clocks: Clocks, sleeps: list[Sleep], span: Span, widths: list[BusWidth]
    ) -> Row | Unavailable:
        groups = {cpu: g for g in self._groups.values() if clocks.knows(g.clock) for cpu in g.samples}
        if not groups:
            fix = "trace the raw events 0x60 and 0x61 as followers, which needs Android 15"
            return Unavailable(DATA_SOURCE, "the trace has no samples of the CPU's bus events", fix)
        # A release that does not know target_cpu gives every CPU the events of every cluster.
        if mixed := {
            cpu for g in self._groups.values() for cpu in g.samples if g.events != groups.get(cpu, g).events
        }:
            reason = f"CPUs {cpu_list(sorted(mixed))} have two sets of events, whose counts differ in bytes"
            return Unavailable(DATA_SOURCE, reason)
        width_of = {cpu: w for w in widths for cpu in (w.cpus or groups)}
        if unknown := sorted(groups.keys() - width_of.keys()):
            reason = f"a trace does not say how many bytes a count is on CPUs {cpu_list(unknown)}"
            return Unavailable(DATA_SOURCE, reason, "give --bus-width, as 'memtraffic doctor' shows it")
        of_cpu = {cpu: _counters(groups[cpu], cpu, width_of[cpu].bytes, clocks) for cpu in sorted(groups)}
        found = [counter for each in of_cpu.values() for counter in each]
        row = counters.row(found, span, "cpu", "core_bus", _method(groups, width_of))
        if row is None or not any(counter.totals[-1] > counter.totals[0] for counter in found):
            return Unavailable(DATA_SOURCE, "its counters never moved during the recording")
        events = dict.fromkeys(event.name for group in groups.values() for event in group.events)
        row.remarks += dict.fromkeys(_WRITE_REMARKS[name] for name in events if name in _WRITE_REMARKS)
        expected = {*width_of, *range(max(groups))}
        if idle := sorted(cpu for cpu in expected if _paused(of_cpu.get(cpu, []), span, sleeps)):
            text = f"CPUs {cpu_list(idle)} were not counted all the time: offline, or their counters in use"
            row.remarks.append(Remark("samples_missing", text))
        if any(width_of[cpu].guessed for cpu in groups):
            row.remarks.append(Remark("width_guessed", "the bytes of a count are a guess on this core"))
        if any(group.user_only for group in groups.values()):
            row.remarks.append(Remark("user_mode_only", "the trace counted user mode only"))
        if sleeps and any(group.clock != BOOTTIME for group in groups.values()):
            row.remarks.append(Remark("clock_uncertain", "the device slept, and the samples do not say when"))
        return row


def _counters(group: _Group, cpu: int, width: float, clocks: Clocks) -> list[counters.Counter]:
    stride, packed = 1 + len(group.events), group.samples[cpu]
    times = clocks.as_boot_time(group.clock, packed[::stride])
    order = [i for _, i in sorted(dict(zip(times, range(len(times)), strict=True)).items())]
    ordered = array("q", (times[i] for i in order))
    return [
        counters.Counter(
            event.direction, ordered, array("d", (packed[i * stride + k] * width for i in order))
        )
        for k, event in enumerate(group.events, 1)
    ]


def _paused(found: list[counters.Counter], span: Span, sleeps: list[Sleep]) -> bool:
    """A group that is off the counters gives no samples, and that is the only sign of it."""
    if not found or len(found[0].times) < 2 or found[0].totals[-1] == found[0].totals[0]:
        return True
    times = found[0].times
    lengths = counters.steps(times)
    longest = counters.longest_usual_ns(median_low(lengths))
    late = (n for t, n in zip(times, lengths, strict=False) if n > longest and span[0] - n < t < span[1])
    return sum(late) > longest + sum(sleep.length_ns for sleep in sleeps)


def _method(groups: dict[int, _Group], width_of: dict[int, BusWidth]) -> str:
    cpus = defaultdict(list)
    for cpu in sorted(groups):
        width = width_of[cpu]
        terms = ", ".join(f"{event.name} x {width.bytes:g} B" for event in groups[cpu].events)
        cpus[f"{terms} ({width.origin})"].append(cpu)
    return f"Perfetto's {DATA_SOURCE}: " + "; ".join(f"{how} on {cpu_list(on)}" for how, on in cpus.items())
