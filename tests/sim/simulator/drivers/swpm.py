"""MediaTek's SWPM, after swpm_v6991_ext.c and swpm_v6993_dbg_init.c.

Firmware publishes at its own pace, and a read collects what it has published since the last one.
Other options are MemorySystem's.
"""

import time

from .memory_system import MemorySystem

PATH = "/proc/swpm/swpm_sp_ddr_idx"
SPEEDS = (3200, 6400, 8533)
SINCE_BOOT = 81_920_000_000
PARTS = (("cpu",), ("gpu",), ("device",), ("npu",))


class Swpm:
    def __init__(self, device, chip=6991, period_s=0.02, scale=1, **memory):
        self.chip, self.period_s, self.scale = chip, period_s, scale
        self.memory = MemorySystem(device, **memory)
        self.busy_reads = 0  # so many of the next ones find firmware writing
        self.base = SINCE_BOOT
        self.reads = 0
        self._born = self._collected = time.monotonic()
        self._columns = [0] * 6
        device.files.add(PATH, on_read=self._read)

    def _collect(self):
        now = time.monotonic()
        published = now - (now - self._born) % self.period_s
        self.memory.seen()
        if self.busy_reads or published <= self._collected + self.period_s / 2:
            self.busy_reads = max(0, self.busy_reads - 1)
            return False
        self._collected = published
        parts = [sum(self.memory.seen(engines=engines, until=published)) for engines in PARTS]
        self._columns = [*self.memory.seen(until=published), *parts]
        return True

    def _read(self):
        self.reads += 1
        collected = self._collect()
        lines = []
        if self.chip >= 6993:
            if not collected:
                return "swpm sync latest data fail"
            lines += [
                f"[{time.time():.6f}] swpm sync latest data finish",
                f"data update count : {self.reads}",
            ]
        ms = int((self._collected - self._born) * 1000)
        lines += [f"SR time(msec): {901234 + ms // 2}", "PD time(msec): 45678"]
        for at, speed in enumerate(SPEEDS):
            words = [int(column * self.scale) // 8 for column in self._columns]
            shares = [self.base + 8 * (word // 4 if at else word - word // 4 * 2) for word in words]
            lines.append(f"Freq {speed}Mhz: Time(msec):{5021 + ms // 6} " + "".join(f"{n}/" for n in shares))
        return "\n".join(lines)


attach = Swpm
