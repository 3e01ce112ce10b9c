"""The GEM monitors of a Tensor G5, after google_gem.c.

Their names are made up, since the real ones are firmware's. Other options are MemorySystem's.
"""

import errno

from ..linux import refuse
from .firmware_pmu import FirmwarePmu
from .memory_system import CACHE, DRAM, MemorySystem

CHANNELS = 4
ACCUMULATOR = 1 << 24
UNCLEARED_MASK = "0,2-3,6"
KINDS = {
    "gmc-generic": {"CMD_RD": 0, "KB_count": 32, "rd": 33, "wr": 34},
    "dvfs-gmc": {"dram-kbyte-count": ACCUMULATOR | 1},
    "dvfs-gslc": {"cache-kbyte-count": ACCUMULATOR | 1, "ddr-kbyte-count": ACCUMULATOR | 2},
}
PORT_EVENTS = {"total-bytes-read": ACCUMULATOR | 16, "total-bytes-written": ACCUMULATOR | 17}


class Monitor(FirmwarePmu):
    def __init__(self, device, name, events, counts, free):
        super().__init__(device, name, events, counts, cpumask=UNCLEARED_MASK, counters=8)
        self.free = free
        self.starts = {}

    def on_open(self, event):
        """A counter is taken now or never, and counts from now whether it is enabled or not."""
        if len(self.starts) >= self.free:
            refuse(errno.ENOSPC)
        super().on_open(event)
        self.starts[event] = self.published(event.code, lag_s=0)

    def count_of(self, event):
        return max(0, self.published(event.code) - self.starts[event])

    def on_close(self, event):
        del self.starts[event]


def attach(device, kinds=tuple(KINDS), full=(), kilobyte=1024, **memory):
    system = MemorySystem(device, **memory)

    def kilobytes(until):
        return sum(system.seen(DRAM, until=until)) // (CHANNELS * kilobyte)

    monitors = []
    for kind in kinds:
        counts = {config: kilobytes for name, config in KINDS[kind].items() if name[:2] in ("KB", "dr", "dd")}
        free = 0 if kind in full else 8
        monitors += [Monitor(device, f"{kind}{at}", KINDS[kind], counts, free) for at in range(CHANNELS)]
    port = {
        config: lambda until, at=at: system.seen(CACHE, ("npu",), until)[at]
        for at, config in enumerate(PORT_EVENTS.values())
    }
    return [*monitors, Monitor(device, "fabric7", PORT_EVENTS, port, 8)]
