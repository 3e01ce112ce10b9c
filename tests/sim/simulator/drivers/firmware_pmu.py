"""What Google's PMUs share: counts that firmware keeps, and copies out every millisecond."""

import time

from ..hardware import UncorePmu
from ..identity import PMU_FOLDER
from ..perf_event import TYPE_BREAKPOINT

LAG_S = 0.001


class FirmwarePmu(UncorePmu):
    """`counts` gives, by config, a function of a time: the count from boot until then."""

    def __init__(self, device, name, events, counts, **fields):
        pmu_type = max([TYPE_BREAKPOINT, *(pmu.type for pmu in device.pmus)]) + 1
        super().__init__(name, pmu_type, [], **fields)
        self.sources = counts
        self.frozen_at = None
        self._opened_ns = {}
        device.pmus.append(self)
        files = {f"events/{event}": f"event={config:#x}" for event, config in events.items()}
        files |= {"type": pmu_type, "cpumask": self.cpumask, "format/event": "config:0-31"}
        device.files.update(files, under=f"{PMU_FOLDER}{name}/")

    def on_open(self, event):
        self._opened_ns[event] = time.monotonic_ns()

    def on_read(self, event):
        """There is no multiplexing."""
        event.enabled_ns = event.running_ns = time.monotonic_ns() - self._opened_ns[event]
        event.count = self.count_of(event)
        return True

    def published(self, config, lag_s=LAG_S):
        until = self.frozen_at or time.monotonic() - lag_s
        return self.sources[config](until) if config in self.sources else 0
