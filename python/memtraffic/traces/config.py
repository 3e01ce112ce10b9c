"""What we ask Perfetto on the phone to trace."""

import re
from collections import defaultdict
from collections.abc import Iterable

from perfetto.protos.perfetto.trace.perfetto_trace_pb2 import (
    DataSourceConfig,
    DataSourceDescriptor,
    PerfEvents,
    TraceConfig,
    TracingServiceState,
)

from memtraffic.labels import SECOND
from memtraffic.result import Json
from memtraffic.traces import cpu_counters, gpu_counters
from memtraffic.traces.request import BusWidth

MAX_TRACE_BYTES = 4 * 10**9
_MS = SECOND // 1000
_BUFFER_KB = 64 * 1024
# Perfetto ends by itself this long after a run should have, in case nothing is left to stop it.
_SPARE_NS, _LONGEST_NS = 600 * SECOND, 24 * 3600 * SECOND
# atrace splits its list at commas, takes * for all, and fails whole on a name that fits in no property.
_ATRACE_APP = re.compile(r"[\w.:/-]{1,91}", re.ASCII)
_MOST_CPU_SAMPLES_A_SECOND = 250  # each one wakes every CPU


def sections(process_names: Iterable[str], duration_ns: int | None, *, children: bool) -> TraceConfig:
    """The category gfx has every app's presents. An app's own sections need its processes' names."""
    config = TraceConfig(write_into_file=True, file_write_period_ms=1000, max_file_size_bytes=MAX_TRACE_BYTES)
    config.duration_ms = min((duration_ns or _LONGEST_NS) + _SPARE_NS, _LONGEST_NS) // _MS
    config.flush_period_ms = 5000
    config.buffers.add(size_kb=_BUFFER_KB)
    ftrace = _add(config, "linux.ftrace").ftrace_config
    ftrace.ftrace_events.append("ftrace/print")
    ftrace.atrace_categories.append("gfx")
    ftrace.drain_period_ms = 250
    ftrace.atrace_apps.extend(name for name in dict.fromkeys(process_names) if _ATRACE_APP.fullmatch(name))
    if children:
        ftrace.ftrace_events.append("task/task_newtask")
        _add(config, "linux.process_stats")
    return config


def _add(config: TraceConfig, name: str) -> DataSourceConfig:
    source = config.data_sources.add().config
    source.name = name
    return source


def gpu_sources(state: TracingServiceState) -> list[DataSourceDescriptor]:
    """Those that are named gpu.counters, or gpu.counters.VENDOR."""
    descriptors = (source.ds_descriptor for source in state.data_sources)
    return [each for each in descriptors if f"{each.name}.".startswith(f"{gpu_counters.DATA_SOURCE}.")]


def add_gpu_counters(config: TraceConfig, state: TracingServiceState, interval_ns: int) -> bool:
    """False if no producer offers counters of memory traffic."""
    for descriptor in gpu_sources(state):
        offered = descriptor.gpu_counter_descriptor
        if specs := gpu_counters.traffic_specs(offered.specs):
            wanted = _add(config, descriptor.name).gpu_counter_config
            period_ns = max(interval_ns, offered.min_sampling_period_ns)
            wanted.counter_period_ns = min(period_ns, offered.max_sampling_period_ns or period_ns)
            wanted.counter_ids.extend(spec.counter_id for spec in specs)
            return True
    return False


def add_cpu_counters(config: TraceConfig, clusters: list[Json], interval_ns: int) -> list[BusWidth]:
    """Takes the clusters of `doctor --json`. Adds nothing unless each has events and a width."""
    if not all(each["events"] in cpu_counters.EVENT_SETS and each["bytes_per_count"] for each in clusters):
        return []
    cpus_of: dict[str, list[int]] = defaultdict(list)
    for cluster in clusters:
        cpus_of[cluster["events"]] += cluster["cpus"]
    for events, cpus in cpus_of.items():
        group = _add(config, cpu_counters.DATA_SOURCE).perf_event_config
        group.timebase.counter = PerfEvents.SW_CPU_CLOCK
        group.timebase.frequency = max(1, min(SECOND // interval_ns, _MOST_CPU_SAMPLES_A_SECOND))
        group.timebase.timestamp_clock = PerfEvents.PERF_CLOCK_BOOTTIME
        group.target_cpu.extend(cpus if len(cpus_of) > 1 else [])
        for event in cpu_counters.EVENT_SETS[events]:
            follower = group.followers.add(name=event.name)
            follower.raw_event.type, follower.raw_event.config = cpu_counters.PERF_TYPE_RAW, event.code
    return [_width(cluster) for cluster in clusters]


def _width(cluster: Json) -> BusWidth:
    origin = cluster["bytes_per_count_from"]
    guessed = origin == "guess" or cluster["uncertain"]
    return BusWidth(cluster["bytes_per_count"], cluster["cpus"], f"{origin}: {cluster['core']}", guessed)
