"""What lies behind the stand-in for Qualcomm Profiler's library (tests/sim/qprof_sdk).

Played traffic is spread over its duration, from the moment at which it is played. Samples keep to a timetable
however late they are fetched.
"""

import time
from dataclasses import dataclass, field

from ..descriptors import Handle
from ..seccomp import BLOCK
from .tracefs import now_ns

MS = 10**6
# Two sampling and two streaming periods each, as a Galaxy S25+ lists them.
OFFERS = {
    "proc-gpu-specific-metrics": (50, 70, 200, 1000),
    "nsp-dsp-metrics": (1, 10, 200, 1000),
    "apps-proc-ddr-metrics": (10, 10, 200, 500),
}
# engine, direction, bytes a second in a unit, share of the traffic
METRICS = {
    4867: ("gpu", "read", 1, 1),
    4868: ("gpu", "write", 1, 1),
    4663: ("gpu", "total", 1e6, 1),
    4141: ("npu", "read", 1e6, 0.125),
    4144: ("npu", "read", 1e6, 0.875),
    4142: ("npu", "write", 1e6, 0.75),
    4143: ("npu", "write", 1e6, 0.25),
}
CLOCKS = {
    "boot_us": lambda ns: ns // 1000,
    "wall_ms": lambda ns: (ns + time.time_ns() - now_ns()) // MS,
    "ticks": lambda ns: (ns + 40 * 10**9) * 12 // 625,
    "none": lambda ns: 0,
}


@dataclass
class Profiler:
    offers: dict = field(default_factory=lambda: OFFERS)
    metrics: dict = field(default_factory=lambda: METRICS)
    clock: str = "boot_us"
    value_type: str = "double"
    delay_ms: int = 0  # from a batch's last sample to its delivery
    failed_starts: int = 0
    final_flush: bool = False
    silent_when_idle: bool = False
    trouble: dict = field(
        default_factory=dict
    )  # "initialize", "start", "stream" or "stop": "hang" or "crash"
    tamper: object = None  # function(list of [metric, stamp, value]) that may spoil a batch
    requests: list = field(default_factory=list)  # what the library was asked, in order
    bursts: list = field(default_factory=list)
    sent_until_ns: int = 0

    def rate(self, metric, begin, end):
        engine, direction, unit, share = self.metrics[metric]
        moved = sum(
            getattr(traffic, direction) * max(0, min(end, at + traffic.ns) - max(begin, at)) / traffic.ns
            for at, traffic in self.bursts
            if traffic.engine == engine
        )
        return moved * share / unit * 1e9 / (end - begin)


class Client(Handle):
    def __init__(self, device, profiler):
        super().__init__(device)
        self.profiler = profiler
        self.step, self.arguments = None, []

    def write(self, call, data):
        self.profiler.requests.append(data.decode())
        self.step, *self.arguments = data.decode().split()

    def read(self, call, size):
        trouble = self.profiler.trouble.get(self.step)
        if trouble:
            return BLOCK if trouble == "hang" else b"crash"
        reply = getattr(self, self.step)(*self.arguments)
        return reply if reply is BLOCK else reply.encode()

    def initialize(self, backends):
        return "ok" if backends == "/vendor/qprof/backends" else "no backends"

    def capabilities(self):
        offers = self.profiler.offers.items()
        return "".join(f"profiler:{name} {' '.join(map(str, periods))}\n" for name, periods in offers)

    def start(self, capability, sampling_ms, streaming_ms, *metrics):
        periods = self.profiler.offers[capability.removeprefix("profiler:")]
        assert int(sampling_ms) in periods[:2] and int(streaming_ms) in periods[2:]
        if self.profiler.failed_starts:
            self.profiler.failed_starts -= 1
            return "the DSP is not ready"
        self.sampling_ns, self.streaming_ns = int(sampling_ms) * MS, int(streaming_ms) * MS
        self.metrics = [int(metric) for metric in metrics if int(metric) in self.profiler.metrics]
        self.sampled_ns = now_ns()
        self.step, self.arguments = "stream", []
        return "ok"

    def stream(self):
        until = self.sampled_ns + self.streaming_ns
        return BLOCK if now_ns() < until + self.profiler.delay_ms * MS else self.batch(until) or BLOCK

    def stop(self, capability):
        return self.batch(now_ns()) if self.profiler.final_flush else ""

    def batch(self, until):
        profiler, samples = self.profiler, []
        while self.sampled_ns + self.sampling_ns <= until:
            begin, self.sampled_ns = self.sampled_ns, self.sampled_ns + self.sampling_ns
            rates = {metric: profiler.rate(metric, begin, self.sampled_ns) for metric in self.metrics}
            stamp = CLOCKS[profiler.clock](self.sampled_ns)
            if any(rates.values()) or not profiler.silent_when_idle:
                samples += [[metric, stamp, rate] for metric, rate in rates.items()]
        if profiler.tamper:
            profiler.tamper(samples)
        profiler.sent_until_ns = self.sampled_ns
        return "".join(f"{metric} {stamp} {profiler.value_type} {rate}\n" for metric, stamp, rate in samples)


def attach(device, **options):
    profiler = Profiler(**options)
    device.files["/vendor/qprof/backends/"] = ""
    device.files.add_node("/dev/qprof", lambda call: Client(device, profiler))
    device.on_traffic.append(lambda traffic: profiler.bursts.append((now_ns(), traffic)))
    return profiler
