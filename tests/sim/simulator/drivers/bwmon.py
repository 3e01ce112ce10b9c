"""Qualcomm's bandwidth monitors, which report through a tracepoint. Attach tracefs first."""

import math

from .tracefs import now_ns

MIB = 2**20


class Monitors:
    """Played traffic is spread over its duration, from the moment at which it is played."""

    def __init__(self, device, names, system, window_ms, sample_ms, steady):
        self.tracefs = device.drivers["tracefs"]
        self.event = f"{system}/bw_hwmon_meas"
        self.names, self.steady = names, steady
        self.window_ns, self.sample_ns = window_ms * 10**6, sample_ms * 10**6
        self.bursts = []
        self.reported_ns = None
        self.tracefs.add_event(self.event)
        self.tracefs.before_read.append(self.catch_up)
        device.on_traffic.append(lambda traffic: self.bursts.append((now_ns(), traffic)))

    def bytes_between(self, begin, end):
        return self.steady * (end - begin) / 1e9 + sum(
            traffic.total * max(0, min(end, at + traffic.ns) - max(begin, at)) / traffic.ns
            for at, traffic in self.bursts
        )

    def catch_up(self):
        if self.reported_ns is None or not self.tracefs.listeners(self.event):
            self.reported_ns = now_ns()
        while self.reported_ns + self.window_ns <= now_ns():
            starts = range(self.reported_ns, self.reported_ns + self.window_ns, self.sample_ns)
            peak = max(self.bytes_between(start, start + self.sample_ns) for start in starts)
            self.reported_ns += self.window_ns
            for name, share in self.names.items():
                mbps = math.ceil(peak * share / MIB * 1e9 / self.sample_ns)
                fields = f"dev: {name}, mbps = {mbps}, us = {self.sample_ns // 1000}, wake = 0"
                self.tracefs.emit(self.event, fields, self.reported_ns)


def attach(device, names=None, system="dcvs", window_ms=40, sample_ms=4, steady=0):
    """`names` gives each monitor's share of the traffic, and `steady` is a background load in bytes a second.

    With `sample_ms` equal to `window_ms` the rate is a mean, as on old chips.
    """
    names = {"24091000.qcom,bwmon-ddr": 1} if names is None else names
    return Monitors(device, names, system, window_ms, sample_ms, steady)
