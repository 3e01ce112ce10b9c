"""Samsung's Workload Watcher, after both forms of exynos-wow.c. Other options are MemorySystem's."""

import time

from .memory_system import CACHE, MemorySystem

DRIVER = "/sys/bus/platform/drivers/exynos-wow"
FOLDER = f"{DRIVER}/1a0a0000.exynos-wow"
BUS_WIDTH = 32  # the device tree's, which the driver multiplies by


def _never(text):
    raise AssertionError("a write to this file never ends, since the driver reports 0 bytes written")


class Wow:
    def __init__(self, device, form=1, beat=32, side="dram", **memory):
        self.beat, self.side = beat, side
        self.memory = MemorySystem(device, **memory)
        self.stopped = False
        self.reads = 0
        self._cycles, self._beats, self._last_beats = 912_000, 2_293_760, 0
        self._profiled = (
            0,
            0,
            0,
        )  # the time and beats, of the memory interface and the CPUs, at anyone's last read
        device.files[f"{DRIVER}/uevent"] = ""
        if form == 1:
            device.files.add(f"{FOLDER}/total_counter", on_read=self._total_counter)
        else:
            device.files.add(f"{FOLDER}/profile", on_read=self.profile)
        for name in ("start", "stop", "wow_mode"):
            device.files.add(f"{FOLDER}/{name}", on_write=_never)

    def _collect(self):
        self.reads += 1
        beats = sum(self.memory.seen(self.side)) // self.beat
        if not self.stopped:
            self._beats += (beats - self._last_beats) % 2**32
            self._cycles = time.monotonic_ns()
        self._last_beats = beats

    def _total_counter(self):
        self._collect()
        heading = "CCNT | ACTIVE | TRANSFER_DATA | MO_COUNT | NR_REQUEST"
        return f"{heading}\n{self._cycles} 40100 {self._beats * BUS_WIDTH} 88000 5100 "

    def profile(self):
        self._collect()
        before = self._profiled
        cpu_beats = sum(self.memory.seen(CACHE, ("cpu",))) // self.beat
        now = self._profiled = (time.monotonic_ns(), self._beats, cpu_beats)
        us = max(1, (now[0] - before[0]) // 1000)
        mif, cpu = ((now[at] - before[at]) * BUS_WIDTH // us for at in (1, 2))

        def row(width, *cells):
            return " | ".join(f"{cell:>{width}}" for cell in cells)

        return "\n".join(
            [
                f"Start time: {before[0]}, End time: {now[0]}",
                f"Elapsed time: {us // 1000} (ms)\n",
                row(16, "level", "time_in_state", "active_ts", "tdata_in_state"),
                row(16, 0, us, us // 2, 7) + "\n",
                row(11, "IP_TYPE", "MHz", "CLK_ON (%)", "ACTIVE (%)", "MBytes/s", "ns"),
                row(11, "CPU", 76, 100, 31, cpu, 140),
                row(11, "GPU", 76, 0, 0, 0, 0),
                row(11, "MIF", 76, 100, 45, mif, 90),
            ]
        )


attach = Wow
