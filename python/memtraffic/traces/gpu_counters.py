"""A GPU's bytes from its vendor's producer for Perfetto's data source `gpu.counters`."""

import math
from array import array
from collections.abc import Iterable
from itertools import accumulate
from statistics import median_low
from typing import NamedTuple, TypeAlias

from perfetto.protos.perfetto.trace.perfetto_trace_pb2 import GpuCounterDescriptor, GpuCounterEvent

from memtraffic.labels import SECOND
from memtraffic.recording import Span
from memtraffic.result import Direction, Unavailable
from memtraffic.traces import counters
from memtraffic.traces.clocks import BOOTTIME, Clocks, Sleep
from memtraffic.traces.trace import Remark, Row

DATA_SOURCE = "gpu.counters"
Spec: TypeAlias = GpuCounterDescriptor.GpuCounterSpec


class Meaning(NamedTuple):
    direction: Direction
    is_rate: bool


# Ids differ between drivers, so counters go by name.
MEANINGS = {
    # Adreno and Mali: developer.android.com/agi/sys-trace/memory-efficiency
    "read total (bytes/sec)": Meaning("read", True),
    "write total (bytes/sec)": Meaning("write", True),
    "output external read bytes": Meaning("read", False),
    "output external write bytes": Meaning("write", False),
    # PowerVR: PVRScope's names on a BXM-8-256
    "gpu memory read bytes per second": Meaning("read", True),
    "gpu memory write bytes per second": Meaning("write", True),
}
_BYTES_IN = {
    GpuCounterDescriptor.KILOBYTE: 10**3,
    GpuCounterDescriptor.MEGABYTE: 10**6,
    GpuCounterDescriptor.GIGABYTE: 10**9,
}
_FORWARDS = 2  # GpuCounterSpec.ValueDirection, which older releases of the protos lack
_LARGEST_VALUE = 1e15


def traffic_specs(specs: Iterable[Spec]) -> list[Spec]:
    """Those that give bytes, at most one for each direction."""
    named = ((MEANINGS.get(str(spec.name).strip().lower()), spec) for spec in specs)
    return list({meaning.direction: spec for meaning, spec in named if meaning}.values())


class _Samples:
    def __init__(self, spec: Spec) -> None:
        self.name: str = spec.name.strip()
        self.meaning = MEANINGS[self.name.lower()]
        self.scale = math.prod(_BYTES_IN.get(unit, 1) for unit in spec.numerator_units[:1])
        self.forwards = getattr(spec, "value_direction", 0) == _FORWARDS
        self.times, self.values = array("q"), array("d")

    def counter(self, times: Iterable[int], sleeps: list[Sleep]) -> counters.Counter:
        """A value is of the time since the previous sample, so the first is of a time that we do not know."""
        samples = sorted(dict(zip(times, self.values, strict=True)).items())
        ends = [time for time, _ in samples]
        amounts = [value * self.scale for _, value in (samples[:-1] if self.forwards else samples[1:])]
        if self.meaning.is_rate and amounts:
            lengths = counters.steps(ends)
            period_ns = median_low(lengths)
            for i, length in enumerate(lengths):
                is_late = length > counters.longest_usual_ns(period_ns)
                slept = is_late and any(s.after_ns < ends[i + 1] and s.before_ns > ends[i] for s in sleeps)
                amounts[i] *= (period_ns if slept else length) / SECOND
        return counters.Counter(self.meaning.direction, ends, list(accumulate(amounts, initial=0.0)))


class GpuCounters:
    def __init__(self) -> None:
        self.seen = self.lost = False
        self._gpu: int | None = None
        self._clock = BOOTTIME
        self._samples: dict[int, _Samples] = {}

    def add(self, event: GpuCounterEvent, time: int, clock: int) -> None:
        """Of several GPUs, the first that describes its traffic is followed."""
        self.seen = True
        if not self._samples:
            specs = traffic_specs(event.counter_descriptor.specs)
            self._samples, self._gpu = {spec.counter_id: _Samples(spec) for spec in specs}, event.gpu_id
        for counter in event.counters if event.gpu_id == self._gpu else ():
            if samples := self._samples.get(counter.counter_id):
                value = counter.double_value or counter.int_value
                is_sound = 0 <= value <= _LARGEST_VALUE
                self.lost |= not is_sound
                self._clock = clock
                samples.times.append(time)
                samples.values.append(value if is_sound else 0)

    def row(self, clocks: Clocks, sleeps: list[Sleep], span: Span) -> Row | Unavailable:
        every = list(self._samples.values())
        if not every:
            return Unavailable(DATA_SOURCE, "the trace describes no counter of the GPU's memory traffic")
        if not clocks.knows(self._clock):
            return Unavailable(DATA_SOURCE, f"the trace has no snapshot of their clock, {self._clock}")
        found = [one.counter(clocks.as_boot_time(self._clock, one.times), sleeps) for one in every]
        method = f"Perfetto's {DATA_SOURCE}: {', '.join(one.name for one in every)}"
        row = counters.row(found, span, "gpu", "gpu_bus", method)
        if row is None:
            return Unavailable(DATA_SOURCE, "the trace has no samples of them during the recording")
        if not any(counter.totals[-1] for counter in found):
            fix = "on an Adreno, turn the counter switch on with --unlock"
            return Unavailable(DATA_SOURCE, "every sample is 0, as when the driver has locked them", fix)
        has_rates = any(one.meaning.is_rate for one in every)
        if has_rates:
            row.remarks.append(Remark("from_rates", "the producer gives rates, which we multiply by time"))
        if self.lost:
            row.remarks.append(
                Remark("samples_missing", "some of the producer's samples were lost or unsound")
            )
        if sleeps and (has_rates or self._clock != BOOTTIME):
            row.remarks.append(Remark("clock_uncertain", "the device slept, and the samples do not say when"))
        return row
