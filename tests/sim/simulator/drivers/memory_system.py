"""What passes the system cache and DRAM, for the drivers that count it."""

import time
from dataclasses import dataclass

from ..traffic import ENGINES

CACHE, DRAM = "cache", "dram"
SEEN_LATE_S = 0.002  # a real pass is only noticed once it is over


@dataclass
class MemorySystem:
    device: object
    hit_share: float = 0  # of played reads, which the system cache keeps from DRAM
    cache_bytes: int = 8 << 20  # it keeps all of a real pass over an array up to this size
    idle_bytes_per_s: float = 0  # that the display reads

    def __post_init__(self):
        self._born = time.monotonic()
        self._passed = []  # (when, traffic, share of its reads that hit)
        self._observed = 0
        self.device.on_traffic.append(
            lambda traffic: self._passed.append((time.monotonic(), traffic, self.hit_share))
        )

    def seen(self, side=DRAM, engines=ENGINES, until=None):
        """Bytes read and written since boot, up to a time on time.monotonic()."""
        now = time.monotonic()
        for traffic in self.device.observed[self._observed :]:
            self._passed.append((now - SEEN_LATE_S, traffic, float(traffic.total <= self.cache_bytes)))
        self._observed = len(self.device.observed)
        until = now if until is None else until
        read = self.idle_bytes_per_s * max(0, until - self._born) if "device" in engines else 0
        written = 0
        for when, traffic, hits in self._passed:
            if when <= until and traffic.engine in engines:
                read += traffic.read * (1 - hits if side == DRAM else 1)
                written += traffic.write
        return int(read), int(written)
